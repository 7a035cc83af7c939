"""From a league's state and ratings to its standings."""

from pathlib import Path
from typing import Any

import numpy as np

from arena_league.rating.leaderboard import leaderboard
from arena_league.rating.ratings import Ratings
from arena_league.rounds.best import choose_best
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState
from arena_league.table import Standings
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
            name: 1 + state.trainees[name].stage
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
