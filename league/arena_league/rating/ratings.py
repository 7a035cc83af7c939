"""Elo ratings with intervals, from one fit to all games, so that their order cannot matter.

    strength = the player's rating + its seat's advantage

Two sides expect the logistic of their difference in strength as points (Bradley-Terry), a draw
being half a point. More sides finish in an order drawn by Plackett-Luce, which gives each pair of
them the same expectation.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from arena import Array, Spec
from arena.play.match import Z_95
from arena_league.rating.likelihood import (
    BradleyTerry,
    Clustered,
    Covariance,
    Likelihood,
    PlackettLuce,
    maximise,
)
from arena_league.rating.results import (
    Comparisons,
    Rankings,
    ResultTable,
    label,
    labels_in,
    rival_teams,
    to_comparisons,
    to_rankings,
)

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_GAMES = 0.25  # the weight of the ratings' prediction in a pair's score


class Estimate(NamedTuple):
    """Elo with its 95% interval."""

    elo: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """The result of a fit. Players are comparable only within a group: those linked by games."""

    players: dict[str, int]  # name -> index into the arrays
    logits: Array  # [players + teams]: the ratings, then each team's advantage over the last
    variances: Array  # [players + teams]
    covariance: Covariance
    games: Array  # [players]
    points: Array  # [players]
    groups: Array  # [players]: group 0 has the anchor; any other has its first player at 0
    comparisons: Comparisons

    def logit(self, name: str) -> float:
        """Return a player's rating as a logit."""
        return float(self.logits[self.players[name]])

    def estimate(self, name: str) -> Estimate | None:
        """Return a player's Elo with its interval, or None if it has not played."""
        return self._estimate(self.players[name]) if self.games[self.players[name]] else None

    def weighted_sum(self, weights: Mapping[str, float]) -> tuple[float, float]:
        """Return the Elo of a weighted sum of players, such as a difference, and its error."""
        vector = np.zeros(len(self.logits))
        vector[[self.players[name] for name in weights]] = list(weights.values())
        variance = max(float(vector @ self.covariance.times(vector[:, None])[:, 0]), 0)
        return ELO_PER_LOGIT * float(vector @ self.logits), ELO_PER_LOGIT * math.sqrt(variance)

    def is_linked(self, name: str) -> bool:
        """Return whether games link a player to the anchor, so that its rating means something."""
        index = self.players.get(name)
        return index is not None and self.groups[index] == 0

    def bound(self, name: str) -> Literal["lower", "upper"] | None:
        """Return which bound the rating is after a clean sweep, when only the prior limits it."""
        games, points = self.games[self.players[name]], self.points[self.players[name]]
        return None if 0 < points < games or not games else "lower" if points else "upper"

    def advantages(self) -> list[Estimate]:
        """Return the advantage of each team's seats over the last team's."""
        return [self._estimate(index) for index in range(len(self.players), len(self.logits) - 1)]

    def centred(self) -> Self:
        """Return the same ratings, measured from the mean of each group."""
        players, groups = np.arange(len(self.players)), self.groups
        means = np.zeros((len(self.logits), groups.max() + 1))  # a column takes a group's mean
        means[players, groups] = 1 / np.bincount(groups)[groups]
        shared = self.covariance.times(means)
        logits, variances = self.logits.copy(), self.variances.copy()
        logits[players] -= (self.logits @ means)[groups]
        variances[players] += (means * shared).sum(axis=0)[groups] - 2 * shared[players, groups]
        return replace(self, logits=logits, variances=variances)

    def sums(self, names: Sequence[str], values: Array | float) -> Array:
        """Return [first, second]: a value of each comparison, summed over each pair's games."""
        row = np.full(len(self.players), len(names))
        row[[self.players[name] for name in names]] = np.arange(len(names))
        size = len(names) + 1
        cells = row[self.comparisons.first] * size + row[self.comparisons.second]
        return np.bincount(cells, self.comparisons.games * values, size**2).reshape(size, size)[
            :-1, :-1
        ]

    def payoffs(self, names: Sequence[str], teams: Sequence[int] | None = None) -> Array:
        """Return [names, names]: expected points. The ratings fill in for pairs that never met.

        Both seatings count alike, unless `teams` says which one each player always takes.
        """
        games, points = self.sums(names, 1.0), self.sums(names, self.comparisons.points)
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
        half_width = Z_95 * math.sqrt(max(self.variances[index], 0)) * ELO_PER_LOGIT
        return Estimate(elo, elo - half_width, elo + half_width)


def fit_games(
    labels: Sequence[str],
    table: ResultTable,
    spec: Spec,
    *,
    by: str,
    anchor: str,
    clusters: Array | None = None,
) -> Ratings:
    """Rate the labels from results of one game. `anchor` is at 0 in every role.

    `clusters` are as in `fit`, with a number for each row of the table.
    """
    players = {each: index for index, each in enumerate(labels)}
    index = np.array([players.get(each, -1) for each in labels_in(table, spec)], int)
    comparisons, rankings = to_comparisons(table, spec, by), None
    comparisons = comparisons._replace(
        first=index[comparisons.first], second=index[comparisons.second]
    )
    if spec.teams > 2 and by == "result" and len(table.games):
        seated, scores, games = to_rankings(table, spec)
        rankings = Rankings(index[seated], scores, games)
    elif clusters is not None:
        clusters = clusters.repeat(rival_teams(to_rankings(table, spec).players).sum(axis=1))
    anchors = [label(spec, anchor, role) for role in spec.roles]
    ratings = fit(
        labels, comparisons, anchors=anchors, teams=spec.teams, rankings=rankings, clusters=clusters
    )
    if spec.teams <= 2 or not len(table.games):
        return ratings
    # A game's comparisons share its weight, but each of its players has played all of it.
    seated, _, games = to_rankings(table, spec)
    seated = np.sort(index[seated], axis=1)
    counted = (np.diff(seated, prepend=-1) > 0) & (seated[:, :1] < seated[:, -1:])
    played = np.bincount(seated[counted], games.repeat(counted.sum(axis=1)), len(labels))
    shares = ratings.points / np.maximum(ratings.games, 1e-9)
    return replace(ratings, games=played, points=shares * played)


def fit(
    names: Sequence[str],
    comparisons: Comparisons,
    *,
    anchors: Sequence[str],
    teams: int = 2,
    rankings: Rankings | None = None,
    clusters: Array | None = None,
) -> Ratings:
    """Rate the named players, with the anchors (one a role) at 0.

    If `rankings` give the same games in full, the fit is to those.

    `clusters` [rows] int tells which games are not independent, and changes only the intervals.
    All the games of the rows that share a number, from 0 up, are one sample. So an opening that was
    played from both sides is two rows of one game each, with a number of their own. The games of a
    row with -1 are independent. The rows are those of `rankings` if given, or else `comparisons`.
    """
    players = {name: index for index, name in enumerate(names)}
    given = (rankings or comparisons).games
    if clusters is not None:  # Newton's steps need each kind of game only once
        comparisons, rows = _merged_comparisons(comparisons)
        if rankings:
            rankings, rows = _merged_rankings(rankings)
    order = np.lexsort(comparisons[::-1])  # so that not even rounding depends on the games' order
    comparisons = Comparisons(*(column[order] for column in comparisons))
    first, second, points, games, first_team, second_team = comparisons
    count, size = len(players), len(players) + teams
    unit = sparse.eye_array(size, format="csr")

    def for_each_player(of_first: Array, of_second: Array) -> Array:
        return np.bincount(first, of_first, count) + np.bincount(second, of_second, count)

    played = for_each_player(games, games)
    links = sparse.csr_array((games, (first, second)), shape=(count, count))
    groups, origins = _group(links, [players[anchor] for anchor in anchors])

    model: BradleyTerry | PlackettLuce
    if rankings:
        model = _plackett_luce(count, rankings, unit)
    else:
        leads = unit[first] + unit[count + first_team] - unit[second] - unit[count + second_team]
        model = BradleyTerry(design=leads, points=points, games=games)
    likelihood: Likelihood = model if clusters is None else Clustered(model, rows, given, clusters)
    free = np.setdiff1d(np.arange(size), [*origins, size - 1])
    logits, covariance = maximise([likelihood, _Prior.over(links, played, unit)], free)
    return Ratings(
        players=players,
        logits=logits,
        variances=covariance.diagonal(),
        covariance=covariance,
        games=played,
        points=for_each_player(games * points, games * (1 - points)),
        groups=groups,
        comparisons=comparisons,
    )


def _merged_comparisons(comparisons: Comparisons) -> tuple[Comparisons, Array]:
    """Merge equal rows, in the order that `fit` sorts them in. Also return where each one went."""
    first, second, points, games, first_team, second_team = comparisons
    kept, rows = _equal_rows([first, second, points, first_team, second_team])
    merged = Comparisons(*(column[kept] for column in comparisons))
    merged = merged._replace(games=np.bincount(rows, games))
    order = np.lexsort(merged[::-1])
    return Comparisons(*(column[order] for column in merged)), order.argsort()[rows]


def _merged_rankings(rankings: Rankings) -> tuple[Rankings, Array]:
    """Merge and sort the rows with one order of finish. Also return where each one went."""
    players, scores, games = rankings
    ranks = sum((scores > column[:, None] for column in scores.T), np.zeros(scores.shape))
    kept, rows = _equal_rows([*players.T, *ranks.T])
    return Rankings(players[kept], ranks[kept], np.bincount(rows, games)), rows


def _equal_rows(columns: list[Array]) -> tuple[Array, Array]:
    """Return one row of each kind, sorted, and each row's kind. `np.unique` is far slower."""
    order = np.lexsort(columns[::-1])
    new = np.r_[True, np.any([np.diff(column[order]) != 0 for column in columns], axis=0)]
    kinds = np.empty_like(order)
    kinds[order] = new.cumsum() - 1
    return order[new], kinds


class _Prior(BradleyTerry):
    """A prior of even games: about one for each player, shared by its rivals, and one a team."""

    @classmethod
    def over(cls, links: Any, played: Array, unit: Any) -> "_Prior":
        met = sparse.triu(links + links.T, format="coo")
        design = sparse.vstack([unit[met.row] - unit[met.col], unit[len(played) :]])
        games = np.ones(design.shape[0])
        games[: met.nnz] = met.data * (1 / played[met.row] + 1 / played[met.col]) / 2
        return cls(design, np.full(len(games), 0.5), games)

    def gradient_covariance(self, ratings: Array) -> Any:
        # Half wins and half losses, not draws: so even a run of draws leaves some doubt.
        wins, losses = (BradleyTerry(self.design, np.array(end), self.games / 2) for end in (1, 0))
        return wins.gradient_covariance(ratings) + losses.gradient_covariance(ratings)


def _group(links: Any, anchors: list[int]) -> tuple[Array, list[int]]:
    """Return each player's group [players], and the indices of the players that are fixed at 0."""
    labels = connected_components(links, directed=False)[1]
    labels = np.where(np.isin(labels, labels[anchors]), -1, labels)
    _, origins, groups = np.unique(labels, return_index=True, return_inverse=True)
    return groups, [*anchors, *origins[1:]]


def _plackett_luce(count: int, rankings: Rankings, unit: Any) -> PlackettLuce:
    """Return the likelihood of rankings. Tied teams take turns at coming first among themselves."""
    candidates: list[tuple[int, int, int, bool]] = []  # player, team, choice, won
    choices: list[tuple[int, float]] = []  # ranking, share
    rows = sorted(zip(*(column.tolist() for column in rankings), strict=True))
    for ranking, (players, scores, _) in enumerate(rows):
        for score in sorted(set(scores), reverse=True):
            tied = [team for team, own in enumerate(scores) if own == score]
            behind = [team for team, own in enumerate(scores) if own < score]
            for turn, first in np.ndindex(len(tied), len(tied)):
                left = (tied[turn:] + tied[:turn])[first:] + behind
                candidates += [(players[t], t, len(choices), t == left[0]) for t in left]
                choices.append((ranking, 1 / len(tied)))
    player, team, choice, won = np.array(candidates).T
    ranking_of_choice, shares = map(np.array, zip(*choices, strict=True))
    games = np.array([games for *_, games in rows])
    return PlackettLuce(
        design=unit[player] + unit[count + team],
        choice=choice,
        won=won,
        ranking=ranking_of_choice,
        share=shares,
        games=games,
    )
