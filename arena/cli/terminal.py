"""Games as text: watching them, and playing by typing."""

import sys
from collections.abc import Iterator

import click

from arena.cli.output import printable, say
from arena.contracts.game import AnyGame
from arena.contracts.view import View
from arena.viewer.playlists import GameFrames
from arena.viewer.text import last_move, status_line
from arena.viewer.views import action_name


class QuitError(BaseException):
    """The person has had enough. Like an interrupt, it is no player's fault."""


def narrate(game: AnyGame, view: View, batch: Iterator[list[GameFrames]]) -> list[GameFrames]:
    """Print each step of the first game as it is played."""
    told = 0
    for games in batch:
        shown = games[0]
        if not told:
            say(", ".join(f"seat {seat}: {name}" for seat, name in enumerate(shown.players)))
        for frame in shown.frames[told:]:
            move = last_move(game, shown, frame)
            say("\n" + f"{move}\n" * bool(move) + view.text(frame.scene))
            if frame.scores is not None:
                say(status_line(game, shown, frame) + "\n")
        told = len(shown.frames)
    return games


def ask(game: AnyGame, view: View, seat: int, choices: tuple[int, ...]) -> int:
    """Ask until the answer is a legal action: its number, its name or its key."""
    names = {action_name(game, seat, action): action for action in choices}
    spellings = {str(action): action for action in choices} | {
        n.lower(): a for n, a in names.items()
    }
    spellings = {key: a for key, a in view.keys.items() if a in choices} | spellings
    while True:
        click.echo(printable(f"Seat {seat}, your move ({' '.join(names)}; q quits): "), nl=False)
        line = sys.stdin.readline()
        if (answer := line.strip().strip("\ufeff").lower()) in spellings:
            return spellings[answer]
        if not line or answer in ("q", "quit"):
            raise QuitError
        say(f"'{answer:.40}' is not a legal move here.")
