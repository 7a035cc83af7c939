"""Reads games from a table of results, as spreadsheets save them and people type them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, NamedTuple

from arena import ArenaError
from arena_league.result_files.games import UNKNOWN, BadGameError, GameCounter
from arena_league.result_files.notation import read_result

if TYPE_CHECKING:
    from _csv import Reader

COLUMNS = (("first", "white"), ("second", "black"), ("result",))
LABELS = (("opening", "fen", "pair"), ("round",))  # optional columns, for finding pairs
DELIMITERS = ",;\t|"
MAX_TITLE_LINES, MAX_ROW_LINES, MAX_LINE = 100, 100_000, 1 << 24
BLANK = " \t\xa0\ufeff\x1a\x00"
NO_LABELS = [UNKNOWN] * 3


class Header(NamedTuple):
    """How a table is laid out."""

    delimiter: str
    width: int  # up to its last named column
    columns: list[int]  # the index of each of the COLUMNS
    labels: list[int | None]  # and of the LABELS


def has_header(text: str) -> bool:
    """Return whether text that starts like this is a table of results."""
    return any(map(_layouts, text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]))


def read_table(blocks: Iterable[str], games: GameCounter, source: str) -> None:
    """Add every row under a header. Tables that were joined may each have their own."""
    lines = tee(enumerate(chain.from_iterable(_lines(blocks, games, source)), start=1), 1)[0]
    for number, line in islice(lines, MAX_TITLE_LINES):
        if header := _read_header(line, f"{source}, line {number}"):
            break
    else:
        raise ArenaError(
            f"{source} is neither PGN nor a table of results. A table needs a header with the "
            "columns first, second and result (or White, Black, Result) in its first "
            f"{MAX_TITLE_LINES} lines."
        )
    while header:
        header = _Table(header, lines, games, source).read()


class _Table:
    """Reads the rows under one header, a line at a time, so that no stray quote can hide any."""

    def __init__(
        self, header: Header, lines: Iterator[tuple[int, str]], games: GameCounter, source: str
    ) -> None:
        self._header, self._lines, self._games, self._source = header, lines, games, source
        self._pending = deque[str]()
        self._searched = 0  # no quote that opens before this line is ever closed
        self._reader = _reader(iter(self._pending.popleft, None), header.delimiter)

    def read(self) -> Header | None:
        """Add rows until the lines run out, or up to the next header, which it returns."""
        delimiter, width, (first, second, result), labels = self._header
        labelled, add = labels != [None, None], self._games.add
        for number, line in self._lines:
            try:
                row = self._unquote(number, line) if '"' in line else line.split(delimiter)
                if len(row) != width:
                    row = _fit_to_header(row, self._header)
                hashes = _hashes(row, labels) if labelled else NO_LABELS
                add(row[first], row[second], row[result], hashes)
            except BadGameError as error:
                if header := _read_header(line, self._place(number)):
                    return header
                if line.strip(f'{BLANK}{DELIMITERS}"') and not line.startswith(("#", "sep=")):
                    self._games.left_out.add(error.args[0], self._place(number), error.args[1])
        return None

    def _unquote(self, number: int, line: str) -> list[str]:
        """Return the cells of a row that has quotes, and may run over several lines."""
        self._pending.append(line)
        try:
            row = next(self._reader)
        except IndexError:  # it asked for another line
            return self._read_on(number, line)
        except csv.Error as error:
            raise BadGameError("A cell is too long", f"{line:.40}") from error
        if line.count('"') % 2:
            self._games.oddities.add("A quote is unbalanced", self._place(number), f"{line:.60}")
        return row

    def _read_on(self, number: int, line: str) -> list[str]:
        """Return a row whose line ends within quotes: with later lines, if they close them."""
        delimiter, place = self._header.delimiter, self._place(number)
        reach = MAX_ROW_LINES if number >= self._searched else 0
        ahead = chain([line], (later for _, later in islice(tee(self._lines)[1], reach)))
        reader = _reader((f"{each}\n" for each in ahead), delimiter, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            self._searched = max(self._searched, number + reader.line_num - 1)
            row = next(_reader([line], delimiter))
            if len(row) - 1 <= max(self._header.columns):
                raise BadGameError("A quote is never closed", f"{line:.60}") from None
            self._games.oddities.add("A quote is never closed, so it ends with its line", place)
            return row
        inner = [later for _, later in islice(self._lines, reader.line_num - 1)]
        if hidden := sum(map(self._looks_like_game, inner)):
            cause = "A quoted cell holds lines that look like games, which are not rated"
            self._games.oddities.add(cause, place, f"{hidden:,} of them")
        return row

    def _looks_like_game(self, line: str) -> bool:
        cells, columns = line.split(self._header.delimiter), self._header.columns
        return len(cells) > max(columns) and _is_result(cells[columns[-1]])

    def _place(self, number: int) -> str:
        return f"{self._source}, line {number}"


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _lines(blocks: Iterable[str], games: GameCounter, source: str) -> Iterator[list[str]]:
    """Yield the whole lines of each block."""
    rest = ""
    for block in blocks:
        *lines, rest = (rest + block).split("\n")
        if len(rest) > MAX_LINE:
            raise ArenaError(f"{source} has a line of over {MAX_LINE:,} characters.")
        yield lines
        games.check_size()
    yield [rest]


def _layouts(line: str) -> dict[str, list[str]]:
    """Return a line's cells under each delimiter that makes it a header."""
    if "result" not in (line := line[:65536].lower().lstrip("\ufeff")):
        return {}
    split = {d: [cell.strip(BLANK) for cell in next(_reader([line], d))] for d in DELIMITERS}
    return {d: cells for d, cells in split.items() if all(_find(cells, n) for n in COLUMNS)}


def _read_header(line: str, place: str) -> Header | None:
    for delimiter, cells in _layouts(line).items():
        found = [_find(cells, names) for names in COLUMNS]
        if any(len(columns) > 1 for columns in found):
            raise ArenaError(f"{place}: two columns mean the same. Remove one.")
        return Header(
            delimiter=delimiter,
            width=max(index for index, cell in enumerate(cells, start=1) if cell),
            columns=[columns[0] for columns in found],
            labels=[min(_find(cells, names), default=None) for names in LABELS],
        )
    return None


def _find(cells: list[str], names: tuple[str, ...]) -> list[int]:
    return [index for index, cell in enumerate(cells) if cell in names]


def _fit_to_header(row: list[str], header: Header) -> list[str]:
    """Return the row with as many cells as the header has."""
    width, result = header.width, header.columns[-1]
    if not "".join(row[width:]).strip(BLANK):
        return (row + [""] * width)[:width]
    joined = ",".join(row[result : result + 2])
    if header.delimiter == "," and re.fullmatch(r" *0,50* *", joined):  # a bare decimal comma
        return _fit_to_header([*row[:result], joined, *row[result + 2 :]], header)
    # A delimiter in a name would have moved the result, so these were in a later cell.
    in_place = result == max(header.columns) and _is_result(row[result])
    if in_place and (result < width - 1 or not _is_result(row[result + 1])):
        return row[:width]
    cause = "The row has more cells than the header, so a name may need quotes"
    raise BadGameError(cause, f"{header.delimiter.join(row):.60}")


def _is_result(cell: str) -> bool:
    return not isinstance(read_result(cell), str)


def _hashes(row: list[str], columns: list[int | None]) -> list[int]:
    """Return a row's opening, round and start, for `Games`."""
    opening, round_ = ("" if column is None else row[column].strip(BLANK) for column in columns)
    round_ = round_.partition(".")[0]
    return [UNKNOWN if text in ("", "?", "-") else hash(text) for text in (opening, round_, "")]
