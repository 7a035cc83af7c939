"""The view of Go."""

from collections.abc import Mapping
from itertools import product

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import LETTERS, draw_count, draw_stone
from arena_games.go.rules import FILES

WOOD, INK = (206, 168, 104), (84, 62, 30)


class Board(View):
    """Draws the board and the stones. The viewer adds a button for the pass."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._side = side = game.spec.observed["stones"].shape[1]
        self.size = side + 1.4, 1.1 * (side + 1.4)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        side, state, whole = self._side, scene.state, self.size[0]
        canvas.box(Box(0, 0, whole, whole), WOOD, radius=0.25)
        for line in range(side):
            canvas.box(Box(1.2, line + 1.18, side - 1, 0.04 + side / 900), INK)
            canvas.box(Box(line + 1.18, 1.2, 0.04 + side / 900, side - 1), INK)
            canvas.text(FILES[line].upper(), (line + 1.2, whole - 0.42), 0.36, INK)
            canvas.text(str(line + 1), (0.42, side + 0.2 - line), 0.36, INK)
        inset = 3 if side > 11 else 2
        stars = {inset, side - 1 - inset} | ({side // 2} if side % 2 and side > 13 else set())
        for row, column in product(stars, repeat=2):
            canvas.circle((column + 1.2, row + 1.2), 0.1, INK)
        boxes = self.targets(scene)
        for cell, owner in enumerate(self._owners(scene)):
            if owner is not None:
                draw_stone(
                    canvas, boxes[cell].centre, 0.48, owner, last=cell in scene.last.values()
                )
            elif cell == scene.pointed:
                canvas.circle(boxes[cell].centre, 0.3, Palette.seat(scene.acting[0], 0.7))
        y, height, lead = 1.055 * whole, whole / 28, state.lead - state.komi
        draw_count(canvas, (0.04 * whole, y), height, 0, "Black")
        draw_count(canvas, (0.76 * whole, y), height, 1, f"komi {state.komi:g}")
        if scene.resigned:
            canvas.text(f"{'WB'[scene.resigned[0]]}+R", (whole / 2, y), 1.3 * height)
        elif not scene.acting and lead:
            canvas.text(_margin(lead), (whole / 2, y), 1.3 * height)

    def text(self, scene: Scene) -> str:
        side, marks = self._side, [LETTERS[owner] for owner in self._owners(scene)]
        rows = [
            f"{row + 1:2} {' '.join(marks[side * row : side * (row + 1)])}" for row in range(side)
        ]
        return "\n".join([*rows[::-1], f"   {' '.join(FILES[:side])}"])

    def ending(self, scene: Scene) -> str:
        lead = scene.state.lead - scene.state.komi
        cause = "two passes" if scene.state.passes >= 2 else "the move limit"
        return f"{cause}, {_margin(lead)}" if lead else cause

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        side = self._side
        return {c: Box(c % side + 0.7, side - 0.3 - c // side, 1, 1) for c in range(side * side)}

    def _owners(self, scene: Scene) -> list[int | None]:
        side = self._side
        stones = scene.state.board[:-1].reshape(side + 2, side + 1)[1:-1, 1:].ravel().tolist()
        return [stone - 1 if stone else None for stone in stones]


def _margin(lead: float) -> str:
    return f"{'BW'[int(lead < 0)]}+{abs(lead):g}"
