"""The view of Connect Four."""

from collections.abc import Mapping
from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.connect4.rules import COLUMNS, LINES, ROWS, STRIDE


class Board(View):
    """Draws the board. Seat 1's discs have a ring, so that more than colour tells them apart."""

    size = (COLUMNS + 0.4, ROWS + 0.9)
    keys: ClassVar = {str(column): column for column in range(COLUMNS)}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.box(Box(0, 0, COLUMNS + 0.4, ROWS + 0.4), Palette.BOARD, radius=0.3)
        owners = _owners(scene)
        won = [line for line in LINES for discs in scene.state.discs if discs & line == line]
        for column in range(COLUMNS):
            top = sum(owners[row][column] is None for row in range(ROWS))
            canvas.text(str(column), (column + 0.7, ROWS + 0.68), 0.26, Palette.DIM)
            for row in range(ROWS):
                centre, owner = (column + 0.7, row + 0.7), owners[row][column]
                if owner is None:
                    aimed = column == scene.pointed and row == top - 1
                    canvas.circle(
                        centre,
                        0.42,
                        Palette.seat(scene.acting[0], 0.4) if aimed else Palette.GROUND,
                    )
                    continue
                if any(line >> STRIDE * row + column & 1 for line in won):
                    canvas.circle(centre, 0.48, Palette.TEXT)
                canvas.circle(centre, 0.42, Palette.seat(owner))
                if owner:
                    canvas.circle(centre, 0.29, Palette.seat(owner, 0.62), width=0.05)
                if row == top and column in scene.last.values():
                    canvas.circle(centre, 0.1, Palette.GROUND)

    def text(self, scene: Scene) -> str:
        rows = [
            " ".join({None: ".", 0: "X", 1: "O"}[owner] for owner in row) for row in _owners(scene)
        ]
        return "\n".join([*rows, " ".join(map(str, range(COLUMNS)))])

    def ending(self, scene: Scene) -> str:
        won = any(discs & line == line for line in LINES for discs in scene.state.discs)
        return "four in a row" if won else "the board is full"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return {column: Box(column + 0.2, 0, 1, self.size[1]) for column in range(COLUMNS)}


def _owners(scene: Scene) -> list[list[int | None]]:
    def owner(bit: int) -> int | None:
        return next((seat for seat in range(2) if scene.state.discs[seat] >> bit & 1), None)

    return [[owner(STRIDE * row + column) for column in range(COLUMNS)] for row in range(ROWS)]
