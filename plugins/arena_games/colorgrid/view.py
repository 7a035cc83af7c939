"""The view of `colorgrid`."""

from typing import ClassVar

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.colorgrid.rules import FOLLOWER
from arena_games.drawing import draw_sides

TILES = Palette.PANEL, (196, 84, 84), (74, 160, 96), (140, 112, 212)  # empty, then the colours
NAMES = "red", "green", "violet"


class Grid(View):
    """Draws the blocks, the leader and the follower. The goal is shown to whoever may know it."""

    pace = 4
    keys: ClassVar = {"up": 0, "right": 1, "down": 2, "left": 3}
    controls: ClassVar = "Arrows move"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._width = game.state["cells"].shape[0]
        self._top = 0.09 * self._width
        self.size = self._width, self._width + self._top

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.tiles(scene.state.cells + 1, TILES, Box(0, self._top, self._width, self._width))
        for seat in range(2):
            canvas.circle(self.locate(scene, seat), 0.62, Palette.seat(seat))
            canvas.text("LF"[seat], self.locate(scene, seat), 0.8, Palette.GROUND)
        scores = [str(score) for score in scene.state.scores]
        draw_sides(canvas, Box(0, 0, self._width, self._top), scores, _goal(scene))

    def text(self, scene: Scene) -> str:
        state = scene.state
        rows = [[".rgv"[cell + 1] for cell in row] for row in state.cells]
        for seat in range(2):
            rows[state.y[seat]][state.x[seat]] = "LF"[seat]
        heading = f"L {state.scores[0]}, F {state.scores[1]}, {_goal(scene)}"
        return "\n".join([heading, *map("".join, rows)])

    def locate(self, scene: Scene, seat: int) -> tuple[float, float]:
        return scene.state.x[seat] + 0.5, scene.state.y[seat] + 0.5 + self._top


def _goal(scene: Scene) -> str:
    hidden = scene.viewer == FOLLOWER and not scene.state.told
    return "the goal is hidden" if hidden else f"the goal is {NAMES[scene.state.goal]}"
