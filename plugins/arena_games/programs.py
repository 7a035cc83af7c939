"""A line-based connection to an external game engine, for the UCI, USI and GTP players."""

import logging
import os
import queue
import shlex
import shutil
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from arena import ArenaError

MAX_LINE, MAX_LINES = 1 << 16, 1000
GAMES_FOLDER = "/usr/games"  # where Debian puts them, which is not on every PATH


def split_command(command: str) -> list[str]:
    """Return a program's name and its arguments."""
    try:
        # On Windows a backslash parts folders, and escapes nothing.
        text = command.replace("\\", "\\\\") if sys.platform == "win32" else command
        words = [command] if os.path.isfile(command) else shlex.split(text)
    except ValueError as error:
        raise ArenaError(f"'{command}' is not a command: {error}.") from error
    if not words:
        raise ArenaError("The command is empty. Give a program's name or path as command=PATH.")
    return words


def starts_with(word: str) -> Callable[[str], bool]:
    """Return a test for the lines whose first word is this, in any case."""
    return lambda line: line.lower().partition(" ")[0] == word


class Program:
    """A running engine. It starts without a shell, and is killed when this object is collected."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        name, *arguments = command
        self._name, self._timeout = name, timeout
        self._asked, self._warned = "", set[str]()
        path = shutil.which(name) or shutil.which(name, path=GAMES_FOLDER)
        if not path:
            raise ArenaError(
                f"There is no program '{name}'. Install it, or give its path as command=PATH."
            )
        try:
            self._process = subprocess.Popen(
                [path, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise ArenaError(f"The program '{name}' cannot start: {error.strerror}.") from error
        self._lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(
            target=_read, args=(self._process.stdout, self._lines), daemon=True
        ).start()
        self._end = weakref.finalize(self, _end, self._process)

    def ask(
        self,
        lines: Sequence[str],
        is_last: Callable[[str], bool],
        *,
        thinking: float = 0,
        remedy: str = "Raise `timeout`",
    ) -> list[str]:
        """Send some lines, and return the answer up to its last line.

        It may take the timeout and `thinking` seconds. If it takes more, the error offers `remedy`.
        """
        assert self._process.stdin
        self._asked = f"'{lines[-1]:.60}'" if lines else self._asked
        answer, allowed = deque[str](maxlen=MAX_LINES), self._timeout + thinking
        deadline = time.monotonic() + allowed
        killer = threading.Timer(allowed, self._process.kill)  # ends a write that it does not read
        killer.daemon = True
        killer.start()
        try:
            with suppress(OSError, ValueError):  # its end is reported below
                self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())
                self._process.stdin.flush()
            with suppress(queue.Empty):
                while (left := deadline - time.monotonic()) > 0:
                    if (line := self._lines.get(timeout=left)) is None:
                        break
                    answer.append(" ".join(line.split()))
                    if is_last(answer[-1]):
                        return list(answer)
        finally:
            killer.cancel()
        if time.monotonic() >= deadline:
            self._end()
            raise self.fault(f"did not answer {self._asked} within {allowed:g} s. {remedy}")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._end()
        raise self.fault(f"stopped with status {self._process.returncode} when asked {self._asked}")

    def fault(self, what: str) -> ArenaError:
        """Return an error that names the program and says what it did."""
        return ArenaError(f"The program '{self._name}' {what}.")

    def warn(self, what: str) -> None:
        """Say what the program does, the first time."""
        if what not in self._warned:
            self._warned.add(what)
            logging.getLogger("arena").warning("The program '%s' %s.", self._name, what)


def _read(stream: IO[bytes], lines: "queue.Queue[str | None]") -> None:
    with stream:
        while line := stream.readline(MAX_LINE):
            lines.put(line.decode("utf-8-sig", "replace"))
    lines.put(None)


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
