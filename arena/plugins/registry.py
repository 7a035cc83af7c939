"""Everything that the installed plugins offer, by kind and name."""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from arena.errors import ArenaError, UnknownNameError, explain, suggest
from arena.plugins import hooks
from arena.plugins.files import as_seen_from, import_file

KINDS = ("environment", "agent", "opponent", "matchmaker", "scenario", "command")
NOUNS = {kind: kind for kind in KINDS} | {"environment": "game", "opponent": "player"}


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
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.plugins: list[str] = []
        self.files: list[Path] = []  # the unpackaged plugins
        self.failures: dict[str, str] = {}  # plugin -> cause
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self.hook = self._manager.hook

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
        self.files.append(path.absolute())

    def entry(self, kind: str, name: str) -> Entry | None:
        """Return what is registered under a name, in any letter case."""
        return self.entries[kind].get(name.lower())

    def find(self, kind: str, name: str) -> Any:
        """Return the object that a name stands for, registered or resolved by a plugin."""
        if entry := self.entry(kind, name):
            return entry.load()
        if (resolved := self.hook.resolve_name(kind=kind, name=name)) is not None:
            return resolved
        also = ", snapshot file or run" if kind == "opponent" else ""
        hint = suggest(name, self.entries[kind])
        broken = "".join(f" Plugin '{p}' failed to load: {why}" for p, why in self.failures.items())
        message = f"There is no {NOUNS[kind]}{also} '{name}'. {hint}{broken}"
        raise UnknownNameError(message, kind, name)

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
