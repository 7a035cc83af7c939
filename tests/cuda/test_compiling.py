"""Compiles for CUDA and assembles. Nothing here runs on a GPU."""

import re
import shutil
import sys

import numpy as np
import pytest

from arena import ArenaError, Kernel, rule
from arena.arrays import gpu
from arena.checks.games import compile_for_cuda
from arena.engine.kernel import flattened, linked
from arena.engine.linker import Linked
from tests import toys
from tests.cuda import cases

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels"),
]


def assemble(ptx):
    from arena.engine import cuda

    assert ".entry" in ptx
    assert re.search(r"\bst\.(global\.)?[a-z]\d", ptx)  # the body was not optimised away
    assert cuda.assemble(ptx) == bool(shutil.which("ptxas"))


def test_a_games_kernels_read_whole_words():
    """`arena plugin check` compiles and assembles those of every built-in game."""
    for ptx in compile_for_cuda(toys.counting()):
        assemble(ptx)
        assert re.search(r"ld\.global\.[usb]64", ptx)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas")
def test_a_large_table_assembles_and_nonsense_does_not():
    from arena.engine import cuda

    table = np.arange(10_000)

    def body(index, out):
        out[index] = table[out[index]]

    assemble(ptx := cuda.to_ptx(Linked(body), np.zeros(2, int)))
    with pytest.raises(ArenaError, match="ptxas refused"):
        cuda.assemble(ptx.replace("ld.global", "ld.nowhere"))


def test_every_kernel_of_training_compiles_for_the_arguments_that_it_gets(monkeypatch):
    from arena.engine import cuda

    compiled, on_cpu = {}, Kernel.__call__
    numbers = int | float | np.generic

    def compile_and_interpret(kernel, count, *arguments):
        flat = flattened(arguments)
        if all(isinstance(each, numbers | np.ndarray) for each in flat):
            return on_cpu(kernel, count, *arguments)
        flat = [each if isinstance(each, numbers) else cuda.in_main_memory(each) for each in flat]
        whole = linked(kernel.body, arguments)
        if (name := kernel.body.__qualname__) not in compiled:
            compiled[name] = cuda.to_ptx(whole, *flat)
        return Kernel(whole.function).interpret(count, *flat)

    monkeypatch.setattr(gpu(), "torch_device", "cpu")
    monkeypatch.setattr(Kernel, "__call__", compile_and_interpret)
    for case in cases.LEARNERS:
        cases.train(case, gpu())[1].unfinished()
    names = {name.rpartition(".")[2] for name in compiled}
    assert names >= {"sample_row", "pick_row", "compute_gae", "hold_action"}
    assert names >= {"search", "resume", "summarise_root", "auxiliary"}
    for ptx in compiled.values():
        assemble(ptx)


def test_min_and_max_take_truth_values_as_on_the_cpu():
    from arena.engine.cuda import to_ptx

    def body(index, out):
        yes, no = index == index, index != index
        out[0] = 1000 * max(yes, no) + 100 * min(yes, 7) + 10 * max(no, -3) + 8 * min((0.5, yes))

    assert re.search(r"\b1104\b", to_ptx(Linked(body), np.zeros(1, int)))  # folded to a constant


def test_a_rule_that_a_gpu_cannot_run_fails():
    from arena.engine.cuda import to_ptx

    @rule
    def body(index, out):
        out[index] = np.sort(out)[0]

    with pytest.raises(ArenaError, match="sort"):
        to_ptx(Linked(body), np.zeros(2))
