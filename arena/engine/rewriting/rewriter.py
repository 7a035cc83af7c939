"""Rewrites the statements of a rule, and notes all that cannot compile instead of stopping."""

import ast
import typing
from collections.abc import Set
from itertools import zip_longest
from types import FunctionType
from typing import Any

import numpy as np

from arena.contracts.game import is_rule, rule
from arena.engine import primitives
from arena.engine.diagnosis import Problem
from arena.engine.rewriting import library, loops
from arena.engine.rewriting.calls import RESIZING, Calls
from arena.engine.rewriting.constants import UnsupportedError, converted, is_container
from arena.engine.rewriting.expressions import (
    ORDERINGS,
    UNKNOWN,
    bound_names,
    has_slice,
    located,
    symbol_of,
)
from arena.engine.rewriting.source import definition_of

SUPPORT = {
    f"_{name}": value
    for module in (primitives, library)
    for name, value in vars(module).items()
    if isinstance(value, FunctionType) and (is_rule(value) or module is primitives)
}
REFUSED = {
    ast.Try: ("it uses `try`", "Test for the case with `if` beforehand."),
    ast.With: ("it uses `with`", "Move that work out of the rules."),
    ast.Global: ("it changes a global", "Keep what changes in a field of the state."),
    ast.Nonlocal: ("it changes an outer variable", "Keep what changes in a field of the state."),
    ast.Import: ("it imports", "Import at the top of the file."),
    ast.ImportFrom: ("it imports", "Import at the top of the file."),
    ast.ClassDef: ("it defines a class", "Define it at the top of the file."),
}
PASS_IT_IN = "Let the caller make it, as in `found = []`, and pass it in to be filled."


class Rewritten(typing.NamedTuple):
    """A rule in the Python that compiles, and what had to be left out of it."""

    function: Any
    problems: list[Problem]
    doubtful: set[int]  # lines that read a variable whose own line was left out


def rewrite(function: FunctionType, left_out: Set[int] = frozenset()) -> Rewritten | None:
    """Rewrite a function, or return None if its source cannot be found.

    The statements on the lines `left_out` are dropped, so that the compiler reaches later errors.
    """
    if not (definition := definition_of(function)):
        return None
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    names = function.__globals__ | {name: cell.cell_contents for name, cell in cells} | SUPPORT
    names["__name__"] = __name__  # which marks the result as needing no rewriting
    rewriter = _Rewriter(names, {*code.co_varnames, *code.co_cellvars}, code.co_filename, left_out)
    definition.body = rewriter.block(definition.body)
    definition.name, definition.decorator_list, definition.returns = "_rule", [], None
    parameters = definition.args
    parameters.defaults, parameters.kw_defaults = [], [None] * len(parameters.kwonlyargs)
    for parameter in ast.walk(parameters):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    module = ast.Module([*rewriter.helpers, definition], [])
    exec(
        compile(ast.fix_missing_locations(module), code.co_filename, "exec", dont_inherit=True),
        names,
    )
    for each in module.body:
        assert isinstance(each, ast.FunctionDef)
        rule(names[each.name])
    made = names["_rule"]
    made.__name__, made.__code__ = function.__name__, made.__code__.replace(co_name=code.co_name)
    made.__defaults__ = function.__defaults__ and tuple(map(converted, function.__defaults__))
    return Rewritten(made, rewriter.problems, rewriter.doubtful)


class _Rewriter(Calls):
    """Rewrites the body of one function."""

    def __init__(
        self, names: dict[str, Any], local_names: Set[str], file: str, left_out: Set[int]
    ) -> None:
        super().__init__(names, local_names)
        self.problems, self.doubtful = list[Problem](), set[int]()
        self._file, self._left_out, self._unknown = file, left_out, set[str]()
        self._made_by: dict[str, str] = {}  # local variables that hold a new "list" or "array"
        self._remade: set[str] = set()  # those that a loop makes again, in the same memory
        self._depth = 0  # of loops
        self._rest: list[ast.stmt] = []  # of the block that is being rewritten

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Rewrite some statements. One that cannot compile is noted and dropped."""
        rewritten: list[ast.stmt] = []
        for index, statement in enumerate(statements):
            self._line, self._rest = statement.lineno, statements[index + 1 :]
            heading = _heading(statement)
            lines = {line for node in heading for line in _lines_of(node)} | {statement.lineno}
            read = {n.id for node in heading for n in ast.walk(node) if isinstance(n, ast.Name)}
            self.doubtful |= lines if read & self._unknown else set()
            bound, made = {name for node in heading for name in bound_names(node)}, None
            try:
                if type(statement) in REFUSED:
                    raise UnsupportedError(*REFUSED[type(statement)])
                if lines.isdisjoint(self._left_out):
                    made = self.visit(statement)
            except UnsupportedError as error:
                if not read & self._unknown:
                    self.problems.append(Problem(self._file, self._line, *error.args))
            if made is None:
                self._unknown |= bound
                made = self._stand_in(statement, bound)
            rewritten += made if isinstance(made, list) else [made]
        return rewritten

    def _stand_in(self, statement: ast.stmt, bound: set[str]) -> list[ast.stmt]:
        """Return what takes a dropped statement's place: zeros for its names, and its bodies."""
        source = "".join(f"{name} = " for name in sorted(bound)) + "0"
        kept = self._statements(
            "return 0" if isinstance(statement, ast.Return) else source, statement
        )
        cases = [case.body for case in getattr(statement, "cases", ())]
        if isinstance(statement, ast.If | ast.For | ast.While | ast.Try | ast.With | ast.Match):
            for body in (getattr(statement, "body", []), getattr(statement, "orelse", []), *cases):
                (loop,) = self._statements("for _ in range(1): pass", statement)
                loop.body = self.block(body) or loop.body  # type: ignore[attr-defined]
                kept.append(loop)
        return kept

    def _statements(self, source: str, at: ast.stmt) -> list[ast.stmt]:
        return [located(each, at.lineno) for each in ast.parse(source).body]

    # Control flow

    def visit_If(self, node: ast.If | ast.While) -> ast.stmt:
        node.test = self._parsed(self.test(node.test), node)
        return self._with_bodies(node)

    visit_While = visit_If

    def visit_For(self, node: ast.For) -> Any:
        looped = ast.unparse(node.iter)
        calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
        if not any(
            isinstance(f, ast.Attribute) and f.attr in RESIZING and ast.unparse(f.value) == looped
            for f in calls
        ):
            node.iter = self._parsed(self.iterable(node.iter), node)
            return self._with_bodies(node)
        # As in Python, the loop sees the items that its body adds, as a queue needs.
        at, items = self._variable(), self.items(node.iter)
        taking = f"{ast.unparse(node.target)}, {at} = {items}[{at}], {at} + 1"
        start, loop = self._statements(f"{at} = 0\nwhile {at} < len({items}): {taking}", node)
        assert isinstance(loop, ast.While)
        self._with_bodies(node)
        loop.body, loop.orelse = loop.body + node.body, node.orelse
        return [start, loop]

    def _with_bodies(self, node: ast.If | ast.While | ast.For) -> ast.stmt:
        self._depth += not isinstance(node, ast.If)
        node.body = self.block(node.body)
        self._depth -= not isinstance(node, ast.If)
        node.orelse = self.block(node.orelse)
        return node

    def visit_Match(self, node: ast.Match) -> ast.stmt:
        node.subject = self.visit(node.subject)
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if isinstance(pattern, ast.MatchSequence | ast.MatchClass | ast.MatchMapping):
                    self._line = pattern.lineno
                    raise UnsupportedError("a `case` takes something apart", "Use `if` and `==`.")
                if isinstance(pattern, ast.MatchValue) and isinstance(
                    value := self.constant(pattern.value), int
                ):
                    pattern.value = ast.copy_location(ast.Constant(int(value)), pattern)
            case.guard = case.guard and self._parsed(self.test(case.guard), case.guard)
        for case in node.cases:
            case.body = self.block(case.body)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        with self._binding(node):
            node.body = self.block(node.body)
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        for part in node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]:
            if part and (kind := self.makes(part) or self._made_by.get(ast.unparse(part))):
                raise UnsupportedError(
                    f"it returns a new {kind}, which ends with the call", PASS_IT_IN
                )
        return self.generic_visit(node)

    def visit_Yield(self, node: ast.expr) -> ast.expr:
        raise UnsupportedError("it yields", "Append to a list that the caller passes in.")

    visit_YieldFrom = visit_Yield

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        if isinstance(node.exc, ast.Call):
            node.exc.args = list(map(_as_constant, node.exc.args))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        node.test, node.msg = (
            self._parsed(self.test(node.test), node),
            node.msg and _as_constant(node.msg),
        )
        return node

    def visit_Delete(self, node: ast.Delete) -> Any:
        match node.targets:
            case [ast.Subscript(owner, key) as target] if not has_slice(target):
                return self._statements(f"_pop({self.text(owner)}, {self.text(key)})", node)
            case [ast.Subscript(), *_]:
                raise UnsupportedError(
                    "it deletes a slice", "Keep the rest: `items[:] = items[2:]`."
                )
        return node

    # Assignments

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return self._statements("pass", node)
        assignment = ast.copy_location(ast.Assign([node.target], node.value), node)
        return self.visit_Assign(assignment, hint=ast.unparse(node.annotation))

    def visit_Assign(self, node: ast.Assign, hint: str = "") -> Any:
        target, value = node.targets[0], node.value
        self._check_sharing(value)
        if isinstance(target, ast.Name) and len(node.targets) == 1 and self.makes(value):
            return self._statements(
                f"{target.id} = {self._new_local(target.id, value, hint)}", node
            )
        if len(node.targets) == 1 and (source := self._whole(target, value)):
            return self._statements(source, node)
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            places = {ast.unparse(each) for each in target.elts if not isinstance(each, ast.Name)}
            parts = []
            for name, each in zip_longest(target.elts[: len(value.elts)], value.elts):
                if isinstance(name, ast.Name) and self.makes(each):
                    parts.append(self._new_local(name.id, each, ""))
                elif ast.unparse(each) in places:
                    parts.append(f"_swappable({self.text(each)})")
                else:
                    parts.append(ast.unparse(self.visit(each)))
            node.targets = list(map(self.visit, node.targets))
            node.value = self._parsed(f"({', '.join(parts)},)", node)
            return node
        if isinstance(target, ast.Tuple):
            node.targets, node.value = (
                list(map(self.visit, node.targets)),
                self._parsed(self.items(value), node),
            )
            return node
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target, value, kind = node.target, node.value, self._made_by.get(ast.unparse(node.target))
        is_list = self.makes(value) == "list" or isinstance(self.constant(value), list)
        if (
            isinstance(node.op, ast.Add)
            and not has_slice(target)
            and kind != "array"
            and (kind or is_list)
        ):
            return self._statements(
                f"_extend({self.text(_loaded(target))}, {self.items(value)})", node
            )
        if source := self._whole(target, value, symbol_of(node.op)):
            return self._statements(source, node)
        return self.generic_visit(node)

    def _new_local(self, name: str, value: ast.expr, hint: str) -> str:
        """Return source for a new list or array that a variable gets."""
        self._made_by[name] = self.makes(value)
        if self._depth:
            self._remade.add(name)
        if ast.unparse(value) in ("[]", "list()"):
            return self.empty_list(self._sample_for(name, hint))
        reads_itself = any(isinstance(n, ast.Name) and n.id == name for n in ast.walk(value))
        return self.copy_of(self.text(value)) if reads_itself else self.text(value)

    def _sample_for(self, name: str, hint: str) -> Any:
        """Return an item like those of an empty list: by its annotation, or what is appended."""
        appended = (
            call.args[0]
            for statement in self._rest
            for call in ast.walk(statement)
            if isinstance(call, ast.Call)
            and ast.unparse(call.func) == f"{name}.append"
            and call.args
        )
        model = ast.parse(hint, mode="eval").body if hint else next(appended, None)
        nodes = list(ast.walk(model)) if model else []
        number = (
            0.0
            if "float" in hint
            or any(isinstance(n, ast.Div) or isinstance(self.constant(n), float) for n in nodes)
            else 0
        )
        shape = next((n for n in nodes if isinstance(n, ast.Tuple)), None) if hint else model
        return (number,) * len(shape.elts) if isinstance(shape, ast.Tuple) else number

    def _check_sharing(self, value: ast.expr) -> None:
        """Refuse a second name for a list that a loop makes again, since both would be emptied."""
        for part in value.elts if isinstance(value, ast.Tuple) else [value]:
            if isinstance(part, ast.Name) and part.id in self._remade:
                raise UnsupportedError(
                    f"it keeps `{part.id}` under another name, and the loop makes it again",
                    f"Keep a copy instead: `{part.id}.copy()`.",
                )

    def _whole(self, target: ast.expr, value: ast.expr, operator: str = "") -> str | None:
        """Return source for an assignment to many elements at once, or None for any other."""
        if masked := self._masked(target):
            view, mask = masked
            arguments = {"_target": self.text(view), "_value": self.text(value)} | mask.operands
            return self._call(arguments, loops.masked_store(mask, operator))
        many = has_slice(value) or self._is_many(value)
        many |= isinstance(target, ast.Attribute) and isinstance(value, ast.Tuple)
        if isinstance(target, ast.Name):
            if not (operator and self._made_by.get(target.id)):
                return None
        elif isinstance(target, ast.Tuple | ast.List) or not (many or has_slice(target)):
            return None
        if not operator and isinstance(self.constant(value), int | float):
            return None  # Numba fills a slice itself
        place = _loaded(target)
        if isinstance(place, ast.Subscript) and ast.unparse(place.slice) == ":":
            place = place.value  # which may be a list, whose length then changes
        if self.constant(place) is not UNKNOWN:
            return None
        if ast.unparse(value) == "[]":
            return f"_clear({self.text(place)})"
        formula = self.formula(value)
        arguments = {"_target": self.text(place)} | formula.operands
        return self._call(arguments, loops.store(formula, operator))

    def _is_many(self, value: ast.expr) -> bool:
        """Return whether an expression plainly gives a list or an array, whatever its types."""
        if isinstance(value, ast.BinOp | ast.UnaryOp) and not self.makes(value):
            return any(
                self._is_many(each)
                for each in ast.iter_child_nodes(value)
                if isinstance(each, ast.expr)
            )
        constant = self.constant(value)
        is_table = is_container(constant) or isinstance(constant, np.ndarray)
        return bool(
            is_table
            or self.makes(value)
            or self.axis_sum(value)
            or ast.unparse(value) in self._made_by
        )

    def _masked(self, target: ast.expr) -> tuple[ast.expr, loops.Formula] | None:
        """Split `array[array > 0, column]` into the view `array[:, column]` and the mask."""
        if not isinstance(target, ast.Subscript):
            return None
        keys = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
        for index, key in enumerate(keys):
            is_test = isinstance(key, ast.Compare) and isinstance(key.ops[0], ORDERINGS)
            is_test |= (
                isinstance(key, ast.BinOp)
                and isinstance(key.left, ast.Compare)
                and isinstance(key.op, ast.BitAnd | ast.BitOr)
            )
            if is_test:
                view = ", ".join(":" if n == index else ast.unparse(k) for n, k in enumerate(keys))
                return self._parsed(f"{ast.unparse(target.value)}[{view}]", target), self.formula(
                    key
                )
        return None


def _heading(statement: ast.stmt) -> list[ast.AST]:
    """Return the parts of a statement, other than the statements within it."""
    parts = [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr)]
    cases = getattr(statement, "cases", ())
    return [*parts, *(case.guard for case in cases if case.guard)]


def _lines_of(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)


def _loaded(target: ast.expr) -> ast.expr:
    return located(ast.parse(ast.unparse(target), mode="eval").body, target.lineno)


def _as_constant(message: ast.expr) -> ast.expr:
    """Return a message as it is written, since compiled code cannot fill one in."""
    if isinstance(message, ast.Constant):
        return message
    return ast.copy_location(ast.Constant(ast.unparse(message)), message)
