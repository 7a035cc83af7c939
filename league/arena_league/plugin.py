"""The league as a plugin: its commands, and runs as players."""

import os
from pathlib import Path

from arena import Register, hookimpl
from arena.formats.snapshot import Snapshot


@hookimpl
def register_commands(register: Register) -> None:
    register("league", "arena_league.cli:league", "Train a league, resume it, or show its table.")


@hookimpl
def resolve_name(kind: str, name: str) -> Snapshot | None:
    """`RUN` is that run's best, and `RUN@MEMBER` one of its members."""
    if kind != "opponent":
        return None
    folder, _, member = (name, "", "") if os.path.isdir(name) else name.rpartition("@")
    if not os.path.isdir(folder):
        return None
    from arena_league.store.folder import RunFolder

    return RunFolder(Path(folder)).snapshot(member or None)
