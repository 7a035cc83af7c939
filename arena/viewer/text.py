"""Games in words: the captions of a window or a terminal, and transcripts such as PGN."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.view import Scene
from arena.errors import ArenaError
from arena.formats.replay import Replay
from arena.formats.writing import write_atomically
from arena.play.replays import step_through
from arena.play.results import Result, points
from arena.viewer.playlists import Frame, GameFrames
from arena.viewer.views import action_name, scene_after, view_of


def hides_secrets(game: AnyGame, frame: Frame) -> bool:
    """Return whether a person is playing an unfinished game that has hidden information."""
    return frame.scene.viewer is not None and game.spec.hidden_information and frame.scores is None


def last_move(game: AnyGame, shown: GameFrames, frame: Frame) -> str:
    """Describe the actions that led to a frame, leaving out a crowd's and any secret ones."""
    return ", ".join(
        f"{shown.players[seat]} played {action_name(game, seat, action)}"
        for seat, action in frame.scene.last.items()
        if seat == frame.scene.viewer or not (game.spec.crowding > 1 or hides_secrets(game, frame))
    )


def status_line(game: AnyGame, shown: GameFrames, frame: Frame) -> str:
    """Say who won and why, or whose turn it is."""
    return headline(game, shown, frame) + f": {frame.ending}" * bool(frame.ending)


def headline(game: AnyGame, shown: GameFrames, frame: Frame) -> str:
    """Say who won, or whose turn it is."""
    if frame.scores is None:
        return f"{', '.join(dict.fromkeys(shown.players[s] for s in frame.scene.acting))} to move"
    teams = _team_scores(game, shown, frame.scores)
    best = max(score for _, score in teams)
    winners = [name for name, score in teams if score == best]
    if len(teams) == 1 or (len(winners) == len(teams) and not game.spec.zero_sum):
        return f"Score {best:.4g}"
    margin = f" ({best:+.4g})" * (game.spec.score_range not in ((-1, 1), (0, 1)))
    return "Draw" if len(winners) > 1 else f"{winners[0]} wins{margin}"


def points_earned(game: AnyGame, games: Iterable[GameFrames]) -> Counter[str]:
    """Return each player's points in these finished games: 1 for a win and 0.5 for a draw."""
    earned: dict[str, float] = defaultdict(float)
    for shown in games:
        teams = _team_scores(game, shown, shown.frames[-1].scores or ())
        for team, (name, own) in enumerate(teams):
            others = [score for other, (_, score) in enumerate(teams) if other != team]
            earned[name] += min((points(own, other) for other in others), default=0)
    return Counter(earned)


def _team_scores(
    game: AnyGame, shown: GameFrames, scores: tuple[float, ...]
) -> list[tuple[str, float]]:
    return Result(lineup=shown.players, scores=scores, returns=scores, games=1).by_team(game.spec)


class Transcript:
    """Writes games to one file, in the game's own notation. The file is valid after each."""

    def __init__(self, path: Path, game: AnyGame) -> None:
        if not os.path.isdir(path.parent):
            raise ArenaError(f"Cannot write {path}: there is no folder {path.parent}.")
        self._path, self._game, self._view, self._games = path, game, view_of(game), 0

    def keep(self, replay: Replay) -> Path:
        """Add a game, and return the file's path. The first game replaces what the file held."""
        scenes: list[Scene] = []
        for step, env in enumerate(step_through(self._game, replay)):
            before, opening = scenes[-1] if scenes else None, 0 < step <= replay.opening
            actions = replay.actions[step - 1]
            scene = scene_after(env, 0, self._view, before, actions, opening=opening)
            legal = np.flatnonzero(env.masks[0, scene.acting[0]]).tolist() if scene.acting else []
            scenes.append(replace(scene, choices=tuple(legal)))
        text = (self._view.transcribe(scenes, replay.players) + "\n").encode(errors="replace")
        if self._games:
            try:
                with self._path.open("ab") as file:
                    file.write(self._view.separator.encode() + text)
            except OSError as error:
                raise ArenaError(f"Cannot write {self._path}: {error.strerror}.") from error
        else:
            write_atomically(self._path, text)
        self._games += 1
        return self._path


def transcript_at(path: Path, game: AnyGame) -> Transcript | None:
    """Return a transcript if the path's suffix is that of the game's notation, or else None."""
    wanted = path.suffix and path.suffix.lower() == view_of(game).notation
    return Transcript(path, game) if wanted else None
