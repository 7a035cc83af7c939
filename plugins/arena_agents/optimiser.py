"""Adam on one flat vector.

`torch.optim` would add seconds to every start, since it imports the compiler stack, and on
networks this small it spends longer on its loop over tensors than on arithmetic.
"""

import math
from typing import Any

import torch
from torch import Tensor

from arena import ArenaError

BETAS, EPSILON = (0.9, 0.999), 1e-8


class Adam:
    """Adam with the gradient's norm clipped."""

    def __init__(self, vector: Tensor, max_norm: float) -> None:
        self._vector, self._max_norm = vector, max_norm
        self._mean, self._square = torch.zeros_like(vector), torch.zeros_like(vector)
        self._steps = 0

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        """Move the vector in place. The gradient is used up."""
        norm = math.sqrt(gradient.dot(gradient))
        if not math.isfinite(norm):
            raise ArenaError("the gradient became NaN or infinite. Lower the learning rate.")
        gradient *= min(1.0, self._max_norm / (norm + 1e-6))

        self._steps += 1
        self._mean.lerp_(gradient, 1 - BETAS[0])
        self._square.lerp_(gradient.square_(), 1 - BETAS[1])
        mean_bias, square_bias = (1 - beta**self._steps for beta in BETAS)
        spread = (self._square / square_bias).sqrt_().add_(EPSILON)
        self._vector.addcdiv_(self._mean, spread, value=-learning_rate / mean_bias)

    def save(self) -> dict[str, Any]:
        """The moments and the step count."""
        moments = {"mean": self._mean.numpy().copy(), "square": self._square.numpy().copy()}
        return moments | {"steps": self._steps}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""
        self._mean.copy_(torch.from_numpy(saved["mean"]))
        self._square.copy_(torch.from_numpy(saved["square"]))
        self._steps = saved["steps"]
