"""The main loop of a league.

Each round trains the learners, takes snapshots, plays evaluation games and commits to the store.
"""

import logging
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from arena import ArenaError, LeagueEvent
from arena.aliases import with_both_names
from arena.engine.rng import child_seed
from arena.errors import naming
from arena.plugins.registry import registry
from arena.progress import report_progress
from arena_league.executors.executor import Executor
from arena_league.jobs import (
    CollectJob,
    CollectOutput,
    PlayJob,
    RolloutStats,
    TrainJob,
    interleaved,
)
from arena_league.leaderboard import Standings
from arena_league.playlist import elo_by_name, showcase_lineups
from arena_league.rounds.budget import Budget
from arena_league.rounds.evaluation import EvaluationRunner
from arena_league.rounds.exploiters import holes_to_check
from arena_league.rounds.maintenance import recover, retire_snapshots
from arena_league.rounds.population import evolve
from arena_league.rounds.standings import build_standings
from arena_league.rounds.training import TrainingPlanner
from arena_league.rounds.warm_start import anchor_member
from arena_league.rounds.warnings import short_schedule_notice
from arena_league.scenario.model import Scenario
from arena_league.scenario.resolution import lags
from arena_league.state import LeagueState
from arena_league.store.folder import RunFolder
from arena_league.store.rules import record_rules
from arena_league.worker import Worker

log = logging.getLogger(__name__)

# The collectors' share of a round's time, which matters when it is too short for a whole round.
COLLECTING_SHARE = 0.6
HOLES_SHARE = 1 / 3  # of the time that a closing round has left, for measuring holes again
DECIDED_BY_GAMES = ("rating", "nash", "return")  # the rules for the best that need a final


class League:
    """Plays the rounds of one run. The caller holds the folder's lock."""

    def __init__(
        self,
        *,
        folder: RunFolder,
        scenario: Scenario,
        state: LeagueState,
        worker: Worker,
        executor: Executor,
        device: str,
        startup_seconds: float,
    ) -> None:
        """Prepare to play. `worker` runs small jobs in this process, and `executor` the rest."""
        self._folder, self._scenario, self._device = folder, scenario, device
        self._worker, self._executor = worker, executor
        self._state = state
        self._budget = Budget(scenario, state.seconds + startup_seconds, executor.clock)
        self._planner = TrainingPlanner(scenario, state, worker, folder.blobs)
        self._evaluation = EvaluationRunner(scenario, state, worker.game.spec, executor)
        self._files_in_use = state.files()

    def rounds(self) -> Iterator[Standings]:
        """Play until the budget is spent, yielding after each commit."""
        state, budget = self._state, self._budget
        if budget.allows_round(state) and (notice := short_schedule_notice(self._scenario)):
            log.warning("%s", notice)
        if not state.members:
            yield self._set_up()
        elif recover(state, self._folder.blobs, self._planner) and not budget.allows_round(state):
            return  # a damaged run keeps all its files until it has played another round
        while budget.allows_round(state):
            yield self._play_round()
        self._folder.blobs.keep_only(self._files_in_use)

    def _set_up(self) -> Standings:
        """Play round 0: add the anchors, give the learners their first weights, and rate them."""
        record_rules(self._folder, self._worker.game)
        for name, plan in self._scenario.members.items():
            if plan.kind == "anchor":
                game, blobs = self._worker.game, self._folder.blobs
                self._state.members[name] = anchor_member(name, plan, game, blobs)
        self._planner.start()
        self._evaluate(closing=False)
        return self._commit({})

    def _play_round(self) -> Standings:
        state, budget = self._state, self._budget
        began, progress, steps = budget.seconds_used(), budget.progress(state), state.steps
        state.round += 1

        # 1. Train every learner, against opponents chosen from the last round's league.
        ratings = self._evaluation.ratings
        evolve(self._scenario, state, self._worker.game.spec, ratings)
        jobs = [self._planner.plan(name, progress, ratings) for name in self._scenario.learners]
        jobs = budget.within_steps(jobs, state)
        report_progress(f"round {state.round}")
        allowed = budget.seconds_to_train()
        stats = self._train(jobs, deadline=budget.seconds_used() + allowed)
        if self._scenario.steps and state.steps == steps and self._scenario.minutes is None:
            raise ArenaError("No learner played a step in this round, so `steps` would never end.")

        # 2. Take snapshots and reset. If there is no time for another round, this one is closing.
        closing = budget.note_training(allowed=allowed, taken=budget.seconds_used() - began)
        self._planner.snapshot_and_reset(ratings, closing=closing)

        # 3. Rate the new members. A closing round also plays a final among the strongest.
        self._evaluate(closing=closing)
        if closing:
            state.minutes_spent = self._scenario.minutes

        # 4. Store the round in one transaction.
        return self._commit(stats, final=not (closing or budget.allows_round(state)))

    def _evaluate(self, *, closing: bool) -> None:
        """Play as many of the round's evaluation games as there is time for."""
        budget, began = self._budget, self._budget.seconds_used()
        report_progress(f"round {self._state.round}: playing evaluation games")
        allowed = budget.seconds_to_evaluate(closing=closing)
        self._evaluation.evaluate(allowed)
        left = began + allowed - budget.seconds_used()
        self._evaluation.check_holes(left * (HOLES_SHARE if closing else 1), final=closing)
        if closing and self._scenario.best in DECIDED_BY_GAMES:
            self._evaluation.play_final(budget.seconds_left())
        taken = budget.seconds_used() - began
        budget.note_evaluation(taken=taken, complete=self._evaluation.complete)

    def _train(self, jobs: list[TrainJob], deadline: float) -> dict[str, RolloutStats]:
        """Run the training jobs and apply their outputs. Return each learner's statistics.

        The first pass plays all the games. In the second, each learner that has collectors trains
        on their rollouts. One that may lag trains in the first pass instead, on the last round's.
        """
        collectors = [each for job in jobs for each in self._planner.collector_jobs(job)]
        waiting = [j for j in jobs if j.collectors and not lags(self._scenario.members[j.name])]
        at_once = [
            replace(j, opponents={}) if j.collectors else j for j in jobs if j not in waiting
        ]
        first: list[TrainJob | CollectJob] = [*at_once, *collectors]
        done = self._run_timed(first, COLLECTING_SHARE if waiting else 1, deadline)
        trained = {job.name: output for job, output in zip(at_once, done, strict=False)}
        collected: dict[str, list[CollectOutput]] = {job.name: [] for job in jobs}
        for each, output in zip(collectors, done[len(at_once) :], strict=True):
            collected[each.name].append(output)

        second = [
            replace(
                job, opponents={}, rollouts=interleaved(c.rollouts for c in collected[job.name])
            )
            for job in waiting
        ]
        outputs = self._run_timed(second, 1, deadline)
        trained |= {job.name: output for job, output in zip(second, outputs, strict=True)}
        ratings, apply = self._evaluation.ratings, self._planner.apply_outputs
        return {j.name: apply(j, trained[j.name], collected[j.name], ratings) for j in jobs}

    def _run_timed(
        self, jobs: Sequence[TrainJob | CollectJob], share: float, deadline: float
    ) -> list[Any]:
        """Run jobs within a share of the time to a deadline, divided among them by their steps."""
        seconds, steps = (
            share * (deadline - self._budget.seconds_used()),
            sum(job.steps for job in jobs),
        )
        parts = [min(1, self._executor.parallelism * job.steps / steps) for job in jobs]
        timed = [
            replace(job, seconds=part * seconds) for job, part in zip(jobs, parts, strict=True)
        ]
        return self._executor.run(timed)

    def _commit(self, stats: dict[str, RolloutStats], *, final: bool = False) -> Standings:
        """Build the round's standings, store the round, and delete the files no longer needed.

        With `final`, the standings also count a final. It is played on a copy of the state, so that
        a run that is resumed goes on as if it had never stopped.
        """
        state, folder = self._state, self._folder
        standings = self._standings(state, self._evaluation, stats)
        standings = retire_snapshots(state, standings, self._scenario.retention.snapshots)
        self._record_replays(standings)
        contested = self._scenario.best in DECIDED_BY_GAMES
        if final and (contested or holes_to_check(state, final=True)):
            finals = self._evaluation.on(copy := deepcopy(state))
            finals.check_holes(HOLES_SHARE * self._budget.seconds_left(), final=True)
            if contested:
                finals.play_final(self._budget.seconds_left())
            standings = self._standings(copy, finals, stats)
        state.seconds = self._budget.seconds_used()
        standings = replace(standings, seconds=state.seconds)
        expired = state.round - self._scenario.retention.rounds
        folder.database.commit(state, standings, stats, expired=expired)
        folder.drop_replays(expired)

        # The last round's files stay for one more, since a reader may be about to open them.
        before, self._files_in_use = self._files_in_use, state.files()
        folder.blobs.keep_only(before | self._files_in_use)

        self._emit_events(standings, stats)
        return standings

    def _standings(
        self, state: LeagueState, evaluation: EvaluationRunner, stats: dict[str, RolloutStats]
    ) -> Standings:
        return build_standings(
            self._scenario,
            state,
            evaluation.ratings,
            worker=self._worker,
            folder=self._folder.path,
            device=self._device,
            training=[result for each in stats.values() for result in each.results],
            evaluation=evaluation.results,
        )

    def _emit_events(self, standings: Standings, stats: dict[str, RolloutStats]) -> None:
        """Tell the plugins of each new member, and then of the round's end."""
        event = partial(LeagueEvent, folder=standings.folder, round=standings.rounds)
        hook = registry().hook
        metrics = {name: each.metrics for name, each in stats.items()}
        with naming("A plugin's `on_league_event`"):
            for member in {member.name: member for member in standings.members}.values():
                if member.round == standings.rounds and not member.live:
                    hook.on_league_event(event=event(kind="member_added", data=member.to_json()))
            data = standings.to_json() | with_both_names("round_ended", {"metrics": metrics})
            hook.on_league_event(event=event(kind="round_ended", data=data))

    def _record_replays(self, standings: Standings) -> None:
        """Play and store a few games of the best, for the viewer and the report."""
        state, scenario, budget = self._state, self._scenario, self._budget
        began, seconds = budget.seconds_used(), budget.seconds_to_record()
        if (count := scenario.evaluation.replays) and seconds > 0:
            lineups = showcase_lineups(standings, self._worker.game.spec, state.round)
            players = {name: state.members[name].player for name in lineups[0]}
            seed = child_seed(scenario.seed, "replays", state.round)
            job = PlayJob(
                players=players, pairings=[lineups], games=count, seed=seed, seconds=seconds
            )
            self._folder.save_replays(
                state.round, self._worker.record_replays(job, elo_by_name(standings))
            )
            budget.replay_seconds += budget.seconds_used() - began
