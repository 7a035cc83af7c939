"""A fixed number of games between given players, with the seats rotated."""

from collections.abc import Callable, Mapping, Sequence, Sized

import numpy as np

from arena.arrays.device import Array
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.engine.environment import make_env, threads_for
from arena.errors import ArenaError
from arena.play.replays import Chronicle
from arena.play.results import Result
from arena.play.scheduler import Scheduler

MAX_GAMES = 1 << 30


def check_teams(game: AnyGame, players: Sized) -> None:
    """Refuse any number of players but one a team."""
    spec = game.spec
    if len(players) != spec.teams:
        raise ArenaError(
            f"'{spec.name}' takes {spec.teams} players, one a team, not {len(players)}."
        )


def check_series(game: AnyGame, games: int, opening: int | None) -> None:
    """Refuse a number of games, or an opening, that is out of range."""
    spec = game.spec
    if not 1 <= games <= MAX_GAMES:
        raise ArenaError(f"A match has 1 to {MAX_GAMES:,} games, not {games:,}.")
    if opening is not None and not 0 <= opening < spec.step_limit:
        raise ArenaError(f"An opening of '{spec.name}' has 0 to {spec.step_limit - 1} steps.")


def batch_of(game: AnyGame) -> int:
    """How many games to play at once. Each of a foreign game's is a Python object."""
    return 64 if isinstance(game, ForeignGame) else 2048


def play_series(
    game: AnyGame,
    policies: Mapping[str, Policy],
    pairings: Sequence[Sequence[Lineup]],
    games: int,
    seed: int,
    *,
    opening: int | None = None,
    batch: int | None = None,
    same_deals: bool = False,
    chronicled: Callable[[Chronicle], None] | None = None,
) -> list[Result]:
    """Play `games` games for each pairing, which lists the lineups that its games take in turn.

    One turn through them has the same chance and opening, and with `same_deals` so does that turn
    in every pairing. Every game that starts is finished, since taking the first to end would favour
    short ones. If given, `chronicled` gets the record of each wave of games.
    """
    sizes, total = np.array([len(pairing) for pairing in pairings]), len(pairings) * games
    waves = -(-total // (batch or batch_of(game)))
    env = make_env(game, -(-total // waves))
    lineups = [lineup for pairing in pairings for lineup in pairing]
    scheduler = Scheduler(env, policies, lineups, opening=opening)
    for first in range(0, total, env.slots):
        pairing, number = np.divmod(np.arange(first, min(first + env.slots, total)), games)
        deal, turn = np.divmod(number, sizes[pairing])
        numbers = deal if same_deals else (pairing << 32) + deal
        wave = scheduler, seed, numbers, (sizes.cumsum() - sizes)[pairing] + turn
        with threads_for(game):
            if chronicled:
                chronicle = Chronicle(*wave)
                while env.acting.any():
                    chronicle.step()
                chronicled(chronicle)
            else:
                play_wave(*wave)
    return scheduler.results()


def play_wave(scheduler: Scheduler, seed: int, numbers: Array, lineups: Array) -> None:
    """Play the games of these numbers to their ends, one a slot, with these lineups."""
    scheduler.deal(seed, numbers, lineups)
    while scheduler.env.acting.any():
        scheduler.step()
