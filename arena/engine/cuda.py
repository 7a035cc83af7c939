"""The CUDA target: a kernel's body as one thread an index. All that names the compiler is here."""

import ctypes
import math
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest import mock

import numba
import numpy as np
import torch
from numba import cuda

from arena.arrays.device import Array
from arena.arrays.tensors import GPU, Records, describe
from arena.engine.cache import KernelCache
from arena.engine.cpu import compiling
from arena.engine.diagnosis import diagnose, report_of
from arena.engine.interpreter import interpreted
from arena.engine.kernel import Kernel
from arena.engine.linker import Linked
from arena.errors import ArenaError

BLOCK = 64  # threads; few, since games need many registers and take different paths
GLOBAL_MEMORY = 1  # NVVM's number for it
CAPABILITY = 9, 0  # for compiling without a GPU

warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")

_launchers: dict[str, Callable[..., None]] = {}


def launcher(kernel: Linked) -> Callable[..., None]:
    """A function `(count, *arguments)` that queues the kernel on torch's stream, and returns."""
    if kernel.fingerprint not in _launchers:
        _launchers[kernel.fingerprint] = _build(kernel)
    return _launchers[kernel.fingerprint]


def to_ptx(kernel: Kernel, *arguments: Any) -> str:
    """Compile a kernel for NumPy arguments like these, without running it. It needs no GPU."""
    if GPU.simulated:
        raise ArenaError("The CUDA simulator compiles nothing. Unset NUMBA_ENABLE_CUDASIM.")
    thread, signature = _thread(Linked(kernel.body).compile(_jit)), numba.typeof((0, arguments))
    # Device functions ask the GPU for its capability, whatever they are told.
    device = SimpleNamespace(compute_capability=CAPABILITY)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device), _compiling():
        try:
            ptx, _ = cuda.compile_ptx(thread, tuple(signature), cc=CAPABILITY)
        except Exception as error:
            raise ArenaError(diagnose(str(error))) from error
    return str(ptx)


def assemble(ptx: str) -> bool:
    """Whether there is a `ptxas` to assemble it. A fault is raised."""
    if not (ptxas := shutil.which("ptxas")):
        return False
    with tempfile.TemporaryDirectory() as folder:
        command = [ptxas, "-O0", "-arch=sm_{}{}".format(*CAPABILITY), "-o", f"{folder}/out", "-"]
        done = subprocess.run(command, input=ptx, capture_output=True, text=True)
    if done.returncode:
        raise ArenaError(f"ptxas refused a kernel: {done.stderr.strip():.300}")
    return True


@contextmanager
def _compiling() -> Iterator[None]:
    """Tables go to global memory. Constant memory holds 64 KB, and gets a copy for every use."""
    with compiling(), mock.patch("numba.cuda.cudadrv.nvvm.ADDRSPACE_CONSTANT", GLOBAL_MEMORY):
        yield


def _jit(function: FunctionType) -> Any:
    return cuda.jit(function, device=True)


def _thread(body: Any) -> Callable[..., None]:
    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, *arguments)

    return thread


def _build(kernel: Linked) -> Callable[..., None]:
    if GPU.simulated:
        compiled = cuda.jit(_thread(np.errstate(over="ignore")(kernel.function)))
    else:
        compiled = cuda.jit(_thread(kernel.compile(_jit)))
        compiled._cache = _Cache(kernel.fingerprint + version("numba-cuda"))
        compiled.compile = _compiling()(compiled.compile)

    def launch(count: int, *arguments: Any) -> None:
        given = tuple(map(_in_place, arguments))
        if not count:
            return
        stream = _stream(0 if GPU.simulated else torch.cuda.current_stream().cuda_stream)
        try:
            compiled[-(-count // BLOCK), BLOCK, stream](count, given)
        except Exception as error:
            if "OUT_OF_MEMORY" in str(error):
                raise torch.OutOfMemoryError(str(error)) from error
            if not (report := report_of(error)):
                raise
            raise ArenaError(diagnose(report)) from error

    return launch


class _Cache(KernelCache):
    """The code generator's key holds the GPU's capability and the toolkit's version."""

    def load_overload(self, signature: Any, target: Any) -> Any:
        self._codegen = target.codegen()
        parts = self._read(signature, self._codegen)
        return parts and cuda.dispatcher._Kernel._rebuild(**parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._write(signature, self._codegen, compiled._reduce_states())


@cache
def _stream(handle: int) -> Any:
    """Handle 0 is the device's default stream, for both torch and Numba."""
    return cuda.external_stream(handle) if handle else 0


def _in_place(argument: Any) -> Any:
    """A tensor as the compiler's kind of array, over the same memory."""
    if isinstance(argument, np.ndarray):
        raise ArenaError("A kernel's arrays must all be on one device. Use `Device.put`.")
    if not isinstance(argument, torch.Tensor | Records):
        return argument
    if GPU.simulated:
        return interpreted(in_main_memory(argument))
    return cuda.from_cuda_array_interface(describe(argument), owner=argument, sync=False)


def in_main_memory(array: Any) -> Array:
    """A simulated GPU's array, found as a real one is: by its address and its strides."""
    layout = describe(array)
    shape, dtype, strides = layout["shape"], layout["typestr"], layout["strides"]
    if 0 in shape:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    size = int(np.dot(np.subtract(shape, 1), strides)) + dtype.itemsize if strides else size
    memory: Any = (ctypes.c_char * size).from_address(layout["data"][0])
    return np.ndarray(shape, dtype, memory, strides=strides)
