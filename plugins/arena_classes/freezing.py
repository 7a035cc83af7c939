"""Copies of an object, as bytes that last no longer than a search. They are never stored.

Pickle does the work, several times quicker than `copy.deepcopy`. Classes, functions and enums go by
name. Generators are swapped for the stream, or a copy would know the future.
"""

import enum
import io
import pickle
import pkgutil
import random
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from arena_classes.chance import SHARED, Chance


def constant(name: str) -> Any:
    """Stand, in a frozen object, for the lookup of something that is shared and not copied."""
    raise NotImplementedError


class Freezer:
    """Freezes and thaws the objects of one game.

    Attributes:
        obstacle: Why copies cannot be played on, if some field has shown that.
        has_generator: Whether a game keeps a generator in its fields.
    """

    def __init__(self, chance: Chance) -> None:
        self.obstacle, self.has_generator = "", False
        generators = SHARED, chance.generator, np.random.rand.__self__  # type: ignore[attr-defined]
        self._constants: dict[str, Any] = {type(each).__name__: each for each in generators}
        self._copied: dict[type, bool] = {}
        self._pickler = type("Pickler", (pickle.Pickler,), {"reducer_override": self._reduce})
        self._unpickler = type("Unpickler", (pickle.Unpickler,), {"find_class": self._find})

    def freeze(self, value: Any) -> bytes:
        """Return a value as bytes."""
        self._pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
        return file.getvalue()

    def thaw(self, frozen: bytes) -> Any:
        """Return a new value from what `freeze` gave, here or in one of this process's workers."""
        return self._unpickler(io.BytesIO(frozen)).load()

    def copy(self, value: Any) -> Any:
        """Return an independent copy of a value."""
        return self.thaw(self.freeze(value))

    def _reduce(self, value: Any) -> Any:
        if value is constant or self._copied.get(type(value)) or not (name := self._name(value)):
            return NotImplemented
        self._constants.setdefault(name, value)
        return constant, (name,)

    def _name(self, value: Any) -> str:
        """Return the name of a value that is shared, or "" for one that is copied."""
        kind = type(value)
        if isinstance(value, enum.Enum) and not isinstance(value, enum.Flag):
            return f"{kind.__module__}:{kind.__qualname__}.{value.name}"
        if isinstance(value, FunctionType) and "<" in value.__qualname__:
            if value.__closure__ and "<locals>." in value.__qualname__:
                self.obstacle = f"a field holds the function `{value.__qualname__}`, a closure"
            return f"{value.__module__}:{value.__qualname__}:{value.__code__.co_firstlineno}"
        if isinstance(value, type | FunctionType):
            return f"{value.__module__}:{value.__qualname__}"
        if isinstance(value, ModuleType):
            return f"{value.__name__}:"
        for generator in (random.Random, np.random.Generator, np.random.RandomState):
            if isinstance(value, generator):
                self.has_generator = True
                return generator.__name__
        if kind not in self._copied:
            self._copied[kind] = _can_pickle(value)
        if self._copied[kind]:
            return ""
        self.obstacle = f"a field holds a {kind.__name__}, which cannot be copied"
        return f"{kind.__module__}:{kind.__qualname__}:"

    def _find(self, module: str, name: str) -> Any:
        return self._constant if module == __name__ else pkgutil.resolve_name(f"{module}:{name}")

    def _constant(self, name: str) -> Any:
        if name not in self._constants:  # a worker met it first
            self._constants[name] = pkgutil.resolve_name(name)
        return self._constants[name]


def _can_pickle(value: Any) -> bool:
    try:
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except TypeError:
        return False
    return True
