"""The round loop: plan, train, freeze, evaluate, commit."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

from arena import Device, LeagueEvent
from arena.engine.chance import child_seed
from arena.formats.snapshot import Snapshot
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.broadcast import ratings_of, showcase
from arena_league.budget import Budget
from arena_league.coach import Coach
from arena_league.evolution import evolve
from arena_league.jobs import PlayJob, Trained, Worker
from arena_league.referee import Referee
from arena_league.scenario.model import Scenario
from arena_league.state import Entry, Player
from arena_league.store.folder import RunFolder
from arena_league.table import Standings
from arena_league.tabulating import tabulate

# The closing round's evaluation, final and commit take about this many usual evaluations' time.
CLOSING_COST = 4


class League:
    """A run in progress. The caller holds the folder's lock."""

    def __init__(
        self, folder: RunFolder, scenario: Scenario, device: Device, startup_seconds: float
    ) -> None:
        self._folder, self._scenario = folder, scenario
        self._state = state = folder.database.load()
        self._budget = Budget(scenario, state.seconds + startup_seconds)
        self._worker = Worker(scenario.game, scenario.threads, folder.blobs.get, device)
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
        copied = evolve(self._scenario, state, self._worker.game.spec, ratings)
        jobs = [
            replace(self._coach.plan(name, progress, ratings), inherited=name in copied)
            for name in self._scenario.learners
        ]
        trained: dict[str, Trained] = {}
        for place, job in enumerate(jobs):
            share = job.steps / sum(later.steps for later in jobs[place:])
            output = self._worker.train(replace(job, seconds=share * budget.seconds_to_train()))
            trained[job.name] = self._coach.absorb(job, output)

        training_ended = budget.seconds_used()
        budget.pace = training_ended - began
        closing = budget.seconds_to_train() < budget.pace / 8
        self._coach.review(ratings, closing=closing)
        self._referee.evaluate()
        if closing:
            if self._scenario.best in ("rating", "nash", "return"):
                self._referee.hold_final()
            state.minutes_spent = self._scenario.minutes
        standings = self._commit(trained)
        budget.reserve = CLOSING_COST * (budget.seconds_used() - training_ended)
        return standings

    def _commit(self, trained: dict[str, Trained]) -> Standings:
        state, folder = self._state, self._folder
        standings = tabulate(
            folder.path, self._scenario, state, self._referee.ratings, self._worker
        )
        self._keep_replays(standings)
        state.seconds = self._budget.seconds_used()
        standings = replace(standings, seconds=state.seconds)
        folder.database.commit(state, standings, trained)

        # The last round's files stay for one more, since a reader may be about to open them.
        before, self._in_use = self._in_use, state.snapshots() | state.checkpoints()
        folder.blobs.keep_only(before | self._in_use)

        event = partial(LeagueEvent, folder=folder.path, round=state.round)
        for member in {member.name: member for member in standings.members}.values():
            if member.round == state.round and not member.live:
                registry().hook.on_league_event(
                    event=event(kind="member_added", data=asdict(member))
                )
        figures = {name: each.figures for name, each in trained.items()}
        data = standings.to_json() | {"figures": figures}
        registry().hook.on_league_event(event=event(kind="round_ended", data=data))
        return standings

    def _keep_replays(self, standings: Standings) -> None:
        state, scenario = self._state, self._scenario
        if count := scenario.evaluation.replays:
            lineups = showcase(standings, self._worker.game.spec, state.round)
            players = {name: state.members[name].player for name in lineups[0]}
            seed = child_seed(scenario.seed, "replays", state.round)
            job = PlayJob(players=players, pairings=[lineups], games=count, seed=seed)
            self._folder.keep_replays(
                state.round, self._worker.film(job, scenario.game, ratings_of(standings))
            )
