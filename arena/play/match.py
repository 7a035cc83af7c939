"""Matches: a fixed or sequential number of games between given players, and their summary."""

import math
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.engine.environment import make_env, threads_for
from arena.engine.rng import child_keys
from arena.errors import ArenaError
from arena.formats.reports import Report
from arena.play.lineups import rotations
from arena.play.replays import ReplayRecorder
from arena.play.results import Result, points
from arena.play.scheduler import Scheduler
from arena.play.sprt import PAIR_SCORES, Sprt

MAX_GAMES = 1 << 30
Z_95 = 1.959964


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


def batch_size_for(game: AnyGame) -> int:
    """Return how many games to play at once. Each of a foreign game's is a Python object."""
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
    on_recorded: Callable[[ReplayRecorder], None] | None = None,
) -> list[Result]:
    """Play `games` games for each pairing, which lists the lineups that its games take in turn.

    One turn through them has the same chance and opening, and with `same_deals` so does that turn
    in every pairing. Every game that starts is finished, since taking the first to end would favour
    short ones. If given, `on_recorded` gets the record of each batch of games.
    """
    sizes, total = np.array([len(pairing) for pairing in pairings]), len(pairings) * games
    batches = -(-total // (batch or batch_size_for(game)))
    env = make_env(game, -(-total // batches))
    lineups = [lineup for pairing in pairings for lineup in pairing]
    scheduler = Scheduler(env, policies, lineups, opening=opening)
    for first in range(0, total, env.slots):
        pairing, number = np.divmod(np.arange(first, min(first + env.slots, total)), games)
        deal, turn = np.divmod(number, sizes[pairing])
        numbers = deal if same_deals else (pairing << 32) + deal
        started = scheduler, seed, numbers, (sizes.cumsum() - sizes)[pairing] + turn
        with threads_for(game):
            if on_recorded:
                recorder = ReplayRecorder(*started)
                while env.acting.any():
                    recorder.step()
                on_recorded(recorder)
            else:
                play_batch(*started)
    return scheduler.results()


def play_batch(scheduler: Scheduler, seed: int, numbers: Array, lineups: Array) -> None:
    """Play the games of these numbers to their ends, one a slot, with these lineups."""
    scheduler.start_games(seed, numbers, lineups)
    while scheduler.env.acting.any():
        scheduler.step()


def play_until_decided(
    game: AnyGame,
    policies: Mapping[str, Policy],
    test: Sprt,
    games: int,
    seed: int,
    opening: int | None,
) -> list[Result]:
    """Play up to `games` games, and fill the test in."""
    spec = game.spec
    if spec.teams != 2 or games < 2:
        raise ArenaError("An SPRT needs a game of two teams, and two games or more.")
    env = make_env(game, min(batch_size_for(game), games))
    scheduler = Scheduler(env, policies, rotations(spec, list(policies)), opening=opening)
    sides = np.equal.outer(spec.team_of_seat, (0, 1))  # [seats, teams]
    played, seen = 0, np.zeros(0, np.uint64)
    while not test.accepted and (
        pairs := min(test.next_batch(), env.slots // 2, games // 2 - played)
    ):
        numbers, turns = np.divmod(np.arange(2 * pairs), 2)
        with threads_for(game):
            play_batch(scheduler, seed, played + numbers, turns)
        played += pairs
        leads = np.sign(np.subtract(*(env.outcomes[: 2 * pairs] @ sides / sides.sum(axis=0)).T))
        quarters = (2 + leads[::2] - leads[1::2]).astype(int)
        if scheduler.results()[0].distinct:  # a repeated pair is no new evidence
            traces = child_keys(*scheduler.last_traces()[: 2 * pairs].reshape(-1, 2).T)
            traces, firsts = np.unique(traces, return_index=True)
            quarters, seen = quarters[firsts[~np.isin(traces, seen)]], np.union1d(seen, traces)
            if not len(quarters):
                break
        test.add(np.bincount(quarters, minlength=len(PAIR_SCORES)))
    return scheduler.results()


@dataclass(frozen=True, kw_only=True)
class PlayerRecord:
    """One player's results. With more than two teams, a win is an unshared first place.

    Attributes:
        name: The player, as it was named.
        wins: The games that it won.
        draws: The games in which it shared the first place.
        losses: The games in which another team finished ahead.
        score: Its mean points against each other team, from 0 to 1.
        low: The lower end of the score's 95% interval.
        high: The upper end.
        mean_return: The mean return of one of its seats in one game.
    """

    name: str
    wins: int
    draws: int
    losses: int
    score: float
    low: float
    high: float
    mean_return: float


@dataclass(frozen=True, kw_only=True)
class MatchReport(Report):
    """The result of a match.

    Attributes:
        games: The number of games played.
        distinct_games: How many of them differ. It is fewer when players repeat themselves.
        players: A `PlayerRecord` for each player.
        sprt: The sequential test, if one was asked for.
    """

    games: int
    distinct_games: int
    players: list[PlayerRecord]
    sprt: Sprt | None = None


def summarise(spec: Spec, names: Sequence[str], results: Sequence[Result]) -> MatchReport:
    """Add up results in which each name plays one team."""
    games = sum(result.games for result in results)
    distinct = sum(result.samples for result in results)
    players = []
    for name in names:
        by_result = {1.0: 0, 0.5: 0, 0.0: 0}
        earned = returned = 0.0
        for result in results:
            scores = dict(result.by_team(spec))
            own = scores.pop(name)
            against = [points(own, other) for other in scores.values()] or [0.5]
            by_result[min(against)] += result.games
            earned += result.games * sum(against) / len(against)
            returns = [r for n, r in zip(result.lineup, result.returns, strict=True) if n == name]
            returned += sum(returns) / len(returns)
        low, high = wilson_interval(earned / games, distinct)
        players.append(
            PlayerRecord(
                name=name,
                wins=by_result[1.0],
                draws=by_result[0.5],
                losses=by_result[0.0],
                score=earned / games,
                low=low,
                high=high,
                mean_return=returned / games,
            )
        )
    return MatchReport(games=games, distinct_games=distinct, players=players)


def wilson_interval(score: float, samples: int) -> tuple[float, float]:
    """Return Wilson's 95% interval, which holds up at 0 and 1. Draws make it cautious."""
    shrink = Z_95**2 / samples
    centre = (score + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * score * (1 - score) + shrink**2 / 4) / (1 + shrink)
    return max(0.0, min(score, centre - reach)), min(1.0, max(score, centre + reach))
