"""Elo by one Bradley-Terry fit to all games, so their order cannot matter.

    expected points = logistic(first's rating - second's rating + their seats' advantage)

A draw is half a point. The intervals come from the sandwich estimator, which uses the spread
that the points really have: the binomial formula would overstate it wherever there are draws.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from arena import Array
from arena.play.match import Z_95
from arena_league.rating.comparisons import Comparison

ELO_PER_LOGIT = 400 / math.log(10)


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
    covariance: Array  # [players + teams, players + teams]
    games: Array  # [players]
    points: Array  # [players]
    groups: Array  # [players]: 0 is the anchor's; each other has its first player at 0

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

    def _estimate(self, index: int) -> Estimate:
        elo = float(self.logits[index]) * ELO_PER_LOGIT
        reach = Z_95 * math.sqrt(max(self.covariance[index, index], 0)) * ELO_PER_LOGIT
        return Estimate(elo, elo - reach, elo + reach)


def fit(
    names: Sequence[str], comparisons: Iterable[Comparison], *, anchor: str, teams: int = 2
) -> Ratings:
    """Rate the named players, with the anchor at 0."""
    count, players = len(names), {name: index for index, name in enumerate(names)}
    # Sorted, so that not even rounding depends on the order of the games.
    rows = sorted((players[c.first], players[c.second], *c[2:]) for c in comparisons)
    table = np.array(rows, float).reshape(-1, 6)
    first, second, first_team, second_team = table[:, [0, 1, 4, 5]].astype(int).T
    points, weights = table[:, 2], table[:, 3]

    def for_each_player(of_first: Array, of_second: Array) -> Array:
        return np.bincount(first, of_first, count) + np.bincount(second, of_second, count)

    games = for_each_player(weights, weights)
    links = sparse.coo_array((weights, (first, second)), shape=(count, count))
    groups, origins = _group(links, players[anchor])
    size = count + teams
    free = np.setdiff1d(np.arange(size), [*origins, size - 1])

    # The prior gives each player about one even game, spread over the opponents that it met,
    # and each team's advantage one more. An even game is half a win and half a loss.
    between = _differences(first, second, size)
    seats = _differences(count + first_team, count + second_team, size)
    prior = sparse.vstack([between, sparse.eye_array(size, format="csr")[count:]])
    prior_games = np.r_[weights * (1 / games[first] + 1 / games[second]) / 2, np.ones(teams)]
    solution, spread = _logistic_regression(
        sparse.vstack([between + seats, prior, prior]).tocsc()[:, free],
        np.r_[points, np.ones(len(prior_games)), np.zeros(len(prior_games))],
        np.r_[weights, prior_games / 2, prior_games / 2],
    )
    logits, covariance = np.zeros(size), np.zeros((size, size))
    logits[free], covariance[np.ix_(free, free)] = solution, spread
    return Ratings(
        players=players,
        logits=logits,
        covariance=covariance,
        games=games,
        points=for_each_player(weights * points, weights * (1 - points)),
        groups=groups,
    )


def _group(links: Any, anchor: int) -> tuple[Array, Array]:
    """Each player's group, and the player that is fixed at 0 in each."""
    labels = connected_components(links, directed=False)[1]
    labels = np.where(labels == labels[anchor], -1, labels)
    _, origins, groups = np.unique(labels, return_index=True, return_inverse=True)
    origins[0] = anchor
    return groups, origins


def _differences(plus: Array, minus: Array, size: int) -> Any:
    """A sparse matrix with a row for each pair: +1 in one column and -1 in the other."""
    identity = sparse.eye_array(size, format="csr")
    return identity[plus] - identity[minus]


def _logistic_regression(design: Any, targets: Array, weights: Array) -> tuple[Array, Array]:
    """The coefficients by Newton's method, and their covariance."""
    transposed = design.T.tocsr()

    def outer(row_weights: Array) -> Array:
        product: Array = (transposed @ design.multiply(row_weights[:, None])).toarray()
        return product

    solution = np.zeros(design.shape[1])
    for _ in range(200):
        expected = expit(design @ solution)
        curvature = outer(weights * expected * (1 - expected))
        step = np.linalg.solve(curvature, transposed @ (weights * (targets - expected)))
        # Far from the optimum, a step that swings any one game by much can overshoot.
        swing = np.abs(design @ step).max()
        solution += step / max(1, swing / 2)
        if swing < 1e-9:
            break
    inverse = np.linalg.inv(curvature)
    return solution, inverse @ outer(weights * (targets - expected) ** 2) @ inverse
