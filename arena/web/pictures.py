"""A view's drawing as a list of calls that a page repeats, and a view for games that have none.

`picture_of` and `Board.draw` also run in exported pages, so they keep to what `translation` knows.
"""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game
from arena.contracts.spec import Discrete, Spec
from arena.contracts.view import Box, Canvas, Colour, Palette, Point, Scene, View
from arena.engine.environment import make_env
from arena.engine.sampling import random_step

MAX_SIDE, MAX_NUMBERS, MAX_LINES, LINE_LETTERS = 32, 256, 20, 44  # of a plain board
SURVEY_GAMES, SURVEY_STEPS = 32, 200


class Calls(Canvas):
    """Writes each call down as its name and its arguments."""

    def __init__(self) -> None:
        self.calls: list[list[Any]] = []

    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        self.calls.append(["box", colour, box, radius])

    def circle(self, centre: Point, radius: float, colour: Colour, width: float = 0) -> None:
        self.calls.append(["circle", colour, centre, radius, width])

    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        self.calls.append(["line", colour, start, end, width])

    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        self.calls.append(["polygon", colour, corners])

    def text(
        self,
        text: str,
        at: Point,
        height: float,
        colour: Colour = Palette.TEXT,
        align: str = "centre",
        width: float | None = None,
    ) -> None:
        self.calls.append(["text", colour, text[:400], at, height, align, width])

    def picture(self, pixels: Any, box: Box) -> None:
        Image.fromarray(pixels[..., :3]).save(file := io.BytesIO(), "PNG", compress_level=1)
        self.calls.append(
            ["picture", Palette.GROUND, base64.b64encode(file.getvalue()).decode(), box]
        )


def picture_of(view: View, scene: Scene) -> list[Any]:
    """Return a scene's size and calls, and each choice's action with the boxes to click for it."""
    view.draw(canvas := Calls(), scene)
    places = view.targets(scene) if scene.choices else {}
    targets = [(action, places[action]) for action in scene.choices if action in places]
    paths = [(action, [to] if isinstance(to, Box) else to) for action, to in targets]
    return [view.size, canvas.calls, paths]


class Board(View):
    """Draws any game from named arrays: the first grid as a board, and the rest as text.

    A scene's state is a dict of the `fields`, as plain lists. They are the viewer's observation, or
    the game's own state if `from_state`: when that hides nothing, and the observation has no board.
    """

    def __init__(self, game: AnyGame) -> None:
        super().__init__(game)
        spec, parts = game.spec, game.spec.observed
        self.from_state = isinstance(game, Game) and not (
            spec.hidden_information or _grid_of(spec, parts)
        )
        if isinstance(game, Game) and self.from_state:
            parts = {name: game.state[name] for name in game.state.names}
        self._grid, self._cells = _grid_of(spec, parts) or ("", np.zeros((0, 0, 0), int))
        _, self._rows, self._columns = self._cells.shape
        images = (
            name for name, part in parts.items() if part.base == np.uint8 and part.shape[2:] == (3,)
        )
        self.image = "" if self._grid else next(images, "")
        if self.image:
            self._rows, self._columns = parts[self.image].shape[:2]
        sizes = {name: math.prod(part.shape) for name, part in parts.items()}
        self._listed = [
            name
            for name, size in sizes.items()
            if size <= MAX_NUMBERS and name not in (self._grid, self.image)
        ]
        self.fields = [*filter(None, (self._grid, self.image)), *self._listed]
        letters = [
            len(name) + (3 if parts[name].base.kind in "biu" else 7) * sizes[name]
            for name in self._listed
        ]
        self._lines = min(MAX_LINES, sum(1 + count // LINE_LETTERS for count in letters))
        width = self._columns or 8
        self._pitch = width / 16
        self.size = width + 0.4, self._rows + self._lines * self._pitch + 0.4
        self._boxes = _places_of_actions(self) if self._grid else []
        self._own_first = bool(self._grid) and _shows_own_plane_first(self)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.box(Box(0, 0, *self.size), Palette.BOARD, radius=0.2)
        if self.image:
            canvas.picture(scene.state[self.image], Box(0.2, 0.2, self._columns, self._rows))
        elif self._grid:
            self._draw_grid(canvas, scene)
        for index, line in enumerate(self.text(scene).splitlines()[: self._lines]):
            at = 0.4, 0.2 + self._rows + self._pitch * (index + 0.5)
            canvas.text(line, at, 0.6 * self._pitch, align="left", width=self.size[0] - 0.8)

    def text(self, scene: Scene) -> str:
        lines = []
        for name in self._listed:
            lines.append(f"{name.replace('_', ' ')}:")
            for word in _words(scene.state[name]).split():
                if len(lines[-1]) + len(word) >= LINE_LETTERS:
                    lines.append(" ")
                lines[-1] += f" {word}"
        return "\n".join(lines)

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return self._boxes[scene.viewer or 0] if self._boxes else {}

    def grids(self, env: Any) -> Array:
        """Return each seat's board in each slot, as [slots, seats, planes, rows, columns]."""
        if self.from_state:
            seen = env.records["game"]["state"][self._grid][:, None].repeat(env.acting.shape[1], 1)
        else:
            seen = env.observe_all()
            seen = seen[self._grid] if seen.dtype.names else seen
        grids: Array = seen.reshape(*env.acting.shape, -1)[..., self._cells]
        return grids

    def _draw_grid(self, canvas: Canvas, scene: Scene) -> None:
        numbers = _numbers(scene.state[self._grid])
        planes = [[[numbers[i] for i in row] for row in plane] for plane in self._cells.tolist()]
        if self._own_first and scene.viewer:  # so that a side keeps its colour
            planes = [planes[1], planes[0], *planes[2:]]
        # A plane that is set everywhere is a flag, such as whose turn it is.
        marks = [
            (n, each) for n, each in enumerate(planes) if len(planes) < 3 or 0 in _numbers(each)
        ]
        aimed = self.targets(scene).get(-1 if scene.pointed is None else scene.pointed)
        for row in range(self._rows):
            for column in range(self._columns):
                box = Box(0.2 + column, 0.2 + row, 1, 1)
                lit = aimed and aimed.holds(box.centre)
                canvas.box(box.shrunk(0.04), Palette.LINE if lit else Palette.PANEL, radius=0.1)
                here = [(n, plane[row][column]) for n, plane in marks if plane[row][column]]
                for place, (n, value) in enumerate(here[:2]):
                    _draw_piece(canvas, box.shrunk(0.1 + 0.2 * place), n, value, len(planes))


def _numbers(value: Any) -> list[Any]:
    return [n for part in value for n in _numbers(part)] if isinstance(value, list) else [value]


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name} {_words(own)}" for name, own in value.items())
    if isinstance(value, list):
        is_nested = value and isinstance(value[0], (list, dict))
        return (" | " if is_nested else " ").join(_words(each) for each in value)
    return f"{value:z.3g}" if isinstance(value, float) else str(value)


def _draw_piece(canvas: Canvas, box: Box, plane: int, value: float, planes: int) -> None:
    """Draw a disc in its plane's colour or, on a lone plane, its value's."""
    kind = plane if planes > 1 else 1 if value < 0 else max(0, int(value) - 1)
    canvas.circle(box.centre, box.width / 2, Palette.seat(kind))
    label = f"{value:.3g}" if value != 1 or planes == 1 else str(plane + 1) * (planes > 2)
    canvas.text(label, box.centre, 0.45 * box.width, Palette.GROUND, width=box.width)


def _grid_of(spec: Spec, parts: Mapping[str, np.dtype[Any]]) -> tuple[str, Array] | None:
    """Return the first array that is a board, and its flat indices as [planes, rows, columns]."""
    side = math.isqrt(spec.actions.count)  # of the board, if there is an action for each cell
    for name, part in parts.items():
        cells: Array = np.arange(math.prod(part.shape)).reshape(part.shape)
        is_square = side > 2 and spec.actions.count - side**2 < 2 and cells.size % side**2 == 0
        if cells.ndim in (1, 2) and is_square and not {side} >= set(cells.shape):
            cells = cells.reshape(-1, side, side)
        elif cells.ndim == 3 and spec.channels_last:
            cells = np.moveaxis(cells, 2, 0)
        sides = cells.shape[-2:]
        if (
            cells.ndim in (2, 3)
            and not part.base.names
            and 3 <= min(sides) <= max(sides) <= MAX_SIDE
        ):
            return name, cells.reshape(-1, *sides)
    return None


def _shows_own_plane_first(view: Board) -> bool:
    """Return whether two seats see the same first two planes, but each with its own first."""
    (env := make_env(view.game, 2)).reset(0)
    for _ in range(3):
        env.step(random_step(env))
    grids = view.grids(env)[:, :, :2]
    return grids.shape[1:3] == (2, 2) and np.array_equal(grids[:, 0], grids[:, 1, ::-1])


def _places_of_actions(view: Board) -> list[dict[int, Box]]:
    """Return each seat's actions that always change one cell, or one column, that no other does.

    Some seeded random games show which those are.
    """
    game = view.game
    if not (isinstance(game, Game) and isinstance(game.spec.actions, Discrete)):
        return []
    env, changes = make_env(game, SURVEY_GAMES), defaultdict(list)
    env.reset(0)
    for _ in range(SURVEY_STEPS):
        before, acting, actions = view.grids(env), env.acting.copy(), random_step(env)
        env.step(actions)
        changed = view.grids(env) != before
        changed = (changed & ~changed.all(axis=(3, 4), keepdims=True)).any(axis=2)
        for slot, seat in np.argwhere(
            acting & ~env.over[:, None] & changed.any(axis=(2, 3))
        ).tolist():
            changes[seat, int(actions[slot, seat])].append(changed[slot, seat])
    found: list[dict[int, Box]] = [{} for _ in game.spec.seats]
    for (seat, action), seen in changes.items():
        cells, columns = (
            np.argwhere(np.all(seen, axis=0)),
            np.flatnonzero(np.any(seen, axis=(0, 1))),
        )
        if len(cells) == 1:
            found[seat][action] = Box(0.2 + int(cells[0, 1]), 0.2 + int(cells[0, 0]), 1, 1)
        elif len(columns) == 1:
            found[seat][action] = Box(0.2 + int(columns[0]), 0.2, 1, len(seen[0]))
    return [{a: box for a, box in own.items() if [*own.values()].count(box) == 1} for own in found]
