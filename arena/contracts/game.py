"""The contract of a compiled game: a spec, a state record, and rules that act on one state."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np

from arena.contracts.actions import Discrete
from arena.contracts.environment import Environment
from arena.contracts.spec import Array, Spec
from arena.contracts.view import View
from arena.errors import ArenaError, suggest

State: TypeAlias = Any  # a record with the fields of `Game.state`, read as attributes
Rng: TypeAlias = Any  # a game's random stream, for `draw` and `uniform`

RULES = ("reset", "step", "acts", "legal", "observe", "outcome", "alive", "resample", "heuristic")

Function = TypeVar("Function", bound=Callable[..., Any])


def rule(function: Function) -> Function:
    """Mark a function as compilable. It stays a plain Python function.

    A rule uses numbers, loops, the arrays it is given, constants, `math` and other rules.
    It allocates nothing and does not recurse, so that it also runs as one thread of a GPU.
    """
    function.__dict__["__arena_rule__"] = True
    return function


def is_rule(value: object) -> bool:
    """Whether `rule` has marked this."""
    return getattr(value, "__arena_rule__", False) is True


@dataclass(frozen=True, kw_only=True, eq=False)
class Game:
    """A game whose rules Arena can compile.

    The engine zeroes a state before `reset`, and each output array before a rule fills it.
    """

    spec: Spec
    state: np.dtype[Any]

    reset: Callable[[State, Rng], None]
    """(state, rng): set up a new game."""
    step: Callable[[State, Array, Array, Rng], bool]
    """(state, actions[seats], rewards[seats], rng): play the acting seats; return whether over."""
    acts: Callable[[State, int], bool]
    """(state, seat): whether the seat must act now."""
    legal: Callable[[State, int, Array], None]
    """(state, seat, mask[actions]): set each allowed action to True."""
    observe: Callable[[State, int, Any], None]
    """(state, seat, out): write what the seat may know, from its own side."""
    outcome: Callable[[State, Array], None]
    """(state, scores[seats]): higher is better. Also called at the step limit."""

    alive: Callable[[State, int], bool] | None = None
    """(state, seat): False once the seat is eliminated, as against waiting."""
    resample: Callable[[State, int, Rng], None] | None = None
    """(state, seat, rng): deal anew all that the seat cannot see. Allows fair look-ahead."""
    heuristic: Callable[[State, int], float] | None = None
    """(state, seat): a guess at the seat's score, for a search that stops short of the end."""

    scratch: np.dtype[Any] = field(default_factory=lambda: np.dtype([]))
    """More fields of the state, as work space within one rule call. Never copied or hashed."""
    tunables: Mapping[str, float] = field(default_factory=dict)
    """State fields to set before each `reset`. Changing their values compiles nothing."""
    action_names: tuple[str, ...] = ()
    view: type[View] | str | None = None
    """A `View` class, or `module:Class` to import it only when the game is shown."""

    def __post_init__(self) -> None:
        name = self.spec.name
        if not isinstance(self.spec.actions, Discrete):
            raise ArenaError(f"Game '{name}': a compiled game's actions must be Discrete.")
        if self.action_names and len(self.action_names) != self.spec.actions.count:
            raise ArenaError(f"Game '{name}': give one of `action_names` for each action, or none.")
        for part in RULES:
            function = getattr(self, part)
            if function is not None and not is_rule(function):
                raise ArenaError(f"Game '{name}': mark its `{part}` function with @arena.rule.")
        if not self.state.names:
            raise ArenaError(f"Game '{name}': its state must be a dtype with named fields.")
        for tunable in self.tunables:
            if tunable not in self.state.names:
                hint = suggest(tunable, self.state.names)
                raise ArenaError(f"Game '{name}': its state has no field '{tunable}'. {hint}")


@dataclass(frozen=True, kw_only=True, eq=False)
class ForeignGame:
    """A game in ordinary Python, with a batched environment of its own. It cannot be searched."""

    spec: Spec
    make_env: Callable[[int, bool], Environment]
    """(slots, drawn): a batch. If `drawn`, its `frame` gives pictures."""
    action_names: tuple[str, ...] = ()


AnyGame: TypeAlias = Game | ForeignGame


def compiled(game: AnyGame, purpose: str) -> Game:
    """The game, if it has the rules that `purpose` needs."""
    if isinstance(game, ForeignGame):
        raise ArenaError(f"{purpose} needs a compiled game, and '{game.spec.name}' is not one.")
    return game
