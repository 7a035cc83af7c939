"""A foreign game as a batched environment."""

import logging
import weakref
from collections import deque
from functools import partial
from typing import Any

import numpy as np

from arena import ArenaError, Array, Continuous, Environment, IllegalActionError, Spec, type_checked
from arena_pettingzoo.importing.buffers import BatchArrays
from arena_pettingzoo.importing.shard import AdapterCache, Shard
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import AgentSpaces
from arena_pettingzoo.importing.workers import WorkerPool

MAX_SLOTS, MAX_BYTES = 1 << 14, 4 << 30
MIN_SLOTS_FOR_WORKERS = 8  # in a smaller batch, the messages cost more than workers save

log = logging.getLogger(__name__)


class EnvFactory:
    """Makes the batches of one game, and keeps what they can reuse: instances and workers."""

    def __init__(
        self, source: Source, agent_spaces: AgentSpaces, spec: Spec, workers: int | None
    ) -> None:
        """If `workers` is None, batches that are large enough use `auto_workers` workers."""
        self.source, self.agent_spaces, self.spec = source, agent_spaces, spec
        self.adapters, self.auto_workers = AdapterCache(source), 0
        self._workers = workers
        self._pool: WorkerPool | None = None

    def make_env(self, slots: int, drawn: bool) -> Environment:
        """Return a new batch. One that is `drawn` runs in this process, to render its frames."""
        auto = self.auto_workers * (slots >= MIN_SLOTS_FOR_WORKERS)
        workers = 0 if drawn else auto if self._workers is None else self._workers
        if not 0 < workers <= slots:
            return ForeignEnvironment(self, slots, None, drawn)
        if not self._pool or self._pool.broken:
            self._pool = WorkerPool(self.source, workers)
        try:
            return ForeignEnvironment(self, slots, self._pool, drawn)
        except ArenaError as error:
            if self._workers:
                raise
            log.info("'%s' runs in this process, since workers failed: %s", self.spec.name, error)
            self.auto_workers = 0  # the environment may be registered in this process alone
            return self.make_env(slots, drawn)

    def make_local_env(self, slots: int) -> Environment:
        """Return a new batch that runs in this process."""
        return ForeignEnvironment(self, slots, None, drawn=False)


class ForeignEnvironment(Environment):
    """A batch of foreign games, which are the same with any number of workers."""

    def __init__(
        self, factory: EnvFactory, slots: int, pool: WorkerPool | None, drawn: bool
    ) -> None:
        self.spec, self.slots, self._agents = factory.spec, slots, factory.agent_spaces.agents
        self._check_observations = factory.agent_spaces.observations.check
        max_slots = min(MAX_SLOTS, MAX_BYTES // BatchArrays(factory.agent_spaces, 1).size)
        if not 1 <= slots <= max_slots:
            raise ArenaError(
                f"A batch of '{self.spec.name}' holds 1 to {max_slots:,} games, not {slots:,}."
            )
        size, self._shard = BatchArrays(factory.agent_spaces, slots).size, None
        if pool:
            batch, memory = pool.open(slots, size)
            self._arrays, self._run = (
                BatchArrays(factory.agent_spaces, slots, memory),
                partial(pool.run, batch),
            )
            weakref.finalize(self, pool.closed.append, batch)
        else:
            self._arrays = BatchArrays(factory.agent_spaces, slots, np.zeros(size, np.uint8))
            drawing = {slot: factory.source.open(drawn=True) for slot in range(slots * drawn)}
            adapters = drawing or factory.adapters.take(range(slots))
            self._shard = Shard(factory.source, factory.agent_spaces, self._arrays, adapters)
            self._run = partial(self._shard.run)
            if not drawn:
                weakref.finalize(self, factory.adapters.give_back, self._shard)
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
        self._check_observations(self.observations, self.acting)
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
        raise ArenaError(f"The games of '{self.spec.name}' cannot be copied.")

    def observe_all(self) -> Array:
        """Return what each seat saw when it last acted, which is all that is known."""
        return self.observations.copy()

    def frame(self, slot: int) -> Any:
        return self._shard and self._shard.adapters[slot].frame()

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
