"""A scripted collector of coins."""

import math
from typing import Literal, get_args

from arena import AnyGame, Array, Kernel, Policy
from arena_games.coin_game.rules import MOVES
from arena_games.scripts import Script, chance

Strategy = Literal["greedy", "tit_for_tat", "fair"]
GREEDY, TIT_FOR_TAT = 0, 1


def scripted(game: AnyGame, *, strategy: Strategy = "greedy") -> Policy:
    """Takes every coin; or the other's only after losing its own; or only its own."""
    return Script(collect, get_args(Strategy).index(strategy))


@Kernel
def collect(
    row: int, observations: Array, masks: Array, luck: Array, strategy: int, actions: Array
) -> None:
    seen, cells, place = observations[row], observations.shape[1] // 3, 0
    size = int(math.sqrt(cells) + 0.5)
    for feature in range(cells, 3 * cells):
        place = feature if seen[feature] else place
    wronged = strategy == TIT_FOR_TAT and seen[3 * cells + 1] == 1
    wanted, best = place < 2 * cells or strategy == GREEDY or wronged, -math.inf
    for move, (down, right) in enumerate(MOVES):
        rows, columns = (place % cells // size - down) % size, (place - right) % size
        distance = min(rows, size - rows) + min(columns, size - columns)
        worth = (-distance if wanted else min(distance, 1)) + chance(luck[row], move)
        if worth > best:
            actions[row], best = move, worth
