"""The contract of a player: a batch of decisions at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, ClassVar, Literal

import numpy as np

from arena.aliases import aliased_extras
from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.errors import ArenaError


class Default(int):
    """An option's default, which can be told from the same number when the user gives it."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Says how far a policy that searches may go for each row. The first limit reached ends it.

    They replace a search's `Default` size, and apply together with the options that it was given.

    Attributes:
        seconds: The time, or None.
        nodes: The simulations of a tree search, or the positions of a minimax search, or None.
        depth: The steps that a minimax search looks ahead, or None.
        stop: An event that another thread may set to get the answer at once, or None.
    """

    seconds: float | None = None
    nodes: int | None = None
    depth: int | None = None
    stop: Event | None = None


@dataclass(frozen=True, kw_only=True)
class Request:
    """Asks one policy to act for a batch of seats, a row each.

    Its arrays are valid only until the next step.

    Attributes:
        observation: [rows, ...].
        mask: [rows, actions] bool, True where legal.
        seat: [rows] int.
        start: [rows] bool: whether this is the seat's first decision of its game.
        key: [rows] uint64: the policy's only source of randomness, so that play is reproducible.
        memory: [rows, memory_size] float32: what the policy kept last time, or zero at the start.
        training: Whether these are training games, in which a policy should explore.
        simulator: An `Environment` with a copy of each row's game, if the policy `searches`.
        global_state: [rows, features], in training, if the policy `uses_global_state`.
        limits: The `Limits` of these moves, if another program sets them through `arena engine`.
        team_key: [rows] uint64, if the policy `uses_team_key`: a random key that a team's seats
            share throughout a game, so that they can agree on a plan.
        term_weights: [reward terms] float32, in training, if the game has any: the weights with
            which they are now added to the learner's rewards. It is never on a GPU.
        steps: [rows] int, beside `global_state`: the steps that each row's game has had.
        text: What each row's seat sees, in words, if the policy `reads_text`.
    """

    observation: Array
    mask: Array
    seat: Array
    start: Array
    key: Array
    memory: Array
    training: bool = False
    simulator: Environment | None = None
    global_state: Array | None = None
    limits: Limits | None = None
    team_key: Array | None = None
    term_weights: Array | None = None
    steps: Array | None = None
    text: Sequence[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """Holds a policy's answer to a `Request`, row for row.

    Attributes:
        action: [rows] of `spec.actions.dtype`.
        memory: [rows, memory_size] float32: what to keep for the seat's next turn.
        probabilities: [rows, actions] float32: the distribution that the action was drawn from or,
            if the policy searches or is deterministic, how much it prefers each action.
        value: [rows] float32: the return that the seat expects.
        extras: Any other arrays [rows, ...] by name. A learner gets them back in its rollouts.
        resign: [rows] bool: where the seat gives the game up. Its team then gets the lowest score
            of the game's range, and the others the highest. `action` must still be legal there.
            Only a compiled game can be resigned.
        replies: What it said in each row, which replays keep.
    """

    action: Array
    memory: Array | None = None
    probabilities: Array | None = None
    value: Array | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)
    resign: Array | None = None
    replies: Sequence[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", aliased_extras(self.extras))


class Policy(ABC):
    """Chooses actions for a batch of seats. A bot, a network and a search are all policies.

    Attributes:
        memory_size: How many numbers the scheduler keeps for each seat between its turns.
        deterministic: Whether it ignores its keys outside training. Such policies get random
            openings.
        searches: Whether it needs `Request.simulator`.
        uses_global_state: Whether it needs `Request.global_state` in training, as a centralised
            critic does. With "observations" it gets every seat's, even if the game has a state.
        uses_team_key: Whether it needs `Request.team_key`.
        uses_terms: Whether its learner needs `Rollout.terms`.
        reads_text: Whether it needs `Request.text`.
        replaced: How many of its moves so far were unusable, and so random. Results report it.
        sees_everything: Whether, in training, its `Request.simulator` keeps what its seat cannot
            see. That is for a teacher, which must not choose the moves.
        starts_program: Whether it runs another program, or contacts a server. A scenario may name
            it only if the user allows that.
        tensors: Whether it also takes torch tensors on a GPU, and then answers in them without
            waiting. Other policies get NumPy copies there. On a GPU, the answers to some rows are
            dropped.
    """

    memory_size: int = 0
    deterministic: bool = False
    searches: bool = False
    uses_global_state: bool | Literal["observations"] = False
    uses_team_key: bool = False
    uses_terms: bool = False
    reads_text: bool = False
    replaced: int = 0
    sees_everything: bool = False
    starts_program: ClassVar[bool] = False
    tensors: bool = False

    @abstractmethod
    def act(self, request: Request) -> Decision:
        """Choose a legal action for each row."""

    def evaluate(self, request: Request) -> Array:
        """Return the values [rows] of truncated games. The request has no simulator."""
        value = None if self.searches else self.act(request).value
        return (
            Device.of(request.seat).zeros(len(request.seat), np.float32) if value is None else value
        )

    def as_rule(self) -> tuple[Callable[[Any, Any], None], Any]:
        """Return a rule `(data, turn)` that acts for one seat, and its data. Optional.

        `arena export` compiles it to WebAssembly. The data are arrays, numbers and tuples of those.
        The fields of `turn` are arrays. The rule reads `seat` [1], `features`, `mask` and
        `uniforms`, and may keep what it likes in `memory[seat]`. It writes `action` [parts], and
        may write `probabilities` and `value` [1]. `uniforms[0]` is the number that `sample` would
        draw from the request's key, and `uniforms[1 + n]` that from its child `n`.
        """
        raise ArenaError("Its agent has no `as_rule`, so it cannot run without Python.")
