"""The view of Liar's Dice."""

from collections.abc import Mapping

import numpy as np

from arena import Box, Canvas, Game, Palette, Scene, View

CELL, ROW, HAND, MARGIN = 1.3, 0.8, 1.9, 0.4  # a bid's width and height, and a hand's height
# A face's pips, as places on a grid of three by three.
PIPS = ["4", "26", "246", "0268", "02468", "023568", "0234568", "01235678", "012345678"]


class Table(View):
    """Draws both hands, and between them every bid, in the colour of the seat that made it."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._dice, self._call = game.state["dice"].shape[1], game.spec.actions.count - 1
        self._sides = sides = self._call // (2 * self._dice)
        width = max(CELL * sides, 1.3 * self._dice, 6) + 2 * MARGIN
        left, rows = (width - CELL * sides) / 2, 2 * self._dice
        self.size = width, 2 * HAND + ROW * (rows + 1)
        self._boxes = {
            bid: Box(left + CELL * (bid % sides), HAND + ROW * (bid // sides), CELL, ROW)
            for bid in range(self._call)
        } | {self._call: Box(left, HAND + ROW * rows, CELL * sides, ROW)}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        width, height = self.size
        canvas.box(Box(0, 0, width, height), Palette.BOARD, radius=0.5)
        for seat, hand in enumerate(self._hands(scene)):
            y = height - HAND / 2 if seat == (scene.viewer or 0) else HAND / 2
            for index, face in enumerate(hand):
                centre = width / 2 + 1.3 * (index - (self._dice - 1) / 2), y
                self._draw_hand_die(canvas, centre, face, seat, scene)
        made = {action: turn % 2 for turn, action in enumerate(_played(scene))}
        for action, box in self._boxes.items():
            fill, ink = Palette.PANEL, Palette.LINE
            if action in made:
                fill = Palette.seat(made[action], 1 if action >= scene.state.lowest - 1 else 0.55)
                ink = Palette.GROUND
            elif scene.acting and action >= scene.state.lowest and (made or action < self._call):
                fill, ink = Palette.LINE if action == scene.pointed else fill, Palette.TEXT
            canvas.box(box.shrunk(0.05), fill, radius=0.12)
            x, y = box.centre
            if action == self._call:
                canvas.text("Liar!", box.centre, 0.42, ink)
                continue
            canvas.text(str(action // self._sides + 1), (x - 0.1, y), 0.42, ink, "right")
            _draw_die(canvas, (x + 0.24, y), 0.48, action % self._sides, ink, fill)

    def text(self, scene: Scene) -> str:
        names = [str(self.game.action_names[action]) for action in _played(scene)]
        lines = (
            f"seat {seat}: [{' '.join('?' if face is None else str(face + 1) for face in hand)}]  "
            + " ".join(names[seat::2])
            for seat, hand in enumerate(self._hands(scene))
        )
        return "\n".join(map(str.rstrip, lines))

    def ending(self, scene: Scene) -> str:
        found = sum(self._matches(face, scene) for face in scene.state.dice.ravel().tolist())
        bid = self.game.action_names[scene.state.lowest - 1]
        return f"{bid} was called, and {found} {'die matches' if found == 1 else 'dice match'}"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return self._boxes

    def _hands(self, scene: Scene) -> list[list[int | None]]:
        """Return each seat's faces, with None for those that the viewer cannot see."""
        shown = scene.viewer is None or scene.state.result
        return [
            hand if shown or seat == scene.viewer else [None] * len(hand)
            for seat, hand in enumerate(scene.state.dice.tolist())
        ]

    def _matches(self, face: int, scene: Scene) -> bool:
        return face in ((scene.state.lowest - 1) % self._sides, self._sides - 1)

    def _draw_hand_die(
        self, canvas: Canvas, centre: tuple[float, float], face: int | None, seat: int, scene: Scene
    ) -> None:
        """Draw a die with an edge of its seat's colour. After a call, those that miss are dim."""
        box = Box(centre[0] - 0.57, centre[1] - 0.57, 1.14, 1.14)
        canvas.box(box, Palette.seat(seat), radius=0.22)
        if face is None:
            canvas.box(box.shrunk(0.07), Palette.PANEL, radius=0.16)
            canvas.text("?", centre, 0.7, Palette.LINE)
            return
        misses = scene.state.result and not self._matches(face, scene)
        _draw_die(canvas, centre, 1, face, Palette.LINE if misses else Palette.TEXT, Palette.GROUND)


def _played(scene: Scene) -> list[int]:
    """Return the actions so far. Each is higher than the last, so this is their order too."""
    played: list[int] = np.flatnonzero(scene.state.played.tolist()).tolist()
    return played


def _draw_die(
    canvas: Canvas,
    centre: tuple[float, float],
    side: float,
    face: int,
    body: tuple[int, int, int],
    pips: tuple[int, int, int],
) -> None:
    x, y = centre
    canvas.box(Box(x - side / 2, y - side / 2, side, side), body, radius=0.16 * side)
    for row, column in (divmod(int(place), 3) for place in PIPS[face]):
        at = x + 0.27 * side * (column - 1), y + 0.27 * side * (row - 1)
        canvas.circle(at, 0.1 * side, pips)
