"""Drawing with pygame: the canvas that views draw on, and the window.

Call the window's functions only from the main thread, as some systems demand.
"""

import cmath
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from arena.arrays import Array
from arena.contracts.view import Box, Canvas, Colour, Palette, Point
from arena.errors import ArenaError

# Other modules take pygame from here, so that its greeting is hidden before it is imported.
__all__ = ["NO_DISPLAY", "SurfaceCanvas", "display_driver", "open_window", "pixels_of", "pygame"]

HALF_CIRCLE = [cmath.rect(1, math.pi * (0.5 + step / 8)) for step in range(9)]


class SurfaceCanvas(Canvas):
    """A `Canvas` on a pygame surface, which scales a view's units to pixels.

    Its shapes are built from the few that pygame can draw with smooth edges.
    """

    def __init__(self, surface: pygame.Surface, origin: Point = (0, 0), scale: float = 1) -> None:
        self.surface, self._origin, self._scale = surface, origin, scale

    def within(self, box: Box, size: Point) -> Self:
        """Return a canvas of `size` units, as large as fits in the middle of the box."""
        scale = max(1e-3, min(box.width / size[0], box.height / size[1]))
        corner = box.centre[0] - scale * size[0] / 2, box.centre[1] - scale * size[1] / 2
        return type(self)(self.surface, self._to_pixel(corner), scale * self._scale)

    def zoomed(self, size: Point, centre: Point, zoom: float) -> Self:
        """Return a canvas that magnifies a picture of this size, with `centre` in the middle."""
        (x, y), scale = self._to_pixel((size[0] / 2, size[1] / 2)), self._scale * zoom
        return type(self)(self.surface, (x - scale * centre[0], y - scale * centre[1]), scale)

    @contextmanager
    def clipped(self, box: Box) -> Iterator[None]:
        """Keep all drawing on the surface inside a box."""
        self.surface.set_clip(self._to_rect(box))
        try:
            yield
        finally:
            self.surface.set_clip(None)

    def to_units(self, pixel: Point) -> Point:
        """Return a pixel's position in this canvas's units."""
        left, top = self._origin
        return (pixel[0] - left) / self._scale, (pixel[1] - top) / self._scale

    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        area = self._to_rect(box)
        rounding = min(round(radius * self._scale), area.width // 2 - 1, area.height // 2 - 1)
        if rounding > 1:
            for x in (area.left + rounding, area.right - rounding - 1):
                for y in (area.top + rounding, area.bottom - rounding - 1):
                    pygame.draw.aacircle(self.surface, colour, (x, y), rounding)
            pygame.draw.rect(self.surface, colour, area.inflate(0, -2 * rounding))
        pygame.draw.rect(self.surface, colour, area.inflate(-2 * rounding * (rounding > 1), 0))

    def circle(self, centre: Point, radius: float, colour: Colour, width: float = 0) -> None:
        thickness = max(1, round(width * self._scale)) if width else 0
        pygame.draw.aacircle(
            self.surface, colour, self._to_pixel(centre), radius * self._scale, thickness
        )

    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        if width * self._scale < 2:
            pygame.draw.aaline(self.surface, colour, self._to_pixel(start), self._to_pixel(end))
            return
        (x0, y0), (x1, y1) = self._to_pixel(start), self._to_pixel(end)
        across = cmath.rect(float(width) * self._scale / 2, math.atan2(y1 - y0, x1 - x0))
        cap = [across * turn for turn in HALF_CIRCLE]
        outline = [(round(x0 + each.real), round(y0 + each.imag)) for each in cap]
        self._fill(outline + [(round(x1 - c.real), round(y1 - c.imag)) for c in cap], colour)

    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        self._fill([(round(x), round(y)) for x, y in map(self._to_pixel, corners)], colour)

    def text(
        self,
        text: str,
        at: Point,
        height: float,
        colour: Colour = Palette.TEXT,
        align: Literal["left", "centre", "right"] = "centre",
        width: float | None = None,
    ) -> None:
        max_width = None if width is None else round(width * self._scale)
        image = _render_text(text[:400], max(1, round(height * self._scale)), colour, max_width)
        x, y = self._to_pixel(at)
        shift = {"left": 0, "centre": 0.5, "right": 1}[align]
        self.surface.blit(image, (x - shift * image.width, y - image.height / 2))

    def picture(self, pixels: Array, box: Box) -> None:
        image = pygame.surfarray.make_surface(pixels[..., :3].swapaxes(0, 1))
        area = self._to_rect(box)
        self.surface.blit(pygame.transform.smoothscale(image, area.size), area)

    def dots(self, xs: Array, ys: Array, radius: float, colour: Colour) -> None:
        disc = _render_disc(round(4 * radius * self._scale) / 4, colour)
        corners = np.column_stack([xs, ys]) * self._scale + self._origin - np.array(disc.size) / 2
        self.surface.fblits([(disc, corner) for corner in corners.round().astype(int).tolist()])

    def tiles(self, kinds: Array, colours: Sequence[Colour], box: Box) -> None:
        kinds, whole = np.asarray(kinds), self._to_rect(box)
        seen = whole.clip(self.surface.get_clip())
        if not (seen.width and seen.height):
            return
        # Each visible pixel looks its tile up, so the work is the same at any zoom.
        rows = (np.arange(seen.top, seen.bottom) - whole.top) * len(kinds) // whole.height
        columns = (np.arange(seen.left, seen.right) - whole.left) * kinds.shape[1] // whole.width
        pixels = kinds.astype(np.uint8).take(columns, axis=1).take(rows, axis=0)
        image = pygame.image.frombuffer(pixels.tobytes(), seen.size, "P")
        image.set_palette(colours)
        self.surface.blit(image, seen)

    def _fill(self, pixels: list[tuple[int, int]], colour: Colour) -> None:
        pygame.draw.aalines(self.surface, colour, True, pixels)
        pygame.draw.polygon(self.surface, colour, pixels)

    def _to_pixel(self, point: Point) -> Point:
        # Views compute with NumPy's numbers, which are many times slower to add and to round.
        left, top = self._origin
        return left + float(point[0]) * self._scale, top + float(point[1]) * self._scale

    def _to_rect(self, box: Box) -> pygame.Rect:
        left, top = map(round, self._to_pixel(box[:2]))
        right, bottom = map(round, self._to_pixel((box.x + box.width, box.y + box.height)))
        return pygame.Rect(left, top, max(0, right - left), max(0, bottom - top))


def pixels_of(surface: pygame.Surface) -> Array:
    """Return a copy of a surface's pixels: [height, width, 3] uint8."""
    return pygame.surfarray.array3d(surface).swapaxes(0, 1).copy()


@lru_cache(maxsize=256)
def _render_disc(radius: float, colour: Colour) -> pygame.Surface:
    """Render a disc four times too large, and shrink it, so that even a small one is smooth."""
    side = 2 * math.ceil(radius) + 2
    large = pygame.Surface((4 * side, 4 * side), pygame.SRCALPHA)
    large.fill((*colour, 0))
    pygame.draw.circle(large, colour, (2 * side, 2 * side), 4 * radius)
    return pygame.transform.smoothscale(large, (side, side))


@lru_cache(maxsize=1024)
def _render_text(text: str, height: int, colour: Colour, max_width: int | None) -> pygame.Surface:
    """Render a line of text, cut short with an ellipsis if it is wider than `max_width`."""
    font, text = _font(height), "".join(c if c.isprintable() else "?" for c in text)
    while max_width is not None and len(text) > 2 and font.size(text)[0] > max_width:
        text = text[:-2].rstrip() + "\N{HORIZONTAL ELLIPSIS}"
    return font.render(text or " ", True, colour)


@lru_cache(maxsize=64)
def _font(height: int) -> pygame.font.Font:
    """Load DejaVu Sans, which comes with matplotlib and so is the same on every machine."""
    pygame.font.init()
    package = find_spec("matplotlib")
    path = (
        Path(package.origin if package and package.origin else "").parent
        / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    )
    return pygame.font.Font(path if path.is_file() else None, height)


NO_DISPLAY = (
    "There is no display to open a window on. Use --text to play in the terminal, "
    "or --record FILE.gif to make a recording."
)


def display_driver() -> str | None:
    """Return the name of SDL's video driver, or None if a window would not be visible.

    A driver that `SDL_VIDEODRIVER` asks for is accepted even if it shows nothing.
    """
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
    """Open a window that can be resized, and return its surface."""
    if not display_driver():
        raise ArenaError(NO_DISPLAY)
    pygame.display.set_caption(f"Arena: {title}")
    return pygame.display.set_mode(size, pygame.RESIZABLE)
