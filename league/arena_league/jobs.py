"""The work of a round, as pure jobs: functions of their fields and of files named by hash."""

import math
import shlex
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena import Agent, AnyGame, ArenaError, Array, Lineup, Policy, load_game
from arena.arrays.device import CPU, Device
from arena.engine.cpu import using_threads
from arena.engine.devices import naming_memory
from arena.formats.packing import pack, unpack
from arena.formats.replay import Replay
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.demonstrations import read_demonstrations
from arena.play.mixture import Mixture
from arena.play.replays import Chronicle
from arena.play.results import Result
from arena.play.series import play_series
from arena.play.training import Training
from arena.plugins.building import build, build_policy
from arena.plugins.registry import registry
from arena.solving.enumeration import SequenceForm, UnsolvableError, sequence_form
from arena.solving.exploitability import exploitability_in
from arena_league.curricula import tuned
from arena_league.scenario.resolving import split_table
from arena_league.state import Player

Fetch = Callable[[str, str], bytes]  # ("snapshot" or "checkpoint", hash) -> contents


@dataclass(frozen=True, kw_only=True)
class TrainJob:
    """Train one learner. With no steps, only create it."""

    name: str
    agent: dict[str, Any]
    first_seed: int  # of its first weights
    imitate: tuple[str, str] | None = None  # a folder of replays to start from, and whose moves
    checkpoint: str | None = None
    inherited: bool = False  # the checkpoint is another learner's, so its games are dropped
    opponents: Mapping[str, Player] = field(default_factory=dict)
    lineups: Mapping[Lineup, float] = field(default_factory=dict)
    steps: int = 0
    seed: int = 0
    progress: tuple[float, float] = (0.0, 0.0)  # of the run, as the round starts and ends
    seconds: float = math.inf
    options: Mapping[str, Any] = field(default_factory=dict)  # tunable ones of the game
    rewards: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by term


@dataclass(frozen=True, kw_only=True)
class Trained:
    """The output of a `TrainJob`."""

    checkpoint: bytes
    snapshot: bytes
    options: dict[str, Any]  # that the league plays the snapshot with
    steps: int = 0
    results: list[Result] = field(default_factory=list)
    figures: Mapping[str, float] = field(default_factory=dict)
    playing: frozenset[str] = frozenset()  # who sits in the games that the checkpoint carries


@dataclass(frozen=True, kw_only=True)
class PlayJob:
    """Play a series for each pairing, whose games take its lineups in turn."""

    players: Mapping[str, Player]
    pairings: list[list[Lineup]]
    games: int
    seed: int


def policy_of(game: AnyGame, name: str, player: Player, fetch: Fetch) -> Policy:
    """A member as its league plays it."""
    if player.snapshot:
        source = Snapshot.from_bytes(
            fetch("snapshot", player.snapshot), f"Snapshot {player.snapshot}"
        )
    else:
        source = registry().find("opponent", str(player.bot))
    return build_policy(name, source, player.options, game)


class Worker:
    """Runs jobs. What it keeps between them saves time, and changes no result."""

    def __init__(
        self, game: str, threads: int, fetch: Fetch, device: Device = CPU, cached_policies: int = 32
    ) -> None:
        """`device` is for training. Evaluation games are too few to fill a GPU."""
        self.game, self._written, self.device = load_game(game), game, device
        self._threads, self._fetch, self._capacity = threads, fetch, cached_policies
        self._policies: OrderedDict[str, Policy] = OrderedDict()

    def train(self, job: TrainJob) -> Trained:
        """Run a training job."""
        try:
            return self._train(job)
        except ArenaError as error:
            raise ArenaError(f"Training '{job.name}': {error}") from error

    def play(self, job: PlayJob) -> list[Result]:
        """Run an evaluation job."""
        policies = {name: self._policy(name, player) for name, player in job.players.items()}
        with using_threads(self._threads):
            return play_series(self.game, policies, job.pairings, job.games, job.seed)

    def film(self, job: PlayJob, name: str, ratings: Mapping[str, float]) -> list[Replay]:
        """Replays of a job's games. `name` is the game's, with its options."""
        policies = {each: self._policy(each, player) for each, player in job.players.items()}
        waves: list[Chronicle] = []
        with using_threads(self._threads):
            play_series(
                self.game, policies, job.pairings, job.games, job.seed, chronicled=waves.append
            )
        return [waves[-1].replay(slot, name, self.game, ratings) for slot in range(job.games)]

    def exploitability(self, players: Sequence[Player], shares: Array) -> float | None:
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

    def _train(self, job: TrainJob) -> Trained:
        agent_name, settings = split_table(job.agent)
        agent = build("agent", agent_name, settings, Agent)
        learner = agent.learner(self.game, job.first_seed)

        def files(unfinished: dict[str, Any] | None) -> Trained:
            part = Part(agent=agent_name, settings=settings, weights=learner.weights())
            snapshot = Snapshot(
                game=identify(self.game.spec), interface=outline(self.game.spec), parts=[part]
            )
            checkpoint = pack("checkpoint", {"learner": learner.save(), "unfinished": unfinished})
            return Trained(
                checkpoint=checkpoint, snapshot=snapshot.to_bytes(), options=agent.league_options
            )

        if job.checkpoint is None:
            if job.imitate:
                shown = read_demonstrations(self.game, Path(job.imitate[0]), job.imitate[1])
                with using_threads(self._threads):
                    learner.imitate(shown, job.first_seed)
            return files(None)
        data = self._fetch("checkpoint", job.checkpoint)
        saved = unpack("checkpoint", data, f"Checkpoint {job.checkpoint}")
        learner.restore(saved["learner"])
        if not job.steps:
            return files(None)
        opponents = {name: self._policy(name, player) for name, player in job.opponents.items()}
        game = tuned(self.game, self._written, job.options)
        with using_threads(self._threads), naming_memory(_less_memory(job, agent)):
            spell = Training(
                *(game, job.name, learner, opponents, job.lineups),
                steps=job.steps,
                seed=job.seed,
                progress=job.progress,
                seconds=job.seconds,
                unfinished=None if job.inherited else saved["unfinished"],
                device=self.device,
                term_weights=job.rewards,
            )
            figures = {key: float(value) for key, value in learner.train(spell).items()}
            unfinished = spell.unfinished()
        figures |= {f"reward {term}": mean for term, mean in spell.term_means().items()}
        return replace(
            files(unfinished),
            steps=spell.steps_taken,
            results=spell.results(),
            figures=figures,
            playing=frozenset().union(*unfinished["games"]["lineups"]),
        )

    def _policy(self, name: str, player: Player) -> Policy:
        key = repr(player)
        if key not in self._policies:
            self._policies[key] = policy_of(self.game, name, player, self._fetch)
        self._policies.move_to_end(key)
        policy = self._policies[key]
        while len(self._policies) > self._capacity:
            self._policies.popitem(last=False)
        return policy


def _less_memory(job: TrainJob, agent: Agent) -> str:
    now = ", ".join(f"`{key}` ({job.agent[key]:,})" for key in agent.memory_settings)
    if not now:
        return "Resume it with --device cpu."
    key = agent.memory_settings[0]
    change = f"members.{job.name}.agent.{key}={max(1, job.agent[key] // 2)}"
    return f"Lower one of {now}, as in: arena league resume DIR --set {shlex.quote(change)}"
