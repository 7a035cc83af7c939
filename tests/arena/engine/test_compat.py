"""Each of Numba's private names that Arena touches still exists, and is still used by Numba.

Overriding or patching a name that Numba has dropped would raise nothing, and do nothing.
"""

import ast
import gc
import inspect
import pkgutil
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen
from numba.extending import intrinsic

from arena.engine import compat
from arena.engine.cpu import using_threads
from tests.support import ROOT

# name: the code in Numba that must still mention it, if Arena only sets or overrides it
CPU_NAMES = {
    "numba.core.analysis:compute_cfg_from_blocks": None,
    "numba.core.base:BaseContext.declare_function": None,
    "numba.core.base:BaseContext.get_constant": None,
    "numba.core.base:BaseContext.make_tuple": None,
    "numba.core.callconv:CPUCallConv.call_function": None,
    "numba.core.cgutils:alloca_once": None,
    "numba.core.cgutils:alloca_once_value": None,
    "numba.core.cgutils:_StructProxy._getvalue": None,
    "numba.core.cgutils:for_range_slice": None,
    "numba.core.cgutils:intp_t": None,
    "numba.core.base:BaseContext.get_function": None,
    "numba.core.base:BaseContext.get_getattr": None,
    "numba.core.base:BaseContext.pack_value": None,
    "numba.core.callconv:CPUCallConv.return_user_exc": None,
    "numba.core.types:ExternalFunction": None,
    "numba.np.arrayobj:populate_array": None,
    "numba.np.numpy_support:as_dtype": None,
    "numba.core.cgutils:is_not_null": None,
    "numba.core.cgutils:make_anonymous_struct": None,
    "numba.core.cgutils:unpack_tuple": None,
    "numba.core.compiler:Compiler.define_pipelines": "numba.core.compiler",
    "numba.core.compiler_machinery:register_pass": None,
    "numba.core.ir:Block.find_exprs": None,
    "numba.core.lowering:Lower.init": "numba.core.lowering",
    "numba.core.lowering:Lower.lower_normal_function": "numba.core.lowering",
    "numba.core.lowering:Lower.pre_block": "numba.core.lowering",
    "numba.core.lowering:Lower.return_exception": None,
    "numba.core.typed_passes:NativeLowering.lowering_class": "numba.core.typed_passes",
    "numba.core.caching:NullCache.load_overload": "numba.core.dispatcher",
    "numba.core.caching:NullCache.save_overload": "numba.core.dispatcher",
    "numba.core.codegen:JITCodeLibrary._get_module_for_linking": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary._optimize_final_module": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary._optimize_functions": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary.enable_object_caching": None,
    "numba.core.codegen:JITCodeLibrary.finalize": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary.get_pointer_to_function": "numba.core.cpu",
    "numba.core.codegen:JITCodeLibrary.has_dynamic_globals": None,
    "numba.core.codegen:JITCPUCodegen._add_module": None,
    "numba.core.codegen:JITCPUCodegen._module_pass_manager": None,
    "numba.core.codegen:JITCPUCodegen._pass_builder": None,
    "numba.core.codegen:JITCPUCodegen.create_library": "numba.core.typed_passes",
    "numba.core.codegen:JITCPUCodegen.magic_tuple": None,
    "numba.core.compiler:Compiler.compile_extra": "numba.core.compiler",
    "numba.core.compiler:CompileResult._rebuild": None,
    "numba.core.compiler:CompileResult._reduce": None,
    "numba.core.compiler:CompileResult.codegen": None,
    "numba.core.cpu:CPUContext.refresh": None,
    "numba.core.cpu:CPUTargetOptions._nrt": None,
    "numba.core.dispatcher:Dispatcher._compile_for_args": None,
    "numba.core.event:TimingListener.duration": None,
    "numba.core.event:register": None,
    "numba.core.event:trigger_event": None,
    "numba.core.extending:_Intrinsic": None,
    "numba.core.serialize:cloudpickle.loads": None,
    "numba.core.serialize:dumps": None,
} | {f"numba:config.{name}": None for name in compat.CODE_SETTINGS}
CUDA_NAMES = {
    "numba.cuda.cudadrv.nvvm:ADDRSPACE_CONSTANT": "numba.cuda.target",
    "numba.cuda.dispatcher:get_current_device": "numba.cuda.dispatcher",
    "numba.cuda.dispatcher:CUDADispatcher.compile": "numba.cuda.dispatcher",
    "numba.cuda.cudadrv.driver:_to_core_stream": "numba.cuda.dispatcher",
    "numba.cuda.typing.builtins:MinMaxBase._unify_minmax": "numba.cuda.typing.builtins",
    "numba.cuda.dispatcher:LaunchConfig": None,
    "numba.cuda.dispatcher:launch": None,
    "numba.cuda.dispatcher:_Kernel": "numba.cuda.dispatcher",
    "numba.cuda.dispatcher:_Kernel._rebuild": None,
    "numba.cuda.dispatcher:_Kernel._reduce_states": None,
}
# Attributes of instances, which only the code that uses them shows.
ATTRIBUTES = {
    "_cache": "numba.core.dispatcher",
    "_codelibrary": "numba.cuda.dispatcher",
    "_codegen": "numba.core.codegen",
    "_final_module": "numba.core.codegen",
    "_finalized": "numba.core.codegen",
    "_linking_libraries": "numba.core.codegen",
    "mangled_name": "numba.core.funcdesc",
}
needs_cuda = pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")


def source_of(module):
    return inspect.getsource(pkgutil.resolve_name(module))


@pytest.mark.parametrize(
    ("name", "user"),
    [*CPU_NAMES.items(), *(pytest.param(*pair, marks=needs_cuda) for pair in CUDA_NAMES.items())],
)
def test_the_name_exists_and_is_used(name, user, monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda's modules read it
    pkgutil.resolve_name(name)  # raises if it is gone
    last = name.replace(":", ".").rpartition(".")[2]
    if user:
        source = source_of(user)
        assert source.count(last) > source.count(f"def {last}(")


@pytest.mark.parametrize(("name", "user"), ATTRIBUTES.items())
def test_the_attribute_is_used(name, user):
    assert f"self.{name}" in source_of(user)


def test_every_private_name_that_is_touched_is_listed_here():
    tree = ast.parse(Path(compat.__file__).read_text())
    touched = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    touched |= {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    listed = {name.replace(":", ".").rpartition(".")[2] for name in CPU_NAMES | CUDA_NAMES}
    own = {"_key", "_load", "_save", "_store"}
    private = {name for name in touched if name.startswith("_") and not name.endswith("__")}
    assert private - own - listed - ATTRIBUTES.keys() == set()


def test_no_other_module_touches_numbas_internals_or_patches_anything():
    words = "numba.core", "numba.cuda.", "numba.np", "numba.parfors", "unittest"
    files = [file for top in ("arena", "league", "plugins") for file in (ROOT / top).rglob("*.py")]
    assert [file.name for file in files if any(map(file.read_text().count, words))] == ["compat.py"]


class Memory(dict):
    def read(self, key):
        return self.get(repr(key))

    def write(self, key, payload):
        self[repr(key)] = payload


def test_a_loop_is_timed_cached_and_optimised_once(monkeypatch):
    double, store, optimised = compat.jit_inlined(lambda x: abs(int(2 * x))), Memory(), []
    numba.njit(lambda: None)()  # Numba's own start-up
    usual = JITCPUCodegen._module_pass_manager
    monkeypatch.setattr(
        JITCPUCodegen,
        "_module_pass_manager",
        lambda *given, **named: optimised.append(1) or usual(*given, **named),
    )

    def loop(begin, end, out):
        for index in range(begin, end):
            out[index] = double(index)

    threshold, times = gc.get_threshold(), [compat.seconds_compiling()]
    for _ in range(2):
        compat.jit_loop(loop, store, parallel=True)(0, 3, out := np.zeros(3))
        assert out.tolist() == [0, 2, 4]
        times.append(compat.seconds_compiling())
    assert times[0] < times[1] == times[2]  # the second came from the store
    assert len(optimised) == 1
    assert gc.get_threshold() == threshold


def note_shares(begin, end, starts, fatal):
    for index in range(begin, end):
        if index == fatal:
            raise ValueError("the fatal index")
        starts[index] += begin + 1


def test_threads_take_equal_shares_and_an_error_in_any_is_raised():
    compiled = compat.jit_loop(note_shares, Memory(), parallel=True)

    def shares(threads, begin, end, fatal=-1):
        with using_threads(threads):
            compiled(begin, end, starts := np.zeros(6, int), fatal)
        return starts.tolist()

    assert shares(1, 0, 5) == [1, 1, 1, 1, 1, 0]
    assert shares(2, 0, 5) == [1, 1, 3, 3, 3, 0]
    assert shares(2, 2, 6) == [0, 0, 3, 3, 5, 5]
    assert shares(2, 0, 1) == [1, 0, 0, 0, 0, 0]
    assert shares(2, 0, 0) == shares(2, 0, -3) == [0] * 6
    for threads, fatal in ((1, 4), (2, 0), (2, 4)):
        with pytest.raises(ValueError, match="the fatal index"):
            shares(threads, 0, 5, fatal)


def test_other_numba_code_can_use_the_helpers_that_a_rule_has_compiled():
    def spread(values):
        return max(values[0], values[1], values[2]) - min(values[0], values[2])

    values, inlined = np.array([3, 9, 4], np.uint16), compat.jit_inlined(spread)
    assert compat.jit_loop(lambda given: inlined(given), Memory(), parallel=False)(values) == 6
    assert numba.njit(spread, error_model="numpy", _nrt=False)(values) == 6


def test_a_compilers_error_is_told_from_others():
    with pytest.raises(numba.TypingError) as caught:
        numba.njit(lambda x: x.missing)(1)
    assert 'test_compat.py", line' in compat.compiler_report(caught.value)
    assert compat.compiler_report(ValueError("not the compiler's")) is None


def test_an_intrinsic_gives_its_definition():
    def definition(context):
        pass

    assert compat.intrinsic_definition(intrinsic(definition)) is definition
    assert compat.intrinsic_definition(definition) is None
