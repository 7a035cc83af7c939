"""Runs jobs, in whichever process it finds itself."""

import math
import shlex
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena import Agent, AnyGame, ArenaError, Array, Learner, Policy, explain, load_game
from arena.aliases import stored_name
from arena.arrays import CPU, Device
from arena.engine.cpu import using_threads
from arena.engine.devices import naming_memory
from arena.formats.packing import is_finite, pack, unpack
from arena.formats.replay import Replay
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.match import play_series
from arena.play.mixture import Mixture
from arena.play.replays import ReplayRecorder, read_demonstrations
from arena.play.results import Result, merged_by_ranking
from arena.play.training import CollectedContext, LiveContext, pack_rollout
from arena.plugins.loading import build, build_policy
from arena.plugins.registry import registry
from arena.solving.enumeration import SequenceForm, UnsolvableError, sequence_form
from arena.solving.exploitability import exploitability_in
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
)
from arena_league.scenario.model import split_table
from arena_league.scenario.overrides import with_tunables
from arena_league.state import PolicyRef


def load_policy(game: AnyGame, name: str, player: PolicyRef, fetch: Fetch) -> Policy:
    """A member as its league plays it."""
    if player.snapshot:
        source = Snapshot.from_bytes(
            fetch("snapshot", player.snapshot), f"Snapshot {player.snapshot}"
        )
    else:
        source = registry().find("opponent", str(player.bot))
    return build_policy(name, source, player.options, game)


class Worker:
    """What it keeps between jobs saves time, and changes no result."""

    def __init__(
        self, game: str, threads: int, fetch: Fetch, device: Device = CPU, cached_policies: int = 32
    ) -> None:
        """`device` is for training. Evaluation games are too few to fill a GPU."""
        self.game, self._written, self._device = load_game(game), game, device
        self._threads, self._fetch, self._capacity = threads, fetch, cached_policies
        self._policies: OrderedDict[str, Policy] = OrderedDict()

    def run(self, job: Job) -> Any:
        """Any job's output."""
        if isinstance(job, PlayJob):
            return self.play(job)
        return self.train(job) if isinstance(job, TrainJob) else self.collect(job)

    def train(self, job: TrainJob) -> TrainOutput:
        """Weights that are not all finite are refused, so they never reach the league."""
        with self._learning(job) as (agent, learner, unfinished):
            if job.collectors and not learner.rollout:
                raise ArenaError(
                    "its agent cannot have `collectors`: its learner has no `rollout`."
                )
            played, figures = RolloutStats(), dict[str, float]()
            if job.imitate and not job.checkpoint:
                shown = read_demonstrations(self.game, Path(job.imitate[0]), job.imitate[1])
                learner.imitate(shown, job.first_seed)
            if job.rollouts:
                given = self.game, job.rollouts, job.seed, job.progress, job.seconds
                figures |= learner.train(CollectedContext(*given, self._device))
            elif job.steps and not job.collectors:
                spell = self._spell(job, learner, None if job.new_games else unfinished)
                figures |= learner.train(spell)
                played, unfinished = _played(spell)
            if not is_finite(weights := learner.weights()):
                raise ArenaError("its weights became NaN or infinite. Lower its `learning_rate`.")

            spec, (name, settings) = self.game.spec, split_table(job.agent)
            parts = [Part(agent=name, settings=settings, weights=weights)]
            kept = {"learner": learner.save(), "unfinished": unfinished if played.steps else None}
            actor = {"learner": learner.save_for_play()} if job.collectors else None
            sound = {key: float(value) for key, value in figures.items() if math.isfinite(value)}
            return TrainOutput(
                checkpoint=pack("checkpoint", kept),
                snapshot=Snapshot(
                    game=identify(spec), interface=outline(spec), parts=parts
                ).to_bytes(),
                actor=pack("checkpoint", actor) if actor else None,
                options=agent.league_options,
                played=replace(played, figures=sound | dict(played.figures)),
            )

    def collect(self, job: CollectJob) -> CollectOutput:
        """Play as the learner would while it trains."""
        with self._learning(job) as (_, learner, _):
            spell, rollouts = self._spell(job, learner, self._read(job.games).get("unfinished")), []
            while spell.has_budget():
                rollouts.append(pack_rollout(spell.collect(learner.rollout)))
            played, unfinished = _played(spell)
            games = pack("checkpoint", {"unfinished": unfinished})
            return CollectOutput(rollouts=tuple(rollouts), games=games, played=played)

    def play(self, job: PlayJob, films: list[ReplayRecorder] | None = None) -> list[Result]:
        """If given, `films` gets the record of each wave of games."""
        policies = {name: self._policy(name, player) for name, player in job.players.items()}
        series = self.game, policies, job.pairings, job.games, job.seed
        with using_threads(self._threads):
            return play_series(*series, on_recorded=None if films is None else films.append)

    def film(self, job: PlayJob, ratings: Mapping[str, float]) -> list[Replay]:
        """Replays of a job's games."""
        films: list[ReplayRecorder] = []
        self.play(job, films)
        return [films[-1].replay(k, self._written, self.game, ratings) for k in range(job.games)]

    def exploitability(self, players: Sequence[PolicyRef], shares: Array) -> float | None:
        """Of a mixture (shares [seats, players]), or None if the game is too large to be exact."""
        if self._form is None:
            return None
        mixture = Mixture(
            self.game.spec, [self._policy("best", player) for player in players], shares
        )
        with using_threads(self._threads):
            return exploitability_in(self._form, mixture).exploitability

    @cached_property
    def _form(self) -> SequenceForm | None:
        try:
            return sequence_form(self.game)
        except UnsolvableError:
            return None

    @contextmanager
    def _learning(self, job: RolloutJob) -> Iterator[tuple[Agent, Learner, Any]]:
        """The job's learner, and its unfinished games. Whatever goes wrong is put down to it."""
        try:
            agent = build("agent", *split_table(job.agent), Agent)
            learner, saved = agent.learner(self.game, job.first_seed), self._read(job.checkpoint)
            if saved:
                learner.restore(saved["learner"])
            with using_threads(self._threads), naming_memory(_memory_advice(job, agent)):
                yield agent, learner, saved.get("unfinished")
        except Exception as error:
            raise ArenaError(f"Training '{job.name}': {explain(error)}") from error

    def _read(self, digest: str | None) -> dict[str, Any]:
        if not digest:
            return {}
        return dict(unpack("checkpoint", self._fetch("checkpoint", digest), f"Checkpoint {digest}"))

    def _spell(self, job: RolloutJob, learner: Learner, unfinished: Any) -> LiveContext:
        opponents = {name: self._policy(name, player) for name, player in job.opponents.items()}
        game = with_tunables(self.game, self._written, job.options)
        return LiveContext(
            *(game, job.name, learner, opponents, job.lineups),
            steps=job.steps,
            seed=job.seed,
            progress=job.progress,
            seconds=job.seconds,
            unfinished=unfinished,
            device=self._device,
            term_weights=job.rewards,
        )

    def _policy(self, name: str, player: PolicyRef) -> Policy:
        key = repr(player)
        if key not in self._policies:
            self._policies[key] = load_policy(self.game, name, player, self._fetch)
        self._policies.move_to_end(key)
        policy = self._policies[key]
        while len(self._policies) > self._capacity:
            self._policies.popitem(last=False)
        return policy


def _played(spell: LiveContext) -> tuple[RolloutStats, dict[str, Any]]:
    unfinished = spell.unfinished()
    played = RolloutStats(
        steps=spell.steps_taken,
        results=merged_by_ranking(spell.results()),
        figures={f"reward {term}": mean for term, mean in spell.term_means().items()},
        playing=frozenset().union(*unfinished["games"]["lineups"]),
    )
    return played, unfinished


def _memory_advice(job: RolloutJob, agent: Agent) -> str:
    """Return what to tell a user whose job has run out of memory."""
    stored = {key: stored_name(job.agent["name"], key) for key in agent.resizable_settings}
    sizes = {key: job.agent[old] for key, old in stored.items() if old in job.agent}
    if not sizes:
        return "Resume it with --device cpu."
    first, size = next(iter(sizes.items()))
    change = shlex.quote(f"members.{job.name}.agent.{first}={max(1, size // 2)}")
    listed = ", ".join(f"`{key}` ({value:,})" for key, value in sizes.items())
    return f"Lower one of {listed}, as in: arena league resume DIR --set {change}"
