"""The CUDA target: kernels with one GPU thread for each index."""

import ctypes
import math
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from numba import cuda

from arena.arrays import Array, Records, array_interface, gpu
from arena.engine import compat
from arena.engine.cache import KernelCache
from arena.engine.diagnosis import diagnose, report_of
from arena.engine.interpreter import interpreted
from arena.engine.linker import Linked
from arena.errors import ArenaError

BLOCK = 64  # threads; few, since games need many registers and take different paths
CAPABILITY = 9, 0  # for compiling without a GPU

warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")

_launchers: dict[str, Callable[..., None]] = {}


def launcher(kernel: Linked) -> Callable[..., None]:
    """Return a function `(count, *arguments)` that queues the kernel on torch's stream."""
    if kernel.fingerprint not in _launchers:
        _launchers[kernel.fingerprint] = _build(kernel)
    return _launchers[kernel.fingerprint]


def to_ptx(kernel: Linked, *arguments: Any) -> str:
    """Compile a kernel for NumPy arguments like these, without running it. It needs no GPU."""
    if gpu().simulated:
        raise ArenaError("The CUDA simulator compiles nothing. Unset NUMBA_ENABLE_CUDASIM.")
    thread, signature = _thread(kernel.compile(_jit)), numba.typeof((0, arguments))
    try:
        return compat.compile_ptx(thread, tuple(signature), CAPABILITY)
    except Exception as error:
        raise ArenaError(report_of([diagnose(str(error))])) from error


def assemble(ptx: str) -> bool:
    """Assemble PTX, and raise any fault. Return False if there is no `ptxas` to do it."""
    if not (ptxas := shutil.which("ptxas")):
        return False
    with tempfile.TemporaryDirectory() as folder:
        command = [ptxas, "-O0", "-arch=sm_{}{}".format(*CAPABILITY), "-o", f"{folder}/out", "-"]
        done = subprocess.run(command, input=ptx, capture_output=True, text=True)
    if done.returncode:
        raise ArenaError(f"ptxas refused a kernel: {done.stderr.strip():.300}")
    return True


def _jit(function: FunctionType) -> Any:
    return cuda.jit(function, device=True)


def _thread(body: Any) -> Callable[..., None]:
    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, *arguments)

    return thread


def _build(kernel: Linked) -> Callable[..., None]:
    if gpu().simulated:
        compiled = cuda.jit(_thread(np.errstate(over="ignore")(kernel.function)))
    else:
        store = KernelCache(kernel.fingerprint + version("numba-cuda"))
        compiled = compat.jit_cuda(_thread(kernel.compile(_jit)), store)

    def launch(count: int, *arguments: Any) -> None:
        given = tuple(map(_in_place, arguments))
        if not count:
            return
        stream = _stream(0 if gpu().simulated else torch.cuda.current_stream().cuda_stream)
        try:
            compiled[-(-count // BLOCK), min(count, BLOCK), stream](count, given)
        except Exception as error:
            if "OUT_OF_MEMORY" in str(error):
                raise torch.OutOfMemoryError(str(error)) from error
            if not (report := compat.compiler_report(error)):
                raise
            raise ArenaError(report_of([diagnose(report)])) from error

    return launch


@cache
def _stream(handle: int) -> Any:
    """Wrap torch's stream for Numba. Handle 0 is the default stream of both."""
    return cuda.external_stream(handle) if handle else 0


def _in_place(argument: Any) -> Any:
    """View a tensor as Numba's kind of array, without copying it."""
    if isinstance(argument, np.ndarray):
        raise ArenaError("A kernel's arrays must all be on one device. Use `Device.put`.")
    if not isinstance(argument, torch.Tensor | Records):
        return argument
    if gpu().simulated:
        return interpreted(in_main_memory(argument))
    return cuda.from_cuda_array_interface(array_interface(argument), owner=argument, sync=False)


def in_main_memory(array: Any) -> Array:
    """View a simulated GPU's array through its address and strides, as a real one is."""
    layout = array_interface(array)
    shape, dtype, strides = layout["shape"], layout["typestr"], layout["strides"]
    if 0 in shape:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    size = int(np.dot(np.subtract(shape, 1), strides)) + dtype.itemsize if strides else size
    memory: Any = (ctypes.c_char * size).from_address(layout["data"][0])
    return np.ndarray(shape, dtype, memory, strides=strides)
