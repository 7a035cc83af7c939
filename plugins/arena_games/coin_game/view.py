"""The view of the coin game."""

import math
from typing import ClassVar

import numpy as np

from arena import Box, Canvas, Palette, Scene, View
from arena_games.coin_game.rules import outcome


class Grid(View):
    """Draws the seats as squares, and the coin with its owner's colour and letter."""

    size = (9, 10.6)
    keys: ClassVar = {key: k % 4 for k, key in enumerate(("up", "down", "left", "right", *"wsad"))}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, side = scene.state, self._side()
        pitch = self.size[0] / side
        for cell in range(side * side):
            box = Box(cell % side * pitch, cell // side * pitch, pitch, pitch)
            canvas.box(box.shrunk(0.03 * pitch), Palette.BOARD, radius=0.08 * pitch)
            if cell == state.coin:
                colour = Palette.seat(state.owner)
                canvas.circle(box.centre, 0.24 * pitch, colour, width=0.05 * pitch)
                canvas.text("ab"[state.owner], box.centre, 0.24 * pitch, colour)
            here = [seat for seat in range(2) if state.cells[seat] == cell]
            for seat in here:
                body = box.shrunk((0.1 + 0.1 * len(here)) * pitch)
                body = body._replace(x=body.x + (seat - 0.5) * 0.44 * pitch * (len(here) - 1))
                canvas.box(body, Palette.seat(seat), radius=0.1 * pitch)
                canvas.text("AB"[seat], body.centre, 0.28 * pitch, Palette.GROUND)
        for seat, score in enumerate(_scores(scene)):
            x, (own, theirs) = 2.25 + 4.5 * seat, state.taken[seat]
            canvas.text(f"{score:+g}", (x, 9.6), 0.65, Palette.seat(seat))
            canvas.text(f"coins: {own} own, {theirs} of theirs", (x, 10.3), 0.32, Palette.DIM)

    def text(self, scene: Scene) -> str:
        state, side = scene.state, self._side()
        marks = ["."] * side * side
        marks[state.coin], marks[state.cells[0]] = "ab"[state.owner], "A"
        marks[state.cells[1]] = "&" if state.cells[0] == state.cells[1] else "B"
        rows = [" ".join(marks[start : start + side]) for start in range(0, len(marks), side)]
        return "\n".join([*rows, "A {:+g}, B {:+g}".format(*_scores(scene))])

    def _side(self) -> int:
        return math.isqrt(self.game.spec.features // 3)


def _scores(scene: Scene) -> list[float]:
    outcome(scene.state, scores := np.zeros(2))
    return list(scores)
