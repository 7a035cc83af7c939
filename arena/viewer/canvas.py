"""A view's canvas, on a pygame surface."""

import math
import os
import sys
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

from arena.errors import ArenaError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from arena.arrays import Array
from arena.contracts.view import Box, Canvas, Colour, Palette, Point

__all__ = ["SurfaceCanvas", "pixels_of", "pygame"]


class SurfaceCanvas(Canvas):
    """Scales a view's units to pixels. Shapes are built from pygame's few smooth ones."""

    def __init__(self, surface: pygame.Surface, origin: Point = (0, 0), scale: float = 1) -> None:
        self.surface, self._origin, self._scale = surface, origin, scale

    def within(self, box: Box, size: Point) -> Self:
        """A canvas of `size` units, as large as fits in the middle of the box."""
        scale = max(1e-3, min(box.width / size[0], box.height / size[1]))
        corner = box.centre[0] - scale * size[0] / 2, box.centre[1] - scale * size[1] / 2
        return type(self)(self.surface, self._pixel(corner), scale * self._scale)

    def units(self, pixel: Point) -> Point:
        """Where a pixel is on this canvas."""
        return (pixel[0] - self._origin[0]) / self._scale, (
            pixel[1] - self._origin[1]
        ) / self._scale

    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        area = self._rect(box)
        bend = min(round(radius * self._scale), area.width // 2 - 1, area.height // 2 - 1)
        if bend > 1:
            for x in (area.left + bend, area.right - bend - 1):
                for y in (area.top + bend, area.bottom - bend - 1):
                    pygame.draw.aacircle(self.surface, colour, (x, y), bend)
            pygame.draw.rect(self.surface, colour, area.inflate(0, -2 * bend))
        pygame.draw.rect(self.surface, colour, area.inflate(-2 * bend * (bend > 1), 0))

    def circle(self, centre: Point, radius: float, colour: Colour, width: float = 0) -> None:
        thickness = max(1, round(width * self._scale)) if width else 0
        pygame.draw.aacircle(
            self.surface, colour, self._pixel(centre), radius * self._scale, thickness
        )

    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        if width * self._scale < 2:
            pygame.draw.aaline(self.surface, colour, self._pixel(start), self._pixel(end))
            return
        angle = math.atan2(end[1] - start[1], end[0] - start[0])
        turns = [angle + math.pi * (0.5 + step / 8) for step in range(9)]
        cap = [(math.cos(turn) * width / 2, math.sin(turn) * width / 2) for turn in turns]
        outline = [(start[0] + x, start[1] + y) for x, y in cap]
        self.polygon(outline + [(end[0] - x, end[1] - y) for x, y in cap], colour)

    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        pixels = [tuple(map(round, self._pixel(corner))) for corner in corners]
        pygame.draw.aalines(self.surface, colour, True, pixels)
        pygame.draw.polygon(self.surface, colour, pixels)

    def text(
        self,
        text: str,
        at: Point,
        height: float,
        colour: Colour = Palette.TEXT,
        align: Literal["left", "centre", "right"] = "centre",
        width: float | None = None,
    ) -> None:
        room = None if width is None else round(width * self._scale)
        image = _lettering(text[:400], max(1, round(height * self._scale)), colour, room)
        x, y = self._pixel(at)
        shift = {"left": 0, "centre": 0.5, "right": 1}[align]
        self.surface.blit(image, (x - shift * image.width, y - image.height / 2))

    def picture(self, pixels: Array, box: Box) -> None:
        """[height, width, 3] uint8, stretched over the box."""
        image, area = pygame.surfarray.make_surface(pixels[..., :3].swapaxes(0, 1)), self._rect(box)
        self.surface.blit(pygame.transform.smoothscale(image, area.size), area)

    def _pixel(self, point: Point) -> Point:
        return self._origin[0] + point[0] * self._scale, self._origin[1] + point[1] * self._scale

    def _rect(self, box: Box) -> pygame.Rect:
        left, top = map(round, self._pixel(box[:2]))
        right, bottom = map(round, self._pixel((box.x + box.width, box.y + box.height)))
        return pygame.Rect(left, top, max(0, right - left), max(0, bottom - top))


def pixels_of(surface: pygame.Surface) -> Array:
    """[height, width, 3] uint8."""
    return pygame.surfarray.array3d(surface).swapaxes(0, 1).copy()


@lru_cache(maxsize=1024)
def _lettering(text: str, height: int, colour: Colour, room: int | None) -> pygame.Surface:
    font, text = _font(height), "".join(c if c.isprintable() else "?" for c in text)
    while room is not None and len(text) > 2 and font.size(text)[0] > room:
        text = text[:-2].rstrip() + "\N{HORIZONTAL ELLIPSIS}"
    return font.render(text or " ", True, colour)


@lru_cache(maxsize=64)
def _font(height: int) -> pygame.font.Font:
    """DejaVu Sans comes with matplotlib, so it is the same on every machine."""
    pygame.font.init()
    home = find_spec("matplotlib")
    path = (
        Path(home.origin if home and home.origin else "").parent
        / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    )
    return pygame.font.Font(path if path.is_file() else None, height)


NO_DISPLAY = (
    "There is no display to open a window on. Use --text to play in the terminal, "
    "or --record FILE.gif to make a recording."
)


def display_driver() -> str | None:
    """SDL's video driver, or None if it would show nothing. A driver that is asked for counts."""
    asked = os.environ.get("SDL_VIDEODRIVER")
    desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not (asked or desktop):
        return None
    try:
        pygame.display.init()
    except pygame.error:
        return None
    driver = pygame.display.get_driver()
    return driver if asked or driver not in ("offscreen", "dummy") else None


def open_window(title: str, size: tuple[int, int]) -> pygame.Surface:
    """A window that can be resized."""
    if not display_driver():
        raise ArenaError(NO_DISPLAY)
    pygame.display.set_caption(f"Arena: {title}")
    return pygame.display.set_mode(size, pygame.RESIZABLE)
