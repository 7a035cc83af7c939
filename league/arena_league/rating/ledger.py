"""The evaluation games of a league, by lineup."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arena import Array, Lineup, Spec
from arena.play.results import Result
from arena_league.rating.comparisons import compare, labels_in
from arena_league.rating.pairing import Pair
from arena_league.rating.sheet import Sheet


class Returns(NamedTuple):
    """How a player's games paid, on average."""

    own: float  # one of its seats
    welfare: float  # all the seats together
    games: int


class Ledger:
    """Equal games are counted together, and a repeated game is never counted twice.

    Nothing that it reports depends on the order of its rows, which a resumed run does not keep.
    """

    def __init__(self, results: Sequence[Result] = ()) -> None:
        self.sheet = Sheet.of(results)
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
        self.sheet = self.sheet.take(~earlier).joined(Sheet.of(merged.values(), self.sheet.names))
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

    def spent_pairs(self, spec: Spec, among: Collection[str]) -> set[Pair]:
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
