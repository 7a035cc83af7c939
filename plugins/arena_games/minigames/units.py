"""The units of `minigames`: their kinds, and how they walk, fight and mine for half a second."""

import math

import numpy as np

from arena import Rng, State, rule, uniform

NONE, MARINE, WORKER, ZERGLING, BANELING, ROACH, BEACON, SHARD, MINERALS, GEYSER, SITE = range(11)
# By kind, up to ROACH. Speed and damage are for one step. A baneling's damage is its one blast.
HEALTH = np.array([1, 45, 45, 35, 30, 145, 1, 1, 1, 1, 1], float)
SPEED = np.array([0, 1.13, 1.41, 1.48, 1.25, 1.13])
DAMAGE = np.array([0, 3.5, 0, 3.6, 35, 4.0])
RANGE = np.array([0, 5, 0, 0.8, 0.8, 4])
SIGHT, BLAST, TOUCH = 9.0, 2.2, 1.0
MINING_STEPS, MINERAL_LOAD, GAS_LOAD = 6, 5, 4

WAIT, MOVE, ATTACK, GATHER, DEPOT, BARRACKS, REFINERY, TRAIN_WORKER, TRAIN_MARINE = range(9)
NOBODY = -1
UNIT = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "health")),  # a site's is how stale it is
        *((name, np.int8) for name in ("kind", "order", "target", "load", "busy", "built")),
    ]
)


@rule
def is_own(kind: int) -> bool:
    return MARINE <= kind <= WORKER


@rule
def is_enemy(kind: int) -> bool:
    return ZERGLING <= kind <= ROACH


@rule
def gap(first: State, second: State) -> float:
    return math.hypot(np.float64(first.x) - second.x, np.float64(first.y) - second.y)


@rule
def count(state: State, first: int, last: int) -> int:
    """Return how many units are of the kinds from `first` to `last`."""
    found = 0
    for index in range(len(state.units)):
        found += first <= state.units[index].kind <= last
    return found


@rule
def nearest(state: State, me: State, first: int, last: int, within: float) -> int:
    """Return the nearest unit of the kinds from `first` to `last`, or NOBODY."""
    best = NOBODY
    for index in range(len(state.units)):
        if first <= state.units[index].kind <= last and gap(me, state.units[index]) <= within:
            best, within = index, gap(me, state.units[index])
    return best


@rule
def add(state: State, kind: int, x: float, y: float) -> None:
    """Add a unit in the first free place, if there is one."""
    for index in range(len(state.units)):
        me = state.units[index]
        if me.kind == NONE:
            me.kind, me.x, me.y, me.health = kind, x, y, HEALTH[kind]
            me.order, me.target, me.load, me.busy, me.built = WAIT, NOBODY, 0, 0, 0
            return


@rule
def scatter(state: State, kind: int, units: int, left: float, right: float, rng: Rng) -> None:
    """Add some units at random, between two shares of the field's width."""
    for _ in range(units):
        x = state.width * (left + (right - left) * uniform(rng))
        add(state, kind, x, state.height * (0.1 + 0.8 * uniform(rng)))


@rule
def remove(state: State, index: int) -> None:
    state.units[index].kind = NONE
    for other in range(len(state.units)):
        if state.units[other].target == index:
            state.units[other].order, state.units[other].target = WAIT, NOBODY


@rule
def walk(me: State, x: float, y: float, stop: float) -> bool:
    """Take a step towards a point, and return whether the unit is then within `stop` of it."""
    across, down = x - np.float64(me.x), y - np.float64(me.y)
    left = math.hypot(across, down)
    if left > stop:
        share = min(SPEED[me.kind], left - stop + 0.01) / left
        me.x, me.y = me.x + share * across, me.y + share * down
    return bool(left - SPEED[me.kind] < stop)


@rule
def fight(state: State, index: int, target: int) -> None:
    """Hit the target if it is in range, and otherwise close in."""
    me, it = state.units[index], state.units[target]
    if gap(me, it) > RANGE[me.kind]:
        walk(me, it.x, it.y, RANGE[me.kind])
    elif me.kind != BANELING:
        it.health -= DAMAGE[me.kind]
    else:
        me.health = 0
        for other in range(len(state.units)):
            if state.units[other].kind == MARINE and gap(me, state.units[other]) < BLAST:
                state.units[other].health -= DAMAGE[BANELING]


@rule
def mine(state: State, me: State) -> int:
    """Go on with a worker's round trip, and return what it has just brought to the base."""
    patch, load = state.units[me.target], me.load
    if me.busy:
        me.busy -= 1
    elif load:
        if walk(me, state.width / 2, state.height / 2, 2.0):
            me.load = 0
            state.minerals += load * (load == MINERAL_LOAD)
            return int(load)
    elif walk(me, patch.x, patch.y, TOUCH) and not patch.busy:  # one at a time
        me.busy = patch.busy = MINING_STEPS
        me.load = MINERAL_LOAD if patch.kind == MINERALS else GAS_LOAD
    return 0


@rule
def act(state: State, index: int) -> int:
    """Let one unit follow its order, or an enemy its instinct. Return what it has mined."""
    me = state.units[index]
    if is_enemy(me.kind):
        me.busy |= me.health < HEALTH[me.kind]  # once it is alert, it stays so
        prey = nearest(state, me, MARINE, MARINE, math.inf if me.busy else float(state.alert))
        if prey != NOBODY:
            me.busy = 1
            fight(state, index, prey)
    elif not is_own(me.kind):
        me.busy = max(me.busy - 1, 0)
    elif me.order == GATHER:
        return mine(state, me)
    else:
        prey, goal = NOBODY, state.units[max(me.target, 0)]
        if me.kind == MARINE and me.order != MOVE:
            aimed = me.order == ATTACK and is_enemy(goal.kind)
            prey = me.target if aimed else nearest(state, me, ZERGLING, ROACH, RANGE[MARINE])
        if prey != NOBODY:
            fight(state, index, prey)
        elif me.order != WAIT and walk(me, goal.x, goal.y, TOUCH / 2):
            me.order, me.target = WAIT, NOBODY
    return 0
