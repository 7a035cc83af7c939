"""A match that stops once it is decided: the sequential probability ratio test.

A sample is a pair of games on the same chance and opening with the seats swapped, worth 0, 1/4,
1/2, 3/4 or 1. Each hypothesis is the likeliest distribution over those that has its mean.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from arena.arrays import Array
from arena.errors import ArenaError

PAIR_SCORES = np.linspace(0, 1, 5)
EMPTY_BIN = 0.001
ERROR_RATE = 0.05  # of each kind
MAX_ELO = 2000
FIRST_WAVE, LAST_WAVE = 16, 1024  # pairs; between these, a wave adds an eighth to those played


@dataclass(kw_only=True)
class Sprt:
    """Whether the first player leads the second by `elo1` (H1) rather than by `elo0` (H0)."""

    elo0: float
    elo1: float
    pairs: list[int] = field(default_factory=lambda: [0] * len(PAIR_SCORES))  # by score
    llr: float = 0.0  # the log-likelihood ratio
    lower: float = math.log(ERROR_RATE / (1 - ERROR_RATE))
    upper: float = math.log((1 - ERROR_RATE) / ERROR_RATE)
    accepted: Literal["H0", "H1"] | None = None

    def __post_init__(self) -> None:
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise ArenaError(
                f"An SPRT needs ELO0 below ELO1, both within {MAX_ELO} of 0, "
                f"not {self.elo0:g} and {self.elo1:g}."
            )

    def next_wave(self) -> int:
        """How many pairs to play before looking again."""
        return min(max(FIRST_WAVE, sum(self.pairs) // 8), LAST_WAVE)

    def add(self, pairs: Array) -> None:
        """Count more pairs, by score, and decide if that is enough."""
        self.pairs = (pairs + self.pairs).tolist()
        counts = np.maximum(self.pairs, EMPTY_BIN)
        self.llr = _log_likelihood(counts, self.elo1) - _log_likelihood(counts, self.elo0)
        self.accepted = "H1" if self.llr >= self.upper else "H0" if self.llr <= self.lower else None


def _log_likelihood(counts: Array, elo: float) -> float:
    """Up to a constant. The likeliest chances are frequency / (1 + pull * (score - mean))."""
    gaps = PAIR_SCORES - 1 / (1 + 10 ** (-elo / 400))
    low, high = -1 / gaps[-1], -1 / gaps[0]
    for _ in range(48):
        pull = (low + high) / 2
        low, high = (pull, high) if counts @ (gaps / (1 + pull * gaps)) > 0 else (low, pull)
    return float(-counts @ np.log1p(pull * gaps))
