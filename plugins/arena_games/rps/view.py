"""The view of rock, paper, scissors."""

from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.rps.rules import NAMES

ROCK = (
    (-0.9, 0.2),
    (-0.6, -0.55),
    (0.1, -0.8),
    (0.75, -0.4),
    (0.9, 0.35),
    (0.4, 0.75),
    (-0.5, 0.7),
)
PAPER = ((-0.65, -0.85), (0.3, -0.85), (0.65, -0.5), (0.65, 0.85), (-0.65, 0.85))


class Throws(View):
    """Draws the last throws large, with the few before them underneath."""

    size = (10, 7)
    keys: ClassVar = {name[0]: throw for throw, name in enumerate(NAMES)}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state
        canvas.box(Box(0, 0, *self.size), Palette.BOARD, radius=0.5)
        canvas.text(
            f"{state.played} of {self.game.spec.step_limit} thrown", (5, 0.65), 0.34, Palette.DIM
        )
        for seat, x in enumerate((2.6, 7.4)):
            canvas.circle((x, 3), 1.7, Palette.PANEL)
            lead = state.lead * (1 - 2 * seat)
            canvas.text(f"+{lead}" if lead > 0 else "", (x, 0.7), 0.6, Palette.seat(seat))
            throws = list(state.throws[: min(state.played, 4), seat])
            for age, throw in enumerate(throws):
                centre = (x + 1.2 * (age - len(throws) / 2), 6.1) if age else (x, 3)
                _icon(
                    canvas,
                    throw,
                    centre,
                    0.42 if age else 1.15,
                    Palette.seat(seat, 0.6 if age else 1),
                )
            canvas.text(NAMES[throws[0]] if throws else "", (x, 5.1), 0.38)

    def text(self, scene: Scene) -> str:
        state = scene.state
        last = (
            f": {NAMES[state.throws[0, 0]]} v {NAMES[state.throws[0, 1]]}" if state.played else ""
        )
        return f"throw {state.played}{last}; seat 0 leads by {state.lead}"


def _icon(
    canvas: Canvas,
    throw: int,
    centre: tuple[float, float],
    size: float,
    colour: tuple[int, int, int],
) -> None:
    def at(x: float, y: float) -> tuple[float, float]:
        return centre[0] + size * x, centre[1] + size * y

    if NAMES[throw] == "scissors":
        for side in (-1, 1):
            canvas.line(at(-0.5 * side, -0.85), at(0.26 * side, 0.3), colour, 0.17 * size)
            canvas.circle(at(0.42 * side, 0.56), 0.33 * size, colour, width=0.12 * size)
        return
    canvas.polygon([at(*corner) for corner in (ROCK, PAPER)[throw]], colour)
    for y in (-0.25, 0.1, 0.45) * throw:
        canvas.line(at(-0.38, y), at(0.38, y), Palette.PANEL, 0.07 * size)
