"""Where `watch`, `play` and `replay` send their games: a window, the terminal or a file."""

import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import click

from arena.cli.output import check_outputs, printable, say
from arena.contracts.game import AnyGame, action_names
from arena.contracts.spec import Continuous
from arena.contracts.view import View
from arena.errors import ArenaError
from arena.formats.replay import ReplayWriter
from arena.plugins.outputs import check_saved_games
from arena.viewer.game_thread import GameThread
from arena.viewer.playlists import Batch, BatchSource, GameFrames, Playlist
from arena.viewer.text import Transcript, last_move, status_line, transcript_at
from arena.viewer.views import action_from, action_name, choices_by_part, typed_choice


@dataclass(kw_only=True)
class Frontend:
    """Shows games as `--text`, `--record` and `--save` ask, and refuses early what cannot work.

    pygame is imported only for a window or a recording.
    """

    text: bool
    record: Path | None
    save: str | None = None
    playing: bool = False  # a person takes part

    def __post_init__(self) -> None:
        check_outputs("record", "save")
        if self.save:
            check_saved_games(Path(self.save))
        self._writer: ReplayWriter | Transcript | None = (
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

    def show(self, playlist: Playlist, view: View, batches: BatchSource) -> None:
        """Play and show each batch in turn. In a window, the batches need never run out."""
        to_record: list[list[GameFrames]] = []
        if self.save:
            self._writer = transcript_at(Path(self.save), playlist.game) or self._writer

        def on_finished(games: list[GameFrames]) -> None:
            if self.record:
                to_record.append(games)
            for shown in games:
                if self._writer and shown.replay:
                    say(f"Saved {self._writer.keep(shown.replay)}", stderr=True)

        if self.game_thread:
            from arena.viewer.loop import ViewerLoop

            ViewerLoop(
                playlist,
                view,
                self.game_thread,
                batches,
                playing=self.playing,
                on_end=lambda shown: on_finished([shown]),
            ).run()
        else:
            try:
                for index in count():
                    if not (batch := batches(index)):
                        break
                    if self.text:
                        on_finished(print_game(playlist.game, view, batch))
                    else:
                        on_finished(deque(batch, maxlen=1)[0])
            except QuitError:
                say("")
        if self.record and to_record:
            from arena.viewer.recording import record

            record(self.record, playlist, view, to_record)
            say(f"Recorded {self.record}", stderr=True)


# The terminal


class QuitError(BaseException):
    """The person has quit. It is no `Exception`, so that no player is blamed for it."""


def print_game(game: AnyGame, view: View, batch: Batch) -> list[GameFrames]:
    """Print each step of a batch's first game as it is played, and return the finished games."""
    printed = 0
    for games in batch:
        shown = games[0]
        if not printed:
            say(", ".join(f"seat {seat}: {name}" for seat, name in enumerate(shown.players)))
        for frame in shown.frames[printed:]:
            move = last_move(game, shown, frame)
            say("\n" + f"{move}\n" * bool(move) + view.text(frame.scene))
            if frame.scores is not None:
                say(status_line(game, shown, frame) + "\n")
        printed = len(shown.frames)
    return games


def prompt_for_action(game: AnyGame, view: View, seat: int, choices: tuple[int, ...]) -> Any:
    """Ask until the answer is a legal action. One of several choices is asked for part by part."""
    if isinstance(game.spec.actions, Continuous):
        return _prompt_for_numbers(game, seat)
    parts = choices_by_part(game, choices)
    return action_from(game, [_prompt_for_choice(game, view, seat, part) for part in parts])


def _prompt_for_choice(game: AnyGame, view: View, seat: int, choices: tuple[int, ...]) -> int:
    names = [action_name(game, seat, choice) for choice in choices]
    while True:
        answer = _prompt(seat, " ".join(names))
        if (choice := typed_choice(game, view, seat, answer, choices)) in choices:
            return int(choice)
        _refuse(answer)


def _prompt_for_numbers(game: AnyGame, seat: int) -> list[float]:
    count = game.spec.actions.count
    wanted = " ".join(action_names(game, seat)) if game.action_names else f"{count} numbers"
    while True:
        answer = _prompt(seat, f"{wanted}, each from -1 to 1")
        with suppress(ValueError):
            numbers = list(map(float, answer.replace(",", " ").split()))
            if len(numbers) == count and all(abs(number) <= 1 for number in numbers):
                return numbers
        _refuse(answer)


def _prompt(seat: int, offer: str) -> str:
    click.echo(printable(f"Seat {seat}, your move ({offer}; q quits): "), nl=False)
    if not (line := sys.stdin.readline()):
        raise QuitError
    return line.strip().strip("\ufeff").lower()


def _refuse(answer: str) -> None:
    if answer in ("q", "quit"):
        raise QuitError
    say(f"'{answer:.40}' is not a legal move here.")
