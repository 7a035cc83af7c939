"""Finished games, with equal ones counted together."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from arena.arrays import Array
from arena.contracts.league import Lineup
from arena.contracts.spec import Spec
from arena.engine.rng import child_keys
from arena.errors import ArenaError

MAX_HASHES = 1 << 22  # that are kept to find repeats among the games of one result
BUFFERED_SCORES = 1 << 19


@dataclass(frozen=True, kw_only=True)
class Result:
    """Games with the same lineup and the same scores."""

    lineup: Lineup
    scores: tuple[float, ...]  # for each seat
    returns: tuple[float, ...]  # for each seat, summed over the games
    games: int
    distinct: int | None = None  # how many differ, if nothing but the opening varied them
    different: int | None = None  # how many differ, whatever varied them; not counted in training
    cut: int = 0  # how many were stopped at the step limit
    squares: tuple[float, ...] = field(default=(), compare=False)  # of `returns`' terms, if known

    @property
    def samples(self) -> int:
        """The number of independent games. A repeat tells nothing new, unless it came by luck."""
        return self.games if self.distinct is None else self.distinct

    def by_team(self, spec: Spec) -> list[tuple[str, float]]:
        """Return each team's player (that of its first seat) and its seats' mean score."""
        teams = []
        for team in range(spec.teams):
            seats = [seat for seat, own in enumerate(spec.team_of_seat) if own == team]
            teams.append((self.lineup[seats[0]], sum(self.scores[s] for s in seats) / len(seats)))
        return teams


def team_scores(spec: Spec, scores: Array) -> Array:
    """Return the mean score [games, teams] of each team's seats, from scores [games, seats]."""
    members = np.equal.outer(spec.team_of_seat, range(spec.teams))  # [seats, teams]
    means: Array = scores @ members / members.sum(axis=0)
    return means


def points(own: float, other: float) -> float:
    """Return 1 for a win, 0.5 for a draw and 0 for a loss."""
    return (1 + (own > other) - (own < other)) / 2


def merged_by_ranking(results: Sequence[Result]) -> list[Result]:
    """Merge the results with the same lineup and order of finish, averaging their scores."""
    groups: dict[tuple[Lineup, tuple[int, ...]], list[Result]] = {}
    for result in results:
        ranks = tuple(map(partial(bisect_left, sorted(result.scores)), result.scores))
        groups.setdefault((result.lineup, ranks), []).append(result)
    merged = []
    for (lineup, _), group in groups.items():
        games = [result.games for result in group]
        scores = np.average([result.scores for result in group], axis=0, weights=games).tolist()
        returns = np.sum([result.returns for result in group], axis=0).tolist()
        merged.append(
            Result(
                lineup=lineup,
                scores=tuple(scores),
                returns=tuple(returns),
                games=sum(games),
                cut=sum(result.cut for result in group),
            )
        )
    return merged


class _Hashes:
    """Counts different hashes. Past some millions it forgets the old ones, and may count high."""

    def __init__(self) -> None:
        self._parts: list[Array] = []
        self._held = self._forgotten = 0

    def add(self, hashes: Array) -> None:
        self._parts.append(hashes)
        self._held += len(hashes)
        if self._held > MAX_HASHES and self.count() - self._forgotten > MAX_HASHES // 2:
            self._parts, self._held, self._forgotten = [], 0, self._forgotten + self._held

    def count(self) -> int:
        if self._held > 1:
            hashes = np.sort(np.concatenate(self._parts))  # many times faster than `np.unique`
            self._parts = [np.append(hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]])]
            self._held = len(self._parts[0])
        return self._forgotten + self._held


@dataclass
class _Total:
    returns: Array  # [seats]
    squares: Array  # [seats]
    games: int = 0
    cut: int = 0
    traces: _Hashes = field(default_factory=_Hashes)


class ResultBuffer:
    """Collects finished games from a kernel, and adds them to totals when it is nearly full.

    Two games differ if their actions, scores or returns do. Chance that changed none of those did
    not matter.
    """

    def __init__(self, seats: int, slots: int, repeatable: Array | None) -> None:
        """`repeatable` [lineups] says which claim to be deterministic. None compares no games."""
        row = [
            ("lineup", np.int64),
            ("trace", np.uint64),  # a hash of the game's actions
            ("opening_trace", np.uint64),  # and of those of its random opening
            ("cut", np.int64),
            ("scores", np.float32, (seats,)),
            ("returns", np.float64, (seats,)),
        ]
        self.buffer = np.zeros(
            slots + min(1 << 15, BUFFERED_SCORES // seats), np.dtype(row, align=True)
        )
        self.filled = np.zeros(1, np.int64)
        self._slots = slots
        self._repeatable = repeatable
        self._totals: dict[tuple[int, tuple[float, ...]], _Total] = {}
        self._openings: dict[int, _Hashes] = defaultdict(_Hashes)  # by lineup

    def make_room(self) -> None:
        """Make sure that every slot can finish a game in the next step."""
        if self.filled[0] + self._slots > len(self.buffer):
            self._fold()

    def results(self, lineups: Sequence[Lineup]) -> list[Result]:
        """Return all games so far."""
        self._fold()
        different = {key: total.traces.count() for key, total in self._totals.items()}
        fixed = self._fixed_lineups(lineups, different)
        return [
            Result(
                lineup=lineups[lineup],
                scores=scores,
                returns=tuple(total.returns.tolist()),
                games=total.games,
                distinct=different[lineup, scores] if lineup in fixed else None,
                different=different[lineup, scores] or None,
                cut=total.cut,
                squares=tuple(total.squares.tolist()),
            )
            for (lineup, scores), total in sorted(self._totals.items())
        ]

    def _fixed_lineups(
        self, lineups: Sequence[Lineup], different: dict[tuple[int, tuple[float, ...]], int]
    ) -> set[int]:
        """Return the lineups whose players always played the same game after the same opening.

        Once an opening has led to two games, in any of their seatings, chance is at work: each game
        is a fresh draw, and a repeat is evidence like any other. What the players declare counts
        only while no opening has come twice.
        """
        if self._repeatable is None:
            return set()
        games, kinds = Counter[int](), Counter[int]()
        for key, total in self._totals.items():
            games[key[0]] += total.games
            kinds[key[0]] += different[key]
        openings = {lineup: self._openings[lineup].count() for lineup in games}
        players = {lineup: frozenset(lineups[lineup]) for lineup in games}
        varied = {players[each] for each in games if kinds[each] > openings[each]}
        repeated = {players[each] for each in games if games[each] > openings[each]}
        return {
            each
            for each in games
            if players[each] not in varied and (players[each] in repeated or self._repeatable[each])
        }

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
        traces = games["trace"]
        for column in () if self._repeatable is None else games["returns"].T:
            traces = child_keys(traces, column.view(np.uint64))
        order = np.argsort(hashes, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(hashes[order])) + 1):
            if not len(group):
                continue
            lineup, scores = int(games["lineup"][group[0]]), games["scores"][group[0]]
            total = self._totals.setdefault(
                (lineup, tuple(scores.tolist())), _Total(*np.zeros((2, len(scores))))
            )
            total.games += len(group)
            returns = games["returns"][group]
            total.returns += returns.sum(axis=0)
            total.squares += np.square(returns).sum(axis=0)
            total.cut += int(games["cut"][group].sum())
            if self._repeatable is not None:
                total.traces.add(traces[group])
                self._openings[lineup].add(games["opening_trace"][group])
