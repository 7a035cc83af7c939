"""Groups of stones and their liberties, on a board with a rim, so every point has four neighbours.

A group is a circular list of stones, named by its head. It counts pseudo-liberties: a liberty
counts once for each stone that touches it, which is easy to keep up to date. It also keeps the sum
of those points' numbers, and of their squares. The group is in atari exactly when they are all one
point, which is when their variance is zero.
"""

from typing import Any

import numpy as np

from arena import State, rule

EMPTY, RIM = 0, 3  # between them, a stone is 1 + its seat
SUM_AT, SQUARES_AT = 12, 32  # the three sums share one integer


def group_fields(points: int) -> list[tuple[str, Any, tuple[int]]]:
    """Return the state's fields for groups. Point 0 is the head of every point with no stone."""
    links = [(name, np.uint16, (points,)) for name in ("heads", "nexts", "sizes")]
    return [("liberties", np.int64, (points,)), *links, ("board", np.int8, (points,))]


@rule
def as_liberty(point: int) -> int:
    """Return what one liberty adds to a group's packed count, sum and sum of squares."""
    return 1 + (int(point) << SUM_AT) + (int(point) * int(point) << SQUARES_AT)


@rule
def in_atari(liberties: int) -> bool:
    count, total = liberties & (1 << SUM_AT) - 1, (liberties & (1 << SQUARES_AT) - 1) >> SUM_AT
    return count * (liberties >> SQUARES_AT) == total * total


@rule
def place_stone(state: State, point: int, stone: int, width: int) -> None:
    """Add a stone, and join it to its colour's groups beside it. Nothing is captured yet."""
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
def remove_group(state: State, head: int, width: int) -> None:
    """Take a group off the board."""
    member = head
    for _ in range(state.sizes[head]):
        state.board[member], state.heads[member] = EMPTY, 0
        for offset in (-width, -1, 1, width):
            state.liberties[state.heads[member + offset]] += as_liberty(member)
        member = state.nexts[member]
    state.liberties[0] = 0
