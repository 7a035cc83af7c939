"""All that Arena uses of Numba's internals, which any release of Numba may change.

`tests/arena/engine/test_compat.py` checks each name that is touched here. Run it first when
raising the bound on Numba or numba-cuda.
"""

import gc
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, SimpleNamespace
from typing import Any, Protocol
from unittest import mock

import numba
from llvmlite import binding, ir
from numba.core import cgutils, event, serialize
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import register_pass
from numba.core.extending import _Intrinsic
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

# The settings of `numba.config` that change the machine code.
CODE_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
MAX_TURNS = 1 << 26  # of a checked rule's `while` loops, in one call
NVVM_GLOBAL_MEMORY = 1  # the number of that address space


class Store(Protocol):
    """Where the machine code of one kernel is kept."""

    def read(self, key: object) -> bytes | None:
        """Return what was written under a key, or None."""

    def write(self, key: object, payload: bytes) -> None:
        """Keep a payload, if there is anywhere to keep it."""


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Numba makes so many objects that collecting them would take an eighth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], 50_000))  # 0 means never
    try:
        yield
    finally:
        gc.set_threshold(*usual)


# Compiling for the CPU


RULE_OPTIONS = {
    "_nrt": False,  # array views cost no reference counts, and allocation is refused
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def jit_inlined(function: FunctionType) -> Any:
    """Compile a rule that only other compiled code can call, and that is inlined there."""
    # Inlining folds shapes to constants, which gives two to three times the speed.
    return numba.njit(function, forceinline=True, pipeline_class=_InlinedCompiler, **RULE_OPTIONS)


def jit_checked(function: FunctionType) -> Any:
    """Compile a rule that raises IndexError out of bounds, and TimeoutError in an endless loop."""
    function.__qualname__ += "_checked"  # its symbol must differ from the unchecked copy's
    return numba.njit(function, boundscheck=True, pipeline_class=_CheckedCompiler, **RULE_OPTIONS)


def jit_loop(loop: Callable[..., None], store: Store, *, parallel: bool) -> Any:
    """Compile a kernel's outer loop, and cache its machine code in `store`."""
    compiled = numba.njit(
        loop, parallel=parallel, nogil=True, no_cfunc_wrapper=True, pipeline_class=_LoopCompiler
    )
    compiled._cache = _CpuCache(store)
    return compiled


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Leaves a function unoptimised until it has been inlined into a whole kernel.

    Numba optimises each function, and makes machine code of it, together with all that it calls.
    Rules nest deeply and are never called on their own, so that would repeat the same work.
    """

    _final_module: Any

    def get_function(self, name: str) -> Any:
        return self._get_module_for_linking().get_function(name)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Callers link the real module. The machine gets only the variables that Numba writes to.
        self._finalized = True
        self._get_module_for_linking()
        variables = self._final_module.global_variables
        common = [str(each) for each in variables if each.linkage == binding.Linkage.common]
        self._final_module = binding.parse_assembly("\n".join(common))
        super()._finalize_final_module()


class _InlinedCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _UnoptimisedLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


class _BoundedLower(Lower):  # type: ignore[misc]
    """Counts the turns of a function's `while` loops, and raises after too many in one call."""

    def init(self) -> None:
        super().init()
        self.turns = None
        self.while_loops = [
            self.blocks[header]
            for header in compute_cfg_from_blocks(self.blocks).loops()
            if not any(self.blocks[header].find_exprs("iternext"))
        ]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is header for header in self.while_loops):
            builder, count = self.builder, ir.IntType(64)
            self.turns = self.turns or cgutils.alloca_once(builder, count)  # it starts at 0
            turns = builder.add(builder.load(self.turns), count(1))
            builder.store(turns, self.turns)
            with builder.if_then(builder.icmp_signed(">", turns, count(MAX_TURNS)), likely=False):
                self.return_exception(TimeoutError, ("a rule seems to loop for ever",))


@register_pass(mutates_CFG=True, analysis_only=False)
class _BoundedLowering(NativeLowering):  # type: ignore[misc]
    _name = "arena_bounded_lowering"
    lowering_class = _BoundedLower


class _CheckedCompiler(_InlinedCompiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_BoundedLowering if each is NativeLowering else each, description)
            for each, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _LoopCompiler(Compiler):  # type: ignore[misc]
    """Optimises only the outermost of the four functions that a parallel loop becomes."""

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        usual = codegen.create_library

        def create_library(name: str) -> Any:
            return _UnoptimisedLibrary(codegen, name) if "gufunc" in name.lower() else usual(name)

        with mock.patch.object(codegen, "create_library", create_library), _collecting_rarely():
            return super().compile_extra(function)


# Compiling for CUDA


def jit_cuda(thread: Callable[..., None], store: Store) -> Any:
    """Compile a CUDA kernel, and cache its machine code in `store`."""
    from numba import cuda  # an extra, and slow to import

    compiled = cuda.jit(thread)
    compiled._cache = _CudaCache(store)
    compiled.compile = _compiling_for_cuda()(compiled.compile)
    return compiled


def compile_ptx(thread: Callable[..., None], signature: Any, capability: tuple[int, int]) -> str:
    """Compile a CUDA kernel to PTX, on a machine that may have no GPU."""
    from numba import cuda

    # Device functions ask the GPU for its capability, whatever they are told.
    device = SimpleNamespace(compute_capability=capability)
    with (
        mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device),
        _compiling_for_cuda(),
    ):
        return str(cuda.compile_ptx(thread, signature, cc=capability)[0])


@contextmanager
def _compiling_for_cuda() -> Iterator[None]:
    """Count the time as compiling, and put tables in global memory.

    Constant memory holds only 64 KB, and would get a copy of a table for every use.
    """
    with (
        event.trigger_event("numba:compile", data={}),
        mock.patch("numba.cuda.cudadrv.nvvm.ADDRSPACE_CONSTANT", NVVM_GLOBAL_MEMORY),
        _collecting_rarely(),
    ):
        yield


# Caching


class _CpuCache(NullCache):  # type: ignore[misc]
    """Stands in for Numba's cache, whose key misses helpers and whose index file can race."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load_overload(self, signature: Any, target: Any) -> Any:
        target.refresh()
        parts = self._load(signature, target.codegen())
        return parts and CompileResult._rebuild(target, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A table over 1 MB is compiled in by its address in this process.
        if not compiled.library.has_dynamic_globals:
            self._save(signature, compiled.codegen, compiled._reduce())

    def _load(self, signature: Any, codegen: Any) -> Any:
        payload = self._store.read(self._key(signature, codegen))
        return payload and serialize.cloudpickle.loads(payload)

    def _save(self, signature: Any, codegen: Any, parts: Any) -> None:
        self._store.write(self._key(signature, codegen), serialize.dumps(parts))

    def _key(self, signature: Any, codegen: Any) -> object:
        """`magic_tuple` names the processor, or the GPU's capability and the toolkit."""
        settings = [repr(getattr(numba.config, name)) for name in CODE_SETTINGS]
        return str(signature), codegen.magic_tuple(), settings


class _CudaCache(_CpuCache):
    def load_overload(self, signature: Any, target: Any) -> Any:
        from numba.cuda.dispatcher import _Kernel

        self._codegen = target.codegen()
        parts = self._load(signature, self._codegen)
        return parts and _Kernel._rebuild(**parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._save(signature, self._codegen, compiled._reduce_states())


# Looking at what the compiler does

_compile_timer = event.TimingListener()
event.register("numba:compile", _compile_timer)


def seconds_compiling() -> float:
    """Return how long this process has spent in Numba's compilers."""
    return float(_compile_timer.duration) if _compile_timer.done else 0.0


def compiler_report(error: Exception) -> str | None:
    """Return an error's text with the lines being compiled, or None if no compiler raised it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not any(frame.f_code.co_name == "_compile_for_args" for frame in frames):
        return None
    locations: list[Any] = [getattr(f.f_locals.get("self"), "loc", None) for f in reversed(frames)]
    lines = [f'File "{at.filename}", line {at.line}' for at in locations if hasattr(at, "line")]
    text = f"Field {error} was not found" if isinstance(error, KeyError) else str(error)
    return "\n".join([text, *lines])


def intrinsic_definition(value: object) -> Any:
    """Return the function that `numba.extending.intrinsic` wrapped, or None for other values."""
    return vars(value)["__wrapped__"] if isinstance(value, _Intrinsic) else None
