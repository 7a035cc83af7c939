"""Hex. Action `size * row + column` places a stone, and `size * size` is the swap.

Seat 0 joins the top row to the bottom one, and seat 1 the left column to the right one.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, Symmetry, rivals, rule
from arena_games.boards import cell_names, dihedral_cells, symmetry

NEIGHBOURS = (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)
FIRST_EDGE, LAST_EDGE, BOTH_EDGES = 1, 2, 3


@rule
def group_of(state: State, cell: int) -> Any:
    """Return the root of a stone's group, in a union-find forest."""
    while state.parents[cell] != cell:
        cell = state.parents[cell]
    return cell


@rule
def reset(state: State, rng: Rng) -> None:
    """The board starts empty."""


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.result, -state.result


def symmetries(size: int, swap: bool) -> tuple[Symmetry, ...]:
    """Return the half turn, and the two diagonal mirrors, which exchange the seats' goals."""
    turned, *mirrored = (symmetry(cells, 3, swap) for cells in dihedral_cells(size)[2::2])
    for each in mirrored:
        each.features[[-3, -2]] = each.features[[-2, -3]]
    return turned, *mirrored


def hex(*, size: Annotated[int, Field(ge=2, le=26)] = 11, swap: bool = False) -> Game:
    """Joining your two edges wins. With `swap`, seat 1 may take the first stone over, mirrored.

    A seat sees its own stones and its opponent's; which seat it is; and whether it may swap.
    """
    cells = size * size

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        for cell in range(cells):
            mask[cell] = 1 ^ state.stones[0, cell] ^ state.stones[1, cell]
        if swap:
            mask[cells] = state.moves == 1

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        seat = state.moves % 2
        cell = actions[seat]
        if cell == cells:
            state.stones[0, state.last] = 0
            cell = state.last % size * size + state.last // size
        row, column = cell // size, cell % size
        along = column if seat else row
        edges = FIRST_EDGE * (along == 0) + LAST_EDGE * (along == size - 1)
        state.stones[seat, cell], state.parents[cell], state.last = 1, cell, cell
        for down, right in NEIGHBOURS:
            beside = cell + down * size + right
            if 0 <= row + down < size and 0 <= column + right < size and state.stones[seat, beside]:
                root = group_of(state, beside)
                edges |= state.edges[root] * (root != cell)
                state.parents[root] = state.parents[beside] = cell
        state.edges[cell] = edges
        state.moves += 1
        if edges != BOTH_EDGES:
            return False
        state.result = 1 - 2 * seat
        outcome(state, rewards)
        return True

    @rule
    def observe(state: State, seat: int, out: Any) -> None:
        for plane in range(2):
            for row in range(size):
                for column in range(size):
                    out.stones[plane, row, column] = state.stones[seat ^ plane, size * row + column]
        out.flags[seat] = 1
        out.flags[2] = swap and state.moves == 1

    return Game(
        spec=Spec(
            name="hex",
            seats=rivals(2),
            observation=np.dtype([("stones", "u1", (2, size, size)), ("flags", "u1", (3,))]),
            observation_range=(0, 1),
            actions=Discrete(cells + swap),
            step_limit=cells + swap,
            symmetries=symmetries(size, swap),
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("moves", "last", "result")),
                ("parents", np.int16, (cells,)),
                ("stones", np.uint8, (2, cells)),
                ("edges", np.uint8, (cells,)),  # at a root: those that its group touches
            ]
        ),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=(*cell_names(size), *["swap"] * swap),
        view="arena_games.hex.view:Board",
    )
