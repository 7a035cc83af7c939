"""`arena analyze`."""

from pathlib import Path

import click

from arena import api
from arena.cli.output import console, json_option, print_json, table
from arena.contracts.game import action_names
from arena.play.analysis import Analysis
from arena.plugins.loading import load_game

SHOWN = 7  # actions, the likeliest first


@click.command()
@click.argument("game")
@click.argument("player")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--seed", default=0, show_default=True, help="Decides the game's chance, if any.")
@json_option
def analyze(game: str, player: str, file: Path, seed: int, as_json: bool) -> None:
    """Show a player's action, probabilities and value for each position in FILE.

    A position is a line of actions from the start of the game, by number or by name, split by
    spaces. The line `start` is the opening position. Blank lines and # comments are skipped.
    """
    loaded = load_game(game)
    positions = api.analyze(loaded, player, file, seed=seed)
    if as_json:
        print_json({"positions": [position.to_json() for position in positions]})
        return
    rows = [_cells(position, action_names(loaded, position.seat)) for position in positions]
    console().print(table(["line", "seat", "action", "value", "probabilities"], rows, left=5))


def _cells(position: Analysis, names: tuple[str, ...]) -> list[object]:
    likeliest = sorted(zip(position.probabilities, names, strict=True), key=lambda each: -each[0])
    shares = [f"{name}: {share:.0%}" for share, name in likeliest[:SHOWN] if share >= 0.005]
    value = "" if position.value is None else f"{position.value:+.2f}"
    return [position.line, position.seat, names[position.action], value, "  ".join(shares)]
