"""One observation dtype for all of an environment's agents, whose spaces may differ."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array
from arena_pettingzoo.importing.encodings import (
    DEFAULT_NAME,
    FLOAT,
    MISFITS,
    Leaf,
    OutsideError,
    leaves_of,
)

ROLE_NAME = "(role)"  # of the array that tells agents with different spaces apart
MAX_CELLS = 1 << 25
SLACK = 0.1  # the share of its width by which a value may leave a Box without a warning

log = logging.getLogger(__name__)


class Observations:
    """The observation dtype that holds the observation of any agent.

    Arrays of one name are padded to the largest, and an agent leaves those that it lacks at zero.
    """

    def __init__(
        self, agents: Sequence[Any], each: Sequence[Any], tags: Sequence[int], sequence_limit: int
    ) -> None:
        """Merge each agent's space. Unless all `tags` are 0, they are added one-hot, as roles."""
        self._agents, self._spaces, self._tags, self._leaves = agents, each, tags, []
        fields: dict[str, np.dtype[Any]] = {}
        for agent, space in zip(agents, each, strict=True):
            named = {}
            for leaf in leaves_of(space, (), agent, sequence_limit, top=True):
                if math.prod(leaf.shape) > MAX_CELLS:
                    raise ArenaError(
                        f"Agent '{agent}' observes {leaf.space!s:.200}, which takes more than "
                        f"{MAX_CELLS:,} numbers. Use a smaller space, or lower `sequence_limit`."
                    )
                known = fields.get(name := leaf.name)
                if known and known.ndim != len(leaf.shape):
                    known = fields.get(name := f"{name} in {len(leaf.shape)}D")
                known = known or np.dtype((leaf.dtype, leaf.shape))
                shape = tuple(map(max, known.shape, leaf.shape))
                fields[name] = np.dtype((np.promote_types(known.base, leaf.dtype), shape))
                named[name] = leaf
            self._leaves.append(named)
        if max(tags):
            fields[ROLE_NAME] = np.dtype((np.uint8, (max(tags) + 1,)))
        if not fields:
            raise ArenaError("The environment's observations hold nothing but a mask.")
        self.dtype = (
            next(iter(fields.values())) if len(fields) == 1 else np.dtype([*fields.items()])
        )
        self._bounds = {
            (seat, name): bounds
            for seat, named in enumerate(self._leaves)
            for name, leaf in named.items()
            if (bounds := _bounds(leaf))
        }

    def writer(self, seat: int, out: Array) -> Callable[[Any], None]:
        """Return a function that copies the seat's observations to `out` ([1], all zero)."""
        if max(self._tags):
            self._field(out, ROLE_NAME)[0, self._tags[seat]] = 1
        targets = [(leaf, self._part(out, seat, n)[0]) for n, leaf in self._leaves[seat].items()]
        space = self._spaces[seat]
        declared = isinstance(space, spaces.Dict) and DEFAULT_NAME in space.spaces

        def write(observation: Any) -> None:
            # Many environments declare only the inner observation, and hand a mask beside it.
            if not declared and isinstance(observation, dict) and DEFAULT_NAME in observation:
                observation = observation[DEFAULT_NAME]
            for leaf, target in targets:
                value = observation
                try:
                    for key in leaf.path:
                        value = value[key]
                    leaf.write(value, target)
                except MISFITS as error:
                    how = str(error) if isinstance(error, OutsideError) else ""
                    raise ArenaError(
                        f"{leaf.outside(self._agents[seat], value)} "
                        f"{how or 'Correct the observation or the space.'}"
                    ) from error

        return write

    def check(self, observations: Array, acting: Array) -> None:
        """Refuse NaN, and warn once of values well outside a Box. Both are [slots, seats, ...].

        A whole batch is checked at once, which costs far less than a check of each observation.
        """
        for (seat, name), (low, high) in self._bounds.items():
            seen = self._part(observations[:, seat], seat, name)[acting[:, seat]]
            if (inside := (low <= seen) & (seen <= high)).all():
                continue
            leaf, agent = self._leaves[seat][name], self._agents[seat]
            if np.isnan(seen).any():
                raise ArenaError(f"{leaf.outside(agent, math.nan)} Correct the environment.")
            message = leaf.outside(agent, seen[~inside][0])
            log.warning("%s Players see it as it is. Widen the space, if it is meant.", message)
            for key in self._bounds:
                if key[1] == name:
                    self._bounds[key] = -math.inf, math.inf

    def _field(self, array: Array, name: str) -> Array:
        return array if self.dtype.names is None else array[name]

    def _part(self, array: Array, seat: int, name: str) -> Array:
        """Return the seat's own part [rows, ...] of a padded array."""
        return self._field(array, name)[:, *map(slice, self._leaves[seat][name].shape)]


def _bounds(leaf: Leaf) -> tuple[Any, Any] | None:
    """Return the bounds that `check` holds a leaf to, or None if it could never leave them."""
    if not isinstance(leaf.space, spaces.Box):
        return (-math.inf, math.inf) if leaf.dtype == FLOAT else None
    low, high = leaf.space.low, leaf.space.high
    if leaf.dtype != FLOAT:
        limits = np.iinfo(leaf.dtype)
        return None if (low == limits.min).all() and (high == limits.max).all() else (low, high)
    with np.errstate(all="ignore"):
        width = high.astype(float) - low
        slack = SLACK * np.where(np.isfinite(width), width, 1) + 1e-6
        return (low - slack).astype(FLOAT), (high + slack).astype(FLOAT)
