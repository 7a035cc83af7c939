"""The scripted unit of `skirmish`, which plays as SMAX's heuristic enemy does."""

import math

from arena import AnyGame, Array, Kernel, Policy
from arena_games.scripted import ScriptedBot
from arena_games.skirmish.rules import (
    ACROSS,
    ATTACK,
    DISTANCE,
    HEADINGS,
    IS_ENEMY,
    IS_MY_TARGET,
    STOP,
    UP,
)


def scripted(game: AnyGame) -> Policy:
    """Keeps shooting at one enemy in range, at first the nearest. Otherwise it advances."""
    return ScriptedBot(play)


@Kernel
def play(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    entities, own, mask = observations[row].entities, observations[row].own, masks[row]
    across, up = 0.5 - own[ACROSS], 0.0 - own[UP]  # where the enemy starts
    target, nearest = -1, math.inf
    for other in range(len(mask) - ATTACK):
        it, in_range = entities[other], mask[ATTACK + other]
        rank = it[DISTANCE] - in_range * (2 + 2 * it[IS_MY_TARGET])
        if it[IS_ENEMY] and rank < nearest:
            target, nearest, across, up = other, rank, it[ACROSS], it[UP]
    if target >= 0 and mask[ATTACK + target]:
        actions[row] = ATTACK + target
        return
    best = -math.inf
    for heading in range(STOP):
        along = across * HEADINGS[heading, 0] + up * HEADINGS[heading, 1]
        if along > best:
            actions[row], best = heading, along
