"""Each of Gymnasium's observation spaces as arrays of a fixed size.

Stored networks depend on these layouts, which must not change.
"""

import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array

MASK = "action_mask"
DEFAULT_NAME = "observation"  # of an observation that is a single array
EDGES_PER_NODE = 4
BYTE, FLOAT = np.dtype(np.uint8), np.dtype(np.float32)

Write = Callable[[Any, Array], None]  # writes a value to an array, or raises one of `MISFITS`
MISFITS = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class OutsideError(ValueError):
    """A value is not in its space. The message, if there is one, says how."""


class Leaf(NamedTuple):
    """One array within a nested observation."""

    path: tuple[Any, ...]  # the keys that lead to it
    space: Any
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    write: Write

    @property
    def name(self) -> str:
        """Its path, joined with slashes."""
        return "/".join(map(str, self.path)) or DEFAULT_NAME

    def outside(self, agent: Any, value: Any) -> str:
        """Return the start of a message about a value that does not belong here."""
        where = f" at '{self.name}'" * bool(self.path)
        space = f"{self.space!s:.200}"
        return f"Agent '{agent}' observes {shown(value)}{where}, outside its space {space}."


def shown(value: Any) -> str:
    """Return a value as a message shows it, cut short if it is long."""
    if isinstance(value, np.ndarray | np.generic):
        shape = f" of shape {value.shape}" * (value.ndim > 1 or value.size > 6)
        return reprlib.repr(value.tolist()) + shape
    return reprlib.repr(value)


def leaves_of(
    space: Any, path: tuple[Any, ...], agent: Any, sequence_limit: int, *, top: bool = False
) -> Iterator[Leaf]:
    """Yield the arrays of an observation space. At the `top`, the action mask is left out."""
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            if not (top and key == MASK):
                yield from leaves_of(space[key], (*path, key), agent, sequence_limit)
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from leaves_of(part, (*path, index), agent, sequence_limit)
    elif isinstance(space, spaces.Box):
        kept = np.dtype(space.dtype)
        narrow = BYTE if kept == np.bool_ else kept if kept.itemsize == 1 else FLOAT
        yield Leaf(path, space, narrow, space.shape or (1,), _copy)
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, space, BYTE, space.shape, _copy_bits)
    else:
        flat = _flat(space, agent, sequence_limit)
        yield Leaf(path, space, flat.dtype, (flat.size,), flat.write)


def _copy(value: Any, target: Array) -> None:
    if type(value) is np.ndarray and value.dtype is target.dtype and value.size == target.size:
        target[...] = value
        return
    array = np.asarray(value)
    if array.size != target.size or array.dtype.kind in "SU":  # NumPy would repeat or parse it
        raise OutsideError
    if target.dtype.kind == "f":
        target[...] = array
        return
    with np.errstate(invalid="ignore"):
        target[...] = array
    if (target != array).any():  # it has wrapped round, or lost its fraction
        raise OutsideError


def _copy_bits(value: Any, target: Array) -> None:
    _copy(value, target)
    if target.min() < 0 or target.max() > 1:
        raise OutsideError


class Flat(NamedTuple):
    """A space as a flat array."""

    size: int
    dtype: np.dtype[Any]
    write: Write


def _flat(space: Any, agent: Any, sequence_limit: int) -> Flat:
    """Return how to write any space to one flat array."""

    def inner(part: Any) -> Flat:
        return _flat(part, agent, sequence_limit)

    if isinstance(space, spaces.Discrete):
        return _one_hot(int(space.n), int(space.start))
    if isinstance(space, spaces.MultiDiscrete):
        return _many_hot(space)
    if isinstance(space, spaces.Text):
        return _text(space)
    if isinstance(space, spaces.OneOf):
        return _one_of([inner(part) for part in space.spaces])
    if isinstance(space, spaces.Sequence):
        stacked = space.feature_space if space.stack else None
        return _items(inner(space.feature_space), sequence_limit, stacked)
    if isinstance(space, spaces.Graph):
        parts = {"nodes": _items(inner(space.node_space), sequence_limit, space.node_space)}
        edges, link = EDGES_PER_NODE * sequence_limit, spaces.Box(0, sequence_limit, (2,))
        parts["edge_links"] = _items(inner(link), edges, link)
        if space.edge_space is not None:
            parts["edges"] = _items(inner(space.edge_space), edges, space.edge_space)
        return _graph(parts)
    if isinstance(space, spaces.Dict | spaces.Tuple | spaces.Box | spaces.MultiBinary):
        return _joined(list(leaves_of(space, (), agent, sequence_limit)))
    raise ArenaError(
        f"Agent '{agent}' observes a {type(space).__name__} space, which is not one of Gymnasium's "
        "own. Describe the observation with those, such as Box or Dict."
    )


def _one_hot(count: int, start: int) -> Flat:
    def write(value: Any, target: Array) -> None:
        number = value.item() if isinstance(value, np.ndarray) else value
        if not 0 <= (index := int(number) - start) < count or index + start != number:
            raise OutsideError
        target.fill(0)
        target[index] = 1

    return Flat(count, BYTE, write)


def _many_hot(space: spaces.MultiDiscrete) -> Flat:
    counts, starts = (each.ravel().astype(np.int64) for each in (space.nvec, space.start))
    firsts = np.cumsum(counts) - counts

    def write(value: Any, target: Array) -> None:
        array = np.asarray(value)
        if array.ndim > 1 and array.squeeze().shape != space.nvec.squeeze().shape:
            raise OutsideError
        indices = array.reshape(len(counts)) - starts
        if not ((indices >= 0) & (indices < counts)).all():
            raise OutsideError
        if indices.dtype.kind != "i" and (indices % 1).any():
            raise OutsideError
        target.fill(0)
        target[firsts + indices.astype(np.int64, copy=False)] = 1

    return Flat(int(counts.sum()), BYTE, write)


def _text(space: spaces.Text) -> Flat:
    # Sorted, since the order of Gymnasium's own list differs from one process to the next.
    codes = {character: code for code, character in enumerate(sorted(space.character_set))}

    def write(value: Any, target: Array) -> None:
        if not (isinstance(value, str) and len(value) <= space.max_length):
            raise OutsideError
        target.fill(0)
        target[[place * len(codes) + codes[each] for place, each in enumerate(value)]] = 1

    return Flat(space.max_length * len(codes), BYTE, write)


def _one_of(branches: Sequence[Flat]) -> Flat:
    """The branch's number, one-hot, and then each branch, of which the others are zero."""
    which = _one_hot(len(branches), 0)
    cells = _side_by_side([which, *branches])

    def write(value: Any, target: Array) -> None:
        index, chosen = value
        target.fill(0)
        which.write(index, target[cells[0]])
        branches[index].write(chosen, target[cells[1 + index]])

    return Flat(cells[-1].stop, _common(branches), write)


def _items(item: Flat, most: int, stacked: Any) -> Flat:
    """A row for each of `most` items: 1 if it is there, and then the item itself.

    If they come as arrays with a row each, `stacked` is the space of one item.
    """
    width = 1 + item.size

    def write(value: Any, target: Array) -> None:
        items = [] if value is None else _unstacked(stacked, value)
        if len(items) > most:
            raise OutsideError(
                f"It has {len(items)} items, and there is room for {most}. "
                "Raise the game's option `sequence_limit`."
            )
        target.fill(0)
        for start, each in zip(range(0, len(target), width), items, strict=False):
            target[start] = 1
            item.write(each, target[start + 1 : start + width])

    return Flat(most * width, item.dtype, write)


def _unstacked(space: Any, value: Any) -> list[Any]:
    if isinstance(space, spaces.Dict):
        columns = [_unstacked(part, value[key]) for key, part in space.spaces.items()]
        return [dict(zip(space.spaces, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*map(_unstacked, space.spaces, value), strict=True))
    return list(value)


def _graph(parts: Mapping[str, Flat]) -> Flat:
    cells = _side_by_side(list(parts.values()))

    def write(value: Any, target: Array) -> None:
        for (name, part), own in zip(parts.items(), cells, strict=True):
            part.write(getattr(value, name), target[own])

    return Flat(cells[-1].stop, FLOAT, write)


def _joined(leaves: Sequence[Leaf]) -> Flat:
    parts = [Flat(math.prod(leaf.shape), leaf.dtype, leaf.write) for leaf in leaves]
    cells = _side_by_side(parts)

    def write(whole: Any, target: Array) -> None:
        for leaf, own in zip(leaves, cells, strict=True):
            value = whole
            for key in leaf.path:
                value = value[key]
            leaf.write(value, target[own].reshape(leaf.shape))

    return Flat(sum(part.size for part in parts), _common(parts), write)


def _side_by_side(parts: Sequence[Flat]) -> list[slice]:
    ends = accumulate(part.size for part in parts)
    return [slice(end - part.size, end) for part, end in zip(parts, ends, strict=True)]


def _common(parts: Sequence[Flat]) -> np.dtype[Any]:
    return BYTE if all(part.dtype == BYTE for part in parts) else FLOAT
