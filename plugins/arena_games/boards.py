"""What games on square boards share."""

import numpy as np

from arena import Array, Symmetry

FILES = "abcdefghijklmnopqrstuvwxyz"


def turns(size: int) -> list[Array]:
    """The cells of a board under its eight symmetries: four quarter turns, then their mirrors."""
    cells = np.arange(size * size).reshape(size, size)
    return [np.rot90(side, quarters).ravel() for side in (cells, cells.T) for quarters in range(4)]


def symmetry(cells: Array, flags: int, other_actions: int) -> Symmetry:
    """For two planes followed by some flags, and an action for each cell followed by others."""
    count = len(cells)
    return Symmetry(
        features=np.r_[cells, count + cells, 2 * count + np.arange(flags)],
        actions=np.r_[cells, count + np.arange(other_actions)],
    )


def cell_names(size: int, files: str = FILES) -> list[str]:
    """Row by row: a1, b1 and so on."""
    return [f"{files[column]}{row + 1}" for row in range(size) for column in range(size)]
