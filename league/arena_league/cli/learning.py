"""The commands that judge how a player adapts: `tasks` and `regret`."""

from pathlib import Path
from typing import Any

import click

import arena_league
from arena.cli.output import check_outputs, console, json_option, print_json, say, table

seed_option = click.option(
    "--seed", default=0, show_default=True, help="The same seed plays the same games."
)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--count", default=500, show_default=True, help="How many held-out tasks.")
@click.option("--games", default=8, show_default=True, help="On each task.")
@click.option("--mastery", default=0.75, show_default=True, help="The mean score that masters one.")
@seed_option
@click.option("--save", metavar="DIR", help="Keep a replay of the first run on each task.")
@json_option
def tasks(runs: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Judge runs on tasks that they never trained on, grouped by their teachers."""
    check_outputs("save")
    report = arena_league.tasks(runs, **given)
    if as_json:
        print_json(report.to_json())
        return
    rows = [
        [
            *(each["teacher"].partition(",")[0], len(each["runs"]), f"{each['mastered']:.1%}"),
            f"{each['low']:.1%} to {each['high']:.1%}",
            " ".join(f"{value:.2f}" for value in each["percentiles"]),
        ]
        for each in report.teachers
    ]
    console().print(
        table(["teacher", "runs", "mastered", "95% interval", "percentiles 0 to 50"], rows)
    )
    for each in report.teachers:
        measures = [
            f"{name.replace('_', ' ')} {value:.2f}"
            for name, value in each.get("lifelong", {}).items()
            if isinstance(value, float)
        ]
        if measures:
            say(f"{each['teacher']}: {', '.join(measures)}")


@click.command()
@click.argument("game")
@click.argument("player")
@click.argument("opponent", default="random")
@click.option("--games", default=100, show_default=True, help="To average over.")
@seed_option
@json_option
def regret(game: str, player: str, opponent: str, as_json: bool, **given: Any) -> None:
    """Measure PLAYER's regret in a repeated game, beside that of Hedge on the same rewards."""
    report = arena_league.regret(game, player, opponent, **given)
    if as_json:
        print_json(report.to_json())
        return
    shown = sorted({max(len(report.regret) >> halvings, 1) for halvings in range(4)})
    rows = [[n, f"{report.regret[n - 1]:.2f}", f"{report.hedge[n - 1]:.2f}"] for n in shown]
    console().print(table(["rounds", "regret", "Hedge's"], rows, left=0))
    if report.slope is not None:
        say(f"Its regret grows as the rounds to the power {report.slope:.2f}.")
