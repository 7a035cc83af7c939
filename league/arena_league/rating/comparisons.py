"""From results by lineup to the evidence that ratings are fitted to."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from arena import Spec
from arena.play.results import Result, points

ROLE_MARK = "\t"  # no name holds one


class Comparison(NamedTuple):
    """Games between two players that all gave the same points."""

    first: str
    second: str
    points: float  # the first player's, from 0 to 1
    games: float
    first_team: int = 0
    second_team: int = 1


class Ranking(NamedTuple):
    """Games among several teams that all gave the same scores."""

    players: tuple[str, ...]  # for each team, like the scores
    scores: tuple[float, ...]
    games: float


def label(spec: Spec, name: str, role: str) -> str:
    """What is rated: a player or, where the roles differ, a player in one role."""
    return name if len(spec.roles) == 1 else f"{name}{ROLE_MARK}{role}"


def name_and_role(rated: str) -> tuple[str, str | None]:
    """A label's parts."""
    name, _, role = rated.partition(ROLE_MARK)
    return name, role or None


def compare(results: Iterable[Result], spec: Spec, by: str) -> Iterator[Comparison]:
    """One comparison for each two teams with different labels. They share the game's weight.

    `by` is "result" (win, draw or loss) or "margin" (the lead, as a share of the score range).
    """
    worst, best = spec.score_range
    for labels, scores, games in rank(results, spec):
        pairs = [(a, b) for a, b in combinations(range(spec.teams), 2) if labels[a] != labels[b]]
        for first, second in pairs:
            own, other = scores[first], scores[second]
            margin = min(max(0.5 + (own - other) / (2 * (best - worst)), 0.0), 1.0)
            earned = margin if by == "margin" else points(own, other)
            share = games / len(pairs)
            yield Comparison(labels[first], labels[second], earned, share, first, second)


def rank(results: Iterable[Result], spec: Spec) -> Iterator[Ranking]:
    """Each result by team."""
    for result in results:
        names, scores = zip(*result.by_team(spec), strict=True)
        labels = (label(spec, *each) for each in zip(names, spec.role_of_team, strict=True))
        yield Ranking(tuple(labels), scores, result.samples)
