"""From a league's state and ratings to its standings."""

from pathlib import Path
from typing import Any

import numpy as np

from arena import ArenaError, Member, Spec
from arena.contracts.league import Solver
from arena_league.leaderboard import Standings
from arena_league.rating.leaderboard import leaderboard
from arena_league.rating.metagame import POOL, solve
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import label, name_and_role
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState, MemberState
from arena_league.worker import Worker


def tabulate(
    folder: Path,
    scenario: Scenario,
    state: LeagueState,
    ratings: Ratings,
    worker: Worker,
    device: str,
) -> Standings:
    """Sum a league up. The worker measures the best's exploitability."""
    spec = worker.game.spec
    facts: dict[str, dict[str, Any]] = {
        name: {"kind": e.kind, "hash": e.player.digest, "round": e.round}
        | {"parent": e.parent, "live": e.member.live, "retired": e.retired}
        for name, e in state.members.items()
    }
    for name, (mean, welfare, games) in state.ledger.mean_returns().items():
        facts[name] |= {"mean_return": mean, "welfare": welfare}
        if scenario.best == "return":  # the ratings have seen no game
            facts[name]["games"] = games
    best = choose_best(scenario.best, state, spec, ratings)
    tracked = scenario.evaluation.exploitability
    return Standings(
        **vars(leaderboard(ratings, spec, facts)),
        folder=folder,
        game=scenario.game,
        rounds=state.round,
        steps=state.steps,
        seconds=state.seconds,
        budget={"minutes": scenario.minutes, "rounds": scenario.rounds},
        best=best,
        exploitability=_exploitability(best, state, worker) if tracked else None,
        lineage=list(state.lineage),
        stages={
            name: 1 + state.learners[name].stage
            for name, plan in scenario.learners.items()
            if plan.curriculum
        },
        device=device,
    )


def _exploitability(best: list[dict[str, Any]], state: LeagueState, worker: Worker) -> float | None:
    roles = worker.game.spec.role_of_seat
    shares = np.array([[b["weight"] * (b["role"] == role) for b in best] for role in roles])
    if not shares.any(axis=1).all():
        return None
    return worker.exploitability([state.members[each["name"]].player for each in best], shares)


def choose_best(
    rule: str | None, state: LeagueState, spec: Spec, ratings: Ratings
) -> list[dict[str, Any]]:
    """The role, name and weight of each."""
    trained = [entry for entry in state.active() if entry.rated and entry.kind != "anchor"]
    mixtures = equilibrium(trained, spec, ratings, "nash") if rule == "nash" else {}
    best = []
    for role in spec.roles:
        able = [entry for entry in trained if entry.member.plays(role)]
        mains = sorted([e for e in able if e.kind == "main"] or able, key=lambda e: e.round)
        if role in mixtures:
            weights = {member.name: weight for member, weight in mixtures[role].items()}
        elif rule == "average":
            mains = [entry for entry in mains if entry.round] or mains  # round 0 is untrained
            spaced = mains[:: -max(1, -(-len(mains) // POOL))]
            weights = {entry.name: 1 / len(spaced) for entry in spaced}
        elif rule == "return":
            returns = state.ledger.mean_returns()
            weights = {e.name: 1.0 for e in sorted(able, key=lambda e: -returns[e.name].own)[:1]}
        else:
            newest = [entry for entry in mains if entry.round == mains[-1].round]
            names = [entry.name for entry in (newest if rule == "latest" else able)]
            names.sort(key=lambda name: -ratings.logit(label(spec, name, role)))
            weights = dict.fromkeys(names[:1], 1.0)
        by_weight = sorted(weights.items(), key=lambda each: -each[1])
        best += [{"role": role, "name": name, "weight": weight} for name, weight in by_weight]
    return best


def equilibrium(
    entries: list[MemberState], spec: Spec, ratings: Ratings, solver: Solver
) -> dict[str, dict[Member, float]]:
    """For each role, the members with a part in the solution of these members' payoff table."""
    if len(spec.roles) > (2 if solver == "nash" else 1):
        most = "two roles" if solver == "nash" else "one role"
        raise ArenaError(f"{solver} solves games of {most} at most, and '{spec.name}' has more.")
    members = {each: entry.member for entry in entries for each in entry.labels(spec)}
    known = [each for each in members if each in ratings.players]
    mixtures: dict[str, dict[Member, float]] = {}
    for each, share in solve(ratings, known, spec, solver).items():
        if share.weight:
            role = name_and_role(each)[1] or spec.roles[0]
            mixtures.setdefault(role, {})[members[each]] = share.weight
    return mixtures
