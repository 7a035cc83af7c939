"""The standings in a terminal: live while a league runs, and in full at its end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from arena.cli.output import console, printable, say, table
from arena_league.table import Standing, Standings

LIVE_ROWS = 8
STARTING = "Starting. The first run of a game compiles its kernels, which takes a little while."


def print_standings(standings: Standings) -> None:
    """The whole table, and what it adds up to."""
    console().print(_leaderboard(standings.members))
    say("")
    if any(member.bound for member in standings.members):
        say("> and < mark a member that won or lost every game: its rating is only a bound.")
    for seat in standings.seat_advantage:
        interval = f"{seat['low']:+.0f} to {seat['high']:+.0f}"
        say(f"Playing as team {seat['team']} is worth {seat['elo']:+.0f} Elo ({interval}).")
    best = ", ".join(dict.fromkeys(each["name"] for each in standings.best)) or "none yet"
    say(
        f"{standings.rounds} rounds, {standings.steps:,} steps, {_clock(standings.seconds)}. "
        f"Best: {best}."
    )


@contextmanager
def showing_progress() -> Iterator[Callable[[Standings], None]]:
    """A function that shows each round on stderr: in place on a terminal, else a line each."""
    screen = console(stderr=True)
    if not screen.is_interactive:
        say(STARTING, stderr=True)
        yield lambda standings: say(f"{_status(standings)}; {_leader(standings)}", stderr=True)
        return
    waiting = Spinner("dots", STARTING)
    with Live(waiting, console=screen, transient=True, redirect_stdout=False) as live:
        yield lambda standings: live.update(_panel(standings), refresh=True)


def _panel(standings: Standings) -> Group:
    return Group(
        Text(printable(f"{standings.game} in {standings.folder}"), style="bold"),
        ProgressBar(total=1, completed=_share_done(standings), width=60),
        Text(f"\n{_status(standings)}\n"),
        _leaderboard(standings.members[:LIVE_ROWS]),
    )


def _leaderboard(members: Sequence[Standing]) -> Table:
    rows = [
        [
            member.name + " (live)" * member.live,
            member.kind,
            _elo(member),
            f"{member.low:.0f} to {member.high:.0f}" if member.low != member.high else "",
            member.games,
        ]
        for member in members
    ]
    return table(["member", "kind", "Elo", "95% interval", "games"], rows, left=2)


def _elo(member: Standing) -> str:
    if member.elo is None:
        return "unrated"
    fixed = member.low == member.high
    return {"lower": "> ", "upper": "< "}.get(
        "" if fixed else member.bound or "", ""
    ) + f"{member.elo:.0f}"


def _leader(standings: Standings) -> str:
    return f"top: {standings.members[0].name} at {_elo(standings.members[0])} Elo"


def _status(standings: Standings) -> str:
    done = _share_done(standings)
    left = _clock(standings.seconds * (1 - done) / done) if done else "?"
    rate = standings.steps / standings.seconds
    return f"round {standings.rounds}: {rate:,.0f} steps/s, {left} left"


def _share_done(standings: Standings) -> float:
    minutes, rounds = standings.budget["minutes"], standings.budget["rounds"]
    by_time = standings.seconds / 60 / minutes if minutes else 0.0
    return min(1.0, max(by_time, standings.rounds / rounds if rounds else 0.0))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
