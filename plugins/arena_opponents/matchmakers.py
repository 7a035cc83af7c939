"""Self-play, fictitious self-play, its prioritised form (PFSP), and PSRO."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from arena import LeagueView, Lineup, Matchmaker, Member

Weighting: TypeAlias = Literal["squared", "variance", "linear", "capped"]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]

# From the learner's score against an opponent to that opponent's weight.
WEIGHTINGS: dict[Weighting, Callable[[float], float]] = {
    "squared": lambda score: (1 - score) ** 2,  # the hardest
    "variance": lambda score: score * (1 - score),  # its equals
    "linear": lambda score: 1 - score,
    "capped": lambda score: min(0.5, 1 - score),
}


def pfsp(view: LeagueView, pool: Sequence[Member], weighting: Weighting) -> dict[Member, float]:
    """A distribution over the pool, or the learner itself if the pool is empty."""
    weights = {member: WEIGHTINGS[weighting](view.score(member)) for member in pool}
    total = sum(weights.values())
    if total < 1e-10:
        return evenly(view, pool)
    return {member: weight / total for member, weight in weights.items()}


def evenly(view: LeagueView, pool: Sequence[Member]) -> dict[Member, float]:
    """Equal shares for the pool, or the learner itself if the pool is empty."""
    return {member: 1 / len(pool) for member in pool} or {view.learner: 1.0}


def mix(*parts: tuple[float, Mapping[Member, float]]) -> dict[Member, float]:
    """A weighted sum of distributions."""
    mixed: dict[Member, float] = {}
    for share, distribution in parts:
        for member, weight in distribution.items():
            mixed[member] = mixed.get(member, 0.0) + share * weight
    return mixed


class SelfPlay(Matchmaker):
    """The learner plays its own current weights."""

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        return view.against({view.learner: 1.0})


@dataclass(frozen=True, kw_only=True)
class Uniform(Matchmaker):
    """The learner plays every target equally often, and itself for a share of `self_play`."""

    self_play: Share = 0.0

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        others = self._weigh(view)
        return view.against(mix((self.self_play, {view.learner: 1}), (1 - self.self_play, others)))

    def _weigh(self, view: LeagueView) -> dict[Member, float]:
        return evenly(view, view.targets)


@dataclass(frozen=True, kw_only=True)
class Prioritised(Uniform):
    """The learner plays its targets by its score x against them, and itself for `self_play`.

    Weightings: squared (1-x)^2, variance x(1-x), linear 1-x, and capped min(0.5, 1-x).
    """

    weighting: Weighting = "squared"

    def _weigh(self, view: LeagueView) -> dict[Member, float]:
        return pfsp(view, view.targets, self.weighting)


@dataclass(frozen=True, kw_only=True)
class Equilibrium(Matchmaker):
    """The learner plays the mixture that solves its targets' payoff table, as in PSRO.

    A share of `exploration` is spread evenly over the targets instead.
    """

    solver: Literal["nash", "alpha_rank"] = "nash"
    exploration: Share = 0.05

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        lineups = Counter(view.against(mix((self.exploration, evenly(view, view.targets)))))
        mixtures = view.equilibrium(self.solver)
        for role, mixture in mixtures.items():
            lineups.update(view.against(mix((1 - self.exploration, mixture)), role))
        return dict(lineups) if mixtures else view.against(evenly(view, view.targets))
