"""A line-based connection to an external game engine, for the UCI and GTP players."""

import os
import queue
import shlex
import shutil
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from arena import ArenaError

MAX_LINE, MAX_LINES = 1 << 16, 1000
GAMES_FOLDER = "/usr/games"  # where Debian puts them, which is not on every PATH


class Program:
    """A running engine. It starts without a shell, and is killed when this object is collected."""

    def __init__(self, command: str, arguments: Sequence[str], timeout: float) -> None:
        try:
            name, *own = [command] if os.path.isfile(command) else shlex.split(command)
        except ValueError as error:
            raise ArenaError(f"'{command}' is not a command: {error}.") from error
        self._name, self._timeout = name, timeout
        path = shutil.which(name) or shutil.which(name, path=GAMES_FOLDER)
        if not path:
            raise ArenaError(
                f"There is no program '{name}'. Install it, or give its path as command=PATH."
            )
        try:
            self._process = subprocess.Popen(
                [path, *(own or arguments)],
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

    def ask(self, lines: Sequence[str], is_last: Callable[[str], bool]) -> list[str]:
        """Send some lines, and return the answer up to its last line."""
        assert self._process.stdin
        answer, asked = deque[str](maxlen=MAX_LINES), f"'{lines[-1]:.60}'"
        # Killing it also ends a write that it does not read, and an answer that never stops.
        watchdog = threading.Timer(self._timeout, self._lines.put, [""])
        killer = threading.Timer(self._timeout + 1, self._process.kill)
        for timer in (watchdog, killer):
            timer.daemon = True
            timer.start()
        try:
            with suppress(OSError, ValueError):  # its end is reported below
                self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())
                self._process.stdin.flush()
            while line := self._lines.get():
                answer.append(line.strip())
                if is_last(answer[-1]):
                    return list(answer)
        finally:
            watchdog.cancel()
            killer.cancel()
        if line is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._end()
            raise self.fault(f"stopped with status {self._process.returncode} when asked {asked}")
        self._end()
        raise self.fault(f"did not answer {asked} within {self._timeout:g} s. Raise `timeout`")

    def fault(self, what: str) -> ArenaError:
        """Return an error that names the program and says what it did."""
        return ArenaError(f"The program '{self._name}' {what}.")


def _read(stream: IO[bytes], lines: "queue.Queue[str | None]") -> None:
    with stream:
        while line := stream.readline(MAX_LINE):
            lines.put(line.decode(errors="replace"))
    lines.put(None)


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
