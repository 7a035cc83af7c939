"""What a league asks of an executor, and the one that needs no other process."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from arena.engine.cpu import working_clock
from arena_league.jobs import Job
from arena_league.worker import Worker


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
