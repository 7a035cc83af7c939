"""Neural MMO's first game. A seat is a place in the world, which one life after another fills."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import (
    ArenaError,
    Array,
    Entities,
    Game,
    MultiDiscrete,
    Rng,
    Seat,
    Spec,
    State,
    draw,
    fill_grid,
    find_neighbours,
    neighbour_grid,
    rule,
    uniform,
)
from arena_games.states import nearest_first
from arena_games.survival.terrain import FOREST, GROVE, LAVA, RIM, SCRUB, STONE, WATER, make_map

HEALTH, STOCK, MEAL, IMMUNITY, FREEZE, REGROWTH = 10, 32, 5, 15, 3, 0.025
STEPS = np.array([(0, 0), (0, -1), (1, 0), (0, 1), (-1, 0)])  # the moves, as (x, y)
REACH, DAMAGE, MAGE = (1, 2, 3), (10, 2, 1), 2  # of melee, range and mage
SIGHT, SIDE, LISTED = 7, 15, 8
SPIRAL = nearest_first(SIGHT)

PLANES = FOREST, WATER, STONE, LAVA
IS_THERE, ACROSS, DOWN, IS_RIVAL, ITS_HEALTH, IS_IMMUNE = range(6)  # an entity's features
# An agent's own. Each way is a flag for each move that brings the nearest such tile nearer.
OWN_HEALTH, FOOD, DRINK, YOUTH, IS_FROZEN, IS_LEADER, FOREST_GAP, WATER_GAP = range(8)
FOREST_WAY, WATER_WAY, OWN_FEATURES = 8, 14, 20
OUT_OF_SIGHT = 2 * SIGHT + 1


@rule
def alive(state: State, seat: int) -> bool:
    return bool(state.health[seat] > 0)


@rule
def team_of(state: State, seat: int) -> int:
    return int(seat * len(state.lives) // len(state.health))


@rule
def give_birth(state: State, rng: Rng) -> None:
    """Fill a few empty seats with newcomers on the map's edge, from a random seat onwards."""
    seats, last = len(state.health), len(state.tiles) - 1 - RIM
    for _ in range(1 + seats // 32):
        seat, left = draw(rng, seats), seats
        while left and (state.health[seat] > 0 or state.died[seat] > state.played):
            seat, left = (seat + 1) % seats, left - 1
        if not left:
            return
        along, edge = RIM + draw(rng, last + 1 - RIM), draw(rng, 4)
        across = last if edge % 2 else RIM
        state.x[seat], state.y[seat] = (along, across) if edge < 2 else (across, along)
        state.health[seat], state.food[seat], state.drink[seat] = HEALTH, STOCK, STOCK
        state.age[seat] = state.frozen[seat] = 0
        state.lives[team_of(state, seat)] += 1


@rule
def take_stock(state: State) -> None:
    fill_grid(state.grid, state.x, state.y, state.health, SIGHT)
    for seat in range(len(state.health) - 1, -1, -1):
        if alive(state, seat):
            state.leaders[team_of(state, seat)] = seat


@rule
def reset(state: State, rng: Rng) -> None:
    make_map(state, rng)
    give_birth(state, rng)
    take_stock(state)


@rule
def attack(state: State, seat: int, style: int) -> None:
    """Hit the weakest rival in reach, and take as much of its food and water as the blow does."""
    x, y, reach, target = state.x[seat], state.y[seat], REACH[style], -1
    for place in range(find_neighbours(state.grid, x, y, 1.42 * reach, state.near)):
        other = state.near[place]
        in_reach = max(abs(state.x[other] - x), abs(state.y[other] - y)) <= reach
        is_prey = team_of(state, other) != team_of(state, seat) and state.age[other] >= IMMUNITY
        if in_reach and is_prey and (target < 0 or state.health[other] < state.health[target]):
            target = other
    if target >= 0:
        state.wounds[target] += DAMAGE[style]
        food = min(DAMAGE[style], state.food[target])
        drink = min(DAMAGE[style], state.drink[target])
        state.food[target] -= food
        state.drink[target] -= drink
        state.food[seat] = min(state.food[seat] + food, STOCK)
        state.drink[seat] = min(state.drink[seat] + drink, STOCK)
        state.frozen[target] = FREEZE if style == MAGE else state.frozen[target]


@rule
def live(state: State, seat: int, move: int) -> None:
    """Move, eat, drink, heal, and grow hungry, in that order."""
    tiles, x, y = state.tiles, state.x[seat] + STEPS[move, 0], state.y[seat] + STEPS[move, 1]
    if state.frozen[seat] or tiles[y, x] == WATER or tiles[y, x] == STONE:
        x, y = state.x[seat], state.y[seat]
    food, drink, health = state.food[seat], state.drink[seat], state.health[seat]
    if tiles[y, x] == FOREST:
        tiles[y, x], food = SCRUB, min(food + MEAL, STOCK)
    for way in range(1, len(STEPS)):
        if tiles[y + STEPS[way, 1], x + STEPS[way, 0]] == WATER:
            drink = min(drink + MEAL, STOCK)
            break
    health = min(health + (min(food, drink) > STOCK // 2), HEALTH)
    food, drink = max(food - 1, 0), max(drink - 1, 0)
    health -= int(food == 0) + int(drink == 0)
    state.x[seat], state.y[seat], state.food[seat], state.drink[seat] = x, y, food, drink
    state.health[seat] = 0 if tiles[y, x] == LAVA else max(health, 0)
    state.frozen[seat], state.age[seat] = max(state.frozen[seat] - 1, 0), state.age[seat] + 1


@rule
def regrow(state: State, rng: Rng) -> None:
    """Give each tile of scrub its chance, by leaping from one lucky tile to the next."""
    size, place = len(state.tiles), -1
    while True:
        place += 1 + int(math.log(uniform(rng)) / math.log(1 - REGROWTH))
        if place >= size * size:
            return
        if state.tiles[place // size, place % size] == SCRUB:
            state.tiles[place // size, place % size] = FOREST


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seats, living = len(state.health), 0
    first = draw(rng, seats)  # so that no population always eats first
    state.played += 1
    for seat in range(seats):
        state.wounds[seat] = 0
    for turn in range(first, first + seats):
        if alive(state, turn % seats):
            attack(state, turn % seats, actions[turn % seats, 1])
    for turn in range(first, first + seats):
        seat = turn % seats
        if alive(state, seat):
            state.ticks[team_of(state, seat)] += 1
            state.health[seat] = max(state.health[seat] - state.wounds[seat], 0)
            if alive(state, seat):
                live(state, seat, actions[seat, 0])
            rewards[seat], state.died[seat] = alive(state, seat), state.played + 1
    regrow(state, rng)
    if state.played < state.steps:
        give_birth(state, rng)
    take_stock(state)
    for seat in range(seats):
        living += alive(state, seat)
    return bool(state.played == state.steps or not living)


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(len(scores)):
        team = team_of(state, seat)
        scores[seat] = state.ticks[team] / max(state.lives[team], 1)


@rule
def point_to_nearest(state: State, x: int, y: int, tile: int, ways: Array) -> int:
    """Flag the moves towards the nearest such tile in sight, and return how far it is."""
    for place in range(len(SPIRAL)):
        across, down = SPIRAL[place, 0], SPIRAL[place, 1]
        if state.tiles[y + down, x + across] == tile:
            for move in range(1, len(STEPS)):
                ways[move] = across * STEPS[move, 0] + down * STEPS[move, 1] > 0
            return int(abs(across) + abs(down))
    return OUT_OF_SIGHT


@rule
def observe(state: State, seat: int, out: Any) -> None:
    if not alive(state, seat):
        return
    x, y, own, team = state.x[seat], state.y[seat], out.own, team_of(state, seat)
    for row in range(SIDE):
        tiles = state.tiles[y + row - SIGHT][x - SIGHT :]
        for plane in range(len(PLANES)):
            for column in range(SIDE):
                out.tiles[plane, row, column] = tiles[column] == FOREST + plane
    row = 0
    for place in range(find_neighbours(state.grid, x, y, SIGHT, state.near[: LISTED + 1])):
        other = state.near[place]
        if other != seat and row < LISTED:
            it, row = out.entities[row], row + 1
            it[IS_THERE], it[ACROSS], it[DOWN] = 1, state.x[other] - x, state.y[other] - y
            it[IS_RIVAL], it[ITS_HEALTH] = team_of(state, other) != team, state.health[other]
            it[IS_IMMUNE] = state.age[other] < IMMUNITY
    own[OWN_HEALTH], own[FOOD], own[DRINK] = state.health[seat], state.food[seat], state.drink[seat]
    own[YOUTH], own[IS_FROZEN] = max(IMMUNITY - state.age[seat], 0), state.frozen[seat] > 0
    own[IS_LEADER] = state.leaders[team] == seat
    own[FOREST_GAP] = point_to_nearest(state, x, y, FOREST, own[FOREST_WAY:])
    own[WATER_GAP] = point_to_nearest(state, x, y, WATER, own[WATER_WAY:])


def survival(
    *,
    agents: Annotated[int, Field(ge=1, le=1024)] = 128,
    populations: Annotated[int, Field(ge=1, le=8)] = 2,
    steps: Annotated[int, Field(ge=1, le=30_000)] = 300,
    size: Annotated[int, Field(ge=24, le=512)] | None = None,
) -> Game:
    """Up to `agents` forage and fight, in `populations`. A score is a population's mean lifetime.

    The map is 80 tiles wide, or more for over 128 agents, unless `size` is given.
    """
    if agents < populations:
        raise ArenaError(f"{populations} populations need at least as many agents, not {agents}.")
    size = size or 2 * RIM + max(62, round(62 * math.sqrt(agents / 128)))
    each = "x", "y", "health", "food", "drink", "age", "frozen", "died"
    return Game(
        spec=Spec(
            name="survival",
            seats=tuple(Seat(seat * populations // agents) for seat in range(agents)),
            observation=np.dtype(
                [
                    ("tiles", np.int8, (len(PLANES), SIDE, SIDE)),
                    ("entities", np.int8, (LISTED, IS_IMMUNE + 1)),
                    ("own", np.int8, (OWN_FEATURES,)),
                ]
            ),
            entities=Entities(),
            actions=MultiDiscrete((len(STEPS), len(REACH))),
            step_limit=steps,
            score_range=(0, steps),
            zero_sum=False,
            simultaneous=True,
            hidden_information=True,
            chance=True,
            respawns=True,
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("steps", "played")),
                *((name, np.int64, (populations,)) for name in ("lives", "ticks", "leaders")),
                *((name, np.int16, (agents,)) for name in each),  # `died`: when it may be refilled
                ("tiles", np.uint8, (size, size)),
                ("grid", neighbour_grid(agents).dtype),
            ]
        ),
        scratch=np.dtype(
            [
                ("lattice", np.float32, (2, size // GROVE + 2, size // GROVE + 2)),
                ("wounds", np.int16, (agents,)),
                ("near", np.int16, (16,)),
            ]
        ),
        tunables={"steps": steps},
        reset=reset,
        step=step,
        acts=alive,
        alive=alive,
        observe=observe,
        outcome=outcome,
        action_names=("stay", "north", "east", "south", "west", "melee", "range", "mage"),
        view="arena_games.survival.view:World",
        scripted="arena_games.survival.bot:scripted",
    )
