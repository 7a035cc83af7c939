"""The command `arena balance`."""

from pathlib import Path
from typing import Any

import click

import arena_league
from arena.cli.output import console, json_option, print_json, say, showing_work, table
from arena_league.balancing.tables import notes_of, tables_of

MOST_ACTIONS = 24


@click.command()
@click.argument("game")
@click.argument("player")
@click.option("--games", default=1000, show_default=True, help="Of the player against itself.")
@click.option("--by", metavar="FIELD", help="Split the scores by a field of the game's state.")
@click.option(
    "--against", type=(str, str), metavar="GAME PLAYER", help="A second rule set, to set beside it."
)
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same games.")
@click.option("--opening", type=int, help="Random steps that open each game, as in `match`.")
@click.option(
    "--out",
    metavar="FILE.html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a page.",
)
@json_option
def balance(game: str, player: str, as_json: bool, **given: Any) -> None:
    """Play PLAYER against itself, and show which seats and actions the game favours."""
    with showing_work("Playing"):
        report = arena_league.balance(game, player, **given).to_json()
    if given["out"]:
        say(f"Wrote {given['out']}.", stderr=True)
    if as_json:
        print_json(report)
        return
    for note in notes_of(report):
        say(note)
    for each in tables_of(report, MOST_ACTIONS):
        say(f"\n{each.title}. {each.note}")
        console().print(table(each.headings, each.rows))
