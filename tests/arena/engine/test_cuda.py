"""Compiles for CUDA and assembles. Nothing here runs on a GPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from arena import ArenaError, Kernel, load_game, rule
from tests import toys
from tests.support import GAMES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")


@pytest.mark.parametrize("game", [*GAMES, toys.relay()], ids=[*GAMES, "relay"])
def test_every_game_compiles(game):
    from arena.engine.cuda import compile_game

    start, advance, branch = compile_game(load_game(game))
    for ptx in (start, advance, branch):
        assert ".entry" in ptx
        assert "st.global" in ptx  # the body was not optimised away
        if shutil.which("ptxas"):
            Path("kernel.ptx").write_text(ptx)
            subprocess.run(["ptxas", "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"], check=True)


def test_a_rule_that_a_gpu_cannot_run_fails():
    from arena.engine.cuda import to_ptx

    @rule
    def body(index, out):
        out[index] = np.sort(out)[0]

    with pytest.raises(ArenaError, match="sort"):
        to_ptx(Kernel(body), np.zeros(2))
