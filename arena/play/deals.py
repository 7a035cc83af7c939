"""Deals: the games of a series that have the same chance and opening, with the seats rotated.

Those games are not independent of each other, so an interval takes a deal as its sample.
"""

import numpy as np

from arena.arrays import Array

MAX_KEPT = 1 << 21  # scores
MIN_DEALS = 10  # fewer say too little about how deals vary


class DealLog:
    """Keeps a series' games one by one, or the first of them if there are millions."""

    def __init__(self) -> None:
        self.complete = True
        self._batches: list[tuple[Array, Array, Array]] = []
        self._kept = 0
        self.terms: dict[int, Array] = {}  # by lineup: its games' sums [seats, reward terms]

    def add(self, deals: Array, lineups: Array, scores: Array) -> None:
        """Keep a batch: each game's deal and lineup (both [games] int), and [games, seats]."""
        self.complete = self._kept < MAX_KEPT
        if self.complete:
            self._batches.append((deals, lineups, scores.astype(float)))
            self._kept += scores.size

    def add_terms(self, lineups: Array, terms: Array) -> None:
        """Add up some games' reward terms [games, seats, terms], by their lineups [games]."""
        for lineup in np.unique(lineups).tolist():
            self.terms[lineup] = self.terms.get(lineup, 0) + terms[lineups == lineup].sum(axis=0)

    def games(self) -> tuple[Array, Array, Array]:
        """Return the deals, lineups and scores of all the games that were kept."""
        deals, lineups, scores = map(np.concatenate, zip(*self._batches, strict=True))
        return deals, lineups, scores


def effective_games(deals: Array, points: Array, samples: int) -> float:
    """Return how many independent wins and losses would say as much as `samples` such games.

    Draws and swapped seats both make a score steadier. `deals` and `points` are [games].
    """
    sizes = np.bincount(deals)
    whole = sizes == sizes.max()
    means, count = np.bincount(deals, points)[whole] / sizes.max(), samples / sizes.max()
    widest = means.mean() * (1 - means.mean())  # the variance if each deal were won or lost whole
    if min(count, len(means)) < MIN_DEALS or widest < 1e-12:
        return samples
    # Two more deals of that kind leave some doubt when all those played agree.
    return float(count * (count + 1) / ((count - 1) * means.var(ddof=1) / widest + 2))
