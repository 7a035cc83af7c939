"""Squares, pieces and AlphaZero's actions, all from the side of the seat that moves.

Square `8 * rank + file` has rank 0 nearest that seat; files are never mirrored. Action
`73 * square + plane` moves from a square. Planes 0 to 55 go 1 to 7 squares in each of eight
directions, 56 to 63 are a knight's jumps, and 64 to 72 promote to a knight, a bishop or a rook,
going left, ahead or right. Any other move of a pawn to the last rank makes a queen.
"""

import numpy as np

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)  # the opponent's are negative
LETTERS = " pnbrqk"
PLANES, JUMPS, PROMOTIONS = 73, 56, 64
NO_SQUARE = -1
FLIP = 56  # `square ^ FLIP` is the square as the other seat numbers it

DIRECTIONS = (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)  # (ranks, files)
AHEAD, AHEAD_RIGHT, RIGHT, LEFT, AHEAD_LEFT = 0, 1, 2, 6, 7
KNIGHT_JUMPS = (2, 1), (1, 2), (-1, 2), (-2, 1), (-2, -1), (-1, -2), (1, -2), (2, -1)
_STEPS = [
    *((up * distance, right * distance) for up, right in DIRECTIONS for distance in range(1, 8)),
    *KNIGHT_JUMPS,
    *((1, right) for _ in range(3) for right in (-1, 0, 1)),
]
# [64, PLANES]: where each action leads, or NO_SQUARE.
TARGETS = np.array(
    [
        [
            8 * (rank + up) + file + right
            if 0 <= rank + up < 8 and 0 <= file + right < 8
            else NO_SQUARE
            for up, right in _STEPS
        ]
        for rank, file in np.ndindex(8, 8)
    ],
    np.int16,
)

_RAYS = {  # for each piece, the first plane and the length of each line that it may move along
    PAWN: [(7 * AHEAD, 2), (7 * AHEAD_RIGHT, 1), (7 * AHEAD_LEFT, 1)],
    KNIGHT: [(JUMPS + jump, 1) for jump in range(8)],
    BISHOP: [(7 * direction, 7) for direction in range(1, 8, 2)],
    ROOK: [(7 * direction, 7) for direction in range(0, 8, 2)],
    QUEEN: [(7 * direction, 7) for direction in range(8)],
    KING: [(7 * direction, 2 if direction in (RIGHT, LEFT) else 1) for direction in range(8)],
}
RAY_COUNTS = np.array([0, *map(len, _RAYS.values())])
RAYS = np.array([(rays + [(0, 0)] * 8)[:8] for rays in ([], *_RAYS.values())])  # [7, 8, 2]
# [64, 64]: the direction in which a line leads from one square to another, or NO_SQUARE.
DIRECTION_BETWEEN = np.full((64, 64), NO_SQUARE, np.int16)
_origins, _planes = np.nonzero(TARGETS[:, :JUMPS] != NO_SQUARE)
DIRECTION_BETWEEN[_origins, TARGETS[_origins, _planes]] = _planes // 7


def square_name(square: int, seat: int) -> str:
    """Return the usual name, such as e4, of a square as this seat numbers it."""
    rank, file = divmod(square ^ FLIP * seat, 8)
    return f"{'abcdefgh'[file]}{rank + 1}"


def move_of(action: int) -> tuple[int, int, int]:
    """Return an action's origin and target squares, and the piece of an underpromotion or 0."""
    origin, plane = divmod(int(action), PLANES)
    piece = KNIGHT + (plane - PROMOTIONS) // 3 if plane >= PROMOTIONS else 0
    return origin, int(TARGETS[origin, plane]), piece


def action_names(seat: int) -> tuple[str, ...]:
    """Return the UCI name of each of a seat's actions.

    A promotion to a queen has no letter. An action that leaves the board is named by its number.
    """
    moves = enumerate(map(move_of, range(64 * PLANES)))
    return tuple(
        str(action)
        if target == NO_SQUARE
        else square_name(origin, seat) + square_name(target, seat) + LETTERS[piece].strip()
        for action, (origin, target, piece) in moves
    )
