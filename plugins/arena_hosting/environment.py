"""A hosted game as a batched environment."""

import logging
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import cpu_count

from arena import (
    ArenaError,
    Array,
    Continuous,
    Environment,
    ForeignGame,
    Game,
    IllegalActionError,
    Spec,
    make_env,
    type_checked,
)
from arena_hosting.mirror import Copies, mirror_of, saved_games
from arena_hosting.shards import BatchArrays, Shard
from arena_hosting.workers import Recipe, WorkerPool

MAX_SLOTS, MAX_BYTES, MAX_WORKERS = 1 << 14, 4 << 30, 16

log = logging.getLogger(__name__)


class Host(ABC):
    """Makes the batches of one game, and keeps the workers that they share.

    Attributes:
        spec: The game's `Spec`.
        agents: What messages call each seat.
        action_names: A name for each action, or none.
        copies: The game's `Copies`, if it can be searched.
        workers: How many processes step a batch. If None, a batch of `slots_for_workers` or more
            gets one for each core.
    """

    spec: Spec
    agents: Sequence[Any]
    action_names: Sequence[str] = ()
    copies: Copies | None = None
    workers: int | None = None
    slots_for_workers: int = MAX_SLOTS + 1
    _pool: WorkerPool | None = None

    @abstractmethod
    def shard(self, arrays: BatchArrays, slots: range, drawn: bool) -> Shard:
        """Return a shard for these slots. If it is `drawn`, its games give frames."""

    @abstractmethod
    def recipe(self) -> Recipe:
        """Return how a worker opens the same host."""

    @abstractmethod
    def check_observations(self, observations: Array, acting: Array) -> None:
        """Refuse what no player could use. Both arrays are [slots, seats, ...]."""

    def release(self, shard: Any) -> None:  # noqa: B027
        """Take back a shard that is no longer used, and that was not `drawn`."""

    def arrays(self, slots: int, buffer: Any = None) -> BatchArrays:
        """Return the arrays of a batch."""
        return BatchArrays(self.spec, slots, self.copies.capacity if self.copies else 0, buffer)

    def game(self, derived: Mapping[str, Sequence[str]] | None = None) -> ForeignGame:
        """Return the game, as Arena takes it."""
        return ForeignGame(
            spec=self.spec,
            make_env=self.make_env,
            action_names=self.action_names,
            mirror=(lambda: self.mirror) if self.copies else None,
            derived=derived or {},
        )

    @cached_property
    def mirror(self) -> Game:
        """The compiled game through which searches play."""
        if not self.copies:
            raise ArenaError(f"The games of '{self.spec.name}' cannot be copied.")
        return mirror_of(self.spec, self.copies, self.action_names)

    def make_env(self, slots: int, drawn: bool) -> Environment:
        """Return a new batch. One that is `drawn` runs in this process, to give its frames."""
        workers = self.workers
        if workers is None:
            cores = min(cpu_count(), MAX_WORKERS) if slots >= self.slots_for_workers else 0
            workers = cores * (cores > 1)
        if drawn or not 0 < workers <= slots:
            return HostedEnvironment(self, slots, None, drawn)
        try:
            if not self._pool or self._pool.broken:
                self._pool = WorkerPool(self.spec.name, self.recipe(), workers)
            return HostedEnvironment(self, slots, self._pool, drawn)
        except ArenaError as error:
            if self.workers:
                raise
            log.info("'%s' runs in this process, since workers failed: %s", self.spec.name, error)
            self.workers = 0  # the game may be known to this process alone
            return self.make_env(slots, drawn)


class HostedEnvironment(Environment):
    """A batch of hosted games, which are the same with any number of workers."""

    def __init__(
        self, host: Host, slots: int, pool: WorkerPool | None = None, drawn: bool = False
    ) -> None:
        self.spec, self.slots, self._host, self._agents = host.spec, slots, host, host.agents
        max_slots = min(MAX_SLOTS, MAX_BYTES // host.arrays(1).size)
        if not 1 <= slots <= max_slots:
            raise ArenaError(
                f"A batch of '{self.spec.name}' holds 1 to {max_slots:,} games, not {slots:,}."
            )
        size, self._shard = host.arrays(slots).size, None
        if pool:
            batch, memory = pool.open(slots, size)
            self._arrays, self._run = host.arrays(slots, memory), partial(pool.run, batch)
            weakref.finalize(self, pool.closed.append, batch)
        else:
            self._arrays = host.arrays(slots, np.zeros(size, np.uint8))
            self._shard = host.shard(self._arrays, range(slots), drawn)
            self._run = partial(self._shard.run)
            if not drawn:
                weakref.finalize(self, host.release, self._shard)
        for name in Environment.__annotations__.keys() & vars(self._arrays).keys():
            setattr(self, name, getattr(self._arrays, name))
        self._seed = self._stride = 0
        self._history: deque[Array] = deque()  # actions, back to the start of the oldest game

    @type_checked
    def reset(self, seed: int, numbers: Array | None = None) -> None:
        if not 0 <= seed < 1 << 63:
            raise ArenaError(f"A seed is a whole number from 0 to 2**63 - 1, not {seed}.")
        self._seed, self._stride = seed, self.slots if numbers is None else 0
        numbers = np.arange(self.slots) if numbers is None else numbers
        self._arrays.numbers[: len(numbers)] = numbers
        self._start(np.arange(self.slots) < len(numbers))

    def _start(self, playing: Array) -> None:
        self._arrays.playing[:], self.acting[:], self.steps[:] = playing, False, 0
        self._history.clear()
        self._advance("reset", seed=self._seed)

    def step(self, actions: Array) -> None:
        actions, stored = np.asarray(actions), self._arrays.actions
        if actions.shape != stored.shape or not np.can_cast(
            actions.dtype, stored.dtype, "same_kind"
        ):
            raise ArenaError(
                f"Actions must be {stored.dtype} of shape {stored.shape} (slots, seats, ...), "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        acting = self.acting & self._arrays.playing[:, None]
        self._check(actions, acting)
        stored[:], stored[acting] = 0, actions[acting]
        self._history.append(stored.copy())
        self._advance("step", seed=self._seed, stride=self._stride, step_limit=self.spec.step_limit)
        while len(self._history) > self.steps.max():
            self._history.popleft()

    def _advance(self, command: str, **arguments: int) -> None:
        """Run `reset` or `step` on every shard, and check that the games can go on."""
        self.rewards[:] = self.terminated[:] = self.truncated[:] = self.over[:] = 0
        self._run(command, **arguments)
        self._host.check_observations(self.observations, self.acting)
        if (stuck := self.acting & ~self.masks.any(axis=2)).any():
            slot, seat = np.argwhere(stuck)[0]
            raise ArenaError(
                f"Agent '{self._agents[seat]}' must act at step {self.steps[slot]} of "
                f"'{self.spec.name}', but its action mask allows nothing."
            )
        if (self._arrays.playing & ~self.acting.any(axis=1)).any():
            raise ArenaError(f"A game of '{self.spec.name}' began with no agent to act.")

    def _check(self, actions: Array, acting: Array) -> None:
        """Raise `IllegalActionError` for the first illegal action."""
        kind, chosen, masks = self.spec.actions, actions[acting], self.masks[acting]
        if isinstance(kind, Continuous):
            legal = np.isfinite(chosen)
        else:
            starts, ends = np.array(kind.bounds[:-1]), np.array(kind.bounds[1:])
            indices = chosen.reshape(len(chosen), len(starts)) + starts
            legal = (starts <= indices) & (indices < ends)
            legal &= np.take_along_axis(masks, indices * legal, axis=1)
        if not legal.all():
            slot, seat = np.argwhere(acting)[legal.all(axis=1).argmin()].tolist()
            message = f"Agent '{self._agents[seat]}' may not play {actions[slot, seat]} there."
            raise IllegalActionError(message, slot, seat)

    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> Environment:
        sources, rows = np.unique(np.arange(self.slots)[slots], return_inverse=True)
        arrays, games = self._arrays, make_env(self._host.mirror, len(sources))
        arrays.wanted[:], arrays.wanted[sources] = False, True
        self._run("freeze")
        parts = arrays.frozen[sources], self.acting[sources], self.steps[sources]
        games.restore(saved_games(games.save(), *parts))
        return games.fork(rows, keys, seats)

    def observe_all(self) -> Array:
        """Return what each seat saw when it last acted, which is all that is known."""
        return self.observations.copy()

    def global_state(self, slots: Array, seats: Array) -> Array:
        if not self.spec.global_features:
            return super().global_state(slots, seats)
        self._arrays.wanted[:], self._arrays.wanted[slots] = False, True
        self._run("write_states")
        states: Array = self._arrays.states[slots]
        return states

    def frame(self, slot: int) -> Any:
        return self._shard and self._shard.frame(slot, None)

    def frame_for(self, slot: int, seat: int) -> Any:
        return self._shard and self._shard.frame(slot, seat)

    def state(self, slot: int) -> Any:
        return self._shard and self._shard.state(slot)

    def save(self) -> dict[str, Any]:
        """Return the games as seeds and the actions so far, since an instance cannot be stored."""
        kept = {
            name: getattr(self._arrays, name).copy() for name in ("numbers", "steps", "playing")
        }
        return kept | {"seed": self._seed, "stride": self._stride, "history": list(self._history)}

    def restore(self, saved: dict[str, Any]) -> None:
        if all(np.array_equal(value, saved[key]) for key, value in self.save().items()):
            return  # it holds these very games, which would be slow to play again
        self._seed, self._stride = saved["seed"], saved["stride"]
        self._arrays.numbers[:] = saved["numbers"]
        self._start(saved["playing"])
        try:
            for age, actions in zip(
                range(len(saved["history"]), 0, -1), saved["history"], strict=True
            ):
                self._arrays.playing[:] = saved["playing"] & (saved["steps"] >= age)
                self.step(actions)
        except IllegalActionError:  # it does not repeat itself from a seed, so start afresh
            self._start(saved["playing"])
        self._arrays.playing[:] = saved["playing"]
