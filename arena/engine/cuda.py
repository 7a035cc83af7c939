"""The CUDA target: a kernel's body as one thread an index. All that names the compiler is here."""

from types import FunctionType
from typing import Any

import numba
from numba import cuda

from arena.engine.kernel import Kernel
from arena.engine.linker import Linked


def to_ptx(kernel: Kernel, *arguments: Any, capability: tuple[int, int]) -> str:
    """Compile a kernel for arguments like these, without running it."""
    body = Linked(kernel.body).compile(_jit)

    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, *arguments)

    ptx, _ = cuda.compile_ptx(thread, (numba.int64, numba.typeof(arguments)), cc=capability)
    return str(ptx)


def _jit(function: FunctionType) -> Any:
    return cuda.jit(function, device=True)
