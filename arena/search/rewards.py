"""Searching for the sum of a game's step rewards, instead of for its final scores.

A value is then the return still to come, `reward + discount * next value`. Each simulation plays
its path anew, so an edge's reward is the one that it paid this time, and its value is their mean.
Returns have no known bounds, so a node is proven only once all its edges are.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, rule
from arena.engine.environment import make_env
from arena.engine.game_kernels import writes_nothing
from arena.engine.layout import Record
from arena.engine.sampling import random_step
from arena.errors import ArenaError, type_checked
from arena.search.positions import position_rules

GAMES, MAX_STEPS = 16, 1000  # of random play


@type_checked
def reward_kind(game: Game) -> Literal["final", "summed", "unscored", "shaped"]:
    """Return how a game's rewards relate to its scores, as a few seeded random games show it.

    They are `final` if none is paid before the last step. Otherwise they are `summed` if they add
    up to the scores, `unscored` if the scores never differ, and else `shaped`.
    """
    return _reward_kind(game)


@lru_cache(maxsize=32)
def _reward_kind(game: Game) -> Literal["final", "summed", "unscored", "shaped"]:
    env, early = make_env(game, GAMES), False
    env.reset(0, numbers=np.arange(GAMES))
    returns = np.zeros(env.acting.shape)
    while env.acting.any() and env.steps.max() < MAX_STEPS:
        env.step(random_step(env))
        returns += env.rewards
        early |= bool(env.rewards[~env.over].any())
    ended = ~env.acting.any(axis=1)
    if not (early and ended.any()):
        return "shaped" if early else "final"
    if np.allclose(returns[ended], env.outcomes[ended], atol=1e-3):
        return "summed"
    return "shaped" if np.ptp(env.outcomes[ended]) else "unscored"


def check_discount(discount: float) -> None:
    """Refuse a discount that is no share."""
    if not 0 <= discount <= 1:
        raise ArenaError(f"A `discount` is from 0 to 1, not {discount:g}.")


class Objective(NamedTuple):
    """What a search maximises: the parts of it that differ between scores and returns."""

    worst: float  # the bounds of a value
    best: float
    play: Callable[[Record, Record], bool]
    """(position, header): play its `actions`. If that ends the game, `scores` is its value."""
    note_step: Callable[[Record, Record, bool], None]
    """(node, header, stepped): keep what the game paid after the node's choice, if it stepped."""
    step_back: Callable[[Record, Array], None]
    """(node, values): turn the values [seats] after the node's choice into those of the choice."""


@lru_cache(maxsize=32)
def objective_of(game: Game, rewards: bool) -> Objective:
    """Build the objective of a search for returns or, without `rewards`, for final scores."""
    return _returns(game) if rewards else _final_scores(game)


def _final_scores(game: Game) -> Objective:
    play = position_rules(game).play

    @rule
    def play_for_scores(position: Record, header: Record) -> bool:
        return play(position, header.rng)

    @rule
    def note_nothing(node: Record, header: Record, stepped: bool) -> None:
        pass

    @rule
    def keep_values(node: Record, values: Array) -> None:
        pass

    worst, best = map(float, game.spec.score_range)
    return Objective(worst, best, play_for_scores, note_nothing, keep_values)


def _returns(game: Game) -> Objective:
    play, terms = position_rules(game).play, game.terms or writes_nothing
    seats, term_count = len(game.spec.seats), len(game.spec.reward_terms)

    @rule
    def weighted_terms(position: Record, header: Record, seat: int) -> float:
        total = 0.0
        for term in range(term_count):
            header.totals[term] = 0
        terms(position.game.state, seat, header.totals)
        for term in range(term_count):
            total += header.config.term_weights[term] * header.totals[term]
        return total

    @rule
    def play_for_returns(position: Record, header: Record) -> bool:
        for seat in range(seats):
            header.shaped[seat] = weighted_terms(position, header, seat)
        over = play(position, header.rng)
        for seat in range(seats):
            position.rewards[seat] += weighted_terms(position, header, seat) - header.shaped[seat]
            position.scores[seat] = 0
        return over

    @rule
    def note_step(node: Record, header: Record, stepped: bool) -> None:
        node.discount = header.config.discount if stepped else 1
        for seat in range(seats):
            node.rewards[seat] = header.current.rewards[seat] if stepped else 0

    @rule
    def step_back(node: Record, values: Array) -> None:
        for seat in range(seats):
            values[seat] = node.rewards[seat] + node.discount * values[seat]

    return Objective(-math.inf, math.inf, play_for_returns, note_step, step_back)
