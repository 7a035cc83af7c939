"""Finds the syntax tree of a function, if its file still holds the code that runs."""

import ast
import copy
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any


def definition_of(function: FunctionType) -> ast.FunctionDef | None:
    """Return a copy of a function's definition, or None if its source is lost or edited."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    nodes, codes = _parse(text)
    place = code.co_name, code.co_firstlineno
    if place not in nodes or describe_code(codes.get(place, code)) != describe_code(code):
        return None
    return copy.deepcopy(nodes[place])


@lru_cache(maxsize=16)
def _parse(text: str) -> tuple[dict[Any, ast.FunctionDef], dict[Any, CodeType]]:
    """Return a file's definitions and their bytecode, each by its name and first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}, {}
    nodes = {
        (node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])): node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }
    return nodes, {(each.co_name, each.co_firstlineno): each for each in nested_code(module)}


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object and all those within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def describe_code(code: CodeType) -> Any:
    """Describe the bytecode that runs, which an edited source file no longer shows."""
    constants = [describe_code(c) if isinstance(c, CodeType) else _name(c) for c in code.co_consts]
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_argcount, constants, names


def _name(constant: Any) -> str:
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
