"""The rules of shogi. The board turns round after each move, so that they know only one side."""

from typing import Any

import numpy as np

from arena import ArenaError, Array, Discrete, Game, Rng, Spec, child_keys, rivals
from arena_games.shogi.moves import (
    BISHOP,
    DROPPING,
    GOLD,
    KING,
    MAX_PLIES,
    PAWN,
    PLANES,
    PROMOTED,
    PROMOTING,
    ROOK,
    WALL,
    Position,
    is_attacked,
    list_moves,
    origin_of,
    place_of,
)
from arena_games.shogi.notation import STARTS, action_names, read_sfen

ENDINGS = "", "no legal move", "repetition", "perpetual check", "declaration", "the move limit"
MATE, REPETITION, PERPETUAL_CHECK, DECLARATION, MOVE_LIMIT = range(1, len(ENDINGS))
KINDS = ROOK + PROMOTED
KEYS = child_keys(0, np.arange(32 * 256)).astype(np.uint32).view(np.int32).reshape(32, 256)
VALUES = np.array([0, 1, 3, 4, 5, 8, 10, 6, 0, 6, 6, 6, 6, 11, 13, 0])  # in pawns
IN_CHECK, REPEATS, IS_SECOND, FLAGS = 14, 15, 16, 20  # after the two hands


def mover(position: Position) -> int:
    return (position.first + position.ply) % 2


def turn_round(position: Position) -> None:
    board, size = position.board, position.pawns.shape[1]
    for place in range(len(board) // 2 + 1):
        near, far = board[place], board[len(board) - 1 - place]
        if near != WALL:
            board[place], board[len(board) - 1 - place] = -far, -near
    for piece in range(PAWN, GOLD + 1):
        own, other = position.hands[0, piece], position.hands[1, piece]
        position.hands[0, piece], position.hands[1, piece] = other, own
    for file in range(size):
        own, other = position.pawns[0, file], position.pawns[1, size - 1 - file]
        position.pawns[0, file], position.pawns[1, size - 1 - file] = other, own
    own, other = position.kings[0], position.kings[1]
    position.kings[0], position.kings[1] = len(board) - 1 - other, len(board) - 1 - own


def note_position(position: Position) -> None:
    """Work out the check and the hash of a new position, and count its earlier occurrences."""
    board, ply, key = position.board, position.ply, 0
    position.check = is_attacked(board, position.pawns.shape[1], position.kings[0], -1)
    for place in range(len(board)):
        key ^= KEYS[WALL + board[place], place]
    for piece in range(PAWN, GOLD + 1):
        key ^= KEYS[position.hands[0, piece], 255 - piece]
    position.past[ply] = key & ~1 | position.check
    position.repeats = sum(
        position.past[earlier] == position.past[ply] for earlier in range(ply % 2, ply, 2)
    )


def reset(position: Position, rng: Rng) -> None:
    """Finish the position that the tunables have set up."""
    note_position(position)


def acts(position: Position, seat: int) -> bool:
    return mover(position) == seat


def legal(position: Position, seat: int, mask: Array) -> None:
    list_moves(position, mask)


def play(position: Position, action: int) -> None:
    board, size = position.board, position.pawns.shape[1]
    plane, square = divmod(action, size * size)
    target, file = place_of(square, size), square % size
    if plane >= DROPPING:
        piece = plane - DROPPING + PAWN
        position.hands[0, piece] -= 1
    else:
        origin, taken = origin_of(board, size, action), -board[target]
        piece, board[origin] = board[origin] + PROMOTED * (plane >= PROMOTING), 0
        position.hands[0, taken % PROMOTED] += taken > 0
        position.pawns[1, file] &= taken != PAWN
        position.pawns[0, file] &= not (piece == PAWN + PROMOTED and plane >= PROMOTING)
    board[target] = piece
    position.pawns[0, file] |= piece == PAWN
    position.kings[0] = target if piece == KING else position.kings[0]


def judge_repetition(position: Position) -> None:
    """End a game at a position's fourth occurrence. Whoever has checked throughout loses."""
    past, ply = position.past, position.ply
    start = next(earlier for earlier in range(ply % 2, ply, 2) if past[earlier] == past[ply])
    suffers = all(past[each] & 1 for each in range(start + 2, ply + 1, 2))
    gives = all(past[each] & 1 for each in range(start + 1, ply, 2))
    position.ending, position.result = PERPETUAL_CHECK, 1 if suffers else -1
    if not (suffers or gives):  # in minishogi, the first player must avoid it
        is_mini = position.pawns.shape[1] == 5
        position.ending, position.result = REPETITION, is_mini * (2 * mover(position) - 1)


def may_declare(position: Position) -> bool:
    """Return whether the mover has entered with ten more pieces, and 28 points, or 27 if second."""
    if position.pawns.shape[1] != 9 or position.check or position.kings[0] >= place_of(27, 9):
        return False
    pieces = points = 0
    for square in range(27):
        piece = position.board[place_of(square, 9)]
        if piece > 0 and piece != KING:
            pieces, points = pieces + 1, points + (5 if piece % PROMOTED in (BISHOP, ROOK) else 1)
    points += sum(position.hands[0]) + 4 * (position.hands[0, BISHOP] + position.hands[0, ROOK])
    return pieces >= 10 and points >= 28 - mover(position)


def step(position: Position, actions: Array, rewards: Array, rng: Rng) -> bool:
    position.trail[position.ply] = action = actions[mover(position)]
    play(position, action)
    turn_round(position)
    position.ply += 1
    note_position(position)
    if position.repeats == 3:
        judge_repetition(position)
    elif not list_moves(position, np.zeros(1, np.uint8)[:0]):
        position.ending, position.result = MATE, -1
    elif may_declare(position):
        position.ending, position.result = DECLARATION, 1
    elif position.ply == MAX_PLIES:
        position.ending = MOVE_LIMIT
    outcome(position, rewards)
    return position.ending > 0


def outcome(position: Position, scores: Array) -> None:
    scores[mover(position)], scores[1 - mover(position)] = position.result, -position.result


def observe(position: Position, seat: int, out: Any) -> None:
    size, waits = position.pawns.shape[1], int(mover(position) != seat)
    for row in range(size):
        for file in range(size):
            square = size * size - 1 - (size * row + file) if waits else size * row + file
            piece = position.board[place_of(square, size)] * (1 - 2 * waits)
            if piece:
                out.pieces[piece - 1 if piece > 0 else KINDS - 1 - piece, row, file] = 1
    for piece in range(GOLD):
        out.flags[piece] = position.hands[waits, PAWN + piece]
        out.flags[GOLD + piece] = position.hands[1 - waits, PAWN + piece]
    out.flags[IN_CHECK] = position.check
    out.flags[REPEATS] = position.repeats
    out.flags[IS_SECOND] = seat


def heuristic(position: Position, seat: int) -> float:
    """Return the seat's lead in material, scaled."""
    lead = sum(VALUES[piece] if piece > 0 else -VALUES[-piece] for piece in position.board)
    for piece in range(PAWN, GOLD + 1):
        lead += VALUES[piece] * (position.hands[0, piece] - position.hands[1, piece])
    return float(lead if acts(position, seat) else -lead) / 300


def shogi(*, size: int | None = None, sfen: str | None = None) -> Game:
    """Shogi or, at `size` 5, minishogi, from the start or from an `sfen`. Sente is seat 0.

    Repetition, perpetual check and the entering king's declaration end it, as do 512 moves.
    """
    if size not in (None, *STARTS):
        raise ArenaError(f"Shogi is played at `size` 9 or 5, not {size}.")
    fields = read_sfen(STARTS[size or 9] if sfen is None else sfen, size)
    board, pawns = (np.zeros_like(fields[name], np.int8) for name in ("board", "pawns"))
    side = pawns.shape[1]
    return Game(
        spec=Spec(
            name="shogi",
            seats=rivals(2),
            observation=np.dtype(
                [("pieces", "u1", (2 * KINDS, side, side)), ("flags", "u1", (FLAGS,))]
            ),
            observation_range=(0, 18),
            actions=Discrete(PLANES * side * side),
            step_limit=MAX_PLIES,
        ),
        state=Position(board, pawns),
        tunables=fields,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        heuristic=heuristic,
        action_names=(action_names(side, 0), action_names(side, 1)),
        view="arena_games.shogi.view:Board",
    )
