"""The view of Hex."""

import math
from collections.abc import Mapping

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.boards import FILES
from arena_games.drawing import Stone

RISE, MARGIN = math.sqrt(3) / 2, 1.4
# From the top, clockwise, for cells whose centres are 1 apart.
CORNERS = [
    (math.sin(k * math.pi / 3) / math.sqrt(3), -math.cos(k * math.pi / 3) / math.sqrt(3))
    for k in range(6)
]


class Board(View):
    """Draws the board, each edge in the colour of its seat. Seat 1's stones have a ring."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._side = side = game.spec.observed["stones"].shape[1]
        self.size = 1.5 * (side - 1) + 2 * MARGIN + 0.6, RISE * (side - 1) + 2 * MARGIN

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        side, stones, far = self._side, self.stones(scene), self._side - 0.12
        rim = [
            self._at(*corner) for corner in ((-0.88, -0.88), (-0.88, far), (far, far), (far, -0.88))
        ]
        middle = self._at((side - 1) / 2, (side - 1) / 2)
        for edge in range(4):
            canvas.polygon([rim[edge], rim[(edge + 1) % 4], middle], Palette.seat(edge % 2, 0.75))
        for line in range(side):
            canvas.text(FILES[line], self._at(-1.25, line), 0.34, Palette.DIM)
            canvas.text(str(line + 1), self._at(line, -1.35), 0.34, Palette.DIM)
        for scale, colour in ((1.04, Palette.GROUND), (0.93, Palette.BOARD)):
            for cell in range(side * side):
                x, y = self._at(*divmod(cell, side))
                canvas.polygon([(x + scale * dx, y + scale * dy) for dx, dy in CORNERS], colour)
        for cell in range(side * side):
            centre = self._at(*divmod(cell, side))
            if stone := stones.get(cell):
                canvas.circle(centre, 0.37, Palette.seat(stone.seat, stone.strength))
                if stone.seat:
                    canvas.circle(centre, 0.26, Palette.seat(1, 0.62 * stone.strength), width=0.05)
                if cell == self.last(scene):
                    canvas.circle(centre, 0.1, Palette.GROUND)
            elif cell == scene.pointed:
                canvas.circle(centre, 0.37, Palette.seat(scene.acting[0], 0.4))

    def stones(self, scene: Scene) -> dict[int, Stone]:
        """Return the stones to show, by cell."""
        planes = enumerate(scene.state.stones.tolist())
        return {cell: Stone(seat) for seat, own in planes for cell, on in enumerate(own) if on}

    def last(self, scene: Scene) -> int | None:
        """Return the cell to mark as the last one played."""
        return int(scene.state.last)

    def text(self, scene: Scene) -> str:
        side, stones = self._side, self.stones(scene)
        marks = [stones[cell].letter if cell in stones else "." for cell in range(side * side)]
        rows = [
            f"{' ' * row}{row + 1:2} {' '.join(marks[side * row : side * (row + 1)])}"
            for row in range(side)
        ]
        return "\n".join([f"  {' '.join(FILES[:side])}", *rows])

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        centres = (self._at(*divmod(cell, self._side)) for cell in range(self._side**2))
        return {cell: Box(x - 0.5, y - RISE / 2, 1, RISE) for cell, (x, y) in enumerate(centres)}

    def _at(self, row: float, column: float) -> tuple[float, float]:
        return MARGIN + 0.3 + column + row / 2, MARGIN + RISE * row
