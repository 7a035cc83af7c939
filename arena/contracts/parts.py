"""What a compiled game is built from: a dataclass as its state, lists, moves and observed parts."""

import dataclasses
import enum
import re
from collections.abc import Hashable, Iterable
from typing import Any, Self, SupportsIndex, get_type_hints

import numpy as np

from arena.errors import ArenaError, type_checked

LENGTH, ITEMS = "list_length", "list_items"  # the fields of the record that holds a list
LOCAL_CAPACITY = 512  # of a rule's own list or array, unless its size is written out
INITIAL = "initial"  # the key, in a state's metadata, of the record that `reset` starts from


class BoundedList(list[Any]):
    """A list of numbers with room for `capacity` of them, which rules can grow and shrink.

    As the default of a field, it gives a dataclass state a list. In a rule, it makes a local list
    with more room than the usual 512.

    Args:
        capacity: The most items that it can hold. One more raises `IndexError`.
        dtype: The type of an item: `int`, `float`, or one of NumPy's, such as `np.int8`.
    """

    def __init__(self, capacity: int, dtype: Any = int) -> None:
        if not isinstance(capacity, int | np.integer) or capacity < 1:
            raise ArenaError(f"BoundedList: `capacity` must be 1 or more, not {capacity!r:.80}.")
        if dtype not in (int, float) and dtype not in np.sctypeDict.values():
            raise ArenaError(f"BoundedList: `dtype` must be a type of number, not {dtype!r:.80}.")
        self.capacity, self.dtype = capacity, dtype

    def append(self, item: Any) -> None:
        self.insert(len(self), item)

    def extend(self, items: Iterable[Any]) -> None:
        for item in list(items):
            self.append(item)

    def insert(self, index: SupportsIndex, item: Any) -> None:
        if len(self) >= self.capacity:
            raise IndexError(f"the list is full, with {self.capacity} items")
        super().insert(index, item)


class ActionTable(tuple[Any, ...]):
    """Numbers a game's moves. It is a tuple of them, which rules can use as a constant.

    `table[action]` is a move, `table.index(move)` is its action, and `len(table)` is their number.
    In compiled rules a move is a number or a tuple of numbers, and `index` takes constant time.

    Args:
        moves: Each move once.
    """

    def __new__(cls, moves: Iterable[Hashable]) -> Self:
        try:
            table = super().__new__(cls, moves)
            distinct = len({(type(move), move) for move in table})
        except TypeError as error:
            raise ArenaError(f"ActionTable: `moves` must be hashable values ({error}).") from error
        if distinct < len(table):
            twice = next(move for at, move in enumerate(table) if move in table[:at])
            raise ArenaError(f"ActionTable: the move {twice!r:.80} is listed twice.")
        return table

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each move, such as `wall,3,4` or `Move(GUARD,1)`, for `Game.action_names`."""
        return tuple(re.sub(r"^\((.+)\)$", r"\1", _name_of(move)) for move in self)


def _name_of(move: Any) -> str:
    """Name a value by its contents, so that the name is the same in every process."""
    if isinstance(move, enum.Enum):
        return str(move.name)
    if isinstance(move, np.generic):
        move = move.item()
    if isinstance(move, str):
        return move if re.fullmatch(r"[^\s,()]+", move) else repr(move)
    if isinstance(move, frozenset):
        return "{" + ",".join(sorted(map(_name_of, move))) + "}"
    if isinstance(move, tuple):
        parts = list(move)
    elif dataclasses.is_dataclass(move):
        parts = [getattr(move, each.name) for each in dataclasses.fields(move) if each.compare]
    elif repr(move) == object.__repr__(move):  # which would give its address
        slots = getattr(move, "__slots__", None)
        parts = [getattr(move, name) for name in slots or getattr(move, "__dict__", ())]
    else:
        return repr(move)
    kind = "" if type(move) is tuple else type(move).__name__
    while kind and parts and parts[-1] is None:
        parts.pop()
    return f"{kind}({','.join(map(_name_of, parts))})"


@type_checked
def named_parts(**shapes: int | tuple[int, ...]) -> np.dtype[Any]:
    """Return an observation of float32 arrays with these names and shapes, for `Spec`.

    After `named_parts(hand=8, board=(2, 3, 3))`, `observe` writes `out.hand[card] += 1`.
    """
    if not shapes or any(min(np.atleast_1d(shape), default=0) < 1 for shape in shapes.values()):
        raise ArenaError("named_parts: `shapes` must be sizes or shapes by name, as in hand=8.")
    return np.dtype([(name, np.float32, tuple(np.atleast_1d(s))) for name, s in shapes.items()])


def state_of(template: Any) -> np.dtype[Any]:
    """Return the dtype of a dataclass or of an instance of one. Its values go in the metadata."""
    problems: list[str] = []
    dtype, values = _layout(template, "", problems)
    if problems:
        name = getattr(template, "__name__", type(template).__name__)
        raise ArenaError("\n".join([f"The dataclass {name} cannot be a state.", *problems]))
    return np.dtype(dtype, metadata={INITIAL: np.array(values, dtype)})


def _layout(value: Any, path: str, problems: list[str]) -> tuple[np.dtype[Any], Any]:
    """Return the dtype that holds a value, and the value in the form that NumPy takes for it."""
    if dataclasses.is_dataclass(value):
        fields = {
            name: _layout(each, f"{path}.{name}".lstrip("."), problems)
            for name, each in _field_values(value).items()
        }
        dtype = np.dtype([(name, kind) for name, (kind, _) in fields.items()])
        return dtype, tuple(each for _, each in fields.values())
    if isinstance(value, BoundedList):
        items = np.zeros(value.capacity, value.dtype)
        items[: len(value)] = value
        return np.dtype([(LENGTH, int), (ITEMS, items.dtype, items.shape)]), (len(value), items)
    if isinstance(value, np.ndarray | np.generic | int | float) and np.size(value):
        return np.dtype((np.asarray(value).dtype, np.shape(value))), value
    if isinstance(value, list | tuple) and value:
        kinds, values = zip(*(_layout(each, path, problems) for each in value), strict=True)
        if len(set(kinds)) == 1 or not any(kind.names or kind.shape for kind in kinds):
            base = np.result_type(*{kind.base for kind in kinds})
            return np.dtype((base, (len(value), *kinds[0].shape))), list(values)
    if (problem := f"  `{path}` {_advice(value)}.") not in problems:
        problems.append(problem)
    return np.dtype(int), 0


def _field_values(template: Any) -> dict[str, Any]:
    """Return a dataclass's values by field. One with no default is 0, or else is its annotation."""
    try:
        hints = get_type_hints(template if isinstance(template, type) else type(template))
    except NameError:  # a local class, named in text
        hints = {}
    values = {}
    for each in dataclasses.fields(template):
        hint, value = (
            hints.get(each.name, each.type if isinstance(each.type, type) else list),
            getattr(template, each.name, ...),
        )
        if value is ... and each.default_factory is not dataclasses.MISSING:
            value = each.default_factory()
        if value is ...:
            value = hint
            if isinstance(hint, type) and issubclass(hint, int | float | np.generic):
                value = 0 if issubclass(hint, enum.Enum) else hint(0)
        values[each.name] = _as_floats(value) if hint in (float, list[float]) else value
    return values


def _as_floats(value: Any) -> Any:
    """Return whole numbers as floats, since `speed: float = 0` is no integer."""
    if type(value) is list:
        return list(map(_as_floats, value))
    return float(value) if type(value) is int else value


def _advice(value: Any) -> str:
    if value is None:
        return "is None. Use a number, such as -1, for nothing"
    if isinstance(value, str | enum.Enum) or value is str:
        return "is not a number. Use an IntEnum"
    if isinstance(value, set | frozenset | dict):
        return f"is a {type(value).__name__}. Use a list with a place for each key, such as [0] * 8"
    if isinstance(value, list | tuple) and value:
        return "has items of different shapes. Give them one shape"
    return (
        "has no size. Give it a default such as field(default_factory=lambda: [0] * 8) or, "
        "if it grows, field(default_factory=lambda: arena.BoundedList(8))"
    )
