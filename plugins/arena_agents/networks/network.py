"""Torch modules as learners use them: arrays in and out, and one flat vector of parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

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
    arrays = {name: each for name, each in weights.items() if isinstance(each, np.ndarray)}
    given = {name: (each.shape, f"torch.{each.dtype.name}") for name, each in arrays.items()}
    if given != {name: (tuple(tensor.shape), str(tensor.dtype)) for name, tensor in own.items()}:
        raise ArenaError(
            "The stored weights do not fit the network that the settings give. If that is your "
            "own, its layers must be as they were. Only `attention` reads any number of entities."
        )


class Trace(NamedTuple):
    """A pass through a module that autograd can follow."""

    outputs: Tensor  # [rows, outputs]
    latent: Tensor  # [rows, size]: what the last `nn.Linear` was given, or else the outputs


class Network:
    """Runs any module with torch. The module's trained parameters become views of `vector`.

    It moves to the device of the features that it is given. The module is in training mode for a
    pass that will be backpropagated, and otherwise in evaluation mode.
    """

    keeps_trace = False  # whether each `forward` is to leave a `last_trace`

    def __init__(self, module: nn.Module, size: int | None = None) -> None:
        self.module = module.train()
        self._parameters = [each for each in module.parameters() if each.requires_grad]
        self._frozen = [each for each in module.parameters() if not each.requires_grad]
        self._linears = [each for each in module.modules() if isinstance(each, nn.Linear)]
        self.last_trace: Trace | None = None
        self.vector = torch.zeros(size or sum(each.numel() for each in self._parameters))
        self.device = Device.of(self.vector.numpy())
        for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
            parameter.data = view.copy_(parameter.data)

    def move_to(self, device: Device) -> None:
        """Move the parameters to a device. `vector` is then a new tensor, laid out the same."""
        if device is not self.device:
            for buffer in (*self.module.buffers(), *self._frozen):
                buffer.data = moved(buffer, self.device, device)
            self.vector, self.device = moved(self.vector, self.device, device), device
            for parameter, view in zip(self._parameters, self.views(self.vector), strict=True):
                parameter.data = view

    def views(self, vector: Tensor) -> list[Tensor]:
        """Return views of a vector laid out like `self.vector`, one for each of the parameters."""
        sizes = [parameter.numel() for parameter in self._parameters]
        parts = vector.split(sizes) if sizes else ()  # type: ignore[no-untyped-call]
        return [part.view(each.shape) for part, each in zip(parts, self._parameters, strict=True)]

    def matrices(self, vector: Tensor) -> list[Tensor]:
        """Return views of such a vector that are each one layer's weights, [inputs, outputs]."""
        return [view.flatten(1).T for view in self.views(vector) if view.dim() > 1]

    def units(self, of_last_output: float) -> Tensor:
        """Return ones like `vector`, but this for the last linear layer's last output's weights."""
        units = torch.ones_like(self.vector)
        last = [id(each) for layer in self._linears[-1:] for each in layer.parameters()]
        for parameter, view in zip(self._parameters, self.views(units), strict=True):
            if id(parameter) in last:
                view[-1] = of_last_output
        return units

    def predict(self, features: Array) -> Array:
        """Return float32 outputs [rows, outputs] for [rows, features] of any type."""
        inputs = self._inputs(features, training=False)
        with torch.no_grad():
            outputs: Array = as_array(self.module(inputs).contiguous(), self.device)
        return outputs

    def forward(self, features: Array, rows: Array) -> Array:
        """Return the outputs for `features[rows]`, and keep what `backward` needs."""
        inputs = self._inputs(Device.of(features).take(features, rows), training=True)
        with self._noting_latents() as latents:
            return self._kept(self.module(inputs), latents)

    def differentiable(self, features: Array) -> Tensor:
        """Run `forward` on all the rows, and return the outputs as a leaf for a loss in torch."""
        rows = Device.of(features).arange(len(features))
        return as_tensor(self.forward(features, rows)).requires_grad_()

    def backward(self, grads: Array) -> Tensor:
        """Backpropagate `grads` [rows, outputs] from the last `forward`, to a flat gradient."""
        loss = (self._outputs * as_tensor(grads)).sum()
        return self.gradients(loss, keep_graph=self.keeps_trace)[0]

    def gradients(self, loss: Tensor, *others: "Network", keep_graph: bool = False) -> list[Tensor]:
        """Return a loss's flat gradient for this network, and for each of the others."""
        networks = self, *others
        flat = [torch.zeros_like(each.vector) for each in networks]
        parameters = [parameter for each in networks for parameter in each._parameters]
        if parameters and loss.requires_grad:
            views = [view for n, own in zip(networks, flat, strict=True) for view in n.views(own)]
            parts = torch.autograd.grad(
                loss, parameters, retain_graph=keep_graph, allow_unused=True
            )
            for view, part in zip(views, parts, strict=True):
                if part is not None:
                    view.copy_(part)
        return flat

    def trace(self, features: Tensor, memory: Tensor | None) -> Trace:
        """Run the module by torch, in evaluation mode, for a loss beside that of `forward`."""
        self._set_mode(training=False)
        with self._noting_latents(wanted=True) as latents:
            given = features.float()
            outputs = self.module(given) if memory is None else self.module(given, memory)[0]
        return _trace_of(outputs, latents)

    def follow(self, leader: "Network", rate: float = 1.0) -> None:
        """Move this share of the way to the weights of a like network, and copy its buffers."""
        self.move_to(leader.device)
        self.vector.lerp_(leader.vector, rate)
        for own, theirs in zip(self.module.buffers(), leader.module.buffers(), strict=True):
            own.copy_(theirs)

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

    def _inputs(self, features: Array, *, training: bool) -> Tensor:
        self.move_to(Device.of(features))
        self._set_mode(training=training and len(features) > 1)  # one row has no batch statistics
        # A copy, since a user's module may change its input in place.
        return as_tensor(features).to(torch.float32, copy=True)

    def _set_mode(self, *, training: bool) -> None:
        if self.module.training != training:
            self.module.train(training)

    @contextmanager
    def _noting_latents(self, *, wanted: bool = False) -> Iterator[list[Tensor]]:
        """Yield a list that gets the input of each linear layer, if a trace is wanted."""
        latents: list[Tensor] = []
        layers = self._linears if wanted or self.keeps_trace else ()
        hooks = [each.register_forward_pre_hook(lambda _, x: latents.extend(x)) for each in layers]
        try:
            yield latents
        finally:
            for hook in hooks:
                hook.remove()

    def _kept(self, outputs: Tensor, latents: list[Tensor]) -> Array:
        self._outputs = outputs
        self.last_trace = _trace_of(outputs, latents) if self.keeps_trace else None
        kept: Array = as_array(outputs.contiguous(), self.device)
        return kept


def _trace_of(outputs: Tensor, latents: list[Tensor]) -> Trace:
    own = [each.flatten(1) for each in latents if len(each) == len(outputs)]
    return Trace(outputs, own[-1] if own else outputs)


class RecurrentNetwork(Network):
    """Runs a `Recurrent` module: a turn at a time to play, and over whole sequences to learn."""

    module: Recurrent

    def step(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """Return the outputs for [rows, features] and memory [rows, size], and the next memory."""
        inputs = self._inputs(features, training=False)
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
        given = self._inputs(features[sequences[sequences >= 0]], training=True)
        encoded = self.module.body(given).relu()
        inputs = encoded.new_zeros(*sequences.shape, encoded.shape[1]).masked_scatter(
            used[..., None], encoded
        )
        continues = as_tensor(~starts[sequences])[..., None]
        states = [as_tensor(memories[sequences[0]])]
        for turn, kept in zip(inputs, continues, strict=True):
            states.append(self.module.cell(turn, states[-1] * kept))
        latent = torch.cat([encoded, torch.stack(states[1:])[used]], 1)
        return self._kept(self.module.head(latent), [latent])
