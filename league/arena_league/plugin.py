"""The league as a plugin: its commands, and runs as players."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena import Register, hookimpl

if TYPE_CHECKING:
    from arena_league.store.folder import RunFolder


@hookimpl
def register_commands(register: Register) -> None:
    for name, module, summary in (
        ("compare", "assessment", "Compare two sets of runs over their seeds."),
        ("exploit", "assessment", "Measure how much a best response gains against a player."),
        ("league", "league", "Train a league, resume it, or show its table."),
        ("rate", "assessment", "Rate the players of a PGN file or a table of results."),
        ("tournament", "assessment", "Play a round robin or a gauntlet, and rate it."),
    ):
        register(name, f"arena_league.cli.{module}:{name}", summary)


@hookimpl
def resolve_name(kind: str, name: str) -> Any:
    """Return the player that a name stands for: `RUN` is a run's best, `RUN@MEMBER` a member."""
    run, member = _run_and_member(name) if kind == "opponent" else (None, None)
    return run.snapshot(member) if run else None


@hookimpl
def _playlist_of(name: str) -> Any:
    if not (run := _run_and_member(name)[0]):
        return None
    from arena_league.playlist import run_playlist

    return run_playlist(run)


@hookimpl
def _rating_of(name: str) -> float | None:
    run, member = _run_and_member(name)
    if not (run and run.scenario_file.is_file()):
        return None
    standings = run.standings()
    wanted = [member] if member else [each["name"] for each in standings.best]
    return next((each.elo for each in standings.members if [each.name] == wanted), None)


def _run_and_member(name: str) -> tuple["RunFolder | None", str | None]:
    folder, _, member = (name, "", "") if os.path.isdir(name) else name.rpartition("@")
    if not os.path.isdir(folder):
        return None, None
    from arena_league.store.folder import RunFolder  # slow to import, and most names are no run

    return RunFolder(Path(folder)), member or None
