"""The view of Othello."""

from collections.abc import Mapping

from arena import Box, Canvas, Palette, Scene, View
from arena_games.boards import FILES
from arena_games.drawing import LETTERS, draw_count, draw_stone

FELT, RULING = (38, 104, 76), (26, 74, 56)
CELLS = {cell: Box(0.5 + cell % 8, 0.5 + cell // 8, 1, 1) for cell in range(64)}


class Board(View):
    """Draws the board, with dots on a person's legal cells. The viewer adds a button to pass."""

    size = (8.6, 9.4)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.box(Box(0.42, 0.42, 8.16, 8.16), RULING, radius=0.15)
        for line in range(8):
            canvas.text(FILES[line], (line + 1, 0.18), 0.26, Palette.DIM)
            canvas.text(str(line + 1), (0.18, line + 1), 0.26, Palette.DIM)
        owners = _owners(scene)
        for cell, box in CELLS.items():
            canvas.box(box.shrunk(0.025), FELT, radius=0.04)
            if (owner := owners[cell]) is not None:
                draw_stone(canvas, box.centre, 0.41, owner, last=cell in scene.last.values())
            elif cell in scene.choices:
                radius = 0.3 if cell == scene.pointed else 0.1
                canvas.circle(box.centre, radius, Palette.seat(scene.acting[0]))
        for seat in range(2):
            draw_count(canvas, (0.9 + 6.5 * seat, 9.05), 0.38, seat, str(owners.count(seat)))

    def text(self, scene: Scene) -> str:
        marks = [LETTERS[owner] for owner in _owners(scene)]
        rows = [f"{row + 1} {' '.join(marks[8 * row : 8 * row + 8])}" for row in range(8)]
        return "\n".join([f"  {' '.join(FILES[:8])}", *rows])

    def ending(self, scene: Scene) -> str:
        owners = _owners(scene)
        cause = "neither can move" if None in owners else "the board is full"
        return f"{cause}, {owners.count(0)} to {owners.count(1)}"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return CELLS


def _owners(scene: Scene) -> list[int | None]:
    black, white = map(int, scene.state.discs)
    return [0 if black >> cell & 1 else 1 if white >> cell & 1 else None for cell in CELLS]
