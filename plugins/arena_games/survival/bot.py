"""The scripted forager of `survival`."""

import math

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.scripted import ScriptedBot, noise_at
from arena_games.survival import rules
from arena_games.survival.rules import FOREST_WAY, OUT_OF_SIGHT, REACH, SIGHT, STEPS, WATER_WAY


def scripted(game: AnyGame) -> Policy:
    """Makes for forest or water, whichever it will lack first, and hits the nearest rival."""
    return ScriptedBot(play, parts=2)


@rule
def style_for(entities: Array) -> int:
    """Return the hardest attack that reaches a rival."""
    style = len(REACH) - 1
    for row in range(len(entities)):
        it = entities[row]
        if it[rules.IS_RIVAL] and not it[rules.IS_IMMUNE]:
            style = min(style, max(abs(it[rules.ACROSS]), abs(it[rules.DOWN]), 1) - 1)
    return style


@Kernel
def play(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    own, tiles = observations[row].own, observations[row].tiles
    forest_gap, water_gap = own[rules.FOREST_GAP], own[rules.WATER_GAP]
    thirsty = own[rules.DRINK] - water_gap < own[rules.FOOD] - forest_gap
    if (water_gap if thirsty else forest_gap) == OUT_OF_SIGHT:
        thirsty = not thirsty
    ways, best = WATER_WAY if thirsty else FOREST_WAY, -math.inf
    for move in range(len(STEPS)):
        x, y = SIGHT + STEPS[move, 0], SIGHT + STEPS[move, 1]
        # Noise takes it round obstacles, and it keeps away from the rim's lava.
        worth = own[ways + move] + 1.2 * noise_at(noise[row], move)
        worth -= 0.3 * tiles[3, SIGHT + 3 * STEPS[move, 0], SIGHT + 3 * STEPS[move, 1]]
        if not move:
            worth = 3.0 if thirsty and water_gap == 1 else -1.0
        if worth > best and not (tiles[1, y, x] or tiles[2, y, x] or tiles[3, y, x]):
            actions[row, 0], best = move, worth
    actions[row, 1] = style_for(observations[row].entities)
