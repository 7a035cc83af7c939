"""A game described as data: its seats, actions, observations and traits.

Generic code asks the spec, never a game's name.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from arena.arrays import Array, Device
from arena.errors import ArenaError, type_checked

MAX_SEATS = 4096
CROWD = 32  # the seats beyond which default batches shrink, and replays annotate only some
MAX_ACTIONS = 1 << 16
MAX_FEATURES = 1 << 25  # a 4K picture fits


@type_checked
@dataclass(frozen=True)
class Discrete:
    """An action that is one integer. Only this kind can be searched.

    Attributes:
        count: The number of actions, which are 0 to `count - 1`. A mask has a flag for each.
    """

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of one action: an integer."""
        return np.dtype(np.int64)

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where its one choice starts and ends in the mask."""
        return 0, self.count


@type_checked
@dataclass(frozen=True)
class MultiDiscrete:
    """An action that is several integers, chosen at once.

    Attributes:
        counts: The number of options of each choice. Their masks lie side by side.
    """

    counts: tuple[int, ...]

    @property
    def count(self) -> int:
        """The length of a mask: the options of all the choices together."""
        return sum(self.counts)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of one action: an integer for each choice."""
        return np.dtype((np.int64, (len(self.counts),)))

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where each choice starts in the mask, and where the last ends."""
        return 0, *accumulate(self.counts)


@type_checked
@dataclass(frozen=True)
class Continuous:
    """An action that is several floats from -1 to 1. A compiled game gets them clipped to that.

    Attributes:
        count: How many floats. The mask says which of them the seat has.
    """

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of one action: `count` floats."""
        return np.dtype((np.float64, (self.count,)))


Actions: TypeAlias = Discrete | MultiDiscrete | Continuous


@type_checked
@dataclass(frozen=True)
class Seat:
    """One position at a game, which one policy plays.

    Attributes:
        team: Its team's number, from 0. Seats on one team win and lose together.
        role: The kind of player that it needs, where sides differ, such as "hider".
    """

    team: int
    role: str = "player"


@type_checked
def rivals(count: int) -> tuple[Seat, ...]:
    """Return `count` seats that each play for themselves."""
    return tuple(Seat(team) for team in range(count))


@type_checked
@dataclass(frozen=True, eq=False)
class Symmetry:
    """A way to turn or mirror a position that leaves its meaning alone.

    Attributes:
        features: [features] int. The image of a flattened observation `x` is `x[features]`.
        actions: [actions] int. The image of a mask or a policy `m` is `m[actions]`.
    """

    features: Array
    actions: Array


@type_checked
@dataclass(frozen=True)
class Entities:
    """Says that one array of the observation is a list of entities, in no order that matters.

    Attributes:
        part: The array's name. It is [most entities, features]. The first feature is the mask: a
            row whose first number is 0 is no entity.
        pointer: The first of the actions that point at an entity, or None. From there to the end
            of the mask, action `pointer + k` points at row `k`.
    """

    part: str = "entities"
    pointer: int | None = None


@type_checked
@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    """Describes a game from outside: who plays, what they see and do, and its traits.

    Attributes:
        name: The game's name, which its snapshots and replays store.
        seats: A `Seat` for each position. `rivals(n)` makes seats that each play alone.
        observation: A NumPy dtype. It is one array, as in `np.dtype((np.uint8, (2, 6, 7)))`, or
            several named ones, as in `np.dtype([("planes", "u1", (2, 8, 8)), ("clock", "f4",
            (1,))])`.
        actions: `Discrete`, `MultiDiscrete` or `Continuous`.
        step_limit: A game that is not over after this many steps is truncated.
        version: Raise it when play changes.
        score_range: The worst and the best score that a game can end with.
        zero_sum: Whether what one team gains the others lose.
        simultaneous: Whether several seats may act in one step.
        hidden_information: Whether a seat's observation leaves out part of the state.
        perfect_recall: Whether an observation holds all that its seat has seen and done.
        chance: Whether the rules draw random numbers.
        symmetries: Each `Symmetry` of the game, besides the identity.
        channels_last: Whether planes are [rows, columns, planes], as images are.
        reward_terms: The names of the quantities that a scenario may add to the rewards.
        global_features: The size of the global state, if the game has a rule for one.
        observation_range: The least and the greatest number in an observation, if that is narrower
            than its dtype allows. An exported environment declares it.
        auxiliary_targets: How many numbers the game's `auxiliary` rule writes. If the observation
            has planes, they are whole planes of that board, and then fewer numbers than a plane.
        respawns: Whether a seat that comes alive is a new agent, with a trajectory of its own and
            an empty memory. A seat is dead for at least one step between two lives.
        entities: The observation's `Entities`, if it lists any.
    """

    name: str
    seats: tuple[Seat, ...]
    observation: np.dtype[Any]
    actions: Actions
    step_limit: int
    version: int = 1
    score_range: tuple[float, float] = (-1.0, 1.0)
    zero_sum: bool = True
    simultaneous: bool = False
    hidden_information: bool = False
    perfect_recall: bool = False
    chance: bool = False
    symmetries: tuple[Symmetry, ...] = ()
    channels_last: bool = False
    reward_terms: tuple[str, ...] = ()
    global_features: int = 0
    observation_range: tuple[float, float] | None = None
    auxiliary_targets: int = 0
    respawns: bool = False
    entities: Entities | None = None

    def __post_init__(self) -> None:
        def reorders(order: Array, count: int) -> bool:
            return len(order) == count and np.array_equal(np.sort(order), np.arange(count))

        requirements = {
            f"have 1 to {MAX_SEATS:,} seats": 1 <= len(self.seats) <= MAX_SEATS,
            "number its teams 0, 1, 2 and so on": set(self.team_of_seat) == set(range(self.teams)),
            f"have 1 to {MAX_ACTIONS} actions": 1 <= self.actions.count <= MAX_ACTIONS,
            f"observe 1 to {MAX_FEATURES:,} numbers": 1 <= self.features <= MAX_FEATURES,
            "have a step_limit of 1 or more": self.step_limit >= 1,
            "give its score_range as (worst, best)": self.score_range[0] < self.score_range[1],
            "give its observation_range as (least, greatest)": self.observation_range is None
            or self.observation_range[0] < self.observation_range[1],
            f"have 0 to {MAX_ACTIONS} auxiliary targets": 0
            <= self.auxiliary_targets
            <= MAX_ACTIONS,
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
        for requirement, met in requirements.items():
            if not met:
                raise ArenaError(f"Game '{self.name}' must {requirement}.")
        if self.entities:
            self._check_entities(self.entities)

    def _check_entities(self, entities: Entities) -> None:
        if entities.part not in self.observed or len(self.observed[entities.part].shape) != 2:
            raise ArenaError(
                f"Game '{self.name}' must observe an array '{entities.part}' of shape "
                "[entities, features], since its `entities` name one."
            )
        rows, actions = self.observed[entities.part].shape[0], self.actions
        if entities.pointer is not None and (
            isinstance(actions, Continuous)
            or not max(actions.count - rows, 0) <= entities.pointer < actions.count
        ):
            raise ArenaError(
                f"Game '{self.name}' must have 1 to {rows} discrete actions from its `pointer` on, "
                "as each of those points at one row of its entities."
            )

    @property
    def crowding(self) -> int:
        """How many times fewer games than usual a batch should hold. It is 1, but in a crowd."""
        return 1 if len(self.seats) <= CROWD else len(self.seats) // 4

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
        """Reshape observations [rows, ...] to [rows, features], named arrays side by side."""
        if self.observation.names is None:
            return observations.reshape(-1, self.features)
        parts = [
            observations[name].reshape(-1, math.prod(part.shape))
            for name, part in self.observed.items()
        ]
        flat: Array = Device.of(parts[0]).xp.concatenate(parts, axis=1)
        return flat
