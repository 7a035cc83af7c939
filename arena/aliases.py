"""The names of the first release that have since gained the field's usual term.

Code, docs and scenarios use the usual term. The old name is accepted wherever it was, and it is
still what runs and snapshots store, so that their hashes do not depend on the release.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from arena.errors import ArenaError

_PPO = {"slots": "num_envs", "trace_decay": "gae_lambda"}

# owner -> old name -> usual term. A plugin's own names are always stored as it spells them.
ALIASES: Mapping[str, Mapping[str, str]] = {
    # The settings of agents.
    "ppo": _PPO,
    "loqa": _PPO,
    "alphazero": {
        "slots": "num_envs",
        "trace_decay": "td_lambda",
        "sharpness": "value_scale",
        "reuse": "replay_ratio",
    },
    # Keyword arguments.
    "estimate_advantages": {"trace_decay": "gae_lambda"},
    "GuidedSearch": {"sharpness": "value_scale"},
    # Keys of a decision's or a rollout's extras, and of an event's data.
    "extras": {"odds": "probs"},
    "round_ended": {"figures": "metrics"},
}

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def usual_name(owner: str, name: str) -> str:
    """Return the usual term for a name in either spelling."""
    return ALIASES.get(owner.lower(), {}).get(name, name)


def stored_name(owner: str, name: str) -> str:
    """Return the spelling that files store, for a name in either spelling."""
    pairs = ALIASES.get(owner.lower(), {}).items()
    return next((old for old, usual in pairs if usual == name), name)


def other_spellings(name: str) -> set[str]:
    """Return the other half of each alias that has this name, whoever owns it."""
    pairs = [pair for aliases in ALIASES.values() for pair in aliases.items() if name in pair]
    return {spelling for pair in pairs for spelling in pair} - {name}


def with_both_names(owner: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a table in which each key that has an alias stands under both spellings."""
    spellings = (usual_name, stored_name)
    return {spell(owner, key): value for key, value in table.items() for spell in spellings}


def accepts_old_names(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Let a function, or a class's `__init__`, also take its keywords by their old names."""
    owner = function.__qualname__.partition(".")[0]

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Returned:
        for old, usual in ALIASES[owner].items():
            if old in keywords:
                if usual in keywords:
                    raise ArenaError(f"`{old}` is the old name of `{usual}`. Give only one.")
                keywords[usual] = keywords.pop(old)
        return function(*arguments, **keywords)

    return call


class _Extras(dict[str, Any]):
    """Holds each array once, under its stored name, and finds it by either."""

    def __missing__(self, key: str) -> Any:
        if (stored := stored_name("extras", key)) == key:
            raise KeyError(key)
        return self[stored]

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(key) or super().__contains__(stored_name("extras", key))

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def aliased_extras(extras: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return extras that also answer to the usual term, if one of them has an old name."""
    return extras if ALIASES["extras"].keys().isdisjoint(extras) else _Extras(extras)
