"""The metagame, whose moves are the players: its Nash equilibrium, alpha-rank and cycles.

These describe a population whose strength is not one number.
"""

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

MAX_PLAYERS = 64  # of each role, so that the cost does not grow with the league
CYCLE_SIGMAS = 3.0  # standard errors; a cycle is one of very many that could appear by chance

# Alpha-rank's selection intensity and population size.
INTENSITY, POPULATION = 100.0, 50
TOLERANCE = 1e-7


class MixturePart(NamedTuple):
    """A player's weight in a mixture, and its score against the opposing mixture."""

    weight: float
    score: float  # its expected points against the mixture on the other side


class Metagame(NamedTuple):
    """The players of a payoff table: those of its rows and of its columns."""

    rows: list[str]
    columns: list[str]  # the same as the rows, unless there are two roles
    teams: list[int] | None  # with two roles, the team that each of the `players` takes

    @property
    def players(self) -> list[str]:
        """The rows' players and then, if they are others, the columns'."""
        return self.rows + self.columns if self.teams else self.rows

    def cells(self, tables: Array) -> Array:
        """Return [..., rows, columns] from tables [..., players, players]."""
        return tables[..., : len(self.rows), -len(self.columns) :]


def metagame(ratings: Ratings, labels: Sequence[str], spec: Spec | None) -> Metagame | None:
    """Return the game among the strongest of these labels. There is none with three roles."""
    if not spec or len(spec.roles) == 1:
        return Metagame(pool, pool, None) if (pool := strongest(ratings, labels)) else None
    if len(spec.roles) > 2:
        return None
    sides = ([each for each in labels if name_and_role(each)[1] == role] for role in spec.roles)
    rows, columns = (strongest(ratings, side) for side in sides)
    first, second = map(spec.role_of_team.index, spec.roles)
    teams = [first] * len(rows) + [second] * len(columns)
    return Metagame(rows, columns, teams) if rows and columns else None


def solve(
    ratings: Ratings, labels: Sequence[str], spec: Spec | None, solver: Solver
) -> dict[str, MixturePart]:
    """Return a mixture over the strongest of these labels, in each role.

    Nash needs one role or two, and alpha-rank one. Otherwise the result is empty.
    """
    game = metagame(ratings, labels, spec)
    if not game or (game.teams and solver != "nash"):
        return {}
    table = game.cells(ratings.payoffs(game.players, game.teams))
    if game.teams:
        own, other = nash(table - 0.5)
        weights, scores = np.r_[own, other], np.r_[table @ other, 1 - own @ table]
    else:
        weights = nash(table - 0.5)[0] if solver == "nash" else alpha_rank(table - 0.5)
        scores = table @ weights
    return dict(zip(game.players, map(MixturePart, weights.tolist(), scores.tolist()), strict=True))


def strongest(ratings: Ratings, labels: Sequence[str]) -> list[str]:
    """Return up to `MAX_PLAYERS` of the labels in the anchor's group, highest rated first."""
    linked = [each for each in labels if ratings.groups[ratings.players[each]] == 0]
    return sorted(linked, key=lambda each: -ratings.logit(each))[:MAX_PLAYERS]


def find_cycle(ratings: Ratings, labels: Sequence[str]) -> list[str]:
    """Return a shortest cycle of strong players in which each surely beats the next, if any."""
    pool, leads = strongest(ratings, labels), ratings.comparisons.points - 0.5
    lead, square = ratings.sums(pool, leads), ratings.sums(pool, leads**2)
    surely = lead - lead.T > CYCLE_SIGMAS * np.sqrt(square + square.T + 0.25)
    beats = surely & (ratings.payoffs(pool) > 0.5)
    if not pool or connected_components(beats, connection="strong")[0] == len(pool):
        return []
    distances, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    first, last = np.unravel_index(np.where(beats.T, distances, np.inf).argmin(), beats.shape)
    cycle = [last]
    while cycle[-1] != first:
        cycle.append(before[first, cycle[-1]])
    return [pool[index] for index in reversed(cycle)]


def nash(payoffs: Array) -> tuple[Array, Array]:
    """Return the row and column mixtures of a zero-sum game's maximum-entropy equilibrium.

    `payoffs` [rows, columns] are the row player's. Of all equilibria, this one shares weight evenly
    among copies of a player (Nash averaging: Balduzzi et al., 2018).
    """
    scale = np.abs(payoffs).max()
    if scale < 1e-12:
        return np.full(len(payoffs), 1 / len(payoffs)), np.full(len(payoffs.T), 1 / len(payoffs.T))
    payoffs = payoffs / scale
    if payoffs.shape == payoffs.T.shape and np.allclose(payoffs, -payoffs.T, atol=1e-12, rtol=0):
        widest = _widest_support(payoffs, _maximin(payoffs)[0])
        return (mix := _max_entropy(payoffs, widest, widest > 0)), mix
    (rows, value), (columns, _) = _maximin(payoffs), _maximin(-payoffs.T)
    rows, columns = (
        _widest_support(payoffs - value, rows),
        _widest_support(value - payoffs.T, columns),
    )
    return (
        _max_entropy(payoffs - value, rows, columns > 0),
        _max_entropy(value - payoffs.T, columns, rows > 0),
    )


def alpha_rank(payoffs: Array) -> Array:
    """Return the alpha-rank distribution [..., players] of payoff tables (Omidshafiei, 2019).

    It is the stationary distribution of a chain in which a mutant takes over a population of m with
    probability (1 - e^-u) / (1 - e^-mu), where u is alpha times the mutant's advantage.
    """
    players = np.arange(payoffs.shape[-1])
    advantage = INTENSITY * (payoffs.mT - payoffs)  # [resident, mutant]
    # (1 - e^-u) / (1 - e^-mu), written so that it cannot overflow.
    size = np.maximum(np.abs(advantage), 1e-12)
    fixation = np.expm1(-size) / np.expm1(-POPULATION * size)
    fixation *= np.exp((POPULATION - 1) * np.minimum(advantage, 0))
    fixation[..., players, players] = 0
    flows = fixation.mT.copy()
    flows[..., players, players] = -fixation.sum(axis=-1)
    flows[..., -1, :] = 1  # one balance follows from the others, so it gives way to the sum
    return _normalised(np.linalg.solve(flows, players == players[-1]))


def _maximin(payoffs: Array) -> tuple[Array, float]:
    """Return one maximin mixture of the rows, and the payoff that it guarantees."""
    rows, columns = payoffs.shape
    found = linprog(
        np.r_[np.zeros(rows), -1],
        A_ub=np.c_[-payoffs.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=[np.r_[np.ones(rows), 0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return _normalised(found.x[:-1]), float(found.x[-1])


def _widest_support(payoffs: Array, known: Array) -> Array:
    """Return a mixture that never loses and uses every row that any such does. `known` is one."""
    rows, columns = payoffs.shape
    # Scaled up freely, it can give each of those rows a weight of 1, which the rest then count.
    found = linprog(
        np.r_[np.zeros(rows), -np.ones(rows)],
        A_ub=np.block([[-payoffs.T, np.zeros((columns, rows))], [-np.eye(rows), np.eye(rows)]]),
        b_ub=np.zeros(columns + rows),
        bounds=[(0, 1e4)] * rows + [(0, 1)] * rows,
    )
    return _normalised(found.x[:rows]) if found.success and found.x[:rows].sum() > 0.5 else known


def _max_entropy(payoffs: Array, start: Array, tight: Array) -> Array:
    """Maximise the entropy of a mixture that never loses. It must draw with the `tight` columns."""
    used = start > 0
    moves = null_space(np.vstack([payoffs[used][:, tight].T, np.ones(used.sum())]), rcond=TOLERANCE)
    if not moves.size:
        return start
    limits = np.vstack([payoffs[used][:, ~tight].T, np.eye(used.sum())])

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
    return _normalised(mix) if (mix @ payoffs).min() > -10 * TOLERANCE else start


def _normalised(weights: Array) -> Array:
    weights = np.where(weights > 1e-9 * weights.max(axis=-1, keepdims=True), weights, 0)
    tidy: Array = weights / weights.sum(axis=-1, keepdims=True)
    return tidy
