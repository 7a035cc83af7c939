"""The view of chess."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from arena import Box, Canvas, Palette, Scene, State, View
from arena_games.chess.geometry import BISHOP, FLIP, KNIGHT, LETTERS, PAWN, QUEEN, ROOK, move_of
from arena_games.chess.moves import list_moves
from arena_games.chess.notation import white_board, write_pgn
from arena_games.chess.rules import can_mate
from arena_games.drawing import BLACK, WHITE

SQUARES = (148, 116, 86), (226, 208, 178)  # dark, light
LAST_MOVE = (176, 158, 72), (222, 210, 120)
CHECK, HINT = (213, 94, 60), (56, 118, 96)
SOLID, HOLLOW = " ♟♞♝♜♛♚", " ♙♘♗♖♕♔"
PROMOTED = {piece: Box(2.4 + k, 3.5, 1, 1) for k, piece in enumerate((QUEEN, ROOK, BISHOP, KNIGHT))}


class Board(View):
    """Draws the board from a person's side. They click a piece, its target, then any promotion."""

    size = (8.5, 8.45)
    notation: ClassVar = ".pgn"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, seat = scene.state, int(scene.state.ply) % 2
        last = [s ^ FLIP * mover for mover, a in scene.last.items() for s in move_of(a)[:2]]
        checked = state.kings[0] ^ FLIP * seat if state.check else None
        paths = [path for path in self.targets(scene).values() if path[:1] == scene.picked[:1]]
        for square, piece in enumerate(white_board(state)):
            box, light = _box(square, scene), (square // 8 + square) % 2
            colour = (LAST_MOVE if square in last else SQUARES)[light]
            canvas.box(box, HINT if box in scene.picked else CHECK if square == checked else colour)
            if any(path[1] == box for path in paths):
                canvas.circle(box.centre, *((0.47, HINT, 0.08) if piece else (0.15, HINT, 0)))
            _draw_piece(canvas, box, piece)
        for line in range(8):
            x, y = _box(9 * line, scene).centre
            canvas.text("abcdefgh"[line], (x, 8.25), 0.26, Palette.DIM)
            canvas.text(str(line + 1), (0.18, y), 0.26, Palette.DIM)
        if len(scene.picked) == 2:
            canvas.box(Box(2.3, 3.4, 4.2, 1.2), Palette.LINE, radius=0.15)
            for piece, box in PROMOTED.items():
                canvas.box(box.shrunk(0.03), SQUARES[1], radius=0.1)
                _draw_piece(canvas, box, piece * (1 - 2 * seat))

    def text(self, scene: Scene) -> str:
        marks = [
            LETTERS[p].upper() if p > 0 else LETTERS[-p].strip() or "."
            for p in white_board(scene.state)
        ]
        rows = [
            f"{rank + 1} {' '.join(marks[8 * rank : 8 * rank + 8])}" for rank in range(7, -1, -1)
        ]
        return "\n".join([*rows, "  a b c d e f g h"])

    def targets(self, scene: Scene) -> Mapping[int, tuple[Box, ...]]:
        paths, flip = dict[int, tuple[Box, ...]](), FLIP * (int(scene.state.ply) % 2)
        for action in scene.choices:
            origin, target, underpromotion = move_of(action)
            paths[action] = _box(origin ^ flip, scene), _box(target ^ flip, scene)
            if scene.state.board[origin] == PAWN and target >= 56:
                paths[action] += (PROMOTED[underpromotion or QUEEN],)
        return paths

    def ending(self, scene: Scene) -> str:
        state = scene.state
        if state.mated:
            return "checkmate"
        if not list_moves(_with_scratch(state), 1):
            return "stalemate"
        if not can_mate(state):
            return "insufficient material"
        return "threefold repetition" if state.repeats >= 2 else "the fifty-move rule"

    def transcribe(self, scenes: Sequence[Scene], players: Sequence[str]) -> str:
        return write_pgn(scenes, players, self.ending(scenes[-1]))


def _with_scratch(state: State) -> SimpleNamespace:
    """Return a copy of what `list_moves` reads, with room for what it writes."""
    fields = {name: np.array(state[name], int) for name in ("board", "kings", "castling")}
    return SimpleNamespace(**fields, passant=state.passant, check=state.check, listed=[0] * 4)


def _box(square: int, scene: Scene) -> Box:
    rank, file = divmod(63 - square if scene.viewer == 1 else square, 8)
    return Box(0.4 + file, 7 - rank, 1, 1)


def _draw_piece(canvas: Canvas, box: Box, piece: int) -> None:
    if piece:
        canvas.text(SOLID[abs(piece)], box.centre, 0.95, WHITE if piece > 0 else BLACK)
        canvas.text(HOLLOW[abs(piece)], box.centre, 0.95, BLACK)
