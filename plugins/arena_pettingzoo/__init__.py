"""PettingZoo in both directions, and OpenSpiel's games."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from arena import hookimpl

if TYPE_CHECKING:
    from arena_pettingzoo.outward.aec import aec_env
    from arena_pettingzoo.outward.parallel import parallel_env
    from arena_pettingzoo.outward.player import load_player

__all__ = ["aec_env", "load_player", "parallel_env"]

_HOMES = {"aec_env": "aec", "load_player": "player", "parallel_env": "parallel"}


def __getattr__(name: str) -> Any:
    # Every `arena` command loads this package as a plugin, and most need none of it.
    if name not in _HOMES:
        raise AttributeError(f"module 'arena_pettingzoo' has no attribute '{name}'")
    return getattr(import_module(f"arena_pettingzoo.outward.{_HOMES[name]}"), name)


@hookimpl
def resolve_name(kind: str, name: str) -> Any:
    """`pettingzoo:ID`, `pettingzoo:MODULE_OR_FILE:FACTORY` and `openspiel:NAME` are games."""
    if kind != "environment" or not name.lower().startswith(("pettingzoo:", "openspiel:")):
        return None
    from arena_pettingzoo.inward.loading import foreign_game

    factory = partial(foreign_game, name)
    factory.__doc__ = foreign_game.__doc__
    return factory
