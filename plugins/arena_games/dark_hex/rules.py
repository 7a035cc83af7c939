"""Dark Hex. Action `size * row + column` tries a cell.

Seat 0 joins the top row to the bottom one, and seat 1 the left column to the right one.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Game, rule
from arena_games.boards import cell_names
from arena_games.phantoms import phantom_game


def dark_hex(*, size: Annotated[int, Field(ge=2, le=7)] = 3, abrupt: bool = False) -> Game:
    """Hex with the other's stones hidden. With `abrupt`, running into one ends a turn.

    A seat sees its own stones and those that it has found; the order of its tries; and its seat.
    """
    top, left = (1 << size) - 1, sum(1 << size * row for row in range(size))
    bottom, right = top << size * (size - 1), left << size - 1

    @rule
    def wins(stones: Any, seat: int) -> bool:
        """Flood the seat's stones from its first edge, and see whether that reaches the other."""
        reached, before = stones & (left if seat else top), np.int64(0)
        while reached != before:
            before, rightwards, leftwards = reached, reached & ~right, reached & ~left
            reached |= reached << size | reached >> size
            reached |= rightwards << 1 | rightwards >> size - 1
            reached |= leftwards >> 1 | leftwards << size - 1
            reached &= stones
        return bool(reached & (right if seat else bottom))

    view = "arena_games.dark_hex.view:DarkBoard"
    names = cell_names(size)
    return phantom_game("dark_hex", size, wins, abrupt=abrupt, view=view, action_names=names)
