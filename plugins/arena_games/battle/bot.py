"""The scripted soldier of `battle`."""

from typing import Any

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.battle.rules import (
    ATTACK,
    ENEMIES,
    ENEMIES_HITS,
    ENEMY_WAY,
    FRIENDS,
    OFFSETS,
    SIDE,
    SIGHT,
    STAY,
    WALLS,
)
from arena_games.scripted import ScriptedBot, noise_at


def scripted(game: AnyGame) -> Policy:
    """Attacks its weakest neighbour, or else makes for the nearest enemy, or the enemy's centre."""
    return ScriptedBot(play)


@rule
def goal_of(seen: Any) -> tuple[int, int]:
    """Return the offset of the nearest enemy in sight, or else of a spot towards the others."""
    across = down = 0
    for way in range(9):
        if seen.compass[ENEMY_WAY + way]:
            across, down = 2 * SIGHT * (way % 3 - 1), 2 * SIGHT * (way // 3 - 1)
    nearest = SIDE * SIDE
    for row in range(SIDE):
        for column in range(SIDE):
            gap = (row - SIGHT) ** 2 + (column - SIGHT) ** 2
            if seen.window[ENEMIES, row, column] and gap < nearest:
                across, down, nearest = column - SIGHT, row - SIGHT, gap
    return across, down


@Kernel
def play(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    view, best, weakest = observations[row].window, STAY, SIDE
    for action in range(ATTACK, len(OFFSETS)):
        hits = view[ENEMIES_HITS, SIGHT + OFFSETS[action, 1], SIGHT + OFFSETS[action, 0]]
        if 0 < hits < weakest:
            best, weakest = action, hits
    if best == STAY:
        across, down = goal_of(observations[row])
        nearest, first = 1 << 20, int(ATTACK * noise_at(noise[row], 0))  # which breaks ties
        for turn in range(first, first + ATTACK):
            x, y = OFFSETS[turn % ATTACK, 0], OFFSETS[turn % ATTACK, 1]
            taken = 0
            for plane in (WALLS, FRIENDS, ENEMIES):
                taken += view[plane, SIGHT + y, SIGHT + x]
            if not taken and (across - x) ** 2 + (down - y) ** 2 < nearest:
                best, nearest = turn % ATTACK, (across - x) ** 2 + (down - y) ** 2
    actions[row] = best
