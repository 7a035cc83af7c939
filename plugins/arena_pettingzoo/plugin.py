"""The hook that turns names such as `pettingzoo:ID` into games."""

from functools import partial
from typing import Any

from arena import hookimpl


@hookimpl
def resolve_name(kind: str, name: str) -> Any:
    """Return a factory for `pettingzoo:ID`, `pettingzoo:MODULE:FACTORY` or `openspiel:NAME`."""
    if kind != "environment" or not name.lower().startswith(("pettingzoo:", "openspiel:")):
        return None
    from arena_pettingzoo.importing.game import foreign_game

    factory = partial(foreign_game, name)
    factory.__doc__ = foreign_game.__doc__
    return factory
