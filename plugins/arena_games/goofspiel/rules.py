"""Goofspiel. Action k bids the card worth k + 1, and both seats bid at once."""

from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule
from arena_games.bits import count_bits, deal, spread_bits

# Cards are bits. `turned` holds the prizes that have been shown, the present one included.
STATE = np.dtype(
    [
        ("spent", np.int64, (2,)),
        ("points", np.int64, (2,)),
        ("turned", np.int64),
        ("prize", np.int64),
    ]
)


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def resolve_bids(state: State, first: int, second: int) -> None:
    """Spend both cards, and give the prize to the higher bid. After a tie, nobody gets it."""
    state.spent[0] |= 1 << first
    state.spent[1] |= 1 << second
    state.points[0] += (first > second) * (state.prize + 1)
    state.points[1] += (second > first) * (state.prize + 1)


@rule
def outcome(state: State, scores: Array) -> None:
    lead = state.points[0] - state.points[1]
    scores[0] = int(lead > 0) - int(lead < 0)
    scores[1] = -scores[0]


def goofspiel(*, cards: Annotated[int, Field(ge=2, le=52)] = 13) -> Game:
    """More points in prizes wins. Prizes come in random order, and the last turn plays itself.

    A seat sees its hand, its opponent's, the prizes to come, the present one, and its lead.
    """

    @rule
    def turn_prize(state: State, rng: Rng) -> None:
        state.prize = deal(rng, cards, state.turned)
        state.turned |= 1 << state.prize

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        spread_bits(~state.spent[seat], mask, 0, cards)

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        resolve_bids(state, actions[0], actions[1])
        turn_prize(state, rng)
        if count_bits(state.turned) < cards:
            return False
        resolve_bids(state, deal(rng, cards, state.spent[0]), deal(rng, cards, state.spent[1]))
        outcome(state, rewards)
        return True

    @rule
    def observe(state: State, seat: int, out: Array) -> None:
        spread_bits(~state.spent[seat], out, 0, cards)
        spread_bits(~state.spent[1 - seat], out, cards, cards)
        spread_bits(~state.turned, out, 2 * cards, cards)
        out[3 * cards + state.prize] = 1
        out[4 * cards] = (state.points[seat] - state.points[1 - seat]) / cards

    @rule
    def terms(state: State, seat: int, totals: Array) -> None:
        totals[0] = state.points[seat] - state.points[1 - seat]
        for card in range(cards):
            totals[1] += (card + 1) * (~state.spent[seat] >> card & 1)
            totals[2] += (card + 1) * (~state.spent[1 - seat] >> card & 1)
            totals[3] += (card + 1) * ((~state.turned >> card & 1) + (card == state.prize))

    return Game(
        spec=Spec(
            name="goofspiel",
            seats=rivals(2),
            observation=np.dtype((np.float32, (4 * cards + 1,))),
            actions=Discrete(cards),
            step_limit=cards - 1,
            simultaneous=True,
            chance=True,
            reward_terms=("lead", "hand", "their_hand", "prizes"),
        ),
        state=STATE,
        reset=turn_prize,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=tuple(f"bid{card + 1}" for card in range(cards)),
        view="arena_games.goofspiel.view:Table",
    )
