"""Games as lists of frames, which a window can show at its own pace, forwards or backwards."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.contracts.view import Scene, View
from arena.engine.environment import make_env
from arena.formats.replay import MoveAnnotation, Replay
from arena.play.lineups import rotations
from arena.play.replays import ReplayRecorder, step_through
from arena.play.scheduler import Scheduler
from arena.plugins.loading import HUMAN
from arena.viewer.views import scene_of


class Frame(NamedTuple):
    """A game after some steps."""

    scene: Scene
    returns: tuple[float, ...]  # for each seat, so far
    scores: tuple[float, ...] | None  # once it is over


@dataclass
class GameFrames:
    """One game. Another thread may still be adding to its lists."""

    players: Lineup
    ratings: Mapping[str, float]
    annotations: Sequence[MoveAnnotation]
    frames: list[Frame] = field(default_factory=list)
    replay: Replay | None = None  # once it is over

    def add_frame(
        self, env: Environment, slot: int, view: View, actions: Any, viewer: int | None
    ) -> None:
        """Add the slot's game as it stands, after these actions ([seats, ...])."""
        before = self.frames[-1] if self.frames else None
        last = {seat: actions[seat].tolist() for seat in before.scene.acting} if before else {}
        returns = np.add(before.returns if before else 0.0, env.rewards[slot])
        scores = tuple(env.outcomes[slot].tolist()) if env.over[slot] else None
        scene = scene_of(env, slot, view, last=last, viewer=viewer)
        self.frames.append(Frame(scene, tuple(returns.tolist()), scores))


class Contestants(NamedTuple):
    """Who plays next."""

    policies: Mapping[str, Policy]  # one a team, or two who take the teams alternately
    ratings: Mapping[str, float]
    lineups: Sequence[Lineup] = ()  # by default, the players rotate


@dataclass(frozen=True, kw_only=True)
class Playlist:
    """What there is to watch."""

    name: str  # of the game, with its options
    game: AnyGame
    contestants: Callable[[int], Contestants]  # for each batch of games
    table: Callable[[], tuple[str, list[tuple[str, str]]]] | None = None  # a heading and rows


def play_batch(
    playlist: Playlist, view: View, batch: int, size: int, seed: int, opening: int | None = None
) -> Iterator[list[GameFrames]]:
    """Play a batch of games. The same games come before each step and after the last."""
    game, contestants = playlist.game, playlist.contestants(batch)
    lineups = contestants.lineups or rotations(game.spec, list(contestants.policies))
    env = game.make_env(size, True) if isinstance(game, ForeignGame) else make_env(game, size)
    numbers: Array = batch * size + np.arange(size)
    scheduler = Scheduler(env, contestants.policies, lineups, opening=opening)
    recorder = ReplayRecorder(scheduler, seed, numbers, numbers % len(lineups))
    games = [
        GameFrames(lineup, contestants.ratings, each)
        for lineup, each in zip(recorder.lineups, recorder.annotations, strict=True)
    ]
    while True:
        for slot, shown in enumerate(games):
            if not shown.replay:
                viewer = _viewer(shown.players, env.acting[slot])
                shown.add_frame(
                    env, slot, view, recorder.actions and recorder.actions[-1][slot], viewer
                )
                if env.over[slot]:
                    shown.replay = recorder.replay(slot, playlist.name, game, contestants.ratings)
        yield games
        if not env.acting.any():
            return
        recorder.step()


def frames_of_replay(game: AnyGame, view: View, replay: Replay) -> GameFrames:
    """A whole replay, checked against its checksum."""
    annotations = [
        each._replace(
            likeliest=[(a, p) for a, p in each.likeliest if 0 <= a < game.spec.actions.count]
        )
        for each in replay.annotations
    ]
    shown = GameFrames(tuple(replay.players), replay.ratings, annotations, replay=replay)
    for step, env in enumerate(step_through(game, replay, drawn=True)):
        shown.add_frame(env, 0, view, replay.actions[step - 1], None)
    return shown


def is_human(name: str) -> bool:
    """Whether a player's name is `human`, or `human (2)` and so on."""
    return name.partition(" (")[0] == HUMAN


def _viewer(players: Lineup, acting: Array) -> int | None:
    """Of several people at one screen, the one whose turn it is."""
    people = [seat for seat, name in enumerate(players) if is_human(name)]
    return max(people, key=lambda seat: acting[seat], default=None)
