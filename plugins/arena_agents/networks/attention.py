"""Attention over a list of entities, as in MRA and AlphaStar's pointers.

No weight depends on the number of entities or on their order, so it plays at any population.
"""

import math

import torch
from torch import Tensor, nn

from arena import ArenaError, Spec
from arena_agents.networks.modules import mlp

HEADS = 4
ABSENT = -1e4  # a score that the softmax turns to exactly 0


class EntityAttention(nn.Module):
    """Encodes each entity alone, pools them by queries from the seat's own features, then an MLP.

    The logit of an action that points at an entity is the product of its code and a last query.
    """

    def __init__(
        self, spec: Spec, width: int, depth: int, outputs: int, *, points: bool = False
    ) -> None:
        """With `points`, the outputs start with the actions' logits, and so have the pointers'."""
        super().__init__()
        if not (entities := spec.entities):
            raise ArenaError(
                f"Attention needs a game whose spec has `entities`, which '{spec.name}' does not "
                'have. Use network = "mlp".'
            )
        parts, self.size = list(spec.observed), max(width // 4, 8)
        start = sum(math.prod(spec.observed[n].shape) for n in parts[: parts.index(entities.part)])
        self.shape = spec.observed[entities.part].shape
        self.columns = slice(start, start + math.prod(self.shape))
        self.pointer = entities.pointer if points else None
        self.pointed = 0 if self.pointer is None else spec.actions.count - self.pointer
        own = spec.features - math.prod(self.shape) + 1  # and the logarithm of the entities' count
        self.encode = mlp(self.shape[1], self.size, 1, self.size)
        self.own = nn.Linear(own, width)
        self.ask = nn.Linear(width, HEADS * self.size)
        last = outputs - self.pointed + self.size * bool(self.pointed)
        self.head = mlp(width + HEADS * self.size, width, max(depth - 1, 1), last)

    def forward(self, features: Tensor) -> Tensor:
        listed = features[:, self.columns].reshape(-1, *self.shape)
        present = (listed[..., 0] != 0).to(features.dtype)  # [rows, entities]
        count = (1 + present.sum(1, keepdim=True)).log()
        others = features[:, : self.columns.start], features[:, self.columns.stop :], count
        own = self.own(torch.cat(others, 1)).relu()
        codes = self.encode(listed).relu() * present[..., None]  # [rows, entities, size]
        queries = self.ask(own).reshape(-1, HEADS, self.size) / math.sqrt(self.size)
        scores = queries @ codes.transpose(1, 2) + ABSENT * (1 - present[:, None])
        pooled = (scores.softmax(2) @ codes).flatten(1)
        outputs: Tensor = self.head(torch.cat([own, pooled], 1))
        if not self.pointed:
            return outputs
        query, rest = outputs[:, : self.size], outputs[:, self.size :]
        pointers = (codes[:, : self.pointed] * query[:, None]).sum(2)
        return torch.cat([rest[:, : self.pointer], pointers, rest[:, self.pointer :]], 1)
