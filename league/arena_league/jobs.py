"""The work of a round, as pure jobs: functions of their fields and of files named by hash."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeAlias

from arena import Lineup
from arena.engine.rng import child_seed
from arena.play.results import Result
from arena_league.state import PolicyRef

Blob: TypeAlias = tuple[str, str]  # "snapshot" or "checkpoint", and a hash
Fetch: TypeAlias = Callable[[str, str], bytes]  # from those two to the file's contents


@dataclass(frozen=True, kw_only=True)
class RolloutJob:
    """A learner, and the games that it is to play. With no steps it plays none."""

    name: str
    agent: dict[str, Any]
    first_seed: int  # of its first weights
    checkpoint: str | None = None
    opponents: Mapping[str, PolicyRef] = field(default_factory=dict)
    lineups: Mapping[Lineup, float] = field(default_factory=dict)
    steps: int = 0
    seed: int = 0
    progress: tuple[float, float] = (0.0, 0.0)  # of the run, as the round starts and ends
    seconds: float = math.inf
    options: Mapping[str, Any] = field(default_factory=dict)  # tunable ones of the game
    rewards: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by term

    def needs(self) -> set[Blob]:
        """The files that it reads."""
        return _snapshots(self.opponents.values()) | _checkpoints(self.checkpoint)


@dataclass(frozen=True, kw_only=True)
class TrainJob(RolloutJob):
    """Train a learner: on games of its own or, if it has collectors, on their `rollouts`."""

    imitate: tuple[str, str] | None = None  # a folder of replays to start from, and whose moves
    new_games: bool = False  # drop the checkpoint's unfinished ones
    collectors: int = 0
    rollouts: tuple[bytes, ...] = ()

    def collector(self, number: int, checkpoint: str, games: str | None) -> "CollectJob":
        """The job of one of its collectors: an even share of its games."""
        return CollectJob(
            name=self.name,
            agent=self.agent,
            first_seed=self.first_seed,
            checkpoint=checkpoint,
            games=games,
            opponents=self.opponents,
            lineups=self.lineups,
            steps=-(-self.steps // self.collectors),
            seed=child_seed(self.seed, "collector", number),
            progress=self.progress,
            options=self.options,
            rewards=self.rewards,
        )


@dataclass(frozen=True, kw_only=True)
class CollectJob(RolloutJob):
    """Only play, with the weights of a checkpoint that was saved for that."""

    games: str | None = None  # the hash of the file with this collector's unfinished ones

    def needs(self) -> set[Blob]:
        return super().needs() | _checkpoints(self.games)


@dataclass(frozen=True, kw_only=True)
class PlayJob:
    """Play a series for each pairing, whose games take its lineups in turn."""

    players: Mapping[str, PolicyRef]
    pairings: list[list[Lineup]]
    games: int
    seed: int

    def needs(self) -> set[Blob]:
        """The files that it reads."""
        return _snapshots(self.players.values())


@dataclass(frozen=True, kw_only=True)
class RolloutStats:
    """What came of a spell's games."""

    steps: int = 0
    results: list[Result] = field(default_factory=list)
    figures: Mapping[str, float] = field(default_factory=dict)
    playing: frozenset[str] = frozenset()  # who sits in the games that are unfinished

    @staticmethod
    def together(parts: Sequence["RolloutStats"]) -> "RolloutStats":
        """A figure is the mean over the parts that have it."""
        keys = dict.fromkeys(key for part in parts for key in part.figures)
        return RolloutStats(
            steps=sum(part.steps for part in parts),
            results=[result for part in parts for result in part.results],
            figures={k: fmean(p.figures[k] for p in parts if k in p.figures) for k in keys},
            playing=frozenset().union(*(part.playing for part in parts)),
        )


@dataclass(frozen=True, kw_only=True)
class TrainOutput:
    """The output of a `TrainJob`."""

    checkpoint: bytes
    snapshot: bytes
    actor: bytes | None  # the checkpoint for collectors, if it has any
    options: dict[str, Any]  # that the league plays the snapshot with
    played: RolloutStats


@dataclass(frozen=True, kw_only=True)
class CollectOutput:
    """The output of a `CollectJob`."""

    rollouts: tuple[bytes, ...]
    games: bytes
    played: RolloutStats


Job: TypeAlias = TrainJob | CollectJob | PlayJob


def _snapshots(players: Iterable[PolicyRef]) -> set[Blob]:
    return {("snapshot", player.snapshot) for player in players if player.snapshot}


def _checkpoints(digest: str | None) -> set[Blob]:
    return {("checkpoint", digest)} if digest else set()
