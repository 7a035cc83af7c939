"""A batch's arrays, in one buffer that processes can share, and the shards that write to them."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from arena import ArenaError, Array, Spec, child_keys, explain

ALIGNMENT = 64
SIZE_BYTES = 8  # of the number that starts a frozen game, and says how long it is


class BatchArrays:
    """The arrays of an `Environment`, and the others that the stepping processes need."""

    def __init__(self, spec: Spec, slots: int, capacity: int, buffer: Any = None) -> None:
        """Lay the arrays out in `buffer`. Without one, only `size`, in bytes, is worked out.

        `capacity` is the most bytes that a frozen game takes, or 0 if games cannot be frozen.
        """
        self.size, per_seat = 0, (slots, len(spec.seats))

        def allocate(shape: tuple[int, ...], dtype: Any) -> Array:
            start, length = self.size, math.prod(shape) * np.dtype(dtype).itemsize
            self.size += -(-length // ALIGNMENT) * ALIGNMENT
            return np.empty(0) if buffer is None else np.ndarray(shape, dtype, buffer, start)

        self.observations = allocate(per_seat, spec.observation)
        self.final_observations = allocate(per_seat, spec.observation)
        self.masks = allocate((*per_seat, spec.actions.count), bool)
        self.actions = allocate(per_seat, spec.actions.dtype)
        self.acting, self.terminated, self.truncated = (allocate(per_seat, bool) for _ in range(3))
        self.rewards, self.outcomes = (allocate(per_seat, np.float32) for _ in range(2))
        self.returns = allocate(per_seat, np.float64)
        self.over, self.playing, self.wanted = (allocate((slots,), bool) for _ in range(3))
        self.numbers, self.steps = (allocate((slots,), np.int64) for _ in range(2))
        self.keys = allocate((slots,), np.uint64)
        self.states = allocate((slots, spec.global_features), np.float32)
        self.frozen = allocate((slots, SIZE_BYTES + capacity), np.uint8)


def with_size(frozen: bytes, capacity: int, name: str) -> bytes:
    """Return a frozen game after its length, as a row of `frozen` and a mirror's state hold it."""
    if len(frozen) > capacity:
        raise ArenaError(
            f"A game of '{name}' has grown to {len(frozen):,} bytes, and a search has room for "
            f"{capacity:,}, which is far more than random games took. Keep any log or cache "
            "outside the object, or choose a player that does not search."
        )
    return len(frozen).to_bytes(SIZE_BYTES, "little") + frozen


class Shard(ABC):
    """Resets and steps some slots of a batch, one after another, if they are `playing`."""

    def __init__(self, name: str, arrays: BatchArrays, slots: range) -> None:
        self._name, self._arrays, self._slots = name, arrays, np.array(slots)

    def run(self, command: str, **arguments: Any) -> None:
        """Call one of the commands below. Whatever the game raises becomes an `ArenaError`."""
        try:
            getattr(self, command)(**arguments)
        except Exception as error:
            raise ArenaError(f"'{self._name}' failed: {explain(error)}") from error

    def reset(self, seed: int) -> None:
        """Start the games of the slots' `numbers`."""
        self._start(self._own(self._arrays.playing), seed)

    def step(self, seed: int, stride: int, step_limit: int) -> None:
        """Play the slots' `actions`. A finished game is followed by the one `stride` later."""
        arrays = self._arrays
        if not len(slots := self._own(arrays.playing)):
            return
        arrays.acting[slots] = False
        arrays.steps[slots] += 1
        self._play(slots, step_limit)
        if len(ended := slots[arrays.over[slots]]):
            arrays.numbers[ended] += stride
            arrays.playing[ended] = stride > 0
            self._start(ended[arrays.playing[ended]], seed)

    def freeze(self) -> None:
        """Write the games that are `wanted` to `frozen`."""
        rows = self._arrays.frozen
        for slot in self._own(self._arrays.wanted).tolist():
            row = with_size(self._frozen(slot), rows.shape[1] - SIZE_BYTES, self._name)
            rows[slot] = np.frombuffer(row.ljust(rows.shape[1], b"\0"), np.uint8)

    def write_states(self) -> None:
        """Write the global state of the games that are `wanted` to `states`."""
        for slot in self._own(self._arrays.wanted).tolist():
            self._arrays.states[slot] = self._global_state(slot)

    def _global_state(self, slot: int) -> Array:
        raise NotImplementedError

    @abstractmethod
    def frame(self, slot: int, seat: int | None) -> Any:
        """Return a game's picture or text, for a person in that seat or else for a spectator."""

    def state(self, slot: int) -> Any:
        """Return a copy of a slot's object, if it can be copied."""
        return None

    @abstractmethod
    def _begin(self, slots: Array) -> None:
        """Start new games from their `keys`, and write who acts."""

    @abstractmethod
    def _play(self, slots: Array, step_limit: int) -> None:
        """Play one step of each game, and write all that follows from it."""

    @abstractmethod
    def _frozen(self, slot: int) -> bytes:
        """Return a slot's game as its host's `Copies` freeze it."""

    def _start(self, slots: Array, seed: int) -> None:
        arrays = self._arrays
        arrays.keys[slots], arrays.steps[slots] = child_keys(seed, arrays.numbers[slots]), 0
        self._begin(slots)

    def _own(self, flags: Array) -> Array:
        slots: Array = self._slots[flags[self._slots]]
        return slots
