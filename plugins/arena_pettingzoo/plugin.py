"""The hook by which foreign games get their names."""

from functools import partial
from typing import Any

from arena import hookimpl


@hookimpl
def resolve_name(kind: str, name: str) -> Any:
    """`pettingzoo:ID`, `pettingzoo:MODULE_OR_FILE:FACTORY` and `openspiel:NAME` are games."""
    if kind != "environment" or not name.lower().startswith(("pettingzoo:", "openspiel:")):
        return None
    from arena_pettingzoo.importing.game import foreign_game

    factory = partial(foreign_game, name)
    factory.__doc__ = foreign_game.__doc__
    return factory
