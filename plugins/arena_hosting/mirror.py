"""A mirror: a compiled game whose rules call Python, so that Arena's searches play on objects.

Its state is the object itself, frozen into bytes. A search copies and hashes those bytes as it
does any state's, and each rule thaws them. Recent objects are kept, so most calls thaw nothing.
"""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

import numpy as np

from arena import Array, Game, PythonCall, Rng, Spec, State, rule, uniform
from arena_hosting.shards import SIZE_BYTES, with_size

KEPT_OBJECTS = 2048
# What a call returns. It is 0 once one has failed, and the search must then come to an end.
GOES_ON, DREW = 1, 2


class Copies(ABC):
    """The rules of a hosted game, for objects that stand outside any batch.

    Attributes:
        capacity: The most bytes that a frozen game may take. It is a multiple of 8.
        resamples: Whether `resample` works.
    """

    capacity: int
    resamples: bool = False

    def running(self) -> AbstractContextManager[Any]:
        """Return the context in which the other methods are called."""
        return nullcontext()

    @abstractmethod
    def seed(self, key: int) -> None:
        """Take all chance from now on from this key."""

    @abstractmethod
    def drew(self) -> bool:
        """Return whether any chance has been taken since `seed`."""

    @abstractmethod
    def start(self) -> Any:
        """Return a new game."""

    @abstractmethod
    def freeze(self, game: Any) -> bytes:
        """Return a game as bytes, which hold nothing of its future chance."""

    @abstractmethod
    def thaw(self, frozen: bytes) -> Any:
        """Return a new object from what `freeze` gave."""

    def clone(self, game: Any) -> Any:
        """Return a copy if that is quicker than thawing, or else None."""
        return None

    @abstractmethod
    def choices(self, game: Any) -> dict[int, Any]:
        """Return the legal actions of each seat that acts. It is empty once the game is over."""

    @abstractmethod
    def play(self, game: Any, choices: dict[int, Any], actions: Sequence[Any]) -> None:
        """Play `actions` [seats] in place. `choices` are those of this game or of a copy."""

    @abstractmethod
    def returns(self, game: Any, over: bool) -> Sequence[float]:
        """Return what each seat has been paid so far. At the end, those are the scores."""

    @abstractmethod
    def observe(self, game: Any, seat: int) -> Array:
        """Return a seat's observation, as a packed array that the next call may overwrite."""

    def resample(self, game: Any, seat: int) -> Any:
        """Return the game with all that the seat cannot see dealt anew. It may be changed."""
        raise NotImplementedError


class _Position:
    """One frozen game, with what has been found out about it."""

    __slots__ = ("choices", "frozen", "game")

    def __init__(self, frozen: bytes) -> None:
        self.frozen = frozen
        self.game: Any = None
        self.choices: dict[int, Iterable[int]] | None = None


class _Calls:
    """The Python side of each rule. Each takes the addresses of a state and of its arrays."""

    def __init__(self, spec: Spec, copies: Copies) -> None:
        self._name, self._copies, self._seats = spec.name, copies, len(spec.seats)
        self._position = lru_cache(KEPT_OBJECTS)(_Position)
        self._floats: Any = ctypes.c_float * self._seats
        self._integers = ctypes.c_int64 * self._seats
        self._mask = ctypes.c_uint8 * spec.actions.count

    def reset(self, state: int, key: int) -> int:
        self._copies.seed(key)
        return self._write(state, self._copies.thaw(self._copies.freeze(self._copies.start())))

    def step(self, state: int, actions: int, rewards: int, key: int) -> int:
        copies, position = self._copies, self._read(state)
        choices, game = self._choices(position), self._take(position)
        before = copies.returns(game, False)
        copies.seed(key)
        copies.play(game, choices, self._integers.from_address(actions)[:])
        result = self._write(state, game)
        after = copies.returns(game, not result & GOES_ON)
        if after is not before:
            paid = [new - old for new, old in zip(after, before, strict=True)]
            self._floats.from_address(rewards)[:] = paid
        return result

    def legal(self, state: int, seat: int, mask: int) -> int:
        flags = self._mask.from_address(mask)
        for action in self._choices(self._read(state)).get(seat, ()):
            flags[action] = 1
        return GOES_ON

    def observe(self, state: int, seat: int, out: int) -> int:
        seen = self._copies.observe(self._game(self._read(state)), seat)
        ctypes.memmove(out, seen.tobytes(), seen.nbytes)
        return GOES_ON

    def outcome(self, state: int, scores: int) -> int:
        position = self._read(state)
        returns = self._copies.returns(self._game(position), not self._choices(position))
        self._floats.from_address(scores)[:] = returns
        return GOES_ON

    def resample(self, state: int, seat: int, key: int) -> int:
        self._copies.seed(key)
        return self._write(state, self._copies.resample(self._take(self._read(state)), seat))

    def _read(self, state: int) -> _Position:
        size = ctypes.c_int64.from_address(state).value
        return self._position(ctypes.string_at(state + SIZE_BYTES, size))

    def _game(self, position: _Position) -> Any:
        if position.game is None:
            position.game = self._copies.thaw(position.frozen)
        return position.game

    def _take(self, position: _Position) -> Any:
        """Return an object that may be changed: a clone, or else the position's own."""
        game = self._game(position)
        if (clone := self._copies.clone(game)) is not None:
            return clone
        position.game = None
        return game

    def _choices(self, position: _Position) -> dict[int, Any]:
        if position.choices is None:
            position.choices = self._copies.choices(self._game(position))
        return position.choices

    def _write(self, state: int, game: Any) -> int:
        """Freeze a game into a state, with who acts, and return its GOES_ON and DREW."""
        copies, drew = self._copies, self._copies.drew()
        position = self._position(copies.freeze(game))
        position.game, stale = game, ctypes.c_int64.from_address(state).value
        row = with_size(position.frozen, copies.capacity, self._name)
        row = row.ljust(SIZE_BYTES + stale, b"\0")  # equal games must have equal states
        ctypes.memmove(state, row, len(row))
        choices = self._choices(position)
        acting = bytes(seat in choices for seat in range(self._seats))
        ctypes.memmove(state + SIZE_BYTES + copies.capacity, acting, self._seats)
        return GOES_ON * bool(choices) | DREW * drew


def mirror_of(spec: Spec, copies: Copies, action_names: Sequence[str] = ()) -> Game:
    """Return the mirror of a hosted game."""
    calls = _Calls(spec, copies)
    call_reset, call_step, call_legal, call_observe, call_outcome, call_resample = (
        PythonCall(getattr(calls, name), within=copies.running)
        for name in ("reset", "step", "legal", "observe", "outcome", "resample")
    )
    first_part = next(iter(spec.observed))

    @rule
    def next_key(rng: Rng) -> Any:
        """Return a key for the next call's chance, without counting as a draw."""
        return np.int64((rng.key + np.uint64(rng.count) * np.uint64(7919)) >> np.uint64(1))

    @rule
    def note(result: int, rng: Rng) -> bool:
        if result & DREW:
            uniform(rng)  # searches watch the stream, to tell which steps are chance
        return not result & GOES_ON

    @rule
    def reset(state: State, rng: Rng) -> None:
        note(call_reset(state.frozen.ctypes.data, next_key(rng)), rng)

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        at = state.frozen.ctypes.data
        return note(call_step(at, actions.ctypes.data, rewards.ctypes.data, next_key(rng)), rng)

    @rule
    def acts(state: State, seat: int) -> Any:
        return state.acting[seat] != 0

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        if not call_legal(state.frozen.ctypes.data, seat, mask.ctypes.data):
            mask[0] = True

    @rule
    def observe_array(state: State, seat: int, out: Array) -> None:
        call_observe(state.frozen.ctypes.data, seat, out.ctypes.data)

    @rule
    def observe_parts(state: State, seat: int, out: Any) -> None:
        observe_array(state, seat, out[first_part])

    @rule
    def outcome(state: State, scores: Array) -> None:
        call_outcome(state.frozen.ctypes.data, scores.ctypes.data)

    @rule
    def resample(state: State, seat: int, rng: Rng) -> None:
        note(call_resample(state.frozen.ctypes.data, seat, next_key(rng)), rng)

    sizes = {"frozen": SIZE_BYTES + copies.capacity, "acting": len(spec.seats)}
    return Game(
        spec=spec,
        state=np.dtype([(name, np.uint8, (size,)) for name, size in sizes.items()]),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe_parts if spec.observation.names else observe_array,
        outcome=outcome,
        resample=resample if copies.resamples and spec.hidden_information else None,
        action_names=action_names,
    )


def saved_games(blank: dict[str, Any], frozen: Array, acting: Array, steps: Array) -> Any:
    """Fill what a mirror's new batch saves with games [games, ...], for its `restore`."""
    states = np.zeros_like(blank["states"])
    rows = np.hstack([frozen, acting])
    states.view(np.uint8)[:, : rows.shape[1]] = rows
    return blank | {"states": states, "steps": steps, "idle": ~acting.any(axis=1)}
