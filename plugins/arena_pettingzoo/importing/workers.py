"""Worker processes that step a slow environment's games, over shared memory."""

import json
import mmap
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena import ArenaError, explain

if TYPE_CHECKING:  # a worker may import PettingZoo only once it has its parent's `sys.path`
    from arena_pettingzoo.importing.source import Source


class WorkerPool:
    """The workers of one game. They serve all of its batches, and end with this process."""

    def __init__(self, source: "Source", size: int) -> None:
        self.size, self._name, self._numbers = size, source.name, count()
        self.closed: list[int] = []  # batches that the workers have not heard the end of
        self.broken = False
        command = [sys.executable, "-P", "-m", "arena_pettingzoo.importing.workers"]
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self._workers = [
            # In a session of its own, a Ctrl-C reaches only this process, which then ends them.
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
                env=one_thread | dict(os.environ),
            )
            for _ in range(size)
        ]
        self._dismiss = weakref.finalize(self, _dismiss, self._workers)
        for worker in self._workers:
            _send(worker, {"path": sys.path, "source": asdict(source)})

    def open(self, slots: int, size: int) -> tuple[int, mmap.mmap]:
        """A new batch's number, and its memory. The workers take its slots in turn."""
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        room = in_memory and os.statvfs(in_memory)
        folder = in_memory if room and room.f_bavail * room.f_frsize > 2 * size else None
        # The file goes once all have mapped it, so not even a kill leaves it behind.
        with tempfile.NamedTemporaryFile(prefix="arena-", dir=folder) as file:
            file.truncate(size)
            memory, batch = mmap.mmap(file.fileno(), size), next(self._numbers)
            self._order(batch, "open", lambda place: [file.name, slots, place, self.size])
        return batch, memory

    def run(self, batch: int, command: str, *arguments: Any) -> None:
        """Have every worker run a shard's command."""
        self._order(batch, command, lambda _: list(arguments))

    def _order(self, batch: int, command: str, arguments: Callable[[int], list[Any]]) -> None:
        closed, self.closed[:] = list(self.closed), []
        try:
            for place, worker in enumerate(self._workers):
                _send(worker, [batch, command, arguments(place), closed])
            for worker in self._workers:
                assert worker.stdout
                if not (answer := worker.stdout.readline()):
                    raise ArenaError(
                        f"A worker process of '{self._name}' died with status {worker.wait()}. "
                        "With the option workers=0, the environment runs in this process."
                    )
                if failure := json.loads(answer):
                    raise ArenaError(failure)
        except BaseException:  # answers may now be out of step with orders
            self.broken = True
            self._dismiss()
            raise


def _send(worker: subprocess.Popen[str], message: Any) -> None:
    assert worker.stdin
    with suppress(BrokenPipeError):  # its silence will tell
        print(json.dumps(message), file=worker.stdin, flush=True)


def _dismiss(workers: list[subprocess.Popen[str]]) -> None:
    for worker in workers:
        worker.kill()
        with suppress(BrokenPipeError), worker:
            pass


def serve() -> None:
    """Each order is a batch's number, a command and its arguments, and the batches to close."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what an environment prints must not be taken for an answer
    start = json.loads(sys.stdin.readline())
    sys.path[:] = start["path"]
    from arena_pettingzoo.importing.buffers import Arrays
    from arena_pettingzoo.importing.shard import Sessions, Shard
    from arena_pettingzoo.importing.source import Source

    source = Source(**start["source"])
    sessions, shards = Sessions(source), dict[int, Shard]()

    def obey(batch: int, command: str, arguments: list[Any], closed: list[int]) -> None:
        for number in shards.keys() & closed:
            sessions.give_back(shards.pop(number))
        if command != "open":
            shards[batch].run(command, *arguments)
            return
        memory, slots, first, stride = arguments
        own = sessions.take(range(first, slots, stride))
        roster = own[first].roster()
        with Path(memory).open("r+b") as file:
            shards[batch] = Shard(
                source, roster, Arrays(roster, slots, mmap.mmap(file.fileno(), 0)), own
            )

    for line in sys.stdin:
        try:
            obey(*json.loads(line))
            failure = None
        except Exception as error:
            failure = explain(error)
        try:
            print(json.dumps(failure), file=answers)
        except OSError:  # the parent has gone
            os._exit(0)


if __name__ == "__main__":
    serve()
