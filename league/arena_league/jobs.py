"""The jobs of a round and their outputs.

A job is pure: its output depends only on its fields and on files named by hash.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from statistics import fmean
from typing import Any, TypeAlias

from arena import Lineup
from arena.engine.rng import child_seed
from arena.play.results import Result
from arena_league.scenario.model import Tasks
from arena_league.state import PolicyRef

Blob: TypeAlias = tuple[str, str]  # "snapshot" or "checkpoint", and a hash
Fetch: TypeAlias = Callable[[str, str], bytes]  # from a blob's kind and hash to its contents


@dataclass(frozen=True, kw_only=True)
class RolloutJob:
    """The fields that training and collecting share: a learner, and the games that it plays.

    With no `steps` it plays none.
    """

    name: str  # of the learner
    agent: dict[str, Any]
    first_seed: int  # of its first weights
    exploits: bool = False  # it meets opponents as they play matches, and is frozen as it trains
    checkpoint: str | None = None  # the hash to start from; None for first weights
    opponents: Mapping[str, PolicyRef] = field(default_factory=dict)
    lineups: Mapping[Lineup, float] = field(default_factory=dict)
    steps: int = 0
    seed: int = 0
    progress: tuple[float, float] = (0.0, 0.0)  # of the run, as the round starts and ends
    seconds: float = math.inf  # it stops after this long, even with steps left
    max_steps: float = math.inf  # what is left of the run's budget, at which a rollout is cut
    options: Mapping[str, Any] = field(default_factory=dict)  # tunables of the game
    rewards: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # weights, by term

    def needs(self) -> set[Blob]:
        """Return the files that the job reads."""
        return _snapshots(self.opponents.values()) | _checkpoints(self.checkpoint)


@dataclass(frozen=True, kw_only=True)
class TrainJob(RolloutJob):
    """Train a learner on its own games or, if it has collectors, on their `rollouts`."""

    imitate: tuple[str, str, int] | None = None  # a folder of replays, a player, and its games
    tasks: Tasks | None = None
    earlier: tuple[dict[str, Any], ...] = ()  # the memories of earlier runs' teachers, at the start
    new_games: bool = False  # drop the checkpoint's unfinished games
    collectors: int = 0
    rollouts: tuple[bytes, ...] = ()
    backlog: tuple[str, ...] = ()  # or the hashes of files with their last round's rollouts

    def needs(self) -> set[Blob]:
        return super().needs().union(*map(_checkpoints, self.backlog))

    def collector_job(self, number: int, checkpoint: str, games: str | None) -> "CollectJob":
        """Return the job of one of its collectors, which plays an even share of the steps."""
        return CollectJob(
            name=self.name,
            agent=self.agent,
            first_seed=self.first_seed,
            exploits=self.exploits,
            checkpoint=checkpoint,
            games=games,
            opponents=self.opponents,
            lineups=self.lineups,
            steps=-(-self.steps // self.collectors),
            max_steps=self.max_steps / self.collectors,
            seed=child_seed(self.seed, "collector", number),
            progress=self.progress,
            options=self.options,
            rewards=self.rewards,
        )


@dataclass(frozen=True, kw_only=True)
class CollectJob(RolloutJob):
    """Play games for a learner with a checkpoint's weights, without training them."""

    games: str | None = None  # the hash of the file with this collector's unfinished games

    def needs(self) -> set[Blob]:
        return super().needs() | _checkpoints(self.games)


@dataclass(frozen=True, kw_only=True)
class PlayJob:
    """Play a series for each pairing, whose games take its lineups in turn."""

    players: Mapping[str, PolicyRef]
    pairings: list[list[Lineup]]
    games: int
    seed: int
    seconds: float = math.inf  # a batch of games that is unfinished by then is dropped whole

    def needs(self) -> set[Blob]:
        """Return the files that the job reads."""
        return _snapshots(self.players.values())


@dataclass(frozen=True, kw_only=True)
class RolloutStats:
    """Steps, results and metrics of one training or collecting job."""

    steps: int = 0
    results: list[Result] = field(default_factory=list)
    metrics: Mapping[str, float] = field(default_factory=dict)
    rewarded: bool = False  # whether any reward was not 0
    still_playing: frozenset[str] = frozenset()  # who sits in the games that are unfinished

    @staticmethod
    def merge(parts: Sequence["RolloutStats"]) -> "RolloutStats":
        """Return the parts' totals. Each metric is the mean over the parts that have it."""
        keys = dict.fromkeys(key for part in parts for key in part.metrics)
        return RolloutStats(
            steps=sum(part.steps for part in parts),
            results=[result for part in parts for result in part.results],
            metrics={k: fmean(p.metrics[k] for p in parts if k in p.metrics) for k in keys},
            rewarded=any(part.rewarded for part in parts),
            still_playing=frozenset().union(*(part.still_playing for part in parts)),
        )


@dataclass(frozen=True, kw_only=True)
class TrainOutput:
    """The output of a `TrainJob`."""

    checkpoint: bytes
    snapshot: bytes
    actor: bytes | None  # the checkpoint for collectors, if it has any
    options: dict[str, Any]  # that the league plays the snapshot with
    stats: RolloutStats


@dataclass(frozen=True, kw_only=True)
class CollectOutput:
    """The output of a `CollectJob`."""

    rollouts: tuple[bytes, ...]
    games: bytes  # its unfinished games
    stats: RolloutStats


Job: TypeAlias = TrainJob | CollectJob | PlayJob


class Task(ABC):
    """Work for a pool's worker that is not part of a round, such as a whole run of a sweep."""

    name: str

    @abstractmethod
    def run(self) -> Any:
        """Do the work, and return its output."""

    def needs(self) -> set[Blob]:
        """Return the files that it reads from the driver's store, which are none."""
        return set()


def interleaved(collected: Iterable[Sequence[bytes]]) -> tuple[bytes, ...]:
    """Return the collectors' rollouts, taking one from each collector in turn."""
    return tuple(filter(None, chain(*zip_longest(*collected))))


def _snapshots(players: Iterable[PolicyRef]) -> set[Blob]:
    return {("snapshot", player.snapshot) for player in players if player.snapshot}


def _checkpoints(digest: str | None) -> set[Blob]:
    return {("checkpoint", digest)} if digest else set()
