"""The command that measures how fast a game simulates: `arena bench`."""

import click

from arena.arrays import Device
from arena.cli.output import device_option, json_option, print_json, say
from arena.contracts.game import AnyGame, ForeignGame
from arena.engine.bench import steps_per_second
from arena.engine.cpu import current_threads
from arena.engine.devices import choose_device, naming_memory
from arena.engine.layout import slot_dtype
from arena.engine.trial import check_on_first_use
from arena.errors import ArenaError
from arena.play.match import batch_size_for
from arena.plugins.loading import load_game

# The default size of a batch: it fits a CPU's cache, or keeps every core of a large GPU busy.
CPU_BYTES, GPU_BYTES = 1 << 23, 1 << 30


@click.command()
@click.argument("game")
@click.option(
    "--batch", type=int, help="Games stepped together.  [default: to suit the game and the device]"
)
@click.option("--seconds", default=2.0, show_default=True, help="How long to measure.")
@device_option
@json_option
def bench(game: str, batch: int | None, seconds: float, device: str, as_json: bool) -> None:
    """Measure random legal steps a second, with observations, masks and auto-reset."""
    if not 0 < seconds <= 3600:
        raise ArenaError(f"--seconds must be above 0 and at most 3600, not {seconds}.")
    check_on_first_use(loaded := load_game(game))
    chosen, threads = choose_device(device, loaded), current_threads()
    batch = _default_batch_size(loaded, chosen) if batch is None else batch
    with naming_memory(f"Lower --batch from {batch:,}."):
        rate = steps_per_second(loaded, batch, seconds, chosen)
    if as_json:
        setup = {"game": game, "batch": batch, "device": chosen.name, "threads": threads}
        print_json(setup | {"steps_per_second": rate})
    else:
        where = chosen.name if chosen.is_gpu else f"{threads} threads"
        say(f"{game}: {rate:,.0f} steps a second (batch {batch:,}, {where})")


def _default_batch_size(game: AnyGame, device: Device) -> int:
    if isinstance(game, ForeignGame):
        return 2 * batch_size_for(game)
    size = slot_dtype(game).itemsize
    return (
        max(1, GPU_BYTES // size)
        if device.is_gpu
        else min(max(CPU_BYTES // size, 256 // game.spec.crowding, 8), 16_384)
    )
