"""What a fit says: ratings with intervals, and what each player scores against each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit

from arena import Array
from arena.play.match import Z_95
from arena_league.rating.comparisons import Record
from arena_league.rating.likelihood import Covariance

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_GAMES = 0.25  # the weight of the ratings' prediction in a pair's score


class Estimate(NamedTuple):
    """Elo with its 95% interval."""

    elo: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """The fit. Players are comparable only within a group: those linked by games."""

    players: dict[str, int]  # name -> index into the arrays
    logits: Array  # [players + teams]: the ratings, then each team's advantage over the last
    variances: Array  # [players + teams]
    covariance: Covariance
    games: Array  # [players]
    points: Array  # [players]
    groups: Array  # [players]: 0 is the anchor's; each other has its first player at 0
    record: Record

    def logit(self, name: str) -> float:
        """A player's rating on the natural scale."""
        return float(self.logits[self.players[name]])

    def estimate(self, name: str) -> Estimate | None:
        """A player's rating, or None if it has not played."""
        return self._estimate(self.players[name]) if self.games[self.players[name]] else None

    def bound(self, name: str) -> Literal["lower", "upper"] | None:
        """After a clean sweep, the rating is only a bound: the prior alone keeps it finite."""
        games, points = self.games[self.players[name]], self.points[self.players[name]]
        return None if 0 < points < games or not games else "lower" if points else "upper"

    def advantages(self) -> list[Estimate]:
        """What each team's seats are worth, against the last team's."""
        return [self._estimate(index) for index in range(len(self.players), len(self.logits) - 1)]

    def centred(self) -> Self:
        """The same logits and variances, measured from the mean of each group."""
        players, groups = np.arange(len(self.players)), self.groups
        means = np.zeros((len(self.logits), groups.max() + 1))  # a column takes a group's mean
        means[players, groups] = 1 / np.bincount(groups)[groups]
        shared = self.covariance.times(means)
        logits, variances = self.logits.copy(), self.variances.copy()
        logits[players] -= (self.logits @ means)[groups]
        variances[players] += (means * shared).sum(axis=0)[groups] - 2 * shared[players, groups]
        return replace(self, logits=logits, variances=variances)

    def sums(self, names: Sequence[str], values: Array | float) -> Array:
        """[names, names]: a value of each comparison, summed over games, by first and second."""
        place = np.full(len(self.players), len(names))
        place[[self.players[name] for name in names]] = np.arange(len(names))
        size = len(names) + 1
        cells = place[self.record.first] * size + place[self.record.second]
        return np.bincount(cells, self.record.games * values, size**2).reshape(size, size)[:-1, :-1]

    def payoffs(self, names: Sequence[str], teams: Sequence[int] | None = None) -> Array:
        """[names, names]: expected points. The ratings fill in for pairs that have not met.

        Both seatings count alike, unless `teams` says which one each player always takes.
        """
        games, points = self.sums(names, 1.0), self.sums(names, self.record.points)
        logits = self.logits[[self.players[name] for name in names]]
        advantages = self.logits[len(self.players) :]
        if teams is None:
            lead = advantages[0] if len(advantages) == 2 else 0
        else:
            logits, lead = logits + advantages[teams], 0
            games, points = games + games.T, points + (games - points).T
        predicted = expit(np.subtract.outer(logits, logits) + lead)
        seated_first = (points + PRIOR_GAMES * predicted) / (games + PRIOR_GAMES)
        table: Array = (seated_first + 1 - seated_first.T) / 2
        return table

    def _estimate(self, index: int) -> Estimate:
        elo = float(self.logits[index]) * ELO_PER_LOGIT
        reach = Z_95 * math.sqrt(max(self.variances[index], 0)) * ELO_PER_LOGIT
        return Estimate(elo, elo - reach, elo + reach)
