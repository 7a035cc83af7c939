"""The game among the players themselves: who would be chosen, and who goes in circles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from arena import Spec
from arena.contracts.league import Solver
from arena_league.rating.comparisons import name_and_role
from arena_league.rating.equilibria import alpha_rank, nash
from arena_league.rating.ratings import Ratings

POOL = 64  # of each role, so that the cost does not grow with the league
SURE = 3.0  # standard errors; a cycle is one of very many that could appear by luck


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
