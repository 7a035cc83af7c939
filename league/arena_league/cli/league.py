"""`arena league`."""

import shlex
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from arena import load_game
from arena.cli.output import json_option, say
from arena_league import api
from arena_league.cli.display import showing_progress
from arena_league.cli.reporting import csv_option, report
from arena_league.scenario.changing import parse_setting
from arena_league.table import Standings

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))


@click.group()
def league() -> None:
    """Train a league, resume it, or show its table."""


@league.command()
@click.argument("scenario")
@click.option(
    "--out", metavar="DIR", type=click.Path(path_type=Path), help="[default: a new folder in runs/]"
)
@click.option("--seed", type=int, help="Replaces the scenario's seed.")
@click.option("--minutes", type=float, help="Stop after this long, compilation aside.")
@click.option("--rounds", type=int, help="Stop after this many rounds. Such a run is reproducible.")
@click.option(
    "--set", "changes", metavar="KEY=VALUE", multiple=True, help="Change a key of the scenario."
)
@json_option
def run(
    scenario: str,
    out: Path | None,
    seed: int | None,
    minutes: float | None,
    rounds: int | None,
    changes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Train a league. SCENARIO is a shipped name, a TOML file, or any game."""
    settings = dict(map(parse_setting, changes))
    _train(
        partial(
            api.run, scenario, out=out, seed=seed, minutes=minutes, rounds=rounds, settings=settings
        ),
        as_json,
    )


@league.command()
@folder_argument
@click.option("--minutes", type=float, help="Train for this many more minutes.")
@click.option("--rounds", type=int, help="Train until the run has this many rounds in all.")
@json_option
def resume(folder: Path, minutes: float | None, rounds: int | None, as_json: bool) -> None:
    """Carry on from the last finished round, by default to the end of the run's budget."""
    _train(partial(api.resume, folder, minutes=minutes, rounds=rounds), as_json)


@league.command()
@folder_argument
@csv_option
@json_option
def standings(folder: Path, csv_file: Path | None, as_json: bool) -> None:
    """Show the table of a run, even while it trains."""
    report(api.standings(folder), as_json, csv_file)


def _train(start: Callable[..., Standings], as_json: bool) -> None:
    latest: list[Standings] = []
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with showing_progress() as show:

            def on_round(table: Standings) -> None:
                latest[:] = [table]
                show(table)

            final = start(on_round=on_round)
    except KeyboardInterrupt:
        for table in latest:
            say(f"To carry on: arena league resume {shlex.quote(str(table.folder))}", stderr=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
    report(final, as_json)
    if not latest:
        say(
            "The run has used its budget. To train on, give --minutes or more --rounds.",
            stderr=True,
        )
    elif not as_json:
        rivals = ["random"] * (load_game(final.game).spec.teams - 1)
        command = shlex.join(["arena", "match", final.game, str(final.folder), *rivals])
        say(f"The run is in {final.folder}. To test its best: {command}", stderr=True)
