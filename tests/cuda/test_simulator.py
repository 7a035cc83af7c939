"""Runs the device's tests in Numba's CUDA simulator, which needs a process of its own."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")
def test_the_cuda_path_in_the_simulator(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "t",
    ]
    done = subprocess.run(
        [*command, ROOT / "tests/cuda/test_device.py"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    assert re.search(r"\d\d passed, 3 skipped", done.stdout)  # those three need a real GPU
