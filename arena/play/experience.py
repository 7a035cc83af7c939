"""Experience for off-policy learners: a rollout's transitions, and a buffer to keep them in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.learner import NO_ROW, Rollout
from arena.engine.kernel import Kernel
from arena.errors import ArenaError, type_checked, type_checked_on_failure
from arena.play.rollouts import Timeline, timeline_of


class Transitions(NamedTuple):
    """Pairs each of a rollout's decisions with its seat's next. Each array is [transitions].

    Attributes:
        rows: The decisions whose next state is known. The others come again in the next rollout.
        next_rows: The same seat's next decision or, where the game ended, the decision itself.
        rewards: float32: the sum of the seat's rewards between the two.
        ended: bool: whether the game ended first.
        final_values: float32: the value to bootstrap from where it was truncated, and otherwise 0.
    """

    rows: Array
    next_rows: Array
    rewards: Array
    ended: Array
    final_values: Array


@type_checked_on_failure
def transitions(rollout: Rollout) -> Transitions:
    """Return a rollout's `Transitions`. Over successive rollouts, each decision comes once.

    A one-step target is `rewards + discount * where(ended, final_values, value[next_rows])`.
    """
    count, device, timeline = len(rollout.action), Device.of(rollout.row), timeline_of(rollout)
    out = Transitions(
        rows=device.zeros(count, bool),
        next_rows=device.zeros(count, np.int64),
        rewards=device.zeros(count, np.float32),
        ended=device.zeros(count, bool),
        final_values=device.zeros(count, np.float32),
    )
    link_decisions(timeline.row.shape[1], timeline, out)
    rows = device.where_true(out.rows)
    return Transitions(rows, *(column[rows] for column in out[1:]))


@Kernel
def link_decisions(seat: int, timeline: Timeline, out: Transitions) -> None:
    """Fill `out` [rollout's rows] for one seat. Its `rows` flags those with a next state."""
    later, ended, reward, final_value = NO_ROW, False, 0.0, 0.0
    for time in range(len(timeline.row) - 1, -1, -1):
        if timeline.ended[time, seat]:
            ended, reward, final_value = True, 0.0, timeline.final_values[time, seat]
        reward += timeline.rewards[time, seat]
        row = timeline.row[time, seat]
        if row != NO_ROW:
            out.rows[row], out.next_rows[row] = ended or later != NO_ROW, row if ended else later
            out.rewards[row], out.ended[row], out.final_values[row] = reward, ended, final_value
            later, ended, reward, final_value = row, False, 0.0, 0.0


@type_checked
class ReplayBuffer:
    """Keeps rows of named NumPy arrays, and draws minibatches from them.

    Once it is full, each new row replaces the oldest. A `reservoir` instead keeps an even sample
    of all the rows that it was ever given (Vitter, 1985, algorithm R).
    """

    def __init__(self, capacity: int, *, reservoir: bool = False) -> None:
        if capacity < 1:
            raise ArenaError(f"A replay buffer holds 1 row or more, not {capacity}.")
        self._capacity, self._reservoir = capacity, reservoir
        self._columns: dict[str, Array] = {}
        self._size = self._seen = self._oldest = 0

    def __len__(self) -> int:
        return self._size

    def add(self, columns: Mapping[str, Array], generator: np.random.Generator) -> None:
        """Add arrays [rows, ...], which have the same names every time."""
        counts = {len(column) for column in columns.values()}
        if len(counts) != 1 or columns.keys() != (self._columns or columns).keys():
            raise ArenaError(
                "A replay buffer takes arrays of one length, with the same names every time."
            )
        (count,), capacity = counts, self._capacity
        free = min(count, capacity - self._size)
        if self._reservoir:
            replaced = generator.integers(self._seen + np.arange(free, count) + 1)
        else:
            replaced = (self._oldest + np.arange(count - free)) % capacity
            self._oldest = (self._oldest + count - free) % capacity
        self._write(columns, np.r_[self._size + np.arange(free), replaced])
        self._size, self._seen = self._size + free, self._seen + count

    def sample(self, count: int, generator: np.random.Generator) -> dict[str, Array]:
        """Return `count` rows of each array, drawn uniformly with replacement."""
        if not self._size:
            raise ArenaError("This replay buffer is empty. Check its length before sampling.")
        rows = generator.integers(self._size, size=count)
        return {name: column.take(rows, axis=0) for name, column in self._columns.items()}

    def save(self) -> dict[str, Any]:
        """Return its contents as plain data, for a learner's `save`."""
        columns = {name: column[: self._size].copy() for name, column in self._columns.items()}
        return {"columns": columns, "seen": self._seen, "oldest": self._oldest}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`. If the capacity has changed, the newest rows that fit are kept."""
        size = max(map(len, saved["columns"].values()), default=0)
        same = size == self._capacity
        kept = np.roll(np.arange(size), 0 if same else -saved["oldest"])[-self._capacity :]
        self._columns, self._size = {}, len(kept)
        self._write(
            {name: each[kept] for name, each in saved["columns"].items()}, np.arange(len(kept))
        )
        self._seen, self._oldest = saved["seen"], saved["oldest"] * same

    def _write(self, columns: Mapping[str, Array], places: Array) -> None:
        """Write each row to its place, unless that lies beyond the end. The later of two wins."""
        fits = places < self._capacity
        for name, column in columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros((self._capacity, *column.shape[1:]), column.dtype)
            self._columns[name][places[fits]] = column[fits]
