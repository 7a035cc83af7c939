"""`arena export`."""

from pathlib import Path

import click

from arena import api
from arena.cli.output import say


@click.command()
@click.argument("player")
@click.option(
    "--out", metavar="FILE", required=True, type=click.Path(dir_okay=False, path_type=Path)
)
def export(player: str, out: Path) -> None:
    """Write a trained PLAYER to one file: ONNX if FILE ends in .onnx, or else a snapshot."""
    api.export(player, out)
    say(f"Wrote {out}.")
