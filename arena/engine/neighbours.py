"""A neighbour grid for rules, so that finding who is near costs the same in a crowd of any size.

It is a spatial hash (Teschner et al., 2003): the plane is cut into square cells, and each cell's
points are linked in one of a fixed number of buckets. So the world needs no bounds.
"""

import math
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.layout import Record
from arena.errors import ArenaError, type_checked

MAX_POINTS = 1 << 20
POINT = np.dtype(
    [("x", "f4"), ("y", "f4"), ("column", "i4"), ("row", "i4"), ("next", "i4")], align=True
)


@type_checked
def neighbour_grid(capacity: int) -> Any:
    """Return an empty grid for up to `capacity` points, as the default of a state's field.

    In a state that is a dtype, the field's type is the grid's `dtype`.
    """
    if not 1 <= capacity <= MAX_POINTS:
        raise ArenaError(f"A neighbour grid holds 1 to {MAX_POINTS:,} points, not {capacity:,}.")
    buckets = 2 << (capacity - 1).bit_length()
    # Links count from 1, so that a grid of zeros is empty.
    fields = [("per_unit", "f8"), ("heads", "i4", (buckets,)), ("points", POINT, (capacity,))]
    return np.zeros((), np.dtype(fields, align=True))[()]


@rule
def bucket_of(grid: Record, column: int, row: int) -> Any:
    return (column + row * 40_503) & (len(grid.heads) - 1)


@rule
def fill_grid(grid: Record, xs: Array, ys: Array, present: Array, cell: float) -> None:
    """Put each point `(xs[i], ys[i])` in the grid if `present[i]` is above 0, in place of the old.

    `cell` is the side of a cell. Searches are quickest if it is about their radius.
    """
    if len(xs) > len(grid.points) or cell <= 0:
        raise IndexError("a grid needs room for every point, and cells of a size above 0")
    grid.per_unit = 1 / cell
    for bucket in range(len(grid.heads)):
        grid.heads[bucket] = 0
    for index in range(len(xs)):
        if present[index] > 0:
            point = grid.points[index]
            point.x, point.y = xs[index], ys[index]
            point.column = math.floor(point.x * grid.per_unit)
            point.row = math.floor(point.y * grid.per_unit)
            bucket = bucket_of(grid, point.column, point.row)
            point.next, grid.heads[bucket] = grid.heads[bucket], index + 1


@rule
def squared_distance(point: Record, x: float, y: float) -> float:
    across, down = np.float64(point.x) - x, np.float64(point.y) - y
    return float(across * across + down * down)


@rule
def insert_by_distance(grid: Record, x: float, y: float, found: Array, at: int, index: int) -> None:
    """Insert a point among the first `at` that are found. If they fill `found`, the last drops."""
    own = squared_distance(grid.points[index], x, y)
    while at > 0:
        other = squared_distance(grid.points[found[at - 1]], x, y)
        if other < own or (other == own and found[at - 1] < index):
            break
        if at < len(found):
            found[at] = found[at - 1]
        at -= 1
    if at < len(found):
        found[at] = index


@rule
def find_neighbours(grid: Record, x: float, y: float, radius: float, found: Array) -> int:
    """Write the indices of the points within `radius` of `(x, y)` to `found`, and count them.

    The nearest come first, and of equals the lowest index. If more are near than `found` holds,
    it gets the nearest. A point at `(x, y)` itself is among them.
    """
    count, per_unit = 0, grid.per_unit
    left, right = math.floor((x - radius) * per_unit), math.floor((x + radius) * per_unit)
    top, bottom = math.floor((y - radius) * per_unit), math.floor((y + radius) * per_unit)
    for row in range(int(top), int(bottom) + 1):
        for column in range(int(left), int(right) + 1):
            link = grid.heads[bucket_of(grid, column, row)]
            while link:
                point = grid.points[link - 1]
                in_cell = point.column == column and point.row == row
                if in_cell and squared_distance(point, x, y) <= radius * radius:
                    insert_by_distance(grid, x, y, found, count, link - 1)
                    count = min(count + 1, len(found))
                link = point.next
    return count
