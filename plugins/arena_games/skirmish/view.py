"""The view of `skirmish`."""

from collections.abc import Set
from typing import Any, ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.drawing import arrow_of, draw_bar, text_map
from arena_games.skirmish.rules import (
    ATTACK,
    HEADINGS,
    HEALTH,
    IS_LEADER,
    KINDS,
    NOBODY,
    RADIUS,
    STOP,
    WIDTH,
)


class Field(View):
    """Draws each unit with its health, and a line to its target. A person steers their first."""

    size = WIDTH, WIDTH
    pace = 4
    controls: ClassVar = "Arrows move    Space attack    Wheel zoom"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, whole = scene.state, Box(0, 0, WIDTH, WIDTH)
        canvas.box(whole, Palette.LINE, radius=0.4)
        canvas.box(whole.shrunk(0.2), Palette.PANEL, radius=0.3)
        for seat, me in enumerate(state.units):
            if me.health > 0 and me.target != NOBODY:
                colour = Palette.seat(int(seat >= state.split), 0.5)
                canvas.line(_spot(me), _spot(state.units[me.target]), colour, 0.08)
        for seat, (me, kind) in enumerate(zip(state.units, state.kinds, strict=True)):
            (x, y), radius, team = _spot(me), RADIUS[kind], int(seat >= state.split)
            if me.health <= 0:
                canvas.circle((x, y), radius, Palette.seat(team, 0.3), width=0.08)
                continue
            if seat == scene.viewer:
                canvas.circle((x, y), radius + 0.3, Palette.TEXT, width=0.08)
            canvas.circle((x, y), radius, Palette.seat(team))
            canvas.text(KINDS[kind], (x, y), 1.3 * radius, Palette.GROUND)
            draw_bar(canvas, Box(x - 0.6, y - radius - 0.4, 1.2, 0.2), me.health / HEALTH[kind])

    def text(self, scene: Scene) -> str:
        state = scene.state
        marks = [
            (*_spot(me), KINDS[kind].upper() if seat < state.split else KINDS[kind])
            for seat, (me, kind) in enumerate(zip(state.units, state.kinds, strict=True))
            if me.health > 0
        ]
        healths = " ".join(f"{me.health:.0f}" for me in state.units)
        return text_map(f"after {state.played} steps, health {healths}", marks, WIDTH, WIDTH)

    def locate(self, scene: Scene, seat: int) -> tuple[float, float] | None:
        me = scene.state.units[seat]
        return _spot(me) if me.health > 0 else None

    def held(self, keys: Set[str], scene: Scene) -> int:
        if "space" in keys and scene.choices[-1] >= ATTACK:
            return scene.choices[-1]
        across, down = arrow_of(keys)
        side = 1 - 2 * self.game.spec.team_of_seat[scene.viewer or 0]
        wanted = (side * across, 0) if across else (0, -side * down)
        return next((a for a in range(STOP) if tuple(HEADINGS[a]) == wanted), STOP)

    def steers(self, observation: Any) -> bool:
        return bool(observation["own"][IS_LEADER])

    def ending(self, scene: Scene) -> str:
        state = scene.state
        teams = {seat >= state.split for seat, me in enumerate(state.units) if me.health > 0}
        return ("both squads fell", "a squad was destroyed", "time ran out")[len(teams)]


def _spot(unit: Any) -> tuple[float, float]:
    return unit.x, WIDTH - unit.y
