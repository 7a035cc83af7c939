"""All that Arena uses of Numba's internals, which any release of Numba may change.

`tests/arena/engine/test_compat.py` checks each name that is touched here. Run it first when
raising the bound on Numba or numba-cuda.
"""

import copy
import ctypes
import gc
import math
import re
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from graphlib import TopologicalSorter
from itertools import chain
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple, Protocol
from unittest import mock

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, event, serialize, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import register_pass
from numba.core.errors import TypingError
from numba.core.extending import _Intrinsic, intrinsic
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from arena.contracts.parts import ITEMS, LENGTH, LOCAL_CAPACITY
from arena.engine.diagnosis import MARK

# The settings of `numba.config` that change the machine code.
CODE_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
MAX_TURNS = 1 << 26  # of a checked rule's `while` loops, in one call
MAX_COPIED_LINES = 2000  # of LLVM code, that inlining one function may add
INDEX = cgutils.intp_t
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
    """Compile a rule that only other compiled code can call. `_choose_inlining` inlines it."""
    return numba.njit(function, pipeline_class=_InlinedCompiler, **RULE_OPTIONS)


def jit_checked(function: FunctionType) -> Any:
    """Compile a rule that raises IndexError out of bounds, and TimeoutError in an endless loop."""
    function.__qualname__ += "_checked"  # its symbol must differ from the unchecked copy's
    return numba.njit(function, boundscheck=True, pipeline_class=_CheckedCompiler, **RULE_OPTIONS)


def jit_loop(loop: Callable[..., None], store: Store, *, parallel: bool) -> Any:
    """Compile a kernel's outer loop, and cache its machine code in `store`.

    A parallel loop takes `(begin, end, ...)`, and each thread runs it for a share of that range.
    Any other is for checked rules, and is not optimised.
    """
    numba.get_num_threads()  # starts the threads, whose functions the machine code calls
    options = RULE_OPTIONS | {"no_cpython_wrapper": False, "nogil": True}
    pipeline = _ParallelCompiler if parallel else _LoopCompiler
    compiled = numba.njit(loop, pipeline_class=pipeline, **options)
    compiled._cache = _CpuCache(store)
    return compiled


def external_function(symbol: str, function: Any, arity: int) -> Any:
    """Return a C function of 64-bit integers, which machine code finds by its symbol."""
    binding.add_symbol(symbol, ctypes.cast(function, ctypes.c_void_p).value)
    return numba.types.ExternalFunction(symbol, numba.int64(*[numba.int64] * arity))


def _defined(symbols: Iterable[Any]) -> list[Any]:
    return [symbol for symbol in symbols if not symbol.is_declaration]


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Only shrink new code, which is copied to each call. It is optimised once it is there."""
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class _RuleLibrary(_Library):
    """Only holds a function's LLVM code, until a kernel links it.

    Numba would link, optimise and make machine code of each function together with all that it
    calls. Rules nest deeply and are never called on their own, so that would repeat the same work.
    """

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        # There is no machine code, but Numba goes on to set the function's environment variable.
        variables = self._final_module.global_variables
        common = [str(each) for each in variables if each.linkage == binding.Linkage.common]
        self._codegen._add_module(binding.parse_assembly("\n".join(common)))
        return 0

    def _get_module_for_linking(self) -> Any:
        whole = self._final_module.clone()
        for library in _callers_first(self)[1:]:
            own = isinstance(library, _RuleLibrary)
            part = library._final_module if own else library._get_module_for_linking()
            whole.link_in(part, preserve=True)
        for function in _defined(whole.functions):
            if function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.linkonce_odr
        return whole


def _callers_first(root: _RuleLibrary) -> list[Any]:
    """Return each library that one reaches. LLVM links only what has already been called."""
    finished: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in finished:
            for callee in library._linking_libraries if isinstance(library, _RuleLibrary) else ():
                visit(callee)
            finished[library] = None

    visit(root)
    return list(reversed(finished))


class _KernelLibrary(_Library):
    """Optimises a whole kernel once. Only the function that Python calls is kept by name."""

    def _optimize_final_module(self) -> None:
        for function in _defined(self._final_module.functions):
            if function.name.startswith("_ZN7cpython"):
                _leave_unoptimised(function)  # it only unpacks the arguments
            else:
                function.linkage = binding.Linkage.internal
        self.optimize_kernel()

    def optimize_kernel(self) -> None:
        _choose_inlining(self._final_module)
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _choose_inlining(module: Any) -> None:
    """Mark every function to be inlined, except a long one that is called from several places.

    Inlining folds shapes to constants, which gives two to three times the speed. But the copies of
    nested calls multiply, and LLVM would spend most of a large game's first start on them.
    """
    functions = {each.name: each for each in _defined(module.functions)}
    texts = {name: str(each) for name, each in functions.items()}
    calls = {
        name: [each for each in re.findall(r'call [^@\n]*@"?([^"(]+)', text) if each in functions]
        for name, text in texts.items()
    }
    callers = Counter(chain.from_iterable(calls.values()))
    lines: dict[str, int] = {}  # that a call of each function is replaced by
    for name in TopologicalSorter(calls).static_order():
        length = texts[name].count("\n") + sum(lines[callee] for callee in calls[name])
        kept = b"noinline" in b" ".join(functions[name].attributes)
        inlined = not kept and (callers[name] - 1) * length <= MAX_COPIED_LINES
        lines[name] = length if inlined else 0
        functions[name].add_function_attribute("alwaysinline" if inlined else "noinline")


class _CheckedLibrary(_KernelLibrary):
    """Leaves a kernel unoptimised. A trial is so short that optimising would take longer."""

    def optimize_kernel(self) -> None:
        for function in _defined(self._final_module.functions):
            if b"alwaysinline" not in b" ".join(function.attributes):
                _leave_unoptimised(function)


def _leave_unoptimised(function: Any) -> None:
    """Have LLVM skip its passes for a function, and use its quick instruction selector."""
    function.add_function_attribute("noinline")
    function.add_function_attribute("optnone")


class _Compiler(Compiler):  # type: ignore[misc]
    lowering = NativeLowering

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (self.lowering if each is NativeLowering else each, description)
            for each, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _InlinedCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), function.__qualname__)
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
    lowering = _BoundedLowering


class _LoopCompiler(_Compiler):
    library: type[_KernelLibrary] = _CheckedLibrary

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = self.library(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        # Numba's own helpers, such as `min`, are treated as rules too.
        with (
            mock.patch.object(codegen, "create_library", partial(_RuleLibrary, codegen)),
            _collecting_rarely(),
        ):
            return super().compile_extra(function)


class _ParallelLower(Lower):  # type: ignore[misc]
    """Shares out a loop among Numba's threads. `prange` takes longer to compile than most rules."""

    def lower_normal_function(self, descriptor: Any) -> None:
        serial = copy.copy(descriptor)
        serial.mangled_name += ".serial"
        super().lower_normal_function(serial)
        self.function.attributes.add("noinline")
        _emit_parallel(self.context.declare_function(self.module, descriptor), self.function)


def _emit_parallel(parallel: Any, serial: Any) -> None:
    """Emit a function that has each thread call `serial`. Both take the same arguments.

    Those are (result, exception, begin, end, ...). Both return 0, or the status of an error.
    """
    builder, status_type = ir.IRBuilder(parallel.append_basic_block()), serial.ftype.return_type
    count = builder.sub(parallel.args[3], parallel.args[2])
    threads = builder.sext(_call(builder, "get_num_threads", ir.IntType(32)), INDEX)
    alone = builder.or_(*(builder.icmp_signed("<=", n, INDEX(1)) for n in (count, threads)))
    with builder.if_then(alone):
        builder.ret(builder.call(serial, parallel.args))

    status = cgutils.alloca_once_value(builder, status_type(0))
    task = cgutils.make_anonymous_struct(builder, [status, threads, *parallel.args])
    # The pool runs a generalised ufunc over an array. This one starts at address 0 and has a byte
    # for each thread, so the address of an element is the number of a share.
    address, length, stride, task_address = (
        cgutils.alloca_once_value(builder, value) for value in (INDEX(0), threads, INDEX(1), task)
    )
    work = _emit_share(serial, task.type)
    dimensions, arrays = INDEX(0), INDEX(1)
    given = work, address, length, stride, task_address, dimensions, arrays, threads
    _call(builder, "numba_parallel_for", ir.VoidType(), *given)
    builder.ret(builder.load(status))


def _emit_share(serial: Any, task_type: Any) -> Any:
    """Emit the function that the pool calls on each thread, with one or more shares of a task."""
    pointers = [INDEX.as_pointer()] * 3 + [task_type.as_pointer()]
    work = ir.Function(serial.module, ir.FunctionType(ir.VoidType(), pointers), "work")
    builder = ir.IRBuilder(work.append_basic_block())
    first, shares, _, task = map(builder.load, work.args)
    status, threads, result, exception, begin, end, *rest = cgutils.unpack_tuple(builder, task)
    count = builder.sub(end, begin)
    bounds = [
        builder.add(begin, builder.sdiv(builder.mul(count, share), threads))
        for share in (first, builder.add(first, shares))
    ]
    own_result = builder.alloca(result.type.pointee)
    code = builder.call(serial, [own_result, exception, *bounds, *rest])
    with builder.if_then(cgutils.is_not_null(builder, code), likely=False):
        builder.store(code, status)
    builder.ret_void()
    return work


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call of a function in Numba's thread pool."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(ir.Function(builder.module, signature, name), arguments)


@register_pass(mutates_CFG=True, analysis_only=False)
class _ParallelLowering(NativeLowering):  # type: ignore[misc]
    _name = "arena_parallel_lowering"
    lowering_class = _ParallelLower


class _ParallelCompiler(_LoopCompiler):
    lowering, library = _ParallelLowering, _KernelLibrary


# Compiling for other processors


class _PortableLibrary(_RuleLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Do nothing: optimising would build in the size of this machine's pointers."""


class _PortableCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _PortableLibrary(codegen, function.__qualname__)
        with mock.patch.object(codegen, "create_library", partial(_RuleLibrary, codegen)):
            return super().compile_extra(function)


def jit_portable(function: FunctionType) -> Any:
    """Compile a rule as far as LLVM code that suits any processor."""
    function.__qualname__ += "_portable"
    return numba.njit(function, forceinline=True, pipeline_class=_PortableCompiler, **RULE_OPTIONS)


class EmittedCall(NamedTuple):
    """A call of a rule in LLVM code."""

    symbol: str
    library: Any  # for `module_of`
    failed: Any  # whether the rule raised
    result: Any


def emit_call(
    builder: Any, rule: Any, arguments: tuple[Any, ...], address_of: Callable[[Any], int]
) -> EmittedCall:
    """Compile a rule, and emit a call of it.

    An argument is a 64-bit LLVM value, a number, a tuple, or an array at `address_of(array)`.
    """
    kinds = tuple(numba.typeof(0 if isinstance(each, ir.Value) else each) for each in arguments)
    with _collecting_rarely():
        rule.compile(kinds)
    made = rule.overloads[kinds]
    context = made.target_context

    def constant(value: Any, kind: Any) -> Any:
        if isinstance(value, tuple):
            return context.make_tuple(builder, kind, list(map(constant, value, kind)))
        if not isinstance(value, np.ndarray):
            return value if isinstance(value, ir.Value) else context.get_constant(kind, value)
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(INDEX(address_of(value)), array.data.type)
        shape, strides = (list(map(INDEX, each)) for each in (value.shape, value.strides))
        return populate_array(array, data, shape, strides, value.itemsize, None)._getvalue()

    function = context.declare_function(builder.module, made.fndesc)
    function.attributes.clear()
    status, result = context.call_conv.call_function(
        builder, function, made.signature.return_type, kinds, list(map(constant, arguments, kinds))
    )
    return EmittedCall(function.name, made.library, status.is_error, result)


def module_of(library: Any) -> Any:
    """Return a rule's LLVM module, with all that it calls."""
    return library._get_module_for_linking()


# Compiling for CUDA


def jit_cuda(thread: Callable[..., None], store: Store) -> Any:
    """Compile a CUDA kernel, and cache its machine code in `store`."""
    from numba import cuda  # an extra, and slow to import

    compiled = cuda.jit(thread)
    compiled._cache = _CudaCache(store)
    compiled.compile = _compiling_for_cuda()(compiled.compile)
    return compiled


def cuda_launcher(compiled: Any, kinds: tuple[Any, ...]) -> Callable[..., None]:
    """Compile a kernel for these types, and return `launch(stream, blocks, threads, arguments)`.

    The arguments are as the driver takes them. Numba would work their types out at every launch,
    which takes many times longer than the launch itself.
    """
    from numba.cuda import dispatcher

    function = compiled.compile(kinds)._codelibrary.get_cufunc()

    def launch(stream: Any, blocks: int, threads: int, arguments: list[Any]) -> None:
        config = _launch_config(blocks, threads)
        dispatcher.launch(stream, config, function.kernel, *arguments)

    return launch


@lru_cache(maxsize=1024)
def _launch_config(blocks: int, threads: int) -> Any:
    from numba.cuda import dispatcher

    return dispatcher.LaunchConfig(grid=blocks, block=threads, shmem_size=0)


@cache
def cuda_stream(handle: int) -> Any:
    """Wrap one of torch's streams for `cuda_launcher`. Handle 0 is the default one."""
    from numba import cuda
    from numba.cuda.cudadrv import driver

    return driver._to_core_stream(cuda.external_stream(handle) if handle else 0)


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

    Constant memory holds only 64 KB, and would get a copy of a table for every use. numba-cuda
    also reads `row_stack` as it compiles, which NumPy 2.5 no longer has. And its `min` and `max`
    can compare truth values, as the CPU's do, but would not accept them.
    """
    with (
        mock.patch.object(np, "row_stack", getattr(np, "row_stack", np.vstack), create=True),
        event.trigger_event("numba:compile", data={}),
        mock.patch("numba.cuda.typing.builtins.MinMaxBase._unify_minmax", _unify_numbers),
        mock.patch("numba.cuda.cudadrv.nvvm.ADDRSPACE_CONSTANT", NVVM_GLOBAL_MEMORY),
        _collecting_rarely(),
    ):
        yield


def _unify_numbers(template: Any, kinds: Any) -> Any:
    comparable = all(isinstance(kind, types.Number | types.Boolean) for kind in kinds)
    return template.context.unify_types(*kinds) if comparable else None


# The primitives, which `primitives.py` describes. Each returns its signature and its lowering.

PRIMITIVES: dict[str, Any] = {}
A_LIST = "Make it a list: `[]` in a rule, or `arena.BoundedList(n)` as the default of a field."


def _primitive(definition: Any) -> Any:
    literal = definition.__name__.startswith("_new")  # a capacity must be known when compiling
    PRIMITIVES[definition.__name__[1:]] = intrinsic(prefer_literal=literal)(definition)
    return definition


def _refusal(cause: str, remedy: str) -> Exception:
    return TypingError(f"{MARK}{cause}|{remedy}")  # type: ignore[no-any-return]


def _is_list(kind: Any) -> bool:
    return isinstance(kind, types.Record) and LENGTH in kind.fields


def _items_type(kind: Any) -> Any:
    """Return the type of an array of a list's items. Its rows, if it has any, are tuples."""
    items = kind.typeof(ITEMS)
    item = types.UniTuple(items.dtype, items.shape[1]) if items.ndim > 1 else items.dtype
    return types.Array(item, 1, "C")


def _as_it_is(kind: Any) -> Any:
    return kind(kind), lambda context, builder, signature, given: given[0]


def _length_of(builder: Any, record: Any) -> Any:
    """Return a pointer to a list's length, which comes first. Its items follow."""
    return builder.bitcast(record, INDEX.as_pointer())


def _array_at(context: Any, builder: Any, kind: Any, memory: Any, shape: list[Any]) -> Any:
    item = context.get_data_type(kind.dtype)
    strides = [size := INDEX(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(memory, item.as_pointer())
    return populate_array(array, data, shape, strides, size, meminfo=None)._getvalue()


def _items_of(context: Any, builder: Any, kind: Any, record: Any, count: Any) -> Any:
    items = builder.gep(_length_of(builder, record), [INDEX(1)])
    return _array_at(context, builder, _items_type(kind), items, [count])


def _raise_if_over(context: Any, builder: Any, count: Any, capacity: int, message: str) -> None:
    with builder.if_then(builder.icmp_unsigned(">", count, INDEX(capacity)), likely=False):
        # On CUDA each function has a calling convention of its own.
        convention = getattr(context.fndesc, "call_conv", None) or context.call_conv
        convention.return_user_exc(builder, IndexError, (message,))


def _list_on_stack(context: Any, builder: Any, kind: Any) -> Any:
    words = cgutils.alloca_once(builder, INDEX, size=-(-kind.size // 8))
    builder.store(INDEX(0), words)
    return builder.bitcast(words, context.get_value_type(kind))


def _array_on_stack(context: Any, builder: Any, kind: Any, shape: list[Any], capacity: int) -> Any:
    size = INDEX(1)
    for length in shape:
        size = builder.mul(size, length)
    message = f"a local array holds up to {capacity} items, unless its shape is a constant"
    _raise_if_over(context, builder, size, capacity, message)
    memory = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=max(capacity, 1))
    return _array_at(context, builder, kind, memory, shape)


@_primitive
def _elements(typer: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return _items_of(
            context, builder, value, given[0], builder.load(_length_of(builder, given[0]))
        )

    return (_items_type(value)(value), lower) if _is_list(value) else _as_it_is(value)


@_primitive
def _flat(typer: Any, value: Any) -> Any:
    if _is_list(value) or isinstance(value, types.Array):
        return _elements(typer, value)
    is_tuple = isinstance(value, types.BaseTuple)
    parts = list(value) if is_tuple else [value]
    item = typer.unify_types(*map(types.unliteral, parts)) if parts else types.int64
    if item is None or (
        isinstance(item, types.Record | types.Array | types.IterableType)
        and not isinstance(item, types.BaseTuple)
    ):
        raise _refusal("it needs numbers here, or tuples of them", "Write it as a loop.")
    kind = types.Array(item, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = cgutils.unpack_tuple(builder, given[0], len(parts)) if is_tuple else given
        memory = cgutils.alloca_once(builder, context.get_data_type(item), size=max(len(parts), 1))
        for index, (each, own) in enumerate(zip(values, parts, strict=True)):
            cast = context.cast(builder, each, own, item)
            context.pack_value(builder, item, cast, builder.gep(memory, [INDEX(index)]))
        return _array_at(context, builder, kind, memory, [INDEX(len(parts))])

    return kind(value), lower


@_primitive
def _iterable(typer: Any, value: Any) -> Any:
    is_mixed = isinstance(value, types.BaseTuple) and not isinstance(value, types.IterableType)
    return _flat(typer, value) if is_mixed else _as_it_is(value)


@_primitive
def _operand(typer: Any, value: Any) -> Any:
    if _is_list(value):
        raise _refusal("it does arithmetic with a list", "Use `extend`, or a comprehension.")
    return _flat(typer, value)


@_primitive
def _sequence(typer: Any, value: Any) -> Any:
    items = _items_type(value) if _is_list(value) else value
    if (
        not isinstance(items, types.Array)
        or items.ndim > 1
        or isinstance(items.dtype, types.Record)
    ):
        raise _refusal(
            "it reorders something that is not a list of numbers or tuples",
            "Reorder a list of places, such as `list(range(n))`, and look the items up by those.",
        )
    if not items.mutable:
        raise _refusal("it reorders a constant", "Reorder a copy: `items = list(ITEMS)`.")
    return _elements(typer, value)


@_primitive
def _swappable(typer: Any, value: Any) -> Any:
    if isinstance(value, types.Record | types.Array):
        raise _refusal(
            "it swaps two lists, rows or records, which are places in the state and not values",
            "Go through a copy: `kept = a.copy(); a[:] = b; b[:] = kept`, or swap field by field.",
        )
    return _as_it_is(value)


@_primitive
def _truth(typer: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return cgutils.is_not_null(builder, builder.load(_length_of(builder, given[0])))

    if isinstance(value, types.NestedArray):
        raise _refusal("it asks whether a fixed list is true", f"Use `any(...)`. Or else: {A_LIST}")
    return (types.boolean(value), lower) if _is_list(value) else _as_it_is(value)


@_primitive
def _value_of(typer: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.get_getattr(value, "value")(context, builder, value, given[0], "value")

    if isinstance(value, types.Integer):
        return _as_it_is(value)
    if (field := typer.resolve_getattr(value, "value")) is None:
        raise _refusal("it has no field 'value'", "Add it to the state, or mend the spelling.")
    return field(value), lower


@_primitive
def _new_list(typer: Any, sample: Any, capacity: Any) -> Any:
    is_tuple = isinstance(sample, types.BaseTuple)
    parts = list(map(types.unliteral, sample if is_tuple else [sample]))
    if not all(isinstance(part, types.Number | types.Boolean) for part in parts):
        raise _refusal(
            "a list holds something other than numbers or tuples of numbers",
            "Keep indices in it, or use an array for a grid: np.zeros((3, 3), np.int64).",
        )
    if not isinstance(capacity, types.IntegerLiteral):
        return None
    floats = any(isinstance(part, types.Float) for part in parts)
    item = np.float64 if floats else np.uint64 if set(parts) == {types.uint64} else np.int64
    shape = capacity.literal_value, *[len(parts)] * is_tuple
    kind = numba.from_dtype(np.dtype([(LENGTH, np.int64), (ITEMS, item, shape)], align=True))
    return kind(sample, capacity), lambda context, builder, *_: _list_on_stack(
        context, builder, kind
    )


@_primitive
def _new_array(typer: Any, shape: Any, sample: Any, capacity: Any) -> Any:
    is_tuple = isinstance(shape, types.BaseTuple)
    lengths = list(shape) if is_tuple else [shape]
    if not isinstance(capacity, types.IntegerLiteral):
        return None
    if not all(isinstance(each, types.Integer) for each in lengths):
        raise _refusal("an array's shape is not whole numbers", "Write it as in np.zeros((3, 3)).")
    kind = types.Array(types.unliteral(sample), len(lengths), "C")

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = cgutils.unpack_tuple(builder, given[0]) if is_tuple else given[:1]
        sizes = [
            context.cast(builder, v, own, types.intp)
            for v, own in zip(values, lengths, strict=True)
        ]
        return _array_on_stack(context, builder, kind, sizes, capacity.literal_value)

    return kind(shape, sample, capacity), lower


@_primitive
def _like(typer: Any, value: Any) -> Any:
    if _is_list(value):
        return value(value), lambda context, builder, *_: _list_on_stack(context, builder, value)
    if not isinstance(value, types.Array):
        raise _refusal("it copies something that is no list or array", "Copy it field by field.")
    kind = types.Array(value.dtype, value.ndim, "C")
    capacity = math.prod(value.shape) if isinstance(value, types.NestedArray) else LOCAL_CAPACITY

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        shape = cgutils.unpack_tuple(
            builder, context.make_array(value)(context, builder, given[0]).shape
        )
        return _array_on_stack(context, builder, kind, shape, capacity)

    return kind(value), lower


@_primitive
def _result_of(typer: Any, function: Any, arguments: Any) -> Any:
    kind = typer.resolve_function_type(function, tuple(arguments), {}).return_type
    return kind(function, arguments), lambda context, *_: context.get_constant_null(kind)


def _calling(typer: Any, function: Any, kinds: list[Any]) -> Callable[..., None]:
    """Return what emits a call of a rule with values of these types."""
    called = typer.resolve_function_type(function, kinds, {})

    def emit(context: Any, builder: Any, values: list[Any]) -> None:
        cast = map(partial(context.cast, builder), values, kinds, called.args)
        context.get_function(function, called)(builder, list(cast))

    return emit


@_primitive
def _passed(typer: Any, made: Any, function: Any, arguments: Any) -> Any:
    call = _calling(typer, function, [made, *arguments])

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        call(context, builder, [given[0], *cgutils.unpack_tuple(builder, given[2], len(arguments))])
        return given[0]

    return made(made, function, arguments), lower


@_primitive
def _copied(typer: Any, value: Any, copy_into: Any) -> Any:
    making, make = _like(typer, value)
    call = _calling(typer, copy_into, [making.return_type, value])

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        call(context, builder, [made := make(context, builder, making, given), given[0]])
        return made

    return making.return_type(value, copy_into), lower


@_primitive
def _listed(typer: Any, value: Any) -> Any:
    if not _is_list(value):
        raise _refusal("it changes the length of something whose length is fixed", A_LIST)
    return _as_it_is(value)


@_primitive
def _fitting(typer: Any, items: Any, item: Any) -> Any:
    held, given = (list(k) if isinstance(k, types.BaseTuple) else [k] for k in (items.dtype, item))
    rounds = isinstance(held[0], types.Integer) and any(isinstance(k, types.Float) for k in given)
    if rounds or len(held) != len(given):
        raise _refusal(
            "a list is given an item of another type than it holds",
            "Say what it holds, as in `found: list[float] = []` or `list[tuple[int, int]]`, or for "
            "a field `arena.BoundedList(8, float)`.",
        )
    return item(items, item), lambda context, builder, signature, values: values[1]


@_primitive
def _room(typer: Any, target: Any, count: Any) -> Any:
    if not (_is_list(target) or isinstance(target, types.Array)):
        raise _refusal("it assigns several values to one number", "Make the field a list.")

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if not _is_list(target):
            return given[0]
        capacity = target.typeof(ITEMS).shape[0]
        message = f"the list is full, with {capacity} items. Use a larger arena.BoundedList"
        _raise_if_over(context, builder, given[1], capacity, message)
        return _items_of(context, builder, target, given[0], given[1])

    return (_items_type(target) if _is_list(target) else target)(target, types.intp), lower


@_primitive
def _resize(typer: Any, target: Any, count: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if _is_list(target):
            length, items = _length_of(builder, given[0]), as_dtype(target)[ITEMS]
            start = builder.bitcast(builder.gep(length, [INDEX(1)]), cgutils.voidptr_t)
            ends = (
                builder.mul(n, INDEX(items.itemsize // items.shape[0]))
                for n in (given[1], builder.load(length))
            )
            with cgutils.for_range_slice(builder, *ends, INDEX(1)) as (byte, _):
                builder.store(cgutils.int8_t(0), builder.gep(start, [byte]))
            builder.store(given[1], length)
        return context.get_dummy_value()

    return types.none(target, types.intp), lower


@_primitive
def _overlaps(typer: Any, first: Any, second: Any) -> Any:
    def extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any, list[Any]]:
        """Return where an array's bytes start and end, and all that fixes its layout."""
        array = context.make_array(kind)(context, builder, value)
        low = high = address = builder.ptrtoint(array.data, INDEX)
        shape, strides = (
            cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides)
        )
        for length, stride in zip(shape, strides, strict=True):
            reach = builder.mul(builder.sub(length, INDEX(1)), stride)
            back = builder.icmp_signed("<", reach, INDEX(0))
            low = builder.add(low, builder.select(back, reach, INDEX(0)))
            high = builder.add(high, builder.select(back, INDEX(0), reach))
        return low, builder.add(high, array.itemsize), [address, *shape, *strides]

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        own, other = (
            extent(context, builder, *each) for each in zip((first, second), given, strict=True)
        )
        meet = builder.and_(
            *(builder.icmp_unsigned("<", a[0], b[1]) for a, b in ((own, other), (other, own)))
        )
        differ = cgutils.bool_t(first.ndim != second.ndim)
        for pair in zip(own[2], other[2], strict=False):
            differ = builder.or_(differ, builder.icmp_signed("!=", *pair))
        return builder.and_(meet, differ)

    return types.boolean(first, second), lower


# Caching


class _CpuCache(NullCache):  # type: ignore[misc]
    """Stands in for Numba's cache, whose key misses helpers and whose index file can race."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load_overload(self, signature: Any, target: Any) -> Any:
        if not (stored := self._load(signature, target.codegen())):
            return None
        imported, parts = stored
        if not all(map(binding.address_of_symbol, imported)):
            target.refresh()  # loads the whole compiler, which is slow and seldom needed
        return CompileResult._rebuild(target, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A table over 1 MB is compiled in by its address in this process.
        if not compiled.library.has_dynamic_globals:
            module = compiled.library._final_module
            symbols = *module.functions, *module.global_variables
            names = [each.name for each in symbols if each.is_declaration]
            imported = [name for name in names if not name.startswith("llvm.")]
            self._save(signature, compiled.codegen, (imported, compiled._reduce()))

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
    if not any(frame.f_code.co_name in ("_compile_for_args", "cuda_launcher") for frame in frames):
        return None
    locations: list[Any] = [getattr(f.f_locals.get("self"), "loc", None) for f in reversed(frames)]
    lines = [f'File "{at.filename}", line {at.line}' for at in locations if hasattr(at, "line")]
    text = f"Field {error} was not found" if isinstance(error, KeyError) else str(error)
    return "\n".join([text, *lines])


def report_of_compiling(compiled: Any, arguments: Iterable[Any]) -> str | None:
    """Compile a rule for such arguments, without calling it. Return any `compiler_report`."""
    try:
        with _collecting_rarely():
            compiled._compile_for_args(*arguments)
    except Exception as error:
        return compiler_report(error)
    return None


def intrinsic_definition(value: object) -> Any:
    """Return the function that `numba.extending.intrinsic` wrapped, or None for other values."""
    return vars(value)["__wrapped__"] if isinstance(value, _Intrinsic) else None
