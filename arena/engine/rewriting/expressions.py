"""Rewrites the expressions of a rule: constants, lists, comprehensions and whole arrays."""

import ast
import builtins
import enum
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from itertools import count
from types import ModuleType
from typing import Any

import numpy as np

from arena.contracts.parts import LOCAL_CAPACITY, ActionTable, BoundedList
from arena.engine.rewriting import constants, loops
from arena.engine.rewriting.constants import UnsupportedError, converted, is_container
from arena.engine.rewriting.loops import Formula, Loop

UNKNOWN: Any = object()  # the value of an expression that is no constant
Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp

BUILT_IN_REDUCTIONS = any, all, sum, min, max, next
ARRAY_REDUCTIONS = "any", "all", "sum", "min", "max", "argmin", "argmax", "count_nonzero"
ELEMENTWISE = {abs: "abs", np.abs: "abs", np.minimum: "min", np.maximum: "max"}
FILLED = {np.zeros: 0, np.ones: 1, np.empty: 0, np.zeros_like: 0, np.ones_like: 1}
CHANGING = "append", "extend", "insert", "pop", "remove", "clear", "reverse", "sort", "fill"
OF_SETS_AND_DICTS = "add", "discard", "update", "setdefault", "get", "items", "keys", "values"
NO_SETS = (
    "it builds a set or a dict",
    "Use an array with a place for each key, such as `seen = [0] * 64`, or a list and `in`. "
    "One that never changes can stand at the top of the file.",
)
NO_TEXT = "it builds text", "Use an IntEnum in rules, and make text in the game's view."


class Expressions(ast.NodeTransformer):
    """The half of the rewriter that handles expressions.

    Attributes:
        names: The globals of the rewritten function.
        helpers: The functions that it has written.
    """

    def __init__(self, names: dict[str, Any], local_names: Set[str]) -> None:
        self.names, self.helpers = names, list[ast.stmt]()
        self._locals, self._numbers, self._line = set(local_names), count(), 0

    # Constants

    def constant(self, node: ast.AST) -> Any:
        """Return the value of an expression if it is the same in every game, or else UNKNOWN."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self._locals:
                return self.names.get(name, getattr(builtins, name, UNKNOWN))
            case ast.Attribute(owner, name) if (value := self.constant(owner)) is not UNKNOWN:
                return getattr(value, name, UNKNOWN)
            case ast.Call(function, parts, []) if self.constant(function) in (
                len,
                range,
                tuple,
                list,
            ):
                pass
            case ast.Subscript(owner, key) if is_container(self.constant(owner)):
                parts = [key]
            case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
                pass
            case ast.Dict(keys, values) if None not in keys:
                parts = [*filter(None, keys), *values]
            case ast.BinOp(left, _, right):
                parts = [left, right]
            case ast.UnaryOp(_, operand):
                parts = [operand]
            case _:
                return UNKNOWN
        if any(self.constant(part) is UNKNOWN for part in parts):
            return UNKNOWN
        try:
            return eval(ast.unparse(node), self.names)
        except Exception:  # the compiler reports it, or the line never runs
            return UNKNOWN

    def _named(self, value: Any) -> str:
        """Return source for a value that compiles as it is."""
        if type(value) in (int, bool) or (type(value) is float and math.isfinite(value)):
            return f"({value!r})"
        self.names[name := f"_constant{next(self._numbers)}"] = value
        return name

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            self._line, value = node.lineno, self.constant(node)
            if self._is_folded(node, value):
                return self._parsed(self._named(converted(value)), node)
        return super().visit(node)

    def _is_folded(self, node: ast.expr, value: Any) -> bool:
        """Return whether a constant is replaced by its value, since Numba could not read it."""
        if value is UNKNOWN or (callable(value) and not is_container(value)):
            return False
        if isinstance(node, ast.Dict):
            return False
        if isinstance(value, Mapping):
            raise UnsupportedError(
                "it passes on or stores a constant dict",
                "Use the dict by its own name wherever it is read, as in `COSTS[card]`.",
            )
        if isinstance(node, ast.Tuple) or (
            type(value) is list and not isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        ):
            return False  # a new list may be changed, and a tuple's parts are seen one by one
        owners = (
            self.constant(each.value)
            for each in ast.walk(node)
            if isinstance(each, ast.Attribute | ast.Subscript)
        )
        from_object = any(
            not isinstance(each, ModuleType | np.ndarray | enum.EnumType) for each in owners
        )
        counted = isinstance(node, ast.Call) and type(value) is int
        return is_container(value) or isinstance(value, enum.IntEnum) or from_object or counted

    def _place_in(self, container: Any, key: ast.expr) -> str:
        """Return source for a key's place in a constant, which is -1 if it is not there."""
        keys, wanted = list(container), self.text(key)
        if dense := constants.dense_index(keys):
            return f"_look_up({', '.join(map(self._named, dense))}, {wanted})"
        return f"_find({self._named(constants.table_of(keys))}, {wanted})"

    def _item_of(self, items: list[Any], place: str) -> str:
        if not constants.is_ragged(items):
            return f"{self._named(constants.table_of(items))}[{place}]"
        table, starts = constants.ragged_table(items)
        bounds = f"{self._named(starts[:-1])}, {self._named(starts[1:])}"
        return f"{self._named(table)}[_row({bounds}, {place})]"

    # Source text

    def text(self, node: ast.expr) -> str:
        """Return the source of an expression, rewritten."""
        return f"({ast.unparse(self.visit(node))})"

    def _parsed(self, source: str, at: ast.AST) -> ast.expr:
        return located(ast.parse(source, mode="eval").body, getattr(at, "lineno", self._line))

    def _variable(self) -> str:
        return f"_local{next(self._numbers)}"

    def _helper(self, arguments: Sequence[str], body: list[str]) -> str:
        """Write a helper rule, and return its name."""
        name = f"_helper{next(self._numbers)}"
        source = "\n    ".join([f"def {name}({', '.join(arguments)}):", *body])
        self.helpers.append(located(ast.parse(source).body[0], self._line))
        return name

    def _call(self, arguments: Mapping[str, str], body: list[str]) -> str:
        return f"{self._helper(list(arguments), body)}({', '.join(arguments.values())})"

    def _free(self, *nodes: ast.AST) -> dict[str, str]:
        """Return the local variables that these read and do not bind, as a helper's arguments."""
        return {name: name for node in nodes for name in _free_names(node) if name in self._locals}

    @contextmanager
    def _binding(self, *targets: ast.AST) -> Iterator[None]:
        outer = self._locals
        self._locals = outer | {name for target in targets for name in bound_names(target)}
        try:
            yield
        finally:
            self._locals = outer

    # Lists, arrays and tests where they are only read

    def items(self, node: ast.expr) -> str:
        """Return source for something that is indexed, measured or looped over."""
        value = self.constant(node)
        if is_container(value):
            return self._named(converted(list(value) if isinstance(value, Mapping) else value))
        if isinstance(node, ast.List | ast.Set) and node.elts:
            return self.text(ast.copy_location(ast.Tuple(node.elts, ast.Load()), node))
        if isinstance(node, ast.GeneratorExp):
            return f"_elements({self._new_list(node)})"
        plain = value is not UNKNOWN or isinstance(node, ast.Tuple) or self._called(node) is range
        return self.text(node) if plain else f"_elements({self.text(node)})"

    def iterable(self, node: ast.expr) -> str:
        """Return source for something that is looped over."""
        source = self.items(node)
        return source if self._called(node) is range else f"_iterable({source})"

    def test(self, node: ast.expr) -> str:
        """Return source for something whose truth is asked."""
        if isinstance(node, ast.BoolOp):
            word = " and " if isinstance(node.op, ast.And) else " or "
            return f"({word.join(map(self.test, node.values))})"
        plain = isinstance(node, ast.Compare | ast.UnaryOp | ast.Constant)
        return self.text(node) if plain else f"_truth({self.text(node)})"

    def _called(self, node: ast.AST) -> Any:
        return self.constant(node.func) if isinstance(node, ast.Call) else UNKNOWN

    def loop(self, node: ast.expr, *, arrays: bool = False) -> Loop:
        """Return the loop over a comprehension or anything iterable, or with `arrays` a formula."""
        if isinstance(node, Comprehension):
            arguments, headers = self._free(node), []
            with self._binding(*(each.target for each in node.generators)):
                for each in node.generators:
                    headers.append(f"for {ast.unparse(each.target)} in {self.iterable(each.iter)}:")
                    headers += [f"if {self.test(condition)}:" for condition in each.ifs]
                return Loop(arguments, [], headers, self.text(node.elt))
        if self._called(node) in (range, enumerate, zip):
            return Loop(self._free(node), [], [f"for _each in {self.text(node)}:"], "_each")
        return self.formula(
            node, split=arrays or isinstance(node, ast.Compare) or has_slice(node)
        ).loop()

    def formula(self, node: ast.expr, *, split: bool = True) -> Formula:
        """Return an expression as a formula over its operands, each of which may be an array."""
        operands, shapes = dict[str, str](), list[str]()

        def operand(leaf: ast.expr, shape: str = "{}") -> str:
            if leaf is not node and isinstance(self.constant(leaf), list):
                raise UnsupportedError(
                    "it does arithmetic with a list",
                    "Make the constant a NumPy array. To join lists, use `extend`.",
                )
            name = f"_operand{len(operands)}"
            operands[name] = (
                f"_flat({self.items(leaf)})" if leaf is node else f"_operand({self.text(leaf)})"
            )
            shapes.append(shape.format(name))
            return name

        def element(part: ast.expr) -> str:
            match part:
                case _ if not split or self.constant(part) is not UNKNOWN:
                    pass
                case ast.BinOp(ast.List()):  # a list that is repeated
                    pass
                case ast.BinOp(left, sign, right):
                    return f"({element(left)} {symbol_of(sign)} {element(right)})"
                case ast.Compare(left, [sign], [right]) if isinstance(sign, ORDERINGS):
                    return f"({element(left)} {symbol_of(sign)} {element(right)})"
                case ast.UnaryOp(ast.USub() | ast.Invert() as sign, inner):
                    return f"({'-' if isinstance(sign, ast.USub) else '~'}{element(inner)})"
                case ast.Call(_, given, []) if any(self._called(part) is f for f in ELEMENTWISE):
                    return f"{ELEMENTWISE[self._called(part)]}({', '.join(map(element, given))})"
                case ast.Call(_, [test, yes, no], []) if self._called(part) is np.where:
                    return f"({element(yes)} if {element(test)} else {element(no)})"
                case ast.Call(ast.Attribute(inner, "ravel" | "flatten"), [], []):
                    return element(inner)
                case ast.Call() if summed := self.axis_sum(part):
                    array, by_columns = summed
                    name = operand(array, "_flat({}[0])" if by_columns else "{}[:, 0]")
                    return f"_{'column' if by_columns else 'row'}_sum({name}, _place % {shapes[-1]}.size)"
            return f"_at({operand(part)}, _place)"

        source = element(node)
        return Formula(operands, shapes, source)

    def axis_sum(self, node: ast.AST) -> tuple[ast.expr, bool] | None:
        """If this is `array.sum(axis=0)` or `axis=1`, return the array and whether the axis is 0."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
            return None
        given = [*node.args, *(each.value for each in node.keywords if each.arg == "axis")]
        given = given if self._called(node) is np.sum else [node.func.value, *given]
        if node.func.attr == "sum" and len(given) == 2 and self.constant(given[1]) in (0, 1, -1):
            return given[0], self.constant(given[1]) == 0
        return None

    # New lists and arrays

    def makes(self, node: ast.expr) -> str:
        """Return "list" or "array" if the expression makes a new one on the stack, or else ""."""
        function = self._called(node)
        match node:
            case ast.List() | ast.ListComp() | ast.BinOp(ast.List(), ast.Mult()):
                return "list"
            case ast.Call() if function in (list, sorted, BoundedList):
                return "list"
            case ast.Call(ast.Attribute(_, "copy")):
                return "array"
        return "array" if any(function is each for each in (*FILLED, np.full, np.array)) else ""

    def _new_list(
        self,
        node: ast.expr,
    ) -> str:
        """Return source for a new list with the elements of something iterable."""
        sources = (
            [each.iter for each in node.generators] if isinstance(node, Comprehension) else [node]
        )
        sizes = [len(v) if hasattr(v := self.constant(each), "__len__") else 1 for each in sources]
        loop, capacity = self.loop(node), min(max(LOCAL_CAPACITY, math.prod(sizes)), 1 << 16)
        first = self._helper(list(loop.arguments), loops.first_element(loop))
        filling = self._helper(["_target", *loop.arguments], loops.collection(loop))
        arguments = "".join(f"{each}, " for each in loop.arguments.values())
        return _after(
            f"_new_list(_result_of({first}, ({arguments})), {capacity})", filling, arguments
        )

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
            return _after(f"_like({self.items(given['shape'])})", "_fill", f"{value},")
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
        return _after(new, "_fill", f"{value},")

    def copy_of(self, source: str) -> str:
        """Return source for a copy of a list or an array."""
        return f"_copied({source}, _copy_into)"

    def empty_list(self, sample: Any) -> str:
        """Return source for an empty list of items like this one."""
        return f"_new_list({self._named(sample)}, {LOCAL_CAPACITY})"

    # The nodes

    def visit_List(self, node: ast.List) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)  # type: ignore[return-value]
        return self._parsed(self._new_list(node) if node.elts else self.empty_list(0), node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.expr:
        return self._parsed(self._new_list(node), node)

    visit_GeneratorExp = visit_ListComp  # noqa: N815

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.left, ast.List):
            return self.generic_visit(node)
        if not isinstance(node.op, ast.Mult):
            joined = _after(self.text(node.left), "_extend", f"{self.items(node.right)},")
            return self._parsed(joined, node)
        repeated = f"[_each for _ in range({ast.unparse(node.right)}) for _each in {ast.unparse(node.left)}]"
        return self.visit(self._parsed(repeated, node))  # type: ignore[no-any-return]

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        owner = self.constant(node.value)
        if is_container(owner) and not isinstance(node.ctx, ast.Load):
            raise _changes_a_constant(node.value)
        if isinstance(owner, Mapping):
            place = f"_found({self._place_in(owner, node.slice)})"
            return self._parsed(self._item_of(list(owner.values()), place), node)
        if isinstance(owner, list | tuple) and constants.is_ragged(owner):
            return self._parsed(self._item_of(list(owner), self.text(node.slice)), node)
        node.value, node.slice = self._parsed(self.items(node.value), node), self.visit(node.slice)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "value" and isinstance(node.ctx, ast.Load):
            return self._parsed(f"_value_of({self.text(node.value)})", node)
        return node if self.constant(node) is not UNKNOWN else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(item, [ast.In() | ast.NotIn() as sign], [within]):
                container, test = (
                    self.constant(within),
                    ">= 0" if isinstance(sign, ast.In) else "< 0",
                )
                if isinstance(container, Set | Mapping | ActionTable):
                    return self._parsed(f"{self._place_in(container, item)} {test}", node)
                if self._called(within) is not range and not isinstance(container, str):
                    return self._parsed(
                        f"_find({self.items(within)}, {self.text(item)}) {test}", node
                    )
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]) if isinstance(
                self.constant(right), enum.IntEnum
            ):
                if isinstance(left, ast.Attribute | ast.Subscript):
                    raise UnsupportedError(
                        "it compares a field with `is`, and a field holds a plain number",
                        "Use == or != in its place.",
                    )
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return self._parsed(f"not {self.test(node.operand)}", node)
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        source = f"{self.text(node.body)} if {self.test(node.test)} else {self.text(node.orelse)}"
        return self._parsed(source, node)

    def visit_Dict(self, node: ast.expr) -> ast.expr:
        raise UnsupportedError(*NO_SETS)

    visit_Set = visit_DictComp = visit_SetComp = visit_Dict  # noqa: N815

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        raise UnsupportedError(*NO_TEXT)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        with self._binding(node.args):
            return self.generic_visit(node)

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
            made = BoundedList(*values)
            return f"_new_list({self._named(np.dtype(made.dtype).type(0))}, {made.capacity})"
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
            return f"len(_elements({_after(self._new_list(distinct), '_drop_repeats')}))"
        if function is len:
            counted = isinstance(first, ast.ListComp)
            return (
                self._reduce("len", self.loop(first), {})
                if counted
                else f"len({self.items(first)})"
            )
        if function is sorted:
            made = self._new_list(distinct or first)
            made = _after(made, "_drop_repeats") if distinct else made
            return _after(made, "_sort", f"{self._descending(keywords)},")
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
            raise _changes_a_constant(owner)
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
        return self._call(arguments, loops.reduction(name, loop, default and "_default", key))

    def _reduce_array(self, name: str, array: ast.expr, node: ast.Call, extra: int) -> str:
        if extra or node.keywords:
            raise UnsupportedError(
                f"it calls `{name}` with an axis, which would make a new array",
                "Assign a sum to a slice, as in `out[:] = board.sum(axis=0)`, or loop over the rows.",
            )
        return self._reduce(name, self.loop(array, arrays=True), {})

    def _descending(self, keywords: Mapping[Any, ast.expr]) -> str:
        if "key" in keywords:
            raise UnsupportedError(
                "it sorts by a key",
                "Sort pairs that start with the key: `sorted((key(x), x) for x in items)`.",
            )
        return self.text(keywords["reverse"]) if keywords else "False"


ORDERINGS = ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE


def _after(made: str, function: str, arguments: str = "") -> str:
    """Return source that makes a list or an array, passes it to a function, and then gives it."""
    return f"_passed({made}, {function}, ({arguments}))"


def symbol_of(sign: Any) -> str:
    """Return an operator as it is written."""
    name = ast.Name("x")
    pair = (
        ast.Compare(name, [sign], [name])
        if isinstance(sign, ast.cmpop)
        else ast.BinOp(name, sign, name)
    )
    return ast.unparse(pair)[2:-2]


def located(tree: Any, line: int) -> Any:
    """Put new code on the author's line, where any error in it is then reported."""
    for node in ast.walk(tree):
        node.lineno = node.end_lineno = line  # type: ignore[attr-defined]
        node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
    return tree


def has_slice(node: ast.AST) -> bool:
    """Return whether an expression, or an operand of it, is a slice of something."""
    match node:
        case ast.Subscript(_, ast.Tuple(keys)):
            return any(isinstance(key, ast.Slice) for key in keys)
        case ast.Subscript(_, key):
            return isinstance(key, ast.Slice)
        case ast.BinOp() | ast.UnaryOp() | ast.Compare():
            is_test = isinstance(node, ast.Compare) and not isinstance(node.ops[0], ORDERINGS)
            return not is_test and any(map(has_slice, ast.iter_child_nodes(node)))
    return False


def bound_names(node: ast.AST) -> set[str]:
    """Return the names that a target, or a list of parameters, binds."""
    stored = (
        n for n in ast.walk(node) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)
    )
    return {n.id for n in stored} | {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}


def _free_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id]
    inner = [name for child in ast.iter_child_nodes(node) for name in _free_names(child)]
    if isinstance(node, ast.Lambda):
        return [name for name in inner if name not in bound_names(node.args)]
    if isinstance(node, Comprehension):
        bound = {name for each in node.generators for name in bound_names(each.target)}
        return _free_names(node.generators[0].iter) + [n for n in inner if n not in bound]
    return inner


def _changes_a_constant(node: ast.expr) -> UnsupportedError:
    return UnsupportedError(
        f"it changes `{ast.unparse(node)}`, which every game shares",
        "Keep what changes in a field of the state, or change a copy: `items = list(ITEMS)`.",
    )
