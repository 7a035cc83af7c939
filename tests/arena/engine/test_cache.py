import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ARENA, TOYS

pytestmark = pytest.mark.slow  # each starts several interpreters

HELPERS = "import arena\nREWARD = {}\n@arena.rule\ndef reward(): return REWARD + {}\n"
PLAY = """
import sys, numpy as np, arena
from numba.core import event
import helpers
def body(index, out): out[index] = helpers.reward()
out = np.zeros(1)
with event.install_recorder("numba:compile") as compiled:
    arena.Kernel(body)(1, out)
    arena.Kernel(body)(1, out.astype(np.float32))
assert ("numba.np.linalg" in sys.modules) == bool(compiled.buffer)  # only compiling needs it all
print(out[0], "compiled" if compiled.buffer else "cached")
"""


@pytest.fixture
def play(python):
    def run(constant=1, literal=0, cache="cache"):
        Path("helpers.py").write_text(HELPERS.format(constant, literal))
        return python(PLAY, ARENA_CACHE_DIR=cache)

    return run


def files():
    return {path: path.stat().st_mtime_ns for path in Path("cache").iterdir()}


def test_a_plugin_file_that_has_moved_uses_the_same_kernels():
    for folder in ("here", "there"):
        Path(folder).mkdir()
        plugin = shutil.copy(TOYS, folder)
        command = [*ARENA, "--plugin", plugin, "bench", "pile", "--seconds=0.01"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_hits_when_it_should_and_only_then(play):
    assert play().stdout == "1.0 compiled\n"
    warm = files()
    assert play().stdout == "1.0 cached\n"
    assert files() == warm
    assert play(constant=2).stdout == "2.0 compiled\n"
    assert play(literal=2).stdout == "3.0 compiled\n"

    for index, path in enumerate(warm):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data if index else data[:100])
    assert play().stdout == "1.0 compiled\n"
    assert play().stdout == "1.0 cached\n"


def test_is_not_required(play):
    Path("file").touch()  # no one can make a folder inside it, not even root
    done = play(cache="file/cache")
    assert done.stdout == "1.0 compiled\n"
    assert done.stderr.count("ARENA_CACHE_DIR") == 1


def test_namesakes_cached_by_different_processes_keep_their_rules(python):
    script = """
import numpy as np, arena
def paying(amount):
    @arena.rule
    def reward(): return amount
    def body(index, out): out[index] = reward()
    out = np.zeros(1)
    arena.Kernel(body)(1, out)
    return int(out[0])
print([paying(amount) for amount in {}])
"""
    for amounts in ([1], [2], [1, 2]):
        assert python(script.format(amounts), ARENA_CACHE_DIR="cache").stdout == f"{amounts}\n"
