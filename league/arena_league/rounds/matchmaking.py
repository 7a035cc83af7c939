"""From the league's state to a learner's opponents, and from its games back to its scores."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NoReturn

import numpy as np

from arena import ArenaError, LeagueView, Lineup, Member, Spec
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import PairResult
from arena_league.rounds.standings import equilibrium
from arena_league.state import LeagueState, LearnerState

# What is left of a pair's old games when a round adds new ones. Decay by the game would remember
# only the last, and so the longest, games of a batch.
PAYOFF_DECAY = 0.25


def view_of(
    state: LeagueState, spec: Spec, ratings: Ratings | None, name: str, targets: list[str]
) -> LeagueView:
    """The league as the named learner sees it. One that goes by returns has no ratings."""
    learner = state.members[name].member

    def wanted(member: Member) -> bool:
        return member.name != name and (
            member.name in targets
            or ("snapshots" in targets and member.parent is not None)
            or ("mains" in targets and member.live and member.kind == "main")
            or ("anchors" in targets and member.kind == "anchor")
        )

    members = tuple(entry.member for entry in state.active())
    pool = [state.members[member.name] for member in members if wanted(member)]
    only_role = len(learner.roles) == 1 < len(spec.roles)
    return LeagueView(
        spec=spec,
        learner=learner,
        members=members,
        targets=tuple(e.member for e in pool if not (only_role and e.roles == learner.roles)),
        scores=state.learners[name].scores(),
        equilibrium=partial(equilibrium, pool, spec, ratings) if ratings else _no_equilibrium,
    )


def _no_equilibrium(solver: str) -> NoReturn:
    raise ArenaError(
        f"A matchmaker asks for the {solver} mixture, but a league that goes by returns keeps no "
        'payoff table. Set best = "nash", or choose another matchmaker.'
    )


def sample_lineups(lineups: Mapping[Lineup, float], most: int, seed: int) -> dict[Lineup, float]:
    """Keep at most `most` sets of opponents, so that each one's batches stay large.

    Systematic sampling leaves every lineup its expected weight.
    """
    groups: dict[frozenset[str], dict[Lineup, float]] = defaultdict(dict)
    for lineup, weight in lineups.items():
        if weight > 0:
            groups[frozenset(lineup)][lineup] = weight
    totals = np.array([sum(group.values()) for group in groups.values()])
    shares = totals / totals.sum()
    if len(groups) > most:
        marks = (np.arange(most) + np.random.default_rng(seed).random()) / most
        picks = np.searchsorted(np.cumsum(shares)[:-1], marks)
        shares = np.bincount(picks, minlength=len(groups)) / most
    return {
        lineup: float(share * weight / total)
        for group, share, total in zip(groups.values(), shares, totals, strict=True)
        for lineup, weight in group.items()
        if share
    }


def update_scores(trainee: LearnerState, bouts: Iterable[PairResult]) -> None:
    """Add a round's training games to the learner's scores."""
    met: set[str] = set()
    for opponent, points, games in bouts:
        kept = 1.0 if opponent in met else PAYOFF_DECAY
        earned, played = trainee.payoffs.get(opponent, (0.0, 0.0))
        trainee.payoffs[opponent] = kept * earned + points * games, kept * played + games
        met.add(opponent)
