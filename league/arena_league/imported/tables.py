"""A table of results, as a spreadsheet saves it."""

import csv
from itertools import chain, islice
from typing import NamedTuple, TextIO

from arena import ArenaError
from arena_league.imported.games import BadGameError, Games

COLUMNS = (("first", "white"), ("second", "black"), ("result",))
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 100
BLANK = " \t\xa0\ufeff\x1a"


class Header(NamedTuple):
    """Where a table starts, and how it is laid out."""

    line: int  # from 1
    delimiter: str
    cells: list[str]
    places: list[int]  # of the COLUMNS


def read_table(file: TextIO, games: Games, source: str) -> None:
    """Add every row. Lines above the header, blank rows and other columns are ignored."""
    top = list(islice(file, MAX_TITLE_LINES))
    header = _find_header(top, source)
    lines = chain(top[header.line :], file)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    (first, second, result), width, done = header.places, len(header.cells), 0
    try:
        for row in reader:
            try:
                if len(row) != width:
                    row = _fit(row, header)
                games.add(row[first], row[second], row[result])
            except BadGameError:
                if "".join(row).strip(BLANK) and _words(row) != header.cells:
                    raise
            done = reader.line_num
    except (BadGameError, csv.Error) as error:
        raise ArenaError(f"{source}, line {header.line + done + 1}: {error}") from error


def _find_header(lines: list[str], source: str) -> Header:
    for number, line in enumerate(lines, start=1):
        for delimiter in DELIMITERS:
            cells = _words(
                next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            )
            found = [[p for p, cell in enumerate(cells) if cell in names] for names in COLUMNS]
            if all(found):
                if any(len(places) > 1 for places in found):
                    raise ArenaError(
                        f"{source}, line {number}: two columns mean the same. Remove one."
                    )
                return Header(number, delimiter, cells, [places[0] for places in found])
    raise ArenaError(
        f"{source} is neither PGN nor a table of results. A table needs a header with the columns "
        f"first, second and result (or White, Black, Result) in its first {MAX_TITLE_LINES} lines."
    )


def _fit(row: list[str], header: Header) -> list[str]:
    """A row with as many cells as the header."""
    width, result = len(header.cells), header.places[-1]
    if header.delimiter == "," and len(row) > width and row[result + 1].strip("0 ") == "5":
        row = [*row[:result], f"{row[result]},{row[result + 1]}", *row[result + 2 :]]  # a bare 0,5
    if "".join(row[width:]).strip(BLANK):
        raise BadGameError(f"it has more cells than the header's {width}. Put names in quotes.")
    return (row + [""] * width)[:width]


def _words(cells: list[str]) -> list[str]:
    return [cell.strip(BLANK).lower() for cell in cells]
