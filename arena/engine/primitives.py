"""Primitives: the few operations whose machine code depends on the type of their argument.

Each is written here as plain Python, and in `compat.py` as LLVM for the CPU and for CUDA. A list
is a record with a length and room for its items. A local list or array lives on the stack.
"""

from typing import Any


def elements(value: Any) -> Any:
    """Return a list's items as an array, and anything else as it is."""
    return value


def flat(value: Any) -> Any:
    """Return a list, a tuple or an array as an array, and a number as an array of one."""
    return value


def operand(value: Any) -> Any:
    """Do as `flat` does, but refuse a list, for which Python's `+` and `*` mean something else."""
    return value


def sequence(value: Any) -> Any:
    """Do as `elements` does, but refuse rows and records, which an assignment would not swap."""
    return value


def swappable(value: Any) -> Any:
    """Return a number or a tuple, and refuse what is only a view of memory."""
    return value


def truth(value: Any) -> Any:
    """Return whether a list has any items, and anything else as it is."""
    return value


def value_of(value: Any) -> Any:
    """Return `value.value`. An IntEnum has become a number, which is its own value."""
    return getattr(value, "value", value)


# The rest serve only code that has been rewritten, which is never interpreted.


def new_list(sample: Any, capacity: int) -> Any:
    """Return an empty list for items of the sample's type."""


def new_array(shape: Any, sample: Any, capacity: int) -> Any:
    """Return an array of the sample's type that holds anything. It raises if over `capacity`."""


def like(value: Any) -> Any:
    """Return an empty list or an unfilled array that can hold a copy of this one."""


def result_of(function: Any, arguments: Any) -> Any:
    """Return a zero of the type that the call would return, without making it."""


def passed(made: Any, function: Any, arguments: Any) -> Any:
    """Call `function(made, *arguments)`, and return `made`, which no rule could return itself."""


def copied(value: Any, copy_into: Any) -> Any:
    """Return `like(value)`, once `copy_into` has filled it from the value."""


def iterable(value: Any) -> Any:
    """Return a tuple of several types of number as an array, and anything else as it is."""


def listed(value: Any) -> Any:
    """Return a list, and refuse anything else."""


def fitting(items: Any, item: Any) -> Any:
    """Return an item, and refuse one that the array's type would change, as by rounding."""


def room(target: Any, count: int) -> Any:
    """Return the first `count` places of a list, which raises if it is full, or a whole array."""


def resize(target: Any, count: int) -> None:
    """Set a list's length, and zero the places that it gives up. An array stays as it is."""


def overlaps(first: Any, second: Any) -> Any:
    """Return whether two arrays may share memory, other than element for element."""
