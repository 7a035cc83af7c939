"""Calls from compiled rules into Python, which let searches play games that are not compiled."""

import ctypes
import hashlib
import inspect
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from arena.errors import naming, type_checked

_lock = threading.RLock()
_running: dict[str, Callable[..., int]] = {}  # by symbol
_failures: list[BaseException] = []


@type_checked
class PythonCall:
    """A Python function that rules can call on the CPU. It takes integers, and returns one.

    An array is passed by its address, as `array.ctypes.data`. A kernel that makes such calls runs
    on one thread. If the function raises, every call returns 0 until the kernel has ended, and the
    error is raised then.

    Args:
        function: The function. Those that one kernel calls need different names.
        within: `()` returns a context to enter around each kernel that may make the call.
    """

    def __init__(
        self,
        function: Callable[..., int],
        *,
        within: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        self.function, self.within = function, within
        self.arity = len(inspect.signature(function).parameters)
        name = f"{function.__module__}.{function.__qualname__}/{self.arity}"
        self.symbol = f"arena_call_{hashlib.sha256(name.encode()).hexdigest()[:16]}"

    def __call__(self, *integers: Any) -> int:
        """Call the function, as interpreted rules do."""
        with self.within():
            return self.function(*map(int, integers))


@cache
def entry_point(symbol: str, arity: int) -> Any:
    """Return a C function that makes whichever call of that symbol is running.

    Machine code knows only the symbol, so it can be cached, and shared by games of one shape.
    """

    def enter(*integers: int) -> int:
        try:
            return 0 if _failures else _running[symbol](*integers)
        except BaseException as error:  # it cannot pass through machine code
            _failures.append(error)
            return 0

    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)(enter)


@contextmanager
def answering(calls: Collection[PythonCall]) -> Iterator[None]:
    """Answer these calls while a kernel runs, and then raise the first error of any."""
    with _lock, ExitStack() as stack:
        for within in dict.fromkeys(call.within for call in calls):
            stack.enter_context(within())
        _running.update((call.symbol, call.function) for call in calls)
        try:
            yield
        finally:
            _running.clear()
            failures, _failures[:] = list(_failures), []
        with naming("A copy of the game"):
            for failure in failures:
                raise failure
