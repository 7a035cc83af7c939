"""Comparing the arguments of a call with its function's annotations.

A lenient comparison, made before the call, objects only to what can never work. A strict one, made
once the call has failed, also objects to what only some functions can take, such as "2" for 2.
"""

import inspect
import numbers
import os
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

NOUNS: dict[Any, str] = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "text",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
    type: "a class",
}

_signature = cache(inspect.signature)


def fault(
    function: Callable[..., Any], arguments: Arguments, keywords: Keywords, *, strict: bool
) -> str | None:
    """Return a sentence about the first argument of a wrong type, if there is one."""
    # What a constructor stores may fail only much later, so it gets less benefit of the doubt.
    stored = function.__name__ == "__init__"
    for parameter, value in _given(function, arguments, keywords):
        wanted, default = parameter.annotation, parameter.default
        optional = default is None or (isinstance(default, int | tuple) and not default)
        if optional and (value is None or value is False) and not strict:
            continue
        if not (_fits(value, wanted) if strict or stored else _may_fit(value, wanted)):
            shown = f"the class {value.__name__}" if inspect.isclass(value) else reprlib.repr(value)
            return f"`{parameter.name}` must be {_describe(wanted)}, not {shown}."
    return None


def with_whole_numbers(
    function: Callable[..., Any], arguments: Arguments, keywords: Keywords
) -> tuple[Arguments, Keywords]:
    """Return the arguments, with a float such as 1e6 made an int where an int is wanted."""
    parameters = _signature(function).parameters

    def converted(name: str, value: Any) -> Any:
        wanted = parameters[name].annotation if name in parameters else Any
        whole = isinstance(value, float) and value.is_integer()
        return int(value) if whole and _fits(0, wanted) and not _fits(0.5, wanted) else value

    named = tuple(map(converted, parameters, arguments))
    return named + arguments[len(named) :], {k: converted(k, v) for k, v in keywords.items()}


def _given(
    function: Callable[..., Any], arguments: Arguments, keywords: Keywords
) -> list[tuple[inspect.Parameter, Any]]:
    signature = _signature(function)
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError:  # the call itself says what is missing or unknown
        return []
    pairs = [(signature.parameters[name], value) for name, value in bound.arguments.items()]
    return [(p, value) for p, value in pairs if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _choices(wanted: Any) -> list[tuple[Any, Arguments]]:
    """Return each class that an annotation allows, with its own arguments."""
    origin, inner = get_origin(wanted) or wanted, get_args(wanted)
    if origin in (Union, UnionType):
        return [choice for each in inner for choice in _choices(each)]
    if type(origin).__name__ == "TypeAliasType":  # made by `type`, as NumPy 2.5's NDArray is
        return _choices(origin.__value__)
    if origin is Literal:  # a wrong value of the right type has a better message of its own
        return [(type(each), ()) for each in inner]
    if origin is Annotated:
        return _choices(inner[0])
    if isinstance(wanted, TypeVar):
        return _choices(wanted.__bound__)
    known = isinstance(origin, type) and origin not in (Any, inspect.Parameter.empty)
    return [(origin, inner) if known else (object, ())]


def _may_fit(value: Any, wanted: Any) -> bool:
    kinds = {kind for kind, _ in _choices(wanted)}
    if _fits(value, wanted):
        return True
    if isinstance(value, str):
        return bool(kinds & {int, float} and re.fullmatch(r"\s*[-+]?\.?\d[\d_.eE+-]*\s*", value))
    if isinstance(value, os.PathLike):
        return str in kinds
    if Mapping in kinds:
        return hasattr(value, "keys") or (isinstance(value, Collection) and not len(value))
    return isinstance(value, Iterable) and bool(kinds & {Sequence, tuple, list})


def _fits(value: Any, wanted: Any) -> bool:
    return any(_is(value, kind, inner) for kind, inner in _choices(wanted))


def _is(value: Any, kind: Any, inner: Arguments) -> bool:
    scalar = not isinstance(value, str | type) and getattr(value, "ndim", 0) == 0
    if kind is int:
        return scalar and hasattr(value, "__index__") and "float" not in _dtype(value)
    if kind in (float, bool):
        return scalar and (isinstance(value, numbers.Real) or hasattr(value, "__float__"))
    if kind is type:
        return callable(value)
    if kind.__name__ == "ndarray":  # or a tensor, or a plain sequence
        return hasattr(value, "shape") or isinstance(value, list | tuple | range)
    if kind not in (Sequence, Iterable, tuple, list):
        return isinstance(value, kind)
    if isinstance(value, str):  # one name is not a list of them
        return False
    if not isinstance(value, Collection) or not getattr(value, "ndim", 1):
        return kind is Iterable and isinstance(value, Iterable)
    if kind is tuple and inner and inner[-1] is not ...:
        return len(value) == len(inner) and all(map(_fits, value, inner))
    return not inner or all(_fits(item, inner[0]) for item in value)


def _dtype(value: Any) -> str:
    return str(getattr(value, "dtype", ""))


def _describe(wanted: Any) -> str:
    return " or ".join(dict.fromkeys(_noun(kind, inner) for kind, inner in _choices(wanted)))


def _noun(kind: Any, inner: Arguments) -> str:
    if kind in (Sequence, Iterable, tuple, list):
        size = f" of {len(inner)}" * (kind is tuple and ... not in inner and bool(inner))
        items = f" (each {_describe(inner[0])})" if inner else ""
        return f"a {'tuple' if kind is tuple else 'list'}{size}{items}"
    if kind.__module__ == "numpy":
        return "a NumPy array" if kind.__name__ == "ndarray" else f"a NumPy {kind.__name__}"
    article = "an" if kind.__name__[0] in "AEIOU" else "a"
    return NOUNS.get(kind, f"{article} {kind.__name__}")
