"""Training in a round: plans each learner's job, and applies its outputs to the league's state.

The snapshot and reset rules are those of the AlphaStar league (Vinyals et al., 2019).
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arena import ArenaError, LeagueView, Matchmaker, explain
from arena.engine.rng import child_seed
from arena.errors import naming
from arena.formats.packing import pack, unpack
from arena.formats.snapshot import Snapshot
from arena.play.lineups import check_lineups
from arena.play.results import Result
from arena.plugins.loading import build
from arena_league.jobs import CollectJob, CollectOutput, RolloutStats, TrainJob, TrainOutput
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import mean_points, pair_results
from arena_league.rounds.exploiters import (
    TARGET_SCORE,
    Attack,
    best_attack,
    earned_steps,
    has_fallen_behind,
    new_exploit,
    weight_sources,
)
from arena_league.rounds.matchmaking import league_view, sample_lineups, update_scores
from arena_league.rounds.warm_start import Source, first_checkpoint
from arena_league.scenario.model import MemberPlan, Scenario, Stage, split_table
from arena_league.scenario.resolution import lags
from arena_league.state import LeagueState, LearnerState, MemberState, PolicyRef
from arena_league.store.folder import BlobStore, RunFolder
from arena_league.worker import Worker

log = logging.getLogger(__name__)

UNSPACED_SNAPSHOTS = 1000  # snapshots that any run may take as often as it likes
GRADUATED = Stage(score=None)  # it changes nothing, and never ends


class TrainingPlanner:
    """Plans training jobs and applies the snapshot, reset and curriculum rules. Changes `state`."""

    def __init__(
        self, scenario: Scenario, state: LeagueState, worker: Worker, blobs: BlobStore
    ) -> None:
        self._scenario, self._state, self._worker, self._blobs = scenario, state, worker, blobs
        self._spec = worker.game.spec

    def start(self) -> None:
        """Give every learner its first weights, and all but exploiters their first snapshot."""
        plans = self._scenario.learners
        for name, plan in plans.items():
            self.reset(name)
            if not plan.exploits:
                self.freeze(name)
        for name, plan in plans.items():
            if _starts_as_target(plan):
                self._copy_target(name)

    def reset(self, name: str) -> None:
        """Give a learner its first weights, and no optimiser state, scores or unfinished games."""
        state, plan = self._state, self._scenario.members[name]
        origin = state.learners[name].origin if name in state.learners else None
        if plan.init and name not in state.learners:
            try:
                origin = self._checkpoint_from(name, Source.find(plan.init))
            except Exception as error:
                raise ArenaError(f"Starting '{name}': {explain(error)}") from error
        sound = origin if origin and not self._blobs.faults("checkpoint", [origin]) else None
        if origin and plan.init and not sound:
            log.warning("'%s' has lost the checkpoint of its `init`, so it starts untrained.", name)
        shown = plan.imitate
        imitate = (shown.replays, shown.player, shown.games) if shown else None
        learner = self._restart(replace(self._base_job(name), imitate=imitate, checkpoint=sound))
        learner.origin = learner.checkpoint if imitate else origin

    def first_checkpoint_again(self, name: str) -> str:
        """Store once more the checkpoint that a learner's last reset made, and return its hash."""
        learner, origin = self._state.learners[name], self._state.learners[name].origin
        if learner.source or (origin and self._blobs.faults("checkpoint", [origin])):
            origin = None
            with suppress(ArenaError):  # its snapshot has the same weights, unless that is lost too
                origin = self._checkpoint_from(name, self._weights_of(self._state.members[name]))
                learner.origin = learner.origin if learner.source else origin
        started = self._worker.train(replace(self._base_job(name), checkpoint=origin))
        return self._blobs.put("checkpoint", started.checkpoint)

    def plan(self, name: str, progress: tuple[float, float], ratings: Ratings) -> TrainJob:
        """Return a learner's job for this round. Other learners play with their present weights."""
        state, plan, stage = self._state, self._scenario.members[name], self._stage(name)
        view = self._view(name, ratings)
        matchmaker, options = ("uniform", {}) if stage.opponents else split_table(plan.matchmaker)
        with naming(f"Matchmaker '{matchmaker}' of '{name}'"):
            lineups = build("matchmaker", matchmaker, options, Matchmaker).lineups(view)
            check_lineups(view, lineups, matchmaker)
        lineups = sample_lineups(
            lineups, self._scenario.opponents_per_round, self._seed("opponents", name)
        )

        # Unfinished games may hold an older version of a live member, so label it NAME@ROUND.
        opponents = [state.members[each] for each in sorted(set().union(*lineups) - {name})]
        labels = {m.name: f"{m.name}@{m.round}" if m.view.live else m.name for m in opponents}
        learner = state.learners[name]
        if state.round == learner.frozen_round + 1:
            learner.frozen_progress = progress[0]
        tasks = self._scenario.tasks if plan.kind == "main" else None
        if plan.reset.chance:
            rounds = max(plan.snapshot.max_rounds, self._spacing())
            progress = life_progress(learner, state.round, rounds, progress)
        return replace(
            self._base_job(name),
            agent=plan.agent | learner.settings,
            checkpoint=learner.checkpoint,
            new_games=learner.new_games,
            backlog=tuple(learner.backlog),
            opponents=learner.carried | {labels[each.name]: each.player for each in opponents},
            lineups={
                tuple(labels.get(each, each) for each in lineup): weight
                for lineup, weight in lineups.items()
            },
            steps=earned_steps(plan, learner, self._attack(name, ratings)),
            seed=self._seed("training", name),
            progress=progress,
            options=stage.options,
            rewards=plan.rewards,
            tasks=tasks,
            earlier=tuple(map(_teachers_memory, tasks.earlier))
            if tasks and state.round == 1
            else (),
        )

    def collector_jobs(self, job: TrainJob) -> list[CollectJob]:
        """Return the jobs that play a training job's games for it, if it has collectors."""
        learner = self._state.learners[job.name]
        actor = learner.actor or learner.checkpoint
        unfinished = dict(enumerate(learner.games))
        return [
            job.collector_job(number, actor, unfinished.get(number))
            for number in range(job.collectors)
        ]

    def apply_outputs(
        self,
        job: TrainJob,
        trained: TrainOutput,
        collected: Sequence[CollectOutput],
        ratings: Ratings,
    ) -> RolloutStats:
        """Store a job's new weights, and update its learner's scores and curriculum stage.

        Return the statistics of all the games that the job and its collectors played.
        """
        learner = self._state.learners[job.name]
        stats = RolloutStats.merge([trained.stats, *(each.stats for each in collected)])
        learner.carried = {
            label: player for label, player in job.opponents.items() if label in stats.still_playing
        }
        learner.games = [self._blobs.put("checkpoint", each.games) for each in collected]
        if lags(self._scenario.members[job.name]):
            files = (pack("checkpoint", {"rollouts": each.rollouts}) for each in collected)
            learner.backlog = [self._blobs.put("checkpoint", each) for each in files]
        results = [
            replace(result, lineup=tuple(label.partition("@")[0] for label in result.lineup))
            for result in stats.results
        ]
        pairs = pair_results(job.name, results, self._spec, self._scenario.points)
        update_scores(learner, pairs)
        learner.rewarded |= stats.rewarded
        self._state.steps += stats.steps
        self._store_weights(job.name, trained, rated=True)
        metrics = _learning_rate(job) | dict(stats.metrics)
        if attack := self._attack(job.name, ratings):
            if learner.first_score is None:
                learner.first_score = attack.score
            if (score := mean_points(p for p in pairs if p.opponent == attack.target)) is not None:
                metrics[TARGET_SCORE] = score
        if not self._scenario.members[job.name].curriculum:
            return replace(stats, metrics=metrics)

        metrics["stage"] = 1.0 + learner.stage
        learner.stage_rounds += 1
        if has_passed(
            self._stage(job.name),
            rounds=learner.stage_rounds,
            score=mean_points(pairs),
            mean_return=mean_return_of(job.name, results),
        ):
            learner.stage, learner.stage_rounds, learner.payoffs = learner.stage + 1, 0, {}
            learner.drop_games()  # they have the old stage's options and opponents
        return replace(stats, metrics=metrics)

    def rebuild_files(self, name: str) -> TrainOutput:
        """Return a learner's snapshot and other files, made again from its checkpoint."""
        learner, job = self._state.learners[name], self._base_job(name)
        job = replace(job, agent=job.agent | learner.settings, checkpoint=learner.checkpoint)
        return self._worker.train(job)

    def snapshot_and_reset(self, ratings: Ratings, *, closing: bool) -> None:
        """Freeze each learner that is due (all of them, if `closing`), and reset some by chance."""
        state, plans = self._state, self._scenario.learners
        attacks = {name: self._attack(name, ratings) for name in plans}
        won, due = {}, {}
        for name, plan in plans.items():
            learner, rule = state.learners[name], plan.snapshot
            since = state.round - learner.frozen_round
            won[name] = beats_targets(self._view(name, ratings), rule.score)
            early = won[name] or has_fallen_behind(learner, attacks[name])
            due[name] = since >= self._spacing() and (
                since >= rule.max_rounds or (since >= rule.min_rounds and early)
            )
        for name in plans:
            if due[name] or closing:
                self.freeze(name, attacks[name])
        for name, plan in plans.items():
            uniform = np.random.default_rng(self._seed("reset", name)).random()
            if not (due[name] and uniform < plan.reset.chance):
                continue
            # Without its target's weights it would learn the game anew, so it waits till it wins.
            if not _starts_as_target(plan) or (not self._copy_target(name) and won[name]):
                self.reset(name)

    def freeze(self, name: str, attack: Attack | None = None) -> None:
        """Add a snapshot of the learner's present weights to the league, as `NAME-ROUND`."""
        state, live = self._state, self._state.members[name]
        snapshot = replace(live, name=f"{name}-{state.round}", parent=name, rated=True)
        state.members[snapshot.name] = snapshot
        state.members[name] = replace(live, rated=False)
        learner = state.learners[name]
        learner.frozen_round, learner.first_score = state.round, None
        learner.last_lead = attack.lead if attack else 0.0
        if attack and self._scenario.best != "return":
            state.exploits.append(new_exploit(snapshot, learner, attack))

    def _copy_target(self, name: str) -> bool:
        """Start an exploiter again from a target's weights. Return False if none of them fit."""
        sources = weight_sources(self._view(name, None), self._state)
        for index in np.random.default_rng(self._seed("source", name)).permutation(len(sources)):
            source = self._weights_of(sources[index])
            try:
                checkpoint = self._checkpoint_from(name, source)
            except ArenaError as error:
                alike = source.part([]).agent == self._scenario.members[name].agent["name"]
                if alike and not self._state.round:  # so the user probably meant it to fit
                    log.warning("'%s' starts from its own weights: %s", name, error)
                continue
            self._restart(replace(self._base_job(name), checkpoint=checkpoint)).source = source.name
            return True
        return False

    def _restart(self, job: TrainJob) -> LearnerState:
        """Replace a learner with the one that a job builds. It keeps only what outlasts a reset."""
        state, started = self._state, self._worker.train(job)
        fresh = LearnerState(checkpoint="", frozen_round=state.round)
        if before := state.learners.get(job.name):
            fresh.settings, fresh.rewarded = before.settings, before.rewarded
            fresh.origin, fresh.last_lead = before.origin, before.last_lead
        state.learners[job.name] = fresh
        self._store_weights(job.name, started, rated=False)
        return fresh

    def _weights_of(self, member: MemberState) -> Source:
        data = self._blobs.get("snapshot", member.player.digest)
        return Source(member.name, Snapshot.from_bytes(data, member.name))

    def _store_weights(self, name: str, trained: TrainOutput, *, rated: bool) -> None:
        """Store a job's files as the learner's newest, and drop the old weights' results."""
        state = self._state
        learner = state.learners[name]
        learner.previous, learner.new_games = learner.checkpoint or None, False
        learner.checkpoint = self._blobs.put("checkpoint", trained.checkpoint)
        learner.actor = self._blobs.put("checkpoint", trained.actor) if trained.actor else None
        player = PolicyRef(
            snapshot=self._blobs.put("snapshot", trained.snapshot), options=trained.options
        )
        plan = self._scenario.members[name]
        state.members[name] = MemberState(
            name=name,
            kind=plan.kind,
            roles=tuple(plan.roles),
            round=state.round,
            player=player,
            rated=rated,
        )
        state.evaluation.forget(name)

    def _checkpoint_from(self, name: str, source: Source) -> str:
        """Store the checkpoint of a new learner with the source's weights, and return its hash."""
        job, roles = self._base_job(name), self._scenario.members[name].roles
        made = first_checkpoint(self._worker.game, job.agent, job.first_seed, source, roles)
        return self._blobs.put("checkpoint", made)

    def _base_job(self, name: str) -> TrainJob:
        """Return a job that only builds the learner, and plays no games."""
        first_seed = child_seed(self._scenario.seed, "weights", name)
        return TrainJob(
            name=name,
            agent=self._scenario.members[name].agent,
            first_seed=first_seed,
            exploits=self._scenario.members[name].exploits,
            collectors=self._scenario.members[name].collectors,
        )

    def _attack(self, name: str, ratings: Ratings) -> Attack | None:
        if not self._scenario.members[name].exploits:
            return None
        return best_attack(self._view(name, ratings), self._state, ratings)

    def _view(self, name: str, ratings: Ratings | None) -> LeagueView:
        targets = self._stage(name).opponents or self._scenario.members[name].targets
        by_return = self._scenario.best == "return"
        return league_view(
            self._state, self._spec, name, targets=targets, ratings=None if by_return else ratings
        )

    def _spacing(self) -> int:
        learners, kept = len(self._scenario.learners), self._scenario.retention.snapshots
        return min_snapshot_spacing(self._state.round, learners, kept)

    def _stage(self, name: str) -> Stage:
        return current_stage(self._scenario.members[name], self._state.learners[name])

    def _seed(self, purpose: str, name: str) -> int:
        return child_seed(self._scenario.seed, purpose, name, self._state.round)


def _teachers_memory(folder: str) -> dict[str, Any]:
    """Return what the teacher of an earlier run's first main has kept."""
    with naming("tasks.earlier"):
        run = RunFolder(Path(folder))
        state = run.state(run.scenario())
        digest = state.learners[state.live_mains()[0].name].checkpoint
        saved = unpack("checkpoint", BlobStore(run.path).get("checkpoint", digest), folder)
        if not saved.get("classroom"):
            raise ArenaError(f"the run in {folder} had no teacher.")
    return dict(saved["classroom"]["memory"])


def life_progress(
    learner: LearnerState, round_: int, rounds: int, run: tuple[float, float]
) -> tuple[float, float]:
    """Return the progress, as a round starts and ends, of a learner that gets reset.

    Its schedules run from one snapshot to the next: over `rounds`, or over the rest of the `run`
    if that is shorter.
    """
    age, began = round_ - learner.frozen_round, learner.frozen_progress
    by_run = [(now - began) / (1 - began) if began < 1 else 0.0 for now in run]
    return min(1.0, max((age - 1) / rounds, by_run[0])), min(1.0, max(age / rounds, by_run[1]))


def _learning_rate(job: TrainJob) -> dict[str, float]:
    """Return as a metric the job's mean `learning_rate`, if its agent has such a setting."""
    match job.agent.get("learning_rate"):
        case float(rate):
            return {"learning_rate": rate}
        case (float(start), float(end)):
            return {"learning_rate": start + (end - start) * sum(job.progress) / 2}
    return {}


def beats_targets(view: LeagueView, score: float) -> bool:
    """Return whether a learner scores more than this against every one of its targets."""
    return min((view.score(target) for target in view.targets), default=0.0) > score


def min_snapshot_spacing(round_: int, learners: int, kept: int) -> int:
    """Return the fewest rounds that may pass between a learner's snapshots.

    That is their spacing if `kept` snapshots were spread evenly over the run so far. Every member
    stays in the ratings, and with this rule their number grows only as a logarithm.
    """
    return -(-round_ * learners // max(kept, UNSPACED_SNAPSHOTS))


def current_stage(plan: MemberPlan, learner: LearnerState) -> Stage:
    """Return the learner's curriculum stage, or `GRADUATED` after the last."""
    stages = plan.curriculum or []
    return stages[learner.stage] if learner.stage < len(stages) else GRADUATED


def has_passed(
    stage: Stage, *, rounds: int, score: float | None, mean_return: float | None
) -> bool:
    """Return whether a round's training games meet any of the stage's conditions.

    `rounds` counts the rounds that the learner has spent in the stage, this one included.
    """
    conditions = (score, stage.score), (mean_return, stage.mean_return), (rounds, stage.max_rounds)
    return any(
        got is not None and wanted is not None and got >= wanted for got, wanted in conditions
    )


def mean_return_of(name: str, results: Sequence[Result]) -> float | None:
    """Return the mean return of one of a player's seats, or None if it finished no game."""
    seats = sum(result.games * result.lineup.count(name) for result in results)
    total = sum(
        earned for r in results for n, earned in zip(r.lineup, r.returns, strict=True) if n == name
    )
    return total / seats if seats else None


def _starts_as_target(plan: MemberPlan) -> bool:
    """Return whether each life begins as a copy of the target. Weights that a user chose win."""
    return plan.reset.to == "target" and not (plan.init or plan.imitate)
