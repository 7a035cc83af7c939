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
from arena.viewer.playlists import GameFrames, Playlist
from arena.viewer.studio import Studio
from arena.viewer.transcripts import Transcript, transcript_at

Waves = Callable[[int], Iterator[list[GameFrames]] | None]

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
            from arena.viewer.window import NO_DISPLAY, display_driver

            self.windowed = bool(display_driver())
            if not self.windowed and (self.playing or not self.save):
                raise ArenaError(NO_DISPLAY)
        self.studio = Studio() if self.windowed else None

    def show(self, programme: Playlist, view: View, waves: Waves) -> None:
        """In a window, `waves` may go on for ever."""
        finished: list[list[GameFrames]] = []
        if self.save:
            self._archive = transcript_at(Path(self.save), programme.game) or self._archive

        def keep(reels: list[GameFrames]) -> None:
            if self.record:
                finished.append(reels)
            for reel in reels:
                if self._archive and reel.replay:
                    say(f"Saved {self._archive.keep(reel.replay)}", stderr=True)

        if self.studio:
            from arena.viewer.theatre import Theatre

            Theatre(
                programme,
                view,
                self.studio,
                waves,
                playing=self.playing,
                on_end=lambda r: keep([r]),
            ).run()
        else:
            try:
                for number in count():
                    if not (wave := waves(number)):
                        break
                    if self.text:
                        keep(terminal.narrate(programme.game, view, wave))
                    else:
                        keep(deque(wave, 1)[0])
            except terminal.QuitError:
                say("")
        if self.record and finished:
            from arena.viewer.recording import record

            record(self.record, programme, view, finished)
            say(f"Recorded {self.record}", stderr=True)
