"""Looks after the learners: plans their training, and applies the snapshot and reset rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arena import LeagueView, Matchmaker
from arena.engine.rng import child_seed
from arena.errors import naming
from arena.play.lineups import check_lineups
from arena.play.results import Result
from arena.plugins.loading import build
from arena_league.jobs import CollectJob, CollectOutput, RolloutStats, TrainJob, TrainOutput
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import mean_points, pair_results
from arena_league.rounds.matchmaking import sample_lineups, update_scores, view_of
from arena_league.scenario.model import MemberPlan, Scenario, SnapshotRule, Stage, split_table
from arena_league.state import LeagueState, LearnerState, MemberState, PolicyRef
from arena_league.store.folder import BlobStore
from arena_league.worker import Worker

UNSPACED_SNAPSHOTS = 1000  # snapshots that any run may take as often as it likes
GRADUATED = Stage(score=None)  # it changes nothing, and never ends


class TrainingPlanner:
    """Every method reads and changes the state that it was given."""

    def __init__(
        self, scenario: Scenario, state: LeagueState, worker: Worker, blobs: BlobStore
    ) -> None:
        self._scenario, self._state, self._worker, self._blobs = scenario, state, worker, blobs
        self._spec = worker.game.spec

    def start(self, name: str) -> None:
        """Give a learner its first weights, and no optimiser state, scores or unfinished games."""
        state, rule = self._state, self._scenario.members[name].imitate
        before = state.learners.get(name) or LearnerState(checkpoint="", frozen_round=0)
        imitate = (rule.replays, rule.player) if rule else None
        started = self._worker.train(
            replace(self._job(name), imitate=imitate, checkpoint=before.origin)
        )
        fresh = LearnerState(checkpoint="", frozen_round=state.round, settings=before.settings)
        state.learners[name] = fresh
        self._keep(name, started, rated=False)
        fresh.origin = fresh.checkpoint if rule else None

    def plan(self, name: str, progress: tuple[float, float], ratings: Ratings) -> TrainJob:
        """The learner's job for this round. Other learners play as they stand now."""
        state, plan, stage = self._state, self._scenario.members[name], self._stage(name)
        view = self._view(name, ratings)
        matchmaker, options = ("uniform", {}) if stage.opponents else split_table(plan.matchmaker)
        with naming(f"Matchmaker '{matchmaker}' of '{name}'"):
            lineups = build("matchmaker", matchmaker, options, Matchmaker).lineups(view)
            check_lineups(view, lineups, matchmaker)
        lineups = sample_lineups(
            lineups, self._scenario.opponents_per_round, self._seed("opponents", name)
        )

        # Unfinished games may hold an older version of a live member, so versions get labels.
        entries = [state.members[each] for each in sorted(set().union(*lineups) - {name})]
        labels = {e.name: f"{e.name}@{e.round}" if e.member.live else e.name for e in entries}
        trainee = state.learners[name]
        return replace(
            self._job(name),
            agent=plan.agent | trainee.settings,
            checkpoint=trainee.checkpoint,
            new_games=trainee.new_games,
            opponents=trainee.carried | {labels[entry.name]: entry.player for entry in entries},
            lineups={
                tuple(labels.get(each, each) for each in lineup): weight
                for lineup, weight in lineups.items()
            },
            steps=plan.steps,
            seed=self._seed("training", name),
            progress=progress,
            options=stage.options,
            rewards=plan.rewards,
        )

    def collectors(self, job: TrainJob) -> list[CollectJob]:
        """The jobs that play a training job's games for it, if it has any."""
        trainee = self._state.learners[job.name]
        actor = trainee.actor or trainee.checkpoint
        unfinished = dict(enumerate(trainee.games))
        return [
            job.collector(number, actor, unfinished.get(number)) for number in range(job.collectors)
        ]

    def absorb(
        self, job: TrainJob, trained: TrainOutput, collected: Sequence[CollectOutput]
    ) -> RolloutStats:
        """Take in a training job's output and its collectors'. Returns all that they played."""
        trainee = self._state.learners[job.name]
        played = RolloutStats.together([trained.played, *(each.played for each in collected)])
        trainee.carried = {k: player for k, player in job.opponents.items() if k in played.playing}
        trainee.games = [self._blobs.put("checkpoint", each.games) for each in collected]
        results = [
            replace(result, lineup=tuple(label.partition("@")[0] for label in result.lineup))
            for result in played.results
        ]
        bouts = pair_results(job.name, results, self._spec, self._scenario.points)
        update_scores(trainee, bouts)
        self._state.steps += played.steps
        self._keep(job.name, trained, rated=True)
        if not self._scenario.members[job.name].curriculum:
            return played
        figures = {**played.figures, "stage": 1.0 + trainee.stage}
        trainee.stage_rounds += 1
        marks = trainee.stage_rounds, mean_points(bouts), mean_return_of(job.name, results)
        if has_passed(self._stage(job.name), *marks):
            trainee.stage, trainee.stage_rounds, trainee.payoffs = trainee.stage + 1, 0, {}
        return replace(played, figures=figures)

    def rewrite(self, name: str) -> TrainOutput:
        """Make a learner's other files again from its checkpoint."""
        trainee, job = self._state.learners[name], self._job(name)
        job = replace(job, agent=job.agent | trainee.settings, checkpoint=trainee.checkpoint)
        return self._worker.train(job)

    def review(self, ratings: Ratings, *, closing: bool) -> None:
        """Freeze the learners whose rule says so, or all of them when the run is closing."""
        state, plans = self._state, self._scenario.learners
        wait = min_snapshot_spacing(state.round, len(plans), self._scenario.retention.snapshots)
        due = {}
        for name, plan in plans.items():
            since = state.round - state.learners[name].frozen_round
            due[name] = since >= wait and snapshot_due(
                plan.snapshot, since, self._view(name, ratings)
            )
        for name in plans:
            if due[name] or closing:
                self.freeze(name)
        for name, plan in plans.items():
            luck = np.random.default_rng(self._seed("reset", name)).random()
            if due[name] and luck < plan.reset.chance:
                self.start(name)

    def freeze(self, name: str) -> None:
        """Add the learner's present weights to the pool for good."""
        state, live = self._state, self._state.members[name]
        snapshot = replace(live, name=f"{name}-{state.round}", parent=name, rated=True)
        state.members[snapshot.name] = snapshot
        state.members[name] = replace(live, rated=False)
        state.learners[name].frozen_round = state.round

    def _keep(self, name: str, trained: TrainOutput, *, rated: bool) -> None:
        state = self._state
        trainee = state.learners[name]
        trainee.previous, trainee.new_games = trainee.checkpoint or None, False
        trainee.checkpoint = self._blobs.put("checkpoint", trained.checkpoint)
        trainee.actor = self._blobs.put("checkpoint", trained.actor) if trained.actor else None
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
        state.ledger.forget(name)

    def _job(self, name: str) -> TrainJob:
        first_seed = child_seed(self._scenario.seed, "weights", name)
        return TrainJob(
            name=name,
            agent=self._scenario.members[name].agent,
            first_seed=first_seed,
            collectors=self._scenario.members[name].collectors,
        )

    def _view(self, name: str, ratings: Ratings) -> LeagueView:
        targets = self._stage(name).opponents or self._scenario.members[name].targets
        rated = None if self._scenario.best == "return" else ratings
        return view_of(self._state, self._spec, rated, name, targets)

    def _stage(self, name: str) -> Stage:
        return stage_of(self._scenario.members[name], self._state.learners[name])

    def _seed(self, purpose: str, name: str) -> int:
        return child_seed(self._scenario.seed, purpose, name, self._state.round)


def snapshot_due(rule: SnapshotRule, rounds_since: int, view: LeagueView) -> bool:
    """Whether a learner has beaten all its targets for long enough, or run out of time."""
    worst = min((view.score(target) for target in view.targets), default=0.0)
    return rounds_since >= rule.max_rounds or (
        rounds_since >= rule.min_rounds and worst > rule.score
    )


def min_snapshot_spacing(round_: int, learners: int, kept: int) -> int:
    """The rounds between a learner's snapshots, were the pool spread evenly over the run so far.

    Every member stays in the ratings. With no closer ones than this, they grow only as a logarithm.
    """
    return -(-round_ * learners // max(kept, UNSPACED_SNAPSHOTS))


def stage_of(plan: MemberPlan, trainee: LearnerState) -> Stage:
    """The one that it is in now."""
    stages = plan.curriculum or []
    return stages[trainee.stage] if trainee.stage < len(stages) else GRADUATED


def has_passed(stage: Stage, rounds: int, score: float | None, mean_return: float | None) -> bool:
    """By the training games of the learner's last round, the `rounds`-th in this stage."""
    marks = (score, stage.score), (mean_return, stage.mean_return), (rounds, stage.max_rounds)
    return any(got is not None and wanted is not None and got >= wanted for got, wanted in marks)


def mean_return_of(name: str, results: Sequence[Result]) -> float | None:
    """For one of its seats in one game, or None if it finished none."""
    seats = sum(result.games * result.lineup.count(name) for result in results)
    total = sum(
        earned for r in results for n, earned in zip(r.lineup, r.returns, strict=True) if n == name
    )
    return total / seats if seats else None
