"""Liar's Dice for two. Action `sides * (quantity - 1) + face - 1` bids, and the last one calls."""

from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, draw, rivals, rule


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.result, -state.result


def liars_dice(
    *,
    dice: Annotated[int, Field(ge=1, le=8)] = 1,
    sides: Annotated[int, Field(ge=2, le=9)] = 6,
) -> Game:
    """Each seat rolls `dice` in secret. Bids on all the dice rise until one is called a lie.

    The top face is wild. A seat sees which seat it is, its own dice, and the bids so far.
    """
    call = 2 * dice * sides

    @rule
    def resample(state: State, seat: int, rng: Rng) -> None:
        """Roll the other seat's dice, and keep them sorted."""
        hand = state.dice[1 - seat]
        for rolled in range(dice):
            face, place = draw(rng, sides), rolled
            while place and hand[place - 1] > face:
                hand[place], place = hand[place - 1], place - 1
            hand[place] = face

    @rule
    def reset(state: State, rng: Rng) -> None:
        resample(state, 1, rng)
        resample(state, 0, rng)

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        for bid in range(state.lowest, call):
            mask[bid] = True
        mask[call] = state.moves > 0

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        seat = state.moves % 2
        state.played[actions[seat]] = 1
        state.moves += 1
        if actions[seat] != call:
            state.lowest = actions[seat] + 1
            return False
        bid, found = state.lowest - 1, 0
        for owner in range(2):
            for die in range(dice):
                face = state.dice[owner, die]
                found += face == bid % sides or face == sides - 1
        caller_wins = found <= bid // sides
        state.result = 1 if caller_wins == (seat == 0) else -1
        outcome(state, rewards)
        return True

    @rule
    def observe(state: State, seat: int, out: Array) -> None:
        out[seat] = 1
        for die in range(dice):
            out[2 + sides * die + state.dice[seat, die]] = 1
        for action in range(call + 1):
            out[2 + sides * dice + action] = state.played[action]

    bids = (f"{bid // sides + 1}x{bid % sides + 1}" for bid in range(call))
    return Game(
        spec=Spec(
            name="liars_dice",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (2 + sides * dice + call + 1,))),
            observation_range=(0, 1),
            actions=Discrete(call + 1),
            step_limit=call + 1,
            hidden_information=True,
            perfect_recall=True,
            chance=True,
        ),
        state=np.dtype(
            [
                ("moves", np.int64),
                ("lowest", np.int64),  # the lowest bid that is still open
                ("result", np.int64),  # seat 0's score
                ("dice", np.int64, (2, dice)),  # faces, from 0
                ("played", np.uint8, (call + 1,)),  # a flag for each action
            ]
        ),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=(*bids, "liar"),
        view="arena_games.liars_dice.view:Table",
    )
