"""Groups of stones, on a board with a rim, so that every point has four neighbours.

A group is a ring of stones, named by its head. It counts a liberty once for each of its stones
that touches it, which can be kept up to date move by move.
"""

from typing import Any

import numpy as np

from arena import State, rule

EMPTY, RIM = 0, 3  # between them, a stone is 1 + its seat


def group_fields(points: int) -> list[tuple[str, Any, tuple[int]]]:
    """The part of a state that these rules use."""
    counts = [(name, np.int16, (points,)) for name in ("heads", "nexts", "liberties", "sizes")]
    return [*counts, ("board", np.int8, (points,))]


@rule
def touches(state: State, point: int, head: int, width: int) -> int:
    """How many of a group's liberties an empty point is. If that is all, the group is in atari."""
    count = 0
    for offset in (-width, -1, 1, width):
        count += state.heads[point + offset] == head
    return count


@rule
def place(state: State, point: int, stone: int, width: int) -> None:
    """Add a stone, and join it to its friends. Nothing is captured yet."""
    state.board[point], state.heads[point], state.nexts[point] = stone, point, point
    state.sizes[point], state.liberties[point] = 1, 0
    for offset in (-width, -1, 1, width):
        state.liberties[point] += state.board[point + offset] == EMPTY
        state.liberties[state.heads[point + offset]] -= 1  # point 0 heads all that is no stone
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
            state.liberties[state.heads[member + offset]] += 1
        member = state.nexts[member]
    state.liberties[0] = 0
