"""Compiles for CUDA and assembles. Nothing here runs on a GPU."""

import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from arena import Kernel, load_game, make_env, rule
from arena.engine.environment import CompiledEnvironment
from tests import toys
from tests.support import GAMES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")
CAPABILITY = (9, 0)


@pytest.fixture
def assemble(monkeypatch):
    from numba.cuda import dispatcher

    from arena.engine.cuda import to_ptx

    device = SimpleNamespace(compute_capability=CAPABILITY)
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)

    def run(kernel, *arguments):
        ptx = to_ptx(kernel, *arguments, capability=CAPABILITY)
        assert ".entry" in ptx
        assert "st.global" in ptx  # the body was not optimised away
        if shutil.which("ptxas"):
            Path("kernel.ptx").write_text(ptx)
            subprocess.run(["ptxas", "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"], check=True)

    return run


@pytest.mark.parametrize("game", [*GAMES, toys.relay()], ids=[*GAMES, "relay"])
def test_every_game_compiles(game, assemble, monkeypatch):
    launched = []

    def launch(env, kernel, *arguments):
        assemble(kernel, env.records, env._faults, *arguments)
        launched.append(kernel)

    monkeypatch.setattr(CompiledEnvironment, "_run", launch)
    env = make_env(load_game(game), 2)
    env.reset(0)
    env.step(np.zeros(env.acting.shape, int))
    env.fork(np.arange(2), env.keys)
    assert launched == list(env._kernels)


def test_a_rule_that_a_gpu_cannot_run_fails(assemble):
    @rule
    def body(index, out):
        out[index] = np.sort(out)[0]

    with pytest.raises(Exception, match="sort"):
        assemble(Kernel(body), np.zeros(2))
