"""A game's view on its own, for other libraries' `render`."""

from collections.abc import Mapping
from typing import Any

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.contracts.view import Box, Palette
from arena.viewer.views import scene_of, view_of

WIDTH = 480


class Renderer:
    """Shows the game in an environment's first slot. `last` holds the last actions, by seat."""

    def __init__(self, game: AnyGame) -> None:
        self._view, self._name = view_of(game), game.spec.name
        self._size = WIDTH, round(WIDTH * self._view.size[1] / self._view.size[0])
        self._window: Any = None

    def text(self, env: Environment, last: Mapping[int, int] | None = None) -> str:
        """For a terminal."""
        return self._view.text(scene_of(env, 0, self._view, last=last or {}))

    def picture(self, env: Environment, last: Mapping[int, int] | None = None) -> Array:
        """[height, width, 3] uint8. It needs no display."""
        from arena.viewer.canvas import pixels_of, pygame

        return pixels_of(self._draw(pygame.Surface(self._size), env, last))

    def show(self, env: Environment, last: Mapping[int, int] | None = None) -> None:
        """In a window, which stays until `close`."""
        from arena.viewer.canvas import pygame
        from arena.viewer.window import open_window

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
