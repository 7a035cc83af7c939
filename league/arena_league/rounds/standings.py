"""The standings after a round: the table of members, and the choice of the best among them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arena import ArenaError, Member, Spec
from arena.contracts.league import Solver
from arena.play.results import Result
from arena_league.leaderboard import Standings
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.metagame import MAX_PLAYERS, solve
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import label, name_and_role
from arena_league.rounds.warnings import run_warnings
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState, MemberState
from arena_league.worker import Worker


def build_standings(
    scenario: Scenario,
    state: LeagueState,
    ratings: Ratings,
    *,
    worker: Worker,
    folder: Path,
    device: str,
    training: Sequence[Result],
    evaluation: Sequence[Result],
) -> Standings:
    """Return the league's standings. `worker` measures the exploitability of the best.

    `training` and `evaluation` are the round's finished games.
    """
    spec = worker.game.spec
    details: dict[str, dict[str, Any]] = {
        name: {"kind": m.kind, "hash": m.player.digest, "round": m.round}
        | {"parent": m.parent, "live": m.view.live, "retired": m.retired}
        for name, m in state.members.items()
    }
    for name, each in state.evaluation.mean_returns().items():
        details[name] |= {"mean_return": each.own, "welfare": each.welfare}
        details[name] |= dict(zip(("return_low", "return_high"), each.interval(), strict=True))
        if scenario.best == "return":  # the ratings have seen no game
            details[name]["games"] = each.games
    best = choose_best(scenario.best, state, spec, ratings)
    tracked = scenario.evaluation.exploitability
    board = build_leaderboard(ratings, spec, details)
    warnings = run_warnings(
        scenario, state, spec, ratings=ratings, best=best, training=training, evaluation=evaluation
    )
    return Standings(
        **vars(replace(board, warnings=[*board.warnings, *warnings])),
        folder=folder,
        game=scenario.game,
        rounds=state.round,
        steps=state.steps,
        seconds=state.seconds,
        budget={"minutes": scenario.minutes, "rounds": scenario.rounds}
        | ({"steps": scenario.steps} if scenario.steps else {}),
        best=best,
        exploitability=_exploitability(best, state, worker) if tracked else None,
        lineage=list(state.lineage),
        stages={
            name: 1 + state.learners[name].stage
            for name, plan in scenario.learners.items()
            if plan.curriculum
        },
        device=device,
        exploits=[dict(vars(each)) for each in state.exploits],
    )


def _exploitability(best: list[dict[str, Any]], state: LeagueState, worker: Worker) -> float | None:
    """Return the best mixture's exact exploitability, or None if that cannot be had."""
    roles = worker.game.spec.role_of_seat
    shares = np.array([[b["weight"] * (b["role"] == role) for b in best] for role in roles])
    if not shares.any(axis=1).all():
        return None
    return worker.exploitability([state.members[each["name"]].player for each in best], shares)


def choose_best(
    rule: str | None, state: LeagueState, spec: Spec, ratings: Ratings
) -> list[dict[str, Any]]:
    """Return the best, a mixture of trained members for each role: rows of role, name and weight.

    `rule` is the scenario's `best`: rating, latest, average, late_average, nash or return.
    """
    trained = [member for member in state.active() if member.rated and member.kind != "anchor"]
    mixtures = equilibrium(trained, spec, ratings, "nash") if rule == "nash" else {}
    best = []
    for role in spec.roles:
        eligible = [member for member in trained if member.view.plays(role)]
        mains = sorted(mains_among(eligible), key=lambda m: m.round)
        if role in mixtures:
            weights = {member.name: weight for member, weight in mixtures[role].items()}
        elif rule in ("average", "late_average"):
            after = mains[-1].round // 2 if mains and rule == "late_average" else 0
            mains = [m for m in mains if m.round > after] or mains  # round 0 is untrained
            spaced = mains[:: -max(1, -(-len(mains) // MAX_PLAYERS))]
            weights = {member.name: 1 / len(spaced) for member in spaced}
        else:
            if rule == "rating":  # an exploiter's Elo may rest on one target's weakness
                eligible = mains
            merits = _merits(rule, state, spec, ratings, role, eligible)
            newest = [member for member in mains if member.round == mains[-1].round]
            # If there was no time to rate any trained member, the newest is the best guess.
            by_merit = rule != "latest" and any(
                m.name in merits and m.round >= min(1, state.round) for m in eligible
            )
            names = [member.name for member in (eligible if by_merit else newest)]
            names.sort(key=lambda name: -merits.get(name, -math.inf))
            weights = dict.fromkeys(names[:1], 1.0)
        by_weight = sorted(weights.items(), key=lambda each: -each[1])
        best += [{"role": role, "name": name, "weight": weight} for name, weight in by_weight]
    return best


def mains_among(members: list[MemberState]) -> list[MemberState]:
    """Return the mains and their snapshots, or all the members if there is none."""
    return [member for member in members if member.kind == "main"] or members


def _merits(
    rule: str | None,
    state: LeagueState,
    spec: Spec,
    ratings: Ratings,
    role: str,
    members: list[MemberState],
) -> dict[str, float]:
    """Return the mean return, or the rating in a role, of each member that has played."""
    if rule == "return":
        return {name: each.own for name, each in state.evaluation.mean_returns().items()}
    labels = {member.name: label(spec, member.name, role) for member in members}
    return {name: ratings.logit(each) for name, each in labels.items() if ratings.estimate(each)}


def equilibrium(
    members: list[MemberState], spec: Spec, ratings: Ratings, solver: Solver
) -> dict[str, dict[Member, float]]:
    """Solve these members' payoff table. Return, for each role, the members' non-zero weights."""
    if len(spec.roles) > (2 if solver == "nash" else 1):
        most = "two roles" if solver == "nash" else "one role"
        raise ArenaError(f"{solver} solves games of {most} at most, and '{spec.name}' has more.")
    views = {each: member.view for member in members for each in member.labels(spec)}
    known = [each for each in views if each in ratings.players]
    mixtures: dict[str, dict[Member, float]] = {}
    for each, part in solve(ratings, known, spec, solver).items():
        if part.weight:
            role = name_and_role(each)[1] or spec.roles[0]
            mixtures.setdefault(role, {})[views[each]] = part.weight
    return mixtures
