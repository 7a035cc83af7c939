"""The round loop: plan, train, freeze, evaluate, commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from arena import LeagueEvent
from arena.engine.rng import child_seed
from arena.errors import naming
from arena.formats.snapshot import Snapshot
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.broadcast import ratings_of, showcase
from arena_league.executors.base import Executor
from arena_league.jobs import Collected, CollectJob, Played, PlayJob, TrainJob
from arena_league.rounds.budget import Budget
from arena_league.rounds.coach import Coach
from arena_league.rounds.evolution import evolve
from arena_league.rounds.recovery import recover
from arena_league.rounds.referee import Referee
from arena_league.rounds.retention import retire
from arena_league.rounds.tabulating import tabulate
from arena_league.scenario.model import Scenario
from arena_league.state import Entry, LeagueState, Player
from arena_league.store.folder import RunFolder
from arena_league.table import Standings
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
        self._coach = Coach(scenario, state, worker, folder.blobs)
        self._referee = Referee(scenario, state, worker.game.spec, executor)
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
                entry = Entry(name=name, kind="anchor", roles=roles, round=0, player=player)
                self._state.members[name] = entry
                continue
            self._coach.start(name)
            if plan.kind == "main":
                self._coach.freeze(name)
        self._referee.evaluate()
        return self._commit({})

    def _anchor(self, text: str) -> Player:
        """A trained anchor is copied in, so that the run does not depend on another folder."""
        name, options = split_options(text)
        source = registry().find("opponent", name)
        if isinstance(source, Snapshot):
            return Player(
                snapshot=self._folder.blobs.put("snapshot", source.to_bytes()), options=options
            )
        return Player(bot=name, options=options)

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

    def _train(self, jobs: list[TrainJob]) -> dict[str, Played]:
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

    def _commit(self, played: dict[str, Played]) -> Standings:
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

    def _announce(self, standings: Standings, played: dict[str, Played]) -> None:
        event = partial(LeagueEvent, folder=standings.folder, round=standings.rounds)
        hook = registry().hook
        figures = {name: each.figures for name, each in played.items()}
        with naming("A plugin's `on_league_event`"):
            for member in {member.name: member for member in standings.members}.values():
                if member.round == standings.rounds and not member.live:
                    hook.on_league_event(event=event(kind="member_added", data=member.to_json()))
            data = standings.to_json() | {"figures": figures}
            hook.on_league_event(event=event(kind="round_ended", data=data))

    def _keep_replays(self, standings: Standings) -> None:
        state, scenario = self._state, self._scenario
        if count := scenario.evaluation.replays:
            lineups = showcase(standings, self._worker.game.spec, state.round)
            players = {name: state.members[name].player for name in lineups[0]}
            seed = child_seed(scenario.seed, "replays", state.round)
            job = PlayJob(players=players, pairings=[lineups], games=count, seed=seed)
            self._folder.keep_replays(state.round, self._worker.film(job, ratings_of(standings)))


def _interleaved(collected: Sequence[Collected]) -> tuple[bytes, ...]:
    """One from each collector in turn."""
    return tuple(filter(None, chain(*zip_longest(*(each.rollouts for each in collected)))))
