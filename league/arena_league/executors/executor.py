"""The executor interface, the in-process executor, and the pool that runs jobs on workers.

A pool sends each snapshot to a worker once, and retries the job of a worker that is lost.
"""

import logging
import queue
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

from arena import ArenaError
from arena.engine.cpu import working_clock
from arena_league.executors.server import JobReply, JobRequest, WorkerSetup
from arena_league.jobs import Blob, Fetch, Job, PlayJob, Task
from arena_league.worker import Worker

ATTEMPTS = 3
CACHE_BYTES = 1 << 29  # of snapshots, in each worker

log = logging.getLogger(__name__)


class Executor(ABC):
    """Runs jobs."""

    parallelism = 1
    """How many jobs it runs at once."""

    @abstractmethod
    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Run the jobs, and return their outputs in order."""

    def clock(self) -> float:
        """Return a time in seconds that stands still while kernels compile."""
        return working_clock()

    def close(self) -> None:  # noqa: B027
        """Stop any job that is under way, and any process."""


class InProcess(Executor):
    """Runs jobs one after another, in this process."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        return [self._worker.run(job) for job in jobs]


class WorkerLostError(Exception):
    """Raised when a worker's process or machine has gone."""


class RemoteWorker(ABC):
    """The driver's handle on one worker. It tracks the snapshots that the worker has cached."""

    def __init__(self) -> None:
        self.compile_seconds, self._set_up = 0.0, False
        self._cached: OrderedDict[Blob, int] = OrderedDict()  # sizes, the least recently used first

    @abstractmethod
    def ask(self, request: JobRequest) -> JobReply:
        """Send a request and wait for the reply, or raise `WorkerLostError`."""

    @abstractmethod
    def stop(self) -> None:
        """Stop the worker at once."""

    def run(self, job: Job | Task, setup: WorkerSetup, fetch: Fetch) -> Any:
        """Send a job with the files that the worker lacks, and return its output."""
        needs = sorted(job.needs())
        blobs = {blob: fetch(*blob) for blob in needs if blob not in self._cached}
        evict = [blob for blob in needs if blob[0] == "checkpoint"]  # each is read only once
        for blob in (blob for blob in needs if blob not in evict):
            self._cached[blob] = self._cached.pop(blob, 0) or len(blobs[blob])
        excess = sum(self._cached.values()) - CACHE_BYTES
        while excess > 0:
            blob, size = self._cached.popitem(last=False)
            evict.append(blob)
            excess -= size
        first, self._set_up = not self._set_up, True
        reply = self.ask(
            JobRequest(job=job, setup=setup if first else None, blobs=blobs, evict=evict)
        )
        if reply.fault is not None:
            raise ArenaError(reply.fault)
        self.compile_seconds += reply.compile_seconds
        return reply.output


class Pool(Executor):
    """Runs jobs on several workers, with a thread that waits on each job under way."""

    def __init__(
        self,
        start_worker: Callable[[], RemoteWorker | None],
        count: int,
        setup: WorkerSetup,
        fetch: Fetch,
    ) -> None:
        """Start `count` workers. `start_worker` returns None if there is no room for one."""
        self._start_worker, self._setup, self._fetch = start_worker, setup, fetch
        self._remotes: list[RemoteWorker] = []
        self._idle: queue.SimpleQueue[RemoteWorker | None] = queue.SimpleQueue()
        self._threads, self._compile_seconds, self._closed = ThreadPoolExecutor(count), 0.0, False
        self.parallelism = count
        for _ in range(count):
            self._add()

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        # The longest go first, so that the workers finish together.
        order = sorted(range(len(jobs)), key=lambda index: -_size(jobs[index]))
        futures = {index: self.submit(jobs[index]) for index in order}
        for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
            future.result()
        self._compile_seconds += (
            max(remote.compile_seconds for remote in self._remotes) if self._remotes else 0
        )
        for remote in self._remotes:
            remote.compile_seconds = 0
        return [futures[index].result() for index in range(len(jobs))]

    def submit(self, job: Job | Task) -> Future[Any]:
        """Run a job once a worker is free."""
        return self._threads.submit(self._run_with_retries, job)

    def clock(self) -> float:
        return super().clock() - self._compile_seconds

    def close(self) -> None:
        self._closed = True
        self._idle.put(None)
        for remote in list(self._remotes):
            remote.stop()
        self._threads.shutdown(cancel_futures=True)
        for remote in self._remotes:  # any that was started meanwhile
            remote.stop()

    def _run_with_retries(self, job: Job | Task) -> Any:
        what = "evaluation" if isinstance(job, PlayJob) else f"training '{job.name}'"
        for _ in range(ATTEMPTS):
            if (remote := self._idle.get()) is None or self._closed:
                self._idle.put(None)
                raise ArenaError("No worker is left, and there is no room for another.")
            try:
                output = remote.run(job, self._setup, self._fetch)
            except WorkerLostError as error:
                cause = str(error)
                self._replace(remote, f"A worker was lost in {what} ({cause}). Trying again.")
            else:
                self._idle.put(remote)
                return output
        raise ArenaError(
            f"{ATTEMPTS} workers in a row were lost in {what} ({cause}). "
            "It may have crashed them, or needed more memory than they have."
        )

    def _replace(self, remote: RemoteWorker, notice: str) -> None:
        remote.stop()
        if not self._closed:
            log.warning("%s", notice)
            self._add()
        self._remotes.remove(remote)
        self.parallelism = max(1, len(self._remotes))
        if not self._remotes:
            self._idle.put(None)

    def _add(self) -> None:
        if remote := self._start_worker():
            self._remotes.append(remote)
            self._idle.put(remote)


def _size(job: Job) -> int:
    return len(job.pairings) if isinstance(job, PlayJob) else job.steps
