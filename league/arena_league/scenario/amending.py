"""The changes that a run allows once it has begun: to its size, and those that rescue it."""

from collections.abc import Mapping
from typing import Any

from arena import Agent, ArenaError, suggest
from arena.plugins.building import build
from arena.plugins.options import normal_key
from arena_league.scenario.model import Scenario, split_table
from arena_league.scenario.reading import validate


def amended(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """`agent.KEY` changes every learner that has it, and `members.NAME.agent.KEY` only one."""
    table = scenario.as_table()
    places: dict[str, list[tuple[dict[str, Any], str]]] = {
        key: [(table, key)] for key in ("threads", "gpus")
    }
    places |= {f"retention.{key}": [(table["retention"], key)] for key in table["retention"]}
    agents = {name: table["members"][name]["agent"] for name in scenario.learners}
    for name, agent in agents.items():
        sizes = build("agent", *split_table(agent), Agent).resizable_settings
        for key in {*sizes, *(agent.keys() & {"learning_rate"})}:
            for dotted in (f"agent.{key}", f"members.{name}.agent.{key}"):
                places.setdefault(normal_key(dotted), []).append((agent, key))
    for dotted, value in settings.items():
        if normal_key(dotted) not in places:
            raise ArenaError(f"'{dotted}' cannot change in mid-run. {suggest(dotted, places)}")
        for owner, key in places[normal_key(dotted)]:
            owner[key] = value
    for agent in agents.values():
        build("agent", *split_table(agent), Agent)
    return validate(table, "--set")
