"""Importing a Python file that is not installed, together with the files beside it.

Each folder becomes a package with a private name, and the import statements of its files look
there. So two folders may each have a `helpers.py`, and `sys.path` is left alone.
"""

import builtins
import hashlib
import importlib.util
import io
import linecache
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import packages_distributions
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.errors import ArenaError, type_checked

PREFIX = "_arena_plugin_"

_folders: dict[str, "Folder"] = {}  # by package
_imported: dict[Path, Path] = {}  # each file as it was named, and where it was found
_stand_ins: dict[Path, Path] = {}  # on a worker: its copy of each file that the driver named


class Folder:
    """The modules that have been imported from one folder."""

    def __init__(self, path: Path, package: str) -> None:
        self.path, self.package = path, package
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._sources: dict[Path, bytes] = {}
        self._provided: dict[str, bool] = {}

    def open(self) -> None:
        """Create the package. If a file has been edited, forget all that was imported before."""
        if any(_read(file) != source for file, source in self._sources.items()):
            for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
                del sys.modules[name]
            self._sources.clear()
        self._provided.clear()
        importlib.invalidate_caches()
        if self.package not in sys.modules:
            spec = ModuleSpec(self.package, None, is_package=True)
            spec.submodule_search_locations = [str(self.path)]
            sys.modules[self.package] = importlib.util.module_from_spec(spec)

    def run(self, module: ModuleType) -> None:
        """Run a module's file. It is compiled afresh, since Python's cache misses a quick edit."""
        file = Path(str(module.__file__))
        self._sources[file] = source = file.read_bytes()
        vars(module)["__builtins__"] = self._builtins
        code = compile(source, str(file), "exec")
        # Rules are rewritten from their source when first used, which may be after an edit.
        lines = io.StringIO(importlib.util.decode_source(source)).readlines()
        linecache.cache[str(file)] = len(source), None, lines, str(file)
        exec(code, vars(module))

    def qualified(self, name: str) -> str:
        """Return the name by which to import a module that one of the folder's files asks for."""
        top = name.partition(".")[0]
        if top not in self._provided:
            self._provided[top] = self._provides(top)
        return f"{self.package}.{name}" if self._provided[top] else name

    def holds(self, name: str) -> ModuleSpec | None:
        """Return the spec of the folder's module or package of that name, if it has one."""
        spec, inner = PathFinder.find_spec(name, [str(self.path)]), self.path / name
        has_code = spec and (spec.origin or any(inner.glob("*.py")) or any(inner.glob("*/*.py")))
        return spec if has_code else None

    def _provides(self, name: str) -> bool:
        """Return whether a neighbour answers to the name. It never hides an installed module."""
        if name in sys.stdlib_module_names or not (own := self.holds(name)):
            return False
        if not (usual := _usual_spec(name)):
            return True
        # As in Python, a folder without `__init__.py` yields to any ordinary module.
        if _places(usual) == _places(own) or (usual.origin and not own.origin):
            return False
        return name not in packages_distributions()

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        if level or (full := self.qualified(name)) == name:
            if not level and _PLAIN_NAMES.answers(name.partition(".")[0]):  # another folder's
                raise ModuleNotFoundError(f"No module named '{name}'", name=name)
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(full, globals, locals, fromlist)
        return module if fromlist else sys.modules[self.qualified(name.partition(".")[0])]


class _Finder(MetaPathFinder):
    """Finds the modules of the folders' packages, and has their folders run them."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _folders:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _folders[self.name.partition(".")[0]].run(module)


class _PlainNames(MetaPathFinder, Loader):
    """The last resort for a neighbour that is named in text, as in `view="drawing:Board"`."""

    def __init__(self) -> None:
        self._lent: list[str] = []

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if path is not None:
            return None
        homes = [each for each in _folders.values() if each.holds(name)]
        if len(homes) > 1:
            raise ModuleNotFoundError(
                f"{homes[0].path} and {homes[1].path} both have a module '{name}'. "
                "Reach it with an import statement, not by its name in text."
            )
        return ModuleSpec(name, self, loader_state=f"{homes[0].package}.{name}") if homes else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
        self._lent.append(module.__name__)

    def answers(self, name: str) -> bool:
        """Return whether importing the name would come down to this last resort."""
        if name in sys.modules:
            return name in self._lent
        return any(each.holds(name) for each in _folders.values()) and not _usual_spec(name)

    def forget(self) -> None:
        """Take back the plain names, which another folder may now have too."""
        for name in [name for name in sys.modules if name.partition(".")[0] in self._lent]:
            del sys.modules[name]
        self._lent.clear()


_PLAIN_NAMES = _PlainNames()


@type_checked
def import_file(path: str | os.PathLike[str]) -> ModuleType:
    """Run a Python file as a module of its own. It may import the modules beside it."""
    path = Path(path)
    if not os.path.isfile(file := _stand_ins.get(path, path)):
        raise ArenaError(f"there is no file {path}.")
    _imported[path] = file = file.resolve()
    if not _folders:
        sys.meta_path[:] = [_Finder(), *sys.meta_path, _PLAIN_NAMES]
    _PLAIN_NAMES.forget()
    package = PREFIX + hashlib.sha256(bytes(file.parent)).hexdigest()[:12]
    folder = _folders.setdefault(package, Folder(file.parent, package))
    folder.open()
    module = ModuleType(f"{package}.{file.stem.replace('.', '_')}")
    module.__file__, module.__package__ = str(file), package
    sys.modules[module.__name__] = module  # dataclasses look their module up
    folder.run(module)
    return module


def as_seen_from(module: object, target: str) -> str:
    """Return a `module:attribute` so that, if a file wrote it, it names that file's neighbour."""
    folder = _folders.get(getattr(module, "__package__", ""))
    name, colon, attribute = target.partition(":")
    return folder.qualified(name) + colon + attribute if folder else target


@dataclass(frozen=True)
class Bundle:
    """An imported file and the neighbours that it may need, for a worker on another machine."""

    named: Path  # as the user wrote it
    file: Path
    sources: dict[Path, bytes]  # by their paths within the file's folder

    @classmethod
    def of(cls, named: Path) -> "Bundle":
        """Gather each module whose name is a word in the file, or in another gathered module.

        That covers imports that have not run yet, and modules that are named in text.
        """
        file = _imported.get(named, named.resolve())
        sources, words, folders = dict[Path, bytes](), {"__init__"}, [file.parent]
        found = [file]
        while found:
            for each in found:
                sources[each.relative_to(file.parent)] = source = each.read_bytes()
                words.update(re.findall(r"\w+", source.decode(errors="ignore")))
            entries = list[Path]()
            for folder in folders:  # which grows
                for entry in (each for each in folder.iterdir() if each.stem in words):
                    if entry.is_dir() and not entry.is_symlink() and os.access(entry, os.R_OK):
                        folders += [entry] * (entry not in folders)
                    elif entry.suffix == ".py" and entry.is_file():
                        entries.append(entry)
            found = [each for each in entries if each.relative_to(file.parent) not in sources]
        return cls(named, file, sources)

    def install(self, spare: Path) -> None:
        """Make `import_file` find these sources: in place if they are there, or else in `spare`."""
        folder = self.file.parent
        # In place, the file can also read any data that it keeps beside it.
        if any(_read(folder / name) != source for name, source in self.sources.items()):
            spare.mkdir(mode=0o700, exist_ok=True)
            folder = spare / hashlib.sha256(bytes(folder)).hexdigest()[:12]
            for name, source in self.sources.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(source)
        _stand_ins[self.named] = folder / self.file.name


def files_named_in(text: str) -> list[Path]:
    """Return the imported files that a name mentions, as `pettingzoo:env.py:Env` does."""
    return [named for named, file in _imported.items() if named.name in text and file.is_file()]


def _usual_spec(name: str) -> ModuleSpec | None:
    """Return where Python would find a module, if no file had been imported."""
    finders = (finder for finder in sys.meta_path if finder is not _PLAIN_NAMES)
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def _places(spec: ModuleSpec) -> set[str]:
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return set(map(os.path.realpath, places))


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if os.path.isfile(file) else None
