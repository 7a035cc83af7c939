"""Reading positions as FEN or EPD, writing them as FEN, and writing games as PGN."""

import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from arena import ArenaError, Scene, State
from arena_games.chess.geometry import (
    FLIP,
    KING,
    LETTERS,
    NO_SQUARE,
    PAWN,
    QUEEN,
    ROOK,
    move_of,
    square_name,
)
from arena_games.chess.moves import is_attacked, list_moves

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
FORM = re.compile(
    r"((?:[pnbrqkPNBRQK1-8]{1,8}/){7}[pnbrqkPNBRQK1-8]{1,8}) ([wbWB]) (-|[KQkqHAha]{1,4}) "
    r"(-|[a-hA-H][36])(?: ([0-9]{1,6})(?: ([0-9]{1,6}))?)?((?: ?;| [A-Za-z]).*)?"
)
ROOK_FILES = str.maketrans("HAha", "KQkq")  # Shredder's way to write the castling rights
LINE_WIDTH = 79  # PGN's export format keeps lines under 80 characters
RIGHTS, COLOURS = ("KQ", "kq"), ("White", "Black")


def read_fen(fen: str) -> dict[str, Any]:
    """Return the state's fields for a position in FEN or EPD. The counters may be left out."""

    def require(condition: object, fault: str) -> None:
        if not condition:
            raise ArenaError(f"'{fen:.100}' is no position to start from: {fault}.")

    found = FORM.fullmatch(" ".join(fen.replace("_", " ").split()))
    require(found, f"write it like '{START}', or as EPD")
    assert found
    rows, colour, rights, passant, clock, number, operations = found.groups("0")
    counters = {"hmvc": clock, "fmvn": number}  # of EPD's operations, only these affect play
    for operation in re.sub(r'"[^"]*"', "", operations).split(";"):
        opcode, _, operand = operation.strip().partition(" ")
        if opcode.lower() in counters:
            require(re.fullmatch("[0-9]{1,6}", operand), f"{opcode} needs a number and a semicolon")
            counters[opcode.lower()] = operand
    clock, number, rights = counters["hmvc"], counters["fmvn"], rights.translate(ROOK_FILES)
    require(int(clock) < 100, "the game is already drawn, so give a clock below 100")
    ranks = [re.sub(r"\d", lambda run: " " * int(run[0]), row) for row in rows.split("/")[::-1]]
    require({*map(len, ranks)} == {8}, "each rank must have eight squares")
    white = np.array(
        [LETTERS.index(c.lower()) * (1 if c.isupper() else -1) for c in "".join(ranks)]
    )
    seat = "wb".index(colour.lower())
    own, other = _as_seen(white, seat), _as_seen(white, 1 - seat)
    require((own == KING).sum() == (other == KING).sum() == 1, "each side needs one king")
    require(
        PAWN not in abs(own[[*range(8), *range(56, 64)]]), "a pawn is on the first or last rank"
    )

    castling = [[int(right in rights) for right in RIGHTS[each]] for each in (seat, 1 - seat)]
    for board, (short, long) in zip((own, other), castling, strict=True):
        at_home = [board[4] == KING and board[corner] == ROOK for corner in (7, 0)]
        require(
            short <= at_home[0] and long <= at_home[1], "a king or rook that may castle has moved"
        )
    square = NO_SQUARE if passant == "-" else 40 + "abcdefgh".index(passant[0].lower())
    if square != NO_SQUARE:
        passed = own[square - 8 : square + 9 : 8].tolist() == [-PAWN, 0, 0]
        require(passed and passant[1] == "63"[seat], f"no pawn has just passed {passant}")

    kings = [int(np.argmax(own == KING)), int(np.argmax(own == -KING))]
    waiting = SimpleNamespace(board=other)
    require(
        not is_attacked(waiting, kings[1] ^ FLIP, NO_SQUARE, NO_SQUARE, NO_SQUARE),
        "the wrong side is in check",
    )
    fields = {"board": own.tolist(), "kings": kings, "castling": castling, "passant": square}
    mover = SimpleNamespace(**fields | {"castling": np.array(castling)}, listed=[0] * 4)
    mover.check = is_attacked(mover, kings[0], NO_SQUARE, NO_SQUARE, NO_SQUARE)
    require(list_moves(mover, 1), "the game is already over")
    return fields | {"clock": int(clock), "ply": 2 * max(int(number) - 1, 0) + seat}


def write_fen(state: State) -> str:
    """Return a position in FEN. It names an en passant square only if a pawn may take there."""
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
        "-" if state.passant == NO_SQUARE else square_name(int(state.passant), seat),
        *(state.clock, state.ply // 2 + 1),
    )
    return " ".join(map(str, parts))


def white_board(state: State) -> list[int]:
    """Return the pieces from a1 to h8, with white's positive."""
    return _as_seen(np.asarray(state.board, int), int(state.ply) % 2).tolist()  # type: ignore[no-any-return]


def _as_seen(board: Any, turns: int) -> Any:
    return -board[np.arange(64) ^ FLIP] if turns else board


def write_pgn(scenes: Sequence[Scene], players: Sequence[str], ending: str) -> str:
    """Return one finished game in PGN. `ending` is the rule that ended it, if one did."""
    end, words = scenes[-1], list[str]()
    mover, other = COLOURS[end.state.ply % 2], COLOURS[1 - end.state.ply % 2]
    if end.resigned:
        scenes, comment = scenes[:-1], f"{mover} resigns"
    elif end.cut:
        comment = "Cut at the step limit"
    else:
        comment = f"{other} wins by {ending}" if end.state.mated else f"Draw by {ending}"
    result = ("0-1", "1-0")[end.state.ply % 2] if end.resigned or end.state.mated else "1/2-1/2"
    tags = {"Event": "Arena match", "Site": "?", "Date": "????.??.??", "Round": "?"}
    tags |= {"White": players[0], "Black": players[1], "Result": result}
    if (fen := write_fen(scenes[0].state)) != START:
        tags |= {"SetUp": "1", "FEN": fen}
    tags["Termination"] = "adjudication" if end.cut else "normal"
    for before, after in pairwise(scenes):
        number, seat = divmod(int(before.state.ply), 2)
        if not (seat and words) or before.opening:  # a move after a comment has its number
            words.append(f"{number + 1}{'...' if seat else '.'}")
        mark = "#" if after.state.mated else "+" if after.state.check else ""
        words.append(_algebraic(before, after.last[seat]) + mark)
        words += ["{_book_}"] * after.opening
    head = "".join(f'[{tag} "{_escaped(value)}"]\n' for tag, value in tags.items())
    # An underscore is a space that no line breaks at, so that a search can find a comment.
    moves = " ".join([*words, f"{{ {comment} }}".replace(" ", "_"), result])
    return f"{head}\n{textwrap.fill(moves, LINE_WIDTH, break_on_hyphens=False).replace('_', ' ')}\n"


def _escaped(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", "".join(c if c.isprintable() else "?" for c in text))


def _algebraic(scene: Scene, action: int) -> str:
    """Return a move in standard algebraic notation, without its mark for check."""
    board, seat = scene.state.board, scene.acting[0]
    origin, target, underpromotion = move_of(action)
    piece, start, end = board[origin], square_name(origin, seat), square_name(target, seat)
    if piece == KING and abs(target - origin) == 2:
        return "O-O" if target > origin else "O-O-O"
    if piece == PAWN:
        promotion = f"={LETTERS[underpromotion or QUEEN].upper()}" if target >= 56 else ""
        return (f"{start[0]}x" if start[0] != end[0] else "") + end + promotion
    ambiguous = [
        square_name(other, seat)
        for other, goal, _ in map(move_of, scene.choices)
        if goal == target and other != origin and board[other] == piece
    ]
    hints = ("", start[0], start[1], start)
    hint = next(each for each in hints if not any(each in name for name in ambiguous))
    return f"{LETTERS[piece].upper()}{hint}{'x' if board[target] else ''}{end}"
