"""Worker processes that step a slow environment's games, over shared memory.

Each worker runs this module. It reads a request as a line of JSON, answers with a line that
holds null or an error message, and exits when its input ends.
"""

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
        self.closed: list[int] = []  # batches that have been closed since the last request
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
        self._kill = weakref.finalize(self, _kill, self._workers)
        for worker in self._workers:
            _send(worker, {"path": sys.path, "source": asdict(source)})

    def open(self, slots: int, size: int) -> tuple[int, mmap.mmap]:
        """Open a batch, and return its number and its `size` bytes of shared memory.

        The workers take its slots in turn.
        """
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        room = in_memory and os.statvfs(in_memory)
        folder = in_memory if room and room.f_bavail * room.f_frsize > 2 * size else None
        # The file goes once all have mapped it, so not even a kill leaves it behind.
        with tempfile.NamedTemporaryFile(prefix="arena-", dir=folder) as file:
            file.truncate(size)
            memory, batch = mmap.mmap(file.fileno(), size), next(self._numbers)
            shared = {"file": file.name, "slots": slots, "stride": self.size}
            self._request(batch, "open", lambda index: shared | {"first": index})
        return batch, memory

    def run(self, batch: int, command: str, **arguments: Any) -> None:
        """Have every worker run a shard's command."""
        self._request(batch, command, lambda _: arguments)

    def _request(
        self, batch: int, command: str, arguments: Callable[[int], dict[str, Any]]
    ) -> None:
        """Send each worker the command, with the arguments for its index, and wait for all."""
        closed, self.closed[:] = list(self.closed), []
        request = {"batch": batch, "command": command, "closed": closed}
        try:
            for index, worker in enumerate(self._workers):
                _send(worker, request | {"arguments": arguments(index)})
            for worker in self._workers:
                assert worker.stdout
                if not (answer := worker.stdout.readline()):
                    raise ArenaError(
                        f"A worker process of '{self._name}' died with status {worker.wait()}. "
                        "With the option workers=0, the environment runs in this process."
                    )
                if failure := json.loads(answer):
                    raise ArenaError(failure)
        except BaseException:  # answers may now be out of step with requests
            self.broken = True
            self._kill()
            raise


def _send(worker: subprocess.Popen[str], message: Any) -> None:
    assert worker.stdin
    with suppress(BrokenPipeError):  # a dead worker is reported when its answer is read
        print(json.dumps(message), file=worker.stdin, flush=True)


def _kill(workers: list[subprocess.Popen[str]]) -> None:
    for worker in workers:
        worker.kill()
        with suppress(BrokenPipeError), worker:
            pass


def serve() -> None:
    """Run a worker: handle requests until the parent closes its input."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what an environment prints must not be taken for an answer
    start = json.loads(sys.stdin.readline())
    sys.path[:] = start["path"]
    from arena_pettingzoo.importing.buffers import BatchArrays
    from arena_pettingzoo.importing.shard import AdapterCache, Shard
    from arena_pettingzoo.importing.source import Source

    source = Source(**start["source"])
    adapters, shards = AdapterCache(source), dict[int, Shard]()

    def handle(batch: int, command: str, arguments: dict[str, Any], closed: list[int]) -> None:
        for number in shards.keys() & closed:
            adapters.give_back(shards.pop(number))
        if command != "open":
            shards[batch].run(command, **arguments)
            return
        first, slots = arguments["first"], arguments["slots"]
        own = adapters.take(range(first, slots, arguments["stride"]))
        agent_spaces = own[first].agent_spaces()
        with Path(arguments["file"]).open("r+b") as file:
            arrays = BatchArrays(agent_spaces, slots, mmap.mmap(file.fileno(), 0))
        shards[batch] = Shard(source, agent_spaces, arrays, own)

    for line in sys.stdin:
        try:
            handle(**json.loads(line))
            failure = None
        except Exception as error:
            failure = explain(error)
        try:
            print(json.dumps(failure), file=answers)
        except OSError:  # the parent has gone
            os._exit(0)


if __name__ == "__main__":
    serve()
