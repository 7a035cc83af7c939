"""The kinds of action. Each has a mask of `count` flags, and a `dtype` for one action."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from arena.arrays import Array, Device
from arena.errors import ArenaError


@dataclass(frozen=True)
class Discrete:
    """One of the actions 0 to `count - 1`. Compiled games have this kind."""

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """One integer."""
        return np.dtype(np.int64)

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where its one choice starts and ends in the mask."""
        return 0, self.count


@dataclass(frozen=True)
class MultiDiscrete:
    """Several choices at once. Their masks lie side by side."""

    counts: tuple[int, ...]

    @property
    def count(self) -> int:
        """The options of all the choices together."""
        return sum(self.counts)

    @property
    def dtype(self) -> np.dtype[Any]:
        """An integer for each choice."""
        return np.dtype((np.int64, (len(self.counts),)))

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where each choice starts in the mask, and where the last ends."""
        return 0, *accumulate(self.counts)


@dataclass(frozen=True)
class Continuous:
    """`count` numbers, whose usual range is -1 to 1. The mask says which of them the seat has."""

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """That many floats."""
        return np.dtype((np.float64, (self.count,)))


Actions: TypeAlias = Discrete | MultiDiscrete | Continuous


MAX_SEATS = 256
MAX_ACTIONS = 1 << 16
MAX_FEATURES = 1 << 25  # a 4K picture fits


@dataclass(frozen=True)
class Seat:
    """A place at the game. Seats on one team win and lose together."""

    team: int
    role: str = "player"


def rivals(count: int) -> tuple[Seat, ...]:
    """Seats that each play for themselves."""
    return tuple(Seat(team) for team in range(count))


@dataclass(frozen=True, eq=False)
class Symmetry:
    """A way to turn or mirror a position that leaves its meaning alone.

    The image of a flattened observation `x` is `x[features]`, and the image of anything
    indexed by action, such as a mask `m`, is `m[actions]`.
    """

    features: Array  # [features] int
    actions: Array  # [actions] int


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    """What a game looks like from outside.

    `observation` is a NumPy dtype: one array, as in `np.dtype((np.uint8, (2, 6, 7)))`, or
    several named ones, as in `np.dtype([("planes", np.uint8, (2, 8, 8)), ("clock", "f4", (1,))])`.
    """

    name: str
    seats: tuple[Seat, ...]
    observation: np.dtype[Any]
    actions: Actions
    step_limit: int  # a game that is not over by then is truncated
    version: int = 1  # rises when play changes
    score_range: tuple[float, float] = (-1.0, 1.0)  # the worst and the best outcome
    zero_sum: bool = True
    simultaneous: bool = False
    hidden_information: bool = False
    perfect_recall: bool = False
    chance: bool = False
    symmetries: tuple[Symmetry, ...] = ()  # besides the identity
    channels_last: bool = False  # whether planes are [rows, columns, planes], as images are
    reward_terms: tuple[str, ...] = ()  # what a scenario may add to the rewards, by name
    global_features: int = 0  # the size of the global state, if it has a rule for one

    def __post_init__(self) -> None:
        def reorders(order: Array, count: int) -> bool:
            return len(order) == count and np.array_equal(np.sort(order), np.arange(count))

        demands = {
            f"have 1 to {MAX_SEATS} seats": 1 <= len(self.seats) <= MAX_SEATS,
            "number its teams 0, 1, 2 and so on": set(self.team_of_seat) == set(range(self.teams)),
            f"have 1 to {MAX_ACTIONS} actions": 1 <= self.actions.count <= MAX_ACTIONS,
            f"observe 1 to {MAX_FEATURES:,} numbers": 1 <= self.features <= MAX_FEATURES,
            "have a step_limit of 1 or more": self.step_limit >= 1,
            "give its score_range as (worst, best)": self.score_range[0] < self.score_range[1],
            "observe arrays, such as np.dtype((np.uint8, (3, 3)))": all(
                part.shape for part in self.observed.values()
            ),
            "name its reward terms in lower case, with _ between words": all(
                term.isidentifier() and term.islower() for term in self.reward_terms
            ),
            "give symmetries that reorder all its features and actions": all(
                reorders(symmetry.features, self.features)
                and reorders(symmetry.actions, self.actions.count)
                for symmetry in self.symmetries
            ),
        }
        for demand, met in demands.items():
            if not met:
                raise ArenaError(f"Game '{self.name}' must {demand}.")

    @cached_property
    def team_of_seat(self) -> tuple[int, ...]:
        """The team of each seat."""
        return tuple(seat.team for seat in self.seats)

    @cached_property
    def teams(self) -> int:
        """The number of teams."""
        return len(set(self.team_of_seat))

    @cached_property
    def seat_of_team(self) -> tuple[int, ...]:
        """The first seat of each team."""
        return tuple(map(self.team_of_seat.index, range(self.teams)))

    @cached_property
    def role_of_team(self) -> tuple[str, ...]:
        """The role of each team: that of its first seat."""
        return tuple(self.seats[seat].role for seat in self.seat_of_team)

    @cached_property
    def role_of_seat(self) -> tuple[str, ...]:
        """The role of each seat's team."""
        return tuple(self.role_of_team[team] for team in self.team_of_seat)

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """The different roles of the teams. Players are chosen and rated for each."""
        return tuple(dict.fromkeys(self.role_of_team))

    @cached_property
    def observed(self) -> dict[str, np.dtype[Any]]:
        """The arrays of an observation by name. A lone array is called `observation`."""
        if self.observation.names is None:
            return {"observation": self.observation}
        return {name: self.observation[name] for name in self.observation.names}

    @cached_property
    def features(self) -> int:
        """How many numbers an observation holds."""
        return sum(math.prod(part.shape) for part in self.observed.values())

    def flatten(self, observations: Array) -> Array:
        """[rows] observations as [rows, features], the named arrays side by side."""
        if self.observation.names is None:
            return observations.reshape(-1, self.features)
        parts = [
            observations[name].reshape(-1, math.prod(part.shape))
            for name, part in self.observed.items()
        ]
        flat: Array = Device.of(parts[0]).xp.concatenate(parts, axis=1)
        return flat
