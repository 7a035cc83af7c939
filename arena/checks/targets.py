"""Finding all that a folder, a file or a name offers, and running the checks of each."""

import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.metadata import EntryPoint
from itertools import chain
from pathlib import Path

from arena.checks.diagnostics import diagnostic_games
from arena.checks.findings import Finding
from arena.checks.games import check_game
from arena.checks.players import check_agent, check_matchmaker, check_opponent, check_teacher
from arena.contracts.game import AnyGame, ForeignGame, Game
from arena.errors import ArenaError, explain, suggest
from arena.formats.files import read_text
from arena.plugins.files import import_file
from arena.plugins.hooks import PROJECT
from arena.plugins.loading import load_game, make_game
from arena.plugins.options import split_options
from arena.plugins.registry import NOUNS, Entry, Registry, registry

CHECKED_KINDS = ("environment", "opponent", "agent", "matchmaker", "teacher")

Target = str | os.PathLike[str] | AnyGame


def check(target: Target, *, quick: bool = False, against: str | None = None) -> Iterator[Finding]:
    """Check everything that the target offers, and yield each finding as it is made.

    `against` names a game that the target's should play just like.
    """
    other = load_game(against) if against else None
    if isinstance(target, Game | ForeignGame):
        yield from check_game(target.spec.name, target, quick=quick, against=other)
        return
    name, options = split_options(os.fspath(target))
    games, broken = list[AnyGame](), False
    for entry in (entries := _entries(name)):
        subject = f"{NOUNS[entry.kind]} {entry.name}"
        try:
            loaded = entry.load()
            if entry.kind == "environment":
                games.append(make_game(entry.name, loaded, options))
        except Exception as error:
            yield Finding(subject, "loads", "failed", explain(error))
            continue
        if entry.kind == "environment":
            for finding in check_game(subject, games[-1], quick=quick, against=other):
                broken |= finding.status == "failed"
                yield finding
            if not broken and isinstance(games[-1], Game) and games[-1].scripted:
                scripted = registry().find("opponent", "scripted")
                yield from check_opponent("player scripted", scripted, games[-1:])
        elif entry.kind == "opponent" and broken:
            yield Finding(subject, "legal actions", "skipped", "fix the game first")
        elif entry.kind == "opponent":
            yield from check_opponent(subject, loaded, chain(games, _candidate_games()))
        elif entry.kind == "agent":
            yield from check_agent(subject, loaded, quick=quick)
        elif entry.kind == "teacher":
            yield from check_teacher(subject, loaded)
        else:
            yield from check_matchmaker(subject, loaded)
    if other and not any(entry.kind == "environment" for entry in entries):
        raise ArenaError(f"--against compares two games, and '{name}' offers none.")


def _candidate_games() -> Iterator[AnyGame]:
    """Yield games to try a bot on: the diagnostic game, and then the installed ones."""
    yield diagnostic_games()["a delayed reward"]
    for name in registry().entries["environment"]:
        with suppress(ArenaError):
            yield load_game(name)


def _entries(name: str) -> list[Entry]:
    """Return the entries that a path, a plugin's name or a registered name stands for."""
    installed = registry()
    known = [entry for kind in CHECKED_KINDS for entry in installed.entries[kind].values()]
    if os.path.isfile(name) or os.path.isfile(Path(name, "pyproject.toml")):
        return _offered_by(Path(name))
    if found := [entry for entry in known if name.lower() in (entry.name, entry.plugin)]:
        return found
    if name in installed.failures:
        raise ArenaError(f"Plugin '{name}' failed to load: {installed.failures[name]}")
    if factory := installed.hook.resolve_name(kind="environment", name=name):
        return [Entry("environment", name, factory, "", "")]
    hint = suggest(name, {entry.name for entry in known})
    raise ArenaError(f"'{name}' is no file, no folder with a pyproject.toml, and no name. {hint}")


def _offered_by(path: Path) -> list[Entry]:
    """Load a plugin in a registry of its own, since it may also be installed, and list it."""
    separate = Registry()
    if path.is_file():
        separate.add(path.name, partial(import_file, path))
    else:
        for point in _entry_points(path):
            separate.add(point.name, point.load)
    for plugin, cause in separate.failures.items():
        raise ArenaError(f"Plugin '{plugin}' failed to load: {cause}")
    if entries := [entry for kind in CHECKED_KINDS for entry in separate.entries[kind].values()]:
        return entries
    raise ArenaError(
        f"{path} registers no game, opponent, agent, matchmaker or teacher. "
        f"To check a plain class, name it: {path}:MyGame."
    )


def _entry_points(folder: Path) -> list[EntryPoint]:
    """Return a project's entry points, and make imports find its packages before installed ones."""
    try:
        project = tomllib.loads(read_text(folder / "pyproject.toml", 1 << 20))["project"]
        points = [
            EntryPoint(name, value, PROJECT)
            for name, value in project["entry-points"][PROJECT].items()
        ]
    except (ValueError, LookupError, TypeError) as error:
        raise ArenaError(
            f"{folder / 'pyproject.toml'} needs a [project.entry-points.{PROJECT}] table ({error})."
        ) from error
    sys.path[:0] = [str(folder.resolve()), str(folder.resolve() / "src")]
    for package in {point.module.partition(".")[0] for point in points} & sys.modules.keys():
        origin = Path(sys.modules[package].__file__ or "").resolve()
        if not origin.is_relative_to(folder.resolve()):
            for module in [each for each in sys.modules if each.partition(".")[0] == package]:
                del sys.modules[module]
    return points
