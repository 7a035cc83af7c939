"""Symmetries and cell names for games on square boards."""

import numpy as np

from arena import Array, Symmetry

FILES = "abcdefghijklmnopqrstuvwxyz"


def dihedral_cells(size: int) -> list[Array]:
    """Return the order of the cells under each of the square's eight symmetries.

    The four quarter turns come first, then their mirror images.
    """
    cells = np.arange(size * size).reshape(size, size)
    return [np.rot90(side, quarters).ravel() for side in (cells, cells.T) for quarters in range(4)]


def symmetry(cells: Array, flags: int, other_actions: int, planes: int = 2) -> Symmetry:
    """Return the `Symmetry` that puts a board's cells in this order.

    The observation must be `planes` planes followed by `flags` other features. The actions must be
    one for each cell followed by `other_actions` more.
    """
    count = len(cells)
    on_planes = (count * np.arange(planes)[:, None] + cells).ravel()
    return Symmetry(
        features=np.r_[on_planes, planes * count + np.arange(flags)],
        actions=np.r_[cells, count + np.arange(other_actions)],
    )


def cell_names(size: int, files: str = FILES) -> list[str]:
    """Return the names of the cells, row by row: a1, b1 and so on."""
    return [f"{files[column]}{row + 1}" for row in range(size) for column in range(size)]
