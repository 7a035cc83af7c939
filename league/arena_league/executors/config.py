"""From --workers, --ray and --device to a place for a run's jobs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from arena import ArenaError, Device, choose_device, load_game
from arena.arrays import CPU
from arena.engine.devices import without_gpu
from arena.engine.kernel import RulesKernel
from arena.plugins.registry import registry
from arena_league.scenario.model import Scenario
from arena_league.scenario.resolution import available_cores

if TYPE_CHECKING:
    from arena_league.executors.executor import Executor, RemoteWorker
    from arena_league.jobs import Fetch
    from arena_league.worker import Worker

MAX_WORKERS = 1024
REPLACEMENT_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ExecutorConfig:
    """A choice that has been checked. No worker has started yet."""

    device: str  # that jobs train on
    own_device: Device = CPU  # that this process would train on
    workers: int = 1
    hire: Callable[[], "RemoteWorker | None"] | None = None

    def executor(self, scenario: Scenario, worker: "Worker", fetch: "Fetch") -> "closing[Executor]":
        """Start the workers, if there are any."""
        from arena_league.executors.executor import InProcess, Pool
        from arena_league.executors.server import WorkerSetup

        if not self.hire:
            return closing(InProcess(worker))
        setup = WorkerSetup(
            game=scenario.game,
            threads=scenario.threads,
            device=self.device,
            plugins=registry().files,
            interpret=RulesKernel.interpreting,
        )
        return closing(Pool(self.hire, self.workers, setup, fetch))


@contextmanager
def configure_executor(
    scenario: Scenario, device: str, workers: int | None, ray: str | None
) -> Iterator[ExecutorConfig]:
    """What cannot be had is refused here, before anything is written."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ArenaError(f"--workers must be 1 to {MAX_WORKERS:,}, not {workers:,}.")
    if ray is None:
        yield _here(scenario, device, workers or 1)
        return
    if not find_spec("ray"):
        raise ArenaError("--ray needs the `ray` extra. Install it, as in: pip install '.[ray]'.")
    from arena_league.executors import cluster

    cpus, gpus = scenario.threads, 0.0 if device.lower() == "cpu" else scenario.gpus
    if not gpus and device.lower() not in ("auto", "cpu"):
        raise ArenaError(f"On Ray, --device {device} needs a GPU for each job: add --set gpus=1.")
    with cluster.connected(ray):
        count = min(cluster.room(cpus, gpus, workers), workers or _most_jobs(scenario))
        hired = 0

        def hire() -> "RemoteWorker | None":
            nonlocal hired
            actor, hired = cluster.Actor(cpus, gpus), hired + 1
            if hired <= count or actor.starts_within(REPLACEMENT_SECONDS):
                return actor
            actor.stop()  # its machine has gone, so the others share its work
            return None

        chosen = "cuda" if gpus else "cpu"
        log.info("Device: %s, in %d workers on Ray.", chosen, count)
        yield ExecutorConfig(device=chosen, workers=count, hire=hire)


def _here(scenario: Scenario, device: str, workers: int) -> ExecutorConfig:
    agents = sorted({plan.agent["name"] for plan in scenario.learners.values()})
    unable = [name for name in agents if not getattr(registry().find("agent", name), "tensors", 0)]
    if unable:
        chosen = without_gpu(device, f"The agent '{unable[0]}' cannot train on a GPU.")
    else:
        chosen = choose_device(device, load_game(scenario.game))
    if workers == 1:
        return ExecutorConfig(device=chosen.name, own_device=chosen)
    from arena_league.executors.processes import Process

    workers = min(workers, _most_jobs(scenario))
    crowded = workers * scenario.threads > available_cores()
    if crowded and scenario.threads > 1:
        log.info(
            "%d workers of %d threads share %d cores. With --set threads=%d they would be faster.",
            *(workers, scenario.threads, available_cores(), max(1, available_cores() // workers)),
        )
    hire = partial(Process, scenario.threads, crowded=crowded)
    return ExecutorConfig(device=chosen.name, workers=workers, hire=hire)


def _most_jobs(scenario: Scenario) -> int:
    """At any one time. Evaluation can use two workers even where training cannot."""
    return max(2, sum(plan.collectors or 1 for plan in scenario.learners.values()))
