"""A game's view, a plain one for games that have none, and `Renderer`, which shows either."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import RESIGN, Environment
from arena.contracts.game import AnyGame, Game, action_names
from arena.contracts.spec import Continuous, MultiDiscrete
from arena.contracts.view import Box, Canvas, Palette, Scene, View, own_view
from arena.engine.environment import CompiledEnvironment
from arena.engine.interpreter import plain_data
from arena.errors import type_checked

MAX_LINES = 40  # of a plain view
RENDER_WIDTH, SMOOTH_WIDTH = 480, 160  # pixels


def view_of(game: AnyGame) -> View:
    """Return the game's own view, or a `PlainView` if it has none."""
    return (isinstance(game, Game) and own_view(game)) or PlainView(game)


def is_real_time(game: AnyGame, view: View) -> bool:
    """Return whether the game plays on while a person thinks."""
    by_stick = game.spec.simultaneous and isinstance(game.spec.actions, Continuous)
    return view.pace is not None or by_stick


def scene_of(env: Environment, slot: int, view: View, **fields: Any) -> Scene:
    """Return a scene with a copy of the position in `slot`, and these other `fields`."""
    scene = Scene(state=None, acting=tuple(np.flatnonzero(env.acting[slot]).tolist()), **fields)
    state: Any
    if not isinstance(env, CompiledEnvironment):
        state = env.frame(slot) if scene.viewer is None else env.frame_for(slot, scene.viewer)
    elif scene.viewer is None or not isinstance(view, PlainView):
        state = env.state(slot)
        if isinstance(view, PlainView):
            plain = {n: env.game.state[n].base.names is None for n in env.game.state.names}
            state = {n: state[n] if plain[n] else str(plain_data(state[n])) for n in plain}
    else:
        state = None  # the state may hold secrets, so a player gets its observation
    if state is None:
        seat = (*scene.acting, 0)[0] if scene.viewer is None else scene.viewer
        seen = env.observe_all()[slot, seat]
        state = {name: seen[name] if seen.dtype.names else seen for name in env.spec.observed}
    return replace(scene, state=state)


def scene_after(
    env: Environment, slot: int, view: View, before: Scene | None, actions: Any, **fields: Any
) -> Scene:
    """Return the scene that `actions` [seats, ...] have led to from `before`, or a game's first."""
    last = {seat: actions[seat].tolist() for seat in before.acting} if before else {}
    if resigned := tuple(seat for seat, action in last.items() if action == RESIGN):
        return scene_of(env, slot, view, resigned=resigned, **fields)
    cut = bool(env.over[slot] and env.truncated[slot].any())
    return scene_of(env, slot, view, last=last, cut=cut, **fields)


def action_name(game: AnyGame, seat: int, action: Any) -> str:
    """Return an action's name or, if it has none, its numbers."""
    if np.ndim(action) and isinstance(kind := game.spec.actions, MultiDiscrete):
        options = np.add(kind.bounds[:-1], action)
        return " ".join(action_name(game, seat, option) for option in options)
    if np.ndim(action):
        return " ".join(f"{number:.2g}" for number in action)
    if game.action_names:
        return action_names(game, seat)[int(action)]
    starts = getattr(game.spec.actions, "bounds", (0,))
    return str(action - max(start for start in starts if start <= action))


def choices_by_part(game: AnyGame, choices: Sequence[int]) -> list[tuple[int, ...]]:
    """Split the legal flags of a mask among the action's parts. Only `MultiDiscrete` has many."""
    kind = game.spec.actions
    bounds = kind.bounds if isinstance(kind, MultiDiscrete) else (0, kind.count)
    return [tuple(c for c in choices if start <= c < end) for start, end in pairwise(bounds)]


def action_from(game: AnyGame, picked: Sequence[int]) -> Any:
    """Return the discrete action that has one of `choices_by_part` for each part."""
    kind = game.spec.actions
    return np.subtract(picked, kind.bounds[:-1]) if isinstance(kind, MultiDiscrete) else picked[0]


def held_choice(view: View, keys: Set[str], scene: Scene) -> int:
    """Return the choice that held keys make or, if that is not legal now, the first that is."""
    wanted = view.held(keys, scene)
    return wanted if wanted in scene.choices else scene.choices[0]


def typed_choice(game: AnyGame, view: View, seat: int, text: str, choices: Sequence[int]) -> Any:
    """Return the choice that a name, a key or a number stands for, or None."""
    by_name = {action_name(game, seat, choice).lower(): choice for choice in choices}
    if text in by_name or text in view.keys:
        return by_name.get(text, view.keys.get(text))
    # A number that is the name of an illegal action must not stand for another one.
    is_number = text.isdecimal() and len(text) < 10 and text not in action_names(game, seat)
    return int(text) if is_number else None


class PlainView(View):
    """Shows a foreign game's own picture or text, or else the state's arrays by name."""

    size = (64.0, 48.0)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        whole = Box(0, 0, *self.size)
        if isinstance(scene.state, np.ndarray):
            height, width = scene.state.shape[:2]
            scale = min(whole.width / width, whole.height / height)
            x, y = whole.centre[0] - scale * width / 2, whole.centre[1] - scale * height / 2
            canvas.picture(scene.state, Box(x, y, scale * width, scale * height))
            return
        canvas.box(whole, Palette.PANEL, radius=1)
        lines = self.text(scene).splitlines()[:MAX_LINES]
        pitch = min(4.0, 44 / max(len(lines), 1), 60 / 0.6 / max(map(len, [*lines, " "])))
        for row, line in enumerate(lines):
            for column, letter in enumerate(line):  # one by one, so that columns line up
                if letter != " ":
                    canvas.text(
                        letter, (2.5 + 0.6 * pitch * column, 2 + pitch * (row + 0.5)), 0.8 * pitch
                    )

    def text(self, scene: Scene) -> str:
        if isinstance(scene.state, np.ndarray):
            return "(a picture, which a terminal cannot show)"
        if isinstance(scene.state, str):
            return scene.state
        with np.printoptions(precision=2, suppress=True, linewidth=64, threshold=400):
            printed = {name: str(np.asarray(value)) for name, value in scene.state.items()}
        return "\n".join(
            f"{name}:{chr(10) if chr(10) in t else ' '}{t}" for name, t in printed.items()
        )


@type_checked
class Renderer:
    """Shows a game's position as text, as an array of pixels or in a window.

    It draws the game's view alone, without the viewer's panels, as the `render` method of
    another library needs. A game with no view is shown as its state's fields.

    `text`, `picture` and `show` take the same arguments. `env` is an environment of the game,
    whose first slot is shown. `last` holds the last step's actions by seat, for views that
    mark the last move.

    Args:
        game: the game, as `load_game` returns it.
    """

    def __init__(self, game: AnyGame) -> None:
        self._view, self._name = view_of(game), game.spec.name
        self._size = RENDER_WIDTH, round(RENDER_WIDTH * self._view.size[1] / self._view.size[0])
        self._window: Any = None

    def text(self, env: Environment, last: Mapping[int, int] | None = None) -> str:
        """Return the position as text for a terminal."""
        return self._view.text(scene_of(env, 0, self._view, last=last or {}))

    def picture(self, env: Environment, last: Mapping[int, int] | None = None) -> Array:
        """Return the position as pixels: [height, 480, 3] uint8, RGB. It needs no display."""
        from arena.viewer.canvas import pixels_of, pygame

        return pixels_of(self._draw(pygame.Surface(self._size), env, last))

    def pictures(
        self, env: Environment, slots: Array, viewers: Array | None, size: tuple[int, int]
    ) -> Array:
        """Return [rows, height, width, 3] uint8: the slots, as these seats or a spectator see them.

        `size` is the width and the height, within which the view keeps its shape.
        """
        from arena.viewer.canvas import SurfaceCanvas, pygame

        # Shapes snap to whole pixels, so a small picture is drawn larger and then averaged.
        scale = max(1, -(-SMOOTH_WIDTH // max(size)))
        surface = pygame.Surface((scale * size[0], scale * size[1]), depth=32)
        canvas = SurfaceCanvas(surface).within(Box(0, 0, *surface.size), self._view.size)
        drawn = np.empty((len(slots), size[1], size[0], 3), np.uint8)
        for row, slot in enumerate(slots.tolist()):
            surface.fill(Palette.GROUND)
            viewer = None if viewers is None else int(viewers[row])
            self._view.draw(canvas, scene_of(env, slot, self._view, viewer=viewer))
            small = pygame.transform.smoothscale(surface, size) if scale > 1 else surface
            drawn[row] = pygame.surfarray.pixels3d(small).swapaxes(0, 1)
        return drawn

    def show(self, env: Environment, last: Mapping[int, int] | None = None) -> None:
        """Draw the position in a window, which stays open until `close`."""
        from arena.viewer.canvas import open_window, pygame

        self._window = self._window or open_window(self._name, self._size)
        pygame.event.pump()
        self._draw(self._window, env, last)
        pygame.display.flip()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            from arena.viewer.canvas import pygame

            self._window = None
            pygame.display.quit()

    def _draw(self, surface: Any, env: Environment, last: Mapping[int, int] | None) -> Any:
        from arena.viewer.canvas import SurfaceCanvas

        surface.fill(Palette.GROUND)
        canvas = SurfaceCanvas(surface).within(Box(0, 0, *surface.size).shrunk(8), self._view.size)
        self._view.draw(canvas, scene_of(env, 0, self._view, last=last or {}))
        return surface
