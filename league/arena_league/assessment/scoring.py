"""Scores on a scale that players from different runs share, and cross-play among partners."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from arena import AnyGame, ForeignGame, Policy, load_player
from arena.play.match import play_series
from arena.play.seatings import seating_weights, seatings
from arena_league.assessment.exploitability import exploit
from arena_league.rating.results import ResultTable, mean_returns, to_comparisons

MAX_CROSS_PLAY = 32  # players


class Scored(NamedTuple):
    """The scores of some players of one game."""

    scores: dict[str, float]
    limits: tuple[float, float]  # the least and the most that a score can be
    resolution: float = 0.0  # a difference that the games could have missed


def score_by_exploitability(game: AnyGame, players: Mapping[str, Policy]) -> Scored:
    """Score each player by the negative of its exact exploitability."""
    scores = {n: -exploit(game, each, method="exact").exploitability for n, each in players.items()}
    worst, best = game.spec.score_range
    return Scored(scores, (min(worst - best, *scores.values()), 0.0))


def score_by_play(
    game: AnyGame,
    players: Mapping[str, Policy],
    anchors: Sequence[str | Policy],
    *,
    by: str,
    games: int,
    seed: int,
) -> Scored:
    """Score each player `by` "result", "margin" or "return", against the anchors or each other."""
    spec, runs = game.spec, {f"run {index}": name for index, name in enumerate(players)}
    others = {f"anchor {index}": load_player(game, each) for index, each in enumerate(anchors)}
    policies = {label: players[name] for label, name in runs.items()} | others
    pairs = product(runs, others) if others else combinations(runs, 2)
    pairings = [seatings(spec, pair, games, seed) for pair in pairs if spec.teams > 1]
    if by == "return" and not others:  # as in a league, it meets itself too
        pairings += [[(name,) * len(spec.seats)] for name in runs]
    results = play_series(game, policies, pairings, games, seed, same_deals=spec.teams == 1)

    # Counted by the game, repeats too, so that every opponent and seating weighs the same.
    table, weights = ResultTable.of(results, runs), seating_weights(pairings, results)
    shares = np.array([weights[result.lineup] for result in results])
    weighted = table._replace(
        games=table.games * shares,
        returns=table.returns * shares[:, None],
        distinct=0 * table.games,
    )
    unseen = 3 / games  # the rule of three: an event this common may not have come up
    if by == "return":
        returns = mean_returns(weighted)
        scores = {name: returns[label].own for label, name in runs.items()}
        spread = float(np.ptp(table.returns / table.games[:, None]))
        return Scored(scores, _return_limits(game, table), unseen * spread)
    first, second, points, counts, *_ = to_comparisons(weighted, spec, by)
    indices, counts = np.r_[first, second] // len(spec.roles), np.tile(counts, 2)
    means = np.bincount(indices, counts * np.r_[points, 1 - points]) / np.bincount(indices, counts)
    return Scored(dict(zip(players, means.tolist(), strict=False)), (0.0, 1.0), unseen)


def _return_limits(game: AnyGame, table: ResultTable) -> tuple[float, float]:
    """Return the range of a return. It is known only where a return is the game's score."""
    worst, best = game.spec.score_range
    same = np.allclose(table.returns / table.games[:, None], table.scores, atol=1e-4)
    within = worst <= table.scores.min() and table.scores.max() <= best
    known = same and within and not isinstance(game, ForeignGame)  # whose range is an estimate
    return (worst, best) if known else (-math.inf, math.inf)


def cross_play(
    game: AnyGame, players: Mapping[str, Policy], *, games: int, seed: int
) -> dict[str, Any] | None:
    """Return the mean return, with its interval, of each two players as partners.

    They take alternate seats, in both orders. It is None unless the game is one team of several.
    """
    seats, names = len(game.spec.seats), list(players)[:MAX_CROSS_PLAY]
    if game.spec.teams > 1 or seats < 2:
        return None
    pairs = list(combinations_with_replacement(names, 2))
    pairings = [
        list(
            dict.fromkeys(
                tuple(pair[(seat + turn) % 2] for seat in range(seats)) for turn in (0, 1)
            )
        )
        for pair in pairs
    ]
    label = {
        lineup: repr(pair) for pair, own in zip(pairs, pairings, strict=True) for lineup in own
    }
    results = play_series(game, players, pairings, games, seed, same_deals=True)
    teams = mean_returns(
        ResultTable.of(replace(r, lineup=(label[r.lineup],) * seats) for r in results)
    )
    cells = [[teams.get(repr((a, b))) or teams[repr((b, a))] for b in names] for a in names]
    return {
        "runs": names,
        "returns": [[cell.own for cell in row] for row in cells],
        "low": [[cell.interval()[0] for cell in row] for row in cells],
        "high": [[cell.interval()[1] for cell in row] for row in cells],
    }
