"""Results of games, in the forms that ratings are fitted to.

A `ResultTable` holds results as columns, since a long run has too many to loop over in every round.
`Comparisons` and `Rankings` are derived from it, and `EvaluationResults` keeps a league's.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from arena import Array, Lineup, Spec
from arena.play.results import Result

ROLE_MARK = "\t"  # no name holds one

Pair = tuple[str, str]  # two labels


class ResultTable(NamedTuple):
    """Results as columns, with a row for each `Result`."""

    names: Sequence[str]
    seated: Array  # [rows, seats]: indices into the names
    scores: Array  # [rows, seats]
    returns: Array  # [rows, seats]
    games: Array  # [rows]
    distinct: Array  # [rows]: the different games between deterministic players; otherwise 0
    cut: Array  # [rows]: the games stopped at the step limit. A run does not store them.
    squares: Array  # [rows, seats]: the sum of the squares of the games' returns

    @classmethod
    def of(cls, results: Iterable[Result], names: Iterable[str] = ()) -> Self:
        """Return the table of these results. Any `names` that are given keep their indices."""
        index, rows = {name: i for i, name in enumerate(names)}, list(results)
        seated = [[index.setdefault(name, len(index)) for name in row.lineup] for row in rows]
        shape = len(rows), len(seated[0]) if rows else 0
        return cls(
            names=list(index),
            seated=np.array(seated, int).reshape(shape),
            scores=np.array([row.scores for row in rows], float).reshape(shape),
            returns=np.array([row.returns for row in rows], float).reshape(shape),
            games=np.array([row.games for row in rows], int),
            distinct=np.array([row.distinct or 0 for row in rows], int),
            cut=np.array([row.cut for row in rows], int),
            squares=np.array(list(map(squares_of, rows)), float).reshape(shape),
        )

    @property
    def samples(self) -> Array:
        """Return [rows]: the games that count as evidence, in which a repeated game counts once."""
        return np.where(self.distinct > 0, self.distinct, self.games)

    def take(self, rows: Array) -> "ResultTable":
        """Return some of the rows, chosen by indices or by a mask."""
        return ResultTable(self.names, *(column[rows] for column in self[1:]))

    def joined(self, later: "ResultTable") -> "ResultTable":
        """Return this table followed by another, whose names must begin with this one's."""
        if not len(self.games):
            return later
        return ResultTable(later.names, *map(np.concatenate, zip(self[1:], later[1:], strict=True)))

    def results(self) -> Iterator[Result]:
        """Yield each row as a `Result`."""
        for seated, scores, returns, games, distinct, cut, squares in zip(
            *(column.tolist() for column in self[1:]), strict=True
        ):
            yield Result(
                lineup=tuple(self.names[index] for index in seated),
                scores=tuple(scores),
                returns=tuple(returns),
                games=games,
                distinct=distinct or None,
                cut=cut,
                squares=tuple(squares),
            )


def squares_of(result: Result) -> tuple[float, ...]:
    """Return a result's `squares`. The first release kept none, so its games count as alike."""
    return result.squares or tuple(total**2 / max(result.games, 1) for total in result.returns)


class Comparisons(NamedTuple):
    """Pairwise results. Each row is the games between two players that gave the same points."""

    first: Array  # [rows], like every column: the first player's index
    second: Array
    points: Array  # the first player's, from 0 to 1
    games: Array
    first_team: Array
    second_team: Array


class Rankings(NamedTuple):
    """Results among several teams. Each row is the games that gave the same scores."""

    players: Array  # [rows, teams]: indices
    scores: Array  # [rows, teams]
    games: Array  # [rows]


class PairResult(NamedTuple):
    """One player's points in some games against one opponent."""

    opponent: str
    points: float
    games: float


def label(spec: Spec, name: str, role: str) -> str:
    """Return the name that is rated: a player's or, where roles differ, a player's in one role."""
    return name if len(spec.roles) == 1 else f"{name}{ROLE_MARK}{role}"


def name_and_role(rated: str) -> tuple[str, str | None]:
    """Split a label into the player's name and its role, if it has one."""
    name, _, role = rated.partition(ROLE_MARK)
    return name, role or None


def labels_in(table: ResultTable, spec: Spec) -> list[str]:
    """Return the labels that the indices from `to_rankings` and `to_comparisons` stand for."""
    return [label(spec, name, role) for name in table.names for role in spec.roles]


def to_rankings(table: ResultTable, spec: Spec) -> Rankings:
    """Return the results by team. A team's player is its first seat's; its score, their mean."""
    seated, scores = (each.reshape(-1, len(spec.seats)) for each in (table.seated, table.scores))
    roles = [spec.roles.index(role) for role in spec.role_of_team]
    by_team = [scores[:, np.equal(spec.team_of_seat, t)].mean(axis=1) for t in range(spec.teams)]
    players = seated[:, spec.seat_of_team] * len(spec.roles) + roles
    return Rankings(players, np.stack(by_team, axis=1), table.samples)


def rival_teams(players: Array) -> Array:
    """Return [rows, pairs of teams]: whether they have different `players` [rows, teams]."""
    firsts, seconds = np.triu_indices(players.shape[1], 1)
    rivals: Array = players[:, firsts] != players[:, seconds]
    return rivals


def to_comparisons(table: ResultTable, spec: Spec, by: str) -> Comparisons:
    """Return a comparison for each two teams with different labels. They share a game's weight.

    `by` is "result" (win, draw or loss) or "margin" (the lead, as a share of the score range).
    """
    players, scores, games = to_rankings(table, spec)
    firsts, seconds = np.triu_indices(spec.teams, 1)
    rivals = rival_teams(players)
    rows, pairs = np.nonzero(rivals)
    first, second = firsts[pairs], seconds[pairs]
    lead, (worst, best) = scores[rows, first] - scores[rows, second], spec.score_range
    margin = (lead / (best - worst)).clip(-1, 1) if by == "margin" else np.sign(lead)
    shares = games[rows] / rivals.sum(axis=1)[rows]
    return Comparisons(
        first=players[rows, first],
        second=players[rows, second],
        points=(1 + margin) / 2,
        games=shares,
        first_team=first,
        second_team=second,
    )


def pair_results(name: str, results: Iterable[Result], spec: Spec, by: str) -> list[PairResult]:
    """Return one player's results against each other player, from its own side."""
    met, roles = to_comparisons(table := ResultTable.of(results, [name]), spec, by), len(spec.roles)
    columns = met.first // roles, met.second // roles, met.points, met.games
    return [
        PairResult(table.names[first or second], 1 - points if first else points, games)
        for first, second, points, games in zip(*(each.tolist() for each in columns), strict=True)
        if (first == 0) != (second == 0)
    ]


def mean_points(pairs: Iterable[PairResult]) -> float | None:
    """Return the mean points over all these games, or None if there are none."""
    _, shares, games = list(zip(*pairs, strict=True)) or ((), (), ())
    return fmean(shares, games) if games else None


class MeanReturns(NamedTuple):
    """A player's mean returns over its games."""

    own: float  # one of its seats
    welfare: float  # all the seats together
    games: int
    variance: float  # of `own` in one game; at most this, if a player's seats earn differently

    def interval(self) -> tuple[float | None, float | None]:
        """Return the ends of Student's 95% interval of `own`, which one game does not give."""
        if self.games < 2:
            return None, None
        reach = float(stdtrit(self.games - 1, 0.975)) * math.sqrt(self.variance / (self.games - 1))
        return self.own - reach, self.own + reach


def mean_returns(table: ResultTable) -> dict[str, MeanReturns]:
    """Return the mean returns of each player that has played."""
    names, seated, _, returns, games, *_ = table
    # [rows, seats]: one over the number of seats that this seat's player has
    shares = 1 / sum((seated == column[:, None] for column in seated.T), np.zeros(seated.shape))

    def totals(values: Array) -> Array:
        parts = (shares * values).ravel()
        order = np.argsort(parts)  # so that not even rounding depends on the rows' order
        return np.bincount(seated.ravel()[order], parts[order], len(names))

    columns = returns, returns.sum(axis=1, keepdims=True), table.squares, games[:, None]
    return {
        name: MeanReturns(
            own=float(own / count),
            welfare=float(welfare / count),
            games=round(count),
            variance=max(0.0, float(squares / count - (own / count) ** 2)),
        )
        for name, own, welfare, squares, count in zip(names, *map(totals, columns), strict=True)
        if count
    }


def lead_in_return(
    table: ResultTable, first: str, second: str, seats: Array
) -> tuple[float, float] | None:
    """Return one player's mean return less another's, and its error, if both have played.

    Only the `seats` ([seats] bool) count. Games with the same scores share a row, so the error
    leaves out the spread within a row.
    """
    means, variances = [], []
    for player in (first, second):
        if player not in table.names:
            return None
        own = (table.seated == table.names.index(player)) & seats
        if not (rows := own.any(axis=1)).any():
            return None
        games = table.games[rows]
        returns = (table.returns * own)[rows].sum(axis=1) / own[rows].sum(axis=1) / games
        means.append(np.average(returns, weights=games))
        variances.append(np.average((returns - means[-1]) ** 2, weights=games) / games.sum())
    return means[0] - means[1], math.sqrt(sum(variances))


class EvaluationResults:
    """A league's evaluation games. Equal results share a row, and a repeated game counts once.

    Nothing that it reports depends on the order of its rows, which a resumed run does not keep.
    """

    def __init__(self, results: Sequence[Result] = ()) -> None:
        self.table = ResultTable.of(results)
        self.changed: set[Lineup] = set()  # since the store last cleared this

    def add(self, series: Sequence[Result]) -> None:
        """Add a series. Between deterministic players it replaces the last, which it may repeat."""
        if not series:
            return
        lineups = {result.lineup for result in series}
        earlier = self._rows_of(lineups)
        held, fresh = list(self.table.take(earlier).results()), Counter[Lineup]()
        for result in (*held, *series):
            fresh[result.lineup] += result.games * (result.distinct is None)
        # Players whose games have ever varied are not deterministic, though a series may look it.
        replaced = {r.lineup for r in series if r.distinct is not None and fresh[r.lineup] < 2}
        merged: dict[tuple[Lineup, tuple[float, ...]], Result] = {}
        for each in (*(r for r in held if r.lineup not in replaced), *series):
            result = each if each.lineup in replaced else replace(each, distinct=None)
            if known := merged.get((result.lineup, result.scores)):
                returns = tuple(np.add(known.returns, result.returns).tolist())
                squares = tuple(np.add(squares_of(known), squares_of(result)).tolist())
                games, cut = known.games + result.games, known.cut + result.cut
                result = replace(result, games=games, returns=returns, cut=cut, squares=squares)
            merged[result.lineup, result.scores] = result
        self.table = self.table.take(~earlier).joined(
            ResultTable.of(merged.values(), self.table.names)
        )
        self.changed |= lineups

    def forget(self, name: str) -> None:
        """Drop the games of a live member, whose weights have changed since it played them."""
        if name in self.table.names:
            its = (self.table.seated == self.table.names.index(name)).any(axis=1)
            self.changed |= {result.lineup for result in self.table.take(its).results()}
            self.table = self.table.take(~its)

    def changed_results(self) -> Iterator[Result]:
        """Return all the results that it now holds for the `changed` lineups."""
        return self.table.take(self._rows_of(self.changed)).results()

    def exhausted_pairs(self, spec: Spec, among: Collection[str]) -> set[Pair]:
        """Return the pairs among these labels that are deterministic and have already met."""
        labels = labels_in(self.table, spec)
        met = to_comparisons(self.table.take(self.table.distinct > 0), spec, "result")
        wanted = np.fromiter(map(set(among).__contains__, labels), bool)
        rows = wanted[met.first] & wanted[met.second]
        pairs = zip(met.first[rows].tolist(), met.second[rows].tolist(), strict=True)
        return {(labels[first], labels[second]) for first, second in pairs}

    def mean_returns(self) -> dict[str, MeanReturns]:
        """Return the mean returns of each player that has played."""
        return mean_returns(self.table)

    def _rows_of(self, lineups: Collection[Lineup]) -> Array:
        """Return a mask [rows] of the rows that have one of these lineups."""
        names, seated = self.table[:2]
        wanted = np.zeros(len(seated), bool)
        involved = np.fromiter(map(set().union(*lineups).__contains__, names), bool)
        for row in np.flatnonzero(involved[seated].all(axis=1)):
            wanted[row] = tuple(names[index] for index in seated[row]) in lineups
        return wanted
