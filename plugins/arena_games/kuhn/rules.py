"""Kuhn poker. Each seat antes a chip and gets one of three cards; it may bet one more chip."""

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule
from arena_games.bits import deal

DECK, MAX_MOVES = 3, 3
PASS, BET = 0, 1

STATE = np.dtype(
    [
        ("cards", np.int64, (2,)),
        ("bets", np.int64, (2,)),  # chips beyond the ante
        ("history", np.int8, (MAX_MOVES,)),
        ("moves", np.int64),
    ]
)


@rule
def reset(state: State, rng: Rng) -> None:
    state.cards[0] = deal(rng, DECK, 0)
    resample(state, 0, rng)


@rule
def resample(state: State, seat: int, rng: Rng) -> None:
    state.cards[1 - seat] = deal(rng, DECK, 1 << state.cards[seat])


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    mask[PASS] = mask[BET] = True


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = state.moves % 2
    state.history[state.moves] = actions[seat]
    state.bets[seat] += actions[seat] == BET
    state.moves += 1
    if state.moves == 1 or state.bets[seat] > state.bets[1 - seat]:
        return False
    outcome(state, rewards)
    return True


@rule
def observe(state: State, seat: int, out: Array) -> None:
    out[seat] = 1
    out[2 + state.cards[seat]] = 1
    for move in range(state.moves):
        out[2 + DECK + 2 * move + state.history[move]] = 1


@rule
def outcome(state: State, scores: Array) -> None:
    if state.bets[0] == state.bets[1]:
        winner = 0 if state.cards[0] > state.cards[1] else 1
    else:
        winner = 0 if state.bets[0] > state.bets[1] else 1
    won = 1 + state.bets[1 - winner]
    scores[winner], scores[1 - winner] = won, -won


def kuhn() -> Game:
    """The higher card or the unanswered bet wins. A seat sees its number, its card and the bets."""
    return Game(
        spec=Spec(
            name="kuhn",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (2 + DECK + 2 * MAX_MOVES,))),
            observation_range=(0, 1),
            actions=Discrete(2),
            step_limit=MAX_MOVES,
            score_range=(-2, 2),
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
        action_names=("pass", "bet"),
        view="arena_games.kuhn.view:Kuhn",
    )
