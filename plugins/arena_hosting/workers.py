"""Worker processes that step a slow game's shards, over shared memory.

Each worker runs this module. It reads a request as a line of JSON, answers with a line that
holds null or an error message, and exits when its input ends.
"""

import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from multiprocessing import resource_tracker
from multiprocessing.shared_memory import SharedMemory
from typing import Any, NamedTuple

import numpy as np

from arena import ArenaError, Array, explain

EXIT_SECONDS = 2  # for workers to close their environments
SHM = "/dev/shm"


class Recipe(NamedTuple):
    """How a worker opens a host, once it has its parent's `sys.path`."""

    function: str  # as `module:attribute`
    arguments: dict[str, Any]  # plain data


class WorkerPool:
    """The workers of one game. They serve all of its batches, and end with this process."""

    def __init__(self, name: str, recipe: Recipe, size: int) -> None:
        self.size, self._name, self._numbers = size, name, count()
        self.closed: list[int] = []  # batches that have been closed since the last request
        self.broken = False
        command = [sys.executable, "-P", "-m", "arena_hosting.workers"]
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
        self._stop = weakref.finalize(self, _stop, self._workers)
        for worker in self._workers:
            _send(worker, {"path": sys.path, "recipe": recipe})

    def open(self, slots: int, size: int) -> tuple[int, Array]:
        """Open a batch, and return its number and its `size` bytes of shared memory.

        The workers take its slots in turn.
        """
        # Linux grants more than it has, as in a container, and then kills whoever writes to it.
        if os.path.isdir(SHM) and shutil.disk_usage(SHM).free < size:
            raise ArenaError(
                f"Workers of '{self._name}' need {size >> 20:,} MiB of shared memory, and {SHM} "
                "has less. Enlarge it (in Docker, --shm-size), or use the option workers=0."
            )
        memory, batch = SharedMemory(create=True, size=size), next(self._numbers)
        try:
            shared = {"memory": memory.name, "slots": slots, "stride": self.size}
            self._request(batch, "open", lambda index: shared | {"first": index})
        finally:
            memory.unlink()  # it lasts while it is mapped, so not even a kill leaves it behind
        return batch, _as_array(memory)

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
            self._stop()
            raise


def _send(worker: subprocess.Popen[str], message: Any) -> None:
    assert worker.stdin
    with suppress(OSError):  # a dead worker is reported when its answer is read
        print(json.dumps(message), file=worker.stdin, flush=True)


def _stop(workers: list[subprocess.Popen[str]]) -> None:
    """End the workers' input, at which they close their environments. Kill any that lingers."""
    deadline = time.monotonic() + EXIT_SECONDS
    for stream in filter(None, (worker.stdin for worker in workers)):
        with suppress(OSError):
            stream.close()
    for worker in workers:
        assert worker.stdout
        with suppress(subprocess.TimeoutExpired):
            worker.wait(max(0, deadline - time.monotonic()))
        worker.kill()
        worker.wait()
        worker.stdout.close()


def _as_array(memory: SharedMemory) -> Array:
    """Return the memory as bytes, which stay mapped for as long as any view of them lives."""
    array: Array = np.ndarray(memory.size, np.uint8, memory.buf)
    weakref.finalize(array, memory.close).atexit = False
    return array


def _attach(name: str) -> SharedMemory:
    """Open the parent's memory, without taking on the duty to remove it."""
    if sys.version_info >= (3, 13):
        return SharedMemory(name, track=False)
    memory = SharedMemory(name)
    if os.name == "posix":
        resource_tracker.unregister(f"/{name}", "shared_memory")
    return memory


def serve() -> None:
    """Run a worker: handle requests until the parent closes its input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl-C reaches it all the same
    answers = os.dup(1)
    os.dup2(2, 1)  # what an environment prints must not be taken for an answer
    start = json.loads(sys.stdin.readline())
    sys.path[:] = start["path"]
    recipe, shards = Recipe(*start["recipe"]), dict[int, Any]()

    @cache
    def host() -> Any:
        return pkgutil.resolve_name(recipe.function)(**recipe.arguments)

    def handle(batch: int, command: str, arguments: dict[str, Any], closed: list[int]) -> None:
        for number in shards.keys() & closed:
            host().release(shards.pop(number))
        if command != "open":
            shards[batch].run(command, **arguments)
            return
        arrays = host().arrays(arguments["slots"], _as_array(_attach(arguments["memory"])))
        own = range(arguments["first"], arguments["slots"], arguments["stride"])
        shards[batch] = host().shard(arrays, own, False)

    for line in sys.stdin:
        try:
            handle(**json.loads(line))
            failure = None
        except Exception as error:
            failure = explain(error)
        try:
            os.write(answers, f"{json.dumps(failure)}\n".encode())
        except OSError:  # the parent has gone
            return


if __name__ == "__main__":
    serve()
