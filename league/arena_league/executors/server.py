"""The worker's side of a pool, and the messages that it exchanges with the driver.

A worker gets all that it needs in its requests, and never touches the run's folder.
"""

import atexit
import secrets
import shutil
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from arena import ArenaError, choose_device, explain, load_game
from arena.engine.kernel import RulesKernel
from arena.plugins.files import Bundle
from arena.plugins.registry import registry
from arena_league.jobs import Blob, Job, Task

if TYPE_CHECKING:
    from arena_league.worker import Worker


@dataclass(frozen=True, kw_only=True)
class WorkerSetup:
    """The settings that are the same for every job of a run."""

    game: str
    threads: int
    device: str
    plugins: list[Path]  # the plugin files, by their paths on the driver
    bundles: list[Bundle]  # the sources of those, and of any file that the game's name mentions
    objects: bytes  # what the driver's program registered: its `Entry` list, from cloudpickle
    interpret: bool
    release: str = version("arena-league")


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    """A job, with the files that this worker lacks."""

    job: Job | Task
    setup: WorkerSetup | None  # only in a worker's first request
    blobs: dict[Blob, bytes]
    evict: list[Blob]  # the files to forget after the job


@dataclass(frozen=True, kw_only=True)
class JobReply:
    """A job's output, or the message of its error."""

    output: Any = None
    fault: str | None = None
    compile_seconds: float = 0.0  # spent compiling in this job


class JobServer:
    """Runs the jobs that it is sent, one at a time."""

    _worker: "Worker"

    def __init__(self) -> None:
        self._blobs: dict[Blob, bytes] = {}

    def ready(self) -> None:
        """Do nothing. The driver calls this to learn that the worker has started."""

    def answer(self, request: JobRequest) -> JobReply:
        """Run a job. An error in it is an ordinary reply, since a retry would fail alike."""
        from arena.engine.cpu import working_clock  # Numba is slow to import

        before = time.perf_counter() - working_clock()
        try:
            if request.setup:
                self._set_up(request.setup)
            self._blobs |= request.blobs
            job = request.job
            output = job.run() if isinstance(job, Task) else self._worker.run(job)
        except Exception as error:
            return JobReply(fault=explain(error))
        finally:
            for blob in request.evict:
                self._blobs.pop(blob, None)
        return JobReply(
            output=output, compile_seconds=time.perf_counter() - working_clock() - before
        )

    def _set_up(self, setup: WorkerSetup) -> None:
        from arena_league.worker import Worker

        if setup.release != (own := version("arena-league")):
            raise ArenaError(f"A worker has arena-league {own}. Install {setup.release} there.")
        # It is made only if needed, and lasts as long as the worker, since imports may come late.
        spare = Path(tempfile.gettempdir(), f"arena-{secrets.token_hex(8)}")
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
        for bundle in setup.bundles:
            bundle.install(spare)
        for path in setup.plugins:
            registry().add_file(path)
        for entry in cloudpickle.loads(setup.objects):
            registry().entries[entry.kind][entry.name] = entry
        RulesKernel.interpreting = setup.interpret
        device = choose_device(setup.device, load_game(setup.game))
        self._worker = Worker(setup.game, setup.threads, lambda *blob: self._blobs[blob], device)
