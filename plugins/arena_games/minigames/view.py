"""The view of `minigames`."""

import math
from collections.abc import Mapping
from typing import Any

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import draw_bar, text_map
from arena_games.minigames import rules
from arena_games.minigames import units as u
from arena_games.minigames.rules import FUNCTIONS, MINING, POINTER, TASKS, WHO

LETTERS = " MWzbrO*#G+"  # by kind
RADII = 0, 0.4, 0.35, 0.35, 0.4, 0.55, 1.0, 0.25, 0.5, 0.7, 0.2
ENEMY, CRYSTAL, GAS = Palette.seat(5), Palette.seat(1), Palette.seat(2)
COLOURS = (ENEMY, *[Palette.seat(0)] * 2, *[ENEMY] * 3, GAS, CRYSTAL, CRYSTAL, GAS, Palette.LINE)


class Field(View):
    """Draws the units. A person clicks a function, then who is to do it, and then its target."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._width, self._height = game.tunables["width"], game.tunables["height"]
        self._line = self._width / 18  # the height of the heading, and of the buttons
        self.size = self._width, self._height + 2.2 * self._line

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, line = scene.state, self._line
        canvas.text(_heading(state), (0, line / 2), 0.5 * line, align="left")
        canvas.box(Box(0, line, self._width, self._height), Palette.PANEL, radius=0.3)
        if state.task >= MINING:
            base = Box(self._width / 2 - 1.5, line + self._height / 2 - 1.5, 3, 3)
            canvas.box(base, Palette.seat(0, 0.4), radius=0.5)
        for me in state.units:
            if u.is_own(me.kind) and me.target != u.NOBODY and me.order != u.GATHER:
                canvas.line(self._at(me), self._at(state.units[me.target]), Palette.BOARD, 0.08)
        for index, me in _shown(scene):
            (x, y), radius = self._at(me), RADII[me.kind]
            hollow = me.kind == u.BEACON or (me.kind == u.GEYSER and me.built != 2)
            canvas.circle((x, y), radius, COLOURS[me.kind], width=0.15 * hollow)
            if me.kind <= u.ROACH:
                canvas.text(LETTERS[me.kind], (x, y), 1.2 * radius, Palette.GROUND)
                if me.health < u.HEALTH[me.kind]:
                    bar = Box(x - 0.5, y - radius - 0.3, 1, 0.15)
                    draw_bar(canvas, bar, me.health / u.HEALTH[me.kind])
            if scene.pointed == POINTER + index:
                canvas.circle((x, y), radius + 0.3, Palette.TEXT, width=0.08)
        for action, box in self.targets(scene).items():
            if action < POINTER:
                canvas.box(box, Palette.LINE if action == scene.pointed else Palette.BOARD, 0.2)
                canvas.text(self.game.action_names[action], box.centre, 0.4 * line)

    def text(self, scene: Scene) -> str:
        shown = _shown(scene)
        marks = [(me.x, me.y, LETTERS[me.kind]) for _, me in shown]
        listed = " ".join(
            f"#{index}{LETTERS[me.kind]}({me.x:.0f},{me.y:.0f})" for index, me in shown
        )
        return text_map(_heading(scene.state), marks, self._width, self._height) + f"\n{listed}"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        boxes, pitch = {}, self._width / len(FUNCTIONS)
        for action in scene.choices:
            if action >= POINTER:
                x, y = self._at(scene.state.units[action - POINTER])
                boxes[action] = Box(x - 0.7, y - 0.7, 1.4, 1.4)
            else:
                top = self._height + 1.2 * self._line
                boxes[action] = Box(action % WHO * pitch, top, 0.95 * pitch, self._line)
        return boxes

    def _at(self, unit: Any) -> tuple[float, float]:
        return unit.x, unit.y + self._line


def _shown(scene: Scene) -> list[tuple[int, Any]]:
    """Return the units with their indices. The fog hides enemies from the player."""
    state, foggy = scene.state, scene.viewer is not None and scene.state.task == rules.ZERGLINGS
    marines = [me for me in state.units if me.kind == u.MARINE]

    def is_hidden(it: Any) -> bool:
        near = any(math.hypot(it.x - me.x, it.y - me.y) <= u.SIGHT for me in marines)
        return foggy and u.is_enemy(it.kind) and not near

    return [(index, it) for index, it in enumerate(state.units) if it.kind and not is_hidden(it)]


def _heading(state: Any) -> str:
    heading = (
        f"{list(TASKS)[state.task]}: {state.score}, {(state.steps - state.played) // 2} s left"
    )
    if state.task < MINING:
        return heading
    made = f"{state.made[u.DEPOT]} depots, {state.made[u.BARRACKS]} barracks"
    return f"{heading}. {state.minerals} minerals, {made}"
