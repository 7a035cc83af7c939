"""Turns a view's Python into JavaScript, so that an exported page draws as the window does.

It follows the code to every function, class and constant that it uses. Values are taken as they are
now, and of an object only the attributes that some code mentions. `static/python.js` gives the
operators and the built-in functions Python's meaning. What cannot be translated becomes code that
throws when it is reached, so a part that is never drawn costs nothing.
"""

import ast
import builtins
import enum
import inspect
import json
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "torch", "PIL"}
MISSING = object()


def translate(values: Mapping[str, Any], attributes: Iterable[str]) -> str:
    """Return a JavaScript expression for an object of these values, given the runtime as `py`.

    `attributes` are those that the caller will use.
    """
    program = _Program({"__init__", *attributes})
    fields = ", ".join(f"{name}: {program.value(value)}" for name, value in values.items())
    program.fill_objects()
    return "(() => {\n" + "\n".join(program.lines) + f"\nreturn {{{fields}}};\n}})()"


def literal(value: Any) -> str:
    """Return JSON that is also safe within a script element."""
    return json.dumps(value).replace("<", "\\u003c")


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _is_library(value: Any) -> bool:
    home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    return str(home).partition(".")[0] in LIBRARIES


class _Program:
    """Collects the definitions of values."""

    def __init__(self, mentioned: set[str]) -> None:
        self.lines, self.mentioned = list[str](), mentioned
        self._names: dict[int, tuple[str, Any]] = {}  # by id, with the value to keep it alive
        self._objects: list[tuple[str, Any, set[str]]] = []  # with the attributes that are done
        self._existing = set[type]()  # the classes of those objects

    def value(self, value: Any) -> str:
        """Return an expression for a value."""
        if isinstance(value, np.generic) and not isinstance(value, np.void):
            value = value.item()
        if value is None or isinstance(value, bool | str):
            return literal(value)
        if isinstance(value, int):
            return f"({int(value)}n)"
        if isinstance(value, float):
            return f"({literal(value)})"
        if id(value) not in self._names:
            self._names[id(value)] = (name := f"v{len(self._names)}"), value
            self.lines.append(f"var {name} = {self._definition(name, value)};")
        return self._names[id(value)][0]

    def _definition(self, name: str, value: Any) -> str:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim:
            whole = value.dtype.kind in "iu"
            rows = (value.astype(str) if whole else value).tolist()
            return f"py.table({literal(rows).replace(', ', ',')})"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return f"py.call({self.value(type(value))}, {_array(map(self.value, value))})"
        if isinstance(value, list | tuple | range):
            return _array(map(self.value, value))
        if isinstance(value, set | frozenset):
            return f"new py.Set({_array(sorted(map(self.value, value)))})"
        if isinstance(value, Mapping):
            return f"new py.Dict({_array(_array(map(self.value, pair)) for pair in value.items())})"
        if callable(value) and _is_library(value) and hasattr(value, "__name__"):
            home = "np." * (isinstance(value, np.ufunc) or value.__module__.startswith("numpy"))
            return f"py.library({literal(home + value.__name__)})"
        if isinstance(value, FunctionType):
            return _Function(self, value).translated()
        if isinstance(value, type):
            bases = _array(self.value(each) for each in value.__mro__[1:] if not _is_library(each))
            fields, defaults = (
                getattr(value, "_fields", None),
                getattr(value, "_field_defaults", {}),
            )
            about = literal(value.__name__), bases, literal(fields), self.value(defaults)
            made = f"py.type({', '.join(about)})"
        elif isinstance(value, ModuleType) or _is_library(type(value)):
            return f"py.lacks({literal(type(value).__name__)})"
        else:
            self._existing.update(type(value).__mro__)
            made = f"{{ __class__: {self.value(type(value))} }}"
        self._objects.append((name, value, set()))
        return made

    def fill_objects(self) -> None:
        """Give the objects and classes every attribute that is mentioned, until no more are."""
        while due := [each for each in self._objects if self.mentioned - each[2]]:
            for name, owner, done in due:
                for key in sorted(self.mentioned - done):
                    done.add(key)
                    if (member := self._member(owner, key)) is not None:
                        place = f"{name}.own" if isinstance(owner, type) else name
                        self.lines.append(f"{place}[{literal(key)}] = {member};")

    def _member(self, owner: Any, key: str) -> str | None:
        if not isinstance(owner, type):
            found = getattr(owner, key, MISSING)
            return None if found is MISSING or inspect.ismethod(found) else self.value(found)
        # The constructor of what has already been made is not needed.
        found = (
            MISSING
            if key == "__init__" and owner in self._existing
            else vars(owner).get(key, MISSING)
        )
        if isinstance(found, property | classmethod | staticmethod):
            function = found.fget if isinstance(found, property) else found.__func__
            return f"{{ {type(found).__name__}: {self.value(function)} }}"
        if isinstance(owner, enum.EnumType) and key in owner.__members__:
            return self.value(owner[key])
        # The runtime has its own of what a library adds to a class, such as a tuple's fields.
        is_added = hasattr(found, "__get__") and (
            not isinstance(found, FunctionType) or _is_library(found)
        )
        return None if is_added or found is MISSING else self.value(found)


class _UnsupportedError(Exception):
    """Some syntax has no translation."""


class _Function:
    """Translates one function, with those that it defines."""

    def __init__(self, program: _Program, function: FunctionType) -> None:
        self._program, self._function = program, function
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        closure = {name: cell.cell_contents for name, cell in cells}
        self._outer = vars(builtins) | function.__globals__ | closure
        self._scopes: list[set[str]] = []
        self._first = ""  # the name of the outermost function's first parameter

    def translated(self) -> str:
        """Return an expression for the function."""
        function = self._function
        try:
            node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except (OSError, SyntaxError):
            node = None
        if not isinstance(node, ast.FunctionDef) or node.name != function.__code__.co_name:
            return f"py.lacks({literal(f'the source of {function.__qualname__}')})"
        self._first = next((each.arg for each in node.args.args), "")
        parameters = inspect.signature(function).parameters.values()
        usual = {
            p.name: self._program.value(p.default) for p in parameters if p.default is not p.empty
        }
        return self._define(node, usual)

    def _define(
        self, node: ast.FunctionDef | ast.Lambda, usual: dict[str, str] | None = None
    ) -> str:
        given = node.args
        names = [each.arg for each in (*given.posonlyargs, *given.args)]
        named, rest = (
            [each.arg for each in given.kwonlyargs],
            [given.vararg.arg] if given.vararg else [],
        )
        if usual is None:
            pairs = (
                *zip(names[::-1], given.defaults[::-1], strict=False),
                *zip(named, given.kw_defaults, strict=True),
            )
            usual = {name: self._expression(value) for name, value in pairs if value}
        parameters = [*names, *named, *rest]
        body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
        inside = [each for statement in body for each in _walk(statement)]
        own = sorted(_assigned(inside) - set(parameters))
        self._scopes.append({*parameters, *own})
        code = "".join(f"let _{name}; " for name in own)
        if any(isinstance(each, ast.Yield | ast.YieldFrom) for each in inside):
            code += f"const yielded = []; (() => {self._block(body)})(); return yielded;"
        else:
            code += f"{self._block(body)} return null;"
        self._scopes.pop()
        defaults = ", ".join(f"{literal(name)}: {value}" for name, value in usual.items())
        head = ", ".join(f"_{name}" for name in parameters)
        about = f"{literal(names + named)}, {len(names)}, {{{defaults}}}, {literal(bool(rest))}"
        return f"py.def({about}, ({head}) => {{ {code} }})"

    def _block(self, body: Sequence[ast.stmt]) -> str:
        lines = []
        for node in body:
            try:
                lines.append(self._statement(node))
            except _UnsupportedError as error:
                lines.append(f"py.lacks({literal(f'{error} in {self._function.__name__}')})();")
        return "{\n" + "\n".join(filter(None, lines)) + "\n}"

    def _statement(self, node: ast.stmt) -> str:
        code, block = self._expression, self._block
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Assert() | ast.Nonlocal():
                return ""
            case ast.Expr(value):
                return f"{code(value)};"
            case ast.Return(value):
                return f"return {code(value) if value else 'null'};"
            case ast.Assign(targets, value):
                stores = " ".join(self._store(target, "value") for target in targets)
                return f"{{ const value = {code(value)}; {stores} }}"
            case ast.AnnAssign(target, _, value):
                return self._statement(ast.Assign([target], value)) if value else ""
            case ast.AugAssign(target, operator, value):
                result = (
                    f"py.update({literal(type(operator).__name__)}, {code(target)}, {code(value)})"
                )
                return f"{{ const value = {result}; {self._store(target, 'value')} }}"
            case ast.If(test, body, otherwise):
                return (
                    f"if ({self._test(test)}) {block(body)}"
                    + f" else {block(otherwise)}" * bool(otherwise)
                )
            case ast.For(target, items, body, []):
                return self._loop(target, code(items), block(body))
            case ast.While(test, body, []):
                return f"while ({self._test(test)}) {block(body)}"
            case ast.Break() | ast.Continue():
                return f"{type(node).__name__.lower()};"
            case ast.FunctionDef(name, decorator_list=[]):
                return f"_{name} = {self._define(node)};"
        raise _UnsupportedError(f"`{ast.unparse(node).split()[0].rstrip(':')}`")

    def _loop(self, target: ast.expr, items: str, body: str) -> str:
        return f"for (const item of py.list({items})) {{ {self._store(target, 'item')} {body} }}"

    def _store(self, target: ast.expr, value: str) -> str:
        match target:
            case ast.Name(name):
                return f"_{name} = {value};"
            case ast.Attribute(owner, name):
                return f"{self._expression(owner)}[{literal(name)}] = {value};"
            case ast.Subscript(owner, key):
                return f"py.put({self._expression(owner)}, {self._expression(key)}, {value});"
            case ast.Starred(inner):
                return self._store(inner, value)
            case ast.Tuple(targets) | ast.List(targets):
                star = next(
                    (i for i, each in enumerate(targets) if isinstance(each, ast.Starred)), -1
                )
                parts = f"{value.partition('[')[0]}s"  # a new name at each depth
                stores = " ".join(
                    self._store(each, f"{parts}[{i}]") for i, each in enumerate(targets)
                )
                return f"{{ const {parts} = py.unpack({value}, {len(targets)}, {star}); {stores} }}"
        raise _UnsupportedError("an assignment")

    def _test(self, node: ast.expr) -> str:
        return f"py.truth({self._expression(node)})"

    def _known(self, node: ast.expr) -> Any:
        """Return the value of a name from outside the function, or of a module's attribute."""
        if isinstance(node, ast.Name) and not any(node.id in scope for scope in self._scopes):
            return self._outer.get(node.id, MISSING)
        if isinstance(node, ast.Attribute) and isinstance(
            owner := self._known(node.value), ModuleType
        ):
            return getattr(owner, node.attr, MISSING)
        return MISSING

    def _expression(self, node: ast.expr | None) -> str:
        code, program = self._expression, self._program
        if node is None:
            return "null"
        if (known := self._known(node)) is not MISSING:
            return program.value(known)
        match node:
            case ast.Constant(value):
                return program.value(value)
            case ast.Name(name):
                return f"_{name}"
            case ast.Attribute(owner, name):
                program.mentioned.add(name)
                return f"py.attribute({code(owner)}, {literal(name)})"
            case ast.Subscript(owner, key):
                return f"py.item({code(owner)}, {code(key)})"
            case ast.Slice(start, stop, step):
                return f"new py.Slice({code(start)}, {code(stop)}, {code(step)})"
            case ast.Starred(items):
                return f"...py.list({code(items)})"
            case ast.Tuple(items):
                return f"py.tuple({_array(map(code, items))})"
            case ast.List(items):
                return _array(map(code, items))
            case ast.Set(items):
                return f"new py.Set({_array(map(code, items))})"
            case ast.Dict(keys, values):
                pairs = (
                    _array([code(key), code(value)]) if key else f"...{code(value)}.items()"
                    for key, value in zip(keys, values, strict=True)
                )
                return f"new py.Dict({_array(pairs)})"
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return self._comprehension(item, loops)
            case ast.SetComp(item, loops):
                return f"new py.Set({self._comprehension(item, loops)})"
            case ast.DictComp(key, value, loops):
                return f"new py.Dict({self._comprehension(ast.List([key, value]), loops)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self._test(operand)}"
            case ast.UnaryOp(operator, operand):
                return f"py.unary({literal(type(operator).__name__)}, {code(operand)})"
            case ast.BinOp(left, operator, right):
                return f"py.binary({literal(type(operator).__name__)}, {code(left)}, {code(right)})"
            case ast.BoolOp(operator, operands):
                thunks = (f"() => {code(each)}" for each in operands)
                return f"py.firstThatIs({literal(isinstance(operator, ast.Or))}, {_array(thunks)})"
            case ast.Compare(left, operators, others):
                links = zip(operators, others, strict=True)
                thunks = (f"[{literal(type(o).__name__)}, () => {code(each)}]" for o, each in links)
                return f"py.compare({code(left)}, {_array(thunks)})"
            case ast.IfExp(test, body, otherwise):
                return f"({self._test(test)} ? {code(body)} : {code(otherwise)})"
            case ast.NamedExpr(ast.Name(name), value):
                return f"(_{name} = {code(value)})"
            case ast.Lambda():
                return self._define(node)
            case ast.JoinedStr(parts):
                return f"{_array(map(code, parts))}.join('')"
            case ast.FormattedValue(value, -1 | 115, style):  # 115 is `!s`
                return f"py.format({code(value)}, {code(style)})"
            case ast.Yield(value):
                return f"yielded.push({code(value)})"
            case ast.YieldFrom(items):
                return f"yielded.push(...py.list({code(items)}))"
            case ast.Call(ast.Name("super"), []):
                return f"py.above({program.value(self._outer['__class__'])}, _{self._first})"
            case ast.Call(ast.Subscript(kind)) if isinstance(
                self._known(kind), type
            ):  # list[int]()
                return code(ast.Call(kind, node.args, node.keywords))
            case ast.Call(function, arguments, keywords):
                named = (
                    f"{literal(each.arg)}: {code(each.value)}"
                    if each.arg
                    else f"...Object.fromEntries({code(each.value)}.items())"
                    for each in keywords
                )
                given = _array(map(code, arguments)) + f", {{{', '.join(named)}}}" * bool(keywords)
                return f"py.call({code(function)}, {given})"
        raise _UnsupportedError(f"`{ast.unparse(node):.40}`")

    def _comprehension(self, item: ast.expr, loops: Sequence[ast.comprehension]) -> str:
        first = self._expression(loops[0].iter)  # which cannot see the loops' own names
        own = sorted(_assigned(each for loop in loops for each in ast.walk(loop.target)))
        self._scopes.append(set(own))
        code = f"made.push({self._expression(item)});"
        for loop in reversed(loops):
            code = "".join(f"if ({self._test(test)}) " for test in loop.ifs) + code
            items = "first" if loop is loops[0] else self._expression(loop.iter)
            code = self._loop(loop.target, items, code)
        self._scopes.pop()
        names = "".join(f"let _{name}; " for name in own)
        return f"((first) => {{ const made = []; {names}{code} return made; }})({first})"


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and all within it, but for what has a scope of its own."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "target", None) or not isinstance(
                node, ast.comprehension
            ):
                yield from _walk(child)


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that these nodes make local."""
    nodes = list(nodes)
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    stored |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    return stored - {name for n in nodes if isinstance(n, ast.Nonlocal) for name in n.names}
