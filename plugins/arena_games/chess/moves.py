"""Legal move generation. These rules read a state, and write only to its list of moves."""

from arena import State, rule
from arena_games.chess.geometry import (
    AHEAD,
    AHEAD_LEFT,
    AHEAD_RIGHT,
    BISHOP,
    DIRECTION_BETWEEN,
    JUMPS,
    KING,
    KNIGHT,
    NO_SQUARE,
    PAWN,
    PLANES,
    PROMOTIONS,
    QUEEN,
    RAY_COUNTS,
    RAYS,
    ROOK,
    TARGETS,
)

MAX_MOVES = 512  # no game has over 218, but a position that is set up can


@rule
def is_attacked(state: State, square: int, left: int, entered: int, taken: int) -> bool:
    """Return whether the opponent attacks a square after a move from `left` to `entered`.

    `taken` is the square of a pawn that this captures en passant. All three may be NO_SQUARE.
    """
    for jump in range(JUMPS, JUMPS + 8):
        other = TARGETS[square, jump]
        if other != NO_SQUARE and other != entered and state.board[other] == -KNIGHT:
            return True
    for direction in range(8):
        for distance in range(7):
            other = TARGETS[square, 7 * direction + distance]
            if (other == NO_SQUARE) | (other == entered):
                break
            piece = -state.board[other]
            if piece == 0 or (other == left) | (other == taken):
                continue
            ahead = (direction == AHEAD_RIGHT) | (direction == AHEAD_LEFT)
            adjacent = distance == 0 and (piece == KING or (piece == PAWN and ahead))
            if adjacent or piece == QUEEN or piece == (BISHOP if direction % 2 else ROOK):
                return True
            break
    return False


@rule
def is_pinned(state: State, square: int) -> bool:
    """Return whether a piece alone shields its king from an attacker. The king is not in check."""
    direction = DIRECTION_BETWEEN[state.kings[0], square]
    for distance in range(0 if direction == NO_SQUARE else 7):
        other = TARGETS[state.kings[0], 7 * direction + distance]
        if other == NO_SQUARE:
            break
        if other != square and state.board[other]:
            return -state.board[other] in (QUEEN, BISHOP if direction % 2 else ROOK)
    return False


@rule
def is_special_allowed(state: State, piece: int, origin: int, plane: int, target: int) -> bool:
    """Return whether a move meets the extra conditions on pawn moves and on castling."""
    if piece == PAWN:
        if plane // 7 != AHEAD:
            return bool(state.board[target] < 0 or target == state.passant)
        return bool(state.board[target] == 0 and (plane % 7 == 0 or origin // 8 == 1))
    if piece == KING and plane % 7:
        long = target < origin
        clear = state.board[target] == 0 and not (long and state.board[1])
        return bool(state.castling[0, int(long)] and clear and not state.check)
    return True


@rule
def list_moves(state: State, wanted: int) -> int:
    """Put legal actions in `state.listed` until it has `wanted` or more, and return how many."""
    count = 0
    for origin in range(64):
        piece = state.board[origin]
        if piece <= 0:
            continue
        may_expose_king = state.check != 0 or piece == KING or is_pinned(state, origin)
        for ray in range(RAY_COUNTS[piece]):
            for plane in range(RAYS[piece, ray, 0], RAYS[piece, ray, 0] + RAYS[piece, ray, 1]):
                target = TARGETS[origin, plane]
                if target == NO_SQUARE or state.board[target] > 0:
                    break
                if not is_special_allowed(state, piece, origin, plane, target):
                    break
                taken = target - 8 if piece == PAWN and target == state.passant else NO_SQUARE
                king = target if piece == KING else state.kings[0]
                if (may_expose_king or taken != NO_SQUARE) and is_attacked(
                    state, king, origin, target, taken
                ):
                    if piece == KING:
                        break  # it may not castle through check
                else:
                    state.listed[count] = PLANES * origin + plane
                    count += 1
                    for underpromotion in range(3 if piece == PAWN and target >= 56 else 0):
                        promotion = PROMOTIONS + 3 * underpromotion + int(target) - origin - 7
                        state.listed[count] = PLANES * origin + promotion
                        count += 1
                    if count >= wanted:
                        return count
                if state.board[target] < 0:
                    break
    return count


@rule
def can_take_en_passant(state: State, square: int) -> bool:
    """Return whether a pawn may legally take on this square. Only then does the square count."""
    for file in range(max(square % 8 - 1, 0), min(square % 8 + 2, 8)):
        origin = 32 + file
        if state.board[origin] == PAWN and not is_attacked(
            state, state.kings[0], origin, square, square - 8
        ):
            return True
    return False
