"""Go's longer observation, which shows what a small network is slow to work out for itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena import Array, State, rule
from arena_games.go.groups import EMPTY, RIM

# The planes after the seat's stones and its opponent's. Each colour has three of liberties.
LIBERTIES, MOST_LIBERTIES, FORBIDDEN, LAST_MOVE, PLANES = 2, 3, 8, 9, 11
# The flags after the seat and the pass. Komi flag k says that the seat gets more than 2k - 15.
AHEAD, KOMI, KOMI_FLAGS, FLAGS = 3, 4, 16, 20


@rule
def count_liberties(state: State, width: int) -> None:
    """Write each group's number of liberties to `state.queue`, at its head."""
    heads, counts = state.heads, state.queue
    for point in range(len(counts)):
        counts[point] = 0
    for point in range(width + 1, len(counts) - width - 1):
        if state.board[point] == EMPTY:
            south, west = heads[point - width], heads[point - 1]
            east, north = heads[point + 1], heads[point + width]
            counts[south] += 1
            counts[west] += west != south
            counts[east] += (east != south) & (east != west)
            counts[north] += (north != south) & (north != west) & (north != east)


def with_features(
    observe: Callable[[State, int, Any], None],
    legal: Callable[[State, int, Array], None],
    area_lead: Callable[[State], int],
    size: int,
) -> Callable[[State, int, Any], None]:
    """Return a rule that writes what `observe` does, and then the features."""
    cells, width = size * size, size + 1

    @rule
    def observe_features(state: State, seat: int, out: Any) -> None:
        observe(state, seat, out)
        sign = 1 - 2 * seat
        out.flags[AHEAD] = sign * (area_lead(state) - state.komi) > 0
        for flag in range(KOMI_FLAGS):
            out.flags[KOMI + flag] = -sign * state.komi > 2 * flag + 1 - KOMI_FLAGS

        allowed = state.reached
        for cell in range(cells):
            allowed[cell] = False
        legal(state, state.moves % 2, allowed)
        count_liberties(state, width)
        for row in range(size):
            for column in range(size):
                point = (row + 1) * width + column + 1
                stone, liberties = state.board[point], state.queue[state.heads[point]]
                out.stones[FORBIDDEN, row, column] = (stone == EMPTY) > allowed[row * size + column]
                if EMPTY < stone < RIM and liberties <= MOST_LIBERTIES:
                    first = LIBERTIES + MOST_LIBERTIES * (stone != 1 + seat)
                    out.stones[first + np.int64(liberties) - 1, row, column] = 1
        for ago in range(min(PLANES - LAST_MOVE, state.moves)):
            cell = state.played[state.moves - 1 - ago]
            if cell < cells:
                out.stones[LAST_MOVE + ago, cell // size, cell % size] = 1

    return observe_features
