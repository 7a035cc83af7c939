"""Gymnasium's spaces as Arena's observations, actions and seats.

Each agent may have spaces of its own, but all of a game's seats share one observation dtype and
one kind of action. So smaller spaces are padded, and actions that an agent lacks are masked.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array, Continuous, Discrete, MultiDiscrete, Seat

MASK = "action_mask"
DEFAULT_NAME = "observation"  # of an observation that is a single array
ROLE_NAME = "(role)"  # of the array that tells agents with different spaces apart


class Leaf(NamedTuple):
    """One array within a nested observation."""

    path: tuple[Any, ...]  # the keys that lead to it
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offsets: Any = None  # if it is encoded one-hot: the index of the value 0 of each number

    @property
    def name(self) -> str:
        """Its path, joined with slashes."""
        return "/".join(map(str, self.path)) or DEFAULT_NAME


class Observations:
    """The observation dtype that holds the observation of any agent.

    Arrays of one name are padded to the largest, and an agent leaves those that it lacks at zero.
    """

    def __init__(self, agents: Sequence[Any], each: Sequence[Any], tags: Sequence[int]) -> None:
        """Merge each agent's space. Unless all `tags` are 0, they are added one-hot, as roles."""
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
            fields[ROLE_NAME] = np.dtype((np.uint8, (max(tags) + 1,)))
        if not fields:
            raise ArenaError("The environment's observations hold nothing but a mask.")
        self.dtype = (
            next(iter(fields.values())) if len(fields) == 1 else np.dtype([*fields.items()])
        )

    def writer(self, seat: int, out: Array) -> "ObservationWriter":
        """Return a function that copies the seat's observations to `out` ([1], all zero)."""

        def array(name: str) -> Array:
            part: Array = (out if self.dtype.names is None else out[name])[0]
            return part

        if max(self._tags):
            array(ROLE_NAME)[self._tags[seat]] = 1
        return ObservationWriter(
            (leaf.path, array(name)[tuple(map(slice, leaf.shape))], leaf.offsets)
            for name, leaf in self._leaves[seat].items()
        )


class ObservationWriter(list[tuple[tuple[Any, ...], Array, Any]]):
    """Copies each part of a nested observation to its array. Items are (path, array, offsets)."""

    def __call__(self, observation: Any) -> None:
        for path, target, offsets in self:
            value = observation
            for key in path:
                value = value[key]
            if offsets is None:
                target[...] = value
            else:
                target.fill(0)
                target[offsets + value] = 1


def _leaves(space: Any, path: tuple[Any, ...], agent: Any) -> Iterator[Leaf]:
    """Yield the arrays of an observation space, leaving out the action mask."""
    byte = np.dtype(np.uint8)
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            if path or key != MASK:
                yield from _leaves(space[key], (*path, key), agent)
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, index), agent)
    elif isinstance(space, spaces.Box):
        kept = np.dtype(space.dtype)
        narrow = byte if kept == np.bool_ else kept if kept.itemsize == 1 else np.dtype(np.float32)
        yield Leaf(path, narrow, space.shape or (1,))
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, byte, space.shape)
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, byte, (int(space.n),), -np.int64(space.start))
    elif isinstance(space, spaces.MultiDiscrete):
        starts = np.cumsum(space.nvec).reshape(space.shape) - space.nvec
        yield Leaf(path, byte, (int(space.nvec.sum()),), starts.astype(np.int64) - space.start)
    else:
        where = f" at {'/'.join(map(str, path))}" * bool(path)
        raise ArenaError(
            f"Agent '{agent}' observes a {type(space).__name__} space{where}, which Arena cannot "
            "read. It reads Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of those."
        )


class Actions:
    """The kind of action that covers all agents. It reads their masks and decodes their actions."""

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

        # In a component of the action that an agent lacks, only the first option is legal.
        starts = np.cumsum(widest) - widest
        self._padding = [starts[len(own) :] for own in counts]
        self._mask_indices = [
            np.concatenate([np.arange(n) + first for n, first in zip(own, starts, strict=False)])
            if len(own) > 1
            else slice(own[0])
            for own in counts
        ]

    def prepare_mask(self, seat: int, out: Array) -> None:
        """Allow every action of the seat's space in `out` ([actions] bool, all False)."""
        out[self._padding[seat]] = out[self._mask_indices[seat]] = True

    def write_mask(self, seat: int, out: Array, observation: Any, info: Any) -> None:
        """Copy the mask from the observation or from `info`. Without one, allow everything."""
        mask = observation.get(MASK) if isinstance(observation, Mapping) else None
        if mask is None and info:
            mask = info.get(MASK)
        if isinstance(mask, tuple) and np.ndim(mask[0]):
            mask = np.concatenate(mask)
        out[self._mask_indices[seat]] = True if mask is None else mask

    def decode(self, seat: int, actions: Array) -> Sequence[Any]:
        """Convert Arena's actions ([rows, ...]) to members of the seat's own space."""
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
    """Return the number of options of each component of an action or, for a Box, its size."""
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


class AgentSpaces:
    """An environment's agents as seats, with the observations and actions that they share.

    Agents with equal spaces share a role, which is named after the first of them.
    """

    def __init__(
        self, agents: Sequence[Any], pairs: Sequence[tuple[Any, Any]], *, tag_seats: bool = False
    ) -> None:
        """Take each agent's observation space and action space.

        With `tag_seats`, an observation tells the agent's seat, and not only its role.
        """
        self.agents, self._seats = list(agents), {agent: s for s, agent in enumerate(agents)}
        first_alike = [pairs.index(own) for own in pairs]
        kinds = list(dict.fromkeys(first_alike))
        names = [re.sub(r"[_\W]*\d+$", "", str(agents[first])) or "player" for first in kinds]
        if len(set(names)) < len(names):
            names = [str(agents[first]) for first in kinds]
        tags = [kinds.index(first) for first in first_alike]
        self.roles = [names[tag] if len(kinds) > 1 else "player" for tag in tags]
        seen, played = zip(*pairs, strict=True)
        self.observations = Observations(agents, seen, range(len(agents)) if tag_seats else tags)
        self.actions = Actions(agents, played)

    @classmethod
    def of(cls, env: Any) -> "AgentSpaces":
        """Read the agents and spaces of a PettingZoo environment."""
        if not (agents := getattr(env, "possible_agents", None)):
            raise ArenaError("The environment must list its `possible_agents`.")
        return cls(agents, [(env.observation_space(a), env.action_space(a)) for a in agents])

    def seat(self, agent: Any) -> int:
        """Return an agent's seat."""
        if agent not in self._seats:
            raise ArenaError(f"Agent '{agent}' takes part but is not in `possible_agents`.")
        return self._seats[agent]

    def seats(self, teams: str) -> tuple[Seat, ...]:
        """Return the seats, in teams as `foreign_game`'s option `teams` says."""
        prefixes = [re.sub(r"\d+$", "", str(agent)) for agent in self.agents]
        usual = {
            "each": self.agents,
            "one": [0] * len(prefixes),
            "role": self.roles,
            "name": prefixes,
        }
        labels: Sequence[Any] = usual.get(teams.lower()) or teams.split()
        if len(labels) != len(self.agents):
            raise ArenaError(
                f"`teams` is each, one, role or name, or else a team for each of "
                f"{self.agents}, split by spaces; not '{teams}'."
            )
        known = list(dict.fromkeys(labels))
        return tuple(map(Seat, map(known.index, labels), self.roles))
