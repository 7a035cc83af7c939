"""The worker, which runs training, collecting and evaluation jobs in any process."""

import math
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena import (
    Agent,
    AnyGame,
    ArenaError,
    Array,
    Environment,
    ForeignGame,
    Learner,
    Policy,
    Teacher,
    explain,
    load_game,
    make_env,
)
from arena.aliases import stored_name
from arena.arrays import CPU, Device
from arena.contracts.game import compiled
from arena.engine.cpu import using_threads
from arena.engine.devices import naming_memory
from arena.formats.packing import is_finite, pack, unpack
from arena.formats.replay import Replay
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.classroom import Classroom, TaskSpace
from arena.play.demonstrations import play_demonstrations, read_demonstrations
from arena.play.lineups import AsInMatches
from arena.play.match import play_series
from arena.play.replays import ReplayRecorder
from arena.play.results import Result, merged_by_ranking
from arena.play.training import CollectedContext, LiveContext, pack_rollout
from arena.plugins.loading import build, build_policy, load_player
from arena.plugins.registry import registry
from arena.plugins.suggestions import quoted
from arena.solving.enumeration import SequenceForm, UnsolvableError, sequence_form
from arena.solving.exploitability import Plan, exploitability_of_mixture, plan_of
from arena_league.jobs import (
    CollectJob,
    CollectOutput,
    Fetch,
    Job,
    PlayJob,
    RolloutJob,
    RolloutStats,
    TrainJob,
    TrainOutput,
    interleaved,
)
from arena_league.scenario.model import split_table
from arena_league.scenario.overrides import with_tunables
from arena_league.state import PolicyRef

PLAN_BYTES = 1 << 27  # of realisation plans to keep, since a mixture changes little in a round


def load_policy(game: AnyGame, name: str, player: PolicyRef, fetch: Fetch) -> Policy:
    """Return a member's policy, with the options that its league plays it with."""
    if player.snapshot:
        source = Snapshot.from_bytes(
            fetch("snapshot", player.snapshot), f"Snapshot {player.snapshot}"
        )
    else:
        source = registry().find("opponent", str(player.bot))
    return build_policy(name, source, player.options, game)


class Worker:
    """Runs jobs on one game. It caches policies between jobs, which changes no result."""

    def __init__(
        self, game: str, threads: int, fetch: Fetch, device: Device = CPU, cached_policies: int = 32
    ) -> None:
        """Load the game. Only training uses `device`: evaluation games are too few for a GPU."""
        self.game, self._game_text, self._device = load_game(game), game, device
        self._threads, self._fetch, self._capacity = threads, fetch, cached_policies
        self._policies: OrderedDict[str, Policy] = OrderedDict()
        self._plans: OrderedDict[str, Plan] = OrderedDict()
        self._envs: dict[str, Environment] = {}

    def run(self, job: Job) -> Any:
        """Run a job of any kind, and return its output."""
        if isinstance(job, PlayJob):
            return self.play(job)
        return self.train(job) if isinstance(job, TrainJob) else self.collect(job)

    def train(self, job: TrainJob) -> TrainOutput:
        """Train a learner. Weights that are not all finite raise, so they never join the league."""
        with self._restored_learner(job) as (agent, learner, saved):
            unfinished, taught = saved.get("unfinished"), saved.get("classroom") or {}
            if job.collectors and not learner.rollout:
                raise ArenaError(
                    "its agent cannot have `collectors`: its learner has no `rollout`."
                )
            stats, metrics = RolloutStats(), dict[str, float]()
            if job.imitate and not job.checkpoint:
                folder, player, games = job.imitate
                demonstrations = (
                    play_demonstrations(
                        self.game, load_player(self.game, player), games, job.first_seed
                    )
                    if games
                    else read_demonstrations(self.game, Path(folder), player)
                )
                learner.imitate(demonstrations, job.first_seed)
            backlog = (self._read_checkpoint(each)["rollouts"] for each in job.backlog)
            if rollouts := job.rollouts or interleaved(backlog):
                collected = CollectedContext(
                    self.game,
                    rollouts,
                    seed=job.seed,
                    progress=job.progress,
                    seconds=job.seconds,
                    device=self._device,
                )
                metrics |= learner.train(collected)
            elif job.steps and not job.collectors:
                classroom = self._classroom(job, taught)
                goes_on = not job.new_games and bool(taught) == bool(classroom)
                context = self._live_context(
                    job, learner, unfinished if goes_on else None, classroom
                )
                metrics |= learner.train(context)
                stats, unfinished = _stats_and_unfinished(context)
                if classroom:
                    taught, metrics = classroom.save(), metrics | classroom.metrics()
            if not is_finite(weights := learner.weights()):
                raise ArenaError("its weights became NaN or infinite. Lower its `learning_rate`.")

            spec, (name, settings) = self.game.spec, split_table(job.agent)
            options = agent.training_options if job.exploits else {}
            parts = [Part(agent=name, settings=settings, weights=weights, options=options)]
            checkpoint = {
                "learner": learner.save(),
                "unfinished": unfinished if stats.steps else None,
            }
            if taught:
                checkpoint["classroom"] = taught
            actor = {"learner": learner.save_for_play()} if job.collectors else None
            finite = {key: float(value) for key, value in metrics.items() if math.isfinite(value)}
            return TrainOutput(
                checkpoint=pack("checkpoint", checkpoint),
                snapshot=Snapshot(
                    game=identify(spec), interface=outline(spec), parts=parts
                ).to_bytes(),
                actor=pack("checkpoint", actor) if actor else None,
                options=agent.league_options | options,
                stats=replace(stats, metrics=finite | dict(stats.metrics)),
            )

    def collect(self, job: CollectJob) -> CollectOutput:
        """Collect rollouts for a learner, playing as it would while it trains."""
        with self._restored_learner(job) as (_, learner, _):
            unfinished = self._read_checkpoint(job.games).get("unfinished")
            context, rollouts = self._live_context(job, learner, unfinished), []
            while context.has_budget():
                rollouts.append(pack_rollout(context.collect(learner.rollout)))
            stats, unfinished = _stats_and_unfinished(context)
            games = pack("checkpoint", {"unfinished": unfinished})
            return CollectOutput(rollouts=tuple(rollouts), games=games, stats=stats)

    def play(self, job: PlayJob, recorders: list[ReplayRecorder] | None = None) -> list[Result]:
        """Play evaluation games. `recorders`, if given, gets the recording of each batch."""
        policies = {name: self._policy(name, player) for name, player in job.players.items()}
        on_recorded = None if recorders is None else recorders.append
        with using_threads(self._threads):
            return play_series(
                self.game,
                policies,
                job.pairings,
                games=job.games,
                seed=job.seed,
                on_recorded=on_recorded,
                seconds=job.seconds,
            )

    def record_replays(self, job: PlayJob, ratings: Mapping[str, float]) -> list[Replay]:
        """Play a job's games, and return their replays."""
        recorders: list[ReplayRecorder] = []
        self.play(job, recorders)
        return [
            recorders[-1].replay(k, self._game_text, self.game, ratings)
            for k in range(job.games)
            if recorders
        ]

    def exploitability(self, players: Sequence[PolicyRef], shares: Array) -> float | None:
        """Return the exact exploitability of a mixture, or None if the game is too large.

        `shares` [seats, players] holds each player's weight in each seat.
        """
        if (form := self._sequence_form) is None:
            return None
        plans = []
        with using_threads(self._threads):
            for player in players:
                plan = self._plans.pop(key := repr(player), None)
                self._plans[key] = plan or plan_of(form, self._policy("best", player))
                plans.append(self._plans[key])
                if len(self._plans) * plans[-1].sequences.nbytes > PLAN_BYTES:
                    self._plans.popitem(last=False)
            return exploitability_of_mixture(form, plans, shares).exploitability

    @cached_property
    def _sequence_form(self) -> SequenceForm | None:
        try:
            return sequence_form(self.game)
        except UnsolvableError:
            return None

    @contextmanager
    def _restored_learner(self, job: RolloutJob) -> Iterator[tuple[Agent, Learner, Any]]:
        """Yield a job's agent, learner and checkpoint. Any error names the learner."""
        try:
            agent = build("agent", *split_table(job.agent), Agent)
            learner = agent.learner(self.game, job.first_seed)
            saved = self._read_checkpoint(job.checkpoint)
            if saved:
                learner.restore(saved["learner"])
            with using_threads(self._threads), naming_memory(_memory_advice(job, agent)):
                yield agent, learner, saved
        except Exception as error:
            raise ArenaError(f"Training '{job.name}': {explain(error)}") from error

    def _read_checkpoint(self, digest: str | None) -> dict[str, Any]:
        if not digest:
            return {}
        return dict(unpack("checkpoint", self._fetch("checkpoint", digest), f"Checkpoint {digest}"))

    def _classroom(self, job: TrainJob, saved: dict[str, Any]) -> Classroom | None:
        if not job.tasks:
            return None
        game = compiled(with_tunables(self.game, self._game_text, job.options), "A space of tasks")
        teacher = build("teacher", *split_table(job.tasks.teacher), Teacher)
        return Classroom(
            teacher, TaskSpace(game, job.tasks.space), {"earlier": job.earlier} | saved
        )

    def _live_context(
        self, job: RolloutJob, learner: Learner, unfinished: Any, classroom: Classroom | None = None
    ) -> LiveContext:
        opponents = {name: self._policy(name, player) for name, player in job.opponents.items()}
        if job.exploits:
            opponents = {name: AsInMatches(policy) for name, policy in opponents.items()}
        game = with_tunables(self.game, self._game_text, job.options)
        return LiveContext(
            game,
            name=job.name,
            learner=learner,
            opponents=opponents,
            lineups=job.lineups,
            steps=job.steps,
            seed=job.seed,
            progress=job.progress,
            seconds=job.seconds,
            max_steps=job.max_steps,
            unfinished=unfinished,
            device=self._device,
            term_weights=job.rewards,
            env=self._kept_env(job.name, learner.slots),
            classroom=classroom,
        )

    def _kept_env(self, name: str, slots: int) -> Environment | None:
        """Return a learner's own batch of a foreign game, which may still hold its games.

        Otherwise each job would restore them by playing all their moves again.
        """
        if not isinstance(self.game, ForeignGame):
            return None
        if name not in self._envs or self._envs[name].slots != slots:
            self._envs[name] = make_env(self.game, slots)
        return self._envs[name]

    def _policy(self, name: str, player: PolicyRef) -> Policy:
        """Return a policy, from a cache of those used most recently."""
        key = repr(player)
        if key not in self._policies:
            self._policies[key] = load_policy(self.game, name, player, self._fetch)
        self._policies.move_to_end(key)
        policy = self._policies[key]
        while len(self._policies) > self._capacity:
            self._policies.popitem(last=False)
        return policy


def _stats_and_unfinished(context: LiveContext) -> tuple[RolloutStats, dict[str, Any]]:
    unfinished = context.unfinished()
    stats = RolloutStats(
        steps=context.steps_taken,
        results=merged_by_ranking(context.results()),
        metrics={f"reward {term}": mean for term, mean in context.term_means().items()},
        rewarded=context.rewarded,
        still_playing=frozenset().union(*unfinished["games"]["lineups"]),
    )
    return stats, unfinished


def _memory_advice(job: RolloutJob, agent: Agent) -> str:
    """Return what to tell a user whose job has run out of memory."""
    stored = {key: stored_name(job.agent["name"], key) for key in agent.resizable_settings}
    sizes = {key: job.agent[old] for key, old in stored.items() if old in job.agent}
    if not sizes:
        return "Resume it with --device cpu."
    first, size = next(iter(sizes.items()))
    change = quoted(f"members.{job.name}.agent.{first}={max(1, size // 2)}")
    listed = ", ".join(f"`{key}` ({value:,})" for key, value in sizes.items())
    return f"Lower one of {listed}, as in: arena league resume DIR --set {change}"
