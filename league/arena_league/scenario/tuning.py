"""A game with other values of its tunable options, as the stages of a curriculum play it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arena import AnyGame, ArenaError, Game, load_game
from arena.contracts.game import RULES, compiled
from arena.engine.linker import Linked
from arena.formats.snapshot import outline
from arena.plugins.options import normal_key, split_options

PURPOSE = "A curriculum's `options`"


def tuned(game: AnyGame, written: str, options: Mapping[str, Any]) -> AnyGame:
    """The game, which is `written` so, with options that `check_tunable` has passed."""
    if not options:
        return game
    return replace(compiled(game, PURPOSE), tunables=_loaded(written, options).tunables)


def check_tunable(game: AnyGame, written: str, options: Mapping[str, Any]) -> None:
    """Refuse options that would need other kernels or networks."""
    if options and _machinery(compiled(game, PURPOSE)) != _machinery(_loaded(written, options)):
        raise ArenaError(
            f"one of {sorted(options)} changes the game's rules, so it is not tunable."
        )


def _loaded(written: str, options: Mapping[str, Any]) -> Game:
    name, own = split_options(written)
    merged = {normal_key(key): value for key, value in own.items()} | dict(options)
    return compiled(load_game(name, **merged), PURPOSE)


def _machinery(game: Game) -> object:
    rules = [Linked(rule).fingerprint for part in RULES if (rule := getattr(game, part))]
    return rules, game.state, outline(game.spec)
