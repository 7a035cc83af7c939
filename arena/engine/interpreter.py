"""Views that let plain Python read records and arrays the way compiled code does."""

from collections.abc import MutableSequence
from typing import Any

import numpy as np

from arena.contracts.parts import ITEMS, LENGTH

NARROW = frozenset((np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32))


def interpreted(value: Any) -> Any:
    """Wrap a value so that fields are attributes, and small integers widen as in Numba."""
    if type(value) in NARROW:
        return np.int64(value)
    if isinstance(value, np.void):
        return _List(value) if LENGTH in (value.dtype.names or ()) else _Record(value)
    if isinstance(value, np.ndarray):
        return value if type(value) is _Array else value.view(_Array)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(interpreted, value))
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, _List):
        return list(value)
    return value._record if isinstance(value, _Record) else value


_get_item, _set_item = np.ndarray.__getitem__, np.ndarray.__setitem__  # quicker than `super()`


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return interpreted(_get_item(self, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.dtype.names and LENGTH in self.dtype.names:
            self[index][:] = value
        else:
            _set_item(self, index, _plain(value))

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


class _Record:
    # np.record would not do: its methods hide fields with names such as `round` and `size`.
    def __init__(self, record: np.void) -> None:
        self.__dict__["_record"] = record

    def __getattr__(self, name: str) -> Any:
        value = interpreted(self._record[name])
        if isinstance(
            value, _Array | _Record | _List
        ):  # a view stays right, so it is made only once
            self.__dict__[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if LENGTH in (self._record.dtype[name].names or ()):
            getattr(self, name)[:] = value
        else:
            self._record[name] = _plain(value)

    __getitem__ = __getattr__
    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return repr({name: plain_data(self[name]) for name in self._record.dtype.names})


class _List(MutableSequence[Any]):
    """A state's `BoundedList`."""

    def __init__(self, record: np.void) -> None:
        self._record = record

    def _items(self) -> Any:
        return self._record[ITEMS][: len(self)].view(_Array)

    def _replace(self, items: list[Any]) -> None:
        room = self._record[ITEMS]
        if len(items) > len(room):
            raise IndexError(f"the list is full, with {len(room)} items")
        room[: len(items)], room[len(items) :], self._record[LENGTH] = items, 0, len(items)

    def __len__(self) -> int:
        return int(self._record[LENGTH])

    def __getitem__(self, index: Any) -> Any:
        return self._items()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if index == slice(None) and np.ndim(value):
            self._replace(list(value))
        else:
            self._items()[index] = value

    def __delitem__(self, index: Any) -> None:
        del (items := list(self))[index]
        self._replace(items)

    def insert(self, index: int, value: Any) -> None:
        (items := list(self)).insert(index, value)
        self._replace(items)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._replace(sorted(self, key=key, reverse=reverse))

    def copy(self) -> list[Any]:
        return list(self)

    def __eq__(self, other: Any) -> bool:
        return list(self) == list(other)

    def __repr__(self) -> str:
        return repr(plain_data(self))


def plain_data(value: Any) -> Any:
    """Return an interpreted value as Python's own numbers, lists and dicts."""
    if isinstance(value, _Record):
        return {name: plain_data(value[name]) for name in value._record.dtype.names}
    if isinstance(value, _List | np.ndarray):
        return list(map(plain_data, value))
    return value.item() if isinstance(value, np.generic) else value
