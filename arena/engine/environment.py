"""A compiled game as a batched environment."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, ForeignGame, Game, compiled
from arena.contracts.spec import Array
from arena.engine.chance import child_keys
from arena.engine.kernel import Kernel
from arena.engine.layout import blank_state, observation_dtype, slot_dtype
from arena.engine.stepping import ILLEGAL_ACTION, NO_LEGAL_ACTION, NO_SEAT, game_kernels
from arena.errors import ArenaError, IllegalActionError

MAX_BYTES = 4 << 30


class CompiledEnvironment(Environment):
    """Every array is a view of `records`, which the game's kernels update in place."""

    def __init__(self, game: Game, slots: int, *, interpret: bool = False) -> None:
        dtype = slot_dtype(game)
        if not 1 <= slots <= MAX_BYTES // dtype.itemsize:
            raise ArenaError(
                f"A batch of '{game.spec.name}' holds 1 to {MAX_BYTES // dtype.itemsize:,} games "
                f"({MAX_BYTES >> 30} GiB), not {slots:,}."
            )
        self.game, self.spec, self.slots = game, game.spec, slots
        self.records = records = np.zeros(slots, dtype)
        self._interpret = interpret
        self._kernels, self._blank = game_kernels(game), blank_state(game)
        self._faults = np.zeros(slots, np.uint8)
        self._seed = self._stride = 0

        flags = records["flags"]
        flags["idle"] = True
        self.acting, self.over = flags["acting"].view(bool), flags["over"].view(bool)
        self.terminated = flags["terminated"].view(bool)
        self.truncated = flags["truncated"].view(bool)
        self.masks = records["masks"].view(bool)
        self.observations = records["observations"]["value"]
        self.final_observations = records["final_observations"]["value"]
        self.keys, self.steps = records["rng"]["key"], records["steps"]
        self.rewards, self.outcomes = records["rewards"], records["outcomes"]

    def reset(self, seed: int, numbers: Array | None = None) -> None:
        if not 0 <= seed < 1 << 63:
            raise ArenaError(f"A seed is a whole number from 0 to 2**63 - 1, not {seed}.")
        self.records.view(np.uint8).fill(0)
        self._seed, self._stride = seed, self.slots if numbers is None else 0
        numbers = np.arange(self.slots) if numbers is None else numbers
        self.records["number"][: len(numbers)] = numbers
        self.records["flags"]["idle"][len(numbers) :] = True
        self._run(self._kernels.start, self._blank, seed)

    def reset_scripted(self, scripts: Array) -> None:
        """Start one game in each slot, whose draws follow its script ([slots] int)."""
        self.records.view(np.uint8).fill(0)
        self.records["number"], self.records["rng"]["span"], self._stride = scripts, 1, 0
        self._run(self._kernels.start, self._blank, 0)

    @classmethod
    def holding(cls, game: Game, records: Array) -> Self:
        """An environment with copies of these slots, each with a random stream of its own."""
        env = cls(game, len(records))
        env.records.view(np.uint8)[:] = records.view(np.uint8)
        env.keys[:], env.records["rng"]["span"] = child_keys(0, np.arange(env.slots)), 0
        return env

    def step(self, actions: Array) -> None:
        actions = np.asarray(actions)
        if actions.shape != self.acting.shape or actions.dtype.kind not in "iu":
            raise ArenaError(
                f"Actions must be integers of shape {self.acting.shape} (slots, seats), "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        self._actions = np.ascontiguousarray(actions, np.int64)
        self._run(self._kernels.advance, self._actions, self._blank, self._seed, self._stride)

    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> "CompiledEnvironment":
        if seats is not None:
            require_fair_search(self.game)
        # Indexing checks the bounds, which the kernel would not.
        sources = np.arange(self.slots)[slots]
        viewers = np.full(len(sources), NO_SEAT)
        if seats is not None:
            viewers[:] = np.arange(len(self.spec.seats))[seats]
        keys = np.broadcast_to(keys, sources.shape).astype(np.uint64)
        copies = CompiledEnvironment(self.game, len(sources), interpret=self._interpret)
        copies._run(self._kernels.branch, self.records, sources, keys, viewers)
        return copies

    def observe_all(self) -> Array:
        seen = np.zeros(self.acting.shape, observation_dtype(self.game))
        self._run(self._kernels.survey, seen)
        return seen["value"]

    def save(self) -> dict[str, Any]:
        # Only what defines the games is kept, so the layout of a slot is free to change.
        fields = {name: self.records[name].copy() for name in ("number", "steps")}
        return fields | {
            "seed": self._seed,
            "stride": self._stride,
            "keys": self.keys.copy(),
            "draws": self.records["rng"]["count"].copy(),
            "states": self.records["game"]["words"].copy(),
            "idle": self.records["flags"]["idle"].copy(),
            "eliminated": self.records["flags"]["eliminated"].copy(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        stored = np.zeros_like(self.records)
        stored["steps"], stored["game"]["words"] = saved["steps"], saved["states"]
        stored["flags"]["idle"], stored["flags"]["eliminated"] = saved["idle"], saved["eliminated"]
        self.records.view(np.uint8).fill(0)
        everything = np.full(self.slots, NO_SEAT)
        self._run(self._kernels.branch, stored, np.arange(self.slots), saved["keys"], everything)
        self.records["number"], self.records["rng"]["count"] = saved["number"], saved["draws"]
        self._seed, self._stride = saved["seed"], saved["stride"]

    def _run(self, kernel: Kernel, *arguments: Any) -> None:
        run = kernel.interpret if self._interpret else kernel
        run(self.slots, self.records, self._faults, *arguments)
        if np.count_nonzero(self._faults):
            slot = int(np.flatnonzero(self._faults)[0])
            error = self._explain(slot, self._faults[slot])
            self._faults.fill(0)
            raise error

    def _explain(self, slot: int, fault: int) -> ArenaError:
        where = f"at step {self.steps[slot]} of '{self.spec.name}'"
        for seat in np.flatnonzero(self.acting[slot]).tolist():
            legal = np.flatnonzero(self.masks[slot, seat]).tolist()
            if fault == NO_LEGAL_ACTION and not legal:
                return ArenaError(
                    f"Seat {seat} must act {where} but has no legal action. "
                    "The rules must offer one, such as a pass, or end the game."
                )
            if fault == ILLEGAL_ACTION and (action := self._actions[slot, seat]) not in legal:
                message = f"Seat {seat} played {action} {where}, where only {legal} are legal."
                return IllegalActionError(message, slot, seat)
        return ArenaError(f"No seat acts {where}, yet `step` did not say that the game is over.")


def make_env(game: AnyGame, slots: int, *, interpret: bool = False) -> Environment:
    """A batch of `slots` games. With `interpret`, the rules run as plain Python."""
    if isinstance(game, ForeignGame):
        return game.make_env(slots, False)
    return CompiledEnvironment(game, slots, interpret=interpret)


def require_fair_search(game: AnyGame) -> Game:
    """Refuse a look-ahead that cannot copy the game, or that would see hidden information."""
    game = compiled(game, "A player that looks ahead")
    if game.spec.hidden_information and game.resample is None:
        raise ArenaError(
            f"'{game.spec.name}' has hidden information and no `resample` rule, so a player that "
            "looks ahead would cheat. Add the rule, or choose a player that does not search."
        )
    return game


def threads_for(game: AnyGame) -> AbstractContextManager[None]:
    """Idle threads spin, which would take the cores from a foreign game's worker processes."""
    if not isinstance(game, ForeignGame):
        return nullcontext()
    from arena.engine.cpu import using_threads  # Numba is slow to import

    return using_threads(1)
