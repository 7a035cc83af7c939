"""Scenario files: finding one by name, reading and validating it, and writing it back."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from arena.errors import ArenaError, UnknownNameError, suggest
from arena.formats.files import read_text
from arena.formats.packing import check_version
from arena.plugins.options import describe_problem, split_options
from arena.plugins.registry import registry
from arena_league.scenario.model import FORMAT, Scenario, find_key

MAX_BYTES, MAX_DEPTH = 1 << 20, 32


def find_scenario(name: str) -> dict[str, Any]:
    """Return the table of a shipped scenario, of a TOML file, or of a game's default league."""
    plugins, game = registry(), split_options(name)[0]
    if shipped := plugins.entry("scenario", name):
        return read_table(Path(shipped.load()))
    if os.path.isfile(name) or name.lower().endswith(".toml"):
        return read_table(Path(name))
    if plugins.entry("environment", game) or plugins.hook.resolve_name(
        kind="environment", name=game
    ):
        return {"game": name}
    known = {*plugins.entries["scenario"], *plugins.entries["environment"]}
    message = f"There is no scenario, file or game '{game}'. {suggest(game, known)}"
    raise UnknownNameError(message, "environment", game)


def read_table(path: Path) -> dict[str, Any]:
    """Read a TOML file, within the limits on size, nesting and format version."""
    try:
        table = tomllib.loads(read_text(path, MAX_BYTES))
    except ValueError as error:
        raise ArenaError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise ArenaError(f"{path} is nested too deeply to be a scenario.") from error
    if _depth(table) > MAX_DEPTH:
        raise ArenaError(f"{path} is nested too deeply to be a scenario.")
    if isinstance(version := table.get(find_key(table, "format")), int):
        check_version(version, FORMAT, str(path))
    return table


def _depth(table: dict[str, Any]) -> int:
    depth, level = 0, list[Any]([table])
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [
            inner for each in level for inner in (each.values() if isinstance(each, dict) else each)
        ]
        depth += 1
    return depth


def to_toml(scenario: Scenario) -> str:
    """Return TOML text that reads back as this scenario."""

    def without_none(table: dict[str, Any]) -> dict[str, Any]:  # TOML has no null
        return {
            k: without_none(v) if isinstance(v, dict) else v
            for k, v in table.items()
            if v is not None
        }

    try:
        return tomli_w.dumps(without_none(scenario.as_table()))
    except TypeError as error:
        raise ArenaError(f"Every setting must be a value that TOML can hold: {error}.") from error


def validate(table: dict[str, Any], source: str) -> Scenario:
    """Return the scenario that a table describes. An error names the first key that is wrong."""
    try:
        return Scenario.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        location = [str(part) for part in problem["loc"] if part != "[key]"]
        if problem["type"] == "key_error":
            location, message = [*location, problem["ctx"]["key"]], problem["ctx"]["problem"]
        elif problem["type"] == "missing":
            message = "this key is needed."
            if len(location) == 3 and location[0] == "members":  # perhaps a slip in a member's name
                others = [name for name in table[find_key(table, "members")] if name != location[1]]
                if others:
                    message += f" If no new member was meant: {suggest(location[1], others)}"
        else:
            message = describe_problem(problem)
        raise ArenaError(f"{source}: {'.'.join(filter(None, location))}: {message}") from error
