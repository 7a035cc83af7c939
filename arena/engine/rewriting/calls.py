"""Rewrites calls of the functions and methods that Numba lacks, or that would allocate."""

import ast
import enum
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from arena.contracts.parts import LOCAL_CAPACITY, BoundedList
from arena.engine.rewriting import constants, loops
from arena.engine.rewriting.constants import UnsupportedError, is_container
from arena.engine.rewriting.expressions import (
    FILLED,
    NO_SETS,
    NO_TEXT,
    UNKNOWN,
    Expressions,
    after,
    changes_a_constant,
)
from arena.engine.rewriting.loops import Loop

BUILT_IN_REDUCTIONS = any, all, sum, min, max, next
ARRAY_REDUCTIONS = "any", "all", "sum", "min", "max", "argmin", "argmax", "count_nonzero"
RESIZING = "append", "extend", "insert", "pop", "remove", "clear"
CHANGING = *RESIZING, "reverse", "sort", "fill"
OF_SETS_AND_DICTS = "add", "discard", "update", "setdefault", "get", "items", "keys", "values"


class Calls(Expressions):
    """The part of the rewriter that handles calls."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = self._called(node)
        is_method = isinstance(node.func, ast.Attribute) and not isinstance(
            self.constant(node.func.value), ModuleType
        )
        source = self._method(node) if is_method else self._function(function, node)
        if source:
            return self._parsed(source, node)
        if isinstance(function, type):  # a class is not a constant to convert
            node.args = list(map(self.visit, node.args))
            node.keywords = list(map(self.visit, node.keywords))
            return node
        return self.generic_visit(node)

    def _function(self, function: Any, node: ast.Call) -> str | None:
        """Return source for a call of a function that Numba lacks or that allocates, or None."""
        given, keywords = node.args, {each.arg: each.value for each in node.keywords}
        name, first = getattr(function, "__name__", ""), next(iter(given), None)
        if function is BoundedList:
            values = [self.constant(each) for each in (*given, *keywords.values())]
            if UNKNOWN in values:
                raise UnsupportedError(
                    "a BoundedList's size varies", "Give it a constant capacity."
                )
            model = BoundedList(*values)
            return f"_new_list({self._named(np.dtype(model.dtype).type(0))}, {model.capacity})"
        if first is None:
            if function in (set, dict):
                raise UnsupportedError(*NO_SETS)
            return self.empty_list(0) if function is list else None
        distinct = (
            first.args[0]
            if self._called(first) is set and isinstance(first, ast.Call) and first.args
            else None
        )
        distinct = first if isinstance(first, ast.SetComp) else distinct
        if function in (min, max) and len(given) > 1:
            together = ast.copy_location(ast.Tuple(given, ast.Load()), node)
            return self._reduce(name, self.loop(together), keywords) if keywords else None
        if function in BUILT_IN_REDUCTIONS and not isinstance(first, ast.Starred):
            return self._reduce(
                name, self.loop(first), keywords | dict(zip(["default"], given[1:], strict=False))
            )
        if name in ARRAY_REDUCTIONS and function is getattr(np, name):
            return self._reduce_array(name, first, node, len(given) - 1)
        if function is len and distinct:
            return f"len(_elements({after(self._new_list(distinct), '_drop_repeats')}))"
        if function is len:
            counted = isinstance(first, ast.ListComp)
            return (
                self._reduce("len", self.loop(first), {})
                if counted
                else f"len({self.items(first)})"
            )
        if function is sorted:
            made = self._new_list(distinct or first)
            made = after(made, "_drop_repeats") if distinct else made
            return after(made, "_sort", f"{self._descending(keywords)},")
        if function is list:
            return self._new_list(first)
        if function is reversed and self._called(first) is range:
            return f"_backwards({self.text(first)})"
        if function is reversed:
            return f"_flat({self.items(first)})[::-1]"
        if function in (enumerate, zip):
            iterables = given if function is zip else given[:1]
            start = [*given[len(iterables) :], *(v for k, v in keywords.items() if k == "start")]
            return f"{name}({', '.join([*map(self.iterable, iterables), *map(self.text, start)])})"
        if any(function is each for each in (*FILLED, np.full)):
            return self._new_array(function, node)
        if function in (np.array, np.copy) and len(given) + len(keywords) == 1:
            return self.copy_of(f"_flat({self.items(first)})")
        if isinstance(function, type) and issubclass(function, enum.IntEnum):
            return f"int({self.text(first)})"
        if function in (set, frozenset, dict, str):
            raise UnsupportedError(*(NO_TEXT if function is str else NO_SETS))
        return None

    def _method(self, node: ast.Call) -> str | None:
        """Return source for a method of a list, an array or a constant, or None."""
        assert isinstance(node.func, ast.Attribute)
        owner, name, given = node.func.value, node.func.attr, node.args
        value, keywords = self.constant(owner), {each.arg: each.value for each in node.keywords}
        if value is not UNKNOWN and name in (*CHANGING, "add", "discard", "update"):
            raise changes_a_constant(owner)
        if isinstance(value, Mapping) and name in ("keys", "values", "items"):
            keys, values = (
                self._named(constants.table_of(list(v))) if wanted else ""
                for v, wanted in ((value, name != "values"), (value.values(), name != "keys"))
            )
            return f"zip({keys}, {values})" if name == "items" else keys or values
        if isinstance(value, Mapping) and name == "get":
            if len(given) < 2:
                raise UnsupportedError("`get` may give None", "Give it a default: `.get(key, 0)`.")
            values, place = (
                self._named(constants.table_of(list(value.values()))),
                self._place_in(value, given[0]),
            )
            return f"_item_or({values}, {place}, {self.text(given[1])})"
        if is_container(value) and name == "index" and len(given) == 1:
            return f"_found({self._place_in(value, given[0])})"
        if name in OF_SETS_AND_DICTS:
            raise UnsupportedError(f"it calls `{name}` of a set or a dict", NO_SETS[1])
        if name in ARRAY_REDUCTIONS:
            return self._reduce_array(name, owner, node, len(given))
        if name == "copy":
            return self.copy_of(self.text(owner))
        if name == "sort":
            return f"_sort({self.text(owner)}, {self._descending(keywords)})"
        if name == "extend" and len(given) == 1:
            more = (
                self._new_list(given[0])
                if self._called(given[0]) is range
                else self.items(given[0])
            )
            return f"_extend({self.text(owner)}, {more})"
        if name in (*CHANGING, "count", "index"):
            arguments = [*map(self.text, given)] or ["-1"] * (name == "pop")
            return f"_{name}({', '.join([self.text(owner), *arguments])})"
        return None

    def _reduce(self, name: str, loop: Loop, keywords: Mapping[Any, ast.expr]) -> str:
        arguments, key = dict(loop.arguments), ["_key = _item"]
        if default := keywords.get("default") or keywords.get("start"):
            arguments["_default"] = self.text(default)
        if function := keywords.get("key"):
            arguments |= self._free(function)
            if isinstance(function, ast.Lambda):
                with self._binding(function.args):
                    key = [
                        f"{function.args.args[0].arg} = _item",
                        f"_key = {self.text(function.body)}",
                    ]
            else:
                key = [
                    f"_key = {self.text(self._parsed(f'{ast.unparse(function)}(_item)', function))}"
                ]
        return self._call(
            arguments, loops.reduction(name, loop, "_default" if default else None, key)
        )

    def _reduce_array(self, name: str, array: ast.expr, node: ast.Call, extra: int) -> str:
        if extra or node.keywords:
            raise UnsupportedError(
                f"it calls `{name}` with an axis, which would make a new array",
                "Assign a sum to a slice, as in `out[:] = board.sum(axis=0)`, or write a loop.",
            )
        return self._reduce(name, self.loop(array, arrays=True), {})

    def _descending(self, keywords: Mapping[Any, ast.expr]) -> str:
        if "key" in keywords:
            raise UnsupportedError(
                "it sorts by a key",
                "Sort pairs that start with the key: `sorted((key(x), x) for x in items)`.",
            )
        return self.text(keywords["reverse"]) if keywords else "False"

    def _new_array(self, function: Any, node: ast.Call) -> str:
        given = dict(
            zip(
                ("shape", "fill_value", "dtype") if function is np.full else ("shape", "dtype"),
                node.args,
                strict=False,
            )
        )
        given |= {str(each.arg): each.value for each in node.keywords}
        value = self.text(given["fill_value"]) if function is np.full else FILLED[function]
        if function in (np.zeros_like, np.ones_like) and "dtype" not in given:
            return after(f"_like({self.items(given['shape'])})", "_fill", f"{value},")
        dtype = self.constant(given["dtype"]) if "dtype" in given else float
        if dtype is UNKNOWN or function in (np.zeros_like, np.ones_like):
            raise UnsupportedError(
                "it makes an array of a type or a shape that is not written out",
                "Write both, as in np.zeros((3, 3), np.int64).",
            )
        sample = (
            value
            if function is np.full and "dtype" not in given
            else self._named(np.dtype(dtype).type(0))
        )
        size = self.constant(given["shape"])
        capacity = LOCAL_CAPACITY if size is UNKNOWN else int(np.prod(size))
        new = f"_new_array({self.items(given['shape'])}, {sample}, {capacity})"
        return after(new, "_fill", f"{value},")
