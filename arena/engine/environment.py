"""A compiled game as a batched environment."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from arena.arrays import CPU, Array, Device
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, ForeignGame, Game, State, compiled, searchable
from arena.contracts.spec import Continuous, Discrete
from arena.engine.game_kernels import (
    ILLEGAL_ACTION,
    NO_LEGAL_ACTION,
    NO_SEAT,
    Episodes,
    Forks,
    game_kernels,
)
from arena.engine.interpreter import interpreted
from arena.engine.kernel import Kernel
from arena.engine.layout import blank_states, observation_dtype, slot_dtype
from arena.engine.problems import with_all_problems
from arena.engine.rng import child_keys
from arena.errors import (
    ArenaError,
    CompileError,
    IllegalActionError,
    NoActionError,
    suggest,
    type_checked,
)

MAX_BYTES = 4 << 30


class CompiledEnvironment(Environment):
    """A batch of a compiled game, whose kernels update one record for each slot in place.

    Every array is a view of `records`. On a GPU nothing waits for a step, so its faults are raised
    only by `check`.
    """

    def __init__(
        self, game: Game, slots: int, *, interpret: bool = False, device: Device = CPU
    ) -> None:
        dtype = slot_dtype(game)
        if not 1 <= slots <= MAX_BYTES // dtype.itemsize:
            raise ArenaError(
                f"A batch of '{game.spec.name}' holds 1 to {MAX_BYTES // dtype.itemsize:,} games "
                f"({MAX_BYTES >> 30} GiB), not {slots:,}."
            )
        self.game, self.spec, self.slots, self.device = game, game.spec, slots, device
        self.records = records = device.zeros(slots, dtype)
        self._interpret = interpret
        self._kernels, self._blanks = game_kernels(game), device.put(blank_states(game))
        self._varied: Mapping[str, Array] = {}
        self._faults = device.zeros(slots, np.uint8)
        self._seed = self._stride = 0
        self._action_dtype = game.spec.actions.dtype

        flags, truth = records["flags"], device.xp.bool
        flags["idle"] = True
        self.acting, self.over = flags["acting"].view(truth), flags["over"].view(truth)
        self.terminated = flags["terminated"].view(truth)
        self.truncated, self.born = flags["truncated"].view(truth), flags["born"].view(truth)
        self.masks = records["masks"].view(truth)
        self.observations = records["observations"]["value"]
        self.final_observations = records["final_observations"]["value"]
        self.keys, self.steps = records["rng"]["key"], records["steps"]
        self.rewards, self.outcomes = records["rewards"], records["outcomes"]
        self.terms = records["terms"]

    def reset(self, seed: int, numbers: Array | None = None) -> None:
        check_seed(seed)
        self._clear()
        self._seed, self._stride = seed, self.slots if numbers is None else 0
        numbers = np.arange(self.slots) if numbers is None else np.asarray(numbers)
        self.records["number"][: len(numbers)] = self.device.put(numbers)
        self.records["flags"]["idle"][len(numbers) :] = True
        self._run(self._kernels.reset, self._episodes())

    def set_tunables(self, values: Mapping[str, Any]) -> None:
        varied = {name: np.array(each) for name, each in values.items()}
        for name, column in varied.items():
            if name not in self.game.tunables:
                hint = suggest(name, self.game.tunables)
                raise ArenaError(f"'{self.spec.name}' has no tunable '{name}'. {hint}")
            shape = len(np.atleast_1d(next(iter(varied.values())))), *self.game.state[name].shape
            if column.shape != shape or not column.size or column.dtype.kind not in "biuf":
                raise ArenaError(
                    f"Each tunable needs numbers for as many tasks, and '{name}' has not."
                )
        self._varied, self._blanks = varied, self.device.put(blank_states(self.game, varied))

    def tunables_of(self, number: int) -> dict[str, Any]:
        """Return the values that `set_tunables` has given the game of this number."""
        return {name: each[number % len(each)].tolist() for name, each in self._varied.items()}

    def reset_scripted(self, scripts: Array) -> None:
        """Start one game in each slot, whose draws follow its script ([slots] int)."""
        self._clear()
        self.records["number"], self.records["rng"]["span"], self._stride = scripts, 1, 0
        self._run(self._kernels.reset, self._episodes())

    @classmethod
    def holding(cls, game: Game, records: Array) -> Self:
        """Return an environment with copies of these slots, each with its own random stream."""
        env = cls(game, len(records))
        env.records.view(np.uint8)[:] = records.view(np.uint8)
        env.keys[:], env.records["rng"]["span"] = child_keys(0, np.arange(env.slots)), 0
        return env

    def on_cpu(self) -> "CompiledEnvironment":
        """Return a copy in main memory, whose games play on just as these would."""
        env = CompiledEnvironment(self.game, self.slots)
        env.records.view(np.uint8)[:] = self.device.get(self.records).view(np.uint8)
        env._seed, env._stride = self._seed, self._stride
        env.set_tunables(self._varied)
        return env

    def __getstate__(self) -> tuple[Any, ...]:
        # Pickled one by one, the arrays would no longer be views of the records.
        contents = self.device.get(self.records).view(np.uint8)
        return (
            self.game,
            self.slots,
            self._interpret,
            contents,
            self._seed,
            self._stride,
            self._varied,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        game, slots, interpret, contents, seed, stride, varied = state
        CompiledEnvironment.__init__(self, game, slots, interpret=interpret)
        self.records.view(np.uint8)[:], self._seed, self._stride = contents, seed, stride
        self.set_tunables(varied)

    def step(self, actions: Array) -> None:
        actions = actions if self.device.is_gpu else np.asarray(actions)
        kind, floats = self._action_dtype, isinstance(self.spec.actions, Continuous)
        shape = (*self.acting.shape, *kind.shape)
        if actions.shape != shape or actions.dtype != kind.base:  # a dtype's name is slow to make
            given = str(actions.dtype)
            if actions.shape != shape or not ("int" in given or (floats and "float" in given)):
                raise ArenaError(
                    f"Actions must be {'floats' if floats else 'integers'} of shape {shape} "
                    f"(slots, seats{', parts' * (len(shape) > 2)}), "
                    f"not {given} of shape {actions.shape}."
                )
        actions = self.device.packed(actions.clip(-1, 1) if floats else actions, kind.base)
        self._run(self._kernels.step, actions, self._episodes())

    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> "CompiledEnvironment":
        device = self.device
        if seats is not None:
            require_fair_search(self.game)
        # Indexing checks the bounds, which the kernel would not.
        sources = device.arange(self.slots)[slots]
        viewers = device.full(len(sources), NO_SEAT, int)
        own_keys = device.empty(len(sources), "u8")
        if seats is not None:
            viewers[:] = device.arange(len(self.spec.seats))[seats]
        own_keys[:] = keys
        copies = CompiledEnvironment(
            self.game, len(sources), interpret=self._interpret, device=device
        )
        copies._run(self._kernels.fork, Forks(self.records, sources, own_keys, viewers))
        return copies

    def observe_all(self) -> Array:
        seen = self.device.zeros(self.acting.shape, observation_dtype(self.game))
        self._run(self._kernels.observe_all, seen)
        return seen["value"]

    def term_totals(self) -> Array:
        totals = self.device.zeros(tuple(self.terms.shape), np.float32)
        self._run(self._kernels.term_totals, totals)
        return totals[..., : len(self.spec.reward_terms)]

    def global_state(self, slots: Array, seats: Array) -> Array:
        if not self.game.global_state:
            return super().global_state(slots, seats)
        device, kernel = self.device, self._kernels.global_state
        sources, viewers = device.arange(self.slots)[slots], device.packed(seats, np.int64)
        seen = device.zeros((len(sources), self.spec.global_features), np.float32)
        run = kernel.interpret if self._interpret else kernel
        run(len(sources), self.records, sources, viewers, seen)
        return seen

    def state(self, slot: int) -> State:
        return interpreted(self.device.get(self.records["game"]["state"][slot : slot + 1])[0])

    def save(self) -> dict[str, Any]:
        # Only what defines the games is kept, so the layout of a slot is free to change.
        records = self.records
        arrays = {
            "number": records["number"],
            "steps": self.steps,
            "keys": self.keys,
            "draws": records["rng"]["count"],
            "states": records["game"]["words"],
            "idle": records["flags"]["idle"],
            "eliminated": records["flags"]["eliminated"],
        }
        copies = {name: self.device.get(array) for name, array in arrays.items()}
        return copies | {"seed": self._seed, "stride": self._stride}

    def restore(self, saved: dict[str, Any]) -> None:
        stored, put = np.zeros(self.slots, self.records.dtype), self.device.put
        stored["steps"], stored["game"]["words"] = saved["steps"], saved["states"]
        stored["flags"]["idle"], stored["flags"]["eliminated"] = saved["idle"], saved["eliminated"]
        self._clear()
        forks = Forks(
            originals=put(stored),
            sources=put(np.arange(self.slots)),
            keys=put(saved["keys"]),
            viewers=put(np.full(self.slots, NO_SEAT)),
        )
        self._run(self._kernels.fork, forks)
        self.records["number"] = put(saved["number"])
        self.records["rng"]["count"] = put(saved["draws"])
        self._seed, self._stride = saved["seed"], saved["stride"]

    def check(self) -> None:
        """Raise the first fault since the last check."""
        if self.device.xp.count_nonzero(self._faults):
            faults = self.device.get(self._faults)
            slot = int(np.flatnonzero(faults)[0])
            self._faults[:] = 0
            raise self._explain(slot, faults[slot])

    def _episodes(self) -> Episodes:
        worst, best = map(float, self.spec.score_range)
        return Episodes(
            blanks=self._blanks,
            seed=self._seed,
            stride=self._stride,
            step_limit=self.spec.step_limit,
            action_repeat=self.action_repeat,
            worst=worst,
            best=best,
        )

    def _clear(self) -> None:
        (self.records if self.device.is_gpu else self.records.view(np.uint8))[...] = 0

    def _run(self, kernel: Kernel, *arguments: Any) -> None:
        run = kernel.interpret if self._interpret else kernel
        try:
            run(self.slots, self.records, self._faults, *arguments)
        except CompileError as error:
            raise with_all_problems(self.game, error) from error.__cause__
        if not self.device.is_gpu:
            self.check()

    def _explain(self, slot: int, fault: int) -> ArenaError:
        record = self.device.get(self.records[slot : slot + 1])[0]
        where = f"at step {record['steps']} of '{self.spec.name}'"
        if fault == ILLEGAL_ACTION:
            seat, action = record["refused"].tolist()
            legal = np.flatnonzero(record["masks"][seat]).tolist()
            message = f"Seat {seat} played {action} {where}, where only {legal} are legal."
            if not isinstance(self.spec.actions, Discrete):
                message = f"Part {action} of seat {seat}'s action is not legal {where}."
            return IllegalActionError(message, slot, seat)
        if fault == NO_LEGAL_ACTION:
            starts = getattr(self.spec.actions, "bounds", (0, 0))[:-1]
            able = np.logical_or.reduceat(record["masks"], starts, axis=1).all(axis=1)
            seat = np.argmax(record["flags"]["acting"] > able)
            return NoActionError(
                f"Seat {seat} must act {where} but has no legal action. "
                "The rules must offer one, such as a pass, or end the game."
            )
        return NoActionError(f"No seat acts {where}, yet `step` did not say that the game is over.")


@type_checked
def make_env(
    game: AnyGame, slots: int, *, interpret: bool = False, device: Device = CPU
) -> Environment:
    """Return a batch of `slots` games. With `interpret`, the rules run as plain Python."""
    if isinstance(game, ForeignGame) and not device.is_gpu:
        return game.make_env(slots, False)
    return CompiledEnvironment(compiled(game, "A GPU"), slots, interpret=interpret, device=device)


@type_checked
def check_seed(seed: int) -> None:
    """Refuse a seed that does not fit a kernel's integers."""
    if not 0 <= seed < 1 << 63:
        raise ArenaError(f"A seed is a whole number from 0 to 2**63 - 1, not {seed}.")


def require_fair_search(game: AnyGame) -> Game:
    """Refuse a look-ahead that cannot copy the game, or that would see hidden information."""
    game = searchable(game, "A player that looks ahead")
    if game.spec.hidden_information and game.resample is None:
        raise ArenaError(
            f"'{game.spec.name}' has hidden information and no `resample` rule, so a player that "
            "looks ahead would cheat. Add the rule (in a class, the method `resample(seat)`), or "
            "choose a player that does not search."
        )
    return game


def threads_for(game: AnyGame) -> AbstractContextManager[None]:
    """Return a context in which a foreign game's kernels use one thread.

    Idle threads spin, which would take the cores from that game's worker processes.
    """
    if not isinstance(game, ForeignGame):
        return nullcontext()
    from arena.engine.cpu import using_threads  # Numba is slow to import

    return using_threads(1)
