"""Gymnasium action spaces as one kind of action that all agents share, padded and masked."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array, Continuous, Discrete, MultiDiscrete
from arena_pettingzoo.inward.observations import MASK


class Actions:
    """Turns masks in, and actions out."""

    def __init__(self, agents: Sequence[Any], each: Sequence[Any]) -> None:
        self._spaces = each
        counts = [_counts(agent, space) for agent, space in zip(agents, each, strict=True)]
        continuous = {isinstance(space, spaces.Box) for space in each}
        if len(continuous) > 1:
            raise ArenaError("Some agents act in a Box and others do not. Arena needs one kind.")
        widest = tuple(map(max, zip_longest(*counts, fillvalue=1)))
        self.kind: Discrete | MultiDiscrete | Continuous = MultiDiscrete(widest)
        if continuous == {True}:
            self.kind = Continuous(widest[0])
        elif all(isinstance(space, spaces.Discrete) for space in each):
            self.kind = Discrete(widest[0])

        # A choice that an agent lacks is left with its first option.
        firsts = np.cumsum(widest) - widest
        self._spare = [firsts[len(own) :] for own in counts]
        self._places = [
            np.concatenate([np.arange(n) + first for n, first in zip(own, firsts, strict=False)])
            if len(own) > 1
            else slice(own[0])
            for own in counts
        ]

    def prepare_mask(self, seat: int, out: Array) -> None:
        """Allow all that the seat's space has. `out` is all False."""
        out[self._spare[seat]] = out[self._places[seat]] = True

    def write_mask(self, seat: int, out: Array, observation: Any, info: Any) -> None:
        """The mask is in the observation, or in `info`, or else everything is allowed."""
        mask = observation.get(MASK) if isinstance(observation, Mapping) else None
        if mask is None and info:
            mask = info.get(MASK)
        if isinstance(mask, tuple) and np.ndim(mask[0]):
            mask = np.concatenate(mask)
        out[self._places[seat]] = True if mask is None else mask

    def decode(self, seat: int, actions: Array) -> Sequence[Any]:
        """[rows] actions as members of the seat's space."""
        space = self._spaces[seat]
        if isinstance(space, spaces.Discrete):
            numbers: list[int] = (actions.reshape(len(actions), -1)[:, 0] + space.start).tolist()
            return numbers
        own = actions[:, : int(np.prod(space.shape))].reshape(len(actions), *space.shape)
        if isinstance(space, spaces.Box):
            bounded = np.isfinite(space.low) & np.isfinite(space.high)
            low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
            own = np.clip(low + (own + 1) / 2 * (high - low), space.low, space.high)
            own = own if np.dtype(space.dtype).kind == "f" else np.rint(own)
        elif isinstance(space, spaces.MultiDiscrete):
            own = own + space.start
        return list(own.astype(space.dtype))


def _counts(agent: Any, space: Any) -> list[int]:
    """The options of each choice, or for a Box its size."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [int(count) for count in space.nvec.flat]
    if isinstance(space, spaces.MultiBinary):
        return [2] * int(np.prod(space.shape))
    if isinstance(space, spaces.Box):
        return [int(np.prod(space.shape))]
    raise ArenaError(
        f"Agent '{agent}' acts in a {type(space).__name__} space, which Arena cannot play. "
        "It plays Discrete, MultiDiscrete, MultiBinary and Box."
    )
