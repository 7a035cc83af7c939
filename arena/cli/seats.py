"""The table of results by seat, which `match` and `tournament` print."""

from collections.abc import Sequence

from arena.cli.output import console, say, table
from arena.play.summary import SeatRecord

MAX_ROWS = 64


def print_by_seat(records: Sequence[SeatRecord]) -> None:
    """Print each player's results in each seat, as far as they fit on a screen or two."""
    rows = [
        [
            *(each.name, ", ".join(map(str, each.seats)), each.wins, each.draws, each.losses),
            *(f"{each.score:.3f}", f"{each.mean_return:+.3f}"),
        ]
        for each in records[:MAX_ROWS]
    ]
    headings = ["player", "seat", "wins", "draws", "losses", "score", "mean return"]
    console().print(table(headings, rows, left=2))
    if len(records) > MAX_ROWS:
        say(f"--json has the other {len(records) - MAX_ROWS:,} rows.")
