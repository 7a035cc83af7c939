"""The views of the full economy and of the one-step economy."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from arena import Box, Canvas, Palette, Scene, View
from arena_games.economy.rules import BUILD, HOUSE, MAX_WORKERS, SIGHT, STEPS, TRADE, WIDTH
from arena_games.economy.taxes import BRACKETS, RATES

GROUND = (46, 128, 72), (150, 150, 158), (44, 68, 54), (66, 68, 76), Palette.PANEL, (30, 58, 104)
COLOURS = (*GROUND, *[Palette.PANEL] * MAX_WORKERS)
ROOF = (0.5, 0.1), (0.9, 0.5), (0.8, 0.9), (0.2, 0.9), (0.1, 0.5)
LEFT, PANEL_WIDTH = WIDTH + 0.6, 11


def _rate_boxes(scene: Scene, left: float, top: float, width: float) -> dict[int, Box]:
    pitch = width / 7
    return {n: Box(left + n % 7 * pitch, top + n // 7 * pitch, pitch, pitch) for n in scene.choices}


def _draw_buttons(canvas: Canvas, boxes: Mapping[int, Box], labels: Any, scene: Scene) -> None:
    for action, box in boxes.items():
        fill = Palette.LINE if action == scene.pointed else Palette.BOARD
        canvas.box(box.shrunk(0.05 * box.height), fill, radius=0.15 * box.height)
        canvas.text(labels[action], box.centre, 0.36 * box.height)


class Land(View):
    """Draws the map, each worker's wealth, the tax rates, and the buttons of a person's role."""

    size = LEFT + PANEL_WIDTH, WIDTH
    keys: ClassVar = {"w": 1, "d": 2, "s": 3, "a": 4, "b": BUILD}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, workers = scene.state, len(scene.state.coins)
        cells = state.cells[SIGHT:-SIGHT, SIGHT:-SIGHT]
        canvas.tiles(cells, COLOURS, Box(0, 0, WIDTH, WIDTH))
        for house in np.flatnonzero(cells >= HOUSE):
            row, column = divmod(int(house), WIDTH)
            outline = [(column + across, row + down) for across, down in ROOF]
            canvas.polygon(outline, Palette.seat(cells[row][column] - HOUSE, 0.6))
        for worker in range(workers):
            y = 0.6 + worker * min(1.2, 8 / workers)
            if spot := self.locate(scene, worker):
                canvas.circle(
                    spot, 0.56, Palette.TEXT if worker == scene.viewer else Palette.GROUND
                )
                canvas.circle(spot, 0.42, Palette.seat(worker))
            canvas.text(_holdings(state, worker), (LEFT, y), 0.6, Palette.seat(worker), "left")
        canvas.text("marginal tax rates", (LEFT, 9.4), 0.6, Palette.DIM, "left")
        pitch = PANEL_WIDTH / len(BRACKETS)
        for bracket, rate in enumerate(state.rates):
            x = LEFT + bracket * pitch
            colour = Palette.TEXT if bracket == state.bracket else Palette.LINE
            canvas.box(Box(x, 14.9 - 4 * rate, 0.85 * pitch, 0.1 + 4 * rate), colour)
            canvas.text(f"{rate:.0%}", (x + 0.42 * pitch, 14.4 - 4 * rate), 0.5)
            canvas.text(f"{BRACKETS[bracket]:.0f}", (x + 0.42 * pitch, 15.5), 0.5, Palette.DIM)
        boxes = self.targets(scene)
        if scene.viewer == workers:
            _draw_buttons(canvas, boxes, [f"{5 * n}%" for n in range(RATES)], scene)
        elif boxes:
            labels = ["wait", *"NESW", "build", *[str(price) for price in range(11)] * 4]
            _draw_buttons(canvas, {a: boxes[a] for a in boxes if not 0 < a < BUILD}, labels, scene)
            for row, name in enumerate(
                ("bid for wood", "ask for wood", "bid for stone", "ask for stone")
            ):
                canvas.text(name, (LEFT, 18.2 + 1.8 * row), 0.5, Palette.DIM, "left")

    def text(self, scene: Scene) -> str:
        state = scene.state
        cells = state.cells[SIGHT:-SIGHT, SIGHT:-SIGHT]
        rows = [["ws__.~H"[min(cell, HOUSE)] for cell in row] for row in cells]
        for worker in range(len(state.coins)):
            rows[state.y[worker] - SIGHT][state.x[worker] - SIGHT] = f"{worker:x}"
        rates = " ".join(f"{rate:.0%}" for rate in state.rates)
        holdings = [f"{worker}: {_holdings(state, worker)}" for worker in range(len(state.coins))]
        return "\n".join([f"step {state.played}, rates {rates}", *holdings, *map("".join, rows)])

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        spot = None if scene.viewer is None else self.locate(scene, scene.viewer)
        if not spot:
            return _rate_boxes(scene, LEFT, 17, PANEL_WIDTH)
        boxes = {0: Box(LEFT, 16.4, 3, 1.3), BUILD: Box(LEFT + 3, 16.4, 3, 1.3)}
        for move in range(1, len(STEPS)):
            boxes[move] = Box(spot[0] + STEPS[move][0] - 0.5, spot[1] + STEPS[move][1] - 0.5, 1, 1)
        for order in range(44):
            boxes[TRADE + order] = Box(LEFT + order % 11, 18.6 + 1.8 * (order // 11), 1, 1)
        return {action: boxes[action] for action in scene.choices}

    def locate(self, scene: Scene, seat: int) -> tuple[float, float] | None:
        state = scene.state
        if seat == len(state.coins):
            return None
        return state.x[seat] - SIGHT + 0.5, state.y[seat] - SIGHT + 0.5


def _holdings(state: Any, worker: int) -> str:
    wood, stone = state.goods[worker]
    return f"{state.wealth[worker]:.0f} coin, {wood} wood, {stone} stone"


class Ledger(View):
    """Draws each worker's coin after tax as a bar, from the least skilled to the most."""

    size = 14, 14

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, pitch = scene.state, self.size[0] / len(scene.state.coins)
        canvas.text(self.text(scene).splitlines()[0], (0, 0.5), 0.6, align="left")
        caption = "Each worker's coin, from the least skilled"
        canvas.text(caption, (0, 1.3), 0.45, Palette.DIM, "left")
        for worker, coin in enumerate(state.coins):
            height = 0.05 + coin / 8
            colour = Palette.TEXT if worker in scene.acting[:1] else Palette.seat(0)
            canvas.box(Box(worker * pitch, 11.5 - height, 0.8 * pitch, height), colour)
        if scene.viewer is not None:
            _draw_buttons(canvas, self.targets(scene), self.game.action_names[scene.viewer], scene)

    def text(self, scene: Scene) -> str:
        state = scene.state
        if not state.played:
            return "The planner sets a flat tax."
        coins = " ".join(f"{coin:.0f}" for coin in state.coins)
        return f"The tax is {state.rate:.0%}, and the rebate {state.rebate:.1f}.\ncoin: {coins}"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return {n: Box(n % 21 * 2 / 3, 12 + n // 21, 2 / 3, 0.9) for n in scene.choices}
