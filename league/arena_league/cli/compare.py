"""`arena compare`."""

from pathlib import Path
from typing import Any

import click

import arena_league
from arena.cli.output import console, json_option, print_json, say, table

SCALES = {
    "cross-play": "points against the best of every other run",
    "anchors": "points against the anchors",
    "exploitability": "exploitability, with its sign turned",
}
DECISIONS = {
    "better": "the first set is better; no more seeds are needed",
    "worse": "the second set is better; no more seeds are needed",
    "equal": "no difference was found, and it is time to stop; that does not prove them equal",
    "more_seeds": "more seeds are needed; look again with {seeds_wanted} on each side",
}


class TwoLists(click.Command):
    """Lets `--against` take every folder up to the next option, as a shell's `*` gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out, against = list[str](), False
        for word in args:
            if word.startswith("-"):
                against = word.partition("=")[0] == "--against"
            elif against and spelt_out[-1] != "--against":
                spelt_out.append("--against")
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


@click.command(cls=TwoLists)
@click.argument("runs", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--against",
    metavar="DIR...",
    multiple=True,
    required=True,
    type=click.Path(path_type=Path),
    help="The second set of runs.",
)
@click.option("--anchor", metavar="PLAYER", multiple=True, help="Score against these players.")
@click.option("--exploitability", is_flag=True, help="Score by exact exploitability.")
@click.option("--games", default=200, show_default=True, help="For each pair of players.")
@click.option("--seed", default=0, show_default=True, help="Of the games and the resampling.")
@json_option
def compare(
    runs: tuple[Path, ...],
    against: tuple[Path, ...],
    anchor: tuple[str, ...],
    exploitability: bool,
    games: int,
    seed: int,
    as_json: bool,
) -> None:
    """Compare two sets of runs, a seed each, and say whether more seeds are needed.

    By default each run's best is scored against the best of all the other runs.
    """
    found = arena_league.compare(
        runs, against, anchors=anchor, exploitability=exploitability, games=games, seed=seed
    )
    if as_json:
        print_json(found.to_json())
        return
    sides = {"first": found.first, "second": found.second}
    rows = [
        [name, run["folder"], run["game"], f"{run['score']:.4f}"]
        for name, side in sides.items()
        for run in side["runs"]
    ]
    console().print(table(["set", "run", "game", "score"], rows, left=3))
    say(f"\nA score is {SCALES[found.scale]}. Intervals are 95%.")
    for name, side in sides.items():
        say(f"Interquartile mean of the {name} set: {_interval(side['iqm'])}.")
    say(f"Chance that a first run beats a second: {_interval(found.probability_of_improvement)}.")
    for verdict in found.adastop:
        say(f"AdaStop on {verdict['game']}: {DECISIONS[verdict['decision']].format(**verdict)}.")


def _interval(figure: dict[str, Any]) -> str:
    if figure["low"] is None:
        return f"{figure['value']:.4f} (one run gives no interval)"
    return f"{figure['value']:.4f} ({figure['low']:.4f} to {figure['high']:.4f})"
