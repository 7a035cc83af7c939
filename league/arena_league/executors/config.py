"""The choice of an executor from --workers, --ray and --device."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import cloudpickle

from arena import ArenaError, Device, choose_device, load_game
from arena.aliases import stored_name
from arena.arrays import CPU
from arena.engine.devices import missing_for_gpu, without_gpu
from arena.engine.kernel import RulesKernel
from arena.errors import naming
from arena.plugins.files import Bundle, files_named_in
from arena.plugins.registry import PYTHON, registry
from arena_league.scenario.model import Scenario
from arena_league.scenario.resolution import available_cores, lags

if TYPE_CHECKING:
    from arena_league.executors.executor import Executor, Pool, RemoteWorker
    from arena_league.jobs import Fetch
    from arena_league.worker import Worker

MAX_WORKERS = 1024
REPLACEMENT_SECONDS = 10

GPU_SLOTS = 16_384  # an estimate, from the host's cost of a step's launches

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ExecutorConfig:
    """Where a run's jobs will run. The choice has been checked, but no worker has started."""

    device: str  # that jobs train on
    local_device: Device = CPU  # that this process would train on
    workers: int = 1
    start_worker: Callable[[], "RemoteWorker | None"] | None = None

    def start(self, scenario: Scenario, worker: "Worker", fetch: "Fetch") -> "closing[Executor]":
        """Return the executor, after starting its workers if it has any."""
        from arena_league.executors.executor import InProcess

        return closing(self.pool(scenario, fetch) if self.start_worker else InProcess(worker))

    def pool(self, scenario: Scenario, fetch: "Fetch") -> "Pool":
        """Start the workers, and return them as a pool."""
        from arena_league.executors.executor import Pool
        from arena_league.executors.server import WorkerSetup

        assert self.start_worker
        plugins, kinds = registry().files, registry().entries.values()
        with naming("Sending a Python object to the workers"):
            own = [entry for kind in kinds for entry in kind.values() if entry.plugin == PYTHON]
            objects = cloudpickle.dumps(own)
        setup = WorkerSetup(
            game=scenario.game,
            threads=scenario.threads,
            device=self.device,
            plugins=plugins,
            bundles=[Bundle.of(file) for file in (*plugins, *files_named_in(scenario.game))],
            objects=objects,
            interpret=RulesKernel.interpreting,
        )
        return Pool(self.start_worker, self.workers, setup, fetch)


@contextmanager
def configure_executor(
    scenario: Scenario, *, device: str, workers: int | None, ray: str | None, jobs: int = 0
) -> Iterator[ExecutorConfig]:
    """Check the options before the run writes anything, and stay connected to Ray if it is used.

    `jobs` is the most that can run at once; by default, that of the scenario's rounds.
    """
    jobs = jobs or _max_parallel_jobs(scenario)
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ArenaError(f"--workers must be 1 to {MAX_WORKERS:,}, not {workers:,}.")
    if ray is None:
        yield _configure_local(scenario, device, workers or 1, jobs)
        return
    if not find_spec("ray"):
        raise ArenaError("--ray needs the `ray` extra. Install it, as in: pip install '.[ray]'.")
    from arena_league.executors import cluster

    cpus, gpus = scenario.threads, 0.0 if device.lower() == "cpu" else scenario.gpus
    if not gpus and device.lower() not in ("auto", "cpu"):
        raise ArenaError(f"On Ray, --device {device} needs a GPU for each job: add --set gpus=1.")
    with cluster.connected(ray):
        count = min(cluster.free_workers(cpus, gpus, workers), workers or jobs)
        started = 0

        def start_worker() -> "RemoteWorker | None":
            nonlocal started
            actor, started = cluster.Actor(cpus, gpus), started + 1
            if started <= count or actor.starts_within(REPLACEMENT_SECONDS):
                return actor
            actor.stop()  # its machine has gone, so the others share its work
            return None

        chosen = "cuda" if gpus else "cpu"
        log.info("Device: %s, in %d workers on Ray.", chosen, count)
        yield ExecutorConfig(device=chosen, workers=count, start_worker=start_worker)


def _fills_a_gpu(scenario: Scenario) -> bool:
    """Return whether some learner gives a GPU more work in a launch than the launch costs."""
    agents = [plan.agent for plan in scenario.learners.values()]
    return any(
        agent.get(stored_name(agent["name"], "num_envs"), GPU_SLOTS) >= GPU_SLOTS
        or agent.get("network") not in ("mlp", "mobilenet")  # which have fast kernels for the CPU
        for agent in agents
    )


def _configure_local(scenario: Scenario, device: str, workers: int, jobs: int) -> ExecutorConfig:
    agents = sorted({plan.agent["name"] for plan in scenario.learners.values()})
    unable = [name for name in agents if not getattr(registry().find("agent", name), "tensors", 0)]
    if unable:
        chosen = without_gpu(device, f"The agent '{unable[0]}' cannot train on a GPU.")
    elif device.lower() == "auto" and not _fills_a_gpu(scenario) and not missing_for_gpu():
        cause = (
            f"A GPU should win only from {GPU_SLOTS:,} `num_envs`. To try it, use --device cuda."
        )
        chosen = without_gpu(device, cause)
    else:
        chosen = choose_device(device, load_game(scenario.game))
    if workers == 1:
        return ExecutorConfig(device=chosen.name, local_device=chosen)
    from arena_league.executors.processes import Process

    workers, cores = min(workers, jobs), available_cores()
    oversubscribed = workers * scenario.threads > cores
    if oversubscribed and scenario.threads > 1:
        log.info(
            "%d workers of %d threads share %d cores. With --set threads=%d they would be faster.",
            workers,
            scenario.threads,
            cores,
            max(1, cores // workers),
        )
    start_worker = partial(Process, scenario.threads, oversubscribed=oversubscribed)
    return ExecutorConfig(device=chosen.name, workers=workers, start_worker=start_worker)


def _max_parallel_jobs(scenario: Scenario) -> int:
    """Return the most jobs that can run at once. Evaluation can always use two workers."""
    plans = scenario.learners.values()
    return max(2, sum(plan.collectors + (lags(plan) or not plan.collectors) for plan in plans))
