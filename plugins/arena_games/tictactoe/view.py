"""The view of tic-tac-toe."""

from collections.abc import Mapping
from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.drawing import Stone
from arena_games.tictactoe.rules import LINES

CELLS = {cell: Box(cell % 3, cell // 3, 1, 1) for cell in range(9)}


class Board(View):
    """Draws the board. An empty cell shows the key that takes it."""

    size = (3, 3)
    keys: ClassVar = {str(cell): cell for cell in CELLS}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        stones, won = self.stones(scene), self._winning_cells(scene)
        for cell, box in CELLS.items():
            lit = cell in won if won else cell == self.last(scene)
            canvas.box(box.shrunk(0.035), Palette.LINE if lit else Palette.BOARD, radius=0.1)
            if stone := stones.get(cell):
                _draw_mark(canvas, box, stone.seat, stone.strength)
            elif cell == scene.pointed:
                _draw_mark(canvas, box, scene.acting[0], 0.4)
            else:
                canvas.text(str(cell), box.centre, 0.16, Palette.LINE)

    def stones(self, scene: Scene) -> dict[int, Stone]:
        """Return the marks to show, by cell."""
        marks = scene.state.marks
        return {cell: Stone(seat) for seat in range(2) for cell in CELLS if marks[seat] >> cell & 1}

    def last(self, scene: Scene) -> int | None:
        """Return the cell to light up as the last one played."""
        return next(iter(scene.last.values()), None)

    def text(self, scene: Scene) -> str:
        stones = self.stones(scene)
        marks = [stones[cell].letter if cell in stones else str(cell) for cell in CELLS]
        return "\n".join(" ".join(marks[start : start + 3]) for start in (0, 3, 6))

    def ending(self, scene: Scene) -> str:
        return "three in a row" if self._winning_cells(scene) else "the board is full"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return CELLS

    def _winning_cells(self, scene: Scene) -> set[int]:
        stones = self.stones(scene).items()
        marks = [sum(1 << cell for cell, each in stones if each.seat == seat) for seat in range(2)]
        won = [line for line in LINES for own in marks if own & line == line]
        return {cell for cell in CELLS for line in won if line >> cell & 1}


def _draw_mark(canvas: Canvas, box: Box, seat: int, strength: float) -> None:
    colour, (x, y) = Palette.seat(seat, strength), box.centre
    if seat:
        canvas.circle(box.centre, 0.3, colour, width=0.095)
    else:
        for lean in (0.23, -0.23):
            canvas.line((x - lean, y - 0.23), (x + lean, y + 0.23), colour, 0.1)
