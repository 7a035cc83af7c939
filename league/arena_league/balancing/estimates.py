"""Means and shares with 95% intervals. A game is one sample, whatever happens within it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from arena import Array
from arena.play.deals import effective_games
from arena.play.match import wilson_interval


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, which a mean of one game does not have."""

    value: float
    low: float | None
    high: float | None


def share_of(points: Array, fresh: float = 1.0) -> Estimate:
    """Return the mean of points [games] from 0 to 1. Only a share `fresh` of them is evidence."""
    value, samples = float(points.mean()), max(1, round(fresh * len(points)))
    return Estimate(
        value, *wilson_interval(value, effective_games(np.arange(len(points)), points, samples))
    )


def mean_of(values: Array, fresh: float = 1.0) -> Estimate:
    """Return the mean of values [games], with Student's interval."""
    value, samples = float(values.mean()), round(fresh * len(values))
    if samples < 2:
        return Estimate(value, None, None)
    reach = float(stdtrit(samples - 1, 0.975) * values.std(ddof=1)) / math.sqrt(samples)
    return Estimate(value, value - reach, value + reach)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A seat's mean points and mean return over some games, each with its interval."""

    score: float
    low: float | None
    high: float | None
    mean_return: float
    return_low: float | None
    return_high: float | None


def outcome_of(points: Array, returns: Array, fresh: float) -> Outcome:
    """Return the outcome of one seat's points and returns, which are both [games]."""
    score, earned = share_of(points, fresh), mean_of(returns, fresh)
    return Outcome(
        score=score.value,
        low=score.low,
        high=score.high,
        mean_return=earned.value,
        return_low=earned.low,
        return_high=earned.high,
    )


class Ratios:
    """Shares of the form `sum(parts) / sum(wholes)`, where a game adds to both sums."""

    def __init__(self, count: int) -> None:
        self.parts, self.wholes, self.games = np.zeros((3, count))
        self._products = np.zeros((3, count))  # the sums of part², part * whole and whole²

    def add(self, parts: Array, wholes: Array) -> None:
        """Add some games. Both are [games, count]."""
        self.parts += parts.sum(axis=0)
        self.wholes += wholes.sum(axis=0)
        self.games += np.count_nonzero(wholes, axis=0)
        pairs = (parts, parts), (parts, wholes), (wholes, wholes)
        self._products += [np.einsum("gc,gc->c", *pair, dtype=float) for pair in pairs]

    def estimate(self, index: int, fresh: float) -> Estimate | None:
        """Return a share with Wilson's interval, for as many trials as would vary as much."""
        whole, games = self.wholes[index], self.games[index]
        if not whole:
            return None
        value = min(1.0, float(self.parts[index] / whole))
        squares = max(0.0, float(self._products[:, index] @ (1, -2 * value, value**2)))
        # Two more games that went all one way leave some doubt when the others agree.
        spread = value * (1 - value)
        variance = (squares + 2 * spread * (whole / games) ** 2) / whole**2
        trials = spread / variance * (1 + 2 / games) if spread else games
        return Estimate(value, *wilson_interval(value, max(1.0, fresh * trials)))
