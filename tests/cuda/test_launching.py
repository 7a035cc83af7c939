"""The real launch route, with only the driver replaced. Nothing here runs on a GPU."""

import contextlib
import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from arena import ArenaError, Default, Kernel
from arena.arrays import array_interface, gpu
from arena.engine import compat

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels"),
    pytest.mark.filterwarnings("ignore:.*Grid size"),
]
RECORD = np.dtype([("count", np.int64), ("items", np.float32, (3,))], align=True)


@pytest.fixture
def launches(monkeypatch):
    yield replace_driver(monkeypatch)
    compat._launch_config.cache_clear()
    compat.cuda_stream.cache_clear()


def replace_driver(monkeypatch):
    """Return the list that gets each launch's configuration and arguments."""
    from cuda.core._kernel_arg_handler import ParamHolder
    from numba.cuda import dispatcher
    from numba.cuda.cudadrv import devices, driver

    from arena.engine import cuda

    def launch(stream, config, kernel, *arguments):
        ParamHolder(arguments)  # which refuses what the driver could not take
        made.append((config, arguments))

    made, module = [], SimpleNamespace(initialized=True)
    module.get_function = lambda name: SimpleNamespace(module=module, kernel=name, name=name)
    card = SimpleNamespace(compute_capability=(9, 0), id=0)
    context = SimpleNamespace(device=card, create_module_image=lambda *_: module)
    for owner, name, value in [
        (devices._runtime, "get_or_create_context", lambda _: context),
        (devices._runtime, "ensure_context", contextlib.nullcontext),
        (driver, "_to_core_stream", lambda stream: stream),
        (dispatcher, "LaunchConfig", dict),
        (dispatcher, "launch", launch),
        (torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0)),
        (gpu(), "torch_device", "cpu"),
        (cuda, "_launchers", {}),
    ]:
        monkeypatch.setattr(owner, name, value)
    return made


def body(index, matrix, strided, records, flags, whole, fraction, flag, narrow):
    matrix[index, 0] = strided[index, 1] + records[index].items[whole] * fraction
    flags[index] = flag and narrow > 0


def arguments_for(device):
    matrix, records = device.zeros((130, 4), np.float32), device.zeros((130, 2), RECORD)
    arrays = matrix, records[:, 0]["items"], records[:, 1], device.zeros(130, bool)
    return *arrays, Default(2), 0.5, True, np.float32(1.5)


def as_bytes(argument):
    """Return an argument as it lies in the driver's memory."""
    plain = {bool: ctypes.c_bool, int: ctypes.c_int64}.get(type(argument))
    return bytes(plain(argument) if plain else argument)


def test_the_driver_gets_what_numbas_own_launch_gives_it(launches, monkeypatch):
    from numba import cuda

    from arena.engine.cuda import _thread

    given = arguments_for(gpu())
    monkeypatch.delattr(np, "row_stack", raising=False)  # as in NumPy 2.5
    for _ in range(2):
        Kernel(body)(130, *given)
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    views = [
        cuda.from_cuda_array_interface(array_interface(each), sync=False) for each in given[:4]
    ]
    cuda.jit(_thread(cuda.jit(body, device=True)))[3, 64](130, (*views, 2, *given[5:]))
    first, second, numbas = ([as_bytes(each) for each in arguments] for _, arguments in launches)
    assert first == second == numbas
    assert (launches[0][0]["grid"], launches[0][0]["block"]) == (3, 64)


def test_faults_are_named(launches):
    def sorts(index, out):
        out[index] = np.sort(out)[0]

    with pytest.raises(ArenaError, match="sort"):
        Kernel(sorts)(2, gpu().zeros(2, float))
    with pytest.raises(ArenaError, match="all be on one device"):
        Kernel(body)(2, *arguments_for(gpu())[:3], np.zeros(2, bool), 0, 0.0, True, 0)
    assert launches == []
