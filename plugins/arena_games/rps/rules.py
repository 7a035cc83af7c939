"""Repeated rock, paper, scissors. Both seats throw at once, and each throw pays at once."""

from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule

NAMES = ("rock", "paper", "scissors")  # each beats the one before it


@rule
def reset(state: State, rng: Rng) -> None:
    """Nothing has been thrown."""


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for throw in range(3):
        mask[throw] = True


@rule
def observe(state: State, seat: int, out: Array) -> None:
    for age in range(min(state.played, len(out))):
        out[age, 0, state.throws[age, seat]] = 1
        out[age, 1, state.throws[age, 1 - seat]] = 1


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.lead, -state.lead


def rps(
    *,
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 10,
    recall: Annotated[int, Field(ge=1, le=100)] = 3,
) -> Game:
    """More throws won over `rounds` wins. A seat sees the last `recall` throws, newest first."""

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        for seat in range(2):
            for age in range(recall - 1, 0, -1):
                state.throws[age, seat] = state.throws[age - 1, seat]
            state.throws[0, seat] = actions[seat]
        won = (actions[0] - actions[1] + 4) % 3 - 1
        rewards[0], rewards[1] = won, -won
        state.lead += won
        state.played += 1
        return bool(state.played == rounds)

    return Game(
        spec=Spec(
            name="rps",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (recall, 2, 3))),
            observation_range=(0, 1),
            actions=Discrete(3),
            step_limit=rounds,
            score_range=(-rounds, rounds),
            simultaneous=True,
            perfect_recall=recall >= rounds - 1,
        ),
        state=np.dtype(
            [("throws", np.int8, (recall, 2)), ("played", np.int64), ("lead", np.int64)]
        ),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=NAMES,
        view="arena_games.rps.view:Throws",
    )
