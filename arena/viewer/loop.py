"""The window's event loop: keys, clicks, and the pace at which frames go by."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from arena.contracts.spec import Continuous
from arena.contracts.view import Box, Point, Scene, View
from arena.errors import ArenaError
from arena.viewer.camera import Camera
from arena.viewer.canvas import open_window, pygame
from arena.viewer.game_thread import GameThread
from arena.viewer.playlists import BatchSource, GameFrames, Leaderboard, Playlist
from arena.viewer.screen import WINDOW_SIZE, Screen, ScreenState
from arena.viewer.text import points_earned
from arena.viewer.views import action_from, choices_by_part, held_choice, is_real_time, typed_choice

FRAME_RATE = 60
SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
RESULT_SECONDS = 2  # how long a finished game stays on the screen
WATCHING_HELP = (
    "Space pause    \u2190 \u2192 step    Home End seek    \u2191 \u2193 speed    "
    "R restart    N next    Esc quit"
)
CAMERA_HELP = "Wheel zoom    Drag pan    Click follow    0 whole    "
ZOOM_STEP = 1.25
ZOOM_KEYS = {"+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP}
PLAYING_HELP = "Click, press a move's key, or \u2190 \u2192 and Enter    N new game    Esc quit"


def pace_of(playlist: Playlist, view: View) -> float:
    """Return the steps shown in a second. By default, long simultaneous games go by fast."""
    spec = playlist.game.spec
    if view.pace:
        return view.pace
    return 15.0 if spec.simultaneous and spec.step_limit > 100 else 2.0


def result_steps(pace: float) -> int:
    """Return how long a finished game stays on the screen, in steps at this pace."""
    return round(RESULT_SECONDS * pace)


class ViewerLoop:
    """Shows one batch of games after another in a window, and handles its input.

    `playing` says that a person takes part. `on_end` is called with each game once it has been
    shown to its end.
    """

    def __init__(
        self,
        playlist: Playlist,
        view: View,
        game_thread: GameThread,
        batches: BatchSource,
        *,
        playing: bool = False,
        on_end: Callable[[GameFrames], None] | None = None,
    ) -> None:
        self._playlist, self._view = playlist, view
        self._game_thread, self._batches = game_thread, batches
        self._playing, self._on_end = playing, on_end
        self._real_time = playing and is_real_time(playlist.game, view)
        self._by_stick = playing and isinstance(playlist.game.spec.actions, Continuous)
        self._screen, self._points = Screen(playlist.game, view), Counter[str]()
        self._leaderboard: Leaderboard | None = None
        self._closed = threading.Event()

        self._batch_index, self._step = 0, 0
        self._speed_index, self._paused = SPEEDS.index(1), False
        self._elapsed = 0.0  # since `_step` was first shown, in steps
        self._counted = set[int]()  # the slots whose results are in `_points`

        self._camera, self._dragged = Camera(), False
        self._pointed: int | None = None  # the action under the cursor
        self._picked: tuple[Box, ...] = ()  # the clicks so far, of a move that takes several
        self._parts: list[int] = []  # the choices so far, of an action that has several parts
        self._mouse: Point | None = None  # as in `Scene`
        # A key that is tapped between two steps counts as held for the next.
        self._held, self._tapped = set[str](), set[str]()

    def run(self) -> None:
        """Open the window, and return once it is closed."""
        open_window(self._playlist.game.spec.name, WINDOW_SIZE)
        pygame.key.set_repeat(300, 50)
        self._game_thread.play(self._batches(0))
        if self._playlist.table:
            threading.Thread(target=self._poll_leaderboard, daemon=True).start()
        clock, last_drawn = pygame.time.Clock(), None
        try:
            while not self._closed.is_set():
                events = pygame.event.get()
                for event in events:
                    self._handle_event(event)
                if self._game_thread.failure:
                    raise self._game_thread.failure
                self._advance(clock.tick(FRAME_RATE) / 1000)
                state, surface = self._screen_state(), pygame.display.get_surface()
                # Frames are only ever appended, so counting them shows any change.
                summary = replace(state, games=()), [len(shown.frames) for shown in state.games]
                if surface and (events or summary != last_drawn):
                    self._screen.draw(surface, state)
                    last_drawn = summary
                    pygame.display.flip()
        finally:
            self._closed.set()
            self._game_thread.close()
            pygame.display.quit()

    # What is shown

    def _poll_leaderboard(self) -> None:
        while self._playlist.table:
            with suppress(ArenaError):  # the last one will do until the next can be read
                self._leaderboard = self._playlist.table()
            if self._closed.wait(1):
                return

    def _last_step(self) -> int:
        return max((len(shown.frames) - 1 for shown in self._game_thread.games), default=0)

    def _choices(self) -> tuple[int, ...]:
        """Return a person's legal actions, if the position on the screen awaits their move."""
        question = self._game_thread.question
        if not (question and self._step == self._last_step()):
            return ()
        if self._real_time:
            return question.choices
        return choices_by_part(self._playlist.game, question.choices)[len(self._parts)]

    def _scene(self) -> Scene:
        return replace(self._game_thread.games[0].frames[self._step].scene, mouse=self._mouse)

    def _screen_state(self) -> ScreenState:
        games, choices = self._game_thread.games, self._choices()
        speed = f"{SPEEDS[self._speed_index]:g}\N{MULTIPLICATION SIGN}"
        finished = all(shown.replay for shown in games)
        thinking = self._step == self._last_step() and not (choices or finished)
        notice = "thinking    " * thinking + f"step {self._step}"
        if not self._playing:
            notice += f"    {'paused' if self._paused else speed}"
            if self._camera.following is not None:
                notice = f"following seat {self._camera.following}    {notice}"
        if self._real_time:
            notice = "" if self._step else "Click or press a key to start"
        return ScreenState(
            games=games,
            step=self._step,
            points=dict(self._points),
            leaderboard=self._leaderboard,
            choices=choices,
            pointed=self._pointed if self._pointed in choices else None,
            picked=self._picked,
            camera=self._camera,
            notice=notice if games else "Getting ready. A game's first run compiles it.",
            key_help=self._key_help(),
        )

    def _key_help(self) -> str:
        if self._real_time:
            usual = "Arrow keys or the mouse" * self._by_stick
            return f"{self._view.controls or usual}    N new game    Esc quit"
        if self._by_stick:
            return f"{self._view.controls or 'Click to aim and play'}    N new game    Esc quit"
        locates = type(self._view).locate is not View.locate
        return PLAYING_HELP if self._playing else CAMERA_HELP * locates + WATCHING_HELP

    # Playback

    def _advance(self, seconds: float) -> None:
        """Move the playback on by this much time."""
        games, pace = self._game_thread.games, pace_of(self._playlist, self._view)
        self._elapsed += seconds * pace * SPEEDS[self._speed_index] * (not self._paused)
        # The keys are read as late as still lets the next step be shown on time.
        if self._real_time and self._elapsed + 1.5 * pace / FRAME_RATE >= 1:
            self._answer_from_held_keys()
        if self._step < self._last_step() and self._elapsed >= 1:
            steps = 1 if self._playing else int(self._elapsed)
            self._step = min(self._step + steps, self._last_step())
            self._elapsed = self._elapsed % 1 if self._view.pace else 0
        elif self._step == self._last_step() and not (games and all(g.replay for g in games)):
            # Time spent waiting for the game thread must not be made up for afterwards.
            self._elapsed = min(self._elapsed, 1 if games else 0)
        self._game_thread.shown_step = self._step
        if games and self._camera.zoom > 1:
            scene, camera = games[0].frame_at(self._step).scene, self._camera
            camera = replace(camera, following=scene.viewer) if self._playing else camera
            self._camera = camera.aimed(self._view, scene)
        self._count_results(games)
        if self._elapsed > result_steps(pace) and not self._playing:
            self._next_batch()

    def _count_results(self, games: list[GameFrames]) -> None:
        for slot, shown in enumerate(games):
            if shown.replay and self._step >= len(shown.frames) - 1 and slot not in self._counted:
                self._counted.add(slot)
                self._points.update(points_earned(self._playlist.game, [shown]))
                if self._on_end:
                    self._on_end(shown)

    def _next_batch(self) -> None:
        if batch := self._batches(self._batch_index + 1):
            self._batch_index += 1
            self._step, self._elapsed, self._counted = 0, 0.0, set()
            self._picked, self._parts, self._tapped = (), [], set()
            self._game_thread.play(batch)

    def _seek(self, step: int, *, pause: bool = True) -> None:
        self._step, self._elapsed = min(max(step, 0), self._last_step()), 0.0
        self._paused = pause

    # Input

    def _answer(self, action: int | None) -> None:
        """Take a person's choice, if it is legal and their turn. The last part's is played."""
        game, question = self._playlist.game, self._game_thread.question
        if question and action is not None and action in self._choices():
            self._picked, self._parts = (), [*self._parts, action]
            if len(self._parts) == len(choices_by_part(game, question.choices)):
                parts, self._parts = self._parts, []
                self._game_thread.answer(action_from(game, parts))
                self._elapsed = 1  # so that a person's own move shows at once

    def _answer_from_held_keys(self) -> None:
        """Play the action that the held keys stand for. Only the first step waits for a key."""
        game, keys, choices = self._playlist.game, self._held | self._tapped, self._choices()
        if not (choices and (keys or self._step)):
            return
        scenes = [replace(self._scene(), choices=part) for part in choices_by_part(game, choices)]
        if self._by_stick:
            self._game_thread.answer(self._view.stick(keys, scenes[0]))
        else:
            held = [held_choice(self._view, keys, scene) for scene in scenes]
            self._game_thread.answer(action_from(game, held))
        self._tapped = set()

    def _move_camera(self, event: pygame.event.Event) -> None:
        """Zoom by the wheel. A spectator also drags the picture, and clicks on whom to follow."""
        games, view, point_at = self._game_thread.games, self._view, self._screen.point_at
        point = point_at(getattr(event, "pos", None) or pygame.mouse.get_pos())
        if not (games and point):
            return
        scene = games[0].frame_at(self._step).scene
        camera = self._camera.aimed(view, scene)
        if event.type == pygame.MOUSEWHEEL:
            self._camera = camera.zoomed(ZOOM_STEP**event.y, about=point)
        elif self._playing or self._screen.timeline_fraction(event.pos) is not None:
            return
        elif event.type == pygame.MOUSEMOTION and event.buttons[0]:
            start = point_at((event.pos[0] - event.rel[0], event.pos[1] - event.rel[1]))
            self._camera, self._dragged = camera.panned(start or point, point), True
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            if not self._dragged and Box(0, 0, *view.size).holds(point):
                self._camera = camera.following_nearest(view, scene, point)
            self._dragged = False

    def _handle_event(self, event: pygame.event.Event) -> None:
        if event.type in (pygame.MOUSEWHEEL, pygame.MOUSEMOTION, pygame.MOUSEBUTTONUP):
            self._move_camera(event)
        if event.type == pygame.QUIT:
            self._closed.set()
        elif event.type == pygame.KEYDOWN:
            self._handle_key(pygame.key.name(event.key).strip("[]"))
        elif event.type == pygame.KEYUP:
            self._held.discard(pygame.key.name(event.key).strip("[]"))
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            moved = event.type == pygame.MOUSEMOTION
            pressed = event.buttons[0] if moved else event.button == pygame.BUTTON_LEFT
            self._pointed = self._screen.action_at(event.pos)
            fraction = self._screen.timeline_fraction(event.pos)
            self._mouse = self._screen.point_at(event.pos)
            if pressed and not moved and (self._real_time or self._by_stick):
                self._tapped.add("click")
                if not self._real_time:
                    self._answer_from_held_keys()
            elif pressed and not moved:
                self._picked = self._screen.picked_after(event.pos)
                self._answer(self._pointed)
            if pressed and fraction is not None and not self._playing:
                self._seek(round(fraction * self._last_step()))

    def _handle_key(self, key: str) -> None:
        choices = self._choices()
        if (self._real_time or self._by_stick) and key not in ("escape", "n"):
            self._held.add(key)
            self._tapped.add(key)
            self._mouse = None
        elif self._playing and (key in self._view.keys or key.isdecimal()):
            if question := self._game_thread.question:
                game, view = self._playlist.game, self._view
                self._answer(
                    view.keys.get(key, typed_choice(game, view, question.seat, key, choices))
                )
        elif key in ("escape", "q"):
            self._closed.set()
        elif key == "n":
            self._next_batch()
        elif not self._playing:
            self._handle_playback_key(key)
        elif key in ("return", "enter", "space"):
            self._answer(self._pointed)
        elif key in ("left", "right", "up", "down") and choices:
            forward = key in ("right", "down")
            index = choices.index(self._pointed) if self._pointed in choices else -forward
            self._pointed = choices[(index + (1 if forward else -1)) % len(choices)]

    def _handle_playback_key(self, key: str) -> None:
        seeks = {
            "left": self._step - 1,
            "right": self._step + 1,
            "home": 0,
            "end": self._last_step(),
        }
        if key in seeks:
            self._seek(seeks[key])
        elif key in ZOOM_KEYS:
            self._camera = self._camera.zoomed(ZOOM_KEYS[key])
        elif key == "0":
            self._camera = Camera()
        elif key == "r":
            self._seek(0, pause=False)
        elif key == "space":
            self._paused = not self._paused
        elif key in ("up", "down"):
            index = self._speed_index + (1 if key == "up" else -1)
            self._speed_index = min(max(index, 0), len(SPEEDS) - 1)
