"""The games that the readers have found, and those that they had to leave out."""

from array import array
from typing import NamedTuple

import numpy as np

from arena import ArenaError, Array
from arena_league.result_files.notation import NO_RESULT, name_key, read_result, tidy
from arena_league.result_files.remarks import Remarks

MAX_PLAYERS, MAX_GAMES, MAX_NAME = 5000, 20_000_000, 200
NOBODY = ("", "?", "??", "-", "bye")
UNKNOWN = 0  # a label that the file does not give


class BadGameError(Exception):
    """A game that cannot be rated. Its arguments are the cause and the details."""


class Games(NamedTuple):
    """Games as columns, each [games], in the order of their files."""

    first: Array  # the first player's index
    second: Array
    halves: Array  # the first player's half points: 0, 1 or 2
    opening: Array  # of the opening that the players were given: a hash, or UNKNOWN
    round: Array  # the same, of the round
    start: Array  # the same, of the first moves or their name


class GameCounter:
    """Collects games. Names that differ only in letter case or spacing are one player."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.left_out = Remarks()  # one for each game that is not rated
        self.oddities = Remarks()  # faults that cost no game
        self._by_spelling: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        self._halves: dict[str, int] = {}
        self._rows = array("q")  # the fields of `Games`

    def __len__(self) -> int:
        return len(self._rows) // len(Games._fields)

    def add(self, first: str, second: str, result: str, labels: list[int]) -> None:
        """Count a game, or raise `BadGameError`. `labels` are the last three fields of `Games`."""
        known = self._by_spelling
        try:
            game = [known[first], known[second], self._halves[result]]
        except KeyError:
            game = self._learn(first, second, result)
        if game[0] == game[1]:
            self._learn(first, second, result)  # it says why
        self._rows.fromlist(game + labels)

    def check_size(self) -> None:
        """Refuse too many games. Readers call this now and then."""
        if len(self) > MAX_GAMES:
            raise ArenaError(f"There are more than {MAX_GAMES:,} games. Rate fewer at a time.")

    def columns(self) -> Games:
        """Return the games so far."""
        return Games(*np.frombuffer(self._rows, np.int64).reshape(-1, len(Games._fields)).T)

    def find(self, name: str) -> int | None:
        """Return a player's index, or None if there is no such player."""
        return self._by_key.get(name_key(tidy(name)))

    def _learn(self, first: str, second: str, result: str) -> list[int]:
        """Check a game, and only then enter its players and its spellings."""
        one, other = self._name(first), self._name(second)
        players, points = f"{one or '?':.40} against {other or '?':.40}", read_result(result)
        if isinstance(points, str):
            raise BadGameError(points, f"'{result:.20}', " * (points == NO_RESULT) + players)
        keys = name_key(one), name_key(other)
        if keys[0] in NOBODY or keys[1] in NOBODY:
            raise BadGameError("A player is not named", players)
        if max(len(one), len(other)) > MAX_NAME:
            raise BadGameError(f"A name has over {MAX_NAME} characters", players)
        if keys[0] == keys[1]:
            raise BadGameError("Both players have the same name", players)
        for spelling, name, key in zip((first, second), (one, other), keys, strict=True):
            if key not in self._by_key:
                if len(self.names) == MAX_PLAYERS:
                    raise ArenaError(
                        f"There are more than {MAX_PLAYERS:,} players. Rate fewer at a time."
                    )
                self._by_key[key] = len(self.names)
                self.names.append(name)
            self._by_spelling[spelling] = self._by_key[key]
        self._halves[result] = round(2 * points)
        return [self._by_spelling[first], self._by_spelling[second], self._halves[result]]

    def _name(self, spelling: str) -> str:
        known = self._by_spelling.get(spelling)
        return tidy(spelling[: 4 * MAX_NAME]) if known is None else self.names[known]
