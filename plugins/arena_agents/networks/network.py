"""Torch modules as learners use them: arrays in and out, and one flat vector of parameters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import ArenaError, Array, Device
from arena_agents.networks.modules import Recurrent, Standardise


def as_tensor(array: Array) -> Tensor:
    """Return an array of either device as a tensor over the same memory."""
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array


def as_array(tensor: Tensor, device: Device) -> Any:
    """Return a tensor as this device's kind of array, over the same memory."""
    return tensor.detach() if device.is_gpu else tensor.detach().numpy()


def moved(tensor: Tensor, source: Device, target: Device) -> Tensor:
    """Return a tensor's contents on another device."""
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
        """Move the parameters to a device. `vector` is then a new tensor, laid out the same."""
        if device is not self.device:
            for buffer in self.module.buffers():
                buffer.data = moved(buffer, self.device, device)
            self.vector, self.device = moved(self.vector, self.device, device), device
            for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
                parameter.data = view

    def views(self, vector: Tensor) -> list[Tensor]:
        """Return views of a vector laid out like `self.vector`, one for each of the parameters."""
        parts = vector.split([parameter.numel() for parameter in self._parameters])  # type: ignore[no-untyped-call]
        return [part.view(each.shape) for part, each in zip(parts, self._parameters, strict=True)]

    def matrices(self, vector: Tensor) -> list[Tensor]:
        """Return views of such a vector that are each one layer's weights, [inputs, outputs]."""
        return [view.flatten(1).T for view in self.views(vector) if view.dim() > 1]

    def predict(self, features: Array) -> Array:
        """Return float32 outputs [rows, outputs] for [rows, features] of any type."""
        inputs = self._inputs(features)
        with torch.no_grad():
            outputs: Array = as_array(self.module(inputs), self.device)
        return outputs

    def forward(self, features: Array, rows: Array) -> Array:
        """Return the outputs for `features[rows]`, and keep what `backward` needs."""
        inputs = self._inputs(Device.of(features).take(features, rows))
        self._outputs: Tensor = self.module(inputs)
        outputs: Array = as_array(self._outputs, self.device)
        return outputs

    def backward(self, grads: Array) -> Tensor:
        """Backpropagate `grads` [rows, outputs] from the last `forward`, to a flat gradient."""
        loss, gradient = (self._outputs * as_tensor(grads)).sum(), torch.zeros_like(self.vector)
        parts = torch.autograd.grad(loss, self._parameters)
        for view, part in zip(self.views(gradient), parts, strict=True):
            view.copy_(part)
        return gradient

    def set_input_scaling(self, shift: Array, scale: Array) -> None:
        """Set how the features [features] are standardised, if the module does that."""
        for layer in self.module.modules():
            if isinstance(layer, Standardise):
                layer.shift.copy_(torch.from_numpy(shift))
                layer.scale.copy_(torch.from_numpy(scale))

    def weights(self) -> dict[str, Any]:
        """Return a copy of the module's `state_dict`, as NumPy arrays."""
        own, device = self.module.state_dict(), self.device
        return {name: device.get(as_array(tensor, device)) for name, tensor in own.items()}

    def load(self, weights: dict[str, Any]) -> None:
        """Copy `weights` into the module, or raise if they do not fit it."""
        check_weights(own := self.module.state_dict(), weights)
        for name, tensor in own.items():
            tensor.copy_(torch.from_numpy(weights[name]))

    def _inputs(self, features: Array) -> Tensor:
        self.move_to(Device.of(features))
        return as_tensor(features).float()


class RecurrentNetwork(Network):
    """Runs a `Recurrent` module: a turn at a time to play, and over whole sequences to learn."""

    module: Recurrent

    def step(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """Return the outputs for [rows, features] and memory [rows, size], and the next memory."""
        inputs = self._inputs(features)
        with torch.no_grad():
            outputs, state = self.module(inputs, as_tensor(memory))
        return as_array(outputs, self.device), as_array(state, self.device)

    def unroll(self, features: Array, sequences: Array, memories: Array, starts: Array) -> Array:
        """Run `forward` over whole sequences, for the rows `sequences[sequences >= 0]`.

        `sequences` is [turns, sequences]: row numbers, with -1 after a sequence's end. For each
        row, `memories` holds the memory that it was played with, and `starts` whether it began a
        game.
        """
        used = as_tensor(sequences >= 0)
        encoded = self.module.body(self._inputs(features[sequences[sequences >= 0]])).relu()
        inputs = encoded.new_zeros(*sequences.shape, encoded.shape[1]).masked_scatter(
            used[..., None], encoded
        )
        continues = as_tensor(~starts[sequences])[..., None]
        states = [as_tensor(memories[sequences[0]])]
        for turn, kept in zip(inputs, continues, strict=True):
            states.append(self.module.cell(turn, states[-1] * kept))
        self._outputs = self.module.head(torch.cat([encoded, torch.stack(states[1:])[used]], 1))
        outputs: Array = as_array(self._outputs, self.device)
        return outputs
