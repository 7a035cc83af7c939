"""What `watch`, `play` and `replay` share: the choice of window, terminal or file."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import click

from arena.cli import terminal
from arena.cli.output import say
from arena.contracts.view import View
from arena.errors import ArenaError
from arena.formats.replay import ReplayWriter
from arena.viewer.game_thread import GameThread
from arena.viewer.playlists import GameFrames, Playlist
from arena.viewer.text import Transcript, transcript_at

Batches = Callable[[int], Iterator[list[GameFrames]] | None]

text_option = click.option("--text", is_flag=True, help="Use the terminal instead of a window.")
record_option = click.option(
    "--record",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a .gif or an .mp4 instead of opening a window.",
)
save_option = click.option(
    "--save",
    metavar="FILE",
    help="Keep a replay of each game: FILE, FILE-2 and so on, or new files in a FOLDER/. "
    "Chess can also be kept in a FILE.pgn.",
)


@dataclass(kw_only=True)
class Showing:
    """Where the games go."""

    text: bool
    record: Path | None
    save: str | None = None
    playing: bool = False  # a person takes part

    def __post_init__(self) -> None:
        self._archive: ReplayWriter | Transcript | None = (
            ReplayWriter(self.save) if self.save else None
        )
        self.windowed = not self.text and (self.playing or not self.record)
        if self.record:
            from arena.viewer.recording import check_recordable

            check_recordable(self.record)
        if self.windowed:
            from arena.viewer.canvas import NO_DISPLAY, display_driver

            self.windowed = bool(display_driver())
            if not self.windowed and (self.playing or not self.save):
                raise ArenaError(NO_DISPLAY)
        self.game_thread = GameThread() if self.windowed else None

    def show(self, playlist: Playlist, view: View, batches: Batches) -> None:
        """In a window, `batches` may go on for ever."""
        finished: list[list[GameFrames]] = []
        if self.save:
            self._archive = transcript_at(Path(self.save), playlist.game) or self._archive

        def keep(games: list[GameFrames]) -> None:
            if self.record:
                finished.append(games)
            for shown in games:
                if self._archive and shown.replay:
                    say(f"Saved {self._archive.keep(shown.replay)}", stderr=True)

        if self.game_thread:
            from arena.viewer.loop import ViewerLoop

            ViewerLoop(
                playlist,
                view,
                self.game_thread,
                batches,
                playing=self.playing,
                on_end=lambda r: keep([r]),
            ).run()
        else:
            try:
                for number in count():
                    if not (batch := batches(number)):
                        break
                    if self.text:
                        keep(terminal.narrate(playlist.game, view, batch))
                    else:
                        keep(deque(batch, 1)[0])
            except terminal.QuitError:
                say("")
        if self.record and finished:
            from arena.viewer.recording import record

            record(self.record, playlist, view, finished)
            say(f"Recorded {self.record}", stderr=True)
