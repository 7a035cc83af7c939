"""Elo by one fit to all games, so their order cannot matter.

    strength = the player's rating + its seat's advantage

Two sides expect the logistic of their difference in points, a draw being half a point. More sides
finish in an order drawn by Plackett-Luce, which gives each pair of them the same expectation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena import Array, Spec
from arena_league.rating.comparisons import Rankings, Record, compare, label, labels_in, rank
from arena_league.rating.likelihood import Duels, Evidence, Races, maximise
from arena_league.rating.ratings import Ratings
from arena_league.rating.sheet import Sheet


def fit_games(labels: Sequence[str], sheet: Sheet, spec: Spec, by: str, anchor: str) -> Ratings:
    """Rate the players of a game. `anchor` is at 0 in every role."""
    players = {each: index for index, each in enumerate(labels)}
    index = np.array([players.get(each, -1) for each in labels_in(sheet, spec)], int)
    record, rankings = compare(sheet, spec, by), None
    record = record._replace(first=index[record.first], second=index[record.second])
    if spec.teams > 2 and by == "result" and len(sheet.games):
        seated, scores, games = rank(sheet, spec)
        rankings = Rankings(index[seated], scores, games)
    anchors = [label(spec, anchor, role) for role in spec.roles]
    return fit(labels, record, anchors=anchors, teams=spec.teams, rankings=rankings)


def fit(
    names: Sequence[str],
    record: Record,
    *,
    anchors: Sequence[str],
    teams: int = 2,
    rankings: Rankings | None = None,
) -> Ratings:
    """Rate the named players, with the anchors (one a role) at 0.

    If `rankings` give the same games in full, the fit is to those.
    """
    players = {name: index for index, name in enumerate(names)}
    order = np.lexsort(record[::-1])  # so that not even rounding depends on the games' order
    record = Record(*(column[order] for column in record))
    first, second, points, games, first_team, second_team = record
    count, size = len(players), len(players) + teams
    unit = sparse.eye_array(size, format="csr")

    def for_each_player(of_first: Array, of_second: Array) -> Array:
        return np.bincount(first, of_first, count) + np.bincount(second, of_second, count)

    played = for_each_player(games, games)
    links = sparse.csr_array((games, (first, second)), shape=(count, count))
    groups, origins = _group(links, [players[anchor] for anchor in anchors])

    evidence: Evidence
    if rankings:
        evidence = _races(count, rankings, unit)
    else:
        leads = unit[first] + unit[count + first_team] - unit[second] - unit[count + second_team]
        evidence = Duels(leads, points, games)
    free = np.setdiff1d(np.arange(size), [*origins, size - 1])
    logits, covariance = maximise([evidence, _Prior.over(links, played, unit)], free)
    return Ratings(
        players=players,
        logits=logits,
        variances=covariance.diagonal(),
        covariance=covariance,
        games=played,
        points=for_each_player(games * points, games * (1 - points)),
        groups=groups,
        record=record,
    )


class _Prior(Duels):
    """Even games: about one for each player, spread over those it met, and one for each team."""

    @classmethod
    def over(cls, links: Any, played: Array, unit: Any) -> "_Prior":
        met = sparse.triu(links + links.T, format="coo")
        design = sparse.vstack([unit[met.row] - unit[met.col], unit[len(played) :]])
        games = np.ones(design.shape[0])
        games[: met.nnz] = met.data * (1 / played[met.row] + 1 / played[met.col]) / 2
        return cls(design, np.full(len(games), 0.5), games)

    def spread(self, ratings: Array) -> Any:
        # Half wins and half losses, not draws: so even a run of draws leaves some doubt.
        wins, losses = (Duels(self.design, np.array(end), self.games / 2) for end in (1, 0))
        return wins.spread(ratings) + losses.spread(ratings)


def _group(links: Any, anchors: list[int]) -> tuple[Array, list[int]]:
    """Each player's group, and the players that are fixed at 0."""
    labels = connected_components(links, directed=False)[1]
    labels = np.where(np.isin(labels, labels[anchors]), -1, labels)
    _, origins, groups = np.unique(labels, return_index=True, return_inverse=True)
    return groups, [*anchors, *origins[1:]]


def _races(count: int, rankings: Rankings, unit: Any) -> Races:
    """Tied teams take turns at coming first among themselves."""
    runners: list[tuple[int, int, int, bool]] = []  # player, team, stage, won
    stages: list[tuple[int, float]] = []  # race, share
    rows = sorted(zip(*(column.tolist() for column in rankings), strict=True))
    for race, (players, scores, _) in enumerate(rows):
        for score in sorted(set(scores), reverse=True):
            tied = [team for team, own in enumerate(scores) if own == score]
            behind = [team for team, own in enumerate(scores) if own < score]
            for turn, place in np.ndindex(len(tied), len(tied)):
                left = (tied[turn:] + tied[:turn])[place:] + behind
                runners += [(players[t], t, len(stages), t == left[0]) for t in left]
                stages.append((race, 1 / len(tied)))
    player, team, stage, won = np.array(runners).T
    races, shares = map(np.array, zip(*stages, strict=True))
    games = np.array([games for *_, games in rows])
    return Races(unit[player] + unit[count + team], stage, won, races, shares, games)
