"""A player's regret in a repeated game, beside that of Hedge on the same rewards."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from arena import AnyGame, ArenaError, Array, Discrete, load_game, make_env
from arena.contracts.game import compiled
from arena.errors import type_checked
from arena.formats.reports import Report
from arena.play.scheduler import Scheduler
from arena.plugins.loading import PlayerLike, load_players

MAX_REWARDS = 1 << 24


@dataclass(frozen=True, kw_only=True)
class RegretReport(Report):
    """What the best single action would have earned beyond a player, as means over the games.

    Attributes:
        regret: After each round.
        hedge: The same for Hedge, had it met the same rewards.
        slope: That of log regret on log rounds, over the later rounds, or None where it has none.
            Below 1, the regret for each round falls.
    """

    regret: list[float]
    hedge: list[float]
    slope: float | None


@type_checked
def regret(
    game: str | AnyGame,
    player: PlayerLike,
    opponent: PlayerLike = "random",
    *,
    games: int = 100,
    seed: int = 0,
) -> RegretReport:
    """Seat `player` first, and try each of its other actions in every round."""
    spec = (game := compiled(load_game(game), "Regret")).spec
    count = spec.actions.count
    if not (
        isinstance(spec.actions, Discrete) and 0 < games * count * spec.step_limit <= MAX_REWARDS
    ):
        raise ArenaError(
            f"Regret needs one discrete action, and 1 to {MAX_REWARDS:,} rewards in all."
        )
    policies, env = load_players(game, [player, opponent]), make_env(game, games)
    first, second = policies
    scheduler = Scheduler(env, policies, [(first, *[second] * (len(spec.seats) - 1))], opening=0)
    scheduler.start_games(seed, slots := np.arange(games), 0 * slots)
    played, rounds, earned = np.zeros(env.acting.shape, int), list[Array](), []
    while env.acting.any():
        if not (env.acting[:, 0].all() and env.masks[:, 0].all()):
            raise ArenaError(
                f"'{spec.name}' is no repeated game: every action must be open in every round."
            )
        copies = env.fork(slots.repeat(count), (env.keys + len(rounds)).repeat(count))
        scheduler.step(played)
        tried = played.repeat(count, axis=0)
        tried[:, 0] = np.tile(np.arange(count), games)
        copies.step(tried)
        rounds.append(copies.rewards[:, 0].reshape(games, count).astype(float))
        earned.append(rounds[-1][slots, played[:, 0]])
    rewards = np.array(rounds)
    own, later = regret_curve(rewards, np.array(earned)), np.arange(len(rewards) // 4, len(rewards))
    grows = len(later) > 1 and (own[later] > 0).all()
    slope = float(np.polyfit(np.log(1 + later), np.log(own[later]), 1)[0]) if grows else None
    return RegretReport(
        regret=own.tolist(), hedge=regret_curve(rewards, hedge(rewards)).tolist(), slope=slope
    )


def regret_curve(rewards: Array, earned: Array) -> Array:
    """Return the mean regret [rounds], from all rewards [rounds, games, actions]."""
    curve: Array = (rewards.cumsum(axis=0).max(axis=2) - earned.cumsum(axis=0)).mean(axis=1)
    return curve


def hedge(rewards: Array) -> Array:
    """Return what Hedge expects [rounds, games], at the rate that is best for this many rounds."""
    rate = math.sqrt(8 * math.log(rewards.shape[2]) / len(rewards)) / (np.ptp(rewards) or 1)
    expected: Array = (softmax(rate * (rewards.cumsum(axis=0) - rewards), axis=2) * rewards).sum(
        axis=2
    )
    return expected
