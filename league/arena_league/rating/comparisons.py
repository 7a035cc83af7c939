"""From results by lineup to the evidence that ratings are fitted to."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from arena import Array, Spec
from arena.play.results import Result
from arena_league.rating.sheet import Sheet

ROLE_MARK = "\t"  # no name holds one


class Record(NamedTuple):
    """Comparisons, a row each: games between two players that all gave the same points."""

    first: Array  # the player's index
    second: Array
    points: Array  # the first player's, from 0 to 1
    games: Array
    first_team: Array
    second_team: Array


class Rankings(NamedTuple):
    """Games among several teams, with a row for those that all gave the same scores."""

    players: Array  # [rows, teams]: indices
    scores: Array  # [rows, teams]
    games: Array  # [rows]


class Bout(NamedTuple):
    """A comparison, as one of its players sees it."""

    opponent: str
    points: float
    games: float


def label(spec: Spec, name: str, role: str) -> str:
    """What is rated: a player or, where the roles differ, a player in one role."""
    return name if len(spec.roles) == 1 else f"{name}{ROLE_MARK}{role}"


def name_and_role(rated: str) -> tuple[str, str | None]:
    """A label's parts."""
    name, _, role = rated.partition(ROLE_MARK)
    return name, role or None


def labels_in(sheet: Sheet, spec: Spec) -> list[str]:
    """What the indices from `rank` and `compare` stand for."""
    return [label(spec, name, role) for name in sheet.names for role in spec.roles]


def rank(sheet: Sheet, spec: Spec) -> Rankings:
    """A team's player is that of its first seat, and its score is the mean of its seats'."""
    seated, scores = (each.reshape(-1, len(spec.seats)) for each in (sheet.seated, sheet.scores))
    roles = [spec.roles.index(role) for role in spec.role_of_team]
    by_team = [scores[:, np.equal(spec.team_of_seat, t)].mean(axis=1) for t in range(spec.teams)]
    players = seated[:, spec.seat_of_team] * len(spec.roles) + roles
    return Rankings(players, np.stack(by_team, axis=1), sheet.samples)


def compare(sheet: Sheet, spec: Spec, by: str) -> Record:
    """One comparison for each two teams with different labels. They share the game's weight.

    `by` is "result" (win, draw or loss) or "margin" (the lead, as a share of the score range).
    """
    players, scores, games = rank(sheet, spec)
    firsts, seconds = np.triu_indices(spec.teams, 1)
    rivals = players[:, firsts] != players[:, seconds]  # [rows, pairs of teams]
    rows, pairs = np.nonzero(rivals)
    first, second = firsts[pairs], seconds[pairs]
    lead, (worst, best) = scores[rows, first] - scores[rows, second], spec.score_range
    edge = (lead / (best - worst)).clip(-1, 1) if by == "margin" else np.sign(lead)
    shares = games[rows] / rivals.sum(axis=1)[rows]
    return Record(
        players[rows, first], players[rows, second], (1 + edge) / 2, shares, first, second
    )


def bouts_of(name: str, results: Iterable[Result], spec: Spec, by: str) -> list[Bout]:
    """One player's comparisons with others, from its own side."""
    met, roles = compare(sheet := Sheet.of(results, [name]), spec, by), len(spec.roles)
    columns = met.first // roles, met.second // roles, met.points, met.games
    return [
        Bout(sheet.names[first or second], 1 - points if first else points, games)
        for first, second, points, games in zip(*(each.tolist() for each in columns), strict=True)
        if (first == 0) != (second == 0)
    ]


def mean_points(bouts: Iterable[Bout]) -> float | None:
    """Over all their games, or None if there are none."""
    _, shares, games = list(zip(*bouts, strict=True)) or ((), (), ())
    return fmean(shares, games) if games else None
