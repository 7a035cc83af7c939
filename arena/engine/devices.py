"""Chooses between the CPU and a GPU, and says why."""

import ctypes
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from arena.arrays import CPU, Array, Device, gpu, simulating
from arena.contracts.game import AnyGame, ForeignGame, Game
from arena.contracts.spec import Discrete
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import RulesKernel
from arena.engine.rng import child_keys
from arena.engine.sampling import random_step, sample
from arena.errors import ArenaError, explain, suggest, type_checked

DEVICES = ("auto", "cpu", "cuda")
CHECKED_SLOTS, CHECKED_STEPS = 67, 8  # more games than one block holds, and no multiple of it
OLDEST_DRIVER = 13_000  # CUDA 13.0
INSTALL = "Install the `cuda` extra, as in: pip install '.[cuda]'."

log = logging.getLogger(__name__)


@type_checked
def choose_device(wanted: str, game: AnyGame) -> Device:
    """Return the device to play a game on, and log why.

    `wanted` is `cpu`; `auto`, which takes a GPU if one passes a check against the CPU; or `cuda`,
    which raises `ArenaError` if none does.
    """
    if isinstance(game, ForeignGame):
        return without_gpu(wanted, f"'{game.spec.name}' is not a compiled game.")
    if _checked_name(wanted) == "cpu":
        return CPU
    if not isinstance(game.spec.actions, Discrete):
        return without_gpu(wanted, "Players choose actions of several parts only on the CPU.")
    if RulesKernel.interpreting:
        return without_gpu(wanted, "Interpreted rules run only on the CPU.")
    if simulating() and _checked_name(wanted) == "auto":
        return without_gpu(wanted, "The CUDA simulator is used only when asked for.")
    if cause := missing_for_gpu():
        return without_gpu(wanted, cause)
    if cause := _self_check(game, gpu()):
        return without_gpu(wanted, cause)
    card = "simulated, on the CPU" if gpu().simulated else gpu().xp.cuda.get_device_name()
    log.info("Device: cuda (%s).", card)
    return gpu()


def without_gpu(wanted: str, cause: str) -> Device:
    """Return the CPU, or raise if `cuda` was wanted. `cause` says why there is no GPU."""
    if _checked_name(wanted) == "cuda":
        raise ArenaError(f"Cannot use --device cuda. {cause} With --device cpu it needs no GPU.")
    if _checked_name(wanted) == "auto":
        log.info("Device: cpu. %s", cause)
    return CPU


def _checked_name(device: str) -> str:
    if device.lower() not in DEVICES:
        raise ArenaError(f"There is no device '{device}'. {suggest(device, DEVICES)}")
    return device.lower()


def missing_for_gpu() -> str:
    """Say what this machine lacks for CUDA, or "". The slow imports come last."""
    if not simulating() and (cause := _driver_problem()):
        return cause
    if not find_spec("numba_cuda"):
        return f"The package numba-cuda is not installed. {INSTALL}"
    import torch

    if not (simulating() or torch.cuda.is_available()):
        return f"torch {torch.__version__} cannot use the GPU. Install a CUDA 13 build of torch."
    try:
        import_module("arena.engine.cuda")
    except Exception as error:
        return f"numba-cuda cannot be imported ({explain(error)}). {INSTALL}"
    return ""


def first_launch_fails() -> str:
    """Compile and run one small kernel on the GPU, and say what went wrong, or ""."""
    keys = np.arange(CHECKED_SLOTS, dtype=np.uint64)
    try:
        same = np.array_equal(gpu().get(child_keys(gpu().put(keys), 1)), child_keys(keys, 1))
    except Exception as error:
        return f"A small kernel failed on the GPU: {explain(error)}"
    return "" if same else "A small kernel gave other numbers on the GPU than on the CPU."


def _driver_problem() -> str:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "No NVIDIA driver was found; a GPU needs release 580 or newer."
    release, count = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return "The NVIDIA driver finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    driver.cuDriverGetVersion(ctypes.byref(release))
    if release.value < OLDEST_DRIVER:
        return "The NVIDIA driver is too old for CUDA 13. Upgrade it to release 580 or newer."
    return ""


def _self_check(game: Game, device: Device) -> str:
    try:
        fault = disagreement(game, device, CHECKED_SLOTS, CHECKED_STEPS)
    except Exception as error:  # whatever breaks, the CPU is still there
        fault = explain(error)
    return fault and f"The GPU failed its check against the CPU: {fault}. Run `arena doctor`."


def disagreement(game: Game, device: Device, slots: int, steps: int) -> str:
    """Say where seeded games or sampled actions differ from the CPU's, or "" if nowhere."""
    on_cpu, on_gpu = (
        CompiledEnvironment(game, slots),
        CompiledEnvironment(game, slots, device=device),
    )
    on_cpu.reset(0)
    on_gpu.reset(0)
    for step in range(steps):
        on_cpu.step(actions := random_step(on_cpu))
        on_gpu.step(device.put(actions))
        if field := _first_differing_field(on_cpu.records, device.get(on_gpu.records)):
            return f"`{field}` differs after {step + 1} steps of '{game.spec.name}'"
    given = np.zeros((slots, 5), np.float32), np.ones((slots, 5), bool), on_cpu.keys.copy()
    drawn = device.get(
        sample(device.put(given[0]), device.put(given[1]), device.put(given[2])).action
    )
    return "" if np.array_equal(drawn, sample(*given).action) else "it draws other actions"


def _first_differing_field(on_cpu: Array, on_gpu: Array, name: str = "") -> str:
    if fields := on_cpu.dtype.names:
        overlaid = {"words"} if {"state", "value"} & set(fields) else set()
        found = (
            _first_differing_field(on_cpu[f], on_gpu[f], f) for f in fields if f not in overlaid
        )
        return next(filter(None, found), "")
    floats = on_cpu.dtype.kind == "f"
    same = np.allclose(on_cpu, on_gpu, 1e-3, 1e-3) if floats else np.array_equal(on_cpu, on_gpu)
    return "" if same else name


@contextmanager
def naming_memory(remedy: str) -> Iterator[None]:
    """Turn a GPU's lack of memory into a message that ends with the remedy."""
    try:
        yield
    except (RuntimeError, ArenaError) as error:
        lack = getattr(sys.modules.get("torch"), "OutOfMemoryError", ())
        if not any(isinstance(each, lack) for each in (error, error.__cause__)):
            raise
        raise ArenaError(f"The GPU ran out of memory. {remedy}") from error
