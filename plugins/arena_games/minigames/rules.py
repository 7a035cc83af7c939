"""The seven tasks. An action is a function, who is to carry it out, and its target entity."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from arena import (
    Array,
    Entities,
    Game,
    MultiDiscrete,
    Rng,
    Spec,
    State,
    named_parts,
    rivals,
    rule,
)
from arena_games.minigames import units as u
from arena_games.minigames.units import (
    ATTACK,
    BARRACKS,
    DEPOT,
    GATHER,
    MARINE,
    NOBODY,
    REFINERY,
    TRAIN_MARINE,
    TRAIN_WORKER,
    WAIT,
    WORKER,
    count,
    gap,
    is_enemy,
    is_own,
    scatter,
)


class Task(NamedTuple):
    """What sets a task apart, besides its units."""

    seconds: int
    capacity: int  # of units
    score_range: tuple[int, int]
    size: tuple[int, int] = 22, 16


TASKS = {
    "beacon": Task(120, 14, (0, 80)),
    "shards": Task(120, 22, (0, 300)),
    "zerglings": Task(180, 40, (-3, 100), (48, 36)),
    "roaches": Task(120, 32, (-100, 500)),
    "banelings": Task(120, 40, (-100, 800)),
    "mining": Task(300, 48, (0, 12_000)),
    "marines": Task(900, 32, (0, 200)),
}
BEACON, SHARDS, ZERGLINGS, ROACHES, BANELINGS, MINING, MARINES = range(len(TASKS))
BOUNTY = 0, 0, 1, 10, 5, 0, 0  # for a kill, by task

FUNCTIONS = "wait", "move", "attack", "gather", "depot", "barracks", "refinery", "worker", "marine"
EVERYONE, NEAREST = range(2)  # NEAREST is the one nearest to the target, of the idle if any are
WHO, POINTER = len(FUNCTIONS), len(FUNCTIONS) + 2  # where those parts start in the mask
PRICE = 0, 0, 0, 0, 100, 150, 75, 50, 50  # by function
BUILD_STEPS = 0, 0, 0, 0, 60, 130, 60, 34, 50
BASE_SUPPLY, DEPOT_SUPPLY, MAX_JOBS = 15, 8, 12

# An entity's features. Lengths are in units of SIGHT. KIND is followed by a flag for each kind.
IS_THERE, ACROSS, DOWN, TO_OWN, TO_IDLE, LIFE, CLAIMS, IS_ACTIVE = range(8)
KIND, ENTITY_FEATURES = IS_ACTIVE, IS_ACTIVE + u.SITE + 1
# The player's own features. JOBS starts a count for each function.
CLOCK, IDLE, MONEY, SUPPLY, BARRACKS_BUILT, JOBS = range(6)
OWN_FEATURES = JOBS + len(FUNCTIONS) - DEPOT


@rule
def start_wave(state: State, marines: int, rng: Rng) -> None:
    """Add what there is to collect or to defeat, with some marines to do it."""
    task = state.task
    for index in range(len(state.units) * (ROACHES <= task <= BANELINGS)):
        me = state.units[index]
        if me.kind == MARINE:  # the survivors are healed, and go back to their side
            me.x, me.health = 0.15 * state.width, u.HEALTH[MARINE]
    if task <= SHARDS:
        scatter(state, u.SHARD if task else u.BEACON, 20 if task else 1, 0.05, 0.95, rng)
    elif task == ZERGLINGS:
        scatter(state, u.ZERGLING, 25, 0.05, 0.95, rng)
    elif task == ROACHES:
        scatter(state, u.ROACH, 4, 0.8, 0.9, rng)
    else:
        scatter(state, u.ZERGLING, 6, 0.8, 0.9, rng)
        scatter(state, u.BANELING, 4, 0.8, 0.9, rng)
    left = 0.1 if task >= ROACHES else 0.45
    scatter(state, MARINE, marines, left, left + 0.1, rng)


@rule
def reset(state: State, rng: Rng) -> None:
    task, x, y = state.task, state.width / 2, state.height / 2
    for index in range(len(state.units)):
        state.units[index].target = NOBODY
    state.alert = 4 if task == ZERGLINGS else 7  # how near a marine may come to an enemy at rest
    if task >= MINING:
        state.minerals, patches = 50, 8 if task == MARINES else 20
        for patch in range(patches):
            angle = patch * math.pi / 10
            kind = u.GEYSER if patch % 5 == 4 and task == MINING else u.MINERALS
            u.add(state, kind, x + 7 * math.cos(angle), y + 6.5 * math.sin(angle))
        scatter(state, WORKER, 12, 0.4, 0.6, rng)
        return
    columns, rows = (4, 3) if task in (BEACON, ZERGLINGS) else (2, 2 * (task >= ROACHES))
    for site in range(columns * rows):  # places to go, where there is nothing else to point at
        u.add(
            state,
            u.SITE,
            2 * x * (site % columns + 0.5) / columns,
            2 * y * (site // columns + 0.5) / rows,
        )
    start_wave(state, 9 if task >= ROACHES else task + 1, rng)


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def is_seen(state: State, me: State) -> bool:
    """Return whether a unit is there, and not hidden by the fog of `zerglings`."""
    if state.task == ZERGLINGS and is_enemy(me.kind):
        return u.nearest(state, me, MARINE, MARINE, u.SIGHT) != NOBODY
    return bool(me.kind != u.NONE)


@rule
def jobs_of(state: State, function: int) -> int:
    found = 0
    for job in range(MAX_JOBS):
        found += state.jobs[job] == function
    return found


@rule
def free_supply(state: State) -> int:
    used = count(state, WORKER, WORKER) + state.made[TRAIN_MARINE]
    used += jobs_of(state, TRAIN_WORKER) + jobs_of(state, TRAIN_MARINE)
    return int(BASE_SUPPLY + DEPOT_SUPPLY * state.made[DEPOT] - used)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    task = state.task
    mask[WAIT] = mask[WHO + EVERYONE] = mask[WHO + NEAREST] = True
    mask[u.MOVE], mask[ATTACK] = task < MINING, ZERGLINGS <= task < MINING
    if task >= MINING:
        fed, made = free_supply(state) > 0, state.made
        mask[GATHER] = mask[DEPOT] = True
        mask[BARRACKS], mask[REFINERY] = task == MARINES and made[DEPOT] > 0, task == MINING
        mask[TRAIN_WORKER] = fed and not jobs_of(state, TRAIN_WORKER) and count(state, 0, 0) > 0
        mask[TRAIN_MARINE] = fed and jobs_of(state, TRAIN_MARINE) < made[BARRACKS]
        for function in range(DEPOT, len(FUNCTIONS)):
            mask[function] &= state.minerals >= PRICE[function] and jobs_of(state, WAIT) > 0
    for index in range(len(state.units)):
        me = state.units[index]
        mask[POINTER + index] = is_seen(state, me) and not is_own(me.kind)


@rule
def command(state: State, function: int, who: int, target: int) -> None:
    """Give an order to everyone, or to the unit that is best placed for it."""
    goal, chosen, best = state.units[target], NOBODY, math.inf
    if function == GATHER and goal.kind == u.GEYSER and goal.built != 2:
        return
    for index in range(len(state.units)):
        me = state.units[index]
        rank = gap(me, goal) + 1000 * (me.order != WAIT)
        if is_own(me.kind) and rank < best:
            chosen, best = index, rank
    for index in range(len(state.units)):
        if is_own(state.units[index].kind) and (who == EVERYONE or index == chosen):
            state.units[index].order, state.units[index].target = function, target


@rule
def start_job(state: State, function: int, target: int) -> None:
    goal = state.units[target]
    if function == REFINERY:
        if goal.kind != u.GEYSER or goal.built:
            return
        goal.built = 1  # and 2 once it is finished
    for job in range(MAX_JOBS):
        if state.jobs[job] == WAIT:
            state.jobs[job] = function
            state.job_steps[job] = BUILD_STEPS[function]
            state.job_targets[job] = target
            state.minerals -= PRICE[function]
            return


@rule
def work_on_jobs(state: State) -> int:
    """Return how many marines are finished."""
    before = state.made[TRAIN_MARINE]
    for job in range(MAX_JOBS):
        function = state.jobs[job]
        state.job_steps[job] -= function != WAIT
        if function != WAIT and not state.job_steps[job]:
            state.jobs[job] = WAIT
            state.made[function] += 1
            if function == REFINERY:
                state.units[state.job_targets[job]].built = 2
            if function == TRAIN_WORKER:
                u.add(state, WORKER, state.width / 2, state.height / 2 - 2)
    return int(state.made[TRAIN_MARINE] - before)


@rule
def clear_up(state: State) -> int:
    """Remove the fallen and what has been collected, and return what that earns."""
    earned = 0
    for index in range(len(state.units)):
        me = state.units[index]
        if me.kind == u.SITE:
            seen = u.nearest(state, me, MARINE, MARINE, u.SIGHT / 3) != NOBODY
            me.health = 0 if seen else min(me.health + 0.01, 1)
        elif u.BEACON <= me.kind <= u.SHARD:
            if u.nearest(state, me, MARINE, MARINE, u.TOUCH) != NOBODY:
                earned += 1
                u.remove(state, index)
        elif me.kind != u.NONE and me.health <= 0:
            earned += BOUNTY[state.task] if is_enemy(me.kind) else -1
            u.remove(state, index)
    return earned


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    function, who, target, task = actions[0, 0], actions[0, 1], actions[0, 2], state.task
    if function >= DEPOT:
        start_job(state, function, target)
    elif function != WAIT:
        command(state, function, who, target)
    mined = 0
    for index in range(len(state.units)):
        mined += u.act(state, index)
    rewards[0] = mined * (task == MINING) + work_on_jobs(state) + clear_up(state)
    state.score += rewards[0]
    if task < MINING and not count(state, u.ZERGLING, u.SHARD):
        start_wave(state, 5 if task == ROACHES else 4 if task == BANELINGS else 0, rng)
    state.played += 1
    return bool(state.played == state.steps or not count(state, MARINE, WORKER))


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0] = state.score


@rule
def observe(state: State, seat: int, out: Any) -> None:
    units, own = state.units, out.own
    x = y = 0.0
    army = max(count(state, MARINE, WORKER), 1)
    for index in range(len(units)):
        me = units[index]
        if is_own(me.kind):
            x, y = x + me.x / army, y + me.y / army
            own[IDLE] += (me.order == WAIT) / army
            if me.target != NOBODY and is_seen(state, units[me.target]):
                out.entities[me.target, CLAIMS] += 1 / army
    for index in range(len(units)):
        me, row = units[index], out.entities[index]
        if is_seen(state, me):
            to_own = to_idle = 3 * u.SIGHT
            for other in range(len(units)):
                if is_own(units[other].kind):
                    away = gap(me, units[other])
                    to_own = min(to_own, away)
                    to_idle = min(to_idle, away if units[other].order == WAIT else to_idle)
            row[IS_THERE], row[KIND + me.kind], row[LIFE] = 1, 1, me.health / u.HEALTH[me.kind]
            row[ACROSS], row[DOWN] = (me.x - x) / u.SIGHT, (me.y - y) / u.SIGHT
            row[TO_OWN], row[TO_IDLE] = to_own / u.SIGHT, to_idle / u.SIGHT
            row[IS_ACTIVE] = me.built / 2 if me.kind == u.GEYSER else me.order != WAIT
    own[CLOCK] = state.played / state.steps
    if state.task >= MINING:
        own[MONEY], own[SUPPLY] = min(state.minerals / 200, 3), min(free_supply(state) / 8, 3)
        own[BARRACKS_BUILT] = state.made[BARRACKS] / 4
        for function in range(DEPOT, len(FUNCTIONS)):
            own[JOBS + function - DEPOT] = jobs_of(state, function) / 4


def minigames(
    *,
    task: Literal[
        "beacon", "shards", "zerglings", "roaches", "banelings", "mining", "marines"
    ] = "beacon",
) -> Game:
    """One player commands units, twice a second, to score as much as it can in one `task`."""
    seconds, capacity, score_range, (width, height) = TASKS[task]
    return Game(
        spec=Spec(
            name="minigames",
            seats=rivals(1),
            observation=named_parts(entities=(capacity, ENTITY_FEATURES), own=OWN_FEATURES),
            entities=Entities(pointer=POINTER),
            actions=MultiDiscrete((len(FUNCTIONS), 2, capacity)),
            step_limit=2 * seconds,
            score_range=score_range,
            zero_sum=False,
            hidden_information=task == "zerglings",
            chance=True,
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("task", "width", "height", "steps", "played")),
                *((name, np.int64) for name in ("score", "minerals", "alert")),
                ("made", np.int64, (len(FUNCTIONS),)),
                *((name, np.int16, (MAX_JOBS,)) for name in ("jobs", "job_steps", "job_targets")),
                ("units", u.UNIT, (capacity,)),
            ]
        ),
        tunables={
            "task": list(TASKS).index(task),
            "width": width,
            "height": height,
            "steps": 2 * seconds,
        },
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=(*FUNCTIONS, "everyone", "nearest", *(f"#{n}" for n in range(capacity))),
        view="arena_games.minigames.view:Field",
        scripted="arena_games.minigames.bot:scripted",
    )
