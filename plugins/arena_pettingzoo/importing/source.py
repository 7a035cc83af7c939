"""Finding a foreign environment by its name, and opening instances of it."""

import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import pettingzoo

from arena import ArenaError, explain, import_file, suggest
from arena_pettingzoo.importing.adapters import Adapter, adapter_for
from arena_pettingzoo.importing.closing import close_with, release
from arena_pettingzoo.importing.openspiel import OpenSpielAdapter
from arena_pettingzoo.importing.outcomes import ScoredBy
from arena_pettingzoo.importing.spaces import Sizes


@dataclass
class Source:
    """An environment's name and options. It is plain data, so that a worker can open the same."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    api: str = "auto"
    teams: str = "each"
    scored_by: ScoredBy = "auto"
    sizes: Sizes = field(default_factory=Sizes)

    def for_worker(self) -> dict[str, Any]:
        """Return its fields. A file is named by where it was found, which may be a copy."""
        library, location, attribute = self._parts
        found = (
            {"name": f"{library}:{self._module.__file__}:{attribute}"} if _is_file(location) else {}
        )
        return asdict(self) | found

    def open(self, *, drawn: bool = False) -> Adapter:
        """Open a new instance. With `drawn`, it is given a render mode if it has one."""
        library, _, name = self.name.partition(":")
        try:
            if library.lower() == "openspiel":
                return OpenSpielAdapter(name.lower(), self.options)
            env = self._factory(**self.options)
            if not isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
                raise ArenaError(f"it gave a {type(env).__name__}, not a PettingZoo environment.")
            modes = getattr(env, "metadata", {}).get("render_modes", ()) if drawn else ()
            if mode := next((mode for mode in ("rgb_array", "ansi") if mode in modes), None):
                release(env)
                env = self._factory(**self.options | {"render_mode": mode})
            close_with(adapter := adapter_for(env), env)
            return adapter
        except Exception as error:
            cause = error.__cause__ if isinstance(error.__cause__, ImportError) else None
            missing = f" ({cause})" if cause and not isinstance(error, ArenaError) else ""
            raise ArenaError(f"Cannot open '{self.name}': {explain(error)}{missing}") from error

    def takes(self, option: str) -> bool:
        """Return whether the environment's own factory has an option of this name."""
        with suppress(Exception):  # `open` says what is wrong
            return option in inspect.signature(self._factory).parameters
        return False

    @property
    def _parts(self) -> tuple[str, str, str]:
        """The library, any module or file, and the name of the factory or the id."""
        library, _, name = self.name.partition(":")
        location, _, attribute = name.rpartition(":")
        return library, location, attribute

    @cached_property
    def _module(self) -> ModuleType:
        if _is_file(location := self._parts[1]):
            return import_file(location)
        if location.partition(".")[0] in sys.stdlib_module_names:
            raise ArenaError(f"'{location}' is a part of Python, not an environment.")
        return importlib.import_module(location)

    @cached_property
    def _factory(self) -> Callable[..., Any]:
        _, location, attribute = self._parts
        if (location or attribute).startswith("pettingzoo.mpe"):
            raise ArenaError("MPE has moved to the package mpe2. Use pettingzoo:mpe/NAME with it.")
        if not location:
            return _registered(attribute, self.api)
        callables = {name: each for name, each in vars(self._module).items() if callable(each)}
        if attribute not in callables:
            raise ArenaError(
                f"'{location}' has no factory '{attribute}'. {suggest(attribute, callables)}"
            )
        factory: Callable[..., Any] = callables[attribute]
        return factory


def _is_file(location: str) -> bool:
    return location.lower().endswith(".py")


def _registered(name: str, api: str) -> Callable[..., Any]:
    """Return a factory from PettingZoo's registry, preferring parallel, which takes fewer steps."""
    if name.lower().startswith("mpe"):
        if not importlib.util.find_spec("mpe2"):
            raise ArenaError("the MPE environments are in the package mpe2. Install it.")
        importlib.import_module("mpe2")  # which registers them
    registries = {"parallel": pettingzoo.parallel_registry, "aec": pettingzoo.aec_registry}
    wanted = re.sub(r"_v(\d+)$", r"-v\1", name.lower()).replace("mpe2/", "mpe/")
    known: set[str] = set()
    for kind, registry in registries.items():
        if api in ("auto", kind):
            known |= set(registry)
            pattern = re.compile(rf"(.*/)?{re.escape(wanted)}(-v\d+)?", re.IGNORECASE)
            if found := [spec for key, spec in registry.items() if pattern.fullmatch(key)]:
                return partial(pettingzoo.make, kind, max(found, key=lambda s: s.version or 0))
    raise ArenaError(f"PettingZoo's registry has no '{name}'. {suggest(wanted, known)}")
