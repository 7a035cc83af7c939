"""The function behind `arena balance`, and the figures that it returns."""

import math
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from arena import AnyGame, ArenaError, Array, load_game, load_player
from arena.errors import type_checked
from arena.formats.reports import Report
from arena.play.deals import DealLog
from arena.play.match import Z_95, check_series, play_series
from arena.play.results import team_scores
from arena.play.seatings import seatings
from arena.plugins.loading import PlayerLike, load_players, name_of
from arena.plugins.outputs import check_output
from arena.progress import report_progress
from arena_league.balancing.credit import Credit, absence_in, shapley_credit
from arena_league.balancing.estimates import Estimate, Outcome, mean_of, outcome_of, share_of
from arena_league.balancing.fields import ByField, by_field, read_field
from arena_league.balancing.self_play import PLAYER, ActionTally, Games, SelfPlay, env_of, points_of
from arena_league.scenario.model import RANDOM

MAX_SCORES = 1 << 23  # games times seats, since each game is kept
CREDIT_SHARE = 4  # each coalition plays one game for so many


@dataclass(frozen=True, kw_only=True)
class SeatBalance(Outcome):
    """How one seat does. Its `score` is its team's mean points against the others, from 0 to 1."""

    seat: int
    team: int
    role: str
    wins: int


@dataclass(frozen=True, kw_only=True)
class Lengths:
    """The steps of a game. `counts` has pairs of a length and its number of games."""

    mean: float
    low: float | None
    high: float | None
    shortest: int
    median: float
    longest: int
    counts: list[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class ActionBalance:
    """An action's `use` of the turns where it was legal, and the `score` of seats that used it."""

    name: str
    played: int
    legal: int
    use: Estimate | None
    score: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Balance(Report):
    """A game's balance.

    Attributes:
        game: The game, as it was named.
        player: The player that took every seat.
        games: The number of games played.
        distinct_games: How many of them differ.
        opening: The random steps that opened each game.
        unopened: If there were any, each seat's score in the player's own game from the start.
        seats: A `SeatBalance` for each seat.
        draws: The games in which teams shared the first place.
        draw_rate: Their share.
        cut: The games that were stopped at the step limit.
        cut_rate: Their share.
        lengths: The `Lengths` of the games.
        actions: An `ActionBalance` for each action that was ever legal.
        by: The scores by a field of the state, if one was named.
        skill: The player's points against random play, or None in a game of one team.
        margin: How far its final score is ahead of random play's, in the game's own units.
        luck: The share of the variance of the returns that the game's own chance decides.
        credit: The Shapley `Credit` of each member of a team of several.
        absent: What a member does while it is left out of a coalition.
        against: The same for a second game and player, if they were named.
    """

    game: str
    player: str
    games: int
    distinct_games: int
    opening: int
    unopened: list[float] | None
    seats: list[SeatBalance]
    draws: int
    draw_rate: Estimate
    cut: int
    cut_rate: Estimate
    lengths: Lengths
    actions: list[ActionBalance]
    by: ByField | None
    skill: Estimate | None
    margin: Estimate
    luck: Estimate
    credit: list[Credit]
    absent: Literal["idle", "random"]
    against: "Balance | None" = None


@type_checked
def balance(
    game: str | AnyGame,
    player: PlayerLike,
    *,
    games: int = 1000,
    by: str | None = None,
    against: tuple[str | AnyGame, PlayerLike] | None = None,
    seed: int = 0,
    opening: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Balance:
    """Play a player against itself, and measure how fair the game is.

    `by` names a field of the state to split the scores by. `against` is a second game and player to
    set beside the first. `opening` is as in a match. With `out`, it also writes an HTML page.
    """
    sides = [(game, player), *([against] if against else [])]
    if out:
        check_output(Path(out), sides)
    plays = [_prepare(*side, games=games, by=by, seed=seed, opening=opening) for side in sides]
    first, *second = (
        _measure(play, name if isinstance(name, str) else name.spec.name, name_of(own), games, by)
        for play, (name, own) in zip(plays, sides, strict=True)
    )
    found = replace(first, against=second[0] if second else None)
    if out:
        from arena_league.balancing.page import write_balance  # matplotlib is slow to import

        write_balance(found.to_json(), Path(out))
    return found


def _prepare(
    name: str | AnyGame,
    player: PlayerLike,
    *,
    games: int,
    by: str | None,
    seed: int,
    opening: int | None,
) -> SelfPlay:
    """Load one side, and find the user's mistakes before any game is played."""
    game = load_game(name)
    most = MAX_SCORES // len(game.spec.seats)
    if not 1 <= games <= most:
        raise ArenaError(
            f"The balance of '{game.spec.name}' takes 1 to {most:,} games, not {games:,}."
        )
    check_series(game, games, opening)
    (policy,) = load_players(game, [player]).values()
    if by is not None:
        (env := env_of(game, 1, with_states=True)).reset(seed)
        read_field(game, by, env, 0)
    return SelfPlay(game, policy, seed, opening)


def _measure(play: SelfPlay, game: str, player: str, count: int, by: str | None) -> Balance:
    spec, tally = play.game.spec, ActionTally(play.game)
    report_progress(f"{player} plays itself")
    games = play.play(count, tally=tally, look=partial(read_field, play.game, by) if by else None)
    points, fresh, distinct = points_of(spec, games.scores), play.fresh, play.distinct
    by_team = points[:, spec.seat_of_team]
    drawn = (by_team == by_team.max(axis=1, keepdims=True)).sum(axis=1) > 1
    from_start = replace(play, opening=0).play(1).scores if play.opened else None
    skill, margin = _skill(play, games)
    return Balance(
        game=game,
        player=player,
        games=count,
        distinct_games=distinct,
        opening=play.opened,
        unopened=None if from_start is None else points_of(spec, from_start)[0].tolist(),
        seats=[_seat(play, seat, games, points[:, seat]) for seat in range(len(spec.seats))],
        draws=int(drawn.sum()),
        draw_rate=share_of(drawn, fresh),
        cut=int(games.cut.sum()),
        cut_rate=share_of(games.cut, fresh),
        lengths=_lengths(games.lengths, fresh),
        actions=_actions(tally, fresh),
        by=by_field(by, games, points, fresh) if by else None,
        credit=shapley_credit(play, -(-count // CREDIT_SHARE)),
        absent=absence_in(play.game),
        skill=skill,
        margin=margin,
        luck=_luck(play, games),
    )


def _seat(play: SelfPlay, seat: int, games: Games, points: Array) -> SeatBalance:
    return SeatBalance(
        seat=seat,
        team=play.game.spec.team_of_seat[seat],
        role=play.game.spec.seats[seat].role,
        wins=int(np.count_nonzero(points == 1)),
        **vars(outcome_of(points, games.returns[:, seat], play.fresh)),
    )


def _lengths(lengths: Array, fresh: float) -> Lengths:
    mean, (steps, counts) = mean_of(lengths, fresh), np.unique(lengths, return_counts=True)
    return Lengths(
        mean=mean.value,
        low=mean.low,
        high=mean.high,
        shortest=int(steps[0]),
        median=float(np.median(lengths)),
        longest=int(steps[-1]),
        counts=list(zip(steps.tolist(), counts.tolist(), strict=True)),
    )


def _actions(tally: ActionTally, fresh: float) -> list[ActionBalance]:
    return [
        ActionBalance(
            name=tally.names[index],
            played=round(tally.use.parts[index]),
            legal=round(tally.use.wholes[index]),
            use=tally.use.estimate(index, fresh),
            score=tally.score.estimate(index, fresh),
        )
        for index in np.flatnonzero(tally.use.wholes).tolist()
    ]


def _skill(play: SelfPlay, games: Games) -> tuple[Estimate | None, Estimate]:
    """Return the player's points against random play, if it has rivals, and its lead in score."""
    game, count, chance = play.game, len(games.scores), load_player(play.game, RANDOM)
    report_progress("It plays against random")
    if game.spec.teams == 1:
        by_chance = replace(play, policy=chance, opening=0).play(count)
        return None, mean_of((games.scores - by_chance.scores).mean(axis=1))
    policies, log = {PLAYER: play.policy, RANDOM: chance}, DealLog()
    lineups = seatings(game.spec, list(policies), count, play.seed)
    play_series(game, policies, [lineups], count, play.seed, log=log)
    deals, seated, scores = log.games()
    own = np.equal(lineups, PLAYER)[seated][:, game.spec.seat_of_team]
    by_team = team_scores(game.spec, scores)
    met = own[:, :, None] & ~own[:, None, :]  # [games, teams, teams]
    leads = by_team[:, :, None] - by_team[:, None, :]
    points, margins = (
        np.bincount(deals, each.mean(axis=(1, 2), where=met)) / np.bincount(deals)
        for each in ((1 + np.sign(leads)) / 2, leads)
    )
    return share_of(points), mean_of(margins)


def _luck(play: SelfPlay, games: Games) -> Estimate:
    """Return the correlation between two plays of one deal, which is the share that it decides."""
    if not play.game.spec.chance:
        return Estimate(0.0, 0.0, 0.0)
    report_progress("It plays the same deals again")
    both = np.stack([games.returns, play.play(len(games.returns), replay=True).returns])
    both -= both.mean(axis=(0, 1))
    shared, total = both.prod(axis=0).sum(axis=1), np.square(both).mean(axis=0).sum(axis=1)
    if len(total) < 2 or not total.any():
        return Estimate(0.0, None, None)
    value = float(shared.sum() / total.sum())
    reach = Z_95 * math.sqrt(np.square(shared - value * total).sum()) / float(total.sum())
    return Estimate(*np.clip([value, value - reach, value + reach], 0, 1).tolist())
