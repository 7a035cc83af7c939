"""Results as columns. A long run has too many to loop over in every round."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from arena import Array, Lineup, Spec
from arena.play.results import Result

ROLE_MARK = "\t"  # no name holds one

Pair = tuple[str, str]  # two labels


class ResultTable(NamedTuple):
    """A row for each `Result`."""

    names: Sequence[str]
    seated: Array  # [rows, seats]: indices into the names
    scores: Array  # [rows, seats]
    returns: Array  # [rows, seats]
    games: Array  # [rows]
    distinct: Array  # [rows]: 0 where more than the opening varied them

    @classmethod
    def of(cls, results: Iterable[Result], names: Iterable[str] = ()) -> Self:
        """Any `names` that are given keep their indices."""
        index, rows = {name: place for place, name in enumerate(names)}, list(results)
        seated = [[index.setdefault(name, len(index)) for name in row.lineup] for row in rows]
        shape = len(rows), len(seated[0]) if rows else 0
        return cls(
            names=list(index),
            seated=np.array(seated, int).reshape(shape),
            scores=np.array([row.scores for row in rows], float).reshape(shape),
            returns=np.array([row.returns for row in rows], float).reshape(shape),
            games=np.array([row.games for row in rows], int),
            distinct=np.array([row.distinct or 0 for row in rows], int),
        )

    @property
    def samples(self) -> Array:
        """[rows]: what the games are worth as evidence."""
        return np.where(self.distinct > 0, self.distinct, self.games)

    def take(self, rows: Array) -> "ResultTable":
        """Some of the rows, by index or by flag."""
        return ResultTable(self.names, *(column[rows] for column in self[1:]))

    def joined(self, later: "ResultTable") -> "ResultTable":
        """With the rows of a sheet whose names begin with these."""
        if not len(self.games):
            return later
        return ResultTable(later.names, *map(np.concatenate, zip(self[1:], later[1:], strict=True)))

    def results(self) -> Iterator[Result]:
        """The rows as they came."""
        for seated, scores, returns, games, distinct in zip(
            *(column.tolist() for column in self[1:]), strict=True
        ):
            yield Result(
                lineup=tuple(self.names[place] for place in seated),
                scores=tuple(scores),
                returns=tuple(returns),
                games=games,
                distinct=distinct or None,
            )


class Comparisons(NamedTuple):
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


class PairResult(NamedTuple):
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


def labels_in(sheet: ResultTable, spec: Spec) -> list[str]:
    """What the indices from `rank` and `compare` stand for."""
    return [label(spec, name, role) for name in sheet.names for role in spec.roles]


def rank(sheet: ResultTable, spec: Spec) -> Rankings:
    """A team's player is that of its first seat, and its score is the mean of its seats'."""
    seated, scores = (each.reshape(-1, len(spec.seats)) for each in (sheet.seated, sheet.scores))
    roles = [spec.roles.index(role) for role in spec.role_of_team]
    by_team = [scores[:, np.equal(spec.team_of_seat, t)].mean(axis=1) for t in range(spec.teams)]
    players = seated[:, spec.seat_of_team] * len(spec.roles) + roles
    return Rankings(players, np.stack(by_team, axis=1), sheet.samples)


def compare(sheet: ResultTable, spec: Spec, by: str) -> Comparisons:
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
    return Comparisons(
        players[rows, first], players[rows, second], (1 + edge) / 2, shares, first, second
    )


def pair_results(name: str, results: Iterable[Result], spec: Spec, by: str) -> list[PairResult]:
    """One player's comparisons with others, from its own side."""
    met, roles = compare(sheet := ResultTable.of(results, [name]), spec, by), len(spec.roles)
    columns = met.first // roles, met.second // roles, met.points, met.games
    return [
        PairResult(sheet.names[first or second], 1 - points if first else points, games)
        for first, second, points, games in zip(*(each.tolist() for each in columns), strict=True)
        if (first == 0) != (second == 0)
    ]


def mean_points(bouts: Iterable[PairResult]) -> float | None:
    """Over all their games, or None if there are none."""
    _, shares, games = list(zip(*bouts, strict=True)) or ((), (), ())
    return fmean(shares, games) if games else None


class Returns(NamedTuple):
    """How a player's games paid, on average."""

    own: float  # one of its seats
    welfare: float  # all the seats together
    games: int


class EvaluationResults:
    """Equal games are counted together, and a repeated game is never counted twice.

    Nothing that it reports depends on the order of its rows, which a resumed run does not keep.
    """

    def __init__(self, results: Sequence[Result] = ()) -> None:
        self.sheet = ResultTable.of(results)
        self.changed: set[Lineup] = set()  # since the store last cleared this

    def add(self, series: Sequence[Result]) -> None:
        """Enter a series. Between deterministic players it replaces the last, which it may echo."""
        if not series:
            return
        lineups = {result.lineup for result in series}
        replaced = {result.lineup for result in series if result.distinct is not None}
        earlier = self._rows_of(lineups)
        kept = [r for r in self.sheet.take(earlier).results() if r.lineup not in replaced]
        merged: dict[tuple[Lineup, tuple[float, ...]], Result] = {}
        for result in (*kept, *series):
            if known := merged.get((result.lineup, result.scores)):
                returns = tuple(a + b for a, b in zip(known.returns, result.returns, strict=True))
                result = replace(result, games=known.games + result.games, returns=returns)
            merged[result.lineup, result.scores] = result
        self.sheet = self.sheet.take(~earlier).joined(
            ResultTable.of(merged.values(), self.sheet.names)
        )
        self.changed |= lineups

    def forget(self, name: str) -> None:
        """Drop the games of a live member, whose weights have changed since it played them."""
        if name in self.sheet.names:
            its = (self.sheet.seated == self.sheet.names.index(name)).any(axis=1)
            self.changed |= {result.lineup for result in self.sheet.take(its).results()}
            self.sheet = self.sheet.take(~its)

    def changes(self) -> Iterator[Result]:
        """All that it now holds of the `changed` lineups."""
        return self.sheet.take(self._rows_of(self.changed)).results()

    def exhausted_pairs(self, spec: Spec, among: Collection[str]) -> set[Pair]:
        """Those of these labels that are deterministic and have met."""
        labels = labels_in(self.sheet, spec)
        met = compare(self.sheet.take(self.sheet.distinct > 0), spec, "result")
        wanted = np.fromiter(map(set(among).__contains__, labels), bool)
        rows = wanted[met.first] & wanted[met.second]
        pairs = zip(met.first[rows].tolist(), met.second[rows].tolist(), strict=True)
        return {(labels[first], labels[second]) for first, second in pairs}

    def mean_returns(self) -> dict[str, Returns]:
        """For each player that has played."""
        names, seated, _, returns, games, _ = self.sheet
        # [rows, seats]: one over the number of seats that this seat's player has
        shares = 1 / sum((seated == column[:, None] for column in seated.T), np.zeros(seated.shape))

        def totals(values: Array) -> Array:
            parts = (shares * values).ravel()
            order = np.argsort(parts)  # so that not even rounding depends on the rows' order
            return np.bincount(seated.ravel()[order], parts[order], len(names))

        columns = returns, returns.sum(axis=1, keepdims=True), games[:, None]
        return {
            name: Returns(float(own / count), float(welfare / count), round(count))
            for name, own, welfare, count in zip(names, *map(totals, columns), strict=True)
            if count
        }

    def _rows_of(self, lineups: Collection[Lineup]) -> Array:
        """[rows] bool."""
        names, seated = self.sheet[:2]
        wanted = np.zeros(len(seated), bool)
        involved = np.fromiter(map(set().union(*lineups).__contains__, names), bool)
        for row in np.flatnonzero(involved[seated].all(axis=1)):
            wanted[row] = tuple(names[place] for place in seated[row]) in lineups
        return wanted
