"""The command `arena engine`: a player behind its game's text protocol."""

import pkgutil
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import click

from arena.contracts.game import Game
from arena.contracts.policy import Policy
from arena.errors import ArenaError
from arena.play.session import Session
from arena.plugins.loading import load_game, load_player


@click.command()
@click.argument("game")
@click.argument("player")
@click.option("--seed", default=0, show_default=True, help="Decides the player's random choices.")
def engine(game: str, player: str, seed: int) -> None:
    """Run PLAYER as an engine on stdin and stdout: UCI for chess, and GTP for Go.

    Give this command to a GUI or a match runner. Its clocks and limits replace the size of the
    player's default search. Options such as simulations=200 or seconds=1 still cap each move.
    """

    def load(**options: Any) -> tuple[Game, Policy]:
        loaded = load_game(game, **options)
        if not (isinstance(loaded, Game) and loaded.protocol):
            raise ArenaError(
                f"'{loaded.spec.name}' has no engine protocol, as chess has UCI and go has GTP. "
                "To play against a player, use `arena play`."
            )
        return loaded, load_player(loaded, player)

    send = partial(click.echo, file=sys.stdout)
    with redirect_stdout(sys.stderr):  # what a plugin prints must not reach the other program
        session = Session(player, load, seed)
        protocol: Any = session.game.protocol
        speak = pkgutil.resolve_name(protocol) if isinstance(protocol, str) else protocol
        speak(session, (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer), send)
