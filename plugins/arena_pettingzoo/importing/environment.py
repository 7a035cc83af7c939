"""A foreign game as a batched environment."""

import weakref
from collections import deque
from functools import partial
from typing import Any

import numpy as np

from arena import ArenaError, Array, Continuous, Environment, IllegalActionError, Spec
from arena_pettingzoo.importing.buffers import Arrays
from arena_pettingzoo.importing.shard import Sessions, Shard
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import Roster
from arena_pettingzoo.importing.workers import WorkerPool

MAX_SLOTS, MAX_BYTES = 1 << 14, 4 << 30
FEWEST_SHARED = 8  # a smaller batch is not worth the messages


class Host:
    """Makes the batches of one game, and keeps what they can reuse: instances and workers."""

    def __init__(self, source: Source, roster: Roster, spec: Spec, workers: int | None) -> None:
        """With `workers` at None, it uses `auto_workers` of them for batches large enough."""
        self.source, self.roster, self.spec = source, roster, spec
        self.sessions, self.auto_workers = Sessions(source), 0
        self._workers = workers
        self._pool: WorkerPool | None = None

    def make_env(self, slots: int, drawn: bool) -> Environment:
        """A new batch."""
        auto = self.auto_workers * (slots >= FEWEST_SHARED)
        workers = 0 if drawn else auto if self._workers is None else self._workers
        if not 0 < workers <= slots:
            return ForeignEnvironment(self, slots, None, drawn)
        if not self._pool or self._pool.broken:
            self._pool = WorkerPool(self.source, workers)
        try:
            return ForeignEnvironment(self, slots, self._pool, drawn)
        except ArenaError:
            if self._workers:
                raise
            self.auto_workers = 0  # say, one that was registered in this process alone
            return self.make_env(slots, drawn)

    def in_this_process(self, slots: int) -> Environment:
        """A new batch that starts no worker."""
        return ForeignEnvironment(self, slots, None, drawn=False)


class ForeignEnvironment(Environment):
    """A game's score is its return. The games are the same with any number of workers."""

    def __init__(self, host: Host, slots: int, pool: WorkerPool | None, drawn: bool) -> None:
        self.spec, self.slots, self._agents = host.spec, slots, host.roster.agents
        most = min(MAX_SLOTS, MAX_BYTES // Arrays(host.roster, 1).size)
        if not 1 <= slots <= most:
            raise ArenaError(
                f"A batch of '{self.spec.name}' holds 1 to {most:,} games, not {slots:,}."
            )
        size, self._shard = Arrays(host.roster, slots).size, None
        if pool:
            batch, memory = pool.open(slots, size)
            self._arrays, self._run = Arrays(host.roster, slots, memory), partial(pool.run, batch)
            weakref.finalize(self, pool.closed.append, batch)
        else:
            self._arrays = Arrays(host.roster, slots, np.zeros(size, np.uint8))
            drawing = {slot: host.source.open(drawn=True) for slot in range(slots * drawn)}
            sessions = drawing or host.sessions.take(range(slots))
            self._shard = Shard(host.source, host.roster, self._arrays, sessions)
            self._run = partial(self._shard.run)
            if not drawn:
                weakref.finalize(self, host.sessions.give_back, self._shard)
        for name in Environment.__annotations__.keys() - {"spec", "slots", "device", "terms"}:
            setattr(self, name, getattr(self._arrays, name))
        self._seed = self._stride = 0
        self._history: deque[Array] = deque()  # the actions of as many steps as any game has had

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
        self._advance("reset", self._seed)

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
        self._advance("step", self._seed, self._stride, self.spec.step_limit)
        while len(self._history) > self.steps.max():
            self._history.popleft()

    def _advance(self, command: str, *arguments: int) -> None:
        self.rewards[:] = self.terminated[:] = self.truncated[:] = self.over[:] = 0
        self._run(command, *arguments)
        if (stuck := self.acting & ~self.masks.any(axis=2)).any():
            slot, seat = np.argwhere(stuck)[0]
            raise ArenaError(
                f"Agent '{self._agents[seat]}' must act at step {self.steps[slot]} of "
                f"'{self.spec.name}', but its action mask allows nothing."
            )
        if (self._arrays.playing & ~self.acting.any(axis=1)).any():
            raise ArenaError(f"A game of '{self.spec.name}' began with no agent to act.")

    def _check(self, actions: Array, acting: Array) -> None:
        kind, chosen, masks = self.spec.actions, actions[acting], self.masks[acting]
        if isinstance(kind, Continuous):
            legal = np.isfinite(chosen)
        else:
            firsts, ends = np.array(kind.bounds[:-1]), np.array(kind.bounds[1:])
            places = chosen.reshape(len(chosen), len(firsts)) + firsts
            legal = (firsts <= places) & (places < ends)
            legal &= np.take_along_axis(masks, places * legal, axis=1)
        if not legal.all():
            slot, seat = np.argwhere(acting)[legal.all(axis=1).argmin()].tolist()
            message = f"Agent '{self._agents[seat]}' may not play {actions[slot, seat]} there."
            raise IllegalActionError(message, slot, seat)

    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> Environment:
        raise ArenaError(f"The games of '{self.spec.name}' cannot be copied.")

    def observe_all(self) -> Array:
        """Only what each seat saw when it last acted."""
        return self.observations.copy()

    def frame(self, slot: int) -> Any:
        return self._shard and self._shard.sessions[slot].frame()

    def save(self) -> dict[str, Any]:
        """An instance cannot be stored, so its game is stored as a seed and the actions so far."""
        kept = {
            name: getattr(self._arrays, name).copy() for name in ("numbers", "steps", "playing")
        }
        return kept | {"seed": self._seed, "stride": self._stride, "history": list(self._history)}

    def restore(self, saved: dict[str, Any]) -> None:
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
