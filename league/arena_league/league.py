"""The round loop: plan, train, freeze, evaluate, commit."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

from arena import LeagueEvent
from arena.formats.snapshot import Snapshot
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.budget import Budget
from arena_league.coach import Coach
from arena_league.jobs import Trained, Worker
from arena_league.referee import Referee
from arena_league.scenario.model import Scenario
from arena_league.state import Entry, Player
from arena_league.store.folder import RunFolder
from arena_league.table import Standings, tabulate

# The closing round's evaluation, final and commit take about this many usual evaluations' time.
CLOSING_COST = 4


class League:
    """A run in progress. The caller holds the folder's lock."""

    def __init__(self, folder: RunFolder, scenario: Scenario, startup_seconds: float) -> None:
        self._folder, self._scenario = folder, scenario
        self._state = state = folder.database.load()
        self._budget = Budget(scenario, state.seconds + startup_seconds)
        self._worker = Worker(scenario.game, scenario.threads, folder.blobs.get)
        self._coach = Coach(scenario, state, self._worker, folder.blobs)
        self._referee = Referee(scenario, state, self._worker)
        self._in_use = state.snapshots() | state.checkpoints()

    def rounds(self) -> Iterator[Standings]:
        """Play until the budget is spent, yielding after each commit."""
        state, budget = self._state, self._budget
        if not state.members:
            yield self._set_up()
        while budget.allows_round(state):
            yield self._play_round()
        self._folder.blobs.keep_only(self._in_use)

    def _set_up(self) -> Standings:
        for name, plan in self._scenario.members.items():
            if plan.kind == "anchor":
                player = self._anchor(plan.player)
                self._state.members[name] = Entry(name=name, kind="anchor", round=0, player=player)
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

        jobs = [self._coach.plan(name, progress) for name in self._scenario.learners]
        trained: dict[str, Trained] = {}
        for place, job in enumerate(jobs):
            share = job.steps / sum(later.steps for later in jobs[place:])
            trained[job.name] = self._worker.train(
                replace(job, seconds=share * budget.seconds_to_train())
            )
            self._coach.absorb(job, trained[job.name])

        training_ended = budget.seconds_used()
        closing = budget.seconds_to_train() < (training_ended - began) / 2
        self._coach.review(closing=closing)
        self._referee.evaluate()
        if closing:
            self._referee.hold_final()
            state.minutes_spent = self._scenario.minutes
        standings = self._commit(trained)
        budget.reserve = CLOSING_COST * (budget.seconds_used() - training_ended)
        return standings

    def _commit(self, trained: dict[str, Trained]) -> Standings:
        state, folder = self._state, self._folder
        state.seconds = self._budget.seconds_used()
        spec, ratings = self._worker.game.spec, self._referee.ratings
        standings = tabulate(folder.path, self._scenario, spec, state, ratings)
        folder.database.commit(state, standings, trained)

        # The last round's files stay for one more, since a reader may be about to open them.
        before, self._in_use = self._in_use, state.snapshots() | state.checkpoints()
        folder.blobs.keep_only(before | self._in_use)

        event = partial(LeagueEvent, folder=folder.path, round=state.round)
        for member in standings.members:
            if member.round == state.round and not member.live:
                registry().hook.on_league_event(
                    event=event(kind="member_added", data=asdict(member))
                )
        registry().hook.on_league_event(event=event(kind="round_ended", data=standings.to_json()))
        return standings
