"""The window's loop: keys, clicks, and the pace at which frames go by."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from arena.contracts.view import Box, View
from arena.errors import ArenaError
from arena.viewer import captions
from arena.viewer.canvas import pygame
from arena.viewer.playlists import GameFrames, Playlist
from arena.viewer.stage import SIZE, Moment, Stage
from arena.viewer.studio import Studio
from arena.viewer.window import open_window

FRAME_RATE = 60
SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
ENDING = 2  # seconds for which a result stays up
WATCHING = (
    "Space pause    \u2190 \u2192 step    Home End seek    \u2191 \u2193 speed    "
    "R restart    N next    Esc quit"
)
PLAYING = "Click, press a move's key, or \u2190 \u2192 and Enter    N new game    Esc quit"


def pace_of(programme: Playlist, view: View) -> float:
    """Steps a second. Where a view does not say, long games of simultaneous moves go by fast."""
    spec = programme.game.spec
    if view.pace:
        return view.pace
    return 15.0 if spec.simultaneous and spec.step_limit > 100 else 2.0


def ending_of(pace: float) -> int:
    """The steps' worth of time for which a result stays up."""
    return round(ENDING * pace)


class Theatre:
    """Shows wave after wave of games."""

    def __init__(
        self,
        programme: Playlist,
        view: View,
        studio: Studio,
        waves: Callable[[int], Iterator[list[GameFrames]] | None],
        *,
        playing: bool = False,
        on_end: Callable[[GameFrames], None] | None = None,
    ) -> None:
        """`waves(n)` gives the n-th, or None if there is none. `on_end` gets each finished game."""
        self._programme, self._view, self._studio, self._waves = programme, view, studio, waves
        self._playing, self._on_end = playing, on_end
        self._stage, self._points = Stage(programme.game, view), Counter[str]()
        self._wave, self._speed, self._paused = 0, SPEEDS.index(1), False
        self._step, self._waited, self._counted = 0, 0.0, set[int]()
        self._pointed: int | None = None
        self._picked: tuple[Box, ...] = ()
        # A key that is tapped between two steps counts as held for the next.
        self._held, self._tapped = set[str](), set[str]()
        self._timed = playing and view.pace is not None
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
        if self._timed:
            notice = "" if self._step else "Press a key to start"
        return Moment(
            reels=reels,
            step=self._step,
            points=dict(self._points),
            table=self._table,
            choices=choices,
            pointed=self._pointed if self._pointed in choices else None,
            picked=self._picked,
            notice=notice if reels else "Getting ready. A game's first run compiles it.",
            keys=self._help(),
        )

    def _help(self) -> str:
        if self._timed:
            return f"{self._view.controls}    N new game    Esc quit"
        return PLAYING if self._playing else WATCHING

    def _steer(self) -> None:
        """In real time, the keys answer for a person, who need only start the game."""
        keys, choices = self._held | self._tapped, self._question()
        if choices and (keys or self._step):
            scene = replace(self._studio.reels[0].frames[self._step].scene, choices=choices)
            self._studio.answer(self._view.held(keys, scene))
            self._tapped = set()

    def _advance(self, seconds: float) -> None:
        reels, pace = self._studio.reels, pace_of(self._programme, self._view)
        self._waited += seconds * pace * SPEEDS[self._speed] * (not self._paused)
        if self._timed and self._waited + 1.5 * pace / FRAME_RATE >= 1:  # as late as will do
            self._steer()
        if self._step < self._last_step() and self._waited >= 1:
            self._step = min(
                self._step + (1 if self._playing else int(self._waited)), self._last_step()
            )
            self._waited = self._waited % 1 if self._view.pace else 0
        elif self._step == self._last_step() and not (reels and all(reel.replay for reel in reels)):
            self._waited = min(self._waited, 1 - (not reels))
        self._studio.shown = self._step
        for place, reel in enumerate(reels):
            if reel.replay and self._step >= len(reel.frames) - 1 and place not in self._counted:
                self._counted.add(place)
                self._points.update(captions.tally(self._programme.game, [reel]))
                if self._on_end:
                    self._on_end(reel)
        if self._waited > ending_of(pace) and not self._playing:
            self._next_wave()

    def _next_wave(self) -> None:
        if wave := self._waves(self._wave + 1):
            self._wave, self._step, self._waited, self._counted = self._wave + 1, 0, 0.0, set()
            self._picked, self._tapped = (), set()
            self._studio.order(wave)

    def _seek(self, step: int, *, pause: bool = True) -> None:
        self._step, self._waited = min(max(step, 0), self._last_step()), 0.0
        self._paused = pause

    def _play(self, action: int | None) -> None:
        if action in self._question():
            self._studio.answer(action)
            self._picked = ()
            self._waited = 1  # so that a person's own move shows at once

    def _handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self._closed.set()
        elif event.type == pygame.KEYDOWN:
            self._press(pygame.key.name(event.key).strip("[]"))
        elif event.type == pygame.KEYUP:
            self._held.discard(pygame.key.name(event.key).strip("[]"))
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            moved = event.type == pygame.MOUSEMOTION
            pressed = event.buttons[0] if moved else event.button == pygame.BUTTON_LEFT
            self._pointed, share = self._stage.action_at(event.pos), self._stage.share_at(event.pos)
            if pressed and not moved:
                self._picked = self._stage.picked_after(event.pos)
                self._play(self._pointed)
            if pressed and share is not None and not self._playing:
                self._seek(round(share * self._last_step()))

    def _press(self, key: str) -> None:
        choices = self._question()
        if self._timed and key not in ("escape", "n"):
            self._held.add(key)
            self._tapped.add(key)
        elif self._playing and (key in self._view.keys or key.isdecimal()):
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
