"""A kernel: one rule, run for every index of a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from arena.engine.interpreter import interpreted
from arena.engine.linker import Linked

ON_CPU = np.ndarray, int, float, np.generic


class Kernel:
    """Runs `body(index, *arguments)` for each index below a count, compiled on first use.

    The body follows the limits of a rule. Its arguments are arrays and numbers. Indices run in
    parallel, so each must write only to places of its own.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body

    def __call__(self, count: int, *arguments: Any) -> None:
        """Run compiled: on the CPU's threads or, if the arrays are tensors, on the GPU's."""
        (self._on_gpu if _are_tensors(arguments) else self._on_cpu)(count, *arguments)

    def interpret(self, count: int, *arguments: Any) -> None:
        """Run as plain Python, for debuggers, coverage and bounds checks."""
        views = [interpreted(argument) for argument in arguments]
        with np.errstate(over="ignore"):
            for index in range(count):
                self.body(index, *views)

    @cached_property
    def _on_cpu(self) -> Callable[..., None]:
        from arena.engine import cpu  # Numba is slow to import

        return cpu.launcher(Linked(self.body))

    @cached_property
    def _on_gpu(self) -> Callable[..., None]:
        from arena.engine import cuda

        return cuda.launcher(Linked(self.body))


def _are_tensors(arguments: tuple[Any, ...]) -> bool:
    return not all(isinstance(argument, ON_CPU) for argument in arguments)


class RulesKernel(Kernel):
    """A kernel that calls a game's rules, where a debugger may want to stop."""

    interpreting = False

    def __call__(self, count: int, *arguments: Any) -> None:
        plain = RulesKernel.interpreting and not _are_tensors(arguments)
        (self.interpret if plain else super().__call__)(count, *arguments)


@contextmanager
def interpreting_rules() -> Iterator[None]:
    """Run every game's rules as plain Python."""
    RulesKernel.interpreting = True
    try:
        yield
    finally:
        RulesKernel.interpreting = False
