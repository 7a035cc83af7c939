"""Tournaments among any players: a round robin or a gauntlet."""

import math
from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from arena import AnyGame, ArenaError, Lineup, Spec, load_game
from arena.errors import suggest, type_checked
from arena.play.lineups import rotations
from arena.play.match import check_series, play_series
from arena.plugins.loading import PlayerLike, load_players
from arena_league.leaderboard import Leaderboard
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.ratings import fit_games
from arena_league.rating.results import ROLE_MARK, ResultTable, label

MAX_PLAYERS, MAX_TABLES = 256, 1 << 15


@type_checked
def tournament(
    game: str | AnyGame,
    players: Sequence[PlayerLike],
    *,
    games: int = 200,
    gauntlet: bool = False,
    margin: bool = False,
    anchor: str | None = None,
    seed: int = 0,
    opening: int | None = None,
) -> Leaderboard:
    """Play `games` games at every table of players, and return their ratings.

    A gauntlet plays only the tables that include the first player. The `anchor` is at 0 Elo: by
    default `random` if it takes part, or else the last player.
    """
    game = load_game(game)
    spec = game.spec
    if spec.teams < 2 or not 2 <= len(players) <= MAX_PLAYERS:
        raise ArenaError(
            f"A tournament needs a game of two teams or more, and 2 to {MAX_PLAYERS} players."
        )
    size = min(spec.teams, len(players))
    if math.comb(len(players), size) > MAX_TABLES:
        raise ArenaError(f"These players would fill over {MAX_TABLES:,} tables. Enter fewer.")
    check_series(game, games, opening)
    policies = {name.replace(ROLE_MARK, " "): p for name, p in load_players(game, players).items()}
    names = list(policies)
    anchor = anchor or ("random" if "random" in names else names[-1])
    if anchor not in names:
        raise ArenaError(f"The anchor '{anchor}' is not a player. {suggest(anchor, names)}")

    tables = [table for table in combinations(names, size) if not gauntlet or names[0] in table]
    pairings = [_seatings(spec, table, seed) for table in tables]
    if len(spec.roles) > 1:  # a player's roles are rated apart, so it has itself to meet too
        pairings += [[(name,) * len(spec.seats)] for name in names[: 1 if gauntlet else None]]
    results = play_series(game, policies, pairings, games, seed, opening=opening, same_deals=True)
    labels = [label(spec, name, role) for name in names for role in spec.roles]
    ratings = fit_games(
        labels, ResultTable.of(results), spec, by="margin" if margin else "result", anchor=anchor
    )
    return build_leaderboard(ratings, spec)


def _seatings(spec: Spec, table: Sequence[str], seed: int) -> list[Lineup]:
    """Return a table's lineups: its rotations, in several orders if neighbours could matter."""
    if len(table) <= 4:
        orders = [(table[0], *rest) for rest in permutations(table[1:])]
    else:
        generator = np.random.default_rng(seed)
        orders = [tuple(generator.permutation(table).tolist()) for _ in range(6)]
    return list(dict.fromkeys(lineup for order in orders for lineup in rotations(spec, order)))
