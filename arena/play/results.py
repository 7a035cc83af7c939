"""Finished games, with equal ones counted together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arena.arrays import Array
from arena.contracts.league import Lineup
from arena.contracts.spec import Spec
from arena.engine.rng import child_keys
from arena.errors import ArenaError


@dataclass(frozen=True, kw_only=True)
class Result:
    """Games with the same lineup and the same scores."""

    lineup: Lineup
    scores: tuple[float, ...]  # for each seat
    returns: tuple[float, ...]  # for each seat, summed over the games
    games: int
    distinct: int | None = None  # how many differ, if nothing but the opening varied them

    @property
    def samples(self) -> int:
        """The number of independent games. A repeat of a game tells nothing new."""
        return self.games if self.distinct is None else self.distinct

    def by_team(self, spec: Spec) -> list[tuple[str, float]]:
        """Return each team's player (that of its first seat) and its seats' mean score."""
        teams = []
        for team in range(spec.teams):
            seats = [seat for seat, own in enumerate(spec.team_of_seat) if own == team]
            teams.append((self.lineup[seats[0]], sum(self.scores[s] for s in seats) / len(seats)))
        return teams


def points(own: float, other: float) -> float:
    """Return 1 for a win, 0.5 for a draw and 0 for a loss."""
    return (1 + (own > other) - (own < other)) / 2


def merged_by_ranking(results: Sequence[Result]) -> list[Result]:
    """Merge the results with the same lineup and order of finish, averaging their scores."""
    groups: dict[tuple[Lineup, tuple[int, ...]], list[Result]] = {}
    for result in results:
        ranks = tuple(map(sorted(result.scores).index, result.scores))
        groups.setdefault((result.lineup, ranks), []).append(result)
    merged = []
    for (lineup, _), group in groups.items():
        games = [result.games for result in group]
        scores = np.average([result.scores for result in group], axis=0, weights=games).tolist()
        returns = np.sum([result.returns for result in group], axis=0).tolist()
        merged.append(
            Result(lineup=lineup, scores=tuple(scores), returns=tuple(returns), games=sum(games))
        )
    return merged


@dataclass
class _Total:
    returns: Array  # [seats]
    games: int = 0
    traces: list[Array] = field(default_factory=list)


class ResultBuffer:
    """Collects finished games from a kernel, and adds them to totals when it is nearly full."""

    def __init__(self, seats: int, slots: int, repeatable: Array) -> None:
        row = [
            ("lineup", np.int64),
            ("trace", np.uint64),  # a hash of the game's actions
            ("scores", np.float32, (seats,)),
            ("returns", np.float64, (seats,)),
        ]
        self.buffer = np.zeros(slots + (1 << 15), np.dtype(row, align=True))
        self.filled = np.zeros(1, np.int64)
        self._slots = slots
        self._repeatable = repeatable  # [lineups] bool
        self._totals: dict[tuple[int, tuple[float, ...]], _Total] = {}

    def make_room(self) -> None:
        """Make sure that every slot can finish a game in the next step."""
        if self.filled[0] + self._slots > len(self.buffer):
            self._fold()

    def results(self, lineups: Sequence[Lineup]) -> list[Result]:
        """Return all games so far."""
        self._fold()
        return [
            Result(
                lineup=lineups[lineup],
                scores=scores,
                returns=tuple(total.returns.tolist()),
                games=total.games,
                distinct=len(np.unique(np.concatenate(total.traces))) if total.traces else None,
            )
            for (lineup, scores), total in sorted(self._totals.items())
        ]

    def _fold(self) -> None:
        games, self.filled[0] = self.buffer[: self.filled[0]], 0
        self.add(games)

    def add(self, games: Array) -> None:
        """Count games that are rows like the buffer's."""
        if not (np.isfinite(games["scores"]).all() and np.isfinite(games["returns"]).all()):
            raise ArenaError("The game gave a score or a reward that is NaN or infinite.")
        # Sorting one hash a game is many times faster than sorting rows.
        hashes = child_keys(0, games["lineup"])
        for column in games["scores"].T:
            hashes = child_keys(hashes, column.view(np.uint32))
        order = np.argsort(hashes, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(hashes[order])) + 1):
            if not len(group):
                continue
            lineup, scores = int(games["lineup"][group[0]]), games["scores"][group[0]]
            total = self._totals.setdefault(
                (lineup, tuple(scores.tolist())), _Total(np.zeros(len(scores)))
            )
            total.games += len(group)
            total.returns += games["returns"][group].sum(axis=0)
            if self._repeatable[lineup]:
                total.traces.append(games["trace"][group])
