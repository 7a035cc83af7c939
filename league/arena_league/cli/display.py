"""Output of leaderboards and standings: in the terminal, live or in full, and as JSON or CSV."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from arena.cli.output import check_outputs, console, print_json, printable, say, table
from arena.cli.seats import print_by_seat
from arena.formats.spreadsheets import write_csv
from arena.progress import watching_progress
from arena_league.leaderboard import (
    Leaderboard,
    Standing,
    Standings,
    TidyRows,
    TournamentTable,
    exploit_columns,
    format_best,
    format_elo,
    format_filled,
    format_return,
    format_weight,
)

LIVE_ROWS, EXPLOIT_ROWS = 8, 12
QUIET_SECONDS = 5  # in a log, a round that takes longer gets a line this often
STARTING = "Starting. The first run of a game compiles its kernels, which takes a little while."


class _Count(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A whole number, which may be written as 2e6 or 2_000_000."""

    name = "integer"

    def convert(self, value: Any, param: Any, ctx: Any) -> int:
        if not (number := click.FLOAT.convert(value, param, ctx)).is_integer():
            self.fail(f"{value!r} is not a whole number.", param, ctx)
        return int(number)


COUNT = _Count()


def _writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a path whose folder is missing, before the work is done and not after it."""
    if path and not os.path.isdir(path.parent):
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


_csv_flag = click.option(
    "--csv",
    "csv_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_writable,
    help="Also write the table to this file, for a spreadsheet.",
)


def csv_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--csv`, whose file is checked before the command does its work."""

    @wraps(command)
    def checked(**options: object) -> None:
        check_outputs("csv_file")
        command(**options)

    return _csv_flag(checked)


def print_result(board: Leaderboard, as_json: bool, csv_file: Path | None = None) -> None:
    """Print a table and, if asked, save it."""
    if csv_file:
        write_csv(csv_file, [field.name for field in fields(Standing)], map(astuple, board.members))
    if as_json:
        print_json(board.to_json())
    elif isinstance(board, Standings):
        print_standings(board)
    else:
        print_leaderboard(board)


def print_rows(data: TidyRows, as_json: bool, csv_file: Path | None) -> None:
    """Print tidy rows or, if they are to be saved and JSON is not asked for, only save them."""
    cells = [[row[column] for column in data.columns] for row in data.rows]
    if csv_file:
        write_csv(csv_file, data.columns, cells)
    if as_json:
        print_json(data.to_json())
    elif csv_file:
        say(f"Wrote {len(cells):,} rows to {csv_file}.")
    else:  # there may be too many for a drawn table
        texts = [list(data.columns), *([_cell(each) for each in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts))


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)


def print_standings(standings: Standings) -> None:
    """Print a run's whole table, and a line that sums the run up."""
    print_leaderboard(replace(standings, warnings=[]))
    _print_exploits(standings)
    rounds = "1 round" if standings.rounds == 1 else f"{standings.rounds} rounds"
    say(
        f"{rounds}, {standings.steps:,} steps, {_format_seconds(standings.seconds)}. "
        f"Best: {format_best(standings)}{_exploitability(standings)}."
    )
    for warning in standings.warnings:  # last, where they will be read
        say(f"Warning: {warning['message']}")


def _print_exploits(standings: Standings) -> None:
    """Print what the exploiters' last snapshots found, and a count of all the holes."""
    if not standings.exploits:
        return
    columns = exploit_columns(standings.exploits[-EXPLOIT_ROWS:])
    names = columns.keys() & {"exploiter", "copied from", "target"}
    say("")
    console().print(table(list(columns), zip(*columns.values(), strict=True), left=len(names)))
    holes = Counter(each["hole"] for each in standings.exploits)
    say(f"\nHoles that exploiters found: {holes['closed']} closed, {holes['open']} still open.")


def print_leaderboard(board: Leaderboard) -> None:
    """Print every player, the warnings, and the seats' advantages."""
    console().print(_leaderboard(board.members))
    say("")
    if isinstance(board, TournamentTable):
        print_by_seat(board.by_seat)
        say("")
    if filled := format_filled(board):
        say(filled)
    for warning in board.warnings:
        say(warning["message"])
    for seat in board.seat_advantage:
        interval = f"{seat['low']:+.0f} to {seat['high']:+.0f}"
        say(f"Playing as team {seat['team']} is worth {seat['elo']:+.0f} Elo ({interval}).")


@contextmanager
def showing_progress() -> Iterator[Callable[[Standings], None]]:
    """Yield a function that shows each round on stderr: live on a terminal, else as a line."""
    screen = console(stderr=True)
    if screen.is_interactive:
        spinner = Spinner("dots", STARTING)
        with (
            Live(spinner, console=screen, transient=True, redirect_stdout=False) as live,
            watching_progress(lambda doing: spinner.update(text=Text(printable(doing))), every=0.5),
        ):
            yield lambda standings: live.update(Group(_panel(standings), spinner), refresh=True)
        return
    say(STARTING, stderr=True)
    with watching_progress(lambda doing: say(doing, stderr=True), every=QUIET_SECONDS) as restart:

        def show(standings: Standings) -> None:
            restart()
            say(f"{_status(standings)}; {_leader(standings)}", stderr=True)

        yield show


def _panel(standings: Standings) -> Group:
    return Group(
        Text(printable(f"{standings.game} in {standings.folder}"), style="bold"),
        ProgressBar(total=1, completed=_share_done(standings), width=60),
        Text(f"\n{_status(standings)}\n"),
        _leaderboard(standings.members[:LIVE_ROWS]),
    )


def _leaderboard(members: Sequence[Standing]) -> Table:
    """Return the members as a table, without the columns that would be empty."""
    several_groups = len({member.group for member in members if member.elo is not None}) > 1
    by_return = all(member.elo is None for member in members)
    words = {
        "member": [member.name + " (live)" * member.live for member in members],
        "kind": [member.kind if member.hash else "" for member in members],
        "role": [member.role or "" for member in members],
    }
    numbers = {
        "group": [str(member.group) * several_groups for member in members],
        "Elo": ["" if by_return else format_elo(member) for member in members],
        "mean return": [format_return(m) * by_return for m in members],
        "95% interval": [_interval(member, by_return=by_return) for member in members],
        "welfare": [
            f"{m.welfare:.2f}" if by_return and m.welfare is not None else "" for m in members
        ],
        "games": [str(member.games) for member in members],
        "Nash": [format_weight(m.nash, m.nash_low, m.nash_high) for m in members],
        "alpha-rank": [
            format_weight(m.alpha_rank, m.alpha_rank_low, m.alpha_rank_high) for m in members
        ],
    }
    columns = {heading: cells for heading, cells in (words | numbers).items() if any(cells)}
    rows = zip(*columns.values(), strict=True)
    return table(list(columns), rows, left=len(columns.keys() & words.keys()))


def _interval(member: Standing, *, by_return: bool) -> str:
    if by_return and member.return_low is not None:
        return f"{member.return_low:.2f} to {member.return_high:.2f}"
    return f"{member.low:.0f} to {member.high:.0f}" if member.low != member.high else ""


def _leader(standings: Standings) -> str:
    top = standings.members[0]
    if not top.games:
        return "nobody is rated yet"
    rating = f"a return of {format_return(top)}" if top.elo is None else f"{format_elo(top)} Elo"
    return f"top: {top.name} at {rating}"


def _status(standings: Standings) -> str:
    done = _share_done(standings)
    left = _format_seconds(standings.seconds * (1 - done) / done) if done else "?"
    rate = standings.steps / standings.seconds
    stages = "".join(f", {name} at stage {stage}" for name, stage in standings.stages.items())
    facts = f"{rate:,.0f} steps/s, {left} left{_exploitability(standings)}{stages}"
    return f"round {standings.rounds}: {facts}"


def _exploitability(standings: Standings) -> str:
    known = standings.exploitability is not None
    return f", exploitability {standings.exploitability:.4f}" if known else ""


def _share_done(standings: Standings) -> float:
    used = {"minutes": standings.seconds / 60, "rounds": standings.rounds, "steps": standings.steps}
    shares = (used[unit] / limit for unit, limit in standings.budget.items() if limit)
    return float(min(1.0, max(shares, default=0.0)))


def _format_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
