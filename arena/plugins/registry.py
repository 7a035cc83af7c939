"""Everything that the installed plugins offer, by kind and name."""

import os
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any

import pluggy

from arena.errors import ArenaError, UnknownNameError, explain, naming, suggest, type_checked
from arena.plugins import hooks
from arena.plugins.files import as_seen_from, import_file

KINDS = (
    "environment",
    "agent",
    "network",
    "opponent",
    "matchmaker",
    "teacher",
    "scenario",
    "command",
)
NOUNS = {kind: kind for kind in KINDS} | {
    "environment": "game",
    "opponent": "player",
    "loss": "loss",
}
# The kinds that a `FILE.py:NAME` can stand for. A stored name never loads its file by itself.
IN_FILES = ("network", "loss", "opponent")
PYTHON = "(Python)"  # the plugin of an object that a program has passed in


def split_file(name: str) -> tuple[Path, str] | None:
    """Split `FILE.py:NAME` into its two parts, or return None for any other name."""
    file, _, attribute = name.rpartition(":")
    return (Path(file), attribute) if file.lower().endswith(".py") else None


@dataclass(frozen=True)
class Entry:
    """One registered name."""

    kind: str
    name: str
    target: Any
    summary: str
    plugin: str

    def load(self) -> Any:
        """Return the registered object, imported if need be."""
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise ArenaError(
                f"Plugin '{self.plugin}' cannot load its {NOUNS[self.kind]} '{self.name}': "
                f"{explain(error)}"
            ) from error


class Registry:
    """Holds what plugins register. Each is in whole or not at all, and none stops another."""

    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in NOUNS}
        self.plugins: list[str] = []
        self.modules: dict[Path, ModuleType] = {}  # of the files that the user has named
        self.failures: dict[str, str] = {}  # plugin -> cause
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self.hook = self._manager.hook

    @property
    def files(self) -> list[Path]:
        """The unpackaged plugins, and the files that hold a network, a loss or a player."""
        return list(self.modules)

    def add(self, plugin: str, load: Callable[[], object]) -> None:
        """Load a plugin and take what it registers, or note why that failed."""
        module = None
        try:
            if self._manager.has_plugin(plugin):
                raise ArenaError("another plugin has that name.")
            module = load()
            if (wanted := getattr(module, "ARENA_API", hooks.API_VERSION)) > hooks.API_VERSION:
                raise ArenaError(
                    f"it needs plugin API {wanted}, and this Arena has {hooks.API_VERSION}. "
                    "Upgrade arena-league."
                )
            self._manager.register(module, plugin)
            offered = self._collect(plugin, module)
        except (Exception, SystemExit) as error:
            if module is not None and self._manager.get_plugin(plugin) is module:
                self._manager.unregister(module)
            self.failures[plugin] = explain(error)
        else:
            self.plugins.append(plugin)
            for entry in offered:
                self.entries[entry.kind][entry.name] = entry

    def add_file(self, path: Path) -> None:
        """Load an unpackaged plugin. The user asked for it, so a failure is an error."""
        namesakes = {file.resolve() for file in self.files if file.name == path.name}
        name = str(path) if namesakes and path.resolve() not in namesakes else path.name
        self.failures.pop(name, None)
        self.add(name, partial(import_file, path))
        if name in self.failures:
            raise ArenaError(f"Plugin {path} cannot be loaded: {self.failures.pop(name)}")
        self.modules[path.absolute()] = self._manager.get_plugin(name)  # type: ignore[assignment]

    def load_file_of(self, name: str) -> None:
        """Run the file of a `FILE.py:NAME` that the user has just given. Other names need none."""
        if not (parts := split_file(name)):
            return
        loaded = self._file_for(file := parts[0])
        if loaded and (not os.path.exists(file) or os.path.samefile(loaded, file)):  # noqa: PTH121
            if self._manager.is_registered(self.modules[loaded]):
                return
            file = loaded  # it may have been edited since
        with naming(str(file)):
            self.modules[file.absolute()] = import_file(file.absolute() if file.exists() else file)

    def add_object(self, kind: str, name: str, target: Any) -> str:
        """Offer a program's own object under a name like this one, and return that name."""
        name = re.sub(r"[^\w.-]+", "_", name).strip("_.-").lower() or kind
        while (taken := self.entry(kind, name)) and taken.plugin != PYTHON:
            name += "_"
        self.entries[kind][name] = Entry(kind, name, target, "", PYTHON)
        return name

    def plugin_of(self, kind: str, name: str) -> str | None:
        """Return the plugin or the file that provides a name, if one that is loaded does."""
        if kind in IN_FILES and (parts := split_file(name)):
            return file.name if (file := self._file_for(parts[0])) else None
        return entry.plugin if (entry := self.entry(kind, name)) else None

    def entry(self, kind: str, name: str) -> Entry | None:
        """Return what is registered under a name, in any letter case."""
        return self.entries[kind].get(name.lower())

    def find(self, kind: str, name: str) -> Any:
        """Return the object that a name stands for, registered or resolved by a plugin."""
        if entry := self.entry(kind, name):
            return entry.load()
        if kind in IN_FILES and (parts := split_file(name)):
            found = self._in_file(kind, name, *parts)
            return self.hook._player_of(player=found) if kind == "opponent" else found
        if (resolved := self.hook.resolve_name(kind=kind, name=name)) is not None:
            return resolved
        also = ", snapshot file or run" if kind == "opponent" else ""
        hint = suggest(name, self.entries[kind])
        broken = "".join(f" Plugin '{p}' failed to load: {why}" for p, why in self.failures.items())
        message = f"There is no {NOUNS[kind]}{also} '{name}'. {hint}{broken}"
        raise UnknownNameError(message, kind, name)

    def _file_for(self, named: Path) -> Path | None:
        """Return the loaded file whose path ends most like this one, which may have moved since."""
        if named.absolute() in self.modules:
            return named.absolute()
        wanted = PureWindowsPath(named).parts[::-1]  # it reads either kind of slash

        def shared(file: Path) -> int:
            return len(list(takewhile(bool, map(str.__eq__, wanted, file.parts[::-1]))))

        return max(filter(shared, reversed(self.modules)), key=shared, default=None)

    def _in_file(self, kind: str, name: str, named: Path, attribute: str) -> Any:
        if not (file := self._file_for(named)):
            message = (
                f"The {NOUNS[kind]} '{name}' is code, which a stored file does not run by itself. "
                f"Load it with --plugin {named}, or in Python with arena.load_plugin."
            )
            raise UnknownNameError(message, kind, name)
        callables = {key: each for key, each in vars(self.modules[file]).items() if callable(each)}
        if attribute not in callables:
            own = (key for key in callables if not key.startswith("_"))
            raise ArenaError(
                f"{named} has no class or function '{attribute}'. {suggest(attribute, own)}"
            )
        return callables[attribute]

    def _collect(self, plugin: str, module: object) -> list[Entry]:
        offered: dict[tuple[str, str], Entry] = {}

        def register(kind: str, name: str, target: Any, summary: str = "") -> None:
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise ArenaError(f"'{name}' is not a name: use letters, digits, '_', '-' and '.'.")
            name = name.lower()
            if taken := self.entry(kind, name) or offered.get((kind, name)):
                raise ArenaError(f"plugin '{taken.plugin}' already has a {NOUNS[kind]} '{name}'.")
            if isinstance(target, str) and kind != "scenario":
                target = as_seen_from(module, target)
            offered[kind, name] = Entry(kind, name, target, summary, plugin)

        known = [name for name in vars(hooks) if hasattr(self.hook, name) and name[0] != "_"]
        for caller in self._manager.get_hookcallers(module) or ():
            if not caller.has_spec():
                raise ArenaError(f"there is no hook '{caller.name}'. {suggest(caller.name, known)}")
            kind = caller.name.removeprefix("register_").removesuffix("s")
            if kind in KINDS:
                others = [other for other in self._manager.get_plugins() if other is not module]
                own = self._manager.subset_hook_caller(caller.name, others)
                own(register=partial(register, kind))
        return list(offered.values())


@cache
def registry() -> Registry:
    """Return the installed plugins. Arena's own load first, so their names cannot be taken."""
    found = Registry()
    points = entry_points(group=hooks.PROJECT)
    for point in sorted(
        points, key=lambda p: (not p.dist or p.dist.name != "arena-league", p.name)
    ):
        found.add(point.name, point.load)
    return found


@type_checked
def load_plugin(path: str | os.PathLike[str]) -> None:
    """Load a Python file as `--plugin` does, unless it is loaded already."""
    if Path(path).absolute() not in registry().modules:
        registry().add_file(Path(path))


@type_checked
def find_registered(kind: str, name: str) -> Any:
    """Return the "network" or the "loss" of this name: a registered one, or `FILE.py:NAME`.

    The file is never run here. The user must have named it in this process.
    """
    if kind not in NOUNS:
        raise ArenaError(f"There is no kind '{kind}'. {suggest(kind, NOUNS)}")
    return registry().find(kind, name)
