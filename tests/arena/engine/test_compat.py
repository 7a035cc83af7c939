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
from numba.extending import intrinsic

from arena.engine import compat
from tests.support import ROOT

# name: the code in Numba that must still mention it, if Arena only sets or overrides it
CPU_NAMES = {
    "numba.core.analysis:compute_cfg_from_blocks": None,
    "numba.core.cgutils:alloca_once": None,
    "numba.core.compiler:Compiler.define_pipelines": "numba.core.compiler",
    "numba.core.compiler_machinery:register_pass": None,
    "numba.core.ir:Block.find_exprs": None,
    "numba.core.lowering:Lower.init": "numba.core.lowering",
    "numba.core.lowering:Lower.pre_block": "numba.core.lowering",
    "numba.core.lowering:Lower.return_exception": None,
    "numba.core.typed_passes:NativeLowering.lowering_class": "numba.core.typed_passes",
    "numba.core.caching:NullCache.load_overload": "numba.core.dispatcher",
    "numba.core.caching:NullCache.save_overload": "numba.core.dispatcher",
    "numba.core.codegen:JITCodeLibrary._finalize_final_module": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary._get_module_for_linking": None,
    "numba.core.codegen:JITCodeLibrary._optimize_final_module": "numba.core.codegen",
    "numba.core.codegen:JITCodeLibrary.get_function": None,
    "numba.core.codegen:JITCodeLibrary.has_dynamic_globals": None,
    "numba.core.codegen:JITCPUCodegen.create_library": "numba.np.ufunc.wrappers",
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
    "numba.cuda.dispatcher:_Kernel": "numba.cuda.dispatcher",
    "numba.cuda.dispatcher:_Kernel._rebuild": None,
    "numba.cuda.dispatcher:_Kernel._reduce_states": None,
}
# Attributes of instances, which only the code that uses them shows.
ATTRIBUTES = {
    "_cache": "numba.core.dispatcher",
    "_final_module": "numba.core.codegen",
    "_finalized": "numba.core.codegen",
}
needs_cuda = pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")


def source_of(module):
    return inspect.getsource(pkgutil.resolve_name(module))


@pytest.mark.parametrize(
    ("name", "user"),
    [*CPU_NAMES.items(), *(pytest.param(*pair, marks=needs_cuda) for pair in CUDA_NAMES.items())],
)
def test_the_name_exists_and_is_used(name, user):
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
    own = {"_codegen", "_key", "_load", "_save", "_store"}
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


def test_a_loop_is_timed_cached_and_has_its_inner_layers_left_unoptimised(monkeypatch):
    double, store, skipped = compat.jit_inlined(lambda x: 2 * x), Memory(), []
    monkeypatch.setattr(
        compat._UnoptimisedLibrary, "_optimize_final_module", lambda own: skipped.append(own.name)
    )

    def loop(out):
        for index in numba.prange(len(out)):
            out[index] = double(index)

    threshold, times = gc.get_threshold(), [compat.seconds_compiling()]
    for _ in range(2):
        compat.jit_loop(loop, store, parallel=True)(out := np.zeros(3))
        assert out.tolist() == [0, 2, 4]
        times.append(compat.seconds_compiling())
    assert times[0] < times[1] == times[2]  # the second came from the store
    assert any("lambda" in name for name in skipped)
    assert any("gufunc" in name.lower() for name in skipped)
    assert gc.get_threshold() == threshold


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
