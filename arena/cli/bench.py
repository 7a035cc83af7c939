"""`arena bench`."""

import click

from arena.api import load_game
from arena.cli.output import json_option, print_json, say
from arena.engine.bench import steps_per_second
from arena.engine.cpu import current_threads
from arena.errors import ArenaError
from arena.play.series import batch_of


@click.command()
@click.argument("game")
@click.option("--batch", type=int, help="Games stepped together.  [default: 4096; foreign: 128]")
@click.option("--seconds", default=2.0, show_default=True, help="How long to measure.")
@json_option
def bench(game: str, batch: int | None, seconds: float, as_json: bool) -> None:
    """Measure random legal steps a second, with observations, masks and auto-reset."""
    if not 0 < seconds <= 3600:
        raise ArenaError(f"--seconds must be above 0 and at most 3600, not {seconds}.")
    loaded = load_game(game)
    batch = 2 * batch_of(loaded) if batch is None else batch
    rate = steps_per_second(loaded, batch, seconds)
    threads = current_threads()
    if as_json:
        print_json({"game": game, "batch": batch, "threads": threads, "steps_per_second": rate})
    else:
        say(f"{game}: {rate:,.0f} steps a second (batch {batch:,}, {threads} threads)")
