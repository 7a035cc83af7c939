"""The window's loop: keys, clicks, and the pace at which frames go by."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from arena.contracts.view import View
from arena.errors import ArenaError
from arena.viewer import captions
from arena.viewer.canvas import pygame
from arena.viewer.reels import Programme, Reel
from arena.viewer.stage import SIZE, Moment, Stage
from arena.viewer.studio import Studio
from arena.viewer.window import open_window

FRAME_RATE = 60
SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
ENDING = 4  # steps' worth of time for which a result stays up
WATCHING = (
    "Space pause    \u2190 \u2192 step    Home End seek    \u2191 \u2193 speed    "
    "R restart    N next    Esc quit"
)
PLAYING = "Click, press a move's key, or \u2190 \u2192 and Enter    N new game    Esc quit"


def pace_of(programme: Programme) -> float:
    """Steps a second: long games in which everyone acts at once are games in real time."""
    spec = programme.game.spec
    return 15.0 if spec.simultaneous and spec.step_limit > 100 else 2.0


class Theatre:
    """Shows wave after wave of games."""

    def __init__(
        self,
        programme: Programme,
        view: View,
        studio: Studio,
        waves: Callable[[int], Iterator[list[Reel]] | None],
        *,
        playing: bool = False,
        on_end: Callable[[Reel], None] | None = None,
    ) -> None:
        """`waves(n)` gives the n-th, or None if there is none. `on_end` gets each finished game."""
        self._programme, self._view, self._studio, self._waves = programme, view, studio, waves
        self._playing, self._on_end = playing, on_end
        self._stage, self._points = Stage(programme.game, view), Counter[str]()
        self._wave, self._speed, self._paused = 0, SPEEDS.index(1), False
        self._step, self._waited, self._counted = 0, 0.0, set[int]()
        self._pointed: int | None = None
        self._table: tuple[str, list[tuple[str, str]]] | None = None
        self._closed = threading.Event()

    def run(self) -> None:
        """Until the window is closed."""
        open_window(self._programme.game.spec.name, SIZE)
        pygame.key.set_repeat(300, 50)
        self._studio.order(self._waves(0))
        if self._programme.table:
            threading.Thread(target=self._follow_table, daemon=True).start()
        clock, drawn = pygame.time.Clock(), None
        try:
            while not self._closed.is_set():
                events = pygame.event.get()
                for event in events:
                    self._handle(event)
                if self._studio.failure:
                    raise self._studio.failure
                self._advance(clock.tick(FRAME_RATE) / 1000)
                moment, surface = self._moment(), pygame.display.get_surface()
                summary = replace(moment, reels=()), [len(reel.frames) for reel in moment.reels]
                if surface and (events or summary != drawn):
                    self._stage.draw(surface, moment)
                    drawn = summary
                    pygame.display.flip()
        finally:
            self._closed.set()
            self._studio.close()
            pygame.display.quit()

    def _follow_table(self) -> None:
        while self._programme.table:
            with suppress(ArenaError):  # the last table will do until the next can be read
                self._table = self._programme.table()
            if self._closed.wait(1):
                return

    def _last_step(self) -> int:
        return max((len(reel.frames) - 1 for reel in self._studio.reels), default=0)

    def _question(self) -> tuple[int, ...]:
        question = self._studio.question
        return question[1] if question and self._step == self._last_step() else ()

    def _moment(self) -> Moment:
        reels, choices = self._studio.reels, self._question()
        speed = "paused" if self._paused else f"{SPEEDS[self._speed]:g}\N{MULTIPLICATION SIGN}"
        stalled = self._step == self._last_step() and not (choices or all(r.replay for r in reels))
        notice = (
            "thinking    " * stalled + f"step {self._step}" + f"    {speed}" * (not self._playing)
        )
        return Moment(
            reels=reels,
            step=self._step,
            points=dict(self._points),
            table=self._table,
            choices=choices,
            pointed=self._pointed if self._pointed in choices else None,
            notice=notice if reels else "Getting ready. A game's first run compiles it.",
            keys=PLAYING if self._playing else WATCHING,
        )

    def _advance(self, seconds: float) -> None:
        reels = self._studio.reels
        self._waited += (
            seconds * pace_of(self._programme) * SPEEDS[self._speed] * (not self._paused)
        )
        if self._step < self._last_step() and self._waited >= 1:
            self._step = min(
                self._step + (1 if self._playing else int(self._waited)), self._last_step()
            )
            self._waited = 0
        elif self._step == self._last_step() and not (reels and all(reel.replay for reel in reels)):
            self._waited = min(self._waited, 1 - (not reels))
        self._studio.shown = self._step
        for place, reel in enumerate(reels):
            if reel.replay and self._step >= len(reel.frames) - 1 and place not in self._counted:
                self._counted.add(place)
                self._points.update(captions.tally(self._programme.game, [reel]))
                if self._on_end:
                    self._on_end(reel)
        if self._waited > ENDING and not self._playing:
            self._next_wave()

    def _next_wave(self) -> None:
        if wave := self._waves(self._wave + 1):
            self._wave, self._step, self._waited, self._counted = self._wave + 1, 0, 0.0, set()
            self._studio.order(wave)

    def _seek(self, step: int, *, pause: bool = True) -> None:
        self._step, self._waited = min(max(step, 0), self._last_step()), 0.0
        self._paused = pause

    def _play(self, action: int | None) -> None:
        if action in self._question():
            self._studio.answer(action)
            self._waited = 1  # so that a person's own move shows at once

    def _handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self._closed.set()
        elif event.type == pygame.KEYDOWN:
            self._press(pygame.key.name(event.key).strip("[]"))
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            moved = event.type == pygame.MOUSEMOTION
            pressed = event.buttons[0] if moved else event.button == pygame.BUTTON_LEFT
            self._pointed, share = self._stage.action_at(event.pos), self._stage.share_at(event.pos)
            if pressed and not moved:
                self._play(self._pointed)
            if pressed and share is not None and not self._playing:
                self._seek(round(share * self._last_step()))

    def _press(self, key: str) -> None:
        choices = self._question()
        if self._playing and (key in self._view.keys or key.isdecimal()):
            self._play(self._view.keys[key] if key in self._view.keys else int(key))
        elif key in ("escape", "q"):
            self._closed.set()
        elif key == "n":
            self._next_wave()
        elif not self._playing:
            self._control(key)
        elif key in ("return", "enter", "space"):
            self._play(self._pointed)
        elif key in ("left", "right", "up", "down") and choices:
            forward = key in ("right", "down")
            place = choices.index(self._pointed) if self._pointed in choices else -forward
            self._pointed = choices[(place + (1 if forward else -1)) % len(choices)]

    def _control(self, key: str) -> None:
        seeks = {
            "left": self._step - 1,
            "right": self._step + 1,
            "home": 0,
            "end": self._last_step(),
        }
        if key in seeks:
            self._seek(seeks[key])
        elif key == "r":
            self._seek(0, pause=False)
        elif key == "space":
            self._paused = not self._paused
        elif key in ("up", "down"):
            self._speed = min(max(self._speed + (1 if key == "up" else -1), 0), len(SPEEDS) - 1)
