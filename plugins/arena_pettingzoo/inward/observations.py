"""Gymnasium observation spaces as named arrays that all agents share."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array

MASK = "action_mask"
LONE, TAG = "observation", "(role)"


class Leaf(NamedTuple):
    """One array within a nested observation."""

    path: tuple[Any, ...]  # the keys that lead to it
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offsets: Any = None  # if it is spelt one-hot: where the value 0 of each number would be

    @property
    def name(self) -> str:
        """Its path as one word."""
        return "/".join(map(str, self.path)) or LONE


class Observations:
    """Arrays of one name are padded to the largest, and an agent leaves those it lacks at zero."""

    def __init__(self, agents: Sequence[Any], each: Sequence[Any], tags: Sequence[int]) -> None:
        """`tags` are added one-hot, unless all are equal, so that a network knows its role."""
        self._tags, self._leaves = tags, []
        fields: dict[str, np.dtype[Any]] = {}
        for agent, space in zip(agents, each, strict=True):
            named = {}
            for leaf in _leaves(space, (), agent):
                known = fields.get(name := leaf.name)
                if known and known.ndim != len(leaf.shape):
                    known = fields.get(name := f"{name} in {len(leaf.shape)}D")
                known = known or np.dtype((leaf.dtype, leaf.shape))
                shape = tuple(map(max, known.shape, leaf.shape))
                fields[name] = np.dtype((np.promote_types(known.base, leaf.dtype), shape))
                named[name] = leaf
            self._leaves.append(named)
        if max(tags):
            fields[TAG] = np.dtype((np.uint8, (max(tags) + 1,)))
        if not fields:
            raise ArenaError("The environment's observations hold nothing but a mask.")
        self.dtype = (
            next(iter(fields.values())) if len(fields) == 1 else np.dtype([*fields.items()])
        )

    def writer(self, seat: int, out: Array) -> "Writer":
        """`out` ([1] observations, all zero) is where the seat's observations are to go."""

        def array(name: str) -> Array:
            part: Array = (out if self.dtype.names is None else out[name])[0]
            return part

        if max(self._tags):
            array(TAG)[self._tags[seat]] = 1
        return Writer(
            (leaf.path, array(name)[tuple(map(slice, leaf.shape))], leaf.offsets)
            for name, leaf in self._leaves[seat].items()
        )


class Writer(list[tuple[tuple[Any, ...], Array, Any]]):
    """Copies an observation into its places."""

    def __call__(self, observation: Any) -> None:
        for path, place, offsets in self:
            value = observation
            for key in path:
                value = value[key]
            if offsets is None:
                place[...] = value
            else:
                place.fill(0)
                place[offsets + value] = 1


def _leaves(space: Any, path: tuple[Any, ...], agent: Any) -> Iterator[Leaf]:
    byte = np.dtype(np.uint8)
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            if path or key != MASK:
                yield from _leaves(space[key], (*path, key), agent)
    elif isinstance(space, spaces.Tuple):
        for place, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, place), agent)
    elif isinstance(space, spaces.Box):
        kept = np.dtype(space.dtype)
        narrow = byte if kept == np.bool_ else kept if kept.itemsize == 1 else np.dtype(np.float32)
        yield Leaf(path, narrow, space.shape or (1,))
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, byte, space.shape)
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, byte, (int(space.n),), -np.int64(space.start))
    elif isinstance(space, spaces.MultiDiscrete):
        firsts = np.cumsum(space.nvec).reshape(space.shape) - space.nvec
        yield Leaf(path, byte, (int(space.nvec.sum()),), firsts.astype(np.int64) - space.start)
    else:
        where = f" at {'/'.join(map(str, path))}" * bool(path)
        raise ArenaError(
            f"Agent '{agent}' observes a {type(space).__name__} space{where}, which Arena cannot "
            "read. It reads Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of those."
        )
