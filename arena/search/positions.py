"""Positions: games outside any environment, which a search copies and plays on in a kernel."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, Rng, rule
from arena.contracts.policy import Request
from arena.engine.environment import CompiledEnvironment
from arena.engine.layout import Record, on_words, state_dtype, state_words
from arena.errors import ArenaError


def position_dtype(game: Game) -> np.dtype[Any]:
    """Return the record of a position: a state, and the arrays that its rules take and fill."""
    seats = len(game.spec.seats)
    return on_words(
        {
            "game": state_dtype(game),
            "steps": np.int64,
            "actions": (np.int64, (seats,)),
            "rewards": (np.float32, (seats,)),
            "scores": (np.float32, (seats,)),
            "mask": (np.uint8, (game.spec.actions.count,)),
        }
    )


class PositionRules(NamedTuple):
    """The compiled functions with which a search handles positions."""

    copy: Callable[[Record, Record], None]
    """(target, source): copy a position. The source may also be an environment's slot."""
    first_to_act: Callable[[Record], int]
    """(position): return the first seat that acts."""
    fill_mask: Callable[[Record, int], None]
    """(position, seat): fill its `mask` with ones and zeros."""
    play: Callable[[Record, Rng], bool]
    """(position, rng): play its `actions`. If that ends the game, fill its `scores`."""


@lru_cache(maxsize=32)
def position_rules(game: Game) -> PositionRules:
    """Build the functions on positions for one game."""
    acts, legal, step, outcome = game.acts, game.legal, game.step, game.outcome
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    words, step_limit = state_words(game), game.spec.step_limit

    @rule
    def copy(target: Record, source: Record) -> None:
        target.steps = source.steps
        for word in range(words):
            target.game.words[word] = source.game.words[word]

    @rule
    def first_to_act(position: Record) -> int:
        first = 0
        for seat in range(seats - 1, -1, -1):
            first = seat if acts(position.game.state, seat) else first
        return first

    @rule
    def fill_mask(position: Record, seat: int) -> None:
        for action in range(action_count):
            position.mask[action] = 0
        legal(position.game.state, seat, position.mask)
        for action in range(action_count):
            position.mask[action] = position.mask[action] != 0

    @rule
    def play(position: Record, rng: Rng) -> bool:
        for seat in range(seats):
            position.rewards[seat] = 0
        position.steps += 1
        over = step(position.game.state, position.actions, position.rewards, rng)
        if over or position.steps >= step_limit:
            for seat in range(seats):
                position.scores[seat] = 0
            outcome(position.game.state, position.scores)
            return True
        return False

    return PositionRules(copy, first_to_act, fill_mask, play)


def slots_of(request: Request) -> Array:
    """Return the records [rows] of the games that a search starts from."""
    if not isinstance(request.simulator, CompiledEnvironment):
        raise ArenaError("A player that searches needs a copy of a compiled game to search in.")
    return request.simulator.records
