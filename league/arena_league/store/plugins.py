"""The plugins that a run needs: recording them, and saying how to load those that are missing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.errors import ArenaError, UnknownNameError
from arena.plugins.options import split_options
from arena.plugins.registry import NOUNS, PYTHON, registry, split_file
from arena.plugins.suggestions import command_line
from arena_league.scenario.code import code_named_in
from arena_league.scenario.model import Scenario
from arena_league.store.folder import RunFolder
from arena_league.store.names import is_run, split_member


def record_plugins(
    folder: RunFolder, scenario: Scenario, agents: Iterable[dict[str, Any]] = ()
) -> None:
    """Store the plugin behind each name that the scenario uses, and behind these other agents."""
    agents = [*agents, *(plan.agent for plan in scenario.learners.values())]
    names = [("environment", split_options(scenario.game)[0]), *code_named_in(agents)]
    names += [("agent", agent["name"]) for agent in agents]
    if scenario.tasks:
        names.append(("teacher", scenario.tasks.teacher["name"]))
    for plan in scenario.members.values():
        if plan.kind == "anchor":
            names.append(("opponent", split_options(plan.player)[0]))
        else:
            names.append(("matchmaker", plan.matchmaker["name"]))
    plugins = folder.database.metadata("plugins") or {}
    for kind, name in names:
        if plugin := registry().plugin_of(kind, name):
            plugins[f"{kind}:{name if split_file(name) else name.lower()}"] = plugin
    files = folder.database.metadata("plugin_files") or {}
    files |= {path.name: str(path) for path in registry().files if path.name in plugins.values()}
    folder.database.create(plugins, files)


def missing_plugins(folder: RunFolder) -> dict[tuple[str, str], str]:
    """Return the plugin behind each kind and name that the run uses and that is not loaded."""
    stored = folder.database.metadata("plugins") or {}
    needed = {key.partition(":")[::2]: plugin for key, plugin in stored.items()}
    return {key: plugin for key, plugin in needed.items() if not registry().plugin_of(*key)}


def runs_named_in(words: Sequence[str]) -> Iterator[RunFolder]:
    """Yield each run that a command's words name, or name a member or a file of."""
    for word in words:
        with suppress(ArenaError):  # the command's own error matters more
            name = split_options(word.partition("=")[2] if word.startswith("--") else word)[0]
            path = split_member(name)[0] or Path(name)
            for run in map(RunFolder, filter(is_run, [path, *path.parents[:2]] if name else [])):
                if run.database.metadata("plugins"):
                    yield run


def how_to_load(folder: RunFolder, words: Sequence[str] = ("...",)) -> str | None:
    """Say how to load the plugins that a run lacks, if any. `words` are the command's own."""
    if not (missing := missing_plugins(folder)):
        return None
    needs = [f"the {NOUNS[kind]} '{name}' of plugin '{p}'" for (kind, name), p in missing.items()]
    sentences = [f"The run in {folder.path} needs {' and '.join(needs)}."]
    paths, files = folder.database.metadata("plugin_files") or {}, []
    for plugin in dict.fromkeys(missing.values()):
        if plugin == PYTHON:
            sentences.append(
                "A Python program passed that in. Pass it again under the same key, in the "
                "`settings` of `arena_league.resume`, or register that name in a --plugin file."
            )
        elif plugin in registry().failures:
            sentences.append(f"'{plugin}' failed to load: {registry().failures[plugin]}")
        elif plugin in registry().plugins:
            sentences.append(f"'{plugin}' is loaded, but no longer registers that name.")
        elif plugin in paths or plugin.endswith(".py"):
            then = Path(paths.get(plugin, plugin))
            files.append(then if then.is_file() else Path(plugin))
            if not files[-1].is_file():
                sentences.append(f"{then} is not there, so put in the path that it has now.")
        else:
            sentences.append(f"Install the package that provides '{plugin}'.")
    if files:
        sentences.append(f"Load it with --plugin:\n\n  {command_line(*words, plugins=files)}")
    return " ".join(sentences)


def require_plugins(folder: RunFolder) -> None:
    """Refuse a run whose plugins are not all loaded."""
    if message := how_to_load(folder):
        raise UnknownNameError(message, *next(iter(missing_plugins(folder))))
