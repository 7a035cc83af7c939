"""Matches: a fixed or sequential number of games between given players, and their summary."""

import math
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.engine.environment import make_env, threads_for
from arena.engine.layout import slot_dtype
from arena.engine.rng import child_keys
from arena.errors import ArenaError
from arena.formats.reports import Report
from arena.play.deals import DealLog, effective_games
from arena.play.lineups import rotations
from arena.play.replays import ReplayRecorder
from arena.play.results import Result, team_scores
from arena.play.scheduler import Scheduler
from arena.play.seatings import seating_weights
from arena.play.sprt import PAIR_SCORES, Sprt
from arena.play.summary import SeatRecord, records_by_seat, series_warnings

MAX_GAMES = 1 << 30
BATCH_BYTES = 1 << 24  # of a foreign batch's observations, which networks make floats of
RECORD_BYTES = 1 << 28  # of a compiled batch
Z_95 = 1.959964


def seated_apart(game: AnyGame) -> AnyGame:
    """Make each seat a side of its own, if this is a compiled game of one team."""
    if game.spec.teams > 1 or isinstance(game, ForeignGame):
        return game
    seats = tuple(replace(seat, team=number) for number, seat in enumerate(game.spec.seats))
    return replace(game, spec=replace(game.spec, seats=seats))


def game_for(game: AnyGame, players: Sized) -> AnyGame:
    """Return the game as these players share it: one a team or, if all co-operate, one a seat."""
    spec = game.spec
    if spec.teams < len(players) == seated_apart(game).spec.teams:
        return seated_apart(game)
    if len(players) != spec.teams:
        chosen = isinstance(game, ForeignGame) and not (game.derived or game.source)
        raise ArenaError(
            f"'{spec.name}' takes {spec.teams} players, one a team, not {len(players)}."
            + " The game's option `teams` says who plays together, as in teams=one or teams=role."
            * chosen
        )
    return game


def check_series(game: AnyGame, games: int, opening: int | None) -> None:
    """Refuse a number of games, or an opening, that is out of range."""
    spec = game.spec
    if not 1 <= games <= MAX_GAMES:
        raise ArenaError(f"A match has 1 to {MAX_GAMES:,} games, not {games:,}.")
    if opening is not None and not 0 <= opening < spec.step_limit:
        raise ArenaError(f"An opening of '{spec.name}' has 0 to {spec.step_limit - 1} steps.")


def batch_size_for(game: AnyGame) -> int:
    """Return how many games to play at once. Each of a foreign game's is a Python object."""
    if not isinstance(game, ForeignGame):
        return max(2, min(2048 // game.spec.crowding, RECORD_BYTES // slot_dtype(game).itemsize))
    step_bytes = len(game.spec.seats) * game.spec.observation.itemsize
    return min(64, max(2, BATCH_BYTES // step_bytes))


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
    log: DealLog | None = None,
    seconds: float = math.inf,
) -> list[Result]:
    """Play `games` games for each pairing, which lists the lineups that its games take in turn.

    Each run of as many lineups as there are teams is one deal, with the same chance and opening.
    With `same_deals` every pairing gets the same deals. Every game that starts is finished, since
    taking the first to end would favour short ones. If given, `on_recorded` gets the record of each
    batch of games, and `log` their scores. After `seconds`, the batch under way is dropped whole.
    """
    from arena.engine.cpu import working_clock  # Numba is slow to import

    deadline, results = working_clock() + seconds, list[Result]()
    sizes, total = np.array([len(pairing) for pairing in pairings]), len(pairings) * games
    batches = -(-total // (batch or batch_size_for(game)))
    env = make_env(game, -(-total // batches))
    lineups = [lineup for pairing in pairings for lineup in pairing]
    scheduler = Scheduler(env, policies, lineups, opening=opening)
    for first in range(0, total, env.slots):
        pairing, number = np.divmod(np.arange(first, min(first + env.slots, total)), games)
        lap, turn = np.divmod(number, sizes[pairing])
        deal = lap * -(-sizes[pairing] // game.spec.teams) + turn // game.spec.teams
        numbers = deal if same_deals else (pairing << 32) + deal
        seated = (sizes.cumsum() - sizes)[pairing] + turn
        recorder = ReplayRecorder(scheduler, seed, numbers, seated) if on_recorded else None
        if not recorder:
            scheduler.start_games(seed, numbers, seated)
        terms = np.zeros(env.terms.shape) if log and game.spec.reward_terms else None
        with threads_for(game):
            while env.acting.any():
                if working_clock() > deadline:
                    return results
                playing = None if terms is None else env.acting.any(axis=1).reshape(-1, 1, 1)
                (recorder or scheduler).step()
                if terms is not None:
                    terms += env.terms * playing
        if on_recorded and recorder:
            on_recorded(recorder)
        if seconds < math.inf:
            results = scheduler.results()
        if log:
            log.add(numbers, seated, env.outcomes[: len(numbers)])
            if terms is not None:
                log.add_terms(seated, terms[: len(numbers)])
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
    log: DealLog,
) -> list[Result]:
    """Play up to `games` games, and fill the test in."""
    spec = game.spec
    if spec.teams != 2 or games < 2:
        raise ArenaError("An SPRT needs a game of two teams, and two games or more.")
    env = make_env(game, min(batch_size_for(game), games))
    scheduler = Scheduler(env, policies, rotations(spec, list(policies)), opening=opening)
    played, seen = 0, np.zeros(0, np.uint64)
    while not test.accepted and (
        pairs := min(test.next_batch(), env.slots // 2, games // 2 - played)
    ):
        numbers, turns = np.divmod(np.arange(2 * pairs), 2)
        with threads_for(game):
            play_batch(scheduler, seed, played + numbers, turns)
        log.add(played + numbers, turns, env.outcomes[: 2 * pairs])
        played += pairs
        leads = np.sign(np.subtract(*team_scores(spec, env.outcomes[: 2 * pairs]).T))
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
        score: Its mean points against each other team, from 0 to 1. Among three teams or more,
            every seating counts alike.
        low: The lower end of the score's 95% interval.
        high: The upper end.
        mean_return: The mean return of one of its seats in one game.
        terms: The same for each of the game's reward terms, but not in an SPRT.
    """

    name: str
    wins: int
    draws: int
    losses: int
    score: float
    low: float
    high: float
    mean_return: float
    terms: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class MatchReport(Report):
    """The result of a match.

    Attributes:
        games: The number of games played.
        distinct_games: How many of them differ. It is fewer when players repeat themselves.
        samples: How many are independent evidence. Players that use no chance add none by
            repeating a game, but a repeat that comes by luck counts.
        cut: How many were stopped at the step limit.
        players: A `PlayerRecord` for each player.
        by_seat: A `SeatRecord` for each player in each team.
        warnings: Dicts of `kind` (cut, repeats, seatings or replaced), `members` and
            `message`.
        sprt: The sequential test, if one was asked for.
    """

    games: int
    distinct_games: int
    samples: int = 0
    cut: int = 0
    players: list[PlayerRecord]
    by_seat: list[SeatRecord] = field(default_factory=list)
    warnings: list[dict[str, Any]] = field(default_factory=list)
    sprt: Sprt | None = None


def summarise(
    spec: Spec,
    names: Sequence[str],
    lineups: Sequence[Lineup],
    results: Sequence[Result],
    log: DealLog,
) -> MatchReport:
    """Add up a series of these lineups, in which each name plays one team."""
    by_seat = records_by_seat(spec, names, results, seating_weights([lineups], results))
    samples, (deals, seated, scores) = sum(result.samples for result in results), log.games()
    by_team = team_scores(spec, scores)
    players = []
    for name in names:
        records = [record for record in by_seat if record.name == name]
        # Between two, a score is by custom the share of the points, even after an odd game.
        weights = [record.games if spec.teams == 2 else 1 for record in records]
        score, evidence = fmean([record.score for record in records], weights), float(samples)
        if spec.teams > 1:
            team = np.array([spec.team_of_seat[lineup.index(name)] for lineup in lineups])[seated]
            leads = np.sign(np.take_along_axis(by_team, team[:, None], axis=1) - by_team)
            points = (1 + leads.sum(axis=1) / (spec.teams - 1)) / 2
            evidence = effective_games(deals, points, samples)
        low, high = wilson_interval(score, evidence)
        own = [sums[np.equal(lineups[n], name)].mean(axis=0) for n, sums in log.terms.items()]
        means = (np.sum(own, axis=0) / sum(each.games for each in results)).tolist() if own else []
        players.append(
            PlayerRecord(
                name=name,
                wins=sum(record.wins for record in records),
                draws=sum(record.draws for record in records),
                losses=sum(record.losses for record in records),
                score=score,
                low=low,
                high=high,
                mean_return=fmean([record.mean_return for record in records], weights),
                terms=dict(zip(spec.reward_terms, means, strict=False)),
            )
        )
    return MatchReport(
        games=sum(result.games for result in results),
        distinct_games=sum(result.different or result.games for result in results),
        samples=samples,
        cut=sum(result.cut for result in results),
        players=players,
        by_seat=by_seat,
        warnings=series_warnings(spec, [lineups], results),
    )


def wilson_interval(score: float, samples: float) -> tuple[float, float]:
    """Return Wilson's 95% interval, which holds up at 0 and 1."""
    shrink = Z_95**2 / samples
    centre = (score + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * score * (1 - score) + shrink**2 / 4) / (1 + shrink)
    return max(0.0, min(score, centre - reach)), min(1.0, max(score, centre + reach))
