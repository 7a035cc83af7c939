"""A fixed number of games between given players, with the seats rotated."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from arena.arrays.device import Array
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.engine.environment import make_env, threads_for
from arena.play.replays import Chronicle
from arena.play.results import Result
from arena.play.scheduler import Scheduler


def batch_of(game: AnyGame) -> int:
    """How many games to play at once. Each of a foreign game's is a Python object."""
    return 64 if isinstance(game, ForeignGame) else 2048


def rotations(spec: Spec, players: Sequence[str]) -> list[Lineup]:
    """The lineups that pass the players through the teams. Too few players take several each."""
    return [
        tuple(players[(team + turn) % spec.teams % len(players)] for team in spec.team_of)
        for turn in range(spec.teams)
    ]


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
    in every pairing. Every game that starts is finished,
    since taking the first to end would favour short ones. If given, `chronicled` gets the record
    of each wave of games.
    """
    sizes, total = np.array([len(pairing) for pairing in pairings]), len(pairings) * games
    waves = -(-total // (batch or batch_of(game)))
    env = make_env(game, -(-total // waves))
    lineups = [lineup for pairing in pairings for lineup in pairing]
    scheduler = Scheduler(env, policies, lineups, opening=opening)
    for first in range(0, total, env.slots):
        pairing, number = np.divmod(np.arange(first, min(first + env.slots, total)), games)
        deal, turn = np.divmod(number, sizes[pairing])
        wave = (
            scheduler,
            seed,
            (pairing << 32) * (not same_deals) + deal,
            (sizes.cumsum() - sizes)[pairing] + turn,
        )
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
    env = scheduler.env
    env.reset(seed, numbers=numbers)
    scheduler.seat(np.resize(lineups, env.slots))
    while env.acting.any():
        scheduler.step()
