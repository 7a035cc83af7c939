"""The sequential probability ratio test (Wald, 1945), which stops a match once it is decided.

A sample is a pair of games on the same chance and opening with the seats swapped. It scores 0, 1/4,
1/2, 3/4 or 1. Each hypothesis is the likeliest distribution over those scores that has its mean,
as in the generalised SPRT of chess engine testing.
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
MIN_BATCH, MAX_BATCH = 16, 1024  # pairs; between these, a batch adds an eighth to those played


@dataclass(kw_only=True)
class Sprt:
    """Tests whether the first player leads the second by `elo1` (H1) or by `elo0` (H0).

    Attributes:
        elo0: The lead under H0.
        elo1: The lead under H1.
        pairs: How many pairs of games scored 0, 1/4, 1/2, 3/4 and 1.
        llr: The log-likelihood ratio of H1 to H0.
        lower: The ratio at which H0 is accepted.
        upper: The ratio at which H1 is accepted.
        accepted: "H0", "H1", or None while undecided.
    """

    elo0: float
    elo1: float
    pairs: list[int] = field(default_factory=lambda: [0] * len(PAIR_SCORES))
    llr: float = 0.0
    lower: float = math.log(ERROR_RATE / (1 - ERROR_RATE))
    upper: float = math.log((1 - ERROR_RATE) / ERROR_RATE)
    accepted: Literal["H0", "H1"] | None = None

    def __post_init__(self) -> None:
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise ArenaError(
                f"An SPRT needs ELO0 below ELO1, both within {MAX_ELO} of 0, "
                f"not {self.elo0:g} and {self.elo1:g}."
            )

    def next_batch(self) -> int:
        """Return how many pairs to play before looking again."""
        return min(max(MIN_BATCH, sum(self.pairs) // 8), MAX_BATCH)

    def add(self, pairs: Array) -> None:
        """Count more pairs, by score, and decide if that is enough."""
        self.pairs = (pairs + self.pairs).tolist()
        counts = np.maximum(self.pairs, EMPTY_BIN)
        self.llr = _log_likelihood(counts, self.elo1) - _log_likelihood(counts, self.elo0)
        self.accepted = "H1" if self.llr >= self.upper else "H0" if self.llr <= self.lower else None


def _log_likelihood(counts: Array, elo: float) -> float:
    """Return the log-likelihood, up to a constant, of the likeliest distribution with this Elo.

    Its probabilities are `frequency / (1 + multiplier * (score - mean))`, where bisection finds
    the Lagrange multiplier.
    """
    gaps = PAIR_SCORES - 1 / (1 + 10 ** (-elo / 400))
    low, high = -1 / gaps[-1], -1 / gaps[0]
    for _ in range(48):
        multiplier = (low + high) / 2
        low, high = (
            (multiplier, high)
            if counts @ (gaps / (1 + multiplier * gaps)) > 0
            else (low, multiplier)
        )
    return float(-counts @ np.log1p(multiplier * gaps))
