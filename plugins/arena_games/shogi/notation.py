"""Reading and writing positions as SFEN, naming moves as USI does, and writing games as CSA."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from arena import ArenaError, Scene, State
from arena_games.shogi.moves import (
    DEAD_ROWS,
    DROPPING,
    GOLD,
    KING,
    PAWN,
    PLANES,
    PROMOTED,
    PROMOTING,
    WALL,
    is_attacked,
    list_moves,
    origin_of,
    place_of,
)

STARTS = {
    9: "lnsgkgsnl/1r5b1/ppppppppp/9/9/9/PPPPPPPPP/1B5R1/LNSGKGSNL b - 1",
    5: "rbsgk/4p/5/P4/KGSBR b - 1",
}
LETTERS, IN_A_SET = " PLNSBRGK", (0, 18, 4, 4, 4, 2, 2, 4, 2)
CSA_NAMES = " * ,FU,KY,KE,GI,KA,HI,KI,OU,TO,NY,NK,NG,UM,RY".split(",")  # noqa: SIM905
CSA_ENDINGS = "TORYO", "TSUMI", "SENNICHITE", "", "KACHI", "HIKIWAKE"  # as in `rules.ENDINGS`
WAY_NAMES = "n", "w", "e", "s", "nw", "ne", "sw", "se", "nnw", "nne"  # from the mover's side
ROW = r"(?:\+?[plnsbrPLNSBR]|[gkGK1-9])+"
FORM = re.compile(
    rf"(?:position )?(?:sfen )?({ROW}(?:/{ROW})+) ([bwBW]) "
    r"(-|(?:[0-9]{0,2}[plnsbrgPLNSBRG])+)(?: [0-9]{1,6})?"
)


def read_sfen(sfen: str, size: int | None = None) -> dict[str, Any]:
    """Return the state's fields for a position in SFEN. The move's number may be left out."""

    def require(condition: object, fault: str) -> None:
        if not condition:
            raise ArenaError(f"'{sfen:.120}' is no position to start from: {fault}.")

    found = FORM.fullmatch(" ".join(sfen.strip("\ufeff").replace("_", " ").split()))
    require(found, f"write it like '{STARTS[size or 9]}'")
    assert found
    rows = [
        re.findall(r"\+?.", re.sub(r"\d", lambda run: " " * int(run[0]), row))
        for row in found[1].split("/")
    ]
    size = size or len(rows)
    require(
        size in STARTS and len(rows) == size,
        f"it has {len(rows)} rows, not {size if size in STARTS else '9 or 5'}",
    )
    require({*map(len, rows)} == {size}, f"each row must have {size} squares")
    sente = np.array([[_piece_of(word) for word in row] for row in rows])
    hands = np.zeros((2, GOLD + 1), int)
    for count, letter in re.findall(r"(\d*)([a-zA-Z])", found[3]):
        hands[int(letter.islower()), LETTERS.index(letter.upper())] += int(count or 1)
    require((sente == KING).sum() == (sente == -KING).sum() == 1, "each side needs one king")
    counts = Counter((np.abs(sente[sente != 0]) - 1) % PROMOTED + 1)
    counts.update(dict(enumerate(hands.sum(axis=0))))
    for piece, count in counts.items():
        require(count <= IN_A_SET[piece], f"it has {count} of {LETTERS[piece]}, more than a set")

    seat = "bw".index(found[2].lower())
    sides = [sente, -sente[::-1, ::-1]][:: 1 - 2 * seat]  # as the mover and its opponent see it
    for own in sides:
        require(
            (DEAD_ROWS[own.clip(0)] <= np.arange(size)[:, None]).all(), "a piece could never move"
        )
        require((own == PAWN).sum(axis=0).max() <= 1, "a side has two pawns on one file")
    board = np.full((size + 4) * (size + 1) + 1, WALL)
    board[[place_of(square, size) for square in range(size * size)]] = sides[0].ravel()
    fields = {
        "board": board,
        "pawns": np.array([(sides[0] == sign * PAWN).sum(axis=0) for sign in (1, -1)]),
        "hands": hands[:: 1 - 2 * seat],
        "kings": np.array([np.argmax(board == sign * KING) for sign in (1, -1)]),
    }
    position: Any = SimpleNamespace(
        **fields, check=is_attacked(board, size, fields["kings"][0], -1)
    )
    require(not is_attacked(board, size, position.kings[1], 1), "the wrong side is in check")
    require(list_moves(position, np.zeros(0)), "the game is already over")
    return {name: array.tolist() for name, array in fields.items()} | {"first": seat}


def _piece_of(word: str) -> int:
    piece = LETTERS.index(word[-1].upper()) + PROMOTED * (word[0] == "+")
    return piece if word.isupper() else -piece


def letters_of(piece: int) -> str:
    """Return a piece as SFEN writes it, with sente's in capitals."""
    word = "+" * (abs(piece) > KING) + LETTERS[(abs(piece) - 1) % PROMOTED + 1]
    return word if piece > 0 else word.lower()


def seat_of(state: State) -> int:
    """Return the seat that is to move."""
    return int(state.first + state.ply) % 2


def sente_rows(state: State) -> list[list[int]]:
    """Return the rows as sente sees them, from the top, with sente's pieces positive."""
    size, sign = len(state.pawns[0]), 1 - 2 * seat_of(state)
    pieces = [sign * int(state.board[place_of(square, size)]) for square in range(size * size)][
        ::sign
    ]
    return [pieces[size * row : size * (row + 1)] for row in range(size)]


def hand_of(state: State, seat: int) -> list[tuple[int, int]]:
    """Return a seat's pieces in hand with their counts, from the rook down."""
    hand = state.hands[int(seat != seat_of(state))]
    return [(piece, int(hand[piece])) for piece in (6, 5, 7, 4, 3, 2, 1) if hand[piece]]


def write_sfen(state: State) -> str:
    """Return a position in SFEN."""
    rows = [
        "".join(letters_of(piece) if piece else " " for piece in row) for row in sente_rows(state)
    ]
    hands = [
        f"{count if count > 1 else ''}{letters_of(piece * (1 - 2 * seat))}"
        for seat in range(2)
        for piece, count in hand_of(state, seat)
    ]
    board = re.sub(" +", lambda run: str(len(run[0])), "/".join(rows))
    return f"{board} {'bw'[seat_of(state)]} {''.join(hands) or '-'} {state.ply + 1}"


def file_and_rank(square: int, size: int, seat: int) -> tuple[int, int]:
    """Return the numbers of one of a seat's squares. Files count from sente's right."""
    row, column = divmod(size * size - 1 - square if seat else square, size)
    return size - column, row + 1


def _square_name(square: int, size: int, seat: int) -> str:
    file, rank = file_and_rank(square, size, seat)
    return f"{file}{'abcdefghi'[rank - 1]}"


def action_names(size: int, seat: int) -> tuple[str, ...]:
    """Return names such as `7f-n`, for coming to 7f going north; `2b-ne+`; and `P*5e`."""
    forms = [f"{{}}-{way}{mark}" for mark in ("", "+") for way in WAY_NAMES]
    forms += [f"{letter}*{{}}" for letter in LETTERS[PAWN : GOLD + 1]]
    assert len(forms) == PLANES
    return tuple(
        form.format(_square_name(n, size, seat)) for form in forms for n in range(size * size)
    )


def origin_square(state: State, action: int) -> int:
    """Return the mover's square from which an action moves, if it is no drop."""
    size = len(state.pawns[0])
    row, column = divmod(origin_of(state.board, size, action), size + 1)
    return int(size * (row - 2) + column - 1)


def usi_move(state: State, action: int) -> str:
    """Return a legal action as USI writes it, such as 7g7f."""
    size, seat = len(state.pawns[0]), seat_of(state)
    plane, square = divmod(action, size * size)
    if plane >= DROPPING:
        return f"{LETTERS[plane - DROPPING + PAWN]}*{_square_name(square, size, seat)}"
    ends = (_square_name(each, size, seat) for each in (origin_square(state, action), square))
    return "".join(ends) + "+" * (plane >= PROMOTING)


def write_csa(scenes: Sequence[Scene], players: Sequence[str]) -> str:
    """Return one finished game in the format of the Computer Shogi Association, version 2.2."""
    start, end = scenes[0].state, scenes[-1].state
    size = len(start.pawns[0])
    names = ["".join(c if c.isprintable() and c != "," else "_" for c in name) for name in players]
    lines = ["V2.2", f"N+{names[0]}", f"N-{names[1]}"]
    for number, row in enumerate(sente_rows(start), start=1):
        lines.append(f"P{number}" + "".join("+-"[p < 0] * bool(p) + CSA_NAMES[abs(p)] for p in row))
    for seat in range(2):
        if hand := hand_of(start, seat):
            lines.append(
                f"P{'+-'[seat]}" + "".join(f"00{CSA_NAMES[piece]}" * n for piece, n in hand)
            )
    lines.append("+-"[seat_of(start)])
    for before, after in pairwise(scenes[:-1] if scenes[-1].resigned else scenes):
        seat = seat_of(before.state)
        plane, square = divmod(action := after.last[seat], size * size)
        origin = (
            (0, 0)
            if plane >= DROPPING
            else file_and_rank(origin_square(before.state, action), size, seat)
        )
        file, rank = file_and_rank(square, size, seat)
        piece = abs(sente_rows(after.state)[rank - 1][size - file])
        lines.append(f"{'+-'[seat]}{origin[0]}{origin[1]}{file}{rank}{CSA_NAMES[piece]}")
    loser = "+-"[seat_of(end) ^ int(end.result > 0)]
    return "\n".join([*lines, f"%{CSA_ENDINGS[end.ending] or loser + 'ILLEGAL_ACTION'}"])
