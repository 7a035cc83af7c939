"""`arena rate` and `arena tournament`."""

import os
from pathlib import Path

import click

import arena_league
from arena import ArenaError
from arena.cli.output import json_option
from arena_league.cli.boards import csv_option, present


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--anchor", metavar="NAME", help="The player at 0 Elo.  [default: the mean]")
@csv_option
@json_option
def rate(file: Path, anchor: str | None, csv_file: Path | None, as_json: bool) -> None:
    """Rate the players of a PGN file, or of a table with the columns first, second and result.

    The columns may be called White, Black and Result. A result is 1-0, 0-1 or 1/2-1/2, or the
    first player's points: 1, 0 or 0.5.
    """
    if csv_file and os.path.exists(csv_file) and os.path.exists(file) and csv_file.samefile(file):
        raise ArenaError(f"--csv would overwrite the results in {file}. Choose another file.")
    present(arena_league.rate(file, anchor=anchor), as_json, csv_file)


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
    present(board, as_json, csv_file)
