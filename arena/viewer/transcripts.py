"""Games as text in their own notation, such as PGN, which other programs read."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.view import Scene
from arena.errors import ArenaError
from arena.formats.files import write_atomically
from arena.formats.replay import Replay
from arena.play.replays import step_through
from arena.viewer.views import scene_of, view_of


class Transcript:
    """One file for all the games that it is given. It is whole after each."""

    def __init__(self, path: Path, game: AnyGame) -> None:
        if not os.path.isdir(path.parent):
            raise ArenaError(f"Cannot write {path}: there is no folder {path.parent}.")
        self._path, self._game, self._view, self._games = path, game, view_of(game), 0

    def keep(self, replay: Replay) -> Path:
        """Add a game. The first replaces what the file held."""
        scenes: list[Scene] = []
        for step, env in enumerate(step_through(self._game, replay)):
            moved = scenes[-1].acting if scenes else ()
            scene = scene_of(
                env, 0, self._view, last={s: replay.actions[step - 1, s] for s in moved}
            )
            legal = np.flatnonzero(env.masks[0, scene.acting[0]]).tolist() if scene.acting else []
            scenes.append(replace(scene, choices=tuple(legal)))
        text = (self._view.transcribe(scenes, replay.players) + "\n").encode(errors="replace")
        if self._games:
            try:
                with self._path.open("ab") as file:
                    file.write(text)
            except OSError as error:
                raise ArenaError(f"Cannot write {self._path}: {error.strerror}.") from error
        else:
            write_atomically(self._path, text)
        self._games += 1
        return self._path


def transcript_at(path: Path, game: AnyGame) -> Transcript | None:
    """A transcript, if the file's suffix is that of the game's notation."""
    wanted = path.suffix and path.suffix.lower() == view_of(game).notation
    return Transcript(path, game) if wanted else None
