"""Follows a rule to everything that it uses, to fingerprint it and to compile it for a target.

Numba freezes globals and helpers into machine code but leaves them out of its cache key. Here
the key is built from the very values that get frozen, so the two cannot drift apart.
"""

import builtins
import dis
import enum
import hashlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from arena.contracts.game import is_rule
from arena.errors import CompileError

Jit = Callable[[FunctionType], Any]

# Their functions are covered by the versions in the cache key.
LIBRARIES = {"builtins", "cmath", "math", "numpy", "operator", "_operator"}
USE_THE_STREAM = "Use `arena.draw(rng, n)` or `arena.uniform(rng)` in `reset`, `step` or `resample`"


class Linked:
    """A rule together with the constants, tables and rules that it reaches."""

    def __init__(self, function: Any, callers: tuple[Any, ...] = ()) -> None:
        self.function: FunctionType = function
        if function in callers:
            raise self._refusal("calls itself. Write it as a loop")
        self.uses: dict[tuple[str, ...], Any] = {
            path: Linked(value, (*callers, function)) if is_rule(value) else value
            for path, value in dict(_references(function)).items()
        }
        described = [
            _describe_code(function.__code__),
            self._describe("a default argument", function.__defaults__),
            *((path, self._describe(".".join(path), value)) for path, value in self.uses.items()),
        ]
        self.fingerprint: str = hashlib.sha256(repr(described).encode()).hexdigest()

    def compile(self, jit: Jit) -> Any:
        """Apply `jit` to a copy of the rule that calls compiled copies of its helpers."""
        if (jit, self.fingerprint) not in _compiled:
            _compiled[jit, self.fingerprint] = jit(self._copy(jit))
        return _compiled[jit, self.fingerprint]

    def _copy(self, jit: Jit) -> FunctionType:
        function = self.function
        # Loading a cached kernel imports this name, and a plugin's own changes with its path.
        names: dict[str, Any] = {"__name__": __name__}
        for (*modules, name), value in self.uses.items():
            scope = names
            for module in modules:
                scope = vars(scope.setdefault(module, ModuleType(module)))
            if isinstance(value, Linked):
                scope[name] = value.compile(jit)
            else:
                # Numba reads a table when it compiles, which may be after the table has changed.
                scope[name] = value.copy() if isinstance(value, np.ndarray) else value
        cells = tuple(CellType(names.get(name)) for name in function.__code__.co_freevars)
        copy = FunctionType(function.__code__, names, None, function.__defaults__, cells)
        # Symbols are named after this, and cached libraries from different processes share them.
        copy.__qualname__ = f"{function.__name__}_{self.fingerprint[:16]}"
        return copy

    def _describe(self, name: str, value: Any) -> Any:
        match value:
            case Linked():
                return value.fingerprint
            case np.ndarray() | np.generic() if not value.dtype.hasobject:
                contents = hashlib.sha256(value.tobytes()).hexdigest()
                return repr(value.dtype), value.shape, value.flags.f_contiguous, contents
            case enum.Enum():
                return self._describe(name, type(value)), value.name
            case None | int() | float() | complex() | str() | bytes() | np.dtype():
                return repr(value)
            case tuple():
                return getattr(value, "_fields", ()), [self._describe(name, v) for v in value]
            case enum.EnumType():
                return [(key, repr(member.value)) for key, member in value.__members__.items()]  # type: ignore[var-annotated]
            case type() if issubclass(value, tuple):
                return value.__name__, getattr(value, "_fields", ())
            case np.ufunc():
                return value.__name__
        if definition := _intrinsic_definition(value):  # hand-written LLVM, for the CPU alone
            source = Path(inspect.getfile(definition)).read_bytes()
            return definition.__name__, hashlib.sha256(source).hexdigest()
        if not callable(value):
            raise self._refusal(
                f"uses `{name}`, a {type(value).__name__}. "
                "Constants must be numbers, tuples or NumPy arrays"
            )
        if _is_random(value):
            problem = f"takes chance from `{name}`, which ignores the game's seed"
            if "numpy" not in _home(value):
                raise self._refusal(f"{problem}. {USE_THE_STREAM}")
            self._warn(f"{problem}, so its games cannot be repeated or replayed. {USE_THE_STREAM}")
            return name
        if str(getattr(value, "__module__", None)).partition(".")[0] not in LIBRARIES:
            raise self._refusal(f"calls `{name}`, which is not a rule. Mark it with @arena.rule")
        return value.__module__, value.__qualname__

    def _warn(self, problem: str) -> None:
        code = self.function.__code__
        warnings.warn_explicit(
            f"`{code.co_name}` {problem}.",
            UserWarning,
            code.co_filename,
            code.co_firstlineno,
            registry=self.function.__globals__.setdefault("__warningregistry__", {}),  # once each
        )

    def _refusal(self, problem: str) -> CompileError:
        code = self.function.__code__
        return CompileError(
            f"{code.co_filename}:{code.co_firstlineno}: `{code.co_name}` {problem}."
        )


_compiled: dict[tuple[Jit, str], Any] = {}


def _references(function: FunctionType) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each outside name that a function reads, followed through modules: `helpers.TABLE`."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scopes = {
        "LOAD_GLOBAL": function.__globals__,
        "LOAD_DEREF": {name: cell.cell_contents for name, cell in cells},
    }
    for code in _nested_code(function.__code__):
        path: tuple[str, ...] = ()
        value: Any = None
        for instruction in _instructions(code):
            operation, name = instruction.opname, instruction.argval
            if operation == "EXTENDED_ARG":
                continue
            if isinstance(value, ModuleType) and operation in ("LOAD_ATTR", "LOAD_METHOD"):
                if hasattr(value, name):
                    path, value = (*path, name), getattr(value, name)
                    continue
                location = f"{code.co_filename}:{code.co_firstlineno}"
                raise CompileError(f"{location}: `{'.'.join(path)}` has no `{name}`.")
            if path:
                yield path, value
            found = operation in scopes and name in scopes[operation]
            if operation == "LOAD_GLOBAL" and not (found or hasattr(builtins, name)):
                line = instruction.positions and instruction.positions.lineno
                raise CompileError(f"{code.co_filename}:{line}: '{name}' is not defined.")
            path, value = ((name,), scopes[operation][name]) if found else ((), None)


def _home(function: Any) -> str:
    """Return the module of a function or, for a method, of its object's class."""
    owner = getattr(function, "__self__", None)
    bound = owner is not None and not isinstance(owner, ModuleType)
    return str(getattr(type(owner) if bound else function, "__module__", ""))


def _is_random(function: Any) -> bool:
    return _home(function).startswith("numpy.random") or _home(function) in ("random", "secrets")


def _intrinsic_definition(value: object) -> Any:
    if not type(value).__module__.startswith("numba."):
        return None
    from arena.engine import compat  # Numba is slow to import, unless the value came from it

    return compat.intrinsic_definition(value)


@lru_cache(maxsize=4096)
def _instructions(code: CodeType) -> tuple[dis.Instruction, ...]:
    """Disassemble once: a helper is reached many times, and by each kernel of its game."""
    return tuple(dis.get_instructions(code))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _describe_code(code: CodeType) -> Any:
    """Describe the bytecode that runs, which an edited source file no longer shows."""
    constants = [_describe_code(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_argcount, constants, names
