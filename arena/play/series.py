"""A fixed number of games between given players, with the seats rotated."""

from collections.abc import Mapping, Sequence

import numpy as np

from arena.contracts.game import Game
from arena.contracts.policy import Policy
from arena.engine.environment import make_env
from arena.play.results import Result
from arena.play.scheduler import Scheduler

BATCH = 2048


def play_series(
    game: Game,
    policies: Mapping[str, Policy],
    pairings: Sequence[Sequence[str]],
    games: int,
    seed: int,
    *,
    opening: int | None = None,
    batch: int = BATCH,
) -> list[Result]:
    """Play `games` games for each pairing, which names one policy a team.

    Consecutive games rotate the players through the teams on the same chance and opening. Every
    game that starts is finished, since taking the first to end would favour short ones.
    """
    teams = game.spec.teams
    lineups = [
        tuple(pairing[(team + turn) % teams] for team in game.spec.team_of)
        for pairing in pairings
        for turn in range(teams)
    ]
    total = len(pairings) * games
    waves = -(-total // batch)
    env = make_env(game, -(-total // waves))
    scheduler = Scheduler(env, policies, lineups, opening=opening)
    for first in range(0, total, env.slots):
        places = np.arange(first, min(first + env.slots, total))
        pairing, number = np.divmod(places, games)
        env.reset(seed, numbers=(pairing << 32) + number // teams)
        scheduler.seat(np.resize(pairing * teams + number % teams, env.slots))
        while env.acting.any():
            scheduler.step()
    return scheduler.results()
