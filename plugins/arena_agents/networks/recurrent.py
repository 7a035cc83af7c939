"""A network with a memory: a GRU between its body and its outputs."""

import torch
from torch import Tensor, nn

from arena import Array
from arena_agents.networks.network import Network, as_array, as_tensor


class Recurrent(nn.Module):
    """The outputs see the body's features as well as the GRU's state."""

    def __init__(self, body: nn.Module, size: int, outputs: int) -> None:
        super().__init__()
        self.body, self.cell, self.head = body, nn.GRUCell(size, size), nn.Linear(2 * size, outputs)

    def forward(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.body(features).relu()
        state = self.cell(seen, memory)
        return self.head(torch.cat([seen, state], 1)), state


class RecurrentNetwork(Network):
    """Plays a turn at a time, and learns along whole lines of turns."""

    module: Recurrent

    def recall(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """The outputs for [rows, features] with [rows, size] of memory, and the next memory."""
        inputs = self._inputs(features)
        with torch.no_grad():
            outputs, state = self.module(inputs, as_tensor(memory))
        return as_array(outputs, self.device), as_array(state, self.device)

    def unroll(self, features: Array, lines: Array, memories: Array, starts: Array) -> Array:
        """`forward` along whole lines of turns, for the rows `lines[lines >= 0]`.

        `lines` is [turns, lines]: rows, with -1 after the end. For each row, `memories` holds
        what it was played with, and `starts` whether it began a game.
        """
        used = as_tensor(lines >= 0)
        seen = self.module.body(self._inputs(features[lines[lines >= 0]])).relu()
        inputs = seen.new_zeros(*lines.shape, seen.shape[1]).masked_scatter(used[..., None], seen)
        goes_on = as_tensor(~starts[lines])[..., None]
        states = [as_tensor(memories[lines[0]])]
        for turn, kept in zip(inputs, goes_on, strict=True):
            states.append(self.module.cell(turn, states[-1] * kept))
        self._outputs = self.module.head(torch.cat([seen, torch.stack(states[1:])[used]], 1))
        outputs: Array = as_array(self._outputs, self.device)
        return outputs
