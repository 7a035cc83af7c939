"""The user's own code that a scenario names: networks, losses, and anchors that are functions.

A scenario that the user runs loads its files. One that a run has stored never does.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from arena import ArenaError, Policy
from arena.plugins.loading import name_of
from arena.plugins.options import normal_key, split_options
from arena.plugins.registry import registry
from arena_league.scenario.model import Scenario

CODE_SETTINGS = ("network", "loss")  # of an agent; each is also the kind of what it names


def code_named_in(agents: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name of each network and loss in these agents' settings."""
    for agent in agents:
        yield from ((k, agent[k]) for k in CODE_SETTINGS if isinstance(agent.get(k), str))


def load_named_code(agents: Iterable[Mapping[str, Any]]) -> None:
    """Run the file of each `FILE.py:NAME` in these agents' settings."""
    for _, name in dict.fromkeys(code_named_in(agents)):
        registry().load_file_of(name)


def load_scenario_code(scenario: Scenario) -> None:
    """Run the files of a scenario's networks, losses and anchors."""
    load_named_code([scenario.agent, *(plan.agent for plan in scenario.members.values())])
    for plan in scenario.members.values():
        registry().load_file_of(split_options(plan.player)[0])


def with_names(value: Any, key: str = "", owner: str = "") -> Any:
    """Return a copy of a table or of settings, with a name in place of each Python object.

    A `player` is registered under its member's name, and a `network` under its own.
    """
    if isinstance(value, Mapping):
        return {
            k: with_names(v, normal_key(str(k).rpartition(".")[2]), [key, *str(k).split(".")][-2])
            for k, v in value.items()
        }
    if isinstance(value, list):
        return [with_names(each) for each in value]
    if key == "player" and isinstance(value, Policy):
        return registry().add_object("opponent", owner, lambda game: value)
    if key == "player" and callable(value):
        return registry().add_object("opponent", owner, registry().hook._player_of(player=value))
    if key in CODE_SETTINGS and callable(value):
        return registry().add_object(key, name_of(value), value)
    if callable(value):
        raise ArenaError(f"`{key}` must be a value that TOML can hold, not {value!r:.80}.")
    return value
