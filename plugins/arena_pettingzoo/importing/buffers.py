"""The arrays of a batch, in one buffer that processes can share, and one game's part of them."""

import math
from typing import Any

import numpy as np

from arena import Array
from arena_pettingzoo.importing.spaces import Roster

ALIGNMENT = 64


class Arrays:
    """Those of an `Environment`, and what else the games' processes need."""

    def __init__(self, roster: Roster, slots: int, buffer: Any = None) -> None:
        """With no buffer, only `size` is worked out."""
        self.size, seated = 0, (slots, len(roster.agents))

        def carve(shape: tuple[int, ...], dtype: Any) -> Array:
            start, length = self.size, math.prod(shape) * np.dtype(dtype).itemsize
            self.size += -(-length // ALIGNMENT) * ALIGNMENT
            return np.empty(0) if buffer is None else np.ndarray(shape, dtype, buffer, start)

        self.observations = carve(seated, roster.observations.dtype)
        self.final_observations = carve(seated, roster.observations.dtype)
        self.masks = carve((*seated, roster.actions.kind.count), bool)
        self.actions = carve(seated, roster.actions.kind.dtype)
        self.acting, self.terminated, self.truncated = (carve(seated, bool) for _ in range(3))
        self.rewards, self.outcomes = (carve(seated, np.float32) for _ in range(2))
        self.returns = carve(seated, np.float64)
        self.over, self.playing = (carve((slots,), bool) for _ in range(2))
        self.numbers, self.steps = (carve((slots,), np.int64) for _ in range(2))
        self.keys = carve((slots,), np.uint64)


class Table:
    """Where one game says what has happened."""

    def __init__(self, roster: Roster, arrays: Arrays, slot: int) -> None:
        self.seat = roster.seat
        self._write_mask, seats = roster.actions.write_mask, range(len(roster.agents))
        self._show, self._show_last = (
            [roster.observations.writer(seat, array[slot, seat : seat + 1]) for seat in seats]
            for array in (arrays.observations, arrays.final_observations)
        )
        self._masks = list(arrays.masks[slot])
        for seat in seats:
            roster.actions.prepare_mask(seat, self._masks[seat])
        self._acting, self._rewards = arrays.acting[slot], arrays.rewards[slot]
        self._terminated, self._truncated = arrays.terminated[slot], arrays.truncated[slot]

    def ask(self, seat: int, observation: Any, info: Any) -> None:
        """The seat must act."""
        self._acting[seat] = True
        self._show[seat](observation)
        self._write_mask(seat, self._masks[seat], observation, info)

    def pay(self, seat: int, reward: Any) -> None:
        """The seat has earned this."""
        if reward:
            self._rewards[seat] += np.asarray(reward).item()

    def stop(self, seat: int, last_observation: Any = None) -> None:
        """The seat's game has ended or, if there is a last observation, been cut short."""
        self._acting[seat] = False
        if last_observation is None:
            self._terminated[seat] = True
        else:
            self._truncated[seat] = True
            self._show_last[seat](last_observation)
