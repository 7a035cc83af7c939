"""A plugin that logs each round to RUN/tensorboard, with --tensorboard or ARENA_TENSORBOARD=1."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import arena
from arena import ArenaError, hookimpl

_writers: dict[Path, Any] = {}
_asked_for = ContextVar("tensorboard", default=False)


@contextmanager
def logging_to_tensorboard(asked_for: bool) -> Iterator[None]:
    """Log the rounds that are played within the block, if asked to."""
    if asked_for and not find_spec("tensorboard"):
        raise ArenaError("--tensorboard needs the `tensorboard` extra. Install it.")
    token = _asked_for.set(asked_for)
    try:
        yield
    finally:
        _asked_for.reset(token)


@hookimpl
def on_league_event(event: "arena.LeagueEvent") -> None:
    wanted = _asked_for.get() or os.environ.get("ARENA_TENSORBOARD", "0") not in ("", "0")
    if event.kind != "round_ended" or not wanted:
        return
    if not find_spec("tensorboard"):
        raise ArenaError(
            "ARENA_TENSORBOARD needs the `tensorboard` extra. Install it, then resume."
        )
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    data, logged = event.data, Event(wall_time=time.time(), step=event.data["steps"])
    scalars = {
        "run/steps_per_second": data["steps"] / data["seconds"],
        "run/exploitability": data["exploitability"],
    }
    for member in data["members"]:
        if member["round"] == event.round and member["kind"] != "anchor":
            learner = member["parent"] or member["name"]
            scalars |= {f"elo/{learner}": member["elo"], f"return/{learner}": member["mean_return"]}
    for learner, metrics in data["metrics"].items():
        scalars |= {f"{name}/{learner}": value for name, value in metrics.items()}
    for tag, value in scalars.items():
        if value is not None:
            logged.summary.value.add(tag=tag, simple_value=value)
    folder = event.folder.resolve() / "tensorboard"
    if folder not in _writers:
        _writers[folder] = EventFileWriter(str(folder))
    _writers[folder].add_event(logged)
    _writers[folder].flush()
