"""A torch module as learners use it: arrays in and out, and one flat vector of parameters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import ArenaError, Array, Device


def as_tensor(array: Array) -> Tensor:
    """An array of either device, over the same memory."""
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array


def as_array(tensor: Tensor, device: Device) -> Any:
    """The other way round."""
    return tensor.detach() if device.is_gpu else tensor.detach().numpy()


def moved(tensor: Tensor, source: Device, target: Device) -> Tensor:
    """A tensor's contents on another device."""
    return as_tensor(target.put(source.get(as_array(tensor, source))))


def check_weights(own: dict[str, Tensor], weights: dict[str, Any]) -> None:
    """Refuse stored weights that are not those of a module with this `state_dict`."""
    given = {name: (a.shape, a.dtype) for name, a in weights.items() if isinstance(a, np.ndarray)}
    if given != {name: (tuple(tensor.shape), np.dtype(np.float32)) for name, tensor in own.items()}:
        raise ArenaError("The stored weights do not fit the network that the settings give.")


class Network:
    """Runs any module with torch. The module's parameters become views of `vector`.

    It moves to the device of the features that it is given.
    """

    def __init__(self, module: nn.Module, size: int | None = None) -> None:
        self.module, self._parameters = module, list(module.parameters())
        self.vector = torch.zeros(size or sum(each.numel() for each in self._parameters))
        self.device = Device.of(self.vector.numpy())
        for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
            parameter.data = view.copy_(parameter.data)

    def move_to(self, device: Device) -> None:
        """`vector` is then another tensor, laid out the same."""
        if device is not self.device:
            self.vector, self.device = moved(self.vector, self.device, device), device
            for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
                parameter.data = view

    def views(self, vector: Tensor) -> list[Tensor]:
        """A vector laid out like `vector`, cut into the shapes of the module's parameters."""
        parts = vector.split([parameter.numel() for parameter in self._parameters])  # type: ignore[no-untyped-call]
        return [part.view(each.shape) for part, each in zip(parts, self._parameters, strict=True)]

    def matrices(self, vector: Tensor) -> list[Tensor]:
        """Views of such a vector that are each one layer's weights, as [inputs, outputs]."""
        return [view.flatten(1).T for view in self.views(vector) if view.dim() > 1]

    def predict(self, features: Array) -> Array:
        """[rows, outputs] float32 for [rows, features] of any type."""
        inputs = self._inputs(features)
        with torch.no_grad():
            outputs: Array = as_array(self.module(inputs), self.device)
        return outputs

    def forward(self, features: Array, rows: Array) -> Array:
        """Like `predict` on `features[rows]`, keeping what `backward` needs."""
        inputs = self._inputs(Device.of(features).take(features, rows))
        self._outputs: Tensor = self.module(inputs)
        outputs: Array = as_array(self._outputs, self.device)
        return outputs

    def backward(self, slopes: Array) -> Tensor:
        """A loss's gradient in `vector`, given its gradient in the last `forward`'s outputs."""
        loss, gradient = (self._outputs * as_tensor(slopes)).sum(), torch.zeros_like(self.vector)
        parts = torch.autograd.grad(loss, self._parameters)
        for view, part in zip(self.views(gradient), parts, strict=True):
            view.copy_(part)
        return gradient

    def weights(self) -> dict[str, Any]:
        """A copy of the module's `state_dict`, as NumPy arrays."""
        own, device = self.module.state_dict(), self.device
        return {name: device.get(as_array(tensor, device)) for name, tensor in own.items()}

    def load(self, weights: dict[str, Any]) -> None:
        """Take over `weights`, which must fit."""
        check_weights(own := self.module.state_dict(), weights)
        for name, tensor in own.items():
            tensor.copy_(torch.from_numpy(weights[name]))

    def _inputs(self, features: Array) -> Tensor:
        self.move_to(Device.of(features))
        return as_tensor(features).float()
