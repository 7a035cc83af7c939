"""Leduc poker: two suits of three ranks, a private card each, and a public card in round two."""

from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule
from arena_games.bits import deal

DECK, RANKS = 6, 3  # card // 2 is its rank
FOLD, CALL, RAISE = 0, 1, 2
ANTE, RAISE_SIZES, MAX_RAISES = 1, (2, 4), 2
MAX_MOVES = 4  # in one betting round

STATE = np.dtype(
    [
        ("cards", np.int8, (2,)),
        ("public", np.int8),  # dealt when round 1 begins
        ("stakes", np.int8, (2,)),
        ("folded", np.int8, (2,)),
        ("round", np.int8),
        ("raises", np.int8),  # in this round
        ("moves", np.int8, (2,)),  # in each round
        ("history", np.int8, (2, MAX_MOVES)),
    ]
)

# Where the one-hot parts of an observation start. The seat's number comes first.
OWN_RANK, PUBLIC_RANK, BETTING = 2, 2 + RANKS, 2 + 2 * RANKS


@rule
def reset(state: State, rng: Rng) -> None:
    state.stakes[0] = state.stakes[1] = ANTE
    state.cards[0] = deal(rng, DECK, 0)
    resample(state, 0, rng)


@rule
def resample(state: State, seat: int, rng: Rng) -> None:
    seen = 1 << state.cards[seat] | state.round << state.public
    state.cards[1 - seat] = deal(rng, DECK, seen)


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves[state.round] % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    mask[FOLD] = state.stakes[seat] < state.stakes[1 - seat]
    mask[CALL] = True
    mask[RAISE] = state.raises < MAX_RAISES


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    move = state.moves[state.round]
    seat = move % 2
    action = actions[seat]
    state.history[state.round, move] = action
    state.moves[state.round] += 1
    if action == RAISE:
        state.stakes[seat] = state.stakes[1 - seat] + RAISE_SIZES[state.round]
        state.raises += 1
        return False
    if action == FOLD:
        state.folded[seat] = True
    else:
        state.stakes[seat] = state.stakes[1 - seat]
        if move == 0:
            return False
        if state.round == 0:
            state.round, state.raises = 1, 0
            state.public = deal(rng, DECK, 1 << state.cards[0] | 1 << state.cards[1])
            return False
    outcome(state, rewards)
    return True


@rule
def observe(state: State, seat: int, out: Array) -> None:
    out[seat] = 1
    out[OWN_RANK + state.cards[seat] // 2] = 1
    out[PUBLIC_RANK + state.public // 2] = state.round
    for betting_round in range(2):
        for move in range(MAX_MOVES):
            feature = BETTING + 2 * (betting_round * MAX_MOVES + move)
            action = state.history[betting_round, move]
            out[feature], out[feature + 1] = action == CALL, action == RAISE


@rule
def strength(state: State, seat: int) -> Any:
    """Return the strength of a seat's hand. A fold loses to anything, and a pair beats any rank."""
    rank = state.cards[seat] // 2
    if state.folded[seat]:
        return -1
    return RANKS if state.round == 1 and rank == state.public // 2 else rank


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(2):
        if strength(state, seat) > strength(state, 1 - seat):
            scores[seat], scores[1 - seat] = state.stakes[1 - seat], -state.stakes[1 - seat]


def leduc() -> Game:
    """A pair or the higher rank wins. A seat sees its number, both ranks and the betting."""
    max_stake = ANTE + MAX_RAISES * sum(RAISE_SIZES)
    return Game(
        spec=Spec(
            name="leduc",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (BETTING + 4 * MAX_MOVES,))),
            observation_range=(0, 1),
            actions=Discrete(3),
            step_limit=2 * MAX_MOVES,
            score_range=(-max_stake, max_stake),
            hidden_information=True,
            perfect_recall=True,
            chance=True,
        ),
        state=STATE,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=("fold", "call", "raise"),
        view="arena_games.leduc.view:Leduc",
    )
