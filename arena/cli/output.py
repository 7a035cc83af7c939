"""What all commands share: printing text, tables and JSON, and two common options.

Results go to stdout and progress to stderr. Users' text is never read as markup.
"""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from arena.plugins.outputs import check_output
from arena.progress import watching_progress

PIPE_WIDTH = 200

device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto takes a GPU if one passes a quick check against the CPU.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints text as it is, and does not squeeze tables that go to a pipe."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = PIPE_WIDTH
    return made


def printable(text: str) -> str:
    """Return text with its control characters escaped, so that it cannot control the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], text)


def say(text: str, *, stderr: bool = False) -> None:
    """Print one line."""
    click.echo(printable(text), err=stderr)


class _StderrHandler(logging.Handler):
    """Prints each log record as one line on stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        # A live display replaces `sys.stderr`, which click's `err` would write past.
        click.echo(printable(record.getMessage()), file=sys.stderr)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """Print what Arena logs within the block, such as its choice of device."""
    loggers = [logging.getLogger(name) for name in ("arena", "arena_league")]
    handler = _StderrHandler()
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


@contextmanager
def showing_work(title: str) -> Iterator[None]:
    """Show on a terminal's stderr what a long command is doing."""
    with (
        console(stderr=True).status(title) as status,
        watching_progress(lambda doing: status.update(Text(printable(doing))), every=0.5),
    ):
        yield


def check_outputs(*names: str) -> None:
    """Check the files that these options of the running command name, against all its others."""
    given = click.get_current_context().params
    for name in names:
        if given.get(name):
            check_output(Path(given[name]), [value for key, value in given.items() if key != name])


def print_json(data: Any) -> None:
    """Print strict JSON: no NaN and no infinity."""
    click.echo(json.dumps(data, indent=2, allow_nan=False, default=str))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> Table:
    """Return a table whose first `left` columns hold text, and the others numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        made.add_row(*(Text(printable(str(cell))) for cell in row))
    return made


def say_columns(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a long table of text. Rich would lay out only 2,000 rows a second."""
    columns = [list(map(str, column)) for column in zip(headings, *rows, strict=True)]
    widths = [max(map(len, column)) for column in columns]
    line = "  ".join(f"{{:<{width}}}" for width in widths)
    head, *body = (line.format(*cells).rstrip() for cells in zip(*columns, strict=True))
    say("\n".join([head, "─" * len(line.format(*headings)), *body]))
