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
from arena_league.table import Leaderboard, Standing, Standings
from arena_league.wording import best_of, elo_of

LIVE_ROWS = 8
STARTING = "Starting. The first run of a game compiles its kernels, which takes a little while."


def print_standings(standings: Standings) -> None:
    """The whole table, and what it adds up to."""
    print_leaderboard(standings)
    rounds = "1 round" if standings.rounds == 1 else f"{standings.rounds} rounds"
    say(
        f"{rounds}, {standings.steps:,} steps, {_clock(standings.seconds)}. "
        f"Best: {best_of(standings)}{_exploitability(standings)}."
    )


def print_leaderboard(board: Leaderboard) -> None:
    """Every player, the seats' advantages, and the warnings."""
    console().print(_leaderboard(board.members))
    say("")
    for warning in board.warnings:
        say(warning["message"])
    for seat in board.seat_advantage:
        interval = f"{seat['low']:+.0f} to {seat['high']:+.0f}"
        say(f"Playing as team {seat['team']} is worth {seat['elo']:+.0f} Elo ({interval}).")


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
    """Columns that would say nothing are left out."""
    several_groups = len({member.group for member in members if member.elo is not None}) > 1
    by_return = all(member.elo is None for member in members)
    words = {
        "member": [member.name + " (live)" * member.live for member in members],
        "kind": [member.kind if member.hash else "" for member in members],
        "role": [member.role or "" for member in members],
    }
    numbers = {
        "group": [str(member.group) * several_groups for member in members],
        "Elo": ["" if by_return else elo_of(member) for member in members],
        "mean return": [f"{m.mean_return or 0:.2f}" * by_return for m in members],
        "welfare": [f"{m.welfare or 0:.2f}" * by_return for m in members],
        "95% interval": [
            f"{m.low:.0f} to {m.high:.0f}" if m.low != m.high else "" for m in members
        ],
        "games": [str(member.games) for member in members],
        "Nash": [_share(member.nash) for member in members],
        "alpha-rank": [_share(member.alpha_rank) for member in members],
    }
    columns = {heading: cells for heading, cells in (words | numbers).items() if any(cells)}
    rows = zip(*columns.values(), strict=True)
    return table(list(columns), rows, left=len(columns.keys() & words.keys()))


def _share(weight: float | None) -> str:
    return f"{weight:.0%}" if weight and weight >= 0.005 else ""


def _leader(standings: Standings) -> str:
    top = standings.members[0]
    worth = f"a return of {top.mean_return or 0:.2f}" if top.elo is None else f"{elo_of(top)} Elo"
    return f"top: {top.name} at {worth}"


def _status(standings: Standings) -> str:
    done = _share_done(standings)
    left = _clock(standings.seconds * (1 - done) / done) if done else "?"
    rate = standings.steps / standings.seconds
    stages = "".join(f", {name} at stage {stage}" for name, stage in standings.stages.items())
    facts = f"{rate:,.0f} steps/s, {left} left{_exploitability(standings)}{stages}"
    return f"round {standings.rounds}: {facts}"


def _exploitability(standings: Standings) -> str:
    known = standings.exploitability is not None
    return f", exploitability {standings.exploitability:.4f}" if known else ""


def _share_done(standings: Standings) -> float:
    minutes, rounds = standings.budget["minutes"], standings.budget["rounds"]
    by_time = standings.seconds / 60 / minutes if minutes else 0.0
    return min(1.0, max(by_time, standings.rounds / rounds if rounds else 0.0))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
