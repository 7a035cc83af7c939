"""The optimisers Adam and SOAP, which work on a network's flat vector of parameters.

`torch.optim` would add seconds to every start, since it imports the compiler stack. On networks
this small, it also spends longer on its loop over tensors than on arithmetic.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arena import ArenaError, Array, Kernel
from arena_agents.config import NetworkConfig
from arena_agents.networks.network import Network, as_array, moved

EPSILON = 1e-8
CHUNK = 4096  # the weights that one index of the kernel handles on a CPU


class Adam:
    """Adam (Kingma and Ba, 2015) with AdamW's decoupled weight decay, and a clipped gradient.

        weights -= learning_rate * (mean / (sqrt(square) + EPSILON) + weight_decay * weights)

    `mean` and `square` are bias-corrected moving averages of the gradient and of its square.
    """

    betas = 0.9, 0.999

    def __init__(self, network: Network, max_norm: float, weight_decay: float) -> None:
        self._network, self._max_norm, self._weight_decay = network, max_norm, weight_decay
        self._device, self._steps = network.device, 0
        self._state = [torch.zeros_like(network.vector) for _ in ("mean", "square")]

    def step(self, gradient: Tensor, learning_rate: float, units: Tensor | None = None) -> None:
        """Update the network's vector in place. The gradient is overwritten.

        With `units`, it takes the step that it would if the weights were `vector / units`.
        """
        vector, device = self._network.vector, self._network.device
        if device is not self._device:
            self._state = [moved(each, self._device, device) for each in self._state]
            self._device = device
        if units is not None:
            gradient *= units
        norm = math.sqrt(gradient.dot(gradient))
        if not math.isfinite(norm):
            raise ArenaError("the gradient became NaN or infinite. Lower its `learning_rate`.")
        self._steps += 1
        self._make_direction(gradient, min(1.0, self._max_norm / (norm + 1e-6)))
        if units is not None:
            gradient *= units
        if self._weight_decay:
            vector *= 1 - learning_rate * self._weight_decay
        vector.sub_(gradient, alpha=learning_rate)

    def _make_direction(self, gradient: Tensor, clipping: float) -> None:
        """Turn the gradient, in place, into a step for a learning rate of 1."""
        device, (beta1, beta2) = self._device, self.betas
        moments = Moments(
            mean=as_array(self._state[0], device), square=as_array(self._state[1], device)
        )
        factors = AdamFactors(
            clipping=np.float32(clipping),
            beta1=np.float32(beta1),
            beta2=np.float32(beta2),
            correction1=np.float32(1 - beta1**self._steps),
            correction2=np.float32(1 - beta2**self._steps),
        )
        size = 1 if device.is_gpu else CHUNK
        chunks = -(-len(gradient) // size)
        adam_direction(chunks, size, as_array(gradient, device), moments, factors)

    def save(self) -> dict[str, Any]:
        """Return the moments and the step count."""
        state = [self._device.get(as_array(each, self._device)) for each in self._state]
        return {"steps": self._steps, "state": state}

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `save` returned."""
        self._steps = saved["steps"]
        for own, stored in zip(self._state, saved["state"], strict=True):
            own.copy_(torch.from_numpy(stored))


class Moments(NamedTuple):
    """Adam's moving averages, each shaped like the network's vector."""

    mean: Array
    square: Array


class AdamFactors(NamedTuple):
    """The numbers of one step of Adam."""

    clipping: np.float32  # what the gradient is multiplied by, to limit its norm
    beta1: np.float32
    beta2: np.float32
    correction1: np.float32  # 1 - beta1 ** steps
    correction2: np.float32


@Kernel
def adam_direction(
    chunk: int, size: int, gradient: Array, moments: Moments, factors: AdamFactors
) -> None:
    """Update one chunk of the moments, and replace its gradient by Adam's direction."""
    clipping, beta1, beta2, correction1, correction2 = factors
    part, one = slice(chunk * size, (chunk + 1) * size), np.float32(1)
    grads, means, squares = gradient[part], moments.mean[part], moments.square[part]
    for index in range(len(grads)):
        grad = grads[index] * clipping
        first = beta1 * means[index] + (one - beta1) * grad
        second = beta2 * squares[index] + (one - beta2) * grad * grad
        # The floor keeps idle weights' moments from fading into denormals, which are slow.
        means[index] = first if abs(first) > np.float32(1e-30) else np.float32(0)
        squares[index] = second if second > np.float32(1e-30) else np.float32(0)
        denominator = np.float32(math.sqrt(second / correction2)) + np.float32(EPSILON)
        grads[index] = first / (correction1 * denominator)


class Soap(Adam):
    """SOAP (Vyas et al., 2024): Adam in the eigenbases of each layer's gradient covariances.

        direction = L @ adam(L.T @ G @ R) @ R.T

    G is a layer's gradient, and L and R hold the eigenvectors of moving averages of G @ G.T and G.T
    @ G, one for each side of the matrix. A step costs four more matrix products a layer, and learns
    more than one of Adam's.
    """

    betas = 0.9, 0.99
    COVARIANCE_EVERY, BASIS_EVERY = 4, 80  # steps
    COVARIANCE_DECAY = 0.95
    MAX_SIDE = 1024  # a longer side is not rotated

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
        early = self._steps < self.BASIS_EVERY
        if early or self._steps % self.COVARIANCE_EVERY == 0:
            for side, covariance in zip(self._side_views(gradient), self._covariances, strict=True):
                covariance.addmm_(side, side.T, beta=self.COVARIANCE_DECAY, alpha=clipping**2)
        if self._steps % self.BASIS_EVERY == 0 or (early and self._steps.bit_count() == 1):
            self._rotate(self._state[0], back=True)
            for basis, covariance in zip(self._bases, self._covariances, strict=True):
                scaled = covariance / (covariance.trace() + 1e-30)
                scaled.diagonal().add_(1e-9)
                basis.copy_(torch.linalg.eigh(scaled)[1])
            self._rotate(self._state[0], back=False)
        self._rotate(gradient, back=False)
        super()._make_direction(gradient, clipping)
        self._rotate(gradient, back=True)

    def _side_views(self, vector: Tensor) -> list[Tensor]:
        """Return, for each rotated side, a view of its matrix with that side as the rows."""
        matrices = self._matrices(vector)
        return [matrices[layer].T if axis else matrices[layer] for layer, axis in self._sides]

    def _rotate(self, vector: Tensor, *, back: bool) -> None:
        """Rotate each layer's matrix in place, into the eigenbases or `back` out of them."""
        matrices = self._matrices(vector)
        for (layer, axis), basis in zip(self._sides, self._bases, strict=True):
            rotation, matrix = basis.T if back else basis, matrices[layer]
            matrix.copy_(matrix @ rotation if axis else rotation.T @ matrix)


def build_optimiser(network: Network, config: NetworkConfig) -> Adam:
    """Return the optimiser that the settings name."""
    kind = {"adam": Adam, "soap": Soap}[config.optimiser]
    return kind(network, max_norm=config.max_gradient_norm, weight_decay=config.weight_decay)
