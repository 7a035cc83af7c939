"""What Windows and macOS do differently, imitated."""

import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from arena.engine.cache import KernelCache
from arena.plugins.suggestions import command_line
from arena_games.programs import split_command
from arena_league.store.database import address_of
from tests.league.runs import run
from tests.support import ARENA


def test_commands_are_split_and_quoted_as_windows_does(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = split_command(r'"C:\Program Files\katago.exe" gtp -model nets\b6.bin')
    assert words == [r"C:\Program Files\katago.exe", "gtp", "-model", r"nets\b6.bin"]
    line = command_line("play", "hex,size=5", Path("my runs/a&b"), Path("runs/hex"))
    assert line == 'arena play "hex,size=5" "my runs/a&b" runs/hex'


def test_sqlite_takes_the_address_of_a_share(tmp_path):
    assert address_of(PureWindowsPath(r"C:\a b\c")) == "file:///C:/a%20b/c"
    assert address_of(PureWindowsPath(r"\\server\share\c")) == "file:////server/share/c"
    with closing(sqlite3.connect(address_of(PureWindowsPath(f"/{tmp_path}/made")), uri=True)):
        assert (tmp_path / "made").exists()  # where Linux takes // for /


def test_training_goes_on_while_old_files_are_open_and_deletes_them_later(monkeypatch, cli):
    def refuse(path, missing_ok=False, unlink=Path.unlink):
        if path.suffix in (".msgpack", ".replay"):
            raise PermissionError(errno.EACCES, "It is being used by another process")
        unlink(path, missing_ok)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", refuse)
        assert run("run", 3).rounds == 3
    kept = len(list(Path("run/checkpoints").iterdir()))
    cli("league", "resume", "run", "--rounds", 4)
    assert len(list(Path("run/checkpoints").iterdir())) < kept


def test_a_cached_kernel_that_is_open_is_left_as_it_is(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setenv("ARENA_CACHE_DIR", "cache")
    (cache := KernelCache("kernel")).write(0, b"first")
    monkeypatch.setattr(Path, "replace", refuse)
    cache.write(0, b"second")
    assert (cache.read(0), len(os.listdir("cache"))) == (b"first", 1)  # noqa: PTH208


@pytest.mark.slow
def test_a_pipe_without_a_letter_gets_its_escape():
    Path("games.csv").write_text("first,second,result\nGligorić,Tal,1-0\n", encoding="utf-8")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*ARENA, "rate", "games.csv"], env=narrow, capture_output=True)
    assert (done.returncode, rb"Gligori\u0107" in done.stdout) == (0, True), done.stderr


TWO_THREADS = """
import sys, threading, numba, numpy as np, arena, arena.engine.cache, arena.engine.compat
sys.platform, real = "darwin", sys.platform
from arena.engine import cpu
sys.platform = real

@arena.Kernel
def count(index, out):
    for _ in range(out.shape[1]):
        out[index, 0] = out[index, 0] * 0.5 + 1

def work():
    for _ in range(300):
        count(2, np.zeros((2, 100_000)))

threads = [threading.Thread(target=work) for _ in range(2)]
[each.start() for each in threads], [each.join() for each in threads]
print(cpu.threading_layer())
"""


@pytest.mark.slow
def test_on_macos_two_threads_take_turns_at_numbas_own_pool(python):
    assert python(TWO_THREADS).stdout == "workqueue\n"
