"""MAgent2's battle. Each soldier is a seat, and sees the field with the enemy on its right."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, State, draw, rule

SIGHT, SIDE = 6, 13  # the radius of a soldier's view, and its width
HEALTH, DAMAGE, RECOVERY = 100, 20, 1  # in tenths. A soldier dies below 0
STEP_COST, ATTACK_COST, HIT, KILL, DEATH = -0.005, -0.1, 0.2, 5.0, -0.1

_NEAR = [(x, y) for y in range(-SIGHT, SIGHT + 1) for x in range(-SIGHT, SIGHT + 1)]
MOVES = [(x, y) for x, y in _NEAR if abs(x) + abs(y) <= 2]
OFFSETS = np.array(MOVES + [(x, y) for x, y in _NEAR if max(abs(x), abs(y)) == 1])  # [actions, 2]
STAY, ATTACK = MOVES.index((0, 0)), len(MOVES)  # ATTACK is the first of eight
HALF_WIDTHS = np.array([math.isqrt(SIGHT**2 - y**2) for y in range(-SIGHT, SIGHT + 1)])  # by row

EMPTY, WALL = 0, -1  # a cell holds one of these, or else its soldier's seat plus 1
WALLS, FRIENDS, FRIENDS_HITS, ENEMIES, ENEMIES_HITS = range(5)  # the planes of a view
# The compass: a flag for the sector in which the enemy's centre lies, and one for its own army's.
ENEMY_WAY, FRIENDS_WAY, OUTNUMBERS, IS_LEADER = 0, 9, 18, 19
COMPASS = 27  # with room to spare, so that an observation is whole words


@rule
def team_of(state: State, seat: int) -> int:
    return int(seat >= len(state.health) // 2)


@rule
def alive(state: State, seat: int) -> bool:
    return bool(state.health[seat] >= 0)


@rule
def take_stock(state: State) -> None:
    """Count each army, and find its centre and its first living soldier."""
    size = len(state.health) // 2
    for team in range(2):
        living = x = y = 0
        for seat in range((team + 1) * size - 1, team * size - 1, -1):
            if alive(state, seat):
                living, x, y = living + 1, x + state.x[seat], y + state.y[seat]
                state.leaders[team] = seat
        state.living[team] = living
        state.centres[team, 0], state.centres[team, 1] = x / max(living, 1), y / max(living, 1)


@rule
def reset(state: State, rng: Rng) -> None:
    """Line the armies up in two squares, with a free cell between neighbours."""
    size, last = len(state.health) // 2, len(state.cells) - 1 - SIGHT
    files = math.ceil(math.sqrt(size))
    for along in range(SIGHT, last + 1):
        state.cells[SIGHT, along] = state.cells[last, along] = WALL
        state.cells[along, SIGHT] = state.cells[along, last] = WALL
    middle = len(state.cells) // 2
    for seat in range(2 * size):
        x = middle - 4 - 2 * (seat % size // files)
        state.x[seat] = len(state.cells) - 1 - x if seat >= size else x
        state.y[seat] = middle - files + 2 * (seat % size % files)
        state.health[seat], state.cells[state.y[seat], state.x[seat]] = HEALTH, seat + 1
    take_stock(state)


@rule
def cell_of(state: State, seat: int, action: int) -> tuple[int, int]:
    """Return the row and the column that an action aims at."""
    across = OFFSETS[action, 0] * (1 - 2 * team_of(state, seat))
    return state.y[seat] + OFFSETS[action, 1], state.x[seat] + across


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    """Allow any move, but an attack only on an enemy. Blows land before anyone moves."""
    for action in range(len(OFFSETS)):
        row, column = cell_of(state, seat, action)
        other = state.cells[row, column] - 1
        mask[action] = action < ATTACK or (
            other >= 0 and team_of(state, other) != team_of(state, seat)
        )


@rule
def attack(state: State, seat: int, action: int, rewards: Array) -> None:
    row, column = cell_of(state, seat, action)
    other = state.cells[row, column] - 1
    rewards[seat] += ATTACK_COST
    if other >= 0 and team_of(state, other) != team_of(state, seat):
        state.health[other] -= DAMAGE
        if alive(state, other):
            rewards[seat] += HIT
        else:
            rewards[seat] += KILL
            # Dying takes the place of that step's costs, as in MAgent2.
            rewards[other] = DEATH + HIT * (rewards[other] > 0)
            state.cells[row, column] = EMPTY


@rule
def move(state: State, seat: int, action: int) -> None:
    row, column = cell_of(state, seat, action)
    inside = min(row, column) > SIGHT and max(row, column) < len(state.cells) - 1 - SIGHT
    if inside and state.cells[row, column] == EMPTY:
        state.cells[state.y[seat], state.x[seat]], state.cells[row, column] = EMPTY, seat + 1
        state.y[seat], state.x[seat] = row, column


@rule
def seat_in_turn(turn: int, size: int) -> int:
    """Return the seats in an order in which the two armies alternate."""
    return turn // 2 % size + turn % 2 * size


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    """Resolve all the attacks and then all the moves, each from a random soldier onwards."""
    size = len(state.health) // 2
    first = draw(rng, 2 * size)
    for seat in range(2 * size):
        rewards[seat] = STEP_COST * alive(state, seat)
    for turn in range(first, first + 2 * size):
        seat = seat_in_turn(turn, size)
        if alive(state, seat) and actions[seat] >= ATTACK:
            attack(state, seat, actions[seat], rewards)
    for turn in range(first, first + 2 * size):
        seat = seat_in_turn(turn, size)
        if alive(state, seat):
            state.health[seat] = min(state.health[seat] + RECOVERY, HEALTH)
            if actions[seat] < ATTACK:
                move(state, seat, actions[seat])
    take_stock(state)
    state.played += 1
    over = state.played == state.steps or state.living[0] == 0 or state.living[1] == 0
    if over:
        for seat in range(2 * size):
            rewards[seat] += score(state, seat)
    return bool(over)


@rule
def score(state: State, seat: int) -> int:
    lead = (state.living[0] - state.living[1]) * (1 - 2 * team_of(state, seat))
    return int(lead > 0) - int(lead < 0)


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(len(scores)):
        scores[seat] = score(state, seat)


@rule
def sector(across: float, down: float) -> int:
    """Return which of 3x3 sectors an offset lies in. The middle one, 4, is for what is at hand."""
    least = max(1.0, 0.4 * abs(across), 0.4 * abs(down))
    column = int(across > least) - int(across < -least)
    return 4 + column + 3 * (int(down > least) - int(down < -least))


@rule
def observe(state: State, seat: int, out: Any) -> None:
    team, x, y = team_of(state, seat), state.x[seat], state.y[seat]
    ahead = 1 - 2 * team
    for row in range(SIDE):
        cells = state.cells[y + row - SIGHT]
        for across in range(-HALF_WIDTHS[row], HALF_WIDTHS[row] + 1):
            cell = cells[np.uint64(x + ahead * across)]
            if cell == WALL:
                out.window[WALLS, row, SIGHT + across] = 1
            elif cell != EMPTY:
                plane = FRIENDS if team_of(state, cell - 1) == team else ENEMIES
                out.window[plane, row, SIGHT + across] = 1
                out.window[plane + 1, row, SIGHT + across] = 1 + state.health[cell - 1] // DAMAGE
    ours, theirs = state.centres[team], state.centres[1 - team]
    out.compass[ENEMY_WAY + sector(ahead * (theirs[0] - x), theirs[1] - y)] = 1
    out.compass[FRIENDS_WAY + sector(ahead * (ours[0] - x), ours[1] - y)] = 1
    out.compass[OUTNUMBERS] = state.living[team] > state.living[1 - team]
    out.compass[IS_LEADER] = state.leaders[team] == seat


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    team = team_of(state, seat)
    totals[0] = 2 * (state.living[team] - state.living[1 - team]) / len(state.health)
    totals[1] = alive(state, seat)
    theirs = state.centres[1 - team]
    if state.living[1 - team]:
        totals[2] = -max(math.hypot(theirs[0] - state.x[seat], theirs[1] - state.y[seat]), SIGHT)


def _action_name(action: int) -> str:
    across, down = OFFSETS[action]
    way = {-1: "N", 0: "", 1: "S"}[np.sign(down)] * abs(down)
    way += {-1: "W", 0: "", 1: "E"}[np.sign(across)] * abs(across)
    return f"attack_{way}" if action >= ATTACK else way or "stay"


def battle(
    *,
    soldiers: Annotated[int, Field(ge=1, le=1000)] = 81,
    steps: Annotated[int, Field(ge=1, le=10_000)] = 200,
) -> Game:
    """The army with more survivors wins, with `soldiers` a side. The field grows with them."""
    width = max(5 * math.ceil(math.sqrt(soldiers)), 4 * math.ceil(math.sqrt(soldiers)) + 9)
    return Game(
        spec=Spec(
            name="battle",
            seats=tuple(Seat(team) for team in range(2) for _ in range(soldiers)),
            observation=np.dtype(
                [("window", np.uint8, (5, SIDE, SIDE)), ("compass", np.uint8, (COMPASS,))]
            ),
            observation_range=(0, 1 + HEALTH // DAMAGE),
            actions=Discrete(len(OFFSETS)),
            step_limit=steps,
            simultaneous=True,
            hidden_information=True,
            chance=True,
            reward_terms=("lead", "survival", "nearness"),
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("steps", "played")),
                *((name, np.int64, (2,)) for name in ("living", "leaders")),
                ("centres", np.float64, (2, 2)),
                *((name, np.int16, (2 * soldiers,)) for name in ("x", "y", "health")),
                ("cells", np.int16, (width + 2 * SIGHT,) * 2),  # with a margin, for views
            ]
        ),
        tunables={"steps": steps},
        reset=reset,
        step=step,
        acts=alive,
        alive=alive,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=tuple(map(_action_name, range(len(OFFSETS)))),
        view="arena_games.battle.view:Field",
        scripted="arena_games.battle.bot:scripted",
    )
