"""Writing a table as CSV that a spreadsheet opens safely, and pandas reads as it is."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from arena.formats.writing import write_atomically

FORMULA_STARTS = tuple("=+-@\t\r\n\N{FULLWIDTH EQUALS SIGN}\N{FULLWIDTH PLUS SIGN}")


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write the table as UTF-8 with a BOM, without which Excel garbles accents."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # so that a ";" cannot start a cell
    writer.writerows(map(_escape_formula, row) for row in (headings, *rows))
    write_atomically(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def _escape_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would read as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value
