"""Tiny games that each test one ability of an agent, so that a failure points at its cause."""

from functools import cache

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, Rng, State, rule
from arena.contracts.spec import Discrete, Spec, rivals
from arena.engine.rng import draw

SIGNS = 3
STATE = np.dtype([(name, np.int64) for name in ("sign", "answer", "moves", "delay")])


@rule
def reset(state: State, rng: Rng) -> None:
    state.sign = draw(rng, SIGNS)


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for action in range(SIGNS + 1):
        mask[action] = action != (state.sign + 1 + state.moves) % (SIGNS + 1)


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    if state.moves == 0:
        state.answer = 1 + (actions[0] == state.sign)
    state.moves += 1
    if state.moves <= state.delay:
        return False
    outcome(state, rewards)
    return True


@rule
def observe(state: State, seat: int, out: Array) -> None:
    out[0, state.sign] = out[1, state.answer] = out[2, seat] = 1


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0] = 1 if state.answer == 2 else -1
    scores[1] = -scores[0]


@cache
def copy_the_sign(delay: int) -> Game:
    """Return a game that seat 0 wins by playing the sign that it sees as its first action.

    The reward comes `delay` moves later. One action is always illegal, to test masks.
    """
    return Game(
        spec=Spec(
            name="diagnostic",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (3, SIGNS))),
            actions=Discrete(SIGNS + 1),
            step_limit=8,
            chance=True,
        ),
        state=STATE,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        tunables={"delay": delay},
    )


def diagnostic_games() -> dict[str, Game]:
    """Return the games, by what an agent must be able to learn from."""
    return {"an instant reward": copy_the_sign(0), "a delayed reward": copy_the_sign(4)}
