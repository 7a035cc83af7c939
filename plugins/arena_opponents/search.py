"""Bots that look ahead with the game's own rules."""

from typing import Annotated

from pydantic import Field

from arena import AlphaBeta, AnyGame, CounterfactualRegret, Policy, RolloutSearch


def mcts(
    game: AnyGame, *, simulations: int = 1000, exploration: Annotated[float, Field(ge=0)] = 1.4
) -> Policy:
    """Monte Carlo tree search with random rollouts, which proves won and lost lines.

    Where there are hidden cards it deals them anew for each simulation, so it cannot see them.
    `exploration` is UCT's constant for scores from -1 to 1.
    """
    return RolloutSearch(game, simulations, exploration)


def minimax(game: AnyGame, *, depth: int = 4) -> Policy:
    """Alpha-beta search, `depth` steps ahead, with the game's heuristic if it has one.

    It chooses at random among equals. It cannot play with hidden cards or simultaneous moves.
    """
    return AlphaBeta(game, depth)


def cfr(game: AnyGame, *, iterations: Annotated[int, Field(ge=1, le=1 << 30)] = 2000) -> Policy:
    """Solves a small game by CFR+ when it is loaded, and plays the result.

    With two seats and zero-sum scores, it nears an equilibrium: nobody beats it in the long run.
    """
    return CounterfactualRegret(game, iterations)
