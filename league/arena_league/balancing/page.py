"""The page of `arena balance --out`."""

from pathlib import Path
from typing import Any

from arena_league.balancing.tables import (
    Figure,
    Side,
    Table,
    labels_of,
    notes_of,
    sides_of,
    tables_of,
)
from arena_league.html_report import charts
from arena_league.html_report.markup import Html, image, section, tag, write_page

MOST_ACTIONS = 400


def write_balance(report: Side, path: Path) -> None:
    """Write a balance report, given as JSON, as one page."""
    sides, labels = sides_of(report), labels_of(report)
    sections = [_section(table, wide=len(sides) > 1) for table in tables_of(report, MOST_ACTIONS)]
    counts = {label: side["lengths"]["counts"] for label, side in zip(labels, sides, strict=True)}
    note = "The share of the games that took each number of steps."
    sections.insert(2, section("Lengths", note, image(charts.histogram(counts, "steps"), note)))
    title = "Balance of " + " and ".join(side["game"] for side in sides)
    write_page(path, title, tag("header", (tag("p", each) for each in notes_of(report))), sections)


def _section(table: Table, *, wide: bool) -> Html:
    rows = [tag("tr", map(_cell, row)) for row in table.rows]
    head = tag("tr", (tag("th", each) for each in table.headings))
    body = tag("div", tag("table", head, rows), class_="scroll")
    return section(table.title, table.note, body, wide=wide and len(table.headings) > 3)


def _cell(cell: Any) -> Html:
    """Return a cell. Under a share, a bar shows its interval, with a tick at one half."""
    if not (
        isinstance(cell, Figure) and cell.share and cell.low is not None and cell.high is not None
    ):
        return tag("td", str(cell))
    bar = tag("span", style=f"left: {cell.low:.1%}; width: {cell.high - cell.low:.1%}")
    return tag("td", str(cell), tag("div", bar, class_="gauge"))
