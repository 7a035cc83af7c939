"""The league as a plugin: its commands, and runs as players."""

import os
from pathlib import Path
from typing import Any

from arena import Register, hookimpl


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
def resolve_name(kind: str, name: str) -> Any:
    """`RUN` is that run's best, and `RUN@MEMBER` one of its members."""
    folder, _, member = (name, "", "") if os.path.isdir(name) else name.rpartition("@")
    if kind not in ("opponent", "rating", "programme") or not os.path.isdir(folder):
        return None
    if kind == "programme":
        from arena_league.broadcast import programme_of

        return programme_of(Path(folder))
    from arena_league.store.folder import RunFolder

    run = RunFolder(Path(folder))
    if kind == "opponent":
        return run.snapshot(member or None)
    if not run.scenario_file.is_file():
        return None
    standings = run.standings()
    wanted = [member] if member else [each["name"] for each in standings.best]
    return next((each.elo for each in standings.members if [each.name] == wanted), None)
