"""Plain classes as games: `FILE.py:CLASS`, with no import of Arena in that file.

game          loads a class, and builds its spec from a survey
protocol      what a class must have, and how it is called
survey        the seeded random games from which all else is derived
moves         the table of actions
observations  how a view, or an object's fields, becomes numbers
hiding        whether a view hides anything
chance        gives `random` and `numpy.random` each game's own stream
freezing      copies of an object, as bytes
playing       the rules for searches, and the shard that steps a batch
"""

import os
from typing import Any

from arena import ArenaError, hookimpl

__all__: list[str] = []


@hookimpl(trylast=True)
def resolve_name(kind: str, name: str) -> Any:
    """Return a factory for `FILE.py:CLASS`."""
    if kind != "environment":
        return None
    if name.lower().endswith(".py") and os.path.isfile(name):
        raise ArenaError(f"Name the game's class too, as in {name}:MyGame.")
    file, _, attribute = name.rpartition(":")
    if not file.lower().endswith(".py"):
        return None
    from arena_classes.game import class_in, factory_of

    return factory_of(class_in(file, attribute))


@hookimpl
def _factory_of(cls: type) -> Any:
    from arena_classes.game import factory_of

    return factory_of(cls)
