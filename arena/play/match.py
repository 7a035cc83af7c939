"""A match, summed up for each player."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from arena.contracts.spec import Spec
from arena.formats.reports import Report
from arena.play.results import Result, points
from arena.play.sprt import Sprt

Z_95 = 1.959964


@dataclass(frozen=True, kw_only=True)
class PlayerRecord:
    """How one player fared. With more than two teams, a win is an unshared first place."""

    name: str
    wins: int
    draws: int
    losses: int
    score: float  # points against each other team, from 0 to 1
    low: float  # the 95% interval of the score
    high: float
    mean_return: float  # for one of its seats in one game


@dataclass(frozen=True, kw_only=True)
class MatchReport(Report):
    """The result of a match."""

    games: int
    distinct_games: int  # fewer than `games` when deterministic players repeat themselves
    players: list[PlayerRecord]
    sprt: Sprt | None = None


def summarise(spec: Spec, names: Sequence[str], results: Sequence[Result]) -> MatchReport:
    """Add up results in which each name plays one team."""
    games = sum(result.games for result in results)
    distinct = sum(result.samples for result in results)
    players = []
    for name in names:
        by_place = {1.0: 0, 0.5: 0, 0.0: 0}
        earned = returned = 0.0
        for result in results:
            scores = dict(result.by_team(spec))
            own = scores.pop(name)
            against = [points(own, other) for other in scores.values()] or [0.5]
            by_place[min(against)] += result.games
            earned += result.games * sum(against) / len(against)
            returns = [r for n, r in zip(result.lineup, result.returns, strict=True) if n == name]
            returned += sum(returns) / len(returns)
        low, high = wilson_interval(earned / games, distinct)
        players.append(
            PlayerRecord(
                name=name,
                wins=by_place[1.0],
                draws=by_place[0.5],
                losses=by_place[0.0],
                score=earned / games,
                low=low,
                high=high,
                mean_return=returned / games,
            )
        )
    return MatchReport(games=games, distinct_games=distinct, players=players)


def wilson_interval(score: float, samples: int) -> tuple[float, float]:
    """A 95% interval that stays honest at 0 and 1. Draws only make it cautious."""
    shrink = Z_95**2 / samples
    centre = (score + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * score * (1 - score) + shrink**2 / 4) / (1 + shrink)
    return max(0.0, min(score, centre - reach)), min(1.0, max(score, centre + reach))
