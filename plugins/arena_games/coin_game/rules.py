"""The coin game (Lerer and Peysakhovich, 2017). Both seats move at once, on a grid that wraps."""

from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, draw, rivals, rule

MOVES = (-1, 0), (1, 0), (0, -1), (0, 1)  # rows down, columns right
THEFT_COST = 2

STATE = np.dtype(
    [
        ("cells", np.int64, (2,)),
        ("coin", np.int64),  # its cell
        ("owner", np.int64),
        ("steps", np.int64),
        ("played", np.int64),
        ("taken", np.int64, (2, 2)),  # [seat, whether they were the other's]: coins so far
        ("stole", np.int64, (2,)),  # whether the seat took the other's last coin
    ]
)


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for move in range(len(MOVES)):
        mask[move] = True


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(2):
        gained = state.taken[seat, 0] + state.taken[seat, 1]
        scores[seat] = gained - THEFT_COST * state.taken[1 - seat, 1]


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    totals[0], totals[1] = state.taken[seat, 0], state.taken[seat, 1]


def coin_game(
    *,
    size: Annotated[int, Field(ge=3, le=16)] = 3,
    steps: Annotated[int, Field(ge=1, le=100_000)] = 50,
) -> Game:
    """Any coin pays its taker 1, but one of the other's colour costs the other 2.

    A seat sees three grids with itself in the first cell: the other seat, its own coin and the
    other's coin. Two more flags say whether it took the other's last coin, and the other its.
    """
    cells = size * size

    @rule
    def drop_coin(state: State, rng: Rng) -> None:
        """Put the coin on a random free cell."""
        low, high = min(state.cells[0], state.cells[1]), max(state.cells[0], state.cells[1])
        state.coin = draw(rng, cells - 1 - int(low != high))
        state.coin += state.coin >= low
        state.coin += (state.coin >= high) & (low != high)

    @rule
    def reset(state: State, rng: Rng) -> None:
        state.cells[0], state.cells[1] = draw(rng, cells), draw(rng, cells)
        state.owner = draw(rng, 2)
        drop_coin(state, rng)

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        for seat in range(2):
            (down, right), cell = MOVES[actions[seat]], state.cells[seat]
            state.cells[seat] = (cell // size + down) % size * size + (cell + right) % size
            if state.cells[seat] == state.coin:
                theft = int(seat != state.owner)
                state.taken[seat, theft] += 1
                rewards[seat] += 1
                rewards[1 - seat] -= THEFT_COST * theft
        if state.cells[0] == state.coin or state.cells[1] == state.coin:
            state.stole[1 - state.owner] = state.cells[1 - state.owner] == state.coin
            state.owner = 1 - state.owner
            drop_coin(state, rng)
        state.played += 1
        return bool(state.played == state.steps)

    @rule
    def seen_from(cell: int, origin: int) -> int:
        """Return a cell's number on a grid that is shifted so that `origin` is the first cell."""
        return (cell // size - origin // size) % size * size + (cell - origin) % size

    @rule
    def observe(state: State, seat: int, out: Array) -> None:
        out[seen_from(state.cells[1 - seat], state.cells[seat])] = 1
        out[
            (1 if state.owner == seat else 2) * cells + seen_from(state.coin, state.cells[seat])
        ] = 1
        out[3 * cells], out[3 * cells + 1] = state.stole[seat], state.stole[1 - seat]

    return Game(
        spec=Spec(
            name="coin_game",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (3 * cells + 2,))),
            observation_range=(0, 1),
            actions=Discrete(len(MOVES)),
            step_limit=steps,
            score_range=(-steps - 1, steps),
            zero_sum=False,
            simultaneous=True,
            chance=True,
            reward_terms=("own_coins", "their_coins"),
        ),
        state=STATE,
        tunables={"steps": steps},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=("up", "down", "left", "right"),
        view="arena_games.coin_game.view:Grid",
        scripted="arena_games.coin_game.bot:scripted",
    )
