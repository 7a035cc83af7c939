"""The scripted bot of the coin game."""

import math
from typing import Literal, get_args

from arena import AnyGame, Array, Kernel, Policy
from arena_games.coin_game.rules import MOVES
from arena_games.scripted import ScriptedBot, noise_at

Strategy = Literal["greedy", "tit_for_tat", "fair"]
GREEDY, TIT_FOR_TAT = 0, 1


def scripted(game: AnyGame, *, strategy: Strategy = "greedy") -> Policy:
    """Walks to coins by one of three strategies.

    `greedy` takes every coin, and `fair` only its own. `tit_for_tat` takes the other's only after
    losing its own.
    """
    return ScriptedBot(collect, get_args(Strategy).index(strategy))


@Kernel
def collect(
    row: int, observations: Array, masks: Array, noise: Array, strategy: int, actions: Array
) -> None:
    observation, cells, coin = observations[row], observations.shape[1] // 3, 0
    size = int(math.sqrt(cells) + 0.5)
    for feature in range(cells, 3 * cells):
        coin = feature if observation[feature] else coin
    wronged = strategy == TIT_FOR_TAT and observation[3 * cells + 1] == 1
    wanted, best = coin < 2 * cells or strategy == GREEDY or wronged, -math.inf
    for move, (down, right) in enumerate(MOVES):
        rows, columns = (coin % cells // size - down) % size, (coin - right) % size
        distance = min(rows, size - rows) + min(columns, size - columns)
        score = (-distance if wanted else min(distance, 1)) + noise_at(noise[row], move)
        if score > best:
            actions[row], best = move, score
