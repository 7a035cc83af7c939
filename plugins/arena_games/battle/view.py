"""The view of `battle`."""

from collections.abc import Set
from typing import Any, ClassVar

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.battle.rules import ATTACK, HEALTH, IS_LEADER, OFFSETS, SIGHT, STAY
from arena_games.drawing import arrow_of, draw_sides, text_map

SHADES = 3  # of health


class Field(View):
    """Draws each soldier as a disc that fades with its health. A person steers their first."""

    pace = 8
    controls: ClassVar = "Arrows move    With Space, attack    Wheel zoom"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._width = game.state["cells"].shape[0] - 2 * SIGHT
        self._top = 0.09 * self._width
        self.size = self._width, self._width + self._top

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, size = scene.state, len(scene.state.health) // 2
        field = Box(0, self._top, self._width, self._width)
        canvas.box(field, Palette.LINE, radius=0.5)
        canvas.box(field.shrunk(1), Palette.PANEL)
        xs, ys = state.x + (0.5 - SIGHT), state.y + (0.5 - SIGHT + self._top)
        shades = state.health * SHADES // (HEALTH + 1)
        for team in range(2):
            first, end = team * size, (team + 1) * size
            for shade in range(SHADES):
                own, colour = shades[first:end] == shade, Palette.seat(team, 0.4 + 0.3 * shade)
                canvas.dots(xs[first:end][own], ys[first:end][own], 0.44, colour)
        if scene.viewer is not None and (spot := self.locate(scene, scene.viewer)):
            canvas.circle(spot, 0.8, Palette.TEXT, width=0.15)
        counts = [str(living) for living in state.living]
        draw_sides(
            canvas,
            Box(0, 0, self._width, self._top),
            counts,
            f"{state.steps - state.played} steps left",
        )

    def text(self, scene: Scene) -> str:
        state, size = scene.state, len(scene.state.health) // 2
        marks = [
            (x - SIGHT + 0.5, y - SIGHT + 0.5, "AB"[seat // size])
            for seat, (x, y, health) in enumerate(zip(state.x, state.y, state.health, strict=True))
            if health >= 0
        ]
        heading = f"A {state.living[0]} - {state.living[1]} B, after {state.played} steps"
        return text_map(heading, marks, self._width, self._width)

    def locate(self, scene: Scene, seat: int) -> tuple[float, float] | None:
        state = scene.state
        spot = state.x[seat] + 0.5 - SIGHT, state.y[seat] + 0.5 - SIGHT + self._top
        return spot if state.health[seat] >= 0 else None

    def held(self, keys: Set[str], scene: Scene) -> int:
        across, down = arrow_of(keys)
        across *= 1 - 2 * self.game.spec.team_of_seat[scene.viewer or 0]
        among = range(ATTACK, len(OFFSETS)) if "space" in keys else range(ATTACK)
        return next((a for a in among if tuple(OFFSETS[a]) == (across, down)), STAY)

    def steers(self, observation: Any) -> bool:
        return bool(observation["compass"][IS_LEADER])

    def ending(self, scene: Scene) -> str:
        return "more survivors" if min(scene.state.living) else "no enemy is left"
