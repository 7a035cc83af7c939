"""The commands that assess players and runs: `rate`, `tournament`, `exploit` and `compare`."""

from pathlib import Path
from typing import Any, Literal

import click

import arena_league
from arena.cli.output import console, json_option, print_json, say, table
from arena_league.cli.display import csv_option, print_result

SCALES = {
    "cross-play": "points against the best of every other run",
    "anchors": "points against the anchors",
    "exploitability": "exploitability, with its sign turned",
    "return": "the mean return of one seat",
}
DECISIONS = {
    "better": "the first set is better; no more seeds are needed",
    "worse": "the second set is better; no more seeds are needed",
    "equal": "no difference was found, and it is time to stop; that does not prove them equal",
    "more_seeds": "more seeds are needed; look again with {seeds_wanted} on each side",
}


@click.command()
@click.argument("file", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--anchor", metavar="NAME", help="The player at 0 Elo.  [default: the mean]")
@click.option("--no-pairs", is_flag=True, help="Do not look for openings played from both sides.")
@csv_option
@json_option
def rate(
    file: tuple[Path, ...], anchor: str | None, no_pairs: bool, csv_file: Path | None, as_json: bool
) -> None:
    """Rate the players of PGN files, or of tables with the columns first, second and result.

    The columns may be called White, Black and Result. A result is 1-0, 0-1 or 1/2-1/2, or the
    first player's points: 1, 0 or 0.5. The FILE - is the standard input.
    """
    print_result(arena_league.rate(file, anchor=anchor, pairs=not no_pairs), as_json, csv_file)


@click.command()
@click.argument("game")
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option("--games", default=200, show_default=True, help="For each table of players.")
@click.option("--gauntlet", is_flag=True, help="The others meet only the first player.")
@click.option("--margin", is_flag=True, help="Rate by the size of each lead, as poker needs.")
@click.option("--anchor", metavar="PLAYER", help="At 0 Elo.  [default: random, or the last]")
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same games.")
@click.option("--opening", type=int, help="Random steps that open each game, as in `match`.")
@csv_option
@json_option
def tournament(
    game: str,
    players: tuple[str, ...],
    games: int,
    gauntlet: bool,
    margin: bool,
    anchor: str | None,
    seed: int,
    opening: int | None,
    csv_file: Path | None,
    as_json: bool,
) -> None:
    """Play a round robin among any players, and rate them."""
    board = arena_league.tournament(
        game,
        players,
        games=games,
        gauntlet=gauntlet,
        margin=margin,
        anchor=anchor,
        seed=seed,
        opening=opening,
    )
    print_result(board, as_json, csv_file)


@click.command()
@click.argument("game")
@click.argument("player")
@click.option(
    "--method",
    type=click.Choice(["auto", "exact", "trained"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto is exact where the game is small enough.",
)
@click.option("--minutes", default=1.0, show_default=True, help="For training a response.")
@click.option("--seed", default=0, show_default=True, help="For training a response.")
@json_option
def exploit(
    game: str,
    player: str,
    method: Literal["auto", "exact", "trained"],
    minutes: float,
    seed: int,
    as_json: bool,
) -> None:
    """Measure what a best response gains against PLAYER, on average over the seats.

    A small game is walked in full, and the figure is exact. In a larger one PPO learns a response,
    and the figure is only a lower bound.
    """
    with console(stderr=True).status("Looking for the best response"):
        found = arena_league.exploit(game, player, method=method, minutes=minutes, seed=seed)
    if as_json:
        print_json(found.to_json())
        return
    if found.method == "trained":
        say(
            f"Exploitability: at least {found.exploitability:.4f} "
            f"(95% interval {found.low:.4f} to {found.high:.4f})."
        )
        say("This is a lower bound: a better response than the trained one may gain more.")
    else:
        how = "exact" if found.exact else "estimated from samples of the player's moves"
        say(f"Exploitability: {found.exploitability:.6f} ({how}).")
    side = "team" if found.method == "trained" else "seat"
    say(f"Gain in each {side}: {', '.join(f'{gain:.4f}' for gain in found.gains)}.")


class TwoListsCommand(click.Command):
    """Lets `--against` take every folder up to the next option, as a shell's `*` gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded, against = list[str](), False
        for word in args:
            if word.startswith("-"):
                against = word.partition("=")[0] == "--against"
            elif against and expanded[-1] != "--against":
                expanded.append("--against")
            expanded.append(word)
        return super().parse_args(ctx, expanded)


@click.command(cls=TwoListsCommand)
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
@click.option("--seed", default=0, show_default=True, help="Of the games and of AdaStop's test.")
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

    By default each run's best is scored against the best of all the other runs. A game of
    one team, and a league that goes by return, is scored by its mean return.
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
    for warning in found.warnings:
        say(warning["message"])


def _interval(interval: dict[str, Any]) -> str:
    if interval["low"] is None:
        return f"{interval['value']:.4f} (one run gives no interval)"
    return f"{interval['value']:.4f} ({interval['low']:.4f} to {interval['high']:.4f})"
