"""The view of air hockey."""

from collections.abc import Sequence, Set
from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.air_hockey import rules
from arena_games.air_hockey.rules import HALF_GOAL, HALF_LENGTH, HALF_WIDTH, STEPS_A_SECOND

SCALE, RIM = 40, 2.5  # the view's units in one of the table's, and around the table


class Rink(View):
    """Draws the table on its side, with seat 0's goal on the left."""

    size = 2 * (SCALE * HALF_LENGTH + RIM), 2 * (SCALE * HALF_WIDTH + RIM)
    pace = STEPS_A_SECOND
    controls: ClassVar = "The mallet follows the mouse, or the arrow keys"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, whole = scene.state, Box(0, 0, *self.size)
        canvas.box(whole, Palette.LINE, radius=3)
        canvas.box(whole.shrunk(RIM), Palette.BOARD, radius=1)
        canvas.line(self._at(-HALF_WIDTH, 0), self._at(HALF_WIDTH, 0), Palette.LINE, 0.4)
        canvas.circle(self._at(0, 0), 6, Palette.LINE, width=0.4)
        left = (state.steps - state.played) / STEPS_A_SECOND
        canvas.text(f"{left:.1f}", (whole.centre[0], RIM / 2), 1.9)
        for seat, mallet in enumerate(state.mallets):
            end = (2 * seat - 1) * (HALF_LENGTH + RIM / SCALE / 2)
            canvas.line(
                self._at(-HALF_GOAL, end), self._at(HALF_GOAL, end), Palette.seat(seat), 1.4
            )
            centre, radius = self._at(mallet.x, mallet.y), SCALE * rules.MALLET_RADIUS
            canvas.circle(centre, radius, Palette.seat(seat))
            canvas.circle(centre, radius / 2, Palette.seat(seat, 0.55))
        puck, radius = self._at(state.puck.x, state.puck.y), SCALE * rules.PUCK_RADIUS
        canvas.circle(puck, radius, Palette.TEXT)
        if (late := 2 * state.held / rules.FOUL_STEPS - 1) > 0:  # it reddens as a foul nears
            canvas.circle(puck, late * radius, Palette.SEATS[5])

    def text(self, scene: Scene) -> str:
        state, rows = scene.state, [["."] * 41 for _ in range(11)]
        for disc, mark in (*zip(state.mallets, "AB", strict=True), (state.puck, "o")):
            rows[round(5 + 5 * disc.x / HALF_WIDTH)][round(20 + 20 * disc.y / HALF_LENGTH)] = mark
        left = (state.steps - state.played) / STEPS_A_SECOND
        return "\n".join([f"{left:.1f} s left", *map("".join, rows)])

    def stick(self, keys: Set[str], scene: Scene) -> Sequence[float]:
        seat = scene.viewer or 0
        if scene.mouse:
            mallet = scene.state.mallets[seat]
            (x, y), reach = self._at(mallet.x, mallet.y), SCALE * rules.MALLET_SPEED / self.pace
            right, down = (scene.mouse[0] - x) / reach, (scene.mouse[1] - y) / reach
        else:
            right, down = super().stick(keys, scene)
        return (1 - 2 * seat) * down, (1 - 2 * seat) * right

    def ending(self, scene: Scene) -> str:
        if scene.state.winner == rules.NOBODY:
            return "time"
        return "the puck was held too long" if scene.state.held >= rules.FOUL_STEPS else "goal"

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self.size[0] / 2 + SCALE * y, self.size[1] / 2 + SCALE * x
