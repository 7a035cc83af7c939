"""Shapley credit: what each member adds to its team's return, on average over orders of joining.

    credit[i] = mean over the orders of  v(those before i, and i) - v(those before i)

`v` is the team's return while the others are absent. They then idle if the game has an action for
that, which Heuillet et al. (2022) found the most faithful, and otherwise play at random. Every
coalition gets the same games and the same random draws.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Literal

import numpy as np

from arena import AnyGame, Array, Continuous, Decision, Environment, Policy, Request, sample_uniform
from arena.contracts.game import action_names
from arena.engine.rng import child_keys
from arena.progress import report_progress
from arena_league.balancing.estimates import Estimate, mean_of
from arena_league.balancing.self_play import SelfPlay

IDLE = {
    "idle",
    "noop",
    "no_op",
    "no-op",
    "none",
    "nothing",
    "rest",
    "stand",
    "stay",
    "stop",
    "wait",
}
SMALL_TEAM = 4  # whose every order is played. In a larger one, each game has one random order
ABSENT_KEY = 1 << 33  # the child of a turn's key that an absent member's action is drawn from


@dataclass(frozen=True, kw_only=True)
class Credit:
    """One member's share of what its team's play adds to its return."""

    team: int
    seat: int
    value: float
    low: float | None
    high: float | None


def idle_actions(game: AnyGame) -> Array:
    """Return [seats, actions] bool: the actions whose names say that they do nothing."""
    seats = range(len(game.spec.seats))
    return np.array([[name.lower() in IDLE for name in action_names(game, s)] for s in seats])


def absence_in(game: AnyGame) -> Literal["idle", "random"]:
    """Return what an absent member does."""
    still = isinstance(game.spec.actions, Continuous) or idle_actions(game).any()
    return "idle" if still else "random"


def shapley_credit(play: SelfPlay, games: int) -> list[Credit]:
    """Return the credit of each member of every team that has several."""
    spec, credits = play.game.spec, []
    returns: dict[bytes, Array] = {}  # [games, seats], by who was absent

    def value(seats: Array, present: Array) -> Array:
        """Return the team's return [games], given who is present [games, members]."""
        absent = np.zeros((games, len(spec.seats)), bool)
        absent[:, seats] = ~present
        if (key := absent.tobytes()) not in returns:
            report_progress(f"Coalition {len(returns) + 1}")
            returns[key] = play.play(games, wrap=partial(_Absentees, play, absent)).returns
        team_return: Array = returns[key][:, seats].mean(axis=1)
        return team_return

    for team in range(spec.teams):
        seats = np.flatnonzero(np.equal(spec.team_of_seat, team))
        if len(seats) < 2:
            continue
        orders, gains = _orders(len(seats), games, play.seed), np.zeros((games, len(seats)))
        for ranks in orders:
            values = np.stack([value(seats, ranks < size) for size in range(len(seats) + 1)], 1)
            gains += np.take_along_axis(np.diff(values, axis=1), ranks, axis=1) / len(orders)
        fresh = play.fresh if len(orders) > 1 else 1.0
        estimates: list[Estimate] = [mean_of(own, fresh) for own in gains.T]
        pairs = zip(seats.tolist(), estimates, strict=True)
        credits += [Credit(team=team, seat=seat, **vars(each)) for seat, each in pairs]
    return credits


def _orders(size: int, games: int, seed: int) -> Array:
    """Return [orders, games, members]: how many join before each member."""
    if size <= SMALL_TEAM:
        return np.repeat(np.array(list(permutations(range(size))))[:, None], games, axis=1)
    return np.random.default_rng(seed).permuted(np.tile(np.arange(size), (1, games, 1)), axis=2)


class _Absentees(Policy):
    """Plays every seat of a batch as the player does, but for those that are absent."""

    def __init__(self, play: SelfPlay, absent: Array, env: Environment, numbers: Array) -> None:
        self._policy, self._env, self._absent = play.policy, env, absent[numbers]
        self._idle, self.memory_size = idle_actions(play.game), play.policy.memory_size
        self.searches, self.uses_team_key = play.policy.searches, play.policy.uses_team_key

    def act(self, request: Request) -> Decision:
        decision, kind = self._policy.act(request), self._env.spec.actions
        away = self._absent[np.nonzero(self._env.acting)]  # one policy gets all the rows, in order
        actions = np.array(decision.action, kind.dtype.base)
        if isinstance(kind, Continuous):
            actions[away] = 0
        else:
            idle = request.mask & self._idle[request.seat]
            can_idle = np.logical_or.reduceat(idle, kind.bounds[:-1], axis=1)
            mask = np.where(can_idle.repeat(np.diff(kind.bounds), axis=1), idle, request.mask)
            actions[away] = sample_uniform(kind, mask, child_keys(request.key, ABSENT_KEY))[away]
        return replace(decision, action=actions)
