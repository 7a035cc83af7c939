"""Mixtures over the players of a payoff table, for when strength is not one number."""

from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize
from scipy.special import xlogy

from arena import Array

# Alpha-rank's selection intensity and population size.
INTENSITY, POPULATION = 100.0, 50
SLACK = 1e-7


def nash(gains: Array) -> tuple[Array, Array]:
    """The equilibrium of greatest entropy in a zero-sum game: the rows' mix and the columns'.

    Of all equilibria it is the one that shares weight evenly among copies of a player.
    """
    scale = np.abs(gains).max()
    if scale < 1e-12:
        return np.full(len(gains), 1 / len(gains)), np.full(len(gains.T), 1 / len(gains.T))
    gains = gains / scale
    if gains.shape == gains.T.shape and np.allclose(gains, -gains.T, atol=1e-12, rtol=0):
        widest = _widest(gains, _maximin(gains)[0])
        return (mix := _most_even(gains, widest, widest > 0)), mix
    (rows, value), (columns, _) = _maximin(gains), _maximin(-gains.T)
    rows, columns = _widest(gains - value, rows), _widest(value - gains.T, columns)
    return (
        _most_even(gains - value, rows, columns > 0),
        _most_even(value - gains.T, columns, rows > 0),
    )


def alpha_rank(gains: Array) -> Array:
    """How long evolution stays with each player, when mutants take over by their `gains`."""
    count = len(gains)
    edge = INTENSITY * (gains.T - gains)  # [resident, mutant]
    # (1 - e^-u) / (1 - e^-mu), written so that it cannot overflow.
    size = np.maximum(np.abs(edge), 1e-12)
    takeover = np.expm1(-size) / np.expm1(-POPULATION * size)
    takeover *= np.exp((POPULATION - 1) * np.minimum(edge, 0))
    np.fill_diagonal(takeover, 0)
    flows = takeover.T - np.diag(takeover.sum(axis=1))
    flows[-1] = 1  # one balance follows from the others, so it gives way to the sum
    return _tidy(np.linalg.solve(flows, np.arange(count) == count - 1))


def _maximin(gains: Array) -> tuple[Array, float]:
    """One best mix of the rows, and what it guarantees."""
    rows, columns = gains.shape
    found = linprog(
        np.r_[np.zeros(rows), -1],
        A_ub=np.c_[-gains.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=[np.r_[np.ones(rows), 0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return _tidy(found.x[:-1]), float(found.x[-1])


def _widest(gains: Array, known: Array) -> Array:
    """A mix that never loses and uses every row that any such mix does. `known` is one."""
    rows, columns = gains.shape
    # Scaled up freely, it can give each of those rows a weight of 1, which the rest then count.
    found = linprog(
        np.r_[np.zeros(rows), -np.ones(rows)],
        A_ub=np.block([[-gains.T, np.zeros((columns, rows))], [-np.eye(rows), np.eye(rows)]]),
        b_ub=np.zeros(columns + rows),
        bounds=[(0, 1e4)] * rows + [(0, 1)] * rows,
    )
    return _tidy(found.x[:rows]) if found.success and found.x[:rows].sum() > 0.5 else known


def _most_even(gains: Array, start: Array, tight: Array) -> Array:
    """Raise the entropy of a mix that never loses. It must draw with the `tight` columns."""
    used = start > 0
    moves = null_space(np.vstack([gains[used][:, tight].T, np.ones(used.sum())]), rcond=SLACK)
    if not moves.size:
        return start
    limits = np.vstack([gains[used][:, ~tight].T, np.eye(used.sum())])

    def negative_entropy(shift: Array) -> tuple[Any, Array]:
        mix = np.maximum(start[used] + moves @ shift, 1e-15)
        return xlogy(mix, mix).sum(), np.log(mix) @ moves

    within = {
        "type": "ineq",
        "fun": lambda shift: limits @ (start[used] + moves @ shift) + 1e-12,
        "jac": lambda _: limits @ moves,
    }
    found = minimize(
        negative_entropy, np.zeros(moves.shape[1]), jac=True, constraints=within, tol=1e-13
    )
    mix = start.copy()
    mix[used] += moves @ found.x
    return _tidy(mix) if (mix @ gains).min() > -10 * SLACK else start


def _tidy(weights: Array) -> Array:
    weights = np.where(weights > 1e-9 * weights.max(), weights, 0)
    tidy: Array = weights / weights.sum()
    return tidy
