"""Laying a method under a scenario's table, and settings from the command line over it."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena import load_game
from arena.errors import ArenaError, suggest
from arena.plugins.options import normal_key, split_options

METHODS = Path(__file__).with_name("methods.toml")
PLUGGED_KEYS = ("agent", "matchmaker")

Table = dict[str, Any]


def parse_setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with the value read as TOML, or else as plain text."""
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ArenaError(f"--set takes KEY=VALUE, such as agent.width=256, not '{text}'.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def changed(table: Table, settings: Mapping[str, Any], source: str) -> Table:
    """The table with its method spelt out, and dotted keys such as `members.main.steps` set.

    Setting `method` replaces the table's learners and its way to choose the best.
    """
    table, settings = dict(table), dict(settings)
    method = table.pop(spelt(table, "method"), None)
    if (key := spelt(settings, "method")) in settings:
        method, members = settings.pop(key), table.pop(spelt(table, "members"), {})
        table = {k: v for k, v in table.items() if normal_key(k) not in ("best", "population")}
        if isinstance(members, dict):
            table["members"] = {name: plan for name, plan in members.items() if _is_anchor(plan)}
    if method is None and spelt(table, "members") not in table:
        method = _usual_method(table | settings)
    if method is not None:
        table = _overlay(_method(method, source), table)
    for dotted, value in settings.items():
        _set(table, dotted, value)
    return table


def spelt(table: Table, key: str) -> str:
    """The key as the table spells it."""
    alike = (own for own in table if normal_key(own) == normal_key(key))
    return key if key in table else next(alike, key)


def _method(name: Any, source: str) -> Table:
    methods: dict[str, Table] = tomllib.loads(METHODS.read_text(encoding="utf-8"))
    if (key := normal_key(str(name))) not in methods:
        raise ArenaError(f"{source}: method: there is no '{name}'. {suggest(key, methods)}")
    return methods[key]


def _usual_method(table: Table) -> str:
    """A game of one team has nobody to exploit. A faulty game is reported later, with its place."""
    with suppress(ArenaError):
        if load_game(str(table.get(spelt(table, "game")))).spec.teams == 1:
            return "self_play"
    return "alphastar"


def _is_anchor(plan: Any) -> bool:
    return isinstance(plan, dict) and normal_key(str(plan.get(spelt(plan, "kind")))) == "anchor"


def _overlay(under: Table, over: Table) -> Table:
    merged = dict(under)
    for key, value in over.items():
        below = merged.pop(spelt(under, key), None)
        both = isinstance(below, dict) and isinstance(value, dict)
        merged[key] = _overlay(below, value) if both else value
    return merged


def _set(table: Table, dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    for parent in parents:
        key = spelt(table, parent)
        if normal_key(key) in PLUGGED_KEYS and isinstance(table.get(key), str):
            name, options = split_options(table[key])
            table[key] = {"name": name, **options}
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise ArenaError(f"Cannot set {dotted}: '{parent}' is a value, not a table.")
    table[spelt(table, last)] = value
