"""Finding a scenario, reading it, and writing it back."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from arena.errors import ArenaError, suggest
from arena.formats.files import read_text
from arena.formats.packing import check_version
from arena.plugins.options import describe_problem, split_options
from arena.plugins.registry import registry
from arena_league.scenario.changing import spelt
from arena_league.scenario.model import FORMAT, Scenario

MAX_BYTES, MAX_DEPTH = 1 << 20, 32


def find_scenario(name: str) -> dict[str, Any]:
    """The table of a shipped scenario, of a TOML file, or of the default league on a game."""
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
    raise ArenaError(f"There is no scenario, file or game '{game}'. {suggest(game, known)}")


def read_table(path: Path) -> dict[str, Any]:
    """A TOML file's contents."""
    try:
        table = tomllib.loads(read_text(path, MAX_BYTES))
    except ValueError as error:
        raise ArenaError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise ArenaError(f"{path} is nested too deeply to be a scenario.") from error
    if _depth(table) > MAX_DEPTH:
        raise ArenaError(f"{path} is nested too deeply to be a scenario.")
    if isinstance(version := table.get(spelt(table, "format")), int):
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
    """A file that reads back as this scenario."""

    def given(table: dict[str, Any]) -> dict[str, Any]:  # TOML has no null
        return {
            k: given(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None
        }

    try:
        return tomli_w.dumps(given(scenario.as_table()))
    except TypeError as error:
        raise ArenaError(f"Every setting must be a value that TOML can hold: {error}.") from error


def validate(table: dict[str, Any], source: str) -> Scenario:
    """Check a table's keys and types. An error names the place of the first mistake."""
    try:
        return Scenario.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        place = [str(part) for part in problem["loc"] if part != "[key]"]
        if problem["type"] == "mistake":
            place, message = [*place, problem["ctx"]["key"]], problem["ctx"]["problem"]
        elif problem["type"] == "missing":
            message = "this key is needed."
            if len(place) == 3 and place[0] == "members":  # perhaps a slip in a member's name
                others = [name for name in table[spelt(table, "members")] if name != place[1]]
                if others:
                    message += f" If no new member was meant: {suggest(place[1], others)}"
        else:
            message = describe_problem(problem)
        raise ArenaError(f"{source}: {'.'.join(filter(None, place))}: {message}") from error
