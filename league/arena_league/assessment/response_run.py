"""Trained responses saved as a run: one of exploiters, with the player as its anchor `target`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from arena import Lineup
from arena.engine.rng import child_seed
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.results import Result
from arena_league.assessment.responses import CURVE_POINTS, TARGET, Response, lineup
from arena_league.executors.executor import InProcess
from arena_league.jobs import PlayJob, RolloutStats
from arena_league.playlist import elo_by_name
from arena_league.rounds.evaluation import EvaluationRunner
from arena_league.rounds.exploiters import TARGET_SCORE, Attack, new_exploit, par
from arena_league.rounds.inheritance import agents_of_anchors
from arena_league.rounds.standings import build_standings
from arena_league.rounds.warm_start import anchor_member
from arena_league.scenario.files import to_toml, validate
from arena_league.scenario.model import split_table
from arena_league.scenario.resolution import resolve
from arena_league.state import LeagueState, LearnerState, MemberState, PolicyRef
from arena_league.store.folder import RunFolder
from arena_league.store.plugins import record_plugins
from arena_league.store.rules import record_rules
from arena_league.worker import Worker

ROUNDS = CURVE_POINTS  # each point of a curve counts as a round


def scenario_text(
    game: str, player: str, responses: Sequence[Response], *, steps: int | None, seed: int
) -> str:
    """Return the run's scenario, by which `arena league resume` can train the responses on."""
    members: dict[str, Any] = {TARGET: {"kind": "anchor", "player": player}}
    for each in responses:
        members[each.name] = {
            "kind": "main_exploiter",
            "targets": [TARGET],
            "roles": list(each.roles),
            "agent": each.table,
            "rewards": dict(each.rewards),
            "steps": -(-(steps or 0) // ROUNDS),
            "reset": {"chance": 0.0},
        }
    table = {"game": game, "seed": seed, "rounds": ROUNDS, "best": "rating", "members": members}
    table["evaluation"] = {"exploitability": False}
    return to_toml(resolve(validate(table, "--out"), "--out"))


def save_run(
    folder: RunFolder,
    responses: Sequence[tuple[Response, dict[str, Any], Mapping[str, Any]]],
    games: Sequence[Result],
    seconds: float,
) -> None:
    """Fill a new run, which has its scenario, in one transaction.

    Each response comes with the options that it played best with, and its row of the report.
    `games` are their evaluation games against the target.
    """
    scenario, blobs = folder.scenario(), folder.blobs
    record_plugins(folder, scenario, agents_of_anchors(scenario))
    worker = Worker(scenario.game, scenario.threads, blobs.get)
    record_rules(folder, worker.game)
    spec, state = worker.game.spec, LeagueState(round=ROUNDS, seconds=seconds)
    for name, plan in scenario.members.items():
        if plan.kind == "anchor":
            state.members[name] = anchor_member(name, plan, worker.game, blobs)

    frozen = {response.name: f"{response.name}-{ROUNDS}" for response, *_ in responses}
    history: dict[int, dict[str, RolloutStats]] = {number + 1: {} for number in range(ROUNDS)}
    for response, options, row in responses:
        name, (agent, settings) = response.name, split_table(response.table)
        part = Part(agent=agent, settings=settings, weights=response.weights, options=options)
        snapshot = Snapshot(game=identify(spec), interface=outline(spec), parts=[part])
        live = MemberState(
            name=name,
            kind="main_exploiter",
            roles=response.roles,
            round=ROUNDS,
            player=PolicyRef(snapshot=blobs.put("snapshot", snapshot.to_bytes()), options=options),
        )
        state.members[name] = replace(live, rated=False)
        state.members[frozen[name]] = replace(live, name=frozen[name], parent=name)
        state.learners[name] = LearnerState(
            checkpoint=blobs.put("checkpoint", response.checkpoint or b""),
            frozen_round=ROUNDS,
            source=TARGET if response.start == "copy" else None,
            rewarded=True,
        )
        state.steps += row["steps"]
        for point in (each for each in row["curve"] if each["score"] is not None):
            number = max(1, round(ROUNDS * point["steps"] / row["steps"]))
            history[number][name] = RolloutStats(metrics={TARGET_SCORE: point["score"]})

    def renamed(seated: Lineup) -> Lineup:
        return tuple(frozen.get(name, name) for name in seated)

    evaluation = EvaluationRunner(scenario, state, spec, InProcess(worker))
    evaluation.evaluate()  # which links everyone to `random`
    evaluation.add([replace(result, lineup=renamed(result.lineup)) for result in games])
    for response, _, row in responses:
        if row["score"] is not None:
            own, target = state.members[frozen[response.name]], state.members[TARGET]
            level = par(own, target, state, spec, evaluation.ratings)
            attack = Attack(TARGET, row["score"], row["games"], level)
            state.exploits.append(new_exploit(own, state.learners[response.name], attack))

    standings = build_standings(
        scenario,
        state,
        evaluation.ratings,
        worker=worker,
        folder=folder.path,
        device="cpu",
        training=[],
        evaluation=evaluation.results,
    )
    strongest = {role: row["name"] for *_, row in responses for role in row["strongest_in"]}
    best = [{"role": role, "name": frozen[strongest[role]], "weight": 1.0} for role in spec.roles]
    warnings = [each for each in standings.warnings if each["kind"] != "weak"]  # of another best
    standings = replace(standings, best=best, warnings=warnings)

    shown = [renamed(lineup(spec, strongest[r], t)) for t, r in enumerate(spec.role_of_team)]
    job = PlayJob(
        players={name: state.members[name].player for each in shown for name in each},
        pairings=[shown],
        games=scenario.evaluation.replays,
        seed=child_seed(scenario.seed, "replays"),
    )
    folder.save_replays(ROUNDS, worker.record_replays(job, elo_by_name(standings)))
    folder.database.commit(state, standings, history.pop(ROUNDS), expired=0, earlier=history)
