"""Playing games into lists of frames, which a window can show at any pace, or backwards."""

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
from arena.play.replays import ReplayRecorder, step_through
from arena.play.scheduler import Scheduler
from arena.play.seatings import seatings
from arena.plugins.loading import HUMAN
from arena.viewer.views import scene_after

Leaderboard = tuple[str, list[tuple[str, str]]]  # a heading, and rows of a name and a rating


class Frame(NamedTuple):
    """One position of a game, with the rewards up to it."""

    scene: Scene
    returns: tuple[float, ...]  # for each seat, so far
    scores: tuple[float, ...] | None  # for each seat, once the game is over
    ending: str = ""  # why it is over, if that is known


@dataclass
class GameFrames:
    """The frames of one game. The game thread may still be adding to its lists."""

    players: Lineup
    ratings: Mapping[str, float]
    annotations: Sequence[MoveAnnotation]
    frames: list[Frame] = field(default_factory=list)
    replay: Replay | None = None  # once the game is over

    def add_frame(
        self, env: Environment, view: View, *, slot: int, actions: Any, **fields: Any
    ) -> None:
        """Append the position in `slot`, which `actions` ([seats, ...]) have just led to.

        `fields` are those of its scene.
        """
        before = self.frames[-1] if self.frames else None
        returns = np.add(before.returns if before else 0.0, env.rewards[slot])
        scores = tuple(env.outcomes[slot].tolist()) if env.over[slot] else None
        scene = scene_after(env, slot, view, before.scene if before else None, actions, **fields)
        ending = "" if scores is None else self._ending(view, scene)
        self.frames.append(Frame(scene, tuple(returns.tolist()), scores, ending))

    def frame_at(self, step: int) -> Frame:
        """Return the frame after `step` steps, or the last one if there are fewer."""
        return self.frames[min(step, len(self.frames) - 1)]

    def _ending(self, view: View, scene: Scene) -> str:
        if scene.resigned:
            return f"{', '.join(dict.fromkeys(self.players[s] for s in scene.resigned))} resigned"
        return "cut at the step limit" if scene.cut else view.ending(scene)


# A batch of games that is played as it is iterated. Each item is the same list, a step further on.
Batch = Iterator[list[GameFrames]]
# Gives the batch with an index, or None if there are no more.
BatchSource = Callable[[int], Batch | None]


class Contestants(NamedTuple):
    """The players of one batch of games."""

    policies: Mapping[str, Policy]  # one for each team, or two that take the teams alternately
    ratings: Mapping[str, float]
    lineups: Sequence[Lineup] = ()  # by default, the players rotate


@dataclass(frozen=True, kw_only=True)
class Playlist:
    """A game to watch, and who plays each batch of it."""

    name: str  # of the game, with its options
    game: AnyGame
    contestants: Callable[[int], Contestants]  # given the batch's index
    table: Callable[[], Leaderboard] | None = None


def play_batch(
    playlist: Playlist, view: View, index: int, *, size: int, seed: int, opening: int | None = None
) -> Batch:
    """Play the playlist's batch `index`, and yield its games at the start and after each step."""
    game, contestants = playlist.game, playlist.contestants(index)
    lineups = contestants.lineups or seatings(game.spec, list(contestants.policies))
    env = game.make_env(size, True) if isinstance(game, ForeignGame) else make_env(game, size)
    numbers: Array = index * size + np.arange(size)
    scheduler = Scheduler(env, contestants.policies, lineups, opening=opening)
    recorder = ReplayRecorder(scheduler, seed, numbers, numbers % len(lineups))
    games = [
        GameFrames(lineup, contestants.ratings, annotations)
        for lineup, annotations in zip(recorder.lineups, recorder.annotations, strict=True)
    ]
    while True:
        for slot, shown in enumerate(games):
            if not shown.replay:
                viewer = _human_seat(shown.players, env.acting[slot])
                actions = recorder.actions[-1][slot] if recorder.actions else None
                random = bool(0 < len(recorder.actions) <= recorder.openings[slot])
                shown.add_frame(
                    env, view, slot=slot, actions=actions, viewer=viewer, opening=random
                )
                if env.over[slot]:
                    shown.replay = recorder.replay(slot, playlist.name, game, contestants.ratings)
        yield games
        if not env.acting.any():
            return
        recorder.step()


def frames_of_replay(game: AnyGame, view: View, replay: Replay) -> GameFrames:
    """Return all the frames of a replay, after checking it against its checksum."""
    annotations = [
        each._replace(
            likeliest=[(a, p) for a, p in each.likeliest if 0 <= a < game.spec.actions.count]
        )
        for each in replay.annotations
    ]
    shown = GameFrames(tuple(replay.players), replay.ratings, annotations, replay=replay)
    for step, env in enumerate(step_through(game, replay, drawn=True)):
        shown.add_frame(
            env, view, slot=0, actions=replay.actions[step - 1], opening=0 < step <= replay.opening
        )
    return shown


def is_human(name: str) -> bool:
    """Return whether a player's name is `human`, or `human (2)` and so on."""
    return name.partition(" (")[0] == HUMAN


def _human_seat(players: Lineup, acting: Array) -> int | None:
    """Return the seat of the person at the screen: of several, the one whose turn it is."""
    people = [seat for seat, name in enumerate(players) if is_human(name)]
    return max(people, key=lambda seat: acting[seat], default=None)
