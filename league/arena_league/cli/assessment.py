"""The commands that assess players: `rate`, `tournament` and `exploit`."""

from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

import click

import arena_league
from arena.cli.output import console, json_option, print_json, say, showing_work, table
from arena_league.cli.display import csv_option, print_result

CURVE_SHOWN = 10  # the fewest points that a printed curve is thinned to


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
@click.option("--minutes", default=1.0, show_default=True, help="That each response trains for.")
@click.option("--steps", type=int, help="That each response trains for, in place of --minutes.")
@click.option("--seed", default=0, show_default=True, help="The first seed of the responses.")
@click.option("--seeds", default=1, show_default=True, help="How many seeds to train responses on.")
@click.option("--agent", metavar="NAME", help="That trains the responses.  [default: ppo]")
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a setting, such as agent.width=256, or weight a term, as rewards.TERM=0.5.",
)
@click.option(
    "--out",
    metavar="RUN",
    type=click.Path(path_type=Path),
    help="Keep the responses as a run, whose best is the strongest.",
)
@json_option
def exploit(game: str, player: str, settings: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Measure what a best response gains against PLAYER, on average over the seats.

    A small game is walked in full, and the figure is exact. In a larger one, responses are trained
    from fresh weights and from PLAYER's own, and the strongest gives a lower bound.
    """
    from arena_league.scenario.overrides import parse_setting  # slow to import

    changes = dict(map(parse_setting, settings))
    with showing_work("Looking for the best response"):
        found = arena_league.exploit(game, player, settings=changes, **given)
    if as_json:
        print_json(found.to_json())
        return
    if found.method == "trained":
        _print_responses(found.responses)
        say(
            f"Exploitability: at least {found.exploitability:.4f} "
            f"(95% interval {found.low:.4f} to {found.high:.4f})."
        )
        if found.score is not None:
            say(f"The strongest response scored {found.score:.3f} in {found.games:,} new games.")
        say("This is a lower bound: a better response than the trained one may gain more.")
    else:
        how = "exact" if found.exact else "estimated from samples of the player's moves"
        say(f"Exploitability: {found.exploitability:.6f} ({how}).")
    side = "team" if found.method == "trained" else "seat"
    say(f"Gain in each {side}: {', '.join(f'{gain:.4f}' for gain in found.gains)}.")
    if found.folder:
        say(f"The responses are in {found.folder}, which as a PLAYER is the strongest.")


def _print_responses(responses: list[dict[str, Any]]) -> None:
    """Print a row for each response, and the curve of each that was strongest."""
    one_role = len({role for each in responses for role in each["roles"]}) == 1
    rows = [
        [
            each["name"],
            each["agent"],
            ", ".join("yes" if one_role else role for role in each["strongest_in"]),
            f"{each['steps']:,}",
            f"{each['gain']:.4f}",
        ]
        for each in responses
    ]
    console().print(table(["response", "agent", "strongest", "steps", "gain"], rows, left=3))
    for each in responses:
        if each["strongest_in"] and (gains := [point["gain"] for point in each["curve"]]):
            shown = gains[:: -max(1, len(gains) // CURVE_SHOWN)][::-1]
            say(f"\nGain of {each['name']} as it trained: {' '.join(f'{g:z.2f}' for g in shown)}")
            if _still_rising(gains):
                say("It had not levelled off, so train it for longer.")
    say("")


def _still_rising(curve: list[float]) -> bool:
    """Return whether the last quarter of a curve holds a tenth of its rise, and more than noise."""
    if (size := len(curve) // 4) < 2:
        return False
    before, last = curve[-2 * size : -size], curve[-size:]
    noise = median(abs(b - a) for a, b in pairwise(before + last))
    return fmean(last) - fmean(before) > max(2 * noise, (fmean(last) - min(curve)) / 10)
