"""From results by lineup to points between pairs of players."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from arena import Spec
from arena.play.results import Result, points


class Comparison(NamedTuple):
    """Games between two players that all gave the same points."""

    first: str
    second: str
    points: float  # the first player's, from 0 to 1
    games: float
    first_team: int = 0
    second_team: int = 1


def compare(results: Iterable[Result], spec: Spec, by: str) -> Iterator[Comparison]:
    """One comparison for each two teams with different players. They share the game's weight.

    `by` is "result" (win, draw or loss) or "margin" (the lead, as a share of the score range).
    """
    worst, best = spec.score_range
    for result in results:
        teams = enumerate(result.by_team(spec))
        pairs = [(a, b) for a, b in combinations(teams, 2) if a[1][0] != b[1][0]]
        for (first_team, (first, own)), (second_team, (second, other)) in pairs:
            margin = min(max(0.5 + (own - other) / (2 * (best - worst)), 0.0), 1.0)
            earned = margin if by == "margin" else points(own, other)
            games = result.samples / len(pairs)
            yield Comparison(first, second, earned, games, first_team, second_team)
