"""The round loop: plan, train, freeze, evaluate, commit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from arena import LeagueEvent
from arena.aliases import with_both_names
from arena.engine.rng import child_seed
from arena.errors import naming
from arena.formats.snapshot import Snapshot
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.executors.executor import Executor
from arena_league.jobs import CollectJob, CollectOutput, PlayJob, RolloutStats, TrainJob
from arena_league.leaderboard import Standings
from arena_league.playlist import elo_by_name, showcase_lineups
from arena_league.rounds.evaluation import EvaluationRunner
from arena_league.rounds.maintenance import recover, retire
from arena_league.rounds.population import evolve
from arena_league.rounds.standings import tabulate
from arena_league.rounds.training import TrainingPlanner
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState, MemberState, PolicyRef
from arena_league.store.folder import RunFolder
from arena_league.worker import Worker

# The closing round's evaluation, final and commit take about this many usual evaluations' time.
CLOSING_COST = 4
COLLECTING_SHARE = 0.6  # of a round's time, when there is too little left for a whole one


class League:
    """A run in progress. The caller holds the folder's lock."""

    def __init__(
        self,
        folder: RunFolder,
        scenario: Scenario,
        state: LeagueState,
        worker: Worker,
        executor: Executor,
        device: str,
        startup_seconds: float,
    ) -> None:
        """`worker` is this process's own, for the small jobs that are not worth sending."""
        self._folder, self._scenario, self._device = folder, scenario, device
        self._worker, self._executor = worker, executor
        self._state = state
        self._budget = Budget(scenario, state.seconds + startup_seconds, executor.clock)
        self._coach = TrainingPlanner(scenario, state, worker, folder.blobs)
        self._referee = EvaluationRunner(scenario, state, worker.game.spec, executor)
        self._in_use = state.snapshots() | state.checkpoints()

    def rounds(self) -> Iterator[Standings]:
        """Play until the budget is spent, yielding after each commit."""
        state, budget = self._state, self._budget
        if not state.members:
            yield self._set_up()
        elif recover(state, self._folder.blobs, self._coach) and not budget.allows_round(state):
            return  # a damaged run keeps every file, until a round has replaced it
        while budget.allows_round(state):
            yield self._play_round()
        self._folder.blobs.keep_only(self._in_use)

    def _set_up(self) -> Standings:
        for name, plan in self._scenario.members.items():
            if plan.kind == "anchor":
                player, roles = self._anchor(plan.player), tuple(plan.roles)
                entry = MemberState(name=name, kind="anchor", roles=roles, round=0, player=player)
                self._state.members[name] = entry
                continue
            self._coach.start(name)
            if plan.kind == "main":
                self._coach.freeze(name)
        self._referee.evaluate()
        return self._commit({})

    def _anchor(self, text: str) -> PolicyRef:
        """A trained anchor is copied in, so that the run does not depend on another folder."""
        name, options = split_options(text)
        source = registry().find("opponent", name)
        if isinstance(source, Snapshot):
            return PolicyRef(
                snapshot=self._folder.blobs.put("snapshot", source.to_bytes()), options=options
            )
        return PolicyRef(bot=name, options=options)

    def _play_round(self) -> Standings:
        state, budget = self._state, self._budget
        began, progress = budget.seconds_used(), budget.progress(state.round)
        state.round += 1

        ratings = self._referee.ratings
        evolve(self._scenario, state, self._worker.game.spec, ratings)
        played = self._train(
            [self._coach.plan(name, progress, ratings) for name in self._scenario.learners]
        )

        training_ended = budget.seconds_used()
        budget.pace = training_ended - began
        closing = budget.seconds_to_train() < budget.pace / 8
        self._coach.review(ratings, closing=closing)
        self._referee.evaluate()
        if closing:
            if self._scenario.best in ("rating", "nash", "return"):
                self._referee.hold_final()
            state.minutes_spent = self._scenario.minutes
        standings = self._commit(played)
        budget.reserve = CLOSING_COST * (budget.seconds_used() - training_ended)
        return standings

    def _train(self, jobs: list[TrainJob]) -> dict[str, RolloutStats]:
        """Learners that have collectors learn once those, and the other learners, have played."""
        helpers = {job.name: self._coach.collectors(job) for job in jobs}
        first: list[TrainJob | CollectJob] = [job for job in jobs if not job.collectors]
        first += chain(*helpers.values())
        outputs: dict[str, list[Any]] = {job.name: [] for job in jobs}
        share = COLLECTING_SHARE if any(helpers.values()) else 1
        for each, output in zip(first, self._run(first, share), strict=True):
            outputs[each.name].append(output)

        second = [
            replace(job, opponents={}, rollouts=_interleaved(outputs[job.name]))
            for job in jobs
            if job.collectors
        ]
        for each, output in zip(second, self._run(second, 1), strict=True):
            outputs[each.name].append(output)
        return {
            j.name: self._coach.absorb(j, outputs[j.name][-1], outputs[j.name][:-1]) for j in jobs
        }

    def _run(self, jobs: Sequence[TrainJob | CollectJob], share: float) -> list[Any]:
        """Within a share of the time that is left, which each job gets by its steps."""
        seconds, steps = share * self._budget.seconds_to_train(), sum(job.steps for job in jobs)
        parts = [min(1, self._executor.width * job.steps / steps) for job in jobs]
        timed = [
            replace(job, seconds=part * seconds) for job, part in zip(jobs, parts, strict=True)
        ]
        return self._executor.run(timed)

    def _commit(self, played: dict[str, RolloutStats]) -> Standings:
        state, folder = self._state, self._folder
        standings = tabulate(
            folder.path, self._scenario, state, self._referee.ratings, self._worker, self._device
        )
        standings = retire(state, standings, self._scenario.retention.snapshots)
        self._keep_replays(standings)
        state.seconds = self._budget.seconds_used()
        standings = replace(standings, seconds=state.seconds)
        folder.database.commit(
            state, standings, played, state.round - self._scenario.retention.rounds
        )
        folder.drop_replays(state.round - self._scenario.retention.rounds)

        # The last round's files stay for one more, since a reader may be about to open them.
        before, self._in_use = self._in_use, state.snapshots() | state.checkpoints()
        folder.blobs.keep_only(before | self._in_use)

        self._announce(standings, played)
        return standings

    def _announce(self, standings: Standings, played: dict[str, RolloutStats]) -> None:
        event = partial(LeagueEvent, folder=standings.folder, round=standings.rounds)
        hook = registry().hook
        figures = {name: each.figures for name, each in played.items()}
        with naming("A plugin's `on_league_event`"):
            for member in {member.name: member for member in standings.members}.values():
                if member.round == standings.rounds and not member.live:
                    hook.on_league_event(event=event(kind="member_added", data=member.to_json()))
            data = standings.to_json() | with_both_names("round_ended", {"metrics": figures})
            hook.on_league_event(event=event(kind="round_ended", data=data))

    def _keep_replays(self, standings: Standings) -> None:
        state, scenario = self._state, self._scenario
        if count := scenario.evaluation.replays:
            lineups = showcase_lineups(standings, self._worker.game.spec, state.round)
            players = {name: state.members[name].player for name in lineups[0]}
            seed = child_seed(scenario.seed, "replays", state.round)
            job = PlayJob(players=players, pairings=[lineups], games=count, seed=seed)
            self._folder.keep_replays(state.round, self._worker.film(job, elo_by_name(standings)))


def _interleaved(collected: Sequence[CollectOutput]) -> tuple[bytes, ...]:
    """One from each collector in turn."""
    return tuple(filter(None, chain(*zip_longest(*(each.rollouts for each in collected)))))


class Budget:
    """A run's minutes and rounds. The clock stands still while kernels compile."""

    def __init__(self, scenario: Scenario, seconds_used: float, clock: Callable[[], float]) -> None:
        self._scenario, self._clock = scenario, clock
        self._seconds = 60 * (scenario.minutes or math.inf)
        self._origin = clock() - seconds_used
        self.reserve = 0.0  # seconds kept back for the closing evaluation
        self.pace = 0.0  # seconds that the last round trained for

    def seconds_used(self) -> float:
        """Since the run began, breaks aside."""
        return self._clock() - self._origin

    def seconds_to_train(self) -> float:
        """What is left for training."""
        return self._seconds - self.reserve - self.seconds_used()

    def allows_round(self, state: LeagueState) -> bool:
        """Whether to play another. Time runs out only by a closing round, however short."""
        minutes, rounds = self._scenario.minutes, self._scenario.rounds
        closed = minutes is not None and state.minutes_spent == minutes
        return not closed and state.round < (rounds or math.inf)

    def progress(self, rounds_done: int) -> tuple[float, float]:
        """From 0 to 1, as the next round starts and as it is expected to end.

        Where rounds are limited, it follows neither the clock nor the limit itself, so that a run
        is reproducible and a short one is the beginning of a longer one.
        """
        if self._scenario.rounds:
            done, more, whole = float(rounds_done), 1.0, float(self._scenario.schedule_rounds)
        else:
            done, more, whole = self.seconds_used(), self.pace, self._seconds - self.reserve
        whole = max(whole, 1e-9)
        return min(1.0, done / whole), min(1.0, (done + more) / whole)
