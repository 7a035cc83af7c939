"""The names of a run's files and members. This module is quick to import."""

import os
import re
from pathlib import Path

SCENARIO, DATABASE, LOCK = "scenario.toml", "league.sqlite", "lock"
PLAYTHROUGHS, REPORT, DERIVED = "playthroughs.msgpack", "report.html", "derived.json"
LADDERS = "levels.json"

BLOB = r"([0-9a-f]{64})\.msgpack"  # the group is its hash
REPLAY = r"(\d{5,})-\d+\.replay"  # the group is its round
OWN_PATHS = (
    *map(re.escape, (SCENARIO, LOCK, PLAYTHROUGHS, REPORT, DERIVED, LADDERS)),
    rf"{re.escape(DATABASE)}(-journal|-wal|-shm)?",
    rf"(snapshots|checkpoints)(/{BLOB})?",
    rf"replays(/{REPLAY})?",
    r"tensorboard(/events\.out\.tfevents\..*)?",
)


def split_member(name: str) -> tuple[Path | None, str | None]:
    """Split `RUN` or `RUN@MEMBER` into the folder and the member. Anything else has no folder."""
    folder, _, member = (name, "", "") if os.path.isdir(name) else name.rpartition("@")
    return (Path(folder), member or None) if os.path.isdir(folder) else (None, None)


def is_run(folder: Path) -> bool:
    """Return whether a folder is a run, or what is left of one."""
    signs = [os.path.exists(folder / name) for name in (SCENARIO, LOCK, "snapshots")]
    return os.path.exists(folder / DATABASE) or (signs[0] and any(signs[1:]))


def run_that_owns(path: Path) -> Path | None:
    """Return the run that keeps, or may come to keep, a file of its own at an absolute path."""
    for folder in path.parents[:2]:
        inner = path.relative_to(folder).as_posix().lower()  # some file systems ignore case
        if re.fullmatch(rf"({'|'.join(OWN_PATHS)})(\.partial)?", inner) and is_run(folder):
            return folder
    # A run's `snapshots` may be a link to this folder, and there is no way back along a link.
    return path.parent if re.fullmatch(BLOB, path.name) and os.path.exists(path) else None
