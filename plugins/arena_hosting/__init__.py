"""Hosting games that are Python objects, which step one at a time. It has no public names.

The plugins for plain classes and for PettingZoo share it.

shards       the arrays of a batch, and the games of it that one process steps
environment  a `Host`, which says how to make shards, and a batch of its games
workers      the processes that step a slow game's shards
mirror       a compiled game whose rules play on copies of the objects, for searches
pictures     games that are seen as pixels, and frames that are resized, greyed and stacked
options      options as a command line gives them
"""

from functools import partial
from typing import Any

from arena import hookimpl

__all__: list[str] = []

PIXELS = "pixels:"


@hookimpl(tryfirst=True)  # the rest of the name may be one that another plugin would claim
def resolve_name(kind: str, name: str) -> Any:
    """Return a factory for `pixels:GAME`."""
    if kind != "environment" or not name.lower().startswith(PIXELS):
        return None
    from arena_hosting.pictures import pixel_game

    factory = partial(pixel_game, name[len(PIXELS) :])
    factory.__doc__ = pixel_game.__doc__
    return factory
