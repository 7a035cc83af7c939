"""The view of backgammon."""

from collections.abc import Mapping
from typing import Any, ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.backgammon.rules import BAR, CHECKERS, OFF, ROLL, pips

POINTS = (116, 88, 70), (84, 96, 116)
HEIGHT, REACH, SHOWN = 11.6, 5, 5
ROLL_BUTTON = Box(8.5, 5.3, 3, 1)


class Board(View):
    """A person's home is at the bottom right. They click a point, then its goal."""

    size = (14.3, HEIGHT)
    keys: ClassVar = {"r": ROLL}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, near = scene.state, scene.viewer or 0
        canvas.box(Box(0, 0, 13, HEIGHT), Palette.PANEL)
        canvas.box(Box(6.1, 0, 0.8, HEIGHT), Palette.BOARD)
        paths = [path for action, path in self.targets(scene).items() if action != ROLL]
        hints = [p[len(scene.picked)] for p in paths if p[: len(scene.picked)] == scene.picked]
        for point in range(BAR + 1):
            box, edge = _box(point), HEIGHT * (point <= 12)
            if box in hints or box in scene.picked:
                canvas.box(box, Palette.LINE, radius=0.15)
            if OFF < point < BAR:
                tip = box.centre[0], abs(edge - REACH + 0.3)
                canvas.polygon([(box.x, edge), (box.x + 1, edge), tip], POINTS[point % 2])
        for seat in range(2):
            for point, count in enumerate(state.checkers[seat]):
                box = _box(point if seat == near or point in (OFF, BAR) else BAR - point)
                low = box.y > 1 if OFF < point < BAR else (seat == near) == (point == OFF)
                _draw_stack(canvas, box.centre[0], count, seat, low)
        for place, die in enumerate(state.dice):
            box = Box(2 + 1.2 * place, 5.35, 0.9, 0.9)
            canvas.box(box, Palette.TEXT if state.left[die] else Palette.LINE, radius=0.15)
            canvas.text(str(die), box.centre, 0.6, Palette.GROUND)
        if ROLL in scene.choices:
            canvas.box(ROLL_BUTTON, Palette.LINE, radius=0.2)
            canvas.text("roll  [R]", ROLL_BUTTON.centre, 0.5)

    def text(self, scene: Scene) -> str:
        state = scene.state
        left = [str(die) for die in range(1, 7) for _ in range(state.left[die])]
        lines = [f"{'XO'[seat]}: {_listed(state.checkers[seat])}" for seat in range(2)]
        dice = f"play {' '.join(left)}" if left else "roll"
        return "\n".join([*lines, f"{'XO'[state.mover]} to {dice}. Each counts from its own home."])

    def targets(self, scene: Scene) -> Mapping[int, tuple[Box, ...]]:
        paths: dict[int, tuple[Box, ...]] = {}
        for action in scene.choices:
            point, die = 1 + action // 6, 1 + action % 6
            paths[action] = (
                (ROLL_BUTTON,) if action == ROLL else (_box(point), _box(max(point - die, OFF)))
            )
        return paths

    def ending(self, scene: Scene) -> str:
        gammon = min(scene.state.checkers[0][OFF], scene.state.checkers[1][OFF]) == 0
        return "a gammon" if gammon and scene.state.gammons else f"all {CHECKERS} borne off"


def _box(point: int) -> Box:
    """Return where a point of the near seat is. Its bar is above, and its tray below."""
    if point in (OFF, BAR):
        return Box(6, 0, 1, REACH) if point else Box(13.3, HEIGHT - REACH, 1, REACH)
    column = 12 - point if point <= 12 else point - 13
    return Box(column + (column >= 6), (HEIGHT - REACH) * (point <= 12), 1, REACH)


def _draw_stack(canvas: Canvas, x: float, count: int, seat: int, low: bool) -> None:
    for place in range(min(count, SHOWN)):
        centre = x, HEIGHT - 0.5 - 0.92 * place if low else 0.5 + 0.92 * place
        canvas.circle(centre, 0.44, Palette.seat(seat))
        if place == SHOWN - 1 and count > SHOWN:
            canvas.text(str(count), centre, 0.5, Palette.GROUND)
        elif seat:
            canvas.circle(centre, 0.28, Palette.seat(seat, 0.6), width=0.05)


def _listed(checkers: Any) -> str:
    points = [
        f"{checkers[p]} on {'the bar' if p == BAR else p}"
        for p in range(BAR, OFF, -1)
        if checkers[p]
    ]
    return f"{', '.join(points)}; {checkers[OFF]} off, {pips(checkers)} pips"
