"""The window's loop: keys, clicks, and the pace at which frames go by."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from arena.contracts.view import Box, View
from arena.errors import ArenaError
from arena.viewer.canvas import open_window, pygame
from arena.viewer.game_thread import GameThread
from arena.viewer.playlists import GameFrames, Playlist
from arena.viewer.screen import SIZE, Screen, ScreenState
from arena.viewer.text import points_earned

FRAME_RATE = 60
SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
ENDING = 2  # seconds for which a result stays up
WATCHING = (
    "Space pause    \u2190 \u2192 step    Home End seek    \u2191 \u2193 speed    "
    "R restart    N next    Esc quit"
)
PLAYING = "Click, press a move's key, or \u2190 \u2192 and Enter    N new game    Esc quit"


def pace_of(playlist: Playlist, view: View) -> float:
    """Steps a second. Where a view does not say, long games of simultaneous moves go by fast."""
    spec = playlist.game.spec
    if view.pace:
        return view.pace
    return 15.0 if spec.simultaneous and spec.step_limit > 100 else 2.0


def ending_of(pace: float) -> int:
    """The steps' worth of time for which a result stays up."""
    return round(ENDING * pace)


class ViewerLoop:
    """Shows batch after batch of games."""

    def __init__(
        self,
        playlist: Playlist,
        view: View,
        game_thread: GameThread,
        batches: Callable[[int], Iterator[list[GameFrames]] | None],
        *,
        playing: bool = False,
        on_end: Callable[[GameFrames], None] | None = None,
    ) -> None:
        """`batches(n)` gives the n-th, or None. `on_end` gets each finished game."""
        self._playlist, self._view, self._game_thread, self._batches = (
            playlist,
            view,
            game_thread,
            batches,
        )
        self._playing, self._on_end = playing, on_end
        self._screen, self._points = Screen(playlist.game, view), Counter[str]()
        self._batch, self._speed, self._paused = 0, SPEEDS.index(1), False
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
        open_window(self._playlist.game.spec.name, SIZE)
        pygame.key.set_repeat(300, 50)
        self._game_thread.order(self._batches(0))
        if self._playlist.table:
            threading.Thread(target=self._follow_table, daemon=True).start()
        clock, drawn = pygame.time.Clock(), None
        try:
            while not self._closed.is_set():
                events = pygame.event.get()
                for event in events:
                    self._handle(event)
                if self._game_thread.failure:
                    raise self._game_thread.failure
                self._advance(clock.tick(FRAME_RATE) / 1000)
                state, surface = self._screen_state(), pygame.display.get_surface()
                summary = replace(state, games=()), [len(shown.frames) for shown in state.games]
                if surface and (events or summary != drawn):
                    self._screen.draw(surface, state)
                    drawn = summary
                    pygame.display.flip()
        finally:
            self._closed.set()
            self._game_thread.close()
            pygame.display.quit()

    def _follow_table(self) -> None:
        while self._playlist.table:
            with suppress(ArenaError):  # the last table will do until the next can be read
                self._table = self._playlist.table()
            if self._closed.wait(1):
                return

    def _last_step(self) -> int:
        return max((len(shown.frames) - 1 for shown in self._game_thread.games), default=0)

    def _question(self) -> tuple[int, ...]:
        question = self._game_thread.question
        return question[1] if question and self._step == self._last_step() else ()

    def _screen_state(self) -> ScreenState:
        games, choices = self._game_thread.games, self._question()
        speed = "paused" if self._paused else f"{SPEEDS[self._speed]:g}\N{MULTIPLICATION SIGN}"
        stalled = self._step == self._last_step() and not (choices or all(r.replay for r in games))
        notice = (
            "thinking    " * stalled + f"step {self._step}" + f"    {speed}" * (not self._playing)
        )
        if self._timed:
            notice = "" if self._step else "Press a key to start"
        return ScreenState(
            games=games,
            step=self._step,
            points=dict(self._points),
            table=self._table,
            choices=choices,
            pointed=self._pointed if self._pointed in choices else None,
            picked=self._picked,
            notice=notice if games else "Getting ready. A game's first run compiles it.",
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
            scene = replace(self._game_thread.games[0].frames[self._step].scene, choices=choices)
            self._game_thread.answer(self._view.held(keys, scene))
            self._tapped = set()

    def _advance(self, seconds: float) -> None:
        games, pace = self._game_thread.games, pace_of(self._playlist, self._view)
        self._waited += seconds * pace * SPEEDS[self._speed] * (not self._paused)
        if self._timed and self._waited + 1.5 * pace / FRAME_RATE >= 1:  # as late as will do
            self._steer()
        if self._step < self._last_step() and self._waited >= 1:
            self._step = min(
                self._step + (1 if self._playing else int(self._waited)), self._last_step()
            )
            self._waited = self._waited % 1 if self._view.pace else 0
        elif self._step == self._last_step() and not (
            games and all(shown.replay for shown in games)
        ):
            self._waited = min(self._waited, 1 - (not games))
        self._game_thread.shown = self._step
        for place, shown in enumerate(games):
            if shown.replay and self._step >= len(shown.frames) - 1 and place not in self._counted:
                self._counted.add(place)
                self._points.update(points_earned(self._playlist.game, [shown]))
                if self._on_end:
                    self._on_end(shown)
        if self._waited > ending_of(pace) and not self._playing:
            self._next_batch()

    def _next_batch(self) -> None:
        if batch := self._batches(self._batch + 1):
            self._batch, self._step, self._waited, self._counted = self._batch + 1, 0, 0.0, set()
            self._picked, self._tapped = (), set()
            self._game_thread.order(batch)

    def _seek(self, step: int, *, pause: bool = True) -> None:
        self._step, self._waited = min(max(step, 0), self._last_step()), 0.0
        self._paused = pause

    def _play(self, action: int | None) -> None:
        if action in self._question():
            self._game_thread.answer(action)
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
            self._pointed, share = (
                self._screen.action_at(event.pos),
                self._screen.share_at(event.pos),
            )
            if pressed and not moved:
                self._picked = self._screen.picked_after(event.pos)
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
            self._next_batch()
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
