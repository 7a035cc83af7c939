"""Turns comprehensions and expressions over whole arrays into helper rules that are plain loops.

Everything here is source text. The rewriter supplies expressions that it has already rewritten.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple


class Loop(NamedTuple):
    """The values that a comprehension, an array or a formula gives, one after another."""

    arguments: dict[str, str]  # each parameter of the helper, and what the rule passes for it
    setup: list[str]  # statements before the loop
    headers: list[str]  # `for` and `if` lines, each within the last
    element: str

    def around(self, *body: str) -> list[str]:
        """Return the loop's lines, with these at its heart."""
        nested = [*self.headers, *body]
        depths = [*range(len(self.headers)), *[len(self.headers)] * len(body)]
        return self.setup + [
            "    " * depth + line for depth, line in zip(depths, nested, strict=True)
        ]


class Formula(NamedTuple):
    """An expression over arrays, in which `_place` picks one element of each."""

    operands: dict[str, str]  # the name of each array, and the expression that gives it
    shapes: list[str]  # for each operand, an array of the shape that it adds
    element: str

    def sized(self, *more: str) -> list[str]:
        """Return lines that check the shapes against each other and `more`, and set `_size`."""
        shapes = [*self.shapes, *more]
        pairs = combinations(shapes, 2)
        return [
            f"_size = {shapes[0]}.size",
            *(f"_size = _joint_size(_size, {first}, {second})" for first, second in pairs),
        ]

    def loop(self) -> Loop:
        """Return the loop over its elements."""
        return Loop(self.operands, self.sized(), ["for _place in range(_size):"], self.element)


def reduction(name: str, loop: Loop, default: str | None, key: Sequence[str]) -> list[str]:
    """Return the body of a helper that does what the function of this name does with a loop.

    `key` is the lines that set `_key` from `_item`.
    """
    item = loop.element
    nothing = f"return {default}" if default else f"raise ValueError('{name} of nothing')"
    if name in ("any", "all"):
        test = f"if {'not ' * (name == 'all')}_truth({item}):"
        return [*loop.around(test, f"    return {name == 'any'}"), f"return {name == 'all'}"]
    if name in ("sum", "len", "count_nonzero"):
        term = {"sum": item, "len": "1", "count_nonzero": f"({item}) != 0"}[name]
        return [f"_total = {default or 0}", *loop.around(f"_total += {term}"), "return _total"]
    if name == "next":
        return [*loop.around(f"return {item}"), nothing]
    kept = "_seen" if name.startswith("arg") else "_item"
    step = (
        *(f"_item = {item}", *key),
        *("if not _seen:", f"    _best, _top = {kept}, _key"),
        *(
            f"elif _key {'<' if name.endswith('min') else '>'} _top:",
            f"    _best, _top = {kept}, _key",
        ),
        "_seen += 1",
    )
    return ["_seen = 0", *loop.around(*step), "if not _seen:", f"    {nothing}", "return _best"]


def first_element(loop: Loop) -> list[str]:
    """Return the body of a helper that is never called: its type is that of the loop's elements."""
    return [*loop.around(f"return {loop.element}"), "raise ValueError"]


def collection(loop: Loop) -> list[str]:
    """Return the body of a helper that appends the loop's elements to `_target`."""
    return loop.around(f"_append(_target, {loop.element})")


def store(formula: Formula, operator: str = "") -> list[str]:
    """Return the body of a helper that does `_target[...] = formula`, or `+=` and the like.

    As in NumPy, a source that overlaps the target is read whole before anything is written.
    """
    value = f"_out.flat[_place] {operator} ({formula.element})" if operator else formula.element
    shared = " or ".join(f"_overlaps(_out, {name})" for name in formula.operands)
    return [
        *formula.sized(),
        f"_out = {'_flat(_target)' if operator else '_room(_target, _size)'}",
        *formula.sized("_out"),
        "_require_size(_size, _out.size)",
        f"if {shared}:",
        "    _copy = _like(_out)",
        "    for _place in range(_size):",
        f"        _copy.flat[_place] = {value}",
        "    _copy_into(_out, _copy)",
        "else:",
        "    for _place in range(_size):",
        f"        _out.flat[_place] = {value}",
        "_resize(_target, _size)",
    ]


def masked_store(mask: Formula, operator: str = "") -> list[str]:
    """Return the body of a helper that does `_target[mask] = _value`, or `+=` and the like."""
    return [
        *mask.sized(),
        "_out = _flat(_target)",
        "_require_size(_size, _out.size)",
        "_chosen = _new_array((_size,), True, 4096)",
        "for _place in range(_size):",
        f"    _chosen[_place] = {mask.element}",
        "for _place in range(_size):",
        "    if _chosen[_place]:",
        f"        _out.flat[_place] {operator}= _value",
    ]
