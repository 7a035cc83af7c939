"""The view of Overcooked."""

import math
from collections.abc import Set
from typing import ClassVar

import numpy as np

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import arrow_of, draw_bar
from arena_games.overcooked.kitchens import COUNTER, DISHES, FLOOR, LETTERS, ONIONS, POT, SERVING
from arena_games.overcooked.rules import DISH, FULL, INTERACT, ONION, READY, SOUP, STAY, STEPS

WOOD, STEEL, HATCH = (122, 96, 72), (62, 66, 76), (58, 132, 98)
YELLOW, WHITE, BROTH = (232, 196, 84), (236, 238, 242), (214, 122, 48)
TOP = 0.6


class Room(View):
    """Draws the kitchen. A person plays by the keys, or points the mouse and clicks."""

    pace = 6
    controls: ClassVar = "Arrows move    Space interact    Or point, and click"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        rows, columns = game.state["tiles"].shape
        self.size = columns, rows + TOP

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state
        canvas.text(self.text(scene).splitlines()[0], (0, TOP / 2), 0.26, align="left")
        for (y, x), tile in np.ndenumerate(state.tiles):
            box, there = Box(x, y + TOP, 1, 1), state.contents[y][x]
            canvas.box(box.shrunk(0.01), Palette.PANEL if tile == FLOOR else WOOD, radius=0.05)
            if tile == SERVING:
                canvas.box(box.shrunk(0.12), HATCH, radius=0.1)
                canvas.text("serve", box.centre, 0.22)
            elif tile == POT:
                canvas.circle(box.centre, 0.38, STEEL)
                if there >= FULL:
                    canvas.circle(box.centre, 0.3, BROTH if there == READY else YELLOW)
                    draw_bar(
                        canvas,
                        Box(x + 0.15, box.y + 0.9, 0.7, 0.06),
                        (there - FULL) / (READY - FULL),
                    )
                for onion in range(there * (there < FULL)):
                    _draw_item(canvas, (x + 0.36 + 0.28 * onion, box.centre[1]), ONION)
            elif tile in (ONIONS, DISHES):
                for across, down in ((0.33, 0.38), (0.67, 0.38), (0.5, 0.66)):
                    _draw_item(
                        canvas, (x + across, box.y + down), ONION if tile == ONIONS else DISH
                    )
            elif tile == COUNTER:
                _draw_item(canvas, box.centre, there)
        for seat in range(2):
            (x, y), (across, down) = self.locate(scene, seat), STEPS[state.facing[seat]]
            canvas.circle((x, y), 0.33, Palette.seat(seat))
            canvas.circle((x + 0.3 * across, y + 0.3 * down), 0.1, Palette.seat(seat))
            canvas.text(
                "you" if seat == scene.viewer else str(seat + 1), (x, y), 0.22, Palette.GROUND
            )
            _draw_item(canvas, (x + 0.36 * across, y + 0.36 * down), state.held[seat])

    def text(self, scene: Scene) -> str:
        state, names = scene.state, ("nothing", "an onion", "a dish", "soup")
        rows, notes = [[LETTERS[tile] for tile in row] for row in state.tiles], []
        for (y, x), there in np.ndenumerate(state.contents):
            if there and state.tiles[y][x] == POT:
                wait = f"{READY - there} steps to cook" if there >= FULL else f"{there} of 3 onions"
                notes.append(f"the pot at {x},{y} has {wait}")
            elif there:
                rows[y][x] = " ods"[there]
        for seat, (x, y) in enumerate(state.places):
            rows[y][x], way = str(seat + 1), self.game.action_names[state.facing[seat]]
            notes.append(f"{seat + 1} faces {way}, with {names[state.held[seat]]}")
        heading = f"score {state.score}, {state.steps - state.played} steps left"
        return "\n".join([heading, *map("".join, rows), *notes])

    def locate(self, scene: Scene, seat: int) -> tuple[float, float]:
        x, y = scene.state.places[seat]
        return x + 0.5, y + 0.5 + TOP

    def held(self, keys: Set[str], scene: Scene) -> int:
        if "space" in keys or "click" in keys:
            return INTERACT
        across, down = arrow_of(keys)
        if scene.mouse:
            x, y = self.locate(scene, scene.viewer or 0)
            across = math.floor(scene.mouse[0] - x + 0.5)
            down = math.floor(scene.mouse[1] - y + 0.5)
        if abs(across) > abs(down):
            return 2 if across > 0 else 3
        return int(down > 0) if down else STAY


def _draw_item(canvas: Canvas, centre: tuple[float, float], item: int) -> None:
    if item:
        canvas.circle(centre, 0.15 if item == ONION else 0.2, Palette.GROUND)
        canvas.circle(centre, 0.13 if item == ONION else 0.18, YELLOW if item == ONION else WHITE)
    if item == SOUP:
        canvas.circle(centre, 0.12, BROTH)
