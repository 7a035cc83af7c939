"""The CPU target: kernels as parallel Numba loops."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba

from arena.arrays import Array
from arena.engine import compat
from arena.engine.cache import KernelCache
from arena.engine.diagnosis import diagnose, report_of
from arena.engine.linker import Linked
from arena.engine.python_calls import answering
from arena.errors import CompileError

# Said when one rule has been compiled for two games' states, though the exact match is chosen.
warnings.filterwarnings("ignore", "(?s).*has been considered a subtype of")

# On macOS, Numba's OpenMP pool would share a process with torch's own copy of libomp, and crash.
if sys.platform == "darwin" and "NUMBA_THREADING_LAYER" not in os.environ:
    numba.config.THREADING_LAYER = "workqueue"

_launchers: dict[str, Callable[..., None]] = {}
_launching = threading.RLock()


def working_clock() -> float:
    """Return the seconds on a clock that stands still while Numba compiles."""
    return time.perf_counter() - compat.seconds_compiling()


def launcher(kernel: Linked) -> Callable[..., None]:
    """Return a function `(count, *arguments)` that runs the kernel's body over all threads."""
    if kernel.fingerprint not in _launchers:
        _launchers[kernel.fingerprint] = _build(kernel)
    launch, calls = _launchers[kernel.fingerprint], kernel.python_calls

    def launch_with_python(count: int, *arguments: Any) -> None:
        with answering(calls), using_threads(1):
            launch(count, *arguments)

    return launch_with_python if calls else launch


def checked_launcher(kernel: Linked) -> Callable[..., None]:
    """Return a function `(running, count, *arguments)` that runs the kernel's body with checks.

    It uses one thread, so that an error is raised, and `running[0]` is then the index at fault.
    """
    body = kernel.compile(compat.jit_checked)

    def loop(running: Array, count: int, *arguments: Any) -> None:
        for index in range(count):
            running[0] = index
            body(index, *arguments)

    loop.__qualname__ = f"checked_{kernel.fingerprint[:16]}"
    return _diagnosing(
        compat.jit_loop(loop, KernelCache(f"checked {kernel.fingerprint}"), parallel=False)
    )


def _build(kernel: Linked) -> Callable[..., None]:
    body = kernel.compile(compat.jit_inlined)

    def loop(begin: int, end: int, *arguments: Any) -> None:
        for index in range(begin, end):
            body(index, *arguments)

    loop.__qualname__ = f"loop_{kernel.fingerprint[:16]}"
    compiled = compat.jit_loop(loop, KernelCache(kernel.fingerprint), parallel=True)
    launch = _diagnosing(compiled)
    if threading_layer() != "workqueue":
        return lambda count, *arguments: launch(0, int(count), *arguments)

    def launch_in_turn(count: int, *arguments: Any) -> None:
        with _launching:  # that pool ends the process if two threads use it at once
            launch(0, int(count), *arguments)

    return launch_in_turn


def _diagnosing(compiled: Callable[..., None]) -> Callable[..., None]:
    """Wrap a compiled loop, so that an error in compiling it becomes a short message."""

    def launch(*arguments: Any) -> None:
        try:
            compiled(*arguments)
        except Exception as error:
            if not (report := compat.compiler_report(error)):
                raise
            raise CompileError(report_of([diagnose(report)])) from error

    return launch


def threading_layer() -> str:
    """Return the name of the pool of threads that Numba has chosen."""
    numba.get_num_threads()  # which starts it
    return str(numba.threading_layer())


def current_threads() -> int:
    """Return how many threads kernels use now."""
    return int(numba.get_num_threads())


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Run kernels on up to `count` threads, and torch too if it has been imported."""
    torch: Any = sys.modules.get("torch")
    torch_before = torch and torch.get_num_threads()
    before = current_threads()
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    if torch:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        numba.set_num_threads(before)
        if torch:
            torch.set_num_threads(torch_before)
