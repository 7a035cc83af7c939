"""Trials: random games played to their end with every index checked, to find an author's mistakes.

The usual kernels check nothing, so a wrong index corrupts a state or crashes the process. A trial
runs a second, checked copy of them. When that raises, the one faulty step is run again as plain
Python, which gives the author's line.
"""

import ctypes
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import RULES, AnyGame, Game
from arena.contracts.spec import Discrete
from arena.engine.environment import CompiledEnvironment
from arena.engine.game_kernels import (
    GameKernels,
    game_kernels,
    nothing_hidden,
    observer_of,
    writes_nothing,
)
from arena.engine.interpreter import interpreted
from arena.engine.kernel import Kernel, RulesKernel, flattened, linked
from arena.engine.layout import observation_dtype, slot_dtype, state_words
from arena.engine.linker import Linked
from arena.engine.problems import no_heuristic, with_all_problems
from arena.engine.sampling import random_step
from arena.errors import ArenaError, CompileError, authors_line, explain

FIRST_USE_GAMES, FIRST_USE_SECONDS = 64, 2.0
MAX_BYTES = 1 << 24  # of the games of one trial, which are copied at every step
STEP_SECONDS = 2.0  # for one faulty step as plain Python, which may be an endless loop
NO_ACTION = -1  # what the scheduler gives `step` for a seat that does not act
SHIPPED = ("arena", "arena_games")

log = logging.getLogger(__name__)


class TrialGames(NamedTuple):
    """The games of a trial that finished, a row each."""

    returns: Array  # [games, seats]
    scores: Array  # [games, seats]
    rewarded: Array  # [games, seats] bool: whether any reward was not 0
    cut: Array  # [games] bool: whether the step limit ended it
    unfinished: int  # the games that the trial had no time to finish


def check_on_first_use(game: AnyGame) -> None:
    """Give a game that is not shipped a brief trial, unless these same rules have passed one."""
    if not isinstance(game, Game) or RulesKernel.interpreting:
        return
    rules = [function for part in RULES if (function := getattr(game, part))]
    shipped = all(str(each.__module__).partition(".")[0] in SHIPPED for each in rules)
    if shipped or os.environ.get("ARENA_TRIAL") == "0":
        return
    from arena.engine.cache import KernelCache  # Numba is slow to import

    try:
        passed = KernelCache(repr([Linked(each).fingerprint for each in rules]))
    except CompileError as error:
        raise with_all_problems(game, error) from None
    key = "trial", slot_dtype(game), game.spec.step_limit, sorted(game.tunables.items())
    if not passed.read(key):
        log.info("Trying the rules of '%s', which are new or have changed.", game.spec.name)
        play_trial(game, FIRST_USE_GAMES, FIRST_USE_SECONDS)
        passed.write(key, b"passed")


def play_trial(game: Game, games: int, seconds: float, *, thorough: bool = False) -> TrialGames:
    """Play random games to their end, or for `seconds`, and raise the first mistake of the rules.

    If `thorough`, it also observes for the seats that wait, as critics and views do.
    """
    from arena.engine.cpu import working_clock  # Numba is slow to import

    games = min(games, max(2, MAX_BYTES // slot_dtype(game).itemsize))
    env, deadline = _CheckedEnvironment(game, games), working_clock() + seconds
    env.reset(0, numbers=np.arange(games))
    twin = _IdleActionsTwin(env)
    returns, rewarded = np.zeros(env.acting.shape), np.zeros(env.acting.shape, bool)
    cut = np.zeros(games, bool)
    while env.acting.any() and working_clock() < deadline:
        _require_finite(env, "observe", env.spec.flatten(env.observations[env.acting]))
        if thorough or game.resample or game.heuristic or game.global_state or game.auxiliary:
            env.call_other_rules(every_seat=thorough)
        twin.step_both(random_step(env, idle=NO_ACTION))
        _require_finite(env, "step", env.rewards)
        _require_finite(env, "outcome", env.outcomes)
        returns += env.rewards
        rewarded |= env.rewards != 0
        cut |= env.truncated.any(axis=1)
    done = ~env.acting.any(axis=1)
    return TrialGames(
        returns=returns[done],
        scores=env.outcomes[done],
        rewarded=rewarded[done],
        cut=cut[done],
        unfinished=int((~done).sum()),
    )


def _require_finite(env: CompiledEnvironment, part: str, numbers: Array) -> None:
    """Refuse NaN or infinity in the numbers [rows, columns] that one of the rules wrote."""
    if not (finite := np.isfinite(numbers)).all():
        row, column = np.argwhere(~finite)[0]
        what = {"observe": "an observation", "step": "a reward", "outcome": "a score"}[part]
        code = getattr(env.game, part).__code__
        raise ArenaError(
            f"'{env.spec.name}' gave {what} that is NaN or infinite: {numbers[row, column]} at "
            f"index {column}. Look in its `{part}` rule ({code.co_filename}:{code.co_firstlineno}) "
            "for a division by 0, or the root or logarithm of a negative number."
        )


class _CheckedKernel(Kernel):
    """A game's kernel that checks indices and bounds its loops. Its first argument is the slots."""

    def __init__(self, body: Callable[..., None], name: str) -> None:
        super().__init__(body)
        self._name, self._index = name, np.zeros(1, np.int64)  # the one that is running
        self._launch: Callable[..., None] | None = None

    def __call__(self, count: int, *arguments: Any) -> None:
        from arena.engine import cpu  # Numba is slow to import

        self._launch = self._launch or cpu.checked_launcher(linked(self.body, arguments))
        memory = arguments[0].view(np.uint8)
        before = memory.copy()
        try:
            self._launch(self._index, count, *flattened(arguments))
        except ArenaError:
            raise
        except Exception as error:
            memory[:] = before
            cause = _error_in_python(self.body, int(self._index[0]), arguments) or error
            raise ArenaError(f"A rule of '{self._name}' failed: {explain(cause)}") from cause


def _error_in_python(
    body: Callable[..., None], index: int, arguments: Sequence[Any]
) -> Exception | None:
    """Run one index of a kernel as plain Python, and return what it raises."""
    try:
        with np.errstate(all="ignore"), time_limit(STEP_SECONDS):
            body(index, *map(interpreted, arguments))
    except Exception as error:
        return error
    return None


class _CheckedEnvironment(CompiledEnvironment):
    """A batch of games whose kernels are the checked ones."""

    def __init__(self, game: Game, slots: int) -> None:
        super().__init__(game, slots)
        self._kernels, self._other_rules = _checked_kernels(game)

    def call_other_rules(self, *, every_seat: bool) -> None:
        """Call the rules that a step does not, and drop what they give."""
        spare = _Spare(
            slots=np.zeros(1, self.records.dtype),
            observations=np.zeros(1, observation_dtype(self.game)),
            global_state=np.zeros(self.spec.global_features, np.float32),
            auxiliary=np.zeros(self.spec.auxiliary_targets, np.float32),
        )
        try:
            self._other_rules(self.slots, self.records, every_seat, spare)
        except CompileError as error:
            raise with_all_problems(self.game, error) from error.__cause__

    def error_from_idle_actions(self, slot: int, actions: Array) -> Exception | None:
        """Step one slot as plain Python, and return the error if it uses an idle seat's action."""
        watched = np.where(self.acting, actions, np.array(_NoAction(), object))
        arguments = self.records, self._faults, watched, self._episodes()
        return _error_in_python(self._kernels.step.body, slot, arguments)


class _Spare(NamedTuple):
    """Memory for outputs that nobody reads."""

    slots: Array  # [1]
    observations: Array  # [1]
    global_state: Array  # [global features]
    auxiliary: Array  # [auxiliary targets]


@lru_cache(maxsize=4)
def _checked_kernels(game: Game) -> tuple[GameKernels, Kernel]:
    observe_into, heuristic = observer_of(game), game.heuristic or no_heuristic
    resample, global_state = game.resample or nothing_hidden, game.global_state or writes_nothing
    auxiliary = game.auxiliary or writes_nothing
    seats, words = len(game.spec.seats), state_words(game)

    def other_rules(index: int, slots: Array, every_seat: bool, spare: _Spare) -> None:
        slot, copy = slots[index], spare.slots[0]
        for seat in range(seats):
            if every_seat:
                observe_into(slot.game.state, seat, spare.observations[0])
            if slot.flags.acting[seat]:
                heuristic(slot.game.state, seat)
                global_state(slot.game.state, seat, spare.global_state)
                auxiliary(slot.game.state, seat, spare.auxiliary)
                for word in range(words):
                    copy.game.words[word] = slot.game.words[word]
                copy.rng.key = slot.rng.key + np.uint64(slot.steps)
                resample(copy.game.state, seat, copy.rng)

    checked = (_CheckedKernel(kernel.body, game.spec.name) for kernel in game_kernels(game))
    return GameKernels(*checked), _CheckedKernel(other_rules, game.spec.name)


class _NoAction:
    """Stands for the action of a seat that does not act. A rule may only test that it is absent."""

    def __eq__(self, other: object) -> bool:
        return _absence_test(other == NO_ACTION)

    def __lt__(self, other: int) -> bool:
        return _absence_test(other == 0)

    def __ge__(self, other: int) -> bool:
        return not self < other

    def __gt__(self, other: int) -> bool:
        return not _absence_test(other == NO_ACTION)

    def __bool__(self) -> bool:
        return _absence_test(False)

    __hash__ = None  # type: ignore[assignment]


def _absence_test(is_one: bool) -> bool:
    if not is_one:
        raise TypeError("it is used as an action")
    return True


class _IdleActionsTwin:
    """Plays the same games as an environment, but gives `step` other actions for the idle seats.

    If the games then differ, `step` reads the wrong seat, as in `actions[0]` for `actions[mover]`.
    """

    def __init__(self, env: _CheckedEnvironment) -> None:
        self._env, self._twin = env, _CheckedEnvironment(env.game, env.slots)
        self._twin.reset(0, numbers=np.arange(env.slots))
        self._suspect: tuple[Array, Array] | None = None  # where the states first differed
        self._in_step = isinstance(env.spec.actions, Discrete)

    def step_both(self, actions: Array) -> None:
        """Step the environment and its twin, and raise if an idle seat's action changed play."""
        env, twin = self._env, self._twin
        if not self._in_step:
            env.step(actions)
            return
        before = env.records.view(np.uint8).copy()
        others = np.where(env.acting, actions, actions.max(axis=1, keepdims=True).clip(0))
        env.step(actions)
        with suppress(ArenaError):
            twin.step(others)
        if (
            not self._suspect
            and (env.records["game"]["words"] != twin.records["game"]["words"]).any()
        ):
            self._suspect = before, actions
        played = ("acting", "masks", "rewards", "over", "outcomes")
        if not all(
            np.array_equal(getattr(env, n), getattr(twin, n), equal_nan=True) for n in played
        ):
            self._in_step = False
            self._blame(*(self._suspect or (before, actions)))

    def _blame(self, records: Array, actions: Array) -> None:
        """Raise if the step from these records uses the action of a seat that does not act."""
        twin = self._twin
        twin.records.view(np.uint8)[:], twin._faults[:] = records, 0
        for slot in range(twin.slots):
            if isinstance(error := twin.error_from_idle_actions(slot, actions), TypeError):
                raise ArenaError(
                    f"`step` of '{twin.spec.name}' uses the action of a seat that does not act"
                    f"{authors_line(error)}. Read `actions[seat]` only where `acts` is true."
                )


class EndlessLoopError(TimeoutError):
    """Raised inside a rule that has run for too long."""

    def __str__(self) -> str:
        return "it seems to loop for ever"


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `EndlessLoopError` in this thread's Python code once it has run for this long."""
    thread = ctypes.c_ulong(threading.get_ident())
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    timer = threading.Timer(seconds, interrupt, (thread, ctypes.py_object(EndlessLoopError)))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
