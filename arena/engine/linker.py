"""Follows a rule to everything that it uses, to fingerprint it and to compile it for a target.

Numba freezes globals and helpers into machine code but leaves them out of its cache key. Here
the key is built from the very values that get frozen, so the two cannot drift apart.
"""

import builtins
import dis
import enum
import hashlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from arena.contracts.game import is_rule
from arena.engine import primitives
from arena.engine.diagnosis import Problem, report_of
from arena.engine.python_calls import PythonCall, entry_point
from arena.engine.rewriting.constants import is_container
from arena.engine.rewriting.source import describe_code, nested_code
from arena.errors import CompileError

Jit = Callable[[FunctionType], Any]

# Their functions are covered by the versions in the cache key.
LIBRARIES = {"builtins", "cmath", "math", "numpy", "operator", "_operator"}
# What they mark as a rule is in the Python that compiles as it is, so start-up need not parse it.
SHIPPED = {"arena", "arena_agents", "arena_games", "arena_hosting", "arena_opponents"}
GAMES = "arena_games"  # whose other functions are rewritten, as a user's are
NOT_THE_AUTHORS = (
    SHIPPED - {GAMES} | LIBRARIES | sys.stdlib_module_names | {"numba", "scipy", "torch"}
)
USE_THE_STREAM = (
    "Use `arena.draw(rng, n)`, `arena.uniform(rng)`, `arena.choice(rng, items)` or "
    "`arena.shuffle(rng, items)`, with the `rng` of `reset`, `step` or `resample`."
)


class Linking:
    """What linking one kernel has found so far.

    Attributes:
        left_out: The places, each a file and a line, of statements to drop from rewritten rules.
        problems: All that cannot be compiled.
        unresolved: The places of those problems that are still in the rules.
        doubtful: Places where an error may only follow from a statement that was dropped.
    """

    def __init__(self, left_out: Set[tuple[str, int]] = frozenset()) -> None:
        self.left_out, self.problems = left_out, list[Problem]()
        self.unresolved, self.doubtful = set[tuple[str, int]](), set[tuple[str, int]]()
        self.linked: dict[Any, Linked | None] = {}  # None while a function's own helpers are linked


class Linked:
    """A rule together with the constants, tables and rules that it reaches.

    Without a `linking` to note them in, its problems are raised, all at once.
    """

    def __init__(self, function: Any, linking: Linking | None = None) -> None:
        self.function: FunctionType = function
        self._linking = found = linking or Linking()
        self._file = function.__code__.co_filename
        found.linked[function], self._plain = None, self._rewritten()
        self.uses: dict[tuple[str, ...], Any] = {}
        described = [
            describe_code(self._plain.__code__),
            self._describe("a default argument", self._plain.__defaults__, 0),
        ]
        for path, value, line in _references(self._plain):
            if path not in self.uses or found.problems:  # a problem is noted on each of its lines
                self.uses[path] = value = self._link(value, line)
                described.append((path, self._describe(".".join(path), value, line)))
        self.python_calls: set[PythonCall] = {
            call
            for value in self.uses.values()
            for call in (value.python_calls if isinstance(value, Linked) else [value])
            if isinstance(call, PythonCall)
        }
        self.fingerprint: str = hashlib.sha256(repr(described).encode()).hexdigest()
        found.linked[function] = self
        if found.problems and not linking:
            raise CompileError(report_of(found.problems))

    def _rewritten(self) -> FunctionType:
        package = _package_of(self.function)
        if package in SHIPPED and (package != GAMES or is_rule(self.function)):
            return self.function
        from arena.engine.rewriting.rewriter import rewrite  # shipped games start without it

        file, linking = str(Path(self._file).resolve()), self._linking
        if not (made := rewrite(self.function, {n for f, n in linking.left_out if f == file})):
            return self.function
        linking.problems += [each._replace(file=file) for each in made.problems]
        linking.doubtful |= {(file, line) for line in made.doubtful}
        plain: FunctionType = made.function
        return plain

    def _link(self, value: Any, line: int) -> Any:
        """Return a helper as `Linked`, and any other value as it is."""
        if not (is_rule(value) or _is_helper(value)):
            return value
        if value not in self._linking.linked:
            return Linked(value, self._linking)
        if not (linked := self._linking.linked[value]):
            self._refuse(
                line, f"`{value.__name__}` calls itself", "Write it as a loop over a list."
            )
        return linked

    def compile(self, jit: Jit) -> Any:
        """Apply `jit` to a copy of the rule that calls compiled copies of its helpers."""
        if (jit, self.fingerprint) not in _compiled:
            _compiled[jit, self.fingerprint] = jit(self._copy(jit))
        return _compiled[jit, self.fingerprint]

    def _copy(self, jit: Jit) -> FunctionType:
        from arena.engine import compat  # Numba is slow to import

        function = self._plain
        # Loading a cached kernel imports this name, and a plugin's own changes with its path.
        names: dict[str, Any] = {"__name__": __name__}
        for (*modules, name), value in self.uses.items():
            scope = names
            for module in modules:
                scope = vars(scope.setdefault(module, ModuleType(module)))
            if isinstance(value, Linked):
                scope[name] = value.compile(jit)
            elif _is_primitive(value):
                scope[name] = compat.PRIMITIVES[value.__name__]
            elif isinstance(value, PythonCall):
                entry = entry_point(value.symbol, value.arity)
                scope[name] = compat.external_function(value.symbol, entry, value.arity)
            else:
                # Numba reads a table when it compiles, which may be after the table has changed.
                scope[name] = value.copy() if isinstance(value, np.ndarray) else value
        cells = tuple(CellType(names.get(name)) for name in function.__code__.co_freevars)
        copy = FunctionType(function.__code__, names, None, function.__defaults__, cells)
        # Symbols are named after this, and cached libraries from different processes share them.
        copy.__qualname__ = f"{function.__name__}_{self.fingerprint[:16]}"
        return copy

    def _describe(self, name: str, value: Any, line: int) -> Any:
        match value:
            case _Missing():
                return self._refuse(line, value.cause, "Define or import it, or mend the spelling.")
            case Linked():
                return value.fingerprint
            case FunctionType() if _is_primitive(value):
                return value.__name__
            case PythonCall():
                return value.symbol
            case np.ndarray() | np.generic() if not value.dtype.hasobject:
                contents = hashlib.sha256(value.tobytes()).hexdigest()
                return repr(value.dtype), value.shape, value.flags.f_contiguous, contents
            case enum.Enum():
                return self._describe(name, type(value), line), value.name
            case None | int() | float() | complex() | str() | bytes() | np.dtype():
                return repr(value)
            case tuple():
                return getattr(value, "_fields", ()), [self._describe(name, v, line) for v in value]
            case enum.EnumType():
                return [(key, repr(member.value)) for key, member in value.__members__.items()]  # type: ignore[var-annotated]
            case type() if issubclass(value, tuple):
                return value.__name__, getattr(value, "_fields", ())
            case np.ufunc():
                return value.__name__
        if definition := _intrinsic_definition(value):  # hand-written LLVM, for the CPU alone
            source = Path(inspect.getfile(definition)).read_bytes()
            return definition.__name__, hashlib.sha256(source).hexdigest()
        if is_container(value):
            return self._refuse(
                line,
                f"it uses `{name}`, a {type(value).__name__}, and its source cannot be read",
                "Put the rule in a file and start again, or make the constant a NumPy array.",
            )
        if not callable(value):
            return self._refuse(
                line,
                f"it uses `{name}`, a {type(value).__name__}",
                "Read its numbers one by one, as in `settings.size`, or use a NamedTuple.",
            )
        if _is_random(value):
            problem = f"takes chance from `{name}`, which ignores the game's seed"
            if "numpy" not in _home(value):
                return self._refuse(line, f"it {problem}", USE_THE_STREAM)
            self._warn(f"{problem}, so its games cannot be repeated or replayed. {USE_THE_STREAM}")
            return name
        if _package_of(value) in LIBRARIES:
            return value.__module__, value.__qualname__
        if isinstance(value, type) and _package_of(value) not in sys.stdlib_module_names:
            remedy = "Set the fields of one that the state holds, or use a NamedTuple of numbers."
            return self._refuse(line, f"it makes a new `{name}`", remedy)
        remedy = "Write it as a loop, or call it once outside the rules and use the result."
        return self._refuse(line, f"it calls `{name}`, which cannot be compiled", remedy)

    def _warn(self, problem: str) -> None:
        code = self.function.__code__
        warnings.warn_explicit(
            f"`{code.co_name}` {problem}",
            UserWarning,
            code.co_filename,
            code.co_firstlineno,
            registry=self.function.__globals__.setdefault("__warningregistry__", {}),  # once each
        )

    def _refuse(self, line: int, cause: str, remedy: str) -> None:
        file = str(Path(self._file).resolve())
        problem = Problem(file, line or self.function.__code__.co_firstlineno, cause, remedy)
        self._linking.problems.append(problem)
        self._linking.unresolved.add(problem.place)


class _Missing(NamedTuple):
    """Stands for a name that has no value."""

    cause: str


_compiled: dict[tuple[Jit, str], Any] = {}


def _references(function: FunctionType) -> Iterator[tuple[tuple[str, ...], Any, int]]:
    """Yield each outside name that a function reads, with its value and its line.

    Names are followed through modules, as in `helpers.TABLE`.
    """
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scopes = {
        "LOAD_GLOBAL": function.__globals__,
        "LOAD_DEREF": {name: cell.cell_contents for name, cell in cells},
    }
    for code in nested_code(function.__code__):
        path: tuple[str, ...] = ()
        value: Any = None
        line = 0
        for instruction in _instructions(code):
            operation, name = instruction.opname, instruction.argval
            if operation == "EXTENDED_ARG":
                continue
            if isinstance(value, ModuleType) and operation in ("LOAD_ATTR", "LOAD_METHOD"):
                missing = _Missing(f"`{'.'.join(path)}` has no `{name}`")
                path, value = (*path, name), getattr(value, name, missing)
                continue
            if path:
                yield path, value, line
            line = (instruction.positions and instruction.positions.lineno) or 0
            found = operation in scopes and name in scopes[operation]
            path, value = ((name,), scopes[operation][name]) if found else ((), None)
            if operation == "LOAD_GLOBAL" and not (found or hasattr(builtins, name)):
                path, value = (name,), _Missing(f"'{name}' is not defined")


def _package_of(value: Any) -> str:
    return str(getattr(value, "__module__", None)).partition(".")[0]


def _is_helper(value: Any) -> bool:
    """Return whether a value is a plain function of the author's."""
    return isinstance(value, FunctionType) and _package_of(value) not in NOT_THE_AUTHORS


def _is_primitive(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__ == primitives.__name__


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
