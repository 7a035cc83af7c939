"""A torch module as learners use it: arrays in and out, and one flat vector of parameters."""

from typing import Any

import torch
from torch import Tensor, nn

from arena import ArenaError, Array


class Network:
    """Runs any module with torch. The module's parameters become views of `vector`."""

    def __init__(self, module: nn.Module, size: int | None = None) -> None:
        self.module, self._parameters = module, list(module.parameters())
        self.vector = torch.zeros(size or sum(each.numel() for each in self._parameters))
        for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
            parameter.data = view.copy_(parameter.data)

    def views(self, vector: Tensor) -> list[Tensor]:
        """A vector laid out like `vector`, cut into the shapes of the module's parameters."""
        parts = vector.split([parameter.numel() for parameter in self._parameters])  # type: ignore[no-untyped-call]
        return [part.view(each.shape) for part, each in zip(parts, self._parameters, strict=True)]

    def matrices(self, vector: Tensor) -> list[Tensor]:
        """Views of such a vector that are each one layer's weights, as [inputs, outputs]."""
        return [view.flatten(1).T for view in self.views(vector) if view.dim() > 1]

    def predict(self, features: Array) -> Array:
        """[rows, outputs] float32 for [rows, features] of any type."""
        with torch.inference_mode():
            outputs: Array = self.module(torch.from_numpy(features).float()).numpy()
        return outputs

    def forward(self, features: Array, rows: Array) -> Array:
        """Like `predict` on `features[rows]`, keeping what `backward` needs."""
        self._outputs: Tensor = self.module(torch.from_numpy(features.take(rows, axis=0)).float())
        outputs: Array = self._outputs.detach().numpy()
        return outputs

    def backward(self, slopes: Array) -> Tensor:
        """A loss's gradient in `vector`, given its gradient in the last `forward`'s outputs."""
        loss = (self._outputs * torch.from_numpy(slopes)).sum()
        return torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self._parameters)])

    def weights(self) -> dict[str, Any]:
        """A copy of the module's `state_dict`, as arrays."""
        return {name: tensor.numpy().copy() for name, tensor in self.module.state_dict().items()}

    def load(self, weights: dict[str, Any]) -> None:
        """Take over `weights`, which must fit."""
        own = self.module.state_dict()
        shapes = {name: getattr(array, "shape", None) for name, array in weights.items()}
        if shapes != {name: tuple(tensor.shape) for name, tensor in own.items()}:
            raise ArenaError("The stored weights do not fit the network that the settings give.")
        for name, tensor in own.items():
            tensor.copy_(torch.from_numpy(weights[name]))
