"""Overrides of a scenario: its `method`, `--set` on `run` and `resume`, and a stage's options."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena import Agent, AnyGame, ArenaError, Game, load_game, suggest
from arena.aliases import stored_name, usual_name
from arena.contracts.game import RULES, compiled
from arena.engine.linker import Linked
from arena.formats.snapshot import outline
from arena.plugins.loading import build
from arena.plugins.options import normal_key, parameters, split_options
from arena.plugins.registry import registry
from arena_league.scenario.files import validate
from arena_league.scenario.model import DEFAULT_AGENT, Scenario, find_key, split_table

METHODS = Path(__file__).with_name("methods.toml")
PLUGIN_KEYS = ("agent", "matchmaker", "teacher")

TomlTable = dict[str, Any]

AgentSetting = tuple[str, str]  # a learner, and a key of its agent

PURPOSE = "A curriculum's `options`"


def parse_setting(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is read as TOML or, failing that, as plain text."""
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ArenaError(f"--set takes KEY=VALUE, such as agent.width=256, not '{text}'.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def apply_settings(table: TomlTable, settings: Mapping[str, Any], source: str) -> TomlTable:
    """Return a scenario's table with its `method` expanded and these dotted keys set.

    Setting `method` replaces the table's learners and its way to choose the best.
    """
    table, settings = dict(table), dict(settings)
    method = table.pop(find_key(table, "method"), None)
    if (key := find_key(settings, "method")) in settings:
        method, members = settings.pop(key), table.pop(find_key(table, "members"), {})
        table = {k: v for k, v in table.items() if normal_key(k) not in ("best", "population")}
        if isinstance(members, dict):
            table["members"] = {name: plan for name, plan in members.items() if _is_anchor(plan)}
    if method is None and find_key(table, "members") not in table:
        method = _default_method(table | settings)
    if method is not None:
        table = _overlay(_read_method(method, source), table)
    settings = _agent_for_keys(table, settings) | settings
    _drop_replaced_agent(table, settings)
    assigned = [_set(table, dotted, value) for dotted, value in settings.items()]
    _drop_overridden_aliases(table, assigned)
    return table


def leaves_league_open(table: TomlTable, settings: Mapping[str, Any]) -> bool:
    """Return whether neither a scenario's table nor these settings choose its members."""
    return not (
        {"method", "members"} & set(map(normal_key, table)) or "method" in map(normal_key, settings)
    )


def _read_method(name: Any, source: str) -> TomlTable:
    methods: dict[str, TomlTable] = tomllib.loads(METHODS.read_text(encoding="utf-8"))
    if (key := normal_key(str(name))) not in methods:
        raise ArenaError(f"{source}: method: there is no '{name}'. {suggest(key, methods)}")
    return methods[key]


def _default_method(table: TomlTable) -> str:
    """Return `self_play` for a game of one team, which has no rival, else `alphastar`."""
    with suppress(ArenaError):  # a faulty game is reported later, with its location
        if load_game(str(table.get(find_key(table, "game")))).spec.teams == 1:
            return "self_play"
    return "alphastar"


def _is_anchor(plan: Any) -> bool:
    return isinstance(plan, dict) and normal_key(str(plan.get(find_key(plan, "kind")))) == "anchor"


def _overlay(under: TomlTable, over: TomlTable) -> TomlTable:
    merged = dict(under)
    for key, value in over.items():
        below = merged.pop(find_key(under, key), None)
        both = isinstance(below, dict) and isinstance(value, dict)
        merged[key] = _overlay(below, value) if both else value
    return merged


def _set(table: TomlTable, dotted: str, value: Any) -> tuple[TomlTable, str]:
    """Set a dotted key. Return the inner table that now holds it, and its key there."""
    *parents, last = dotted.split(".")
    for parent in parents:
        key = find_key(table, parent)
        if normal_key(key) in PLUGIN_KEYS and isinstance(table.get(key), str):
            name, options = split_options(table[key])
            table[key] = {"name": name, **options}
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise ArenaError(f"Cannot set {dotted}: '{parent}' is a value, not a table.")
    key = find_key(table, last)
    table[key] = value
    return table, key


def _agent_for_keys(table: TomlTable, settings: TomlTable) -> TomlTable:
    """Return a setting that names `alphazero`, if the agent is `value` and lacks a key that is set.

    Shipped scenarios have moved from the one to the other, and older commands must still run.
    """
    shared = table.get(find_key(table, "agent"))
    dotted = [normal_key(key).partition(".") for key in settings]
    keys = {key for parent, _, key in dotted if parent == "agent" and key}
    by_value = isinstance(shared, dict) and shared.get("name") == "value" and "name" not in keys
    lacks = by_value and ("network" in keys or not takes("value", keys))  # it has no `resnet`
    moved = lacks and takes("alphazero", keys)
    return {"agent.name": "alphazero"} if moved else {}


def _drop_replaced_agent(table: TomlTable, settings: TomlTable) -> None:
    """If the settings name another agent, remove the tables for the old one that it cannot take."""
    name = settings.get(find_key(settings, "agent.name"), settings.get(find_key(settings, "agent")))
    name = split_options(name)[0] if isinstance(name, str) else ""
    shared, members = (table.get(find_key(table, key)) for key in ("agent", "members"))
    old = shared.get("name", DEFAULT_AGENT) if isinstance(shared, dict) else DEFAULT_AGENT
    if not registry().entry("agent", name) or normal_key(str(old)) == normal_key(name):
        return
    plans = members.values() if isinstance(members, dict) else ()
    for holder in (table, *(plan for plan in plans if isinstance(plan, dict))):
        keys = holder.get(key := find_key(holder, "agent"))
        if not isinstance(keys, dict) or (holder is not table and "name" in keys):
            continue
        if not takes(name, keys.keys() - {"name"}):
            del holder[key]


def takes(agent: str, keys: Iterable[str]) -> bool:
    """Return whether all these are settings of the agent."""
    known = parameters(registry().find("agent", agent))
    return all(usual_name(agent, normal_key(key)) in known for key in keys)


def _drop_overridden_aliases(table: TomlTable, assigned: list[tuple[TomlTable, str]]) -> None:
    """Remove the other spelling of each agent setting that was assigned. The last one wins.

    This waits until all settings are applied, since any of them may change an agent's name.
    """
    for name, agent in _agent_tables(table):
        for holder, key in reversed(assigned):
            if holder is agent and key in agent:
                own = normal_key(key)
                for other in {usual_name(name, own), stored_name(name, own)} - {own}:
                    agent.pop(find_key(agent, other), None)


def _agent_tables(table: TomlTable) -> list[tuple[str, TomlTable]]:
    """Return the shared agent table and each member's, with the name of the agent it is for."""

    def get(parent: Any, key: str, default: Any = None) -> Any:
        return parent.get(find_key(parent, key), default) if isinstance(parent, dict) else default

    shared, members = get(table, "agent"), get(table, "members")
    shared_name = get(shared, "name", DEFAULT_AGENT)
    if isinstance(shared, str):
        shared_name = shared.partition(",")[0].strip()
    own = [get(plan, "agent") for plan in members.values()] if isinstance(members, dict) else []
    return [
        (str(get(agent, "name", shared_name)), agent)
        for agent in (shared, *own)
        if isinstance(agent, dict)
    ]


def apply_resume_settings(
    scenario: Scenario, settings: Mapping[str, Any]
) -> tuple[Scenario, list[AgentSetting]]:
    """Return a run's scenario with these settings, and the agents' settings that they change.

    Only a run's sizes and learning rates may change once it has begun. `agent.KEY` changes every
    learner that has that setting, and `members.NAME.agent.KEY` changes one.
    """
    table, changed = scenario.as_table(), list[AgentSetting]()
    run_keys = {key: (table, key) for key in ("threads", "gpus", "schedule_rounds")}
    run_keys |= {f"retention.{key}": (table["retention"], key) for key in table["retention"]}
    agents = {name: table["members"][name]["agent"] for name in scenario.learners}
    old_keys = _changeable_agent_keys(agents, stored_name)
    usual_keys = _changeable_agent_keys(agents, usual_name)
    spellings: dict[AgentSetting, str] = {}
    for given, value in settings.items():
        if (dotted := normal_key(given)) in run_keys:
            holder, key = run_keys[dotted]
            holder[key] = value
        elif found := old_keys.get(dotted, []) + usual_keys.get(dotted, []):
            for learner, key in found:
                stored = stored_name(agents[learner]["name"], key)
                agents[learner][stored], spellings[learner, stored] = value, key
                changed.append((learner, stored))
        else:
            hint = suggest(given, [*run_keys, *usual_keys])
            raise ArenaError(f"'{given}' cannot change in mid-run. {hint}")
    for learner, agent in agents.items():  # checked as written, so that an error names that key
        as_written = {spellings.get((learner, key), key): value for key, value in agent.items()}
        build("agent", *split_table(as_written), Agent)
    return validate(table, "--set"), changed


def _changeable_agent_keys(
    agents: Mapping[str, TomlTable], spelling: Callable[[str, str], str]
) -> dict[str, list[AgentSetting]]:
    """Return, for each dotted key that may change in mid-run, the settings that it stands for."""
    keys: dict[str, list[AgentSetting]] = {}
    for learner, agent in agents.items():
        sizes = build("agent", *split_table(agent), Agent).resizable_settings
        for setting in {*sizes, *(agent.keys() & {"learning_rate"})}:
            key = spelling(agent["name"], setting)
            for dotted in (f"agent.{key}", f"members.{learner}.agent.{key}"):
                keys.setdefault(normal_key(dotted), []).append((learner, key))
    return keys


def with_tunables(game: AnyGame, game_text: str, options: Mapping[str, Any]) -> AnyGame:
    """Return the game with a curriculum stage's options, which `check_tunable` has passed.

    `game_text` is the game as the scenario names it, with its own options.
    """
    if not options:
        return game
    return replace(
        compiled(game, PURPOSE), tunables=_load_with_options(game_text, options).tunables
    )


def check_tunable(game: AnyGame, game_text: str, options: Mapping[str, Any]) -> None:
    """Refuse options that would need other kernels or networks."""
    if options and not _compiles_alike(
        compiled(game, PURPOSE), _load_with_options(game_text, options)
    ):
        raise ArenaError(
            f"one of {sorted(options)} changes the game's rules, so it is not tunable."
        )


def _load_with_options(game_text: str, options: Mapping[str, Any]) -> Game:
    name, own = split_options(game_text)
    merged = {normal_key(key): value for key, value in own.items()} | dict(options)
    return compiled(load_game(name, **merged), PURPOSE)


def _compiles_alike(first: Game, second: Game) -> bool:
    pairs = [(getattr(first, part), getattr(second, part)) for part in RULES]
    return (first.state, outline(first.spec)) == (second.state, outline(second.spec)) and all(
        a is b or (a and b and Linked(a).fingerprint == Linked(b).fingerprint) for a, b in pairs
    )
