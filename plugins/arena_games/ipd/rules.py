"""The iterated prisoner's dilemma. Both seats choose at once, and each round pays at once."""

from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule

COOPERATE, DEFECT = 0, 1
PAYOFFS = (3, 0), (5, 1)  # Axelrod's: [own move][the other's]
FIRST_ROUND = 4  # the other features are `2 * own last move + the other's`
RECALL = 20  # rounds that the view shows

STATE = np.dtype(
    [
        ("rounds", np.int64),
        ("played", np.int64),
        ("points", np.int64, (2,)),
        ("moves", np.int64, (2,)),  # a bit for each of the latest rounds, the last one lowest
    ]
)


@rule
def reset(state: State, rng: Rng) -> None:
    """Nothing has been played."""


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    mask[COOPERATE] = mask[DEFECT] = True


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    for seat in range(2):
        payoff = PAYOFFS[actions[seat]][actions[1 - seat]]
        rewards[seat] = payoff
        state.points[seat] += payoff
        state.moves[seat] = (state.moves[seat] << 1 | actions[seat]) & (1 << RECALL) - 1
    state.played += 1
    return bool(state.played == state.rounds)


@rule
def observe(state: State, seat: int, out: Array) -> None:
    last = 2 * (state.moves[seat] & 1) + (state.moves[1 - seat] & 1)
    out[last if state.played else FIRST_ROUND] = 1


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.points[0], state.points[1]


def ipd(*, rounds: Annotated[int, Field(ge=1, le=100_000)] = 50) -> Game:
    """Cooperating together pays 3 each, defecting together 1, and defecting alone 5 against 0.

    A seat sees only the last round, so it cannot tell when the game will end.
    """
    return Game(
        spec=Spec(
            name="ipd",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (FIRST_ROUND + 1,))),
            observation_range=(0, 1),
            actions=Discrete(2),
            step_limit=rounds,
            score_range=(0, 5 * rounds),
            zero_sum=False,
            simultaneous=True,
        ),
        state=STATE,
        tunables={"rounds": rounds},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=("cooperate", "defect"),
        view="arena_games.ipd.view:PayoffTable",
        scripted="arena_games.ipd.bots:grim",
    )
