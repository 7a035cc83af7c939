"""Adam and SOAP on a network's flat vector.

`torch.optim` would add seconds to every start, since it imports the compiler stack, and on
networks this small it spends longer on its loop over tensors than on arithmetic.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena import ArenaError, Array, Kernel
from arena_agents.networks.network import Network, as_array, moved

EPSILON = 1e-8
CHUNK = 4096


class Adam:
    """Adam with the gradient's norm clipped, and with decoupled weight decay."""

    betas = 0.9, 0.999

    def __init__(self, network: Network, max_norm: float, weight_decay: float) -> None:
        self._network, self._max_norm, self._weight_decay = network, max_norm, weight_decay
        self._device, self._steps = network.device, 0
        self._state = [torch.zeros_like(network.vector) for _ in ("mean", "square")]

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        """Move the network's vector in place. The gradient is used up."""
        vector, device = self._network.vector, self._network.device
        if device is not self._device:
            self._state = [moved(each, self._device, device) for each in self._state]
            self._device = device
        norm = math.sqrt(gradient.dot(gradient))
        if not math.isfinite(norm):
            raise ArenaError("the gradient became NaN or infinite. Lower its `learning_rate`.")
        self._steps += 1
        self._make_direction(gradient, min(1.0, self._max_norm / (norm + 1e-6)))
        if self._weight_decay:
            vector *= 1 - learning_rate * self._weight_decay
        vector.sub_(gradient, alpha=learning_rate)

    def _make_direction(self, gradient: Tensor, clipping: float) -> None:
        """Turn the gradient, in place, into a step for a learning rate of 1."""
        arrays = (as_array(each, self._device) for each in (gradient, *self._state[:2]))
        biases = (1 - beta**self._steps for beta in self.betas)
        numbers = map(np.float32, (clipping, *self.betas, *biases))
        size = 1 if self._device.is_gpu else CHUNK
        normalise(-(-len(gradient) // size), size, *arrays, *numbers)

    def save(self) -> dict[str, Any]:
        """The moments and the step count."""
        state = [self._device.get(as_array(each, self._device)) for each in self._state]
        return {"steps": self._steps, "state": state}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""
        self._steps = saved["steps"]
        for own, stored in zip(self._state, saved["state"], strict=True):
            own.copy_(torch.from_numpy(stored))


@Kernel
def normalise(
    chunk: int,
    size: int,
    gradient: Array,  # [size], like the next two; it becomes the direction
    mean: Array,
    square: Array,
    clipping: np.float32,
    mean_beta: np.float32,
    square_beta: np.float32,
    mean_bias: np.float32,
    square_bias: np.float32,
) -> None:
    part, one = slice(chunk * size, (chunk + 1) * size), np.float32(1)
    slopes, means, squares = gradient[part], mean[part], square[part]
    for place in range(len(slopes)):
        slope = slopes[place] * clipping
        first = mean_beta * means[place] + (one - mean_beta) * slope
        second = square_beta * squares[place] + (one - square_beta) * slope * slope
        # The floor keeps idle weights' moments from fading into denormals, which are slow.
        means[place] = first if abs(first) > np.float32(1e-30) else np.float32(0)
        squares[place] = second if second > np.float32(1e-30) else np.float32(0)
        spread = np.float32(math.sqrt(second / square_bias)) + np.float32(EPSILON)
        slopes[place] = first / (mean_bias * spread)


class Soap(Adam):
    """Adam in the eigenbases of each matrix's gradient covariances (Vyas et al., 2024).

    A step costs four more matrix products a layer, and learns more than one of Adam's.
    """

    betas = 0.9, 0.99
    OBSERVE_EVERY, TURN_EVERY = 4, 80  # steps
    MEMORY = 0.95
    MAX_SIDE = 1024  # a longer side keeps its own axes

    def __init__(self, network: Network, max_norm: float, weight_decay: float) -> None:
        super().__init__(network, max_norm, weight_decay)
        self._matrices = network.matrices
        sides = [
            (layer, axis, size)
            for layer, matrix in enumerate(network.matrices(network.vector))
            for axis, size in enumerate(matrix.shape)
            if size <= self.MAX_SIDE
        ]
        self._sides = [(layer, axis) for layer, axis, _ in sides]
        self._state += [torch.zeros(size, size) for *_, size in sides]
        self._state += [torch.eye(size) for *_, size in sides]

    @property
    def _covariances(self) -> list[Tensor]:
        return self._state[2 : 2 + len(self._sides)]

    @property
    def _bases(self) -> list[Tensor]:
        return self._state[2 + len(self._sides) :]

    def _make_direction(self, gradient: Tensor, clipping: float) -> None:
        early = self._steps < self.TURN_EVERY
        if early or self._steps % self.OBSERVE_EVERY == 0:
            for side, covariance in zip(self._cut(gradient), self._covariances, strict=True):
                covariance.addmm_(side, side.T, beta=self.MEMORY, alpha=clipping**2)
        if self._steps % self.TURN_EVERY == 0 or (early and self._steps.bit_count() == 1):
            self._rotate(self._state[0], back=True)
            for basis, covariance in zip(self._bases, self._covariances, strict=True):
                scaled = covariance / (covariance.trace() + 1e-30)
                scaled.diagonal().add_(1e-9)
                basis.copy_(torch.linalg.eigh(scaled)[1])
            self._rotate(self._state[0], back=False)
        self._rotate(gradient, back=False)
        super()._make_direction(gradient, clipping)
        self._rotate(gradient, back=True)

    def _cut(self, vector: Tensor) -> list[Tensor]:
        """For each side, a view of its matrix with that side first."""
        matrices = self._matrices(vector)
        return [matrices[layer].T if axis else matrices[layer] for layer, axis in self._sides]

    def _rotate(self, vector: Tensor, *, back: bool) -> None:
        matrices = self._matrices(vector)
        for (layer, axis), basis in zip(self._sides, self._bases, strict=True):
            turn, matrix = basis.T if back else basis, matrices[layer]
            matrix.copy_(matrix @ turn if axis else turn.T @ matrix)


OPTIMISERS = {"adam": Adam, "soap": Soap}
