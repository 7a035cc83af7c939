"""The league as a plugin: its commands, and runs as players."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena import Register, hookimpl
from arena_league.store import names

if TYPE_CHECKING:
    from arena_league.store.folder import RunFolder


@hookimpl
def register_commands(register: Register) -> None:
    for name, module, summary in (
        ("balance", "balance", "Measure how fair a game is, and how much of it is skill."),
        ("compare", "experiments", "Compare groups of runs over their seeds."),
        ("exploit", "assessment", "Measure how much a best response gains against a player."),
        ("league", "league", "Train a league, resume it, or show its table."),
        ("rate", "assessment", "Rate the players of a PGN file or a table of results."),
        ("regret", "learning", "Measure a player's regret in a repeated game."),
        ("sweep", "experiments", "Train a scenario over a grid of settings and seeds."),
        ("tasks", "learning", "Judge runs on tasks that they never trained on."),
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
def _ladder_of(name: str, game: Any) -> Any:
    run, member = _run_and_member(name)
    if not run:
        return None
    from arena_league.assessment.calibration import ladder_of

    return ladder_of(run, name, run.snapshot(member), game)


@hookimpl
def _progress_of(name: str) -> Any:
    if not (run := _run_and_member(name)[0]):
        return None
    from arena_league.playlist import progress_of

    return progress_of(run)


@hookimpl
def _rating_of(name: str) -> float | None:
    run, member = _run_and_member(name)
    if not (run and run.scenario_file.is_file()):
        return None
    standings = run.standings()
    wanted = [member] if member else [each["name"] for each in standings.best]
    return next((each.elo for each in standings.members if [each.name] == wanted), None)


@hookimpl
def _run_that_owns(path: Path) -> Path | None:
    return names.run_that_owns(path)


@hookimpl
def _how_to_load(kind: str, name: str, words: Sequence[str]) -> str | None:
    from arena_league.store.plugins import how_to_load, missing_plugins, runs_named_in

    runs = (
        run
        for run in runs_named_in(words)
        if any((kind, name) == (own, each.lower()) for own, each in missing_plugins(run))
    )
    return next((how_to_load(run, words) for run in runs), None)


def _run_and_member(name: str) -> tuple["RunFolder | None", str | None]:
    folder, member = names.split_member(name)
    if not folder:
        return None, None
    from arena_league.store.folder import RunFolder  # slow to import, and most names are no run

    return RunFolder(folder), member
