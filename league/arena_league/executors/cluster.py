"""Workers as Ray actors. This is the only module that imports Ray."""

import logging
import math
import os
import re
import signal
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import ray
from ray.exceptions import GetTimeoutError, RayError

from arena import ArenaError
from arena_league.executors.executor import RemoteWorker, WorkerLostError
from arena_league.executors.server import JobReply, JobRequest, JobServer

CONNECT_SECONDS = 5
START_SECONDS = 120


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Connect to the cluster at an address, or start a new one if that is `local`.

    A connection that the caller has already made is used, and left open.
    """
    if ray.is_initialized():
        yield
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    _check_reachable(address)
    own = {"include_dashboard": False} if address == "local" else {}
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise ArenaError(f"Cannot use Ray at '{address}': {error}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_termination)  # Ray has put in its own
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Refuse an address at which nothing answers. Ray itself would keep trying for minutes."""
    if address in ("local", "auto"):
        return
    if not (found := re.fullmatch(r"(?:ray://)?\[?([\w.:-]+?)\]?:(\d{1,5})", address)):
        raise ArenaError(f"--ray takes local, auto or HOST:PORT, not '{address}'.")
    try:
        socket.create_connection((found[1], int(found[2])), CONNECT_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise ArenaError(
            f"Nothing answers at {address} ({error}). Start a cluster with `ray start --head`, "
            "or use --ray local."
        ) from error


def free_workers(cpus: int, gpus: float, wanted: int | None) -> int:
    """Return how many workers of this size fit now. Fewer than `wanted`, or none, is an error."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    free = ray.available_resources()
    count = min(
        sum(_workers_that_fit(node, cpus, gpus) for node in nodes),
        _workers_that_fit(free, cpus, gpus),
    )
    if count >= (wanted or 1):
        return count

    def amounts(resources: Mapping[str, float]) -> str:
        return f"{resources.get('CPU', 0):g} CPUs and {resources.get('GPU', 0):g} GPUs"

    largest = {kind: max(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")}
    raise ArenaError(
        f"The Ray cluster has room for {count} workers of {cpus} CPUs and {gpus:g} GPUs, and this "
        f"needs {wanted or 1}. It has {amounts(ray.cluster_resources())}, of which {amounts(free)} "
        f"are free, and at most {amounts(largest)} on one node. "
        "Add nodes, or lower --workers, `threads` or `gpus`."
    )


def _workers_that_fit(resources: Mapping[str, float], cpus: int, gpus: float) -> int:
    by_gpus = resources.get("GPU", 0) / gpus if gpus else math.inf
    return int(min(resources.get("CPU", 0) / cpus, by_gpus) + 1e-6)


class Actor(RemoteWorker):
    """A worker in a Ray actor. The driver owns it, so it ends when the driver does."""

    def __init__(self, cpus: int, gpus: float) -> None:
        super().__init__()
        self._actor = ray.remote(JobServer).options(num_cpus=cpus, num_gpus=gpus).remote()
        self._started = self._actor.ready.remote()

    def starts_within(self, seconds: float) -> bool:
        """Return whether the cluster finds room for it within this time."""
        return bool(ray.wait([self._started], timeout=seconds)[0])

    def ask(self, request: JobRequest) -> JobReply:
        try:
            ray.get(self._started, timeout=START_SECONDS)
            reply: JobReply = ray.get(self._actor.answer.remote(request))
        except GetTimeoutError as error:
            raise WorkerLostError(f"it did not start within {START_SECONDS} s") from error
        except RayError as error:
            lines = str(error).strip().splitlines()
            missing = [line for line in lines if "No module named" in line]
            raise WorkerLostError(f"{(missing or lines)[0]:.200}") from error
        return reply

    def stop(self) -> None:
        with suppress(RayError):
            ray.kill(self._actor)
