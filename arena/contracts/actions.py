"""The kinds of action. Each has a mask of `count` flags, and a `dtype` for one action."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Discrete:
    """One of the actions 0 to `count - 1`. Compiled games have this kind."""

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """One integer."""
        return np.dtype(np.int64)

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where its one choice starts and ends in the mask."""
        return 0, self.count


@dataclass(frozen=True)
class MultiDiscrete:
    """Several choices at once. Their masks lie side by side."""

    counts: tuple[int, ...]

    @property
    def count(self) -> int:
        """The options of all the choices together."""
        return sum(self.counts)

    @property
    def dtype(self) -> np.dtype[Any]:
        """An integer for each choice."""
        return np.dtype((np.int64, (len(self.counts),)))

    @property
    def bounds(self) -> tuple[int, ...]:
        """Where each choice starts in the mask, and where the last ends."""
        return 0, *accumulate(self.counts)


@dataclass(frozen=True)
class Continuous:
    """`count` numbers, whose usual range is -1 to 1. The mask says which of them the seat has."""

    count: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """That many floats."""
        return np.dtype((np.float64, (self.count,)))


Actions: TypeAlias = Discrete | MultiDiscrete | Continuous
