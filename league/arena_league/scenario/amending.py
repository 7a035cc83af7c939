"""The changes that a run allows once it has begun: to its size, and those that rescue it."""

from collections.abc import Mapping
from typing import Any

from arena import Agent, ArenaError, suggest
from arena.plugins.loading import build
from arena.plugins.options import normal_key
from arena_league.scenario.model import Scenario, split_table
from arena_league.scenario.reading import validate

Setting = tuple[str, str]  # a learner, and a key of its agent


def amended(scenario: Scenario, settings: Mapping[str, Any]) -> tuple[Scenario, list[Setting]]:
    """The scenario with these settings, and which of its agents' keys they touch.

    `agent.KEY` changes every learner that has it, and `members.NAME.agent.KEY` only one.
    """
    table, touched = scenario.as_table(), list[Setting]()
    places = {key: (table, key) for key in ("threads", "gpus")}
    places |= {f"retention.{key}": (table["retention"], key) for key in table["retention"]}
    agents = {name: table["members"][name]["agent"] for name in scenario.learners}
    meanings: dict[str, list[Setting]] = {}
    for name, agent in agents.items():
        sizes = build("agent", *split_table(agent), Agent).resizable_settings
        for key in {*sizes, *(agent.keys() & {"learning_rate"})}:
            for dotted in (f"agent.{key}", f"members.{name}.agent.{key}"):
                meanings.setdefault(normal_key(dotted), []).append((name, key))
    for given, value in settings.items():
        if (dotted := normal_key(given)) in places:
            owner, key = places[dotted]
            owner[key] = value
        elif dotted in meanings:
            touched += meanings[dotted]
            for name, key in meanings[dotted]:
                agents[name][key] = value
        else:
            hint = suggest(given, [*places, *meanings])
            raise ArenaError(f"'{given}' cannot change in mid-run. {hint}")
    for agent in agents.values():
        build("agent", *split_table(agent), Agent)
    return validate(table, "--set"), touched
