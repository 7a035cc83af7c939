"""Ratings for games that were played elsewhere, read from a PGN file or a spreadsheet's table.

Only the two players' names and the result of each game are read.
"""

import csv
import os
import re
import unicodedata
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena import ArenaError
from arena.errors import suggest, type_checked
from arena.formats.files import open_text
from arena_league.leaderboard import Leaderboard
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.ratings import fit
from arena_league.rating.results import Comparisons

MAX_PLAYERS, MAX_GAMES, MAX_NAME = 5000, 20_000_000, 200
UNFINISHED = -1.0
WORDS = {"*": UNFINISHED, "draw": 0.5, "drawn": 0.5, "=": 0.5, "win": 1.0, "loss": 0.0}
HALVES = ("1/2", "1\N{FRACTION SLASH}2")

MAX_BYTES = 1 << 33

# PGN.
CHUNK = 1 << 22  # characters
MAX_PGN_GAME = 1 << 24

_OPENS = r'\[[ \t]*\w++\s*+"'
_COMMENT = r"\{(?:[^}\n]++|\n(?!\s*+\[Event\s))*+"  # if it is never closed, it ends with its game
TAG_START = re.compile(rf"^\s*{_OPENS}", re.MULTILINE)
GAME = re.compile(
    rf"((?:{_OPENS}[^\n]*+\s*+)++)(?:[^\[{{;]++|{_COMMENT}|;[^\n]*+|(?!{_OPENS})\[)*+"
)
WANTED_TAG = re.compile(r'\[[ \t]*(white|black|result)\s*+"([^\n]*?)"[ \t]*\]', re.IGNORECASE)
# Nearly every file writes its tags like this, and matching them at once is twice as fast.
STANDARD_TAGS = re.compile(r'\[White "([^"\\?]+)"\]\n\[Black "([^"\\?]+)"\]\n\[Result "([^"]*)"\]')
TAGS = ("white", "black", "result")

# Tables.
COLUMNS = (("first", "white"), ("second", "black"), ("result",))
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 100
BLANK = " \t\xa0\ufeff\x1a"


class BadGameError(ArenaError):
    """A mistake in one game. The reader that catches it adds the file and line."""


class GameCounter:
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

    def comparisons(self) -> Comparisons:
        """Return the games, with equal ones counted together."""
        first, second, points = np.frombuffer(self._rows).reshape(-1, 3).T
        values, kinds = np.unique(points, return_inverse=True)
        shape = len(self.names), len(self.names), len(values)
        cells = np.ravel_multi_index((first.astype(int), second.astype(int), kinds), shape)
        cells, counts = np.unique(cells, return_counts=True)
        own, other, kinds = np.unravel_index(cells, shape)
        return Comparisons(
            first=own,
            second=other,
            points=values[kinds],
            games=counts.astype(float),
            first_team=np.zeros_like(own),
            second_team=np.ones_like(own),
        )

    def find(self, name: str) -> int | None:
        """Return a player's index, or None if there is no such player."""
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
    """Return the first player's points, from `1-0`, `1/2-1/2`, `0,5` and the like."""
    plain = unicodedata.normalize("NFKC", _tidy(text)).lower().replace(" ", "").lstrip("'")
    if plain in WORDS:
        return WORDS[plain]
    shares = [_read_points(part) for part in re.split("(?<!e)[-:\u2010-\u2015\u2212]", plain)]
    if shares[0] in (0, 0.5, 1) and shares[1:] in ([], [1 - shares[0]]):
        return shares[0]
    raise BadGameError(f"'{text:.40}' is not a result. Use 1-0, 0-1 or 1/2-1/2, or 1, 0 or 0.5.")


def _read_points(text: str) -> float:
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


@type_checked
def rate(file: str | os.PathLike[str], *, anchor: str | None = None) -> Leaderboard:
    """Rate the players of a PGN file or a table. The `anchor`, or else their mean, is at 0."""
    games, source = GameCounter(), os.fspath(file)
    with open_text(Path(file), MAX_BYTES) as text:
        read = read_pgn if looks_like_pgn(text.read(1 << 16)) else read_table
        text.seek(0)
        read(text, games, source)
    if not games.names or not len((comparisons := games.comparisons()).games):
        raise ArenaError(f"{source} holds no finished game.")
    origin = (
        _in_largest_group(comparisons, len(games.names)) if anchor is None else games.find(anchor)
    )
    if origin is None:
        raise ArenaError(f"{source} has no player '{anchor}'. {suggest(str(anchor), games.names)}")
    ratings = fit(games.names, comparisons, anchors=[games.names[origin]])
    board = build_leaderboard(ratings.centred() if anchor is None else ratings)
    if games.skipped:
        message = f"Left out as unfinished or anonymous: {games.skipped:,} of the games."
        skipped = {"kind": "skipped", "members": [], "message": message}
        return replace(board, warnings=[*board.warnings, skipped])
    return board


def _in_largest_group(comparisons: Comparisons, count: int) -> int:
    links = sparse.coo_array(
        (comparisons.games, (comparisons.first, comparisons.second)), shape=(count, count)
    )
    groups = connected_components(links, directed=False)[1]
    return int(np.argmax(groups == np.bincount(groups).argmax()))


def looks_like_pgn(opening: str) -> bool:
    """Return whether a file that starts like this holds PGN tags."""
    return bool(TAG_START.search(opening))


def read_pgn(file: TextIO, games: GameCounter, source: str) -> None:
    """Add every game of a PGN file. Those whose players are unknown (`?`) are skipped."""
    for lines_before, game in _each_pgn_game(file, source):
        try:
            if (standard := STANDARD_TAGS.search(game[1])) and game[1].count("[Result ") == 1:
                games.add(*standard.groups())
                continue
            found = WANTED_TAG.findall(game[1])
            # Games without moves leave nothing between their tags.
            for start in range(0, len(found) or 1, len(TAGS)):
                _add_tags(
                    games, {tag.lower(): text for tag, text in found[start : start + len(TAGS)]}
                )
        except BadGameError as error:
            line = lines_before + game.string.count("\n", 0, game.start()) + 1
            raise ArenaError(f"{source}, the game at line {line}: {error}") from error


def _add_tags(games: GameCounter, tags: dict[str, str]) -> None:
    if len(tags) < len(TAGS):
        missing = next(tag for tag in TAGS if tag not in tags)
        raise BadGameError(f"it has no {missing.title()} tag.")
    white, black = tags["white"], tags["black"]
    if "\\" in white or "\\" in black:
        white, black = (re.sub(r'\\(["\\])', r"\1", name) for name in (white, black))
    if white in ("?", "") or black in ("?", ""):
        games.skipped += 1
    else:
        games.add(white, black, tags["result"])


def _each_pgn_game(file: TextIO, source: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each game, with the number of lines before its chunk.

    A chunk's last game may be cut short, so it is read again with the next chunk.
    """
    text, lines = "", 0
    while True:
        more = file.read(CHUNK)
        found = list(GAME.finditer(text := text + more))
        cut = found.pop().start() if more and found else 0
        yield from ((lines, game) for game in found)
        if not more:
            return
        text, lines = text[cut:], lines + text.count("\n", 0, cut)
        if len(text) > MAX_PGN_GAME:
            raise ArenaError(
                f"{source}, line {lines + 1}: a game is over {MAX_PGN_GAME:,} characters."
            )


class Header(NamedTuple):
    """Where a table starts, and how it is laid out."""

    line: int  # from 1
    delimiter: str
    cells: list[str]
    columns: list[int]  # the index of each of the COLUMNS


def read_table(file: TextIO, games: GameCounter, source: str) -> None:
    """Add every row of a table, ignoring lines above the header, blank rows and other columns."""
    top = list(islice(file, MAX_TITLE_LINES))
    header = _find_header(top, source)
    lines = chain(top[header.line :], file)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    (first, second, result), width, done = header.columns, len(header.cells), 0
    try:
        for row in reader:
            try:
                if len(row) != width:
                    row = _fit_to_header(row, header)
                games.add(row[first], row[second], row[result])
            except BadGameError:
                if "".join(row).strip(BLANK) and _normal_cells(row) != header.cells:
                    raise
            done = reader.line_num
    except (BadGameError, csv.Error) as error:
        raise ArenaError(f"{source}, line {header.line + done + 1}: {error}") from error


def _find_header(lines: list[str], source: str) -> Header:
    for number, line in enumerate(lines, start=1):
        for delimiter in DELIMITERS:
            cells = _normal_cells(
                next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            )
            found = [[p for p, cell in enumerate(cells) if cell in names] for names in COLUMNS]
            if all(found):
                if any(len(columns) > 1 for columns in found):
                    raise ArenaError(
                        f"{source}, line {number}: two columns mean the same. Remove one."
                    )
                return Header(number, delimiter, cells, [columns[0] for columns in found])
    raise ArenaError(
        f"{source} is neither PGN nor a table of results. A table needs a header with the columns "
        f"first, second and result (or White, Black, Result) in its first {MAX_TITLE_LINES} lines."
    )


def _fit_to_header(row: list[str], header: Header) -> list[str]:
    """Return the row with as many cells as the header has."""
    width, result = len(header.cells), header.columns[-1]
    if header.delimiter == "," and len(row) > width and row[result + 1].strip("0 ") == "5":
        row = [*row[:result], f"{row[result]},{row[result + 1]}", *row[result + 2 :]]  # a bare 0,5
    if "".join(row[width:]).strip(BLANK):
        raise BadGameError(f"it has more cells than the header's {width}. Put names in quotes.")
    return (row + [""] * width)[:width]


def _normal_cells(cells: list[str]) -> list[str]:
    return [cell.strip(BLANK).lower() for cell in cells]
