"""The bot that a game brings with it."""

import pkgutil
from typing import Any

from arena import AnyGame, ArenaError, Game, Policy, check_options


def scripted(game: AnyGame, **options: Any) -> Policy:
    """The game's own bot, whose options are on the game's page. Most have a `level`."""
    if not (isinstance(game, Game) and game.scripted):
        raise ArenaError(f"'{game.spec.name}' has no scripted bot. Try greedy or mcts.")
    source = game.scripted
    factory = pkgutil.resolve_name(source) if isinstance(source, str) else source
    policy: Policy = factory(game, **check_options("scripted", factory, options))
    return policy
