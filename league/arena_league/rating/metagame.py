"""The game among the players themselves: who would be chosen, and who goes in circles."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import xlogy

from arena import Array, Spec
from arena.contracts.league import Solver
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import name_and_role

POOL = 64  # of each role, so that the cost does not grow with the league
SURE = 3.0  # standard errors; a cycle is one of very many that could appear by luck

# Alpha-rank's selection intensity and population size.
INTENSITY, POPULATION = 100.0, 50
SLACK = 1e-7


class Share(NamedTuple):
    """A player's part in a mixture."""

    weight: float
    score: float  # its expected points against the mixture on the other side


def solve(
    ratings: Ratings, labels: Sequence[str], spec: Spec | None, solver: Solver
) -> dict[str, Share]:
    """A mixture over the strongest of these, in each role. Empty where the solver does not apply.

    Nash needs one role or two, and alpha-rank one.
    """
    roles = spec.roles if spec else ("",)
    if len(roles) == 1:
        if not (pool := strongest(ratings, labels)):
            return {}
        table = ratings.payoffs(pool)
        weights = nash(table - 0.5)[0] if solver == "nash" else alpha_rank(table - 0.5)
        return dict(
            zip(pool, map(Share, weights.tolist(), (table @ weights).tolist()), strict=True)
        )

    if not (spec and solver == "nash" and len(roles) == 2):
        return {}
    sides = ([each for each in labels if name_and_role(each)[1] == role] for role in roles)
    rows, columns = (strongest(ratings, side) for side in sides)
    if not (rows and columns):
        return {}
    teams = np.repeat([spec.role_of_team.index(role) for role in roles], [len(rows), len(columns)])
    table = ratings.payoffs(rows + columns, teams.tolist())[: len(rows), len(rows) :]
    own, other = nash(table - 0.5)
    shares = map(Share, np.r_[own, other].tolist(), np.r_[table @ other, 1 - own @ table].tolist())
    return dict(zip(rows + columns, shares, strict=True))


def strongest(ratings: Ratings, labels: Sequence[str]) -> list[str]:
    """The best rated of those in the main group."""
    linked = [each for each in labels if ratings.groups[ratings.players[each]] == 0]
    return sorted(linked, key=lambda each: -ratings.logit(each))[:POOL]


def find_cycle(ratings: Ratings, labels: Sequence[str]) -> list[str]:
    """A shortest ring of the strongest in which each surely beats the next; empty if none."""
    pool, leads = strongest(ratings, labels), ratings.record.points - 0.5
    lead, square = ratings.sums(pool, leads), ratings.sums(pool, leads**2)
    surely = lead - lead.T > SURE * np.sqrt(square + square.T + 0.25)
    beats = surely & (ratings.payoffs(pool) > 0.5)
    if not pool or connected_components(beats, connection="strong")[0] == len(pool):
        return []
    distances, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    first, last = np.unravel_index(np.where(beats.T, distances, np.inf).argmin(), beats.shape)
    ring = [last]
    while ring[-1] != first:
        ring.append(before[first, ring[-1]])
    return [pool[place] for place in reversed(ring)]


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
