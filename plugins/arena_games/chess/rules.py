"""The rules of chess. The board is flipped after each move, so that they know only one colour."""

from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, child_keys, rivals, rule
from arena_games.chess.geometry import (
    BISHOP,
    FLIP,
    KING,
    KNIGHT,
    NO_SQUARE,
    PAWN,
    PLANES,
    PROMOTIONS,
    QUEEN,
    ROOK,
    TARGETS,
    action_names,
)
from arena_games.chess.moves import MAX_MOVES, can_take_en_passant, is_attacked, list_moves
from arena_games.chess.notation import START, read_fen

FIFTY_MOVES = 100
LONGEST_GAME = 12_700  # each of 96 pawn moves and 30 captures can come after fifty quiet moves
STATE = np.dtype(
    [
        ("ply", np.int64),  # even when white is to move
        ("clock", np.int64),  # plies since a capture or a pawn's move
        ("passant", np.int64),  # where a pawn may take en passant, or NO_SQUARE
        ("check", np.int64),
        ("mated", np.int64),
        ("repeats", np.int64),  # earlier times that this position has occurred
        ("quiet", np.int64),  # plies since a move that cannot be undone
        ("kings", np.int64, (2,)),  # the mover's, then the opponent's, like `castling`
        ("castling", np.int8, (2, 2)),  # short, long
        ("board", np.int8, (64,)),
        ("past", np.int64, (FIFTY_MOVES + 1,)),  # the hashes of those plies' positions
        ("trail", np.int16, (FIFTY_MOVES + 1,)),  # and the actions between them
    ]
)
ZOBRIST_KEYS = (
    child_keys(0, np.arange(13 * 64)).view(np.int64).reshape(13, 64)
)  # [KING + piece, square]
PIECE_VALUES = 0, 1, 3, 3, 5, 9, 0

# Where the parts of an observation's flags start. Castling rights come first.
PASSANT_FILE, REPEATS, IS_BLACK, CLOCK, FLAGS = 4, 12, 14, 15, 24


@rule
def update_position(state: State) -> None:
    """Work out check, en passant, the hash and the repetition count of a new position."""
    state.check = is_attacked(state, state.kings[0], NO_SQUARE, NO_SQUARE, NO_SQUARE)
    if state.passant != NO_SQUARE and not can_take_en_passant(state, state.passant):
        state.passant = NO_SQUARE
    key = state.passant
    for square in range(64):
        key ^= ZOBRIST_KEYS[KING + state.board[square], square]
    state.past[state.quiet], state.repeats = key, 0
    for earlier in range(state.quiet % 2, state.quiet, 2):
        state.repeats += state.past[earlier] == key


@rule
def can_mate(state: State) -> bool:
    """Return whether enough material is left to mate.

    Bare kings cannot, nor can a lone knight, nor bishops that all keep to one colour.
    """
    knights = colours = 0
    for square in range(64):
        piece = abs(state.board[square])
        if (piece == PAWN) | (piece == ROOK) | (piece == QUEEN):
            return True
        knights += piece == KNIGHT
        colours |= (piece == BISHOP) << (square // 8 + square) % 2
    return knights + (colours & 1) + (colours >> 1) > 1


@rule
def flip_sides(state: State) -> None:
    """Mirror the board and swap the colours, so that the other seat is the mover."""
    for square in range(32):
        near, far = state.board[square], state.board[square ^ FLIP]
        state.board[square], state.board[square ^ FLIP] = -far, -near
    state.kings[0], state.kings[1] = state.kings[1] ^ FLIP, state.kings[0] ^ FLIP
    for side in range(2):
        own, other = state.castling[0, side], state.castling[1, side]
        state.castling[0, side], state.castling[1, side] = other, own
    state.ply += 1


@rule
def reset(state: State, rng: Rng) -> None:
    """Finish the position that the tunables have set up."""
    update_position(state)


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.ply % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for index in range(list_moves(state, MAX_MOVES - 4)):
        mask[state.listed[index]] = True


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    action = actions[state.ply % 2]
    origin, plane = action // PLANES, action % PLANES
    target, piece, board = int(TARGETS[origin, plane]), state.board[origin], state.board
    state.clock = 0 if piece == PAWN or board[target] else state.clock + 1
    reversible = state.clock > 0 and state.passant == NO_SQUARE

    board[origin], board[target] = 0, piece
    if piece == PAWN and target >= 56:
        board[target] = QUEEN if plane < PROMOTIONS else KNIGHT + (plane - PROMOTIONS) // 3
    elif piece == PAWN and target == state.passant:
        board[target - 8] = 0
    elif piece == KING:
        state.kings[0] = target
        if abs(target - origin) == 2:
            board[7 if target > origin else 0], board[(origin + target) // 2] = 0, ROOK
    state.passant = (origin + 8) ^ FLIP if piece == PAWN and target - origin == 16 else NO_SQUARE
    for side, corner in enumerate((7, 0)):
        for whose, lost in enumerate((piece == KING or origin == corner, target == corner ^ FLIP)):
            if lost and state.castling[whose, side]:
                state.castling[whose, side], reversible = 0, False

    state.trail[state.quiet] = action
    state.quiet = state.quiet + 1 if reversible else 0
    flip_sides(state)
    update_position(state)
    stuck = list_moves(state, 1) == 0
    state.mated = stuck and state.check != 0
    outcome(state, rewards)
    return stuck or state.clock >= FIFTY_MOVES or state.repeats >= 2 or not can_mate(state)


@rule
def observe(state: State, seat: int, out: Any) -> None:
    waiting = (state.ply + seat) % 2
    for square in range(64):
        piece = state.board[square ^ FLIP * waiting] * (1 - 2 * waiting)
        out.pieces[piece - 1 if piece > 0 else 5 - piece, square // 8, square % 8] = piece != 0
    for right in range(4):
        out.flags[right] = state.castling[right // 2 ^ waiting, right % 2]
    if state.passant != NO_SQUARE:
        out.flags[PASSANT_FILE + state.passant % 8] = 1
    out.flags[REPEATS], out.flags[REPEATS + 1] = state.repeats >= 1, state.repeats >= 2
    out.flags[IS_BLACK] = seat
    for tenth in range(FLAGS - CLOCK):
        out.flags[CLOCK + tenth] = state.clock >= 10 * (tenth + 1)


@rule
def outcome(state: State, scores: Array) -> None:
    loser = state.ply % 2
    scores[loser], scores[1 - loser] = -state.mated, state.mated


@rule
def heuristic(state: State, seat: int) -> float:
    """Return the seat's lead in material, scaled."""
    lead = 0
    for square in range(64):
        piece = state.board[square]
        lead += PIECE_VALUES[piece] if piece > 0 else -PIECE_VALUES[-piece]
    return (lead if acts(state, seat) else -lead) / 40


def chess(*, fen: str = START) -> Game:
    """White is seat 0. The third repetition, fifty moves and too little material draw at once.

    A seat sees its own six kinds of piece and its opponent's, from its own side; and flags for
    castling, en passant, repetition, its colour and the fifty-move count.
    """
    return Game(
        spec=Spec(
            name="chess",
            seats=rivals(2),
            observation=np.dtype([("pieces", "u1", (12, 8, 8)), ("flags", "u1", (FLAGS,))]),
            observation_range=(0, 1),
            actions=Discrete(64 * PLANES),
            step_limit=LONGEST_GAME,
        ),
        state=STATE,
        scratch=np.dtype([("listed", np.int16, (MAX_MOVES,))]),
        tunables=read_fen(fen),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        heuristic=heuristic,
        action_names=(action_names(0), action_names(1)),
        view="arena_games.chess.view:Board",
        protocol="arena_games.chess.engine:speak_uci",
    )
