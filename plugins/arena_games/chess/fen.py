"""Positions in Forsyth-Edwards notation."""

import re
from types import SimpleNamespace
from typing import Any

import numpy as np

from arena import ArenaError, State
from arena_games.chess.geometry import FLIP, KING, LETTERS, OFF, PAWN, ROOK, square_name
from arena_games.chess.moves import is_attacked, list_moves

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
FORM = re.compile(
    r"((?:[pnbrqkPNBRQK1-8]{1,8}/){7}[pnbrqkPNBRQK1-8]{1,8}) ([wbWB]) (-|[KQkq]{1,4}) "
    r"(-|[a-hA-H][36])(?: ([0-9]{1,2})(?: ([0-9]{1,6}))?)?"
)
RIGHTS = "KQ", "kq"


def read_fen(fen: str) -> dict[str, Any]:
    """The fields of a state that set a position up. The two counters may be left out."""

    def demand(condition: object, fault: str) -> None:
        if not condition:
            raise ArenaError(f"'{fen:.100}' is no position to start from: {fault}.")

    found = FORM.fullmatch(" ".join(fen.replace("_", " ").split()))
    demand(found, f"write it like '{START}', with a clock below 100")
    assert found
    rows, colour, rights, passant, clock, number = found.groups("0")
    ranks = [re.sub(r"\d", lambda run: " " * int(run[0]), row) for row in rows.split("/")[::-1]]
    demand({*map(len, ranks)} == {8}, "each rank must have eight squares")
    white = np.array(
        [LETTERS.index(c.lower()) * (1 if c.isupper() else -1) for c in "".join(ranks)]
    )
    seat = "wb".index(colour.lower())
    own, other = _as_seen(white, seat), _as_seen(white, 1 - seat)
    demand((own == KING).sum() == (other == KING).sum() == 1, "each side needs one king")
    demand(PAWN not in abs(own[[*range(8), *range(56, 64)]]), "a pawn is on the first or last rank")

    castling = [[int(right in rights) for right in RIGHTS[each]] for each in (seat, 1 - seat)]
    for board, (short, long) in zip((own, other), castling, strict=True):
        at_home = [board[4] == KING and board[corner] == ROOK for corner in (7, 0)]
        demand(
            short <= at_home[0] and long <= at_home[1], "a king or rook that may castle has moved"
        )
    square = OFF if passant == "-" else 40 + "abcdefgh".index(passant[0].lower())
    if square != OFF:
        passed = own[square - 8 : square + 9 : 8].tolist() == [-PAWN, 0, 0]
        demand(passed and passant[1] == "63"[seat], f"no pawn has just passed {passant}")

    kings = [int(np.argmax(own == KING)), int(np.argmax(own == -KING))]
    waiting = SimpleNamespace(board=other)
    demand(not is_attacked(waiting, kings[1] ^ FLIP, OFF, OFF, OFF), "the wrong side is in check")
    fields = {"board": own.tolist(), "kings": kings, "castling": castling, "passant": square}
    mover = SimpleNamespace(**fields | {"castling": np.array(castling)}, listed=[0] * 4)
    mover.check = is_attacked(mover, kings[0], OFF, OFF, OFF)
    demand(list_moves(mover, 1), "the game is already over")
    return fields | {"clock": int(clock), "ply": 2 * max(int(number) - 1, 0) + seat}


def write_fen(state: State) -> str:
    """It names a square for en passant only where a pawn may take."""
    seat = int(state.ply) % 2
    letters = "".join(
        LETTERS[piece].upper() if piece > 0 else LETTERS[-piece] for piece in white_board(state)
    )
    rows = "/".join(letters[start : start + 8] for start in range(56, -1, -8))
    rights = "".join(
        RIGHTS[whose][side]
        for whose, side in np.ndindex(2, 2)
        if state.castling[whose ^ seat, side]
    )
    parts = (
        re.sub(" +", lambda run: str(len(run[0])), rows),
        *("wb"[seat], rights or "-"),
        "-" if state.passant == OFF else square_name(int(state.passant), seat),
        *(state.clock, state.ply // 2 + 1),
    )
    return " ".join(map(str, parts))


def white_board(state: State) -> list[int]:
    """The pieces from a1 to h8, with white's positive."""
    return _as_seen(np.asarray(state.board, int), int(state.ply) % 2).tolist()  # type: ignore[no-any-return]


def _as_seen(board: Any, turns: int) -> Any:
    return -board[np.arange(64) ^ FLIP] if turns else board
