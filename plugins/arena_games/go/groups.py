"""Groups of stones, on a board with a rim, so that every point has four neighbours.

A group is a ring of stones, named by its head. It counts a liberty once for each of its stones
that touches it, which can be kept up to date move by move. With that count it keeps the sum of the
liberties' points, and of their squares: they are all one point just when they have no variance.
"""

from typing import Any

import numpy as np

from arena import State, rule

EMPTY, RIM = 0, 3  # between them, a stone is 1 + its seat
SUM_AT, SQUARES_AT = 12, 32  # the three sums share one integer


def group_fields(points: int) -> list[tuple[str, Any, tuple[int]]]:
    """The part of a state that these rules use. Point 0 heads all that is no stone."""
    links = [(name, np.uint16, (points,)) for name in ("heads", "nexts", "sizes")]
    return [("liberties", np.int64, (points,)), *links, ("board", np.int8, (points,))]


@rule
def as_liberty(point: int) -> int:
    return 1 + (int(point) << SUM_AT) + (int(point) * int(point) << SQUARES_AT)


@rule
def in_atari(liberties: int) -> bool:
    count, total = liberties & (1 << SUM_AT) - 1, (liberties & (1 << SQUARES_AT) - 1) >> SUM_AT
    return count * (liberties >> SQUARES_AT) == total * total


@rule
def place(state: State, point: int, stone: int, width: int) -> None:
    """Add a stone, and join it to its friends. Nothing is captured yet."""
    state.board[point], state.heads[point], state.nexts[point] = stone, point, point
    state.sizes[point], state.liberties[point] = 1, 0
    for offset in (-width, -1, 1, width):
        state.liberties[point] += (state.board[point + offset] == EMPTY) * as_liberty(
            point + offset
        )
        state.liberties[state.heads[point + offset]] -= as_liberty(point)
    for offset in (-width, -1, 1, width):
        kept, lost = state.heads[point + offset], state.heads[point]
        if state.board[point + offset] == stone and kept != lost:
            if state.sizes[kept] < state.sizes[lost]:
                kept, lost = lost, kept
            state.sizes[kept] += state.sizes[lost]
            state.liberties[kept] += state.liberties[lost]
            member = lost
            for _ in range(state.sizes[lost]):
                state.heads[member], member = kept, state.nexts[member]
            state.nexts[kept], state.nexts[lost] = state.nexts[lost], state.nexts[kept]
    state.liberties[0] = 0


@rule
def remove(state: State, head: int, width: int) -> None:
    """Take a group off the board."""
    member = head
    for _ in range(state.sizes[head]):
        state.board[member], state.heads[member] = EMPTY, 0
        for offset in (-width, -1, 1, width):
            state.liberties[state.heads[member + offset]] += as_liberty(member)
        member = state.nexts[member]
    state.liberties[0] = 0
