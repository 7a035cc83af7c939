"""ColorGrid. Two agents collect blocks; one colour pays 1 and the other two cost 1."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, State, draw, rule, uniform
from arena_games.states import nearest_first

COLOURS, DENSITY, LEADER, FOLLOWER = 3, 0.1, 0, 1
STEPS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # the moves, as (x, y)
SIGHT, SIDE = 4, 9
WALL, EMPTY = COLOURS, -1  # a cell holds a colour, or EMPTY. WALL is the plane after theirs
# The flags. GOAL and TAKEN have one for each colour, and WAYS one for each colour and move.
GOAL, TAKEN, IS_FOLLOWER, WAYS, FLAGS = 0, COLOURS, 2 * COLOURS, 8, 20
SPIRAL = nearest_first(SIGHT)


@rule
def free_cell(state: State, rng: Rng) -> tuple[int, int]:
    """Return the column and the row of a random cell with no block and no agent."""
    while True:
        x, y = draw(rng, len(state.cells)), draw(rng, len(state.cells))
        occupied = (x, y) == (state.x[0], state.y[0]) or (x, y) == (state.x[1], state.y[1])
        if state.cells[y, x] == EMPTY and not occupied:
            return x, y


@rule
def reset(state: State, rng: Rng) -> None:
    size = len(state.cells)
    for y in range(size):
        for x in range(size):
            state.cells[y, x] = EMPTY
    for seat in range(2):
        state.x[seat], state.y[seat] = free_cell(state, rng)
    for block in range(COLOURS * int(DENSITY * size * size / COLOURS)):
        x, y = free_cell(state, rng)
        state.cells[y, x] = block % COLOURS
    state.goal, state.taken = draw(rng, COLOURS), EMPTY


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    last = len(state.cells) - 1
    for seat in range(2):  # the leader first
        x = state.x[seat] = min(max(state.x[seat] + STEPS[actions[seat], 0], 0), last)
        y = state.y[seat] = min(max(state.y[seat] + STEPS[actions[seat], 1], 0), last)
        colour = state.cells[y, x]
        state.taken = colour if seat == LEADER else state.taken
        if colour != EMPTY:
            rewards[seat] = 1 if colour == state.goal else -1
            state.scores[seat] += rewards[seat]
            state.cells[y, x] = EMPTY
            x, y = free_cell(state, rng)
            state.cells[y, x] = colour
    if uniform(rng) < state.change:
        state.goal = (state.goal + 1 + draw(rng, COLOURS - 1)) % COLOURS
    state.played += 1
    return bool(state.played == state.steps)


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.scores[0], state.scores[1]


@rule
def observe(state: State, seat: int, out: Any) -> None:
    found, size = 0, len(state.cells)
    for place in range(len(SPIRAL)):
        across, down = SPIRAL[place, 0], SPIRAL[place, 1]
        x, y = state.x[seat] + across, state.y[seat] + down
        cell = state.cells[y, x] if 0 <= x < size and 0 <= y < size else WALL
        if cell != EMPTY:
            out.window[cell, SIGHT + down, SIGHT + across] = 1
            if cell != WALL and not found >> cell & 1:
                found |= 1 << cell
                for move in range(len(STEPS)):
                    nearer = across * STEPS[move, 0] + down * STEPS[move, 1] > 0
                    out.flags[WAYS + len(STEPS) * cell + move] = nearer
    out.flags[GOAL + state.goal] = seat == LEADER or state.told
    out.flags[IS_FOLLOWER] = seat == FOLLOWER
    if state.taken != EMPTY:
        out.flags[TAKEN + state.taken] = 1


def colorgrid(
    *,
    size: Annotated[int, Field(ge=8, le=128)] = 32,
    steps: Annotated[int, Field(ge=1, le=10_000)] = 128,
    told: bool = False,
    change: Annotated[float, Field(ge=0, le=1)] = 1 / 48,
) -> Game:
    """A leader knows which colour pays, and its follower does only if it is `told`.

    At each step, the goal becomes another colour by the chance `change`.
    """
    return Game(
        spec=Spec(
            name="colorgrid",
            seats=(Seat(LEADER, "leader"), Seat(FOLLOWER, "follower")),
            observation=np.dtype(
                [("window", np.uint8, (COLOURS + 1, SIDE, SIDE)), ("flags", np.uint8, (FLAGS,))]
            ),
            observation_range=(0, 1),
            actions=Discrete(len(STEPS)),
            step_limit=steps,
            score_range=(-steps, steps),
            zero_sum=False,
            simultaneous=True,
            hidden_information=True,
            chance=True,
        ),
        state=np.dtype(
            [
                ("change", np.float64),
                *((name, np.int64) for name in ("steps", "played", "told", "goal", "taken")),
                *((name, np.int64, (2,)) for name in ("x", "y", "scores")),
                ("cells", np.int8, (size, size)),
            ]
        ),
        tunables={"steps": steps, "told": int(told), "change": change},
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        action_names=("north", "east", "south", "west"),
        view="arena_games.colorgrid.view:Grid",
        scripted="arena_games.colorgrid.bot:scripted",
    )
