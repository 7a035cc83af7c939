"""Turns constant lists, sets, dicts and enums into the numbers, tuples and arrays that compile."""

import enum
import math
from collections.abc import Mapping, Set
from itertools import accumulate, chain
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.parts import ActionTable

MAX_TUPLES = 64  # in a table that stays a tuple; a longer one would be slow to compile
MAX_DENSE = 1 << 16  # entries of a table that is indexed by its keys


class UnsupportedError(Exception):
    """Something cannot be compiled. Its arguments are the cause and a rewrite that works."""


def is_container(value: Any) -> bool:
    """Return whether a constant is a collection that Numba would not take as it is."""
    if isinstance(value, type):
        return issubclass(value, enum.IntEnum)
    if type(value) is tuple or hasattr(value, "_fields"):
        return any(is_container(each) or isinstance(each, enum.IntEnum) for each in value)
    return isinstance(value, list | Set | Mapping | ActionTable)


def is_ragged(value: Any) -> bool:
    """Return whether a constant holds collections of different lengths, or sets."""
    rows = list(value)
    if not rows or not all(isinstance(row, list | tuple | Set) for row in rows):
        return False
    return len(set(map(len, rows))) > 1 or not rows[0]


def converted(value: Any) -> Any:
    """Return a constant in a form that compiles. A set keeps Python's order; a dict gives keys."""
    if isinstance(value, enum.IntEnum):
        return int(value)
    if not is_container(value):
        return value
    if type(value) is tuple or hasattr(value, "_fields"):
        return _tuple_like(value, list(map(converted, value)))
    return table_of(list(value))


def table_of(items: list[Any]) -> Any:
    """Return items of one kind as a tuple or an array, which a variable can index."""
    if is_ragged(items):
        raise UnsupportedError(
            "it uses a table whose rows differ in length, other than by indexing it",
            "Take one row at a time, as in `for i in range(len(TABLE)): row = TABLE[i]`.",
        )
    if any(isinstance(each, Mapping) for each in items):
        raise UnsupportedError(
            "it uses a constant that holds dicts",
            "Use named tuples for them, or one dict with tuples as its keys: TABLE[a, b].",
        )
    items = list(map(converted, items))
    if all(isinstance(each, enum.Enum) for each in items) and items:
        return tuple(items)
    try:
        array = np.array(items, None if items else np.int64)
    except ValueError:  # tuples that hold tuples and numbers side by side
        return tuple(items)
    if array.dtype.kind not in "biuf":
        raise UnsupportedError(
            "it uses a constant that holds text, None or objects",
            "Use an IntEnum for names, -1 for None, and a NamedTuple of numbers for an object.",
        )
    if not (items and all(isinstance(each, tuple) for each in items)):
        return array
    if len(items) > MAX_TUPLES and not hasattr(items[0], "_fields"):
        return array
    columns = map(_of_one_type, zip(*items, strict=True))
    return tuple(_tuple_like(items[0], row) for row in zip(*columns, strict=True))


def _of_one_type(column: tuple[Any, ...]) -> Any:
    """Return a column of numbers in their common type, and any other column as it is."""
    array = np.array(column)
    return array.tolist() if array.ndim == 1 else column


def ragged_table(rows: list[Any]) -> tuple[Any, Array]:
    """Return the items of all the rows as an array, and where each row starts [rows + 1]."""
    items = np.array(table_of(list(chain.from_iterable(rows))))
    return items, np.array([0, *accumulate(map(len, rows))])


def dense_index(keys: list[Any]) -> tuple[Array, Array, Array] | None:
    """Return each key's place in a table, with the lowest key and the sizes of that table's axes.

    It is None unless the keys are whole numbers or tuples of those, and lie close together.
    """
    array = np.array(table_of(keys))
    if not keys or array.dtype.kind not in "bi" or array.ndim > 2:
        return None
    array = array.reshape(len(keys), -1).astype(np.int64)
    lows, highs = array.min(axis=0).tolist(), array.max(axis=0).tolist()
    sizes = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
    if math.prod(sizes) > MAX_DENSE:
        return None
    places = np.full(sizes, -1, np.int32)
    places[*(array - lows).T[:, ::-1]] = np.arange(len(keys))[::-1]  # the first of equal keys wins
    return places.ravel(), np.array(lows), np.array(sizes)


def _tuple_like(model: Any, items: Any) -> Any:
    return type(model)(*items) if hasattr(model, "_fields") else tuple(items)
