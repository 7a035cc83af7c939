"""Games in Portable Game Notation."""

import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from arena import Scene
from arena_games.chess.fen import START, write_fen
from arena_games.chess.geometry import KING, LETTERS, PAWN, QUEEN, move_of, square_name


def write_pgn(scenes: Sequence[Scene], players: Sequence[str]) -> str:
    """One finished game."""
    end, words = scenes[-1].state, list[str]()
    result = ("0-1", "1-0")[end.ply % 2] if end.mated else "1/2-1/2"
    tags = {"Event": "Arena match", "Site": "?", "Date": "????.??.??", "Round": "?"}
    tags |= {"White": players[0], "Black": players[1], "Result": result}
    if (fen := write_fen(scenes[0].state)) != START:
        tags |= {"SetUp": "1", "FEN": fen}
    for before, after in pairwise(scenes):
        number, seat = divmod(int(before.state.ply), 2)
        if not (seat and words):
            words.append(f"{number + 1}{'...' if seat else '.'}")
        mark = "#" if after.state.mated else "+" if after.state.check else ""
        words.append(_algebraic(before, after.last[seat]) + mark)
    head = "".join(f'[{tag} "{_escaped(value)}"]\n' for tag, value in tags.items())
    return f"{head}\n{textwrap.fill(' '.join([*words, result]), 80, break_on_hyphens=False)}\n"


def _escaped(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", "".join(c if c.isprintable() else "?" for c in text))


def _algebraic(scene: Scene, action: int) -> str:
    board, seat = scene.state.board, scene.acting[0]
    origin, target, lesser = move_of(action)
    piece, start, end = board[origin], square_name(origin, seat), square_name(target, seat)
    if piece == KING and abs(target - origin) == 2:
        return "O-O" if target > origin else "O-O-O"
    if piece == PAWN:
        promotion = f"={LETTERS[lesser or QUEEN].upper()}" if target >= 56 else ""
        return (f"{start[0]}x" if start[0] != end[0] else "") + end + promotion
    rivals = [
        square_name(other, seat)
        for other, goal, _ in map(move_of, scene.choices)
        if goal == target and other != origin and board[other] == piece
    ]
    hints = ("", start[0], start[1], start)
    hint = next(each for each in hints if not any(each in rival for rival in rivals))
    return f"{LETTERS[piece].upper()}{hint}{'x' if board[target] else ''}{end}"
