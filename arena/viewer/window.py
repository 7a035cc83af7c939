"""The window. Every call here is made from the main thread, as some systems demand."""

import os
import sys

from arena.errors import ArenaError
from arena.viewer.canvas import pygame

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
