"""A network with a memory: a GRU between its body and its outputs."""

import torch
from torch import Tensor, nn

from arena import Array
from arena_agents.networks.network import Network


class RecurrentNetwork(Network):
    """The outputs see the body's features as well as the GRU's state."""

    def __init__(self, body: nn.Module, size: int, outputs: int) -> None:
        self._body, self._cell, self._head = (
            body,
            nn.GRUCell(size, size),
            nn.Linear(2 * size, outputs),
        )
        super().__init__(nn.ModuleDict({"body": body, "cell": self._cell, "head": self._head}))

    def recall(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """The outputs for [rows, features] with [rows, size] of memory, and the next memory."""
        with torch.inference_mode():
            seen = self._see(features)
            state = self._cell(seen, torch.from_numpy(memory))
            return self._head(torch.cat([seen, state], 1)).numpy(), state.numpy()

    def unroll(self, features: Array, lines: Array, memories: Array, starts: Array) -> Array:
        """`forward` along whole lines of turns, for the rows `lines[lines >= 0]`.

        `lines` is [turns, lines]: rows, with -1 after the end. For each row, `memories` holds
        what it was played with, and `starts` whether it began a game.
        """
        used = torch.from_numpy(lines >= 0)
        seen = self._see(features[lines[lines >= 0]])
        inputs = seen.new_zeros(*lines.shape, seen.shape[1]).masked_scatter(used[..., None], seen)
        goes_on = torch.from_numpy(~starts[lines])[..., None]
        states = [torch.from_numpy(memories[lines[0]])]
        for turn, kept in zip(inputs, goes_on, strict=True):
            states.append(self._cell(turn, states[-1] * kept))
        self._outputs = self._head(torch.cat([seen, torch.stack(states[1:])[used]], 1))
        outputs: Array = self._outputs.detach().numpy()
        return outputs

    def _see(self, features: Array) -> Tensor:
        return torch.relu(self._body(torch.from_numpy(features).float()))
