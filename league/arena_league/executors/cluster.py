"""Workers as Ray actors. All that names Ray is here."""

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

REACH_SECONDS = 5
START_SECONDS = 120


@contextmanager
def connected(address: str) -> Iterator[None]:
    """To the cluster at an address, or to a new one if that is `local`.

    A connection that the caller has already made is used, and left open.
    """
    if ray.is_initialized():
        yield
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    _reach(address)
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


def _reach(address: str) -> None:
    """Ray itself would try for minutes."""
    if address in ("local", "auto"):
        return
    if not (found := re.fullmatch(r"(?:ray://)?\[?([\w.:-]+?)\]?:(\d{1,5})", address)):
        raise ArenaError(f"--ray takes local, auto or HOST:PORT, not '{address}'.")
    try:
        socket.create_connection((found[1], int(found[2])), REACH_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise ArenaError(
            f"Nothing answers at {address} ({error}). Start a cluster with `ray start --head`, "
            "or use --ray local."
        ) from error


def room(cpus: int, gpus: float, wanted: int | None) -> int:
    """How many workers of that size fit now. Fewer than those wanted, or than one, is an error."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    free = ray.available_resources()
    count = min(sum(_fitting(node, cpus, gpus) for node in nodes), _fitting(free, cpus, gpus))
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


def _fitting(resources: Mapping[str, float], cpus: int, gpus: float) -> int:
    by_gpus = resources.get("GPU", 0) / gpus if gpus else math.inf
    return int(min(resources.get("CPU", 0) / cpus, by_gpus) + 1e-6)


class Actor(RemoteWorker):
    """It dies with the driver, which owns it."""

    def __init__(self, cpus: int, gpus: float) -> None:
        super().__init__()
        self._actor = ray.remote(JobServer).options(num_cpus=cpus, num_gpus=gpus).remote()
        self._started = self._actor.ready.remote()

    def starts_within(self, seconds: float) -> bool:
        """Whether the cluster finds it a place in that time."""
        return bool(ray.wait([self._started], timeout=seconds)[0])

    def ask(self, order: JobRequest) -> JobReply:
        try:
            ray.get(self._started, timeout=START_SECONDS)
            reply: JobReply = ray.get(self._actor.answer.remote(order))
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
