"""Fixed bots that play any game: random, greedy, the game's own script, and three searches."""

import pkgutil
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import arena  # the searches are named through it, so that each is imported only when used
from arena import (
    AnyGame,
    ArenaError,
    Array,
    Decision,
    Default,
    Device,
    Discrete,
    Environment,
    Game,
    Policy,
    Request,
    check_options,
    child_keys,
    sample,
    sample_uniform,
)

DEFAULT_SIMULATIONS, DEFAULT_DEPTH = Default(1000), Default(4)


class Random(Policy):
    """Plays each legal action with equal chance. Every rating is measured from it."""

    tensors = True

    def __init__(self, game: AnyGame) -> None:
        self._actions = game.spec.actions

    def act(self, request: Request) -> Decision:
        action = sample_uniform(self._actions, request.mask, request.key)
        if not isinstance(self._actions, Discrete):
            return Decision(action=action)
        legal = Device.of(action).packed(request.mask, np.float32)
        probs = legal / legal.sum(axis=1, keepdims=True)
        return Decision(action=action, probabilities=probs)


class Greedy(Policy):
    """Wins at once if it can. Otherwise avoids losing at once or to the next move.

    It chooses at random among equals. What it cannot see or foresee (cards, dice, simultaneous
    moves) it guesses once.
    """

    searches = True

    def __init__(self, game: AnyGame) -> None:
        self._team_of = np.array(game.spec.team_of_seat)

    def act(self, request: Request) -> Decision:
        assert request.simulator is not None
        rows, actions = np.nonzero(request.mask)
        seats, keys = request.seat[rows], child_keys(request.key[rows], 1)
        moved = _play(request.simulator, rows, seats, actions, keys)
        values = self._results(moved, seats)  # [moves]

        rivals = moved.acting & (self._team_of != self._team_of[seats, None])
        moves, repliers, replies = np.nonzero(moved.masks & rivals[..., None])
        if len(moves):
            answered = _play(moved, moves, repliers, replies, child_keys(keys[moves], 1))
            values[moves[self._results(answered, seats[moves]) < 0]] = -1

        by_action = np.full(request.mask.shape, -np.inf, np.float32)
        by_action[rows, actions] = values
        best = by_action == by_action.max(axis=1, keepdims=True)
        drawn = sample(np.zeros_like(by_action), best, request.key)
        return Decision(action=drawn.action, probabilities=drawn.probabilities)

    def _results(self, games: Environment, seats: Array) -> Array:
        """Return [games]: 1 where the seat has just won, -1 where it has lost, and otherwise 0."""
        friends = self._team_of == self._team_of[seats, None]  # [games, seats]
        own = np.where(friends, games.outcomes, -np.inf).max(axis=1)
        others = np.where(friends, -np.inf, games.outcomes).max(axis=1)
        results: Array = np.sign(own - others) * games.over
        return results


def _play(
    games: Environment, slots: Array, seats: Array, actions: Array, keys: Array
) -> Environment:
    """Return copies of the games in `slots` after one action each. Others act at random."""
    copies = games.fork(slots, keys)
    joint = np.zeros(copies.acting.shape, np.int64)
    if games.spec.simultaneous:
        slot, seat = np.nonzero(copies.acting)
        masks = copies.masks[slot, seat]
        guesses = sample(np.zeros(masks.shape), masks, child_keys(~keys[slot], seat))
        joint[slot, seat] = guesses.action
    joint[np.arange(len(slots)), seats] = actions
    copies.step(joint)
    return copies


def scripted(game: AnyGame, **options: Any) -> Policy:
    """Plays as the game's own bot, whose options are on the game's page. Most have a `level`."""
    if not (isinstance(game, Game) and game.scripted):
        raise ArenaError(f"'{game.spec.name}' has no scripted bot. Try greedy or mcts.")
    source = game.scripted
    factory = pkgutil.resolve_name(source) if isinstance(source, str) else source
    policy: Policy = factory(game, **check_options("scripted", factory, options))
    return policy


def mcts(
    game: AnyGame,
    *,
    simulations: int = DEFAULT_SIMULATIONS,
    exploration: Annotated[float, Field(ge=0)] = 1.4,
    seconds: float | None = None,
    discount: float | None = None,
    samples: int | None = None,
) -> Policy:
    """Monte Carlo tree search (UCT) with random rollouts, which proves wins and losses.

    Where there are hidden cards it deals them anew for each simulation, so it cannot see them.
    `exploration` is UCT's constant for scores from -1 to 1. With `seconds` it searches for that
    long a move, and stops at `simulations` only if that is given too. With a `discount` it
    maximises the discounted sum of the rewards, instead of the final score. With `samples`, a node
    keeps only that many random draws of its legal actions.
    """
    return arena.RolloutSearch(
        game, simulations, exploration, seconds=seconds, discount=discount, samples=samples
    )


def minimax(game: AnyGame, *, depth: int = DEFAULT_DEPTH, seconds: float | None = None) -> Policy:
    """Alpha-beta search, `depth` steps ahead, with the game's heuristic if it has one.

    It chooses at random among equals. It cannot play with hidden cards or simultaneous moves.
    With `seconds` it deepens for that long a move, and stops at `depth` only if that is given too.
    """
    return arena.AlphaBeta(game, depth, seconds=seconds)


def cfr(game: AnyGame, *, iterations: Annotated[int, Field(ge=1, le=1 << 30)] = 2000) -> Policy:
    """Solves a small game by CFR+ when it is loaded, and plays the result.

    With two seats and zero-sum scores, it nears an equilibrium: nobody beats it in the long run.
    """
    return arena.CounterfactualRegret(game, iterations)
