"""Rewrites the expressions of a rule: constants, lists, comprehensions and whole arrays."""

import ast
import builtins
import enum
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from itertools import count
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from arena.contracts.parts import LOCAL_CAPACITY, ActionTable, BoundedList
from arena.engine.rewriting import constants, loops
from arena.engine.rewriting.constants import UnsupportedError, converted, is_container
from arena.engine.rewriting.loops import Formula, Loop

UNKNOWN: Any = object()  # the value of an expression that is no constant
Node = TypeVar("Node", bound=ast.AST)
Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp

ORDERINGS = ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE
ELEMENTWISE = {abs: "abs", np.abs: "abs", np.minimum: "min", np.maximum: "max"}
FILLED = {np.zeros: 0, np.ones: 1, np.empty: 0, np.zeros_like: 0, np.ones_like: 1}
NO_SETS = (
    "it builds a set or a dict",
    "Use an array with a place for each key, such as `seen = [0] * 64`, or a list and `in`. "
    "One that never changes can stand at the top of the file.",
)
NO_TEXT = "it builds text", "Use an IntEnum in rules, and make text in the game's view."


class Expressions(ast.NodeTransformer):
    """The part of the rewriter that handles expressions, other than calls.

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
        if self._called(node) is map and isinstance(node, ast.Call) and len(node.args) == 2:
            function, items = map(ast.unparse, node.args)
            node = self._parsed(f"(({function})(_mapped) for _mapped in ({items}))", node)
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
                    function = "_column_sum" if by_columns else "_row_sum"
                    return f"{function}({name}, _place % {shapes[-1]}.size)"
            return f"_at({operand(part)}, _place)"

        source = element(node)
        return Formula(operands, shapes, source)

    def axis_sum(self, node: ast.AST) -> tuple[ast.expr, bool] | None:
        """For `array.sum(axis=0)` or `axis=1`, return the array and whether the axis is 0."""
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
        return after(
            f"_new_list(_result_of({first}, ({arguments})), {capacity})", filling, arguments
        )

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

    visit_GeneratorExp = visit_ListComp

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.left, ast.List):
            return self.generic_visit(node)
        if not isinstance(node.op, ast.Mult):
            joined = after(self.text(node.left), "_extend", f"{self.items(node.right)},")
            return self._parsed(joined, node)
        times, once = ast.unparse(node.right), ast.unparse(node.left)
        repeated = f"[_each for _times in range({times}) for _each in {once}]"
        return self.visit(self._parsed(repeated, node))  # type: ignore[no-any-return]

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        owner = self.constant(node.value)
        if is_container(owner) and not isinstance(node.ctx, ast.Load):
            raise changes_a_constant(node.value)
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

    visit_Set = visit_DictComp = visit_SetComp = visit_Dict

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        raise UnsupportedError(*NO_TEXT)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        with self._binding(node.args):
            return self.generic_visit(node)


def after(made: str, function: str, arguments: str = "") -> str:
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


def located(tree: Node, line: int) -> Node:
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


def changes_a_constant(node: ast.expr) -> UnsupportedError:
    return UnsupportedError(
        f"it changes `{ast.unparse(node)}`, which every game shares",
        "Keep what changes in a field of the state, or change a copy: `items = list(ITEMS)`.",
    )
