"""The ways out for a leaderboard: the terminal, JSON and CSV."""

import csv
import io
import os
from dataclasses import astuple, fields
from pathlib import Path

import click

from arena.cli.output import print_json
from arena.formats.files import write_atomically
from arena_league.cli.display import print_leaderboard, print_standings
from arena_league.table import Leaderboard, Standing, Standings

FORMULA_STARTS = tuple("=+-@\t\r\n\N{FULLWIDTH EQUALS SIGN}\N{FULLWIDTH PLUS SIGN}")


def _writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Said before the work, not after it."""
    if path and not os.path.isdir(path.parent):
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


csv_option = click.option(
    "--csv",
    "csv_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_writable,
    help="Also write the table to this file, for a spreadsheet.",
)


def present(board: Leaderboard, as_json: bool, csv_file: Path | None = None) -> None:
    """Print a table and, if asked, save it."""
    if csv_file:
        _write_csv(board, csv_file)
    if as_json:
        print_json(board.to_json())
    elif isinstance(board, Standings):
        print_standings(board)
    else:
        print_leaderboard(board)


def _write_csv(board: Leaderboard, path: Path) -> None:
    """UTF-8 with a BOM, without which Excel garbles accents."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # so that a ";" cannot start a cell
    writer.writerow(field.name for field in fields(Standing))
    writer.writerows(map(_inert, astuple(member)) for member in board.members)
    write_atomically(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def _inert(value: object) -> object:
    """An apostrophe keeps a spreadsheet from reading text as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value
