"""The pieces of shogi and their moves. The mover's pieces are positive, and go up the board.

The board is one array with a wall round it, two rows deep for the knights. An action is
`plane * squares + destination`: ten ways to arrive, the same ten with promotion, and seven drops.
"""

from dataclasses import dataclass

import numpy as np

from arena import Array
from arena_games.states import zeros

PAWN, LANCE, KNIGHT, SILVER, BISHOP, ROOK, GOLD, KING = range(1, 9)
PROMOTED, WALL = 8, 15  # a promoted piece is its own number plus PROMOTED
# As (right, down): the king's eight steps, of which the first four are straight, and two jumps.
WAYS = np.array(
    [(0, -1), (-1, 0), (1, 0), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1), (-1, -2), (1, -2)]
)
PROMOTING, DROPPING, PLANES = 10, 20, 27
UP, STRAIGHT, SLANTED, JUMPS = 1, 0xF, 0xF0, 0x300
LIKE_GOLD, LIKE_SILVER, LIKE_KING = 0x3F, 0xF1, 0xFF
# By piece: a bit for each way that it slides, and for each way that it goes at all.
SLIDES = np.array([0, 0, UP, 0, 0, SLANTED, STRAIGHT, 0, 0, 0, 0, 0, 0, SLANTED, STRAIGHT, 0])
_UNPROMOTED = UP, UP, JUMPS, LIKE_SILVER, SLANTED, STRAIGHT, LIKE_GOLD, LIKE_KING
GOES = np.array([0, *_UNPROMOTED, *[LIKE_GOLD] * 4, LIKE_KING, LIKE_KING, 0])
DEAD_ROWS = np.array([0, 1, 1, 2, *[0] * 12])  # by piece: the far rows from which it could not move
NOWHERE = 0  # a place in the wall
MAX_PLIES = 512


@dataclass
class Position:
    """A position from the mover's side, with the game that led to it."""

    board: Array  # [(size + 4) * (size + 1) + 1]
    pawns: Array  # [2, size]: whether each file has an unpromoted pawn; the mover's first
    hands: Array = zeros(2, GOLD + 1)
    kings: Array = zeros(2, dtype=np.int16)
    first: int = 0  # the seat that moved first
    ply: int = 0
    check: int = 0
    repeats: int = 0  # earlier times that this position has occurred
    ending: int = 0
    result: int = 0  # for the mover, once the game is over
    past: Array = zeros(MAX_PLIES + 1, dtype=np.int32)  # hashes, with `check` in the last bit
    trail: Array = zeros(MAX_PLIES, dtype=np.int16)  # and the actions between them


def place_of(square: int, size: int) -> int:
    return (square // size + 2) * (size + 1) + square % size + 1


def stride_of(way: int, size: int) -> int:
    return int(WAYS[way, 0] + WAYS[way, 1] * (size + 1))


def attacker(board: Array, size: int, place: int, side: int, way: int) -> int:
    """Return where a piece of this side (1 or -1) is that could come to a place by this way."""
    stride = side * stride_of(way, size)
    origin, reach = place - stride, GOES
    if way < 8:
        while not board[origin]:
            origin, reach = origin - stride, SLIDES
    piece = side * board[origin]
    return origin if piece > 0 and reach[piece] >> way & 1 else NOWHERE


def is_attacked(board: Array, size: int, place: int, side: int) -> bool:
    for way in range(len(WAYS)):  # noqa: SIM110, as a loop compiles sooner
        if attacker(board, size, place, side, way):
            return True
    return False


def is_safe(board: Array, size: int, king: int, side: int, origin: int, target: int) -> bool:
    """Return whether a side's king is safe after a move, which is made and taken back."""
    piece, taken = board[origin], board[target]
    board[target], board[origin] = side, 0 if origin else piece
    safe = not is_attacked(board, size, target if origin == king else king, -side)
    board[target], board[origin] = taken, piece
    return safe


def pawn_mates(board: Array, size: int, place: int) -> bool:
    """Return whether a pawn that is dropped here, in front of the enemy's king, mates it."""
    king, escapes = place - size - 1, False
    board[place] = PAWN
    for way in range(2 * len(WAYS) - 2):  # any piece takes the pawn, or else the king flees
        takes = way < len(WAYS)
        origin = attacker(board, size, place, -1, way) if takes else king
        target = place if takes else king + stride_of(way - len(WAYS), size)
        if origin and 0 <= board[target] < WALL and is_safe(board, size, king, -1, origin, target):
            escapes = True
            break
    board[place] = 0
    return not escapes


def list_steps(position: Position, board: Array, square: int, mask: Array) -> bool:
    """Find the moves of the piece on a square. With an empty mask, only say if there is one."""
    size, king = position.pawns.shape[1], position.kings[0]
    origin, zone, found = place_of(square, size), size // 3, False
    piece, row = board[origin], square // size
    across = origin % (size + 1) - king % (size + 1)
    down = origin // (size + 1) - king // (size + 1)
    in_line = across * down * (abs(across) - abs(down)) == 0  # so that it may be pinned
    for way in range(len(WAYS)):
        target, goal = origin, square
        while GOES[piece] >> way & 1:
            target, goal = target + stride_of(way, size), goal + WAYS[way, 0] + size * WAYS[way, 1]
            if board[target] > 0:
                break
            if not (in_line or position.check) or is_safe(board, size, king, 1, origin, target):
                if not len(mask):
                    return True
                mask[way * size * size + goal], found = goal // size >= DEAD_ROWS[piece], True
                mask[(PROMOTING + way) * size * size + goal] = (
                    piece < GOLD and min(row, goal // size) < zone
                )
            if board[target] or not SLIDES[piece] >> way & 1:
                break
    return found


def list_drops(position: Position, board: Array, square: int, mask: Array) -> bool:
    """Find the drops on an empty square, as `list_steps` does."""
    size, found = position.pawns.shape[1], False
    place = place_of(square, size)
    if position.check and not is_safe(board, size, position.kings[0], 1, NOWHERE, place):
        return False
    for piece in range(PAWN, GOLD + 1):
        if position.hands[0, piece] and square // size >= DEAD_ROWS[piece]:
            if piece == PAWN and (
                position.pawns[0, square % size]
                or (place - size - 1 == position.kings[1] and pawn_mates(board, size, place))
            ):
                continue
            found = True
            if len(mask):
                mask[(DROPPING + piece - PAWN) * size * size + square] = True
    return found


def list_moves(position: Position, mask: Array) -> bool:
    """Set the flag of each legal action, and return whether there is any."""
    size, board, found = position.pawns.shape[1], position.board.copy(), False
    for square in range(size * size - 1, -1, -1):
        piece = board[place_of(square, size)]
        if piece > 0:
            found |= list_steps(position, board, square, mask)
        elif not piece:
            found |= list_drops(position, board, square, mask)
        if found and not len(mask):
            break
    return found


def origin_of(board: Array, size: int, action: int) -> int:
    """Return the place from which an action that is no drop moves."""
    plane, square = divmod(action, size * size)
    stride = stride_of(plane % PROMOTING, size)
    origin = place_of(square, size) - stride
    while not board[origin]:
        origin -= stride
    return origin
