"""An optional plugin that logs each round to RUN/tensorboard, if ARENA_TENSORBOARD=1."""

import os
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import arena
from arena import ArenaError, hookimpl

_writers: dict[Path, Any] = {}


@hookimpl
def on_league_event(event: "arena.LeagueEvent") -> None:
    if event.kind != "round_ended" or os.environ.get("ARENA_TENSORBOARD", "0") in ("", "0"):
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
