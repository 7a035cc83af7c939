"""The evaluation games of a league, by lineup."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from arena import Lineup, Spec
from arena.play.results import Result
from arena_league.rating.comparisons import compare
from arena_league.rating.pairing import Pair


class Returns(NamedTuple):
    """How a player's games paid, on average."""

    own: float  # one of its seats
    welfare: float  # all the seats together
    games: int


class Ledger:
    """Equal games are counted together, and a repeated game is never counted twice."""

    def __init__(self) -> None:
        self.rows: dict[Lineup, dict[tuple[float, ...], Result]] = {}  # by lineup, then scores
        self.changed: set[Lineup] = set()  # since the store last cleared this

    def __iter__(self) -> Iterator[Result]:
        return (result for rows in self.rows.values() for result in rows.values())

    def add(self, series: Sequence[Result]) -> None:
        """Enter a series. Between deterministic players it replaces the last, which it may echo."""
        for result in series:
            if result.distinct is not None:
                self.rows.pop(result.lineup, None)
        for result in series:
            rows = self.rows.setdefault(result.lineup, {})
            if known := rows.get(result.scores):
                returns = tuple(a + b for a, b in zip(known.returns, result.returns, strict=True))
                result = replace(result, games=known.games + result.games, returns=returns)
            rows[result.scores] = result
            self.changed.add(result.lineup)

    def forget(self, name: str) -> None:
        """Drop the games of a live member, whose weights have changed since it played them."""
        for lineup in [lineup for lineup in self.rows if name in lineup]:
            del self.rows[lineup]
            self.changed.add(lineup)

    def spent_pairs(self, spec: Spec) -> set[Pair]:
        """The labels of deterministic players that have met."""
        repeatable = (result for result in self if result.distinct is not None)
        return {(met.first, met.second) for met in compare(repeatable, spec, "result")}

    def mean_returns(self) -> dict[str, Returns]:
        """For each player that has played."""
        totals: dict[str, tuple[float, float, int]] = {}
        for result in sorted(self, key=lambda each: (each.lineup, each.scores)):
            for name in dict.fromkeys(result.lineup):
                seats = [r for n, r in zip(result.lineup, result.returns, strict=True) if n == name]
                own, welfare, games = totals.get(name, (0.0, 0.0, 0))
                own, welfare = own + sum(seats) / len(seats), welfare + sum(result.returns)
                totals[name] = own, welfare, games + result.games
        return {
            name: Returns(own / n, welfare / n, n) for name, (own, welfare, n) in totals.items()
        }
