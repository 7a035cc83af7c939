"""The deck of Hearts, and the resampling of the cards that a seat cannot see.

Card `4 * rank + suit` is also a bit of a set of cards, and an action.
"""

from typing import Any

from arena import Rng, State, draw, rule
from arena_games.bits import count_bits, deal

SEATS, DECK, HAND, PASSED = 4, 52, 13, 3
SUITS, RANKS = "CDHS", "23456789TJQKA"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)

EVERY_CARD = (1 << DECK) - 1
CLUBS = EVERY_CARD // 0xF  # shifted by a suit's number, it is that suit
HEARTS = CLUBS << SUITS.index("H")
TWO_OF_CLUBS, QUEEN_OF_SPADES = 1 << NAMES.index("2C"), 1 << NAMES.index("QS")
PENALTIES, ALL_POINTS = HEARTS | QUEEN_OF_SPADES, 26


@rule
def pick(rng: Rng, cards: int, count: int) -> Any:
    """Return a random subset of `count` of these cards."""
    picked = 0
    for _ in range(count):
        picked |= 1 << deal(rng, DECK, ~cards | picked)
    return picked


@rule
def can_finish(state: State, left: int) -> bool:
    """Return whether the cards that are `left` can still be dealt.

    This is Hall's condition: every set of seats may hold at least as many as it still needs.
    """
    for seats in range(1, 1 << SEATS):
        possible = needed = 0
        for seat in range(SEATS):
            if seats >> seat & 1:
                possible, needed = possible | state.possible[seat], needed + state.needed[seat]
        if count_bits(possible & left) < needed:
            return False
    return True


@rule
def resample(state: State, viewer: int, rng: Rng) -> None:
    """Deal anew the cards that the viewer cannot see, in keeping with all that it has seen.

    Each card goes to a seat with a chance in proportion to how many that seat still needs, among
    the seats that leave the rest possible to deal.
    """
    exchanged = state.direction == 0 or state.passes == SEATS * PASSED
    left = 0
    for seat in range(SEATS):
        known = state.hands[seat]
        if seat != viewer:
            leads = exchanged and state.moves == 0 and seat == state.leader
            known &= state.passed[viewer] * exchanged | TWO_OF_CLUBS * leads
        state.needed[seat] = count_bits(state.hands[seat] & ~known)
        state.possible[seat] = EVERY_CARD & ~state.ruled_out[seat]
        left |= state.hands[seat] & ~known
        state.hands[seat] = known

    for card in range(DECK):
        if left >> card & 1:
            left ^= 1 << card
            holder = weight = 0
            for seat in range(SEATS):
                needed = state.needed[seat]
                if needed and state.possible[seat] >> card & 1:
                    state.needed[seat] -= 1
                    if can_finish(state, left):
                        weight += needed
                        holder = seat if draw(rng, weight) < needed else holder
                    state.needed[seat] += 1
            state.hands[holder] |= 1 << card
            state.needed[holder] -= 1

    for seat in range(SEATS):
        receiver = (seat + state.direction) % SEATS
        if seat != viewer and not (exchanged and receiver == viewer):
            held = (
                state.hands[receiver] | state.played[receiver] if exchanged else state.hands[seat]
            )
            state.passed[seat] = pick(rng, held, count_bits(state.passed[seat]))
