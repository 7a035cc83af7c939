"""The contract of a compiled game: a spec, a state record, and rules that act on one state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from types import FunctionType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.parts import state_of
from arena.contracts.policy import Policy
from arena.contracts.spec import Discrete, Spec
from arena.contracts.view import View
from arena.errors import ArenaError, suggest, type_checked, type_checked_on_failure

State: TypeAlias = Any  # a record with the fields of `Game.state`, read as attributes
Rng: TypeAlias = Any  # a game's random stream, for `draw` and `uniform`

RULES = (
    *("reset", "step", "acts", "legal", "observe", "outcome"),
    *("alive", "resample", "heuristic", "global_state", "terms", "auxiliary"),
)
# The optional rules whose output has its size in the spec.
SIZED_BY = {
    "global_state": "global_features",
    "terms": "reward_terms",
    "auxiliary": "auxiliary_targets",
}

Function = TypeVar("Function", bound=Callable[..., Any])


@type_checked
def rule(function: Function) -> Function:
    """Mark a function as a rule, for the reader. It stays a plain Python function.

    Rules and their helpers compile with or without the mark. The tutorial has a table of what
    they may use, all of which also runs as one thread of a GPU.
    """
    function.__dict__["__arena_rule__"] = True
    return function


def is_rule(value: object) -> bool:
    """Return whether `rule` has marked this."""
    return getattr(value, "__arena_rule__", False) is True


@rule
def all_legal(state: State, seat: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = True


@type_checked
@dataclass(frozen=True, kw_only=True, eq=False)
class Game:
    """Defines a game by rules, which are plain functions that Arena can compile.

    Before `reset`, a state holds its defaults or else zeros. An output array holds zeros.

    Attributes:
        spec: The game's `Spec`.
        state: What holds one game: a dataclass, an instance of one, or a NumPy dtype with named
            fields. A dataclass is turned into such a dtype, with the shapes of its defaults.
        reset: `(state, rng)` sets up a new game.
        step: `(state, actions[seats], rewards[seats], rng)` plays the acting seats' actions, writes
            the rewards, and returns whether the game is over. An action of several parts is a row.
        acts: `(state, seat)` returns whether the seat must act now.
        legal: `(state, seat, mask[actions])` sets each allowed action to True, or each allowed
            option of each part. By default all are.
        observe: `(state, seat, out)` writes what the seat may know, from its own side.
        outcome: `(state, scores[seats])` writes the final scores, of which higher is better. It is
            also called at the step limit.
        alive: `(state, seat)` returns False while the seat is eliminated, as against waiting. It
            learns from any rewards that it is paid meanwhile. It may come back to life, as itself
            or, if the spec says that it `respawns`, as a new agent.
        resample: `(state, seat, rng)` deals anew all that the seat cannot see, so that a search can
            look ahead without cheating.
        heuristic: `(state, seat)` estimates the seat's score, for a search that stops early.
        global_state: `(state, seat, out[global_features])` writes everything, for critics.
        terms: `(state, seat, totals[reward_terms])` writes each reward term's total so far.
        auxiliary: `(state, seat, out[auxiliary_targets])` writes numbers from -1 to 1 about the
            position, from the seat's side, such as who owns each cell. A learner may train its
            network to foresee what they will be when the game ends. It is called at any step.
        scratch: More fields of the state, as work space within one call of a rule. They are never
            copied or hashed.
        tunables: Fields of the state to set before each `reset`, to numbers or lists. Changing them
            compiles nothing.
        action_names: A name for each flag of the mask or, if seats count actions from their own
            sides, such a tuple for each seat.
        view: A `View` class, or `module:Class` to import it only when the game is shown.
        scripted: The factory behind the player `scripted`, or its `module:attribute`.
        protocol: The function behind `arena engine`, or its `module:attribute`. It is called with
            a `Session`, an iterator of the lines that arrive, and a function that sends a line.
        variants: `()` returns games that differ from this only in their observations. Their
            snapshots can then play this game too.
    """

    spec: Spec
    state: Any
    reset: Callable[[State, Rng], None]
    step: Callable[[State, Array, Array, Rng], bool]
    acts: Callable[[State, int], bool]
    legal: Callable[[State, int, Array], None] = all_legal
    observe: Callable[[State, int, Any], None]
    outcome: Callable[[State, Array], None]
    alive: Callable[[State, int], bool] | None = None
    resample: Callable[[State, int, Rng], None] | None = None
    heuristic: Callable[[State, int], float] | None = None
    global_state: Callable[[State, int, Array], None] | None = None
    terms: Callable[[State, int, Array], None] | None = None
    scratch: np.dtype[Any] = field(default_factory=lambda: np.dtype([]))
    tunables: Mapping[str, Any] = field(default_factory=dict)
    action_names: Sequence[str] | Sequence[Sequence[str] | str] | str = ()
    view: type[View] | str | None = None
    scripted: Callable[..., Policy] | str | None = None
    protocol: Callable[..., None] | str | None = None
    auxiliary: Callable[[State, int, Array], None] | None = None
    variants: Callable[[], Sequence["Game"]] | None = None

    def __post_init__(self) -> None:
        name = self.spec.name
        if is_dataclass(self.state):
            object.__setattr__(self, "state", state_of(self.state))
        counts = {len(action_names(self, seat)) for seat in range(len(self.spec.seats))}
        if counts != {self.spec.actions.count}:
            raise ArenaError(f"Game '{name}': give one of `action_names` for each action, or none.")
        for part in RULES:
            function = getattr(self, part)
            if function is not None and not isinstance(function, FunctionType):
                raise ArenaError(f"Game '{name}': its `{part}` must be a function, made by `def`.")
        for part, trait in SIZED_BY.items():
            if bool(getattr(self, part)) != bool(getattr(self.spec, trait)):
                raise ArenaError(f"Game '{name}': `{part}` and its spec's `{trait}` go together.")
        if self.spec.respawns and not self.alive:
            raise ArenaError(f"Game '{name}': its seats `respawn`, so it needs the rule `alive`.")
        if self.spec.observation.names:  # a GPU faults on a number that is not aligned
            aligned = np.dtype(list(self.spec.observed.items()), align=True)
            object.__setattr__(self, "spec", replace(self.spec, observation=aligned))
        if not (isinstance(self.state, np.dtype) and self.state.names):
            raise ArenaError(
                f"Game '{name}': its `state` must be a dataclass, or a dtype with named fields."
            )
        for tunable in self.tunables:
            if tunable not in self.state.names:
                hint = suggest(tunable, self.state.names)
                raise ArenaError(f"Game '{name}': its state has no field '{tunable}'. {hint}")


@type_checked
@dataclass(frozen=True, kw_only=True, eq=False)
class ForeignGame:
    """Defines a game that brings its own batched environment.

    Attributes:
        spec: The game's `Spec`.
        make_env: `(slots, drawn)` returns an `Environment`. If `drawn`, its `frame` gives pictures.
        action_names: A name for each action, or none.
        mirror: `()` returns a `Game` with the same spec, whose rules play on copies of this game
            through a `PythonCall`. `Environment.fork` gives batches of it, so searches can run.
        derived: What was worked out about the game and not declared by it, as lines of text by
            subject. `arena info` shows it, and a run stores it.
        source: The game that this one shows in another way, as pictures do. `Environment.fork`
            then gives batches of that, on which bots and that game's snapshots play.
    """

    spec: Spec
    make_env: Callable[[int, bool], Environment]
    action_names: Sequence[str] | str = ()
    mirror: Callable[[], Game] | None = None
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)
    source: "Game | ForeignGame | None" = None


AnyGame: TypeAlias = Game | ForeignGame


@type_checked_on_failure
def action_names(game: AnyGame, seat: int) -> tuple[str, ...]:
    """Return the names of a seat's actions. Without names, they are their numbers."""
    names: Any = game.action_names or tuple(map(str, range(game.spec.actions.count)))
    own: tuple[str, ...] = names if isinstance(names[0], str) else names[seat % len(names)]
    return own


def compiled(game: AnyGame, purpose: str) -> Game:
    """Return the game if it is a compiled one, or else raise an error that names `purpose`."""
    if isinstance(game, ForeignGame):
        raise ArenaError(f"{purpose} needs a compiled game, and '{game.spec.name}' is not one.")
    return game


def searchable(game: AnyGame, purpose: str) -> Game:
    """Return the game or its mirror, for a search, or else raise an error that names `purpose`."""
    if not isinstance(game.spec.actions, Discrete):
        raise ArenaError(f"{purpose} needs Discrete actions, which '{game.spec.name}' lacks.")
    if isinstance(game, ForeignGame) and game.mirror:
        return game.mirror()
    return compiled(game, purpose)
