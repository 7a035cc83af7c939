"""Finding a scenario, reading it, and applying changes from the command line."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from arena.errors import ArenaError, suggest
from arena.formats.files import read_text
from arena.formats.packing import check_version
from arena.plugins.options import describe_problem, normal_key, split_options
from arena.plugins.registry import registry
from arena_league.scenario.model import FORMAT, Scenario

MAX_BYTES = 1 << 20
PLUGGED_KEYS = ("agent", "matchmaker")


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
    if isinstance(version := table.get("format"), int):
        check_version(version, FORMAT, str(path))
    return table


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


def parse_setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with the value read as TOML, or else as plain text."""
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ArenaError(f"--set takes KEY=VALUE, such as agent.width=256, not '{text}'.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def apply_settings(table: dict[str, Any], settings: Mapping[str, Any]) -> None:
    """Set dotted keys such as `members.main.steps` in a scenario's table."""
    for dotted, value in settings.items():
        *parents, last = dotted.split(".")
        if (
            parents
            and normal_key(parents[0]) == "members"
            and _spelt(table, "members") not in table
        ):
            table["members"] = Scenario.complete({})["members"]
        inner = table
        for parent in parents:
            key = _spelt(inner, parent)
            if normal_key(key) in PLUGGED_KEYS and isinstance(inner.get(key), str):
                name, options = split_options(inner[key])
                inner[key] = {"name": name, **options}
            inner = inner.setdefault(key, {})
            if not isinstance(inner, dict):
                raise ArenaError(f"Cannot set {dotted}: '{parent}' is a value, not a table.")
        inner[_spelt(inner, last)] = value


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
                others = [name for name in table[_spelt(table, "members")] if name != place[1]]
                message += f" If no new member was meant: {suggest(place[1], others)}" * bool(
                    others
                )
        else:
            message = describe_problem(problem)
        raise ArenaError(f"{source}: {'.'.join(filter(None, place))}: {message}") from error


def _spelt(table: dict[str, Any], key: str) -> str:
    """The key as the table spells it."""
    alike = (own for own in table if normal_key(own) == normal_key(key))
    return key if key in table else next(alike, key)
