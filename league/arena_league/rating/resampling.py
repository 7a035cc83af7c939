"""Intervals for the Nash and alpha-rank weights, from payoff tables that the games also allow.

A pair that has met is redrawn around its score, by that score's standard error. One that has not is
redrawn from the ratings' covariance, plus the amount by which they miss the pairs that have.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from arena import Array
from arena_league.rating.metagame import Metagame, alpha_rank
from arena_league.rating.ratings import PRIOR_GAMES, Ratings

# Every round pays for these, so large tables get fewer. Of 39, the extremes are a 95% interval.
MIN_TABLES, MAX_TABLES, MAX_CELLS = 39, 199, 40_000
NEWTON_STEPS, SHRINK = 14, 0.15  # which give weights to about a percentage point
RIDGE = 1e-12  # players with equal results would make a Newton step singular


class Uncertainty(NamedTuple):
    """How far the weights of a metagame's players can be trusted."""

    nash: Array  # [players, 2]: the ends of the 95% intervals
    alpha_rank: Array | None  # the same, if there is one role
    filled: Array  # [players]: how many of its rivals each has never met
    pairs: int


def uncertainty(ratings: Ratings, game: Metagame) -> Uncertainty:
    """Return the weights' intervals. The same ratings always give the same ones."""
    count = np.clip(MAX_CELLS // (len(game.rows) * len(game.columns)), MIN_TABLES, MAX_TABLES)
    games = ratings.sums(game.players, 1.0)
    rivals = ~np.eye(len(games), dtype=bool)
    if game.teams:
        rivals = np.not_equal.outer(game.teams, game.teams)
    unmet = rivals & (games + games.T == 0)
    payoffs = game.cells(_redrawn_tables(ratings, game, int(count))) - 0.5
    own, other = equilibria(payoffs)
    return Uncertainty(
        nash=_interval(np.hstack([own, other]) if game.teams else own),
        alpha_rank=None if game.teams else _interval(alpha_rank(payoffs)),
        filled=unmet.sum(axis=1),
        pairs=int(rivals.sum()) // 2,
    )


def _interval(weights: Array) -> Array:
    """Return [players, 2] from weights [tables, players], rounded to what they can tell."""
    ends: Array = np.quantile(weights, (0.025, 0.975), axis=0, method="weibull").T.round(3)
    return ends


def _redrawn_tables(ratings: Ratings, game: Metagame, count: int) -> Array:
    """Return [count, players, players]: tables like `Ratings.payoffs`, with fresh errors."""
    names, generator, points = game.players, np.random.default_rng(0), ratings.comparisons.points
    games, won, squares = (ratings.sums(names, each) for each in (1.0, points, points**2))
    if game.teams:  # a pair has only one seating
        squares = squares + (games - 2 * won + squares).T
        games, won = games + games.T, won + (games - won).T
    # One more game, as unsteady as any can be, leaves some doubt when all those played agree.
    spread = (squares - won**2 / np.maximum(games, 1e-9) + 0.25) / np.maximum(games, 1)
    variance = games * np.minimum(spread, 0.25) / (games + PRIOR_GAMES) ** 2
    guessed = PRIOR_GAMES / (games + PRIOR_GAMES)  # the ratings' share in each cell
    if not game.teams:
        variance, guessed = (variance + variance.T) / 4, (guessed + guessed.T) / 2

    indices = [ratings.players[name] for name in names]
    logits = ratings.logits[indices]
    if game.teams:
        logits = logits + ratings.logits[len(ratings.players) :][game.teams]
    covariance = ratings.covariance.columns(indices)[indices] + 1e-9 * np.eye(len(names))
    drawn = logits + generator.normal(size=(count, len(names))) @ np.linalg.cholesky(covariance).T
    table, predicted = ratings.payoffs(names, game.teams), expit(np.subtract.outer(logits, logits))
    met = np.triu(games + games.T > 0, 1)
    misses = ((table - predicted)[met] ** 2).sum() / max(met.sum() - len(names) + 1, 1)
    misfit = max(misses - variance[met].mean(), 0) if met.any() else 0

    errors = np.triu(generator.normal(size=(count, *table.shape)), 1)
    errors *= np.sqrt(variance + guessed**2 * misfit)
    shifts = guessed * (expit(drawn[:, :, None] - drawn[:, None, :]) - predicted)
    tables: Array = (table + shifts + errors - errors.mT).clip(0, 1)
    return tables


def equilibria(payoffs: Array) -> tuple[Array, Array]:
    """Return rough equilibria, [tables, rows] and [tables, columns], of many zero-sum games.

    With the payoffs shifted to a positive M, the columns' mixture is the largest y with M y <= 1,
    and the rows' is its dual x. A primal-dual interior-point method steps all tables at once, which
    is many times faster than a call of `linprog` for each.
    """
    matrix = 2 + payoffs / np.maximum(np.abs(payoffs).max(axis=(1, 2), keepdims=True), 1e-12)
    tables, rows, columns = matrix.shape
    x, y = np.full((tables, rows, 1), 2 / rows), np.full((tables, columns, 1), 0.2 / columns)
    row_slack, column_slack, diagonal = 1 - matrix @ y, matrix.mT @ x - 1, np.arange(columns)
    for _ in range(NEWTON_STEPS):
        target = SHRINK * (x.mT @ row_slack + y.mT @ column_slack) / (rows + columns)
        scale, pull = x / row_slack, target / row_slack - x
        system = matrix.mT @ (scale * matrix)
        system[:, diagonal, diagonal] += (column_slack / y)[..., 0]
        system[:, diagonal, diagonal] *= 1 + RIDGE
        step_y = np.linalg.solve(system, target / y - column_slack - matrix.mT @ pull)
        step_x = pull + scale * (matrix @ step_y)
        values = x, y, row_slack, column_slack
        steps = step_x, step_y, -matrix @ step_y, matrix.mT @ step_x
        falls = -(np.hstack(steps) / np.hstack(values)).min(axis=1, keepdims=True)
        length = 1 / np.maximum(falls / 0.95, 1)  # so that all stay positive
        x, y, row_slack, column_slack = (a + length * b for a, b in zip(values, steps, strict=True))
    return x[..., 0] / x.sum(axis=1), y[..., 0] / y.sum(axis=1)
