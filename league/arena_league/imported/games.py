"""Games as people write them down: two names and a result."""

import re
import unicodedata
from array import array

import numpy as np

from arena import ArenaError
from arena_league.rating.comparisons import Record

MAX_PLAYERS, MAX_GAMES, MAX_NAME = 5000, 20_000_000, 200
UNFINISHED = -1.0
WORDS = {"*": UNFINISHED, "draw": 0.5, "drawn": 0.5, "=": 0.5, "win": 1.0, "loss": 0.0}
HALVES = ("1/2", "1\N{FRACTION SLASH}2")


class BadGameError(ArenaError):
    """What is wrong with one game. The reader adds where it stands."""


class Games:
    """Collects games. Names that differ only in letter case or spacing are one player."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.skipped = 0  # games that are unfinished, or whose players are unknown
        self._by_spelling: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        self._points: dict[str, float] = {}
        self._rows = array("d")  # first, second, points

    def add(self, first: str, second: str, result: str) -> None:
        """Count one game."""
        try:
            game = self._by_spelling[first], self._by_spelling[second], self._points[result]
        except KeyError:
            points = self._points[result] = read_result(result)
            game = self._player(first), self._player(second), points
        if game[0] == game[1]:
            raise BadGameError(f"'{self.names[game[0]]}' plays against itself.")
        if game[2] == UNFINISHED:
            self.skipped += 1
        elif len(self._rows) == 3 * MAX_GAMES:
            raise BadGameError(f"there are more than {MAX_GAMES:,} games.")
        else:
            self._rows.extend(game)

    def record(self) -> Record:
        """The games, with equal ones counted together."""
        first, second, points = np.frombuffer(self._rows).reshape(-1, 3).T
        values, kinds = np.unique(points, return_inverse=True)
        shape = len(self.names), len(self.names), len(values)
        cells = np.ravel_multi_index((first.astype(int), second.astype(int), kinds), shape)
        cells, counts = np.unique(cells, return_counts=True)
        own, other, kinds = np.unravel_index(cells, shape)
        seats = np.zeros_like(own), np.ones_like(own)
        return Record(own, other, values[kinds], counts.astype(float), *seats)

    def find(self, name: str) -> int | None:
        """A player's index."""
        return self._by_key.get(_key(name))

    def _player(self, spelling: str) -> int:
        name = _tidy(spelling)
        if not 0 < len(name) <= MAX_NAME:
            raise BadGameError(f"each player needs a name, of up to {MAX_NAME} characters.")
        if _key(name) not in self._by_key:
            if len(self.names) == MAX_PLAYERS:
                raise BadGameError(f"there are more than {MAX_PLAYERS:,} players.")
            self._by_key[_key(name)] = len(self.names)
            self.names.append(name)
        self._by_spelling[spelling] = self._by_key[_key(name)]
        return self._by_spelling[spelling]


def read_result(text: str) -> float:
    """The first player's points, from `1-0`, `1/2-1/2`, `0,5` and the like."""
    plain = unicodedata.normalize("NFKC", _tidy(text)).lower().replace(" ", "").lstrip("'")
    if plain in WORDS:
        return WORDS[plain]
    shares = [_share(part) for part in re.split("(?<!e)[-:\u2010-\u2015\u2212]", plain)]
    if shares[0] in (0, 0.5, 1) and shares[1:] in ([], [1 - shares[0]]):
        return shares[0]
    raise BadGameError(f"'{text:.40}' is not a result. Use 1-0, 0-1 or 1/2-1/2, or 1, 0 or 0.5.")


def _share(text: str) -> float:
    if text in HALVES:
        return 0.5
    return (
        float(text.replace(",", "."))
        if re.fullmatch(r"[0-9]*[.,]?[0-9]+(e[+-]?[0-9]{1,2})?", text)
        else np.nan
    )


def _tidy(text: str) -> str:
    return " ".join(
        unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\x1a\x00]", "", text)).split()
    )


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(name)).casefold()
