"""The view of shogi."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import BLACK
from arena_games.shogi.moves import DROPPING, KING, PAWN, PROMOTING
from arena_games.shogi.notation import (
    hand_of,
    letters_of,
    origin_square,
    seat_of,
    sente_rows,
    write_csa,
    write_sfen,
)
from arena_games.shogi.rules import ENDINGS

WOOD, LAST_MOVE, HINT, RED = (200, 166, 112), (214, 196, 92), (56, 118, 96), (168, 30, 26)
FACES = (246, 228, 186), (204, 220, 236)  # by seat
WEDGE = (0, -0.44), (0.3, -0.3), (0.38, 0.42), (-0.38, 0.42), (-0.3, -0.3)
HAND = 1.25  # the height of each hand's strip


class Board(View):
    """Draws the board from a person's side. They click a piece, its target, and any promotion."""

    notation: ClassVar = ".csa"
    separator: ClassVar = "/\n"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._size = game.state["pawns"].shape[1]
        self.size = self._size + 0.4, self._size + 2 * HAND + 0.3

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, size, near = scene.state, self._size, scene.viewer or 0
        last = [
            self._box(action % (size * size), seat, scene) for seat, action in scene.last.items()
        ]
        paths = [path for path in self.targets(scene).values() if path[:1] == scene.picked[:1]]
        for square, piece in enumerate([piece for row in sente_rows(state) for piece in row]):
            box = self._box(square, 0, scene)
            fill = HINT if box in scene.picked else LAST_MOVE if box in last else WOOD
            canvas.box(box.shrunk(0.015), fill)
            _draw_piece(canvas, box, piece, near)
            if any(path[1] == box for path in paths):
                canvas.circle(box.centre, *((0.46, HINT, 0.07) if piece else (0.14, HINT, 0)))
        for line in range(size):
            x, y = self._box(line * (size + 1), 0, scene).centre
            canvas.text(str(size - line), (x, HAND + 0.13), 0.24, Palette.DIM)
            canvas.text("abcdefghi"[line], (size + 0.22, y), 0.24, Palette.DIM)
        for seat in range(2):
            for place, (piece, count) in enumerate(hand_of(state, seat)):
                box = self._hand_box(place, seat == near)
                canvas.box(box, HINT if box in scene.picked else Palette.PANEL, radius=0.1)
                _draw_piece(canvas, box, piece * (1 - 2 * seat), near)
                if count > 1:
                    canvas.text(str(count), (box.x + 0.98, box.y + 0.14), 0.28, align="right")
        if len(scene.picked) == 2:
            for promotes, label in enumerate(("keep", "promote")):
                canvas.box(self._choice_box(promotes), Palette.BOARD, radius=0.15)
                canvas.text(label, self._choice_box(promotes).centre, 0.36)

    def text(self, scene: Scene) -> str:
        files = "".join(f"{self._size - column:>3}" for column in range(self._size))
        rows = [
            "".join(f"{letters_of(piece) if piece else '.':>3}" for piece in row) + f"  {rank}"
            for row, rank in zip(sente_rows(scene.state), "abcdefghi", strict=False)
        ]
        return "\n".join([files, *rows, f"in hand: {write_sfen(scene.state).split()[2]}"])

    def targets(self, scene: Scene) -> Mapping[int, tuple[Box, ...]]:
        paths, seat, squares = dict[int, tuple[Box, ...]](), seat_of(scene.state), self._size**2
        held = [piece for piece, _ in hand_of(scene.state, seat)]
        for action in scene.choices:
            plane, square = divmod(action, squares)
            if plane >= DROPPING:
                origin = self._hand_box(held.index(plane - DROPPING + PAWN), True)
            else:
                origin = self._box(origin_square(scene.state, action), seat, scene)
            paths[action] = origin, self._box(square, seat, scene)
            twin = (plane + PROMOTING) % DROPPING * squares + square
            if plane < DROPPING and twin in scene.choices:
                paths[action] += (self._choice_box(plane // PROMOTING),)
        return paths

    def ending(self, scene: Scene) -> str:
        state = scene.state
        return "checkmate" if state.ending == 1 and state.check else str(ENDINGS[state.ending])

    def transcribe(self, scenes: Sequence[Scene], players: Sequence[str]) -> str:
        return write_csa(scenes, players)

    def _box(self, square: int, seat: int, scene: Scene) -> Box:
        """Return where one of a seat's squares is drawn."""
        turned = seat != (scene.viewer or 0)
        row, column = divmod(self._size**2 - 1 - square if turned else square, self._size)
        return Box(column, HAND + 0.3 + row, 1, 1)

    def _hand_box(self, place: int, near: bool) -> Box:
        return Box(1.05 * place, self.size[1] - 1 if near else 0, 1, 1)

    def _choice_box(self, promotes: int) -> Box:
        return Box(self._size / 2 - 2 + 2.05 * promotes, self.size[1] / 2 - 0.4, 1.95, 0.9)


def _draw_piece(canvas: Canvas, box: Box, piece: int, near: int) -> None:
    """Draw a wedge that points at its opponent. A promoted piece's letter is red."""
    if piece:
        (x, y), seat = box.centre, int(piece < 0)
        up = 1 if seat == near else -1
        canvas.polygon([(x + across, y + up * down) for across, down in WEDGE], FACES[seat])
        canvas.text(
            letters_of(abs(piece)), (x, y + 0.04 * up), 0.42, RED if abs(piece) > KING else BLACK
        )
