"""The CPU target: kernels as parallel Numba loops."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event

from arena.engine.cache import KernelCache
from arena.engine.deferring import InlinedCompiler, LoopCompiler
from arena.engine.diagnosis import diagnose, report_of
from arena.engine.linker import Linked
from arena.errors import ArenaError

# Said when one rule has been compiled for two games' states, though the exact match is chosen.
warnings.filterwarnings("ignore", "(?s).*has been considered a subtype of")

_launchers: dict[str, Callable[..., None]] = {}
_compile_clock = event.TimingListener()
event.register("numba:compile", _compile_clock)


def working_clock() -> float:
    """Seconds on a clock that stands still while Numba compiles."""
    return time.perf_counter() - (_compile_clock.duration if _compile_clock.done else 0.0)


@contextmanager
def compiling() -> Iterator[None]:
    """Stop that clock for another compiler."""
    with event.trigger_event("numba:compile", data={}):
        yield


def launcher(kernel: Linked) -> Callable[..., None]:
    """A function `(count, *arguments)` that runs the kernel's body over all threads."""
    if kernel.fingerprint not in _launchers:
        _launchers[kernel.fingerprint] = _build(kernel)
    return _launchers[kernel.fingerprint]


def _jit(function: FunctionType) -> Any:
    return numba.njit(
        function,
        _nrt=False,  # array views cost no reference counts, and allocation is refused
        forceinline=True,  # so that shapes fold to constants: two to three times the speed
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        pipeline_class=InlinedCompiler,
    )


def _build(kernel: Linked) -> Callable[..., None]:
    body = kernel.compile(_jit)

    def loop(count: int, *arguments: Any) -> None:
        for index in numba.prange(count):
            body(np.int64(index), *arguments)

    loop.__qualname__ = f"loop_{kernel.fingerprint[:16]}"
    compiled = numba.njit(
        loop, parallel=True, nogil=True, no_cfunc_wrapper=True, pipeline_class=LoopCompiler
    )
    compiled._cache = KernelCache(kernel.fingerprint)

    def launch(*arguments: Any) -> None:
        try:
            compiled(*arguments)
        except Exception as error:
            if not (report := report_of(error)):
                raise
            raise ArenaError(diagnose(report)) from error

    return launch


def current_threads() -> int:
    """How many threads kernels use now."""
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
