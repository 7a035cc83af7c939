"""Views that let plain Python read records and arrays the way compiled code does."""

from typing import Any

import numpy as np

NARROW = frozenset((np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32))


def interpreted(value: Any) -> Any:
    """Wrap a value so that fields are attributes, and small integers widen as in Numba."""
    if type(value) in NARROW:
        return np.int64(value)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.ndarray):
        return value if type(value) is _Array else value.view(_Array)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(interpreted, value))
    return value


def _plain(value: Any) -> Any:
    return value._record if isinstance(value, _Record) else value


_get_item, _set_item = np.ndarray.__getitem__, np.ndarray.__setitem__  # quicker than `super()`


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return interpreted(_get_item(self, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        _set_item(self, index, _plain(value))

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


class _Record:
    # np.record would not do: its methods hide fields with names such as `round` and `size`.
    def __init__(self, record: np.void) -> None:
        self.__dict__["_record"] = record

    def __getattr__(self, name: str) -> Any:
        value = interpreted(self._record[name])
        if isinstance(value, _Array | _Record):  # a view stays right, so it is made only once
            self.__dict__[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = _plain(value)

    __getitem__ = __getattr__
    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return repr({name: self._record[name].tolist() for name in self._record.dtype.names})
