"""Views that let plain Python read records and arrays the way compiled code does."""

from typing import Any

import numpy as np


def interpreted(value: Any) -> Any:
    """Wrap a value so that fields are attributes, and small integers widen as in Numba."""
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.integer) and value.itemsize < 8:
        return np.int64(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(interpreted, value))
    return value


def _plain(value: Any) -> Any:
    return value._record if isinstance(value, _Record) else value


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return interpreted(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _plain(value))

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


class _Record:
    # np.record would not do: its methods hide fields with names such as `round` and `size`.
    def __init__(self, record: np.void) -> None:
        self.__dict__["_record"] = record

    def __getattr__(self, name: str) -> Any:
        return interpreted(self._record[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = _plain(value)

    __getitem__ = __getattr__
    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return repr({name: self._record[name].tolist() for name in self._record.dtype.names})
