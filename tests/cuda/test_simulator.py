"""Runs the device's tests in Numba's CUDA simulator, which needs a process of its own."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")
@pytest.mark.parametrize(
    ("tier", "summary"),
    [
        pytest.param("not exhaustive", r"\d\d passed, 3 skipped", marks=pytest.mark.slow),
        pytest.param("exhaustive", r"\d\d passed, \d+ deselected", marks=pytest.mark.exhaustive),
    ],
    ids=["small games", "large games"],
)
def test_the_cuda_path_in_the_simulator(tmp_path, tier, summary):
    """Three tests need a real GPU."""
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-m", tier]
    done = subprocess.run(
        [*command, "--basetemp", tmp_path / "t", ROOT / "tests/cuda/test_device.py"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    assert re.search(summary, done.stdout)
