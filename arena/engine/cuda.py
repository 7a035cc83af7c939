"""The CUDA target: a kernel's body as one thread an index. All that names the compiler is here."""

from types import FunctionType, SimpleNamespace
from typing import Any
from unittest import mock

import numba
import numpy as np
from numba import cuda

from arena.contracts.game import Game
from arena.engine.diagnosis import diagnose
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import Kernel
from arena.engine.linker import Linked
from arena.errors import ArenaError

CAPABILITY = 9, 0


def to_ptx(kernel: Kernel, *arguments: Any) -> str:
    """Compile a kernel for arguments like these, without running it. It needs no GPU."""
    body = Linked(kernel.body).compile(_jit)

    def thread(count: int, arguments: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, *arguments)

    # Device functions ask the GPU for its capability, whatever they are told.
    device = SimpleNamespace(compute_capability=CAPABILITY)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        try:
            ptx, _ = cuda.compile_ptx(thread, (numba.int64, numba.typeof(arguments)), cc=CAPABILITY)
        except Exception as error:
            raise ArenaError(diagnose(str(error))) from error
    return str(ptx)


def compile_game(game: Game) -> list[str]:
    """The PTX of each of a game's kernels."""
    compiled = []

    class Compiling(CompiledEnvironment):
        def _run(self, kernel: Kernel, *arguments: Any) -> None:
            compiled.append(to_ptx(kernel, self.records, self._faults, *arguments))

    env = Compiling(game, 2)
    env.reset(0)
    env.step(np.zeros(env.acting.shape, np.int64))
    env.restore(env.save())
    return compiled


def _jit(function: FunctionType) -> Any:
    return cuda.jit(function, device=True)
