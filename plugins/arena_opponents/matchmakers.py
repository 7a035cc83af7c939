"""Matchmakers, which choose a learner's opponents for a round as an exact distribution.

SelfPlay, Uniform       self-play and fictitious self-play (Heinrich et al., 2015)
Prioritised             prioritised fictitious self-play, or PFSP (Vinyals et al., 2019)
Equilibrium             policy-space response oracles, or PSRO (Lanctot et al., 2017)
Main, *Exploiter        the AlphaStar league (Vinyals et al., 2019)
ChallengeAndGeneralise  TiZero's self-play (Lin et al., 2023)
Partners                fictitious co-play (Strouse et al., 2021)
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from arena import ArenaError, LeagueView, Lineup, Matchmaker, Member

Weighting: TypeAlias = Literal["squared", "variance", "linear", "capped"]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]

# From the learner's score against an opponent to that opponent's weight.
WEIGHTINGS: dict[Weighting, Callable[[float], float]] = {
    "squared": lambda score: (1 - score) ** 2,  # favours the hardest opponents
    "variance": lambda score: score * (1 - score),  # favours equal opponents
    "linear": lambda score: 1 - score,
    "capped": lambda score: min(0.5, 1 - score),
}


# A score changes only when that opponent is met, so no opponent may be ruled out by its score.
EVEN_SHARE = 0.05  # of PFSP's games, which go to the whole pool alike
LIVE_SHARE = 0.1  # of the games meant for a live main, which it keeps while it is too strong


def pfsp(view: LeagueView, pool: Sequence[Member], weighting: Weighting) -> dict[Member, float]:
    """Return shares of the pool, mostly by `weighting(score)`, or self-play if it is empty."""
    weights = {member: WEIGHTINGS[weighting](view.score(member)) for member in pool}
    total = sum(weights.values())
    if total < 1e-10:
        return evenly(view, pool)
    return mix(((1 - EVEN_SHARE) / total, weights), (EVEN_SHARE, evenly(view, pool)))


def evenly(view: LeagueView, pool: Sequence[Member]) -> dict[Member, float]:
    """Return equal shares of the pool, or self-play if the pool is empty."""
    return {member: 1 / len(pool) for member in pool} or itself(view)


def itself(view: LeagueView) -> dict[Member, float]:
    """Return the learner or, if it plays only one of the roles, the live mains of the others."""
    rivals = [] if rivals_in(view, [view.learner]) else live_mains(view)
    return {member: 1 / len(rivals) for member in rivals} or {view.learner: 1.0}


def rivals_in(view: LeagueView, pool: Iterable[Member]) -> list[Member]:
    """Return those of the pool that the learner can face: not those that share its only role."""
    return [member for member in pool if not member.roles or view.against({member: 1.0})]


def live_mains(view: LeagueView) -> list[Member]:
    """Return the live mains that the learner can face, itself included."""
    return rivals_in(view, (m for m in view.members if m.live and m.kind == "main"))


def seated(view: LeagueView, opponents: Mapping[Member, float]) -> dict[Lineup, float]:
    """Return lineups that give each opponent its whole share, however few roles it plays."""
    lineups: dict[Lineup, float] = {}
    for opponent, share in opponents.items():
        own = view.against({opponent: 1.0})
        for lineup, weight in own.items():
            lineups[lineup] = lineups.get(lineup, 0.0) + share * weight / sum(own.values())
    return lineups


def mix(*parts: tuple[float, Mapping[Member, float]]) -> dict[Member, float]:
    """Return the sum of some distributions, each given with its weight."""
    mixed: dict[Member, float] = {}
    for share, distribution in parts:
        for member, weight in distribution.items():
            mixed[member] = mixed.get(member, 0.0) + share * weight
    return mixed


class SelfPlay(Matchmaker):
    """The learner plays its own current weights."""

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        return seated(view, itself(view))


@dataclass(frozen=True, kw_only=True)
class Uniform(Matchmaker):
    """The learner plays every target equally often, and itself for a share of `self_play`."""

    self_play: Share = 0.0

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        others = self._weigh(view)
        return seated(view, mix((self.self_play, itself(view)), (1 - self.self_play, others)))

    def _weigh(self, view: LeagueView) -> dict[Member, float]:
        return evenly(view, view.targets)


@dataclass(frozen=True, kw_only=True)
class Prioritised(Uniform):
    """The learner plays itself for `self_play`, else a target weighted by its score x there.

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


@dataclass(frozen=True, kw_only=True)
class Main(Matchmaker):
    """AlphaStar's main agent, which plays a live main for `self_play`, and otherwise mostly PFSP.

    A share of `verification` goes to main exploiters that beat it, or else to snapshots that it has
    forgotten how to beat, or else to more self-play.
    """

    self_play: Share = 0.35
    verification: Share = 0.15

    def __post_init__(self) -> None:
        if self.self_play + self.verification > 1:
            raise ArenaError("`self_play` and `verification` may add up to 1 at most.")

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        mains = evenly(view, live_mains(view))
        parts = [(1 - self.self_play - self.verification, pfsp(view, view.targets, "squared"))]
        for main, share in mains.items():
            usual = _itself_or_easier(view, main, floor=0.3)
            parts.append((share * self.self_play, usual))
            parts.append((share * self.verification, _verification_opponents(view, main) or usual))
        return seated(view, mix(*parts))


class MainExploiter(Matchmaker):
    """AlphaStar's main exploiter, which plays its targets, the live mains.

    While it scores 0.1 or less against one, it mostly plays that one's snapshots instead.
    """

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        targets = evenly(view, view.targets).items()
        parts = [(share, _itself_or_easier(view, target, floor=0.1)) for target, share in targets]
        return seated(view, mix(*parts))


class LeagueExploiter(Matchmaker):
    """AlphaStar's league exploiter, which plays its targets, all the snapshots, by capped PFSP."""

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        return seated(view, pfsp(view, view.targets, "capped"))


def _itself_or_easier(view: LeagueView, opponent: Member, floor: float) -> dict[Member, float]:
    """Return the opponent or, if it is too strong, mostly its snapshots at the learner's level."""
    snapshots = view.snapshots_of(opponent)
    if view.score(opponent) > floor or not snapshots:
        return {opponent: 1.0}
    easier = pfsp(view, snapshots, "variance")
    return mix((LIVE_SHARE, {opponent: 1.0}), (1 - LIVE_SHARE, easier))


def _verification_opponents(view: LeagueView, main: Member) -> dict[Member, float] | None:
    """Return the exploiters if one beats the learner, else any snapshots that it has forgotten."""
    exploiters = rivals_in(
        view, (m for m in view.members if m.parent and m.kind == "main_exploiter")
    )
    if any(view.score(exploiter) < 0.3 for exploiter in exploiters):
        return pfsp(view, exploiters, "squared")

    # Scores should fall as snapshots get newer. All up to the last rise may have been forgotten.
    snapshots = view.snapshots_of(main)
    scores = [view.score(snapshot) for snapshot in snapshots]
    rises = [index for index in range(1, len(scores)) if scores[index - 1] < scores[index]]
    if rises and min(scores[: rises[-1] + 1]) < 0.7:
        return pfsp(view, snapshots[: rises[-1] + 1], "squared")
    return None


@dataclass(frozen=True, kw_only=True)
class ChallengeAndGeneralise(Matchmaker):
    """Challenges its newest target until it scores `score` against it, then generalises.

    A challenge gives a share of `newest` to that target, and the rest evenly to the older ones.
    To generalise, it meets all of them by squared PFSP, until a new snapshot starts a challenge.
    A share of `self_play` goes to its own current weights throughout.
    """

    newest: Share = 0.8
    score: Share = 0.6
    self_play: Share = 0.0

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        pool = view.targets
        if len(pool) > 1 and view.score(pool[-1]) < self.score:
            opponents = mix(
                (self.newest, {pool[-1]: 1.0}), (1 - self.newest, evenly(view, pool[:-1]))
            )
        else:
            opponents = pfsp(view, pool, "squared")
        return seated(view, mix((self.self_play, itself(view)), (1 - self.self_play, opponents)))


@dataclass(frozen=True, kw_only=True)
class Partners(Matchmaker):
    """The learner takes each seat in turn, and one partner or its snapshot takes all the others.

    With no member of the kind `partner`, its targets do. It plays itself for `self_play`.
    """

    self_play: Share = 0.0

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        pool = [m for m in view.members if m.kind == "partner" and m.parent] or view.targets
        shares = mix((self.self_play, itself(view)), (1 - self.self_play, evenly(view, pool)))
        roles, lineups = view.spec.role_of_seat, defaultdict[Lineup, float](float)
        for partner, share in shares.items():
            for own in range(len(roles)):
                seats = [view.learner if seat == own else partner for seat in range(len(roles))]
                if all(map(Member.plays, seats, roles)):
                    lineups[tuple(member.name for member in seats)] += share / len(roles)
        return dict(lineups)
