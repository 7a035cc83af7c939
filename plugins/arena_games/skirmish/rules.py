"""SMAX's squad fights. Each unit is a seat, and the second team sees the field turned round."""

import math
import re
from typing import Any

import numpy as np

from arena import (
    ArenaError,
    Array,
    Discrete,
    Entities,
    Game,
    Rng,
    Seat,
    Spec,
    State,
    named_parts,
    rule,
    uniform,
)

WIDTH, TICKS, TICK, STEPS, MAX_UNITS = 32.0, 8, 1 / 16, 100, 32
KINDS = "msz"  # marine, stalker and zealot. Each table below is in this order
HEALTH, DAMAGE, RANGE, SIGHT, SPEED, COOLDOWN, RADIUS = np.array(
    [
        (45, 9, 5, 9, 3.15, 0.61, 0.375),
        (160, 13, 6, 10, 4.13, 1.87, 0.625),
        (150, 8, 2, 9, 3.15, 0.86, 0.5),
    ]
).T.copy()

STOP, ATTACK = 4, 5  # ATTACK + k aims at the enemy in row k of the observation
HEADINGS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (0, 0)])  # north is towards a higher y
NOBODY = -1

# An entity's features. Offsets are in units of the observer's sight. KIND is the first of three.
LIFE, ACROSS, UP, GOES_ACROSS, GOES_UP, AIMS_AT_ME, RELOAD, KIND = range(8)
IS_ENEMY, DISTANCE, IS_MY_TARGET, ENTITY_FEATURES = range(KIND + 3, KIND + 7)
# A unit's own. LIFE, ACROSS, UP, RELOAD and KIND are as above, from the middle of the field.
CLOCK, IS_READY, IS_LEADER, OWN_FEATURES = 3, 4, 5, 10
STATE_FEATURES = 12  # for each unit

# Each unit's running totals, as SMAX's reward measures damage; and then two of the position.
TERMS = "damage", "finishing", "health", "nearness"

UNIT = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "health", "reload", "damage", "finishing")),
        *((name, np.int64) for name in ("heading", "target")),
    ]
)


@rule
def team_of(state: State, seat: int) -> int:
    return int(seat >= state.split)


@rule
def alive(state: State, seat: int) -> bool:
    return bool(state.units[seat].health > 0)


@rule
def enemy_count(state: State, seat: int) -> int:
    return int(state.split if seat >= state.split else len(state.units) - state.split)


@rule
def listed(state: State, seat: int, row: int) -> int:
    """Return the seat in a row of this seat's entities: its enemies first, and then its friends."""
    enemies, second = enemy_count(state, seat), seat >= state.split
    if row < enemies:
        return int(row if second else state.split + row)
    friend = row - enemies + (state.split if second else 0)
    return int(friend + (friend >= seat))


@rule
def distance(state: State, seat: int, other: int) -> float:
    me, it = state.units[seat], state.units[other]
    return math.sqrt((me.x - it.x) ** 2 + (me.y - it.y) ** 2)


@rule
def push_apart(state: State) -> None:
    """Move each two living units that overlap apart, by half of the overlap each."""
    units, pushes = state.units, state.pushes
    for seat in range(len(units)):
        pushes[seat, 0] = pushes[seat, 1] = 0
        for other in range(seat):
            across, up = units[seat].x - units[other].x, units[seat].y - units[other].y
            reach = RADIUS[state.kinds[seat]] + RADIUS[state.kinds[other]]
            touch = across * across + up * up < reach * reach
            if touch and alive(state, seat) and alive(state, other):
                share = (reach / (math.sqrt(across * across + up * up) + 1e-6) - 1) / 2
                pushes[seat, 0] += share * across
                pushes[seat, 1] += share * up
                pushes[other, 0] -= share * across
                pushes[other, 1] -= share * up
    for seat in range(len(units)):
        units[seat].x += pushes[seat, 0]
        units[seat].y += pushes[seat, 1]


@rule
def reset(state: State, rng: Rng) -> None:
    for seat in range(len(state.units)):
        me = state.units[seat]
        me.x = WIDTH * (1 + 2 * team_of(state, seat)) / 4 + 4 * uniform(rng) - 2
        me.y = WIDTH / 2 + 4 * uniform(rng) - 2
        me.health, me.heading, me.target = HEALTH[state.kinds[seat]], STOP, NOBODY
    push_apart(state)


@rule
def can_reach(state: State, seat: int, other: int) -> bool:
    return alive(state, other) and bool(distance(state, seat, other) < RANGE[state.kinds[seat]])


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for action in range(ATTACK):
        mask[action] = True
    for row in range(enemy_count(state, seat)):
        mask[ATTACK + row] = can_reach(state, seat, listed(state, seat, row))


@rule
def tick(state: State, rng: Rng) -> None:
    """Play a sixteenth of a second. All shots are fired before any lands, so both sides can die."""
    units, wounds = state.units, state.wounds
    for seat in range(len(units)):
        wounds[seat] = 0
    for seat in range(len(units)):
        me, kind = units[seat], state.kinds[seat]
        ready = me.reload <= 0 and me.target != NOBODY and me.health > 0
        if ready and can_reach(state, seat, me.target):
            whole = HEALTH[state.kinds[me.target]]
            wounds[me.target] += DAMAGE[kind]
            me.damage += DAMAGE[kind] / whole
            me.finishing += DAMAGE[kind] / whole * (1 - units[me.target].health / whole)
            me.reload = COOLDOWN[kind] + TICK * (3 * uniform(rng) - 1)
        else:
            me.reload -= TICK
    for seat in range(len(units)):
        me = units[seat]
        if me.health > 0:
            stride = SPEED[state.kinds[seat]] * TICK * (1 - 2 * team_of(state, seat))
            me.x = min(max(me.x + stride * HEADINGS[me.heading, 0], 0.0), WIDTH)
            me.y = min(max(me.y + stride * HEADINGS[me.heading, 1], 0.0), WIDTH)
            at_wall = min(me.x, me.y) <= 0 or max(me.x, me.y) >= WIDTH
            me.health = 0 if at_wall else max(me.health - wounds[seat], 0.0)
    push_apart(state)


@rule
def strength(state: State, team: int) -> float:
    """Return the mean share of their health that a team's units have left."""
    first, end = (state.split, len(state.units)) if team else (0, state.split)
    total = 0.0
    for seat in range(first, end):
        total += state.units[seat].health / HEALTH[state.kinds[seat]]
    return float(total / (end - first))


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    before = strength(state, 0), strength(state, 1)
    for seat in range(len(state.units)):
        me, action = state.units[seat], actions[seat] if alive(state, seat) else STOP
        me.heading = min(action, STOP)
        me.target = listed(state, seat, action - ATTACK) if action >= ATTACK else NOBODY
    for _ in range(TICKS):
        tick(state, rng)
    after = strength(state, 0), strength(state, 1)
    for seat in range(len(state.units)):  # the fallen are paid too
        team = team_of(state, seat)
        won = after[1 - team] == 0 and after[team] > 0
        rewards[seat] = before[1 - team] - after[1 - team] + won
    state.played += 1
    return bool(after[0] == 0 or after[1] == 0 or state.played == STEPS)


@rule
def outcome(state: State, scores: Array) -> None:
    lead = int(strength(state, 1) == 0) - int(strength(state, 0) == 0)
    for seat in range(len(scores)):
        scores[seat] = lead * (1 - 2 * team_of(state, seat))


@rule
def describe(state: State, seat: int, side: int, out: Array) -> None:
    """Write a living unit's health, place, reload and kind, for a team whose `side` is 1 or -1."""
    me, kind = state.units[seat], state.kinds[seat]
    out[LIFE], out[RELOAD], out[KIND + kind] = me.health / HEALTH[kind], max(me.reload, 0.0), 1
    out[ACROSS], out[UP] = side * (2 * me.x / WIDTH - 1), side * (2 * me.y / WIDTH - 1)


@rule
def observe(state: State, seat: int, out: Any) -> None:
    if not alive(state, seat):
        return
    me, team, sight = state.units[seat], team_of(state, seat), SIGHT[state.kinds[seat]]
    side, leads = 1 - 2 * team, True
    for row in range(len(state.units) - 1):
        other = listed(state, seat, row)
        it, own = state.units[other], out.entities[row]
        gap, is_enemy = distance(state, seat, other), team_of(state, other) != team
        leads &= is_enemy or other > seat or it.health == 0
        if it.health > 0 and gap < sight:
            describe(state, other, side, own)
            own[ACROSS], own[UP] = side * (it.x - me.x) / sight, side * (it.y - me.y) / sight
            own[GOES_ACROSS] = HEADINGS[it.heading, 0] * (1 - 2 * is_enemy)
            own[GOES_UP] = HEADINGS[it.heading, 1] * (1 - 2 * is_enemy)
            own[AIMS_AT_ME], own[IS_MY_TARGET] = it.target == seat, me.target == other
            own[IS_ENEMY], own[DISTANCE] = is_enemy, gap / sight
    describe(state, seat, side, out.own)
    out.own[CLOCK], out.own[IS_LEADER] = state.played / STEPS, leads
    out.own[IS_READY] = me.reload < TICKS * TICK


@rule
def global_state(state: State, seat: int, out: Array) -> None:
    """Describe every unit, from the seat's own team on."""
    team, count = team_of(state, seat), len(state.units)
    for place in range(count):
        other, own = (place + team * state.split) % count, out[STATE_FEATURES * place :]
        if alive(state, other):
            describe(state, other, 1 - 2 * team, own)
            own[CLOCK], own[IS_ENEMY] = state.played / STEPS, team_of(state, other) != team


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    me, kind, nearest = state.units[seat], state.kinds[seat], math.inf
    for row in range(enemy_count(state, seat)):
        if alive(state, listed(state, seat, row)):
            nearest = min(nearest, distance(state, seat, listed(state, seat, row)))
    totals[0], totals[1], totals[2] = me.damage, me.finishing, me.health / HEALTH[kind]
    totals[3] = -nearest / SIGHT[kind] if nearest < math.inf else 0


def squads_of(name: str) -> list[list[int]]:
    """Return each team's kinds of unit, from a map's name."""
    sides = name.strip().lower().split("_vs_")
    if len(sides) > 2 or not all(re.fullmatch(r"([1-9]\d?[msz]){1,3}", side) for side in sides):
        raise ArenaError(
            f"There is no map '{name:.40}'. A map counts marines, stalkers and zealots, as in 3m, "
            "2s3z or 5m_vs_6m."
        )
    squads = [
        [KINDS.index(kind) for n, kind in re.findall(r"(\d+)(\D)", side) for _ in range(int(n))]
        for side in (sides[0], sides[-1])
    ]
    if max(map(len, squads)) > MAX_UNITS:
        raise ArenaError(f"A squad has up to {MAX_UNITS} units, and '{name}' has more.")
    return squads


def skirmish(*, map: str = "3m") -> Game:
    """A squad wins by destroying the other within 100 steps. Walls kill.

    A `map` counts each squad's marines, stalkers and zealots, as in 3m, 2s3z or 5m_vs_6m.
    """
    first, second = squads_of(map)
    count, targets = len(first) + len(second), max(len(first), len(second))
    attacks = [f"attack_{row + 1}" for row in range(targets)]
    return Game(
        spec=Spec(
            name="skirmish",
            seats=(Seat(0),) * len(first) + (Seat(1),) * len(second),
            observation=named_parts(entities=(count - 1, ENTITY_FEATURES), own=OWN_FEATURES),
            entities=Entities(pointer=ATTACK),
            actions=Discrete(ATTACK + targets),
            step_limit=STEPS,
            simultaneous=True,
            hidden_information=True,
            chance=True,
            reward_terms=TERMS,
            global_features=STATE_FEATURES * count,
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("split", "played")),  # the second team's first seat
                ("kinds", np.int64, (count,)),
                ("units", UNIT, (count,)),
            ]
        ),
        scratch=np.dtype([("pushes", np.float64, (count, 2)), ("wounds", np.float64, (count,))]),
        tunables={"split": len(first), "kinds": first + second},
        reset=reset,
        step=step,
        acts=alive,
        alive=alive,
        legal=legal,
        observe=observe,
        outcome=outcome,
        global_state=global_state,
        terms=terms,
        action_names=("north", "east", "south", "west", "stop", *attacks),
        view="arena_games.skirmish.view:Field",
        scripted="arena_games.skirmish.bot:scripted",
    )
