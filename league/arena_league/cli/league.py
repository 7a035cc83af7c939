"""The `arena league` commands: `run`, `resume`, `standings`, `history`, `payoffs` and `report`."""

import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import arena_league
from arena.cli.output import device_option, json_option, say
from arena.plugins.suggestions import command_line
from arena_league import api
from arena_league.cli.display import COUNT, csv_option, print_result, print_rows, showing_progress
from arena_league.leaderboard import Standings
from arena_league.scenario.overrides import parse_setting

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `run` and `resume` share."""
    options = [
        click.option(
            "--set",
            "changes",
            metavar="KEY=VALUE",
            multiple=True,
            help="Change a key of the scenario.",
        ),
        device_option,
        click.option(
            "--workers",
            type=int,
            help="Run jobs in this many processes.  [default: 1; on Ray, all that fit]",
        ),
        click.option("--ray", metavar="ADDRESS", help="Run jobs on Ray. `local` starts a cluster."),
        click.option(
            "--allow-programs", is_flag=True, help="Let anchors such as uci start programs."
        ),
        click.option("--tensorboard", is_flag=True, help="Also log each round to DIR/tensorboard."),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def league() -> None:
    """Train a league, resume it, or show its table."""


@league.command()
@click.argument("scenario", required=False)
@click.option(
    "--from",
    "from_run",
    metavar="RUN",
    type=click.Path(path_type=Path),
    help="Start the learners from this run's weights, with its best as an anchor.",
)
@click.option(
    "--out", metavar="DIR", type=click.Path(path_type=Path), help="[default: a new folder in runs/]"
)
@click.option("--seed", type=int, help="Replaces the scenario's seed.")
@click.option("--minutes", type=float, help="Stop after this long, compilation aside.")
@click.option("--rounds", type=int, help="Stop after this many rounds. Such a run is reproducible.")
@click.option(
    "--steps", type=COUNT, help="Stop after this many steps, such as 2e6. Reproducible too."
)
@training_options
def run(scenario: str | None, changes: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Train a league. SCENARIO is a shipped name, a TOML file, or any game.

    With --from, SCENARIO is by default that run's own.
    """
    settings = dict(map(parse_setting, changes))
    _train(partial(api.run, scenario, settings=settings, **options), as_json)


@league.command()
@folder_argument
@click.option("--minutes", type=float, help="Train for this many more minutes.")
@click.option("--rounds", type=int, help="Train until the run has this many rounds in all.")
@click.option("--steps", type=COUNT, help="Train until the run has this many steps in all.")
@training_options
def resume(folder: Path, changes: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Carry on from the last finished round, by default to the end of the run's budget.

    --set may change `threads`, `gpus`, `retention`, an agent's `learning_rate`, and the settings
    that decide how much memory it takes.
    """
    settings = dict(map(parse_setting, changes))
    _train(partial(api.resume, folder, settings=settings, **options), as_json, folder)


@league.command()
@folder_argument
@csv_option
@json_option
def standings(folder: Path, csv_file: Path | None, as_json: bool) -> None:
    """Show the table of a run, even while it trains."""
    print_result(api.standings(folder), as_json, csv_file)


@league.command()
@folder_argument
@csv_option
@json_option
def history(folder: Path, csv_file: Path | None, as_json: bool) -> None:
    """Show each learner's metrics by round, one value a row."""
    print_rows(arena_league.history(folder), as_json, csv_file)


@league.command()
@folder_argument
@csv_option
@json_option
def payoffs(folder: Path, csv_file: Path | None, as_json: bool) -> None:
    """Show the results of the evaluation games, for each pair of members in each seat."""
    print_rows(arena_league.payoffs(folder), as_json, csv_file)


@league.command()
@folder_argument
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="[default: DIR/report.html]",
)
def report(folder: Path, out: Path | None) -> None:
    """Write one HTML page that shows the whole run, and works offline."""
    say(f"Wrote {arena_league.report(folder, out)}")


def _train(start: Callable[..., Standings], as_json: bool, folder: Path | None = None) -> None:
    """Train with a live display, then print the table. If interrupted, say how to resume."""
    played = False
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with showing_progress() as show:

            def on_round(table: Standings) -> None:
                nonlocal folder, played
                folder, played = table.folder, True
                show(table)

            final = start(on_round=on_round)
    except KeyboardInterrupt:
        if folder:
            say(f"To carry on: {command_line('league', 'resume', folder)}", stderr=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
    print_result(final, as_json)
    if not played:
        say(
            "The run has used its budget. To train on, give --minutes, more --rounds or --steps.",
            stderr=True,
        )
    elif not as_json:
        run = final.folder
        say(f"\nThe run is in {run}. Next:\n", stderr=True)
        say(f"  {command_line('watch', run)}", stderr=True)
        say(f"  {command_line('play', final.game, run)}", stderr=True)
        say(f"  {command_line('league', 'report', run)}", stderr=True)
