"""What a league asks of an executor, and the one that needs no other process."""

import logging
import queue
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

from arena import ArenaError
from arena.engine.cpu import working_clock
from arena_league.executors.server import JobReply, JobRequest, WorkerSetup
from arena_league.jobs import Blob, Fetch, Job, PlayJob
from arena_league.worker import Worker

ATTEMPTS = 3
KEPT_BYTES = 1 << 29  # of snapshots, by each worker

log = logging.getLogger(__name__)


class Executor(ABC):
    """Runs jobs."""

    width = 1
    """How many it runs at once."""

    @abstractmethod
    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Their outputs, in order."""

    def clock(self) -> float:
        """Seconds, not counting those spent compiling."""
        return working_clock()

    def close(self) -> None:  # noqa: B027
        """Stop any job that is under way, and any process."""


class InProcess(Executor):
    """One job after another."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        return [self._worker.run(job) for job in jobs]


class WorkerLostError(Exception):
    """Its process or its machine has gone."""


class RemoteWorker(ABC):
    """The driver's end of one worker, which knows what that holds."""

    def __init__(self) -> None:
        self.preparing, self._begun = 0.0, False
        self._kept: OrderedDict[Blob, int] = OrderedDict()  # sizes, the least recently used first

    @abstractmethod
    def ask(self, order: JobRequest) -> JobReply:
        """Wait for the answer, or raise `WorkerLostError`."""

    @abstractmethod
    def stop(self) -> None:
        """End it at once."""

    def run(self, job: Job, setup: WorkerSetup, fetch: Fetch) -> Any:
        """A job's output."""
        needs = sorted(job.needs())
        blobs = {blob: fetch(*blob) for blob in needs if blob not in self._kept}
        spent = [blob for blob in needs if blob[0] == "checkpoint"]  # each is read only once
        for blob in (blob for blob in needs if blob not in spent):
            self._kept[blob] = self._kept.pop(blob, 0) or len(blobs[blob])
        excess = sum(self._kept.values()) - KEPT_BYTES
        while excess > 0:
            blob, size = self._kept.popitem(last=False)
            spent.append(blob)
            excess -= size
        first, self._begun = not self._begun, True
        reply = self.ask(
            JobRequest(job=job, setup=setup if first else None, blobs=blobs, spent=spent)
        )
        if reply.fault is not None:
            raise ArenaError(reply.fault)
        self.preparing += reply.preparing
        return reply.output


class Pool(Executor):
    """A thread for each job under way waits on its worker."""

    def __init__(
        self, hire: Callable[[], RemoteWorker | None], count: int, setup: WorkerSetup, fetch: Fetch
    ) -> None:
        """`hire` starts a worker, or gives None if there is no room for one."""
        self._hire, self._setup, self._fetch = hire, setup, fetch
        self._remotes: list[RemoteWorker] = []
        self._idle: queue.SimpleQueue[RemoteWorker | None] = queue.SimpleQueue()
        self._threads, self._paused, self._closed = ThreadPoolExecutor(count), 0.0, False
        self.width = count
        for _ in range(count):
            self._add()

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        # The longest go first, so that the workers finish together.
        order = sorted(range(len(jobs)), key=lambda place: -_size(jobs[place]))
        futures = {place: self._threads.submit(self._do, jobs[place]) for place in order}
        for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
            future.result()
        self._paused += max(remote.preparing for remote in self._remotes) if self._remotes else 0
        for remote in self._remotes:
            remote.preparing = 0
        return [futures[place].result() for place in range(len(jobs))]

    def clock(self) -> float:
        return super().clock() - self._paused

    def close(self) -> None:
        self._closed = True
        self._idle.put(None)
        for remote in list(self._remotes):
            remote.stop()
        self._threads.shutdown(cancel_futures=True)
        for remote in self._remotes:  # any that was hired meanwhile
            remote.stop()

    def _do(self, job: Job) -> Any:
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
        self.width = max(1, len(self._remotes))
        if not self._remotes:
            self._idle.put(None)

    def _add(self) -> None:
        if remote := self._hire():
            self._remotes.append(remote)
            self._idle.put(remote)


def _size(job: Job) -> int:
    return len(job.pairings) if isinstance(job, PlayJob) else job.steps
