"""Matchmaking: the view of the league that a matchmaker gets, and the scores that it goes by."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NoReturn

import numpy as np

from arena import ArenaError, LeagueView, Lineup, Member, Spec
from arena.contracts.league import EVEN
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import PairResult
from arena_league.rounds.standings import equilibrium
from arena_league.state import LeagueState, LearnerState

# The weight that old games against an opponent keep when a round adds new ones. Decaying once for
# each game instead would remember only the last, and so the longest, games of a batch.
PAYOFF_DECAY = 0.25
# What a round without a meeting leaves of a score's distance from even, and of its games.
STALE_DECAY = 0.95
FORGOTTEN = 0.01  # the games below which a score is dropped


def league_view(
    state: LeagueState, spec: Spec, name: str, *, targets: list[str], ratings: Ratings | None
) -> LeagueView:
    """Return the league as the named learner sees it. `ratings` is None if returns decide."""
    learner = state.members[name].view

    def is_target(member: Member) -> bool:
        return member.name != name and (
            member.name in targets
            or ("snapshots" in targets and member.parent is not None)
            or ("mains" in targets and member.live and member.kind == "main")
            or ("anchors" in targets and member.kind == "anchor")
        )

    members = tuple(each.view for each in state.active())
    pool = [state.members[member.name] for member in members if is_target(member)]
    only_role = len(learner.roles) == 1 < len(spec.roles)
    return LeagueView(
        spec=spec,
        learner=learner,
        members=members,
        targets=tuple(m.view for m in pool if not (only_role and m.roles == learner.roles)),
        scores=state.learners[name].scores(),
        equilibrium=partial(equilibrium, pool, spec, ratings) if ratings else _no_equilibrium,
    )


def _no_equilibrium(solver: str) -> NoReturn:
    raise ArenaError(
        f"A matchmaker asks for the {solver} mixture, but a league that goes by returns keeps no "
        'payoff table. Set best = "nash", or choose another matchmaker.'
    )


def sample_lineups(lineups: Mapping[Lineup, float], limit: int, seed: int) -> dict[Lineup, float]:
    """Return the lineups of at most `limit` sets of opponents, so that batches stay large.

    The sets are drawn by systematic sampling, which gives every lineup its weight in expectation.
    """
    groups: dict[frozenset[str], dict[Lineup, float]] = defaultdict(dict)
    for lineup, weight in lineups.items():
        if weight > 0:
            groups[frozenset(lineup)][lineup] = weight
    totals = np.array([sum(group.values()) for group in groups.values()])
    shares = totals / totals.sum()
    if len(groups) > limit:
        positions = (np.arange(limit) + np.random.default_rng(seed).random()) / limit
        picks = np.searchsorted(np.cumsum(shares)[:-1], positions)
        shares = np.bincount(picks, minlength=len(groups)) / limit
    return {
        lineup: float(share * weight / total)
        for group, share, total in zip(groups.values(), shares, totals, strict=True)
        for lineup, weight in group.items()
        if share
    }


def update_scores(learner: LearnerState, pairs: Iterable[PairResult]) -> None:
    """Add a round's training games to the learner's score against each opponent that it met.

    Its other scores drift towards even, since they were earned with weights that it no longer has.
    """
    met: set[str] = set()
    for opponent, points, games in pairs:
        kept = 1.0 if opponent in met else PAYOFF_DECAY
        earned, played = learner.payoffs.get(opponent, (0.0, 0.0))
        learner.payoffs[opponent] = kept * earned + points * games, kept * played + games
        met.add(opponent)
    for opponent in learner.payoffs.keys() - met:
        earned, played = learner.payoffs[opponent]
        lead, played = STALE_DECAY * (earned / played - EVEN), STALE_DECAY * played
        learner.payoffs[opponent] = (EVEN + lead) * played, played
        if played < FORGOTTEN:
            del learner.payoffs[opponent]
