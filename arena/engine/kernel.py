"""Kernels: one function, run for every index of a batch on the CPU or on a GPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count as counting
from typing import Any

import numpy as np

from arena.contracts.game import rule
from arena.engine.interpreter import interpreted
from arena.engine.linker import Linked
from arena.errors import ArenaError

ON_CPU = np.ndarray, int, float, np.generic


class Kernel:
    """Runs `body(index, *arguments)` for each index below a count, and compiles it on first use.

    The body follows the limits of a rule. Its arguments are arrays, numbers, and named tuples of
    those. A named tuple costs nothing in the machine code, and keeps a long call readable:

        class Decay(NamedTuple):
            rate: float
            floor: float

        @Kernel
        def decay(row, weights, settings):
            weights[row] = max(weights[row] * settings.rate, settings.floor)

        decay(len(weights), weights, Decay(rate=0.9, floor=0.1))

    Indices run in parallel, so each must write only to elements of its own.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = rule(body)
        self._launchers: dict[tuple[Any, ...], Callable[..., None]] = {}

    def __call__(self, count: int, *arguments: Any) -> None:
        """Run compiled: on the CPU's threads or, if the arrays are tensors, on the GPU's."""
        flat = flattened(arguments)
        kinds = (*map(type, arguments), *map(type, flat))
        if not (launch := self._launchers.get(kinds)):
            launch = self._launchers[kinds] = _launcher(linked(self.body, arguments), flat)
        launch(count, *flat)

    def interpret(self, count: int, *arguments: Any) -> None:
        """Run as plain Python, for debuggers, coverage and bounds checks."""
        views = [interpreted(argument) for argument in arguments]
        with np.errstate(over="ignore"):
            for index in range(count):
                self.body(index, *views)


class RulesKernel(Kernel):
    """A kernel that calls a game's rules, and so runs as plain Python under `--interpret`."""

    interpreting = False

    def __call__(self, count: int, *arguments: Any) -> None:
        plain = RulesKernel.interpreting and _on_cpu(flattened(arguments))
        (self.interpret if plain else super().__call__)(count, *arguments)


@contextmanager
def interpreting_rules() -> Iterator[None]:
    """Run every game's rules as plain Python."""
    RulesKernel.interpreting = True
    try:
        yield
    finally:
        RulesKernel.interpreting = False


def flattened(arguments: Sequence[Any]) -> list[Any]:
    """Return the arguments with each named tuple replaced by its fields."""
    flat: list[Any] = []
    for argument in arguments:
        if isinstance(argument, tuple):
            flat += argument
        else:
            flat.append(argument)
    return flat


def linked(body: Callable[..., None], arguments: Sequence[Any]) -> Linked:
    """Link a body as a function of its `flattened` arguments.

    Numba's parallel loops take no nested tuples, and launches are quicker without them. So the
    named tuples are built again by a small rule, which the compiler inlines away.
    """
    if not any(isinstance(argument, tuple) for argument in arguments):
        return Linked(body)
    scope: dict[str, Any] = {"body": body}
    names, parameters, passed = (f"flat_{number}" for number in counting()), ["index"], ["index"]
    for position, argument in enumerate(arguments):
        if not isinstance(argument, tuple):
            parameters.append(next(names))
            passed.append(parameters[-1])
            continue
        if not hasattr(argument, "_fields") or any(isinstance(f, tuple) for f in argument):
            raise ArenaError(
                f"Argument {position + 1} of the kernel `{body.__name__}` is a tuple that is "
                "nested or has no field names. Use a NamedTuple of arrays and numbers."
            )
        fields = [next(names) for _ in argument]
        scope[f"Group{position}"] = type(argument)
        parameters += fields
        passed.append(f"Group{position}({', '.join(fields)})")
    source = f"def regroup({', '.join(parameters)}): body({', '.join(passed)})"
    exec(compile(source, __file__, "exec"), scope)
    return Linked(scope["regroup"])


def _on_cpu(flat: Sequence[Any]) -> bool:
    return all(isinstance(argument, ON_CPU) for argument in flat)


def _launcher(kernel: Linked, flat: Sequence[Any]) -> Callable[..., None]:
    if _on_cpu(flat):
        from arena.engine import cpu  # Numba is slow to import

        return cpu.launcher(kernel)
    from arena.engine import cuda

    return cuda.launcher(kernel)
