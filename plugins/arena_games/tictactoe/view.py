"""The view of tic-tac-toe."""

from collections.abc import Mapping
from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.tictactoe.rules import LINES

CELLS = {cell: Box(cell % 3, cell // 3, 1, 1) for cell in range(9)}


class Board(View):
    """Draws the board. An empty cell shows the key that takes it."""

    size = (3, 3)
    keys: ClassVar = {str(cell): cell for cell in CELLS}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        won = [line for line in LINES for marks in scene.state.marks if marks & line == line]
        for cell, box in CELLS.items():
            lit = any(line >> cell & 1 for line in won) if won else cell in scene.last.values()
            canvas.box(box.shrunk(0.035), Palette.LINE if lit else Palette.BOARD, radius=0.1)
            owner, (x, y) = _owner(scene, cell), box.centre
            seat = scene.acting[0] if cell == scene.pointed else owner
            if seat is None:
                canvas.text(str(cell), box.centre, 0.16, Palette.LINE)
                continue
            colour = Palette.seat(seat, 0.4 if owner is None else 1)
            if seat:
                canvas.circle(box.centre, 0.3, colour, width=0.095)
            else:
                for lean in (0.23, -0.23):
                    canvas.line((x - lean, y - 0.23), (x + lean, y + 0.23), colour, 0.1)

    def text(self, scene: Scene) -> str:
        marks = [{None: str(cell), 0: "X", 1: "O"}[_owner(scene, cell)] for cell in CELLS]
        return "\n".join(" ".join(marks[start : start + 3]) for start in (0, 3, 6))

    def ending(self, scene: Scene) -> str:
        won = any(marks & line == line for line in LINES for marks in scene.state.marks)
        return "three in a row" if won else "the board is full"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return CELLS


def _owner(scene: Scene, cell: int) -> int | None:
    return next((seat for seat in range(2) if scene.state.marks[seat] >> cell & 1), None)
