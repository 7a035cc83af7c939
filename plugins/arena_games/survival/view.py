"""The view of `survival`."""

from collections.abc import Set
from typing import Any, ClassVar

import numpy as np

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import arrow_of, draw_sides, text_map
from arena_games.survival.rules import IS_LEADER, STEPS
from arena_games.survival.terrain import RIM

COLOURS = (58, 74, 56), (78, 78, 52), (28, 104, 58), (30, 58, 104), (92, 96, 104), (112, 38, 30)
CROPPED = RIM - 1  # of the lava
STYLES = "j", "k", "l"


class World(View):
    """Draws the map and its agents, under each population's mean lifetime so far."""

    pace = 8
    controls: ClassVar = "Arrows move    J melee    K range    L mage    Wheel zoom"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._width = game.state["tiles"].shape[0] - 2 * CROPPED
        self._top, self._teams = 0.08 * self._width, np.array(game.spec.team_of_seat)
        self.size = self._width, self._width + self._top

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, tiles = scene.state, scene.state.tiles[CROPPED:-CROPPED, CROPPED:-CROPPED]
        canvas.tiles(tiles, COLOURS, Box(0, self._top, self._width, self._width))
        living = state.health > 0
        xs, ys = state.x[living] + (0.5 - CROPPED), state.y[living] + (0.5 - CROPPED + self._top)
        canvas.dots(xs, ys, 0.55, Palette.GROUND)
        for team in range(len(state.lives)):
            own = self._teams[living] == team
            canvas.dots(xs[own], ys[own], 0.42, Palette.seat(team))
        if scene.viewer is not None and (spot := self.locate(scene, scene.viewer)):
            canvas.circle(spot, 1, Palette.TEXT, width=0.15)
        draw_sides(canvas, Box(0, 0, self._width, self._top), _lifetimes(state), "mean lifetime")

    def text(self, scene: Scene) -> str:
        state = scene.state
        marks = [
            (state.x[seat] - CROPPED + 0.5, state.y[seat] - CROPPED + 0.5, chr(ord("A") + team))
            for seat, team in enumerate(self._teams)
            if state.health[seat] > 0
        ]
        heading = f"after {state.played} steps, mean lifetime {' '.join(_lifetimes(state))}"
        return text_map(heading, marks, self._width, self._width)

    def locate(self, scene: Scene, seat: int) -> tuple[float, float] | None:
        state = scene.state
        spot = state.x[seat] + 0.5 - CROPPED, state.y[seat] + 0.5 - CROPPED + self._top
        return spot if state.health[seat] > 0 else None

    def held(self, keys: Set[str], scene: Scene) -> int:
        if scene.choices[0]:
            return len(STEPS) + next((n for n, key in enumerate(STYLES) if key in keys), 0)
        across, down = arrow_of(keys)
        return [tuple(step) for step in STEPS].index((across, 0 if across else down))

    def steers(self, observation: Any) -> bool:
        return bool(observation["own"][IS_LEADER])


def _lifetimes(state: Any) -> list[str]:
    pairs = zip(state.ticks, state.lives, strict=True)
    return [f"{ticks / max(lives, 1):.0f}" for ticks, lives in pairs]
