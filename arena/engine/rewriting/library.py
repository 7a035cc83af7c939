"""The rules that rewritten code calls in place of the methods of lists, arrays and dicts."""

from typing import Any

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.primitives import (
    elements,
    fitting,
    flat,
    listed,
    resize,
    room,
    sequence,
)


@rule
def append(target: Any, item: Any) -> None:
    count = listed(target).list_length
    items = room(target, count + 1)
    items[count] = fitting(items, item)
    target.list_length = count + 1


@rule
def extend(target: Any, more: Any) -> None:
    items = flat(more)
    for index in range(len(items)):
        append(target, items[index])


@rule
def insert(target: Any, index: int, item: Any) -> None:
    count = listed(target).list_length
    place = max(index + count, 0) if index < 0 else min(index, count)
    append(target, item)
    items = elements(target)
    for later in range(count, place, -1):
        items[later] = items[later - 1]
    items[place] = item


@rule
def pop(target: Any, index: int) -> Any:
    items = elements(listed(target))
    place = index + len(items) if index < 0 else index
    if not 0 <= place < len(items):
        raise IndexError("pop index out of range")
    item = items[place]
    for later in range(place + 1, len(items)):
        items[later - 1] = items[later]
    resize(target, len(items) - 1)
    return item


@rule
def remove(target: Any, item: Any) -> None:
    pop(target, index(target, item))


@rule
def clear(target: Any) -> None:
    resize(listed(target), 0)


@rule
def find(within: Any, item: Any) -> int:
    """Return the first place of an item, or -1."""
    items = flat(within)
    for place in range(items.size):
        if items.flat[place] == item:
            return place
    return -1


@rule
def found(place: int) -> int:
    if place < 0:
        raise LookupError("that item or key is not there")
    return place


@rule
def index(within: Any, item: Any) -> int:
    return found(find(within, item))


@rule
def count(within: Any, item: Any) -> int:
    items, total = flat(within), 0
    for place in range(items.size):
        total += items.flat[place] == item
    return total


@rule
def look_up(places: Array, lows: Array, sizes: Array, key: Any) -> int:
    """Return a key's place from a `dense_index`, or -1."""
    parts, cell = flat(key), 0
    if len(parts) != len(lows):
        return -1
    for axis in range(len(lows)):
        offset = int(parts[axis]) - lows[axis]
        if not (0 <= offset < sizes[axis] and offset + lows[axis] == parts[axis]):
            return -1
        cell = cell * sizes[axis] + offset
    return int(places[cell])


@rule
def item_or(items: Any, place: int, default: Any) -> Any:
    return items[place] if place >= 0 else default


@rule
def row(starts: Array, ends: Array, place: int) -> slice:
    """Return where a row lies among the items of a `ragged_table`."""
    return slice(starts[place], ends[place])


@rule
def backwards(steps: range) -> range:
    last = steps.start + (len(steps) - 1) * steps.step
    return range(last, last - len(steps) * steps.step, -steps.step)


@rule
def reverse(target: Any) -> None:
    items = sequence(target)
    for low in range(len(items) // 2):
        high = len(items) - 1 - low
        items[low], items[high] = items[high], items[low]


@rule
def sort(target: Any, descending: bool) -> None:
    """Sort by Shell's method, which is insertion sort on the few items that games have."""
    items, gap = sequence(target), 1
    while gap < len(items) // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(items)):
            item, place = items[start], start
            while place >= gap and item < items[place - gap]:
                items[place], place = items[place - gap], place - gap
            items[place] = item
        gap //= 3
    if descending:
        reverse(target)


@rule
def drop_repeats(target: Any) -> None:
    """Sort a list, and keep each item once."""
    sort(target, False)
    items, kept = elements(target), 0
    for item in items:
        if not kept or item != items[kept - 1]:
            items[kept], kept = item, kept + 1
    resize(target, kept)


@rule
def fill(target: Any, value: Any) -> None:
    items = flat(target)
    for place in range(items.size):
        items.flat[place] = value


@rule
def copy_into(target: Any, source: Any) -> None:
    items = flat(source)
    out = room(target, items.size)
    for place in range(items.size):
        out.flat[place] = items.flat[place]
    resize(target, items.size)


# Expressions over whole arrays


@rule
def at(items: Array, place: int) -> Any:
    """Return an element in row-major order. A smaller array repeats, as in broadcasting."""
    return items.flat[0 if items.size == 1 else place if place < items.size else place % items.size]


@rule
def joint_size(size: int, first: Array, second: Array) -> int:
    """Return the size of a result that has `size` so far, once it takes in the second array."""
    fits = min(first.size, second.size) == 1 or first.size == second.size
    if not (fits or first.shape[-1] == second.shape[-1] or max(first.size, second.size) == 1):
        raise ValueError("these arrays do not have the same shape")
    return int(second.size if size == 1 else size if second.size == 1 else max(size, second.size))


@rule
def require_size(size: int, wanted: int) -> None:
    if size != wanted:
        raise ValueError("these arrays do not have the same shape")


@rule
def column_sum(items: Array, column: int) -> Any:
    total = 0
    for each in range(len(items)):
        total += at(flat(items[each]), column)
    return total


@rule
def row_sum(items: Array, place: int) -> Any:
    (rows, columns), total = items.shape, 0
    for column in range(columns):
        total += items[place % rows, column]
    return total
