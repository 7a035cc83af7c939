"""A worker's end of a pool. It gets all that it needs in its orders, and touches no run folder."""

import os
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena import ArenaError, choose_device, explain, load_game
from arena.engine.kernel import RulesKernel
from arena.plugins.registry import registry
from arena_league.jobs import Blob, Job

if TYPE_CHECKING:
    from arena_league.worker import Worker


@dataclass(frozen=True, kw_only=True)
class WorkerSetup:
    """What is the same for every job of a run."""

    game: str
    threads: int
    device: str
    plugins: dict[Path, bytes]  # files' places on the driver, and their sources
    interpret: bool
    release: str = version("arena-league")


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    """A job, with the files that this worker lacks."""

    job: Job
    setup: WorkerSetup | None  # with the first
    blobs: dict[Blob, bytes]
    spent: list[Blob]  # to forget after it


@dataclass(frozen=True, kw_only=True)
class JobReply:
    """A job's output, or why there is none."""

    output: Any = None
    fault: str | None = None
    preparing: float = 0.0  # seconds spent compiling


class JobServer:
    """Answers orders one at a time."""

    _worker: "Worker"

    def __init__(self) -> None:
        self._blobs: dict[Blob, bytes] = {}

    def ready(self) -> None:
        """For asking whether it has started."""

    def answer(self, order: JobRequest) -> JobReply:
        """An error in a job is a reply like any other. Only a lost worker is worth a retry."""
        from arena.engine.cpu import working_clock  # Numba is slow to import

        before = time.perf_counter() - working_clock()
        try:
            if order.setup:
                self._set_up(order.setup)
            self._blobs |= order.blobs
            output = self._worker.run(order.job)
        except Exception as error:
            return JobReply(fault=explain(error))
        finally:
            for blob in order.spent:
                self._blobs.pop(blob, None)
        return JobReply(output=output, preparing=time.perf_counter() - working_clock() - before)

    def _set_up(self, setup: WorkerSetup) -> None:
        from arena_league.worker import Worker

        if setup.release != (own := version("arena-league")):
            raise ArenaError(f"A worker has arena-league {own}. Install {setup.release} there.")
        with tempfile.TemporaryDirectory() as folder:
            for path, source in setup.plugins.items():
                # Where the file itself can be seen, so can any data that it keeps beside it.
                if not (os.path.isfile(path) and path.read_bytes() == source):
                    path = Path(folder, path.name)
                    path.write_bytes(source)
                registry().add_file(path)
        RulesKernel.interpreting = setup.interpret
        device = choose_device(setup.device, load_game(setup.game))
        self._worker = Worker(setup.game, setup.threads, lambda *blob: self._blobs[blob], device)
