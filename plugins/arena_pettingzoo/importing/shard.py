"""Steps some of a batch's games, one after another. Each process has one shard of each batch."""

from typing import Any

import numpy as np

from arena import ArenaError, Array, child_keys, explain
from arena_pettingzoo.importing.buffers import Arrays, Table
from arena_pettingzoo.importing.sessions import Session
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import Roster


class Shard:
    """Does what an `Environment` does, for the slots that are `playing`."""

    def __init__(
        self, source: Source, roster: Roster, arrays: Arrays, sessions: dict[int, Session]
    ) -> None:
        """`sessions` are by slot."""
        self.sessions = sessions
        self._name = source.name
        self._roster = roster
        self._arrays = arrays
        self._slots = np.array(list(sessions))
        self._tables = {slot: Table(roster, arrays, slot) for slot in sessions}

    def run(self, command: str, *arguments: Any) -> None:
        """`reset` or `step`. Whatever the environment raises becomes a clear error."""
        try:
            getattr(self, command)(*arguments)
        except Exception as error:
            raise ArenaError(f"'{self._name}' failed: {explain(error)}") from error

    def reset(self, seed: int) -> None:
        """Start the games of the slots' `numbers`."""
        self._begin(self._playing(), seed)

    def step(self, seed: int, stride: int, step_limit: int) -> None:
        """Play the slots' `actions`. A finished game is followed by the one `stride` later."""
        arrays, slots = self._arrays, self._playing()
        chosen, decode = arrays.actions[slots], self._roster.actions.decode
        if not len(slots):
            return
        arrays.acting[slots] = False
        arrays.steps[slots] += 1
        by_seat = [decode(seat, chosen[:, seat]) for seat in range(chosen.shape[1])]
        arrays.over[slots] = [
            self.sessions[slot].step(actions, self._tables[slot])
            for slot, *actions in zip(slots.tolist(), *by_seat, strict=True)
        ]
        for slot in slots[(arrays.steps[slots] >= step_limit) & ~arrays.over[slots]].tolist():
            self.sessions[slot].abandon(self._tables[slot])
            arrays.over[slot] = True

        arrays.returns[slots] += arrays.rewards[slots]
        if len(ended := slots[arrays.over[slots]]):
            arrays.outcomes[ended] = arrays.returns[ended]
            arrays.numbers[ended] += stride
            arrays.playing[ended] = stride > 0
            self._begin(ended[arrays.playing[ended]], seed)

    def _playing(self) -> Array:
        slots: Array = self._slots[self._arrays.playing[self._slots]]
        return slots

    def _begin(self, slots: Array, seed: int) -> None:
        arrays = self._arrays
        last_rewards, arrays.rewards[slots] = arrays.rewards[slots], 0
        arrays.keys[slots], arrays.steps[slots] = child_keys(seed, arrays.numbers[slots]), 0
        for slot in slots.tolist():
            self.sessions[slot].reset(int(arrays.keys[slot]) >> 33, self._tables[slot])
        arrays.returns[slots], arrays.rewards[slots] = arrays.rewards[slots], last_rewards


class Sessions:
    """Instances are dear to make, so those of a closed batch are kept for the next."""

    def __init__(self, source: Source) -> None:
        self._source, self.spare = source, list[Session]()

    def take(self, slots: range) -> dict[int, Session]:
        """One for each slot."""
        return {slot: self.spare.pop() if self.spare else self._source.open() for slot in slots}

    def give_back(self, shard: Shard) -> None:
        """Keep a shard's."""
        self.spare += shard.sessions.values()
