"""The league as a plugin: its commands, and runs as players."""

import os
from pathlib import Path

from arena import Register, hookimpl
from arena.formats.snapshot import Snapshot


@hookimpl
def register_commands(register: Register) -> None:
    for name, module, summary in (
        ("compare", "compare", "Compare two sets of runs over their seeds."),
        ("exploit", "exploit", "Measure how much a best response gains against a player."),
        ("league", "league", "Train a league, resume it, or show its table."),
        ("rate", "rate", "Rate the players of a PGN file or a table of results."),
        ("tournament", "rate", "Play a round robin or a gauntlet, and rate it."),
    ):
        register(name, f"arena_league.cli.{module}:{name}", summary)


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
