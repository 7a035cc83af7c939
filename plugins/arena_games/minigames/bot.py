"""The scripted player of `minigames`, for all seven tasks."""

import math

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.minigames import rules as r
from arena_games.minigames import units as u
from arena_games.minigames.rules import CLAIMS, IS_ACTIVE, KIND, LIFE, POINTER, TO_IDLE, TO_OWN
from arena_games.scripted import ScriptedBot


def scripted(game: AnyGame) -> Policy:
    """Splits its marines to collect, focuses their fire, and keeps its base busy."""
    return ScriptedBot(play, parts=3)


@rule
def cost_of(it: Array) -> float:
    """Return how little an entity is worth aiming at."""
    if it[KIND + u.SITE]:
        return float(20 + it[TO_OWN] - 4 * it[LIFE] - it[CLAIMS])
    if it[KIND + u.ZERGLING] or it[KIND + u.BANELING] or it[KIND + u.ROACH]:
        return float(it[TO_OWN] + 0.5 * it[LIFE] - 0.3 * it[KIND + u.BANELING])
    if it[KIND + u.GEYSER] and it[IS_ACTIVE] < 1:
        return 30.0
    return float(0.3 * it[TO_IDLE] + 10 * it[CLAIMS])


@rule
def what_to_build(own: Array, mask: Array) -> int:
    for function in (u.TRAIN_MARINE, u.TRAIN_WORKER):
        if mask[function]:
            return function
    coming = own[r.JOBS] * 4  # depots, each of which adds 1 to SUPPLY
    if mask[u.DEPOT] and own[r.SUPPLY] + coming < 0.4 + own[r.BARRACKS_BUILT]:
        return u.DEPOT
    if mask[u.BARRACKS] and own[r.BARRACKS_BUILT] + own[r.JOBS + 1] < 1.5:
        return u.BARRACKS
    return u.REFINERY if mask[u.REFINERY] and own[r.MONEY] > 1 else u.WAIT


@Kernel
def play(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    entities, own, mask = observations[row].entities, observations[row].own, masks[row]
    function, who = u.ATTACK, r.EVERYONE
    if not mask[u.ATTACK]:
        function, who = u.GATHER if mask[u.GATHER] else u.MOVE, r.NEAREST
        if not own[r.IDLE]:
            function = what_to_build(own, mask)
    best = math.inf
    for index in range(len(entities)):
        it = entities[index]
        cost = it[IS_ACTIVE] - it[KIND + u.GEYSER] if function == u.REFINERY else cost_of(it)
        if mask[POINTER + index] and cost < best:
            actions[row, 2], best = index, cost
    actions[row, 0], actions[row, 1] = function, who
