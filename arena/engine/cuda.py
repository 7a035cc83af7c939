"""The CUDA target: kernels with one GPU thread for each index."""

import ctypes
import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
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
MIXED_DEVICES = "A kernel's arrays must all be on one device. Use `Device.put`."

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
        return partial(_simulate, cuda.jit(_thread(np.errstate(over="ignore")(kernel.function))))
    store = KernelCache(kernel.fingerprint + version("numba-cuda"))
    compiled = compat.jit_cuda(_thread(kernel.compile(_jit)), store)
    by_kinds: dict[tuple[Any, ...], Callable[..., None]] = {}

    def launch(count: int, *arguments: Any) -> None:
        kinds, packed = _packed(count, arguments)
        if not count:
            return
        try:
            if not (queue := by_kinds.get(kinds)):
                signature = numba.int64, numba.types.Tuple(list(map(_numba_type, kinds)))
                queue = by_kinds[kinds] = compat.cuda_launcher(compiled, signature)
            stream = compat.cuda_stream(torch.cuda.current_stream().cuda_stream)
            queue(stream, -(-count // BLOCK), min(count, BLOCK), packed)
        except Exception as error:
            if "OUT_OF_MEMORY" in str(error):
                raise torch.OutOfMemoryError(str(error)) from error
            if not (report := compat.compiler_report(error)):
                raise
            raise ArenaError(report_of([diagnose(report)])) from error

    return launch


def _packed(count: int, arguments: Sequence[Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """Return what decides each argument's type, and all the arguments as the driver takes them."""
    kinds: list[Any] = []
    packed: list[Any] = [ctypes.c_int64(count)]
    for argument in arguments:
        tensor = argument.contents if type(argument) is Records else argument
        if isinstance(tensor, torch.Tensor):
            kind, before, after = _layout(argument.dtype, tensor.shape, tensor.stride())
            packed += (*before, tensor.data_ptr(), *after)
        else:
            kind, as_c_number = _scalar_types(type(argument))  # type: ignore[arg-type]
            packed.append(as_c_number(argument))
        kinds.append(kind)
    return tuple(kinds), packed


@lru_cache(maxsize=4096)
def _layout(dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """Return an array's kind, and the numbers that go before and after its address.

    Those are two unused pointers, its size and its item's size; and its shape and strides in bytes.
    """
    contiguous = torch.empty_strided(shape, strides, device="meta").is_contiguous()
    if isinstance(dtype, np.dtype):  # records, whose tensor has a last axis of bytes
        shape, strides = shape[:-1], strides[:-1]
    else:
        dtype = np.dtype(str(dtype).removeprefix("torch."))
        strides = tuple(dtype.itemsize * stride for stride in strides)
    return (
        (dtype, len(shape), contiguous),
        (0, 0, math.prod(shape), dtype.itemsize),
        (*shape, *strides),
    )


@cache
def _scalar_types(kind: type) -> tuple[np.dtype[Any], Any]:
    """Return the NumPy and C types of a number."""
    if issubclass(kind, np.ndarray):
        raise ArenaError(MIXED_DEVICES)
    dtype: Any = np.dtype(
        next((each for each in (bool, int, float) if issubclass(kind, each)), kind)
    )
    return dtype, np.ctypeslib.as_ctypes_type(dtype)


def _numba_type(kind: Any) -> Any:
    if not isinstance(kind, tuple):
        return numba.from_dtype(kind)
    dtype, axes, contiguous = kind
    return numba.types.Array(numba.from_dtype(dtype), axes, "C" if contiguous else "A")


def _simulate(compiled: Any, count: int, *arguments: Any) -> None:
    """Launch a kernel in Numba's simulator, on views of the tensors."""
    if any(isinstance(each, np.ndarray) for each in arguments):
        raise ArenaError(MIXED_DEVICES)
    given = tuple(
        interpreted(in_main_memory(each)) if isinstance(each, torch.Tensor | Records) else each
        for each in arguments
    )
    if count:
        compiled[-(-count // BLOCK), min(count, BLOCK), 0](count, given)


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
