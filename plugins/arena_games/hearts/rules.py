"""Hearts: one deal. An action is a card, to pass or to play."""

from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, draw, rivals, rule
from arena_games.bits import count_bits, spread_bits
from arena_games.hearts.cards import (
    ALL_POINTS,
    CLUBS,
    DECK,
    EVERY_CARD,
    HAND,
    HEARTS,
    NAMES,
    PASSED,
    PENALTIES,
    QUEEN_OF_SPADES,
    SEATS,
    TWO_OF_CLUBS,
    resample,
)

STATE = np.dtype(
    [
        ("hands", np.int64, (SEATS,)),  # until the exchange, with the cards chosen for it
        ("passed", np.int64, (SEATS,)),
        ("played", np.int64, (SEATS,)),
        ("ruled_out", np.int64, (SEATS,)),  # cards that all know a seat does not hold
        ("trick", np.int64, (SEATS,)),  # each seat's latest card
        ("points", np.int64, (SEATS,)),
        ("direction", np.int64),  # cards are passed this many seats on
        ("passes", np.int64),
        ("moves", np.int64),  # cards played
        ("leader", np.int64),
    ]
)
SCRATCH = np.dtype([("needed", np.int64, (SEATS,)), ("possible", np.int64, (SEATS,))])

# An observation's sets of cards, and where its facts start. Points come first.
HELD, GIVEN, RECEIVED, GONE, ON_TABLE, WINNING, SETS = range(7)
VOIDS, DIRECTION, POSITION, LED, PASSING, AT_STAKE, TRICKS, FACTS = 4, 16, 20, 24, 28, 29, 30, 31


@rule
def is_passing(state: State) -> bool:
    return bool(state.direction and state.passes < SEATS * PASSED)


@rule
def points_in(cards: int) -> int:
    return count_bits(cards & HEARTS) + 13 * (cards & QUEEN_OF_SPADES != 0)


@rule
def winner_so_far(state: State, count: int) -> tuple[Any, int]:
    """Return the seat that is winning after a trick's first `count` cards, and those cards."""
    winner, cards = state.leader, 0
    for turn in range(count):
        seat = (state.leader + turn) % SEATS
        cards |= 1 << state.trick[seat]
        lead = state.trick[seat] - state.trick[winner]
        winner = seat if lead > 0 and lead % 4 == 0 else winner
    return winner, cards


@rule
def required_cards(state: State) -> tuple[int, int]:
    """Return two sets of cards. The mover must play from the first of them that it holds any of."""
    if state.moves == 0:
        return TWO_OF_CLUBS, EVERY_CARD
    if state.moves % SEATS:
        suit = CLUBS << state.trick[state.leader] % 4
        return suit, EVERY_CARD & ~PENALTIES if state.moves < SEATS else EVERY_CARD
    broken = (state.played[0] | state.played[1] | state.played[2] | state.played[3]) & PENALTIES
    return EVERY_CARD if broken else EVERY_CARD & ~HEARTS, EVERY_CARD


@rule
def find_leader(state: State) -> None:
    for seat in range(SEATS):
        state.leader = seat if state.hands[seat] & TWO_OF_CLUBS else state.leader


@rule
def reset(state: State, rng: Rng) -> None:
    state.direction = draw(rng, SEATS)
    for seat in range(SEATS):
        state.needed[seat] = HAND
    for card in range(DECK):
        index, seat = draw(rng, DECK - card), 0
        while index >= state.needed[seat]:
            index, seat = index - state.needed[seat], seat + 1
        state.hands[seat] |= 1 << card
        state.needed[seat] -= 1
    if not state.direction:
        find_leader(state)


@rule
def mover(state: State) -> Any:
    return state.passes // PASSED if is_passing(state) else (state.leader + state.moves) % SEATS


@rule
def acts(state: State, seat: int) -> bool:
    return bool(mover(state) == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    hand = state.hands[seat]
    if is_passing(state):
        hand &= ~state.passed[seat]
    else:
        first, second = required_cards(state)
        hand = hand & first or hand & second or hand
    spread_bits(hand, mask, 0, DECK)


@rule
def score_of(state: State, seat: int) -> Any:
    """Return the table's mean points less the seat's. Taking all 26 costs each other seat 26."""
    total = most = 0
    for each in range(SEATS):
        total, most = total + state.points[each], max(most, state.points[each])
    score = total / SEATS - state.points[seat]
    return -score if most == ALL_POINTS else score


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = mover(state)
    card = 1 << actions[seat]
    if is_passing(state):
        state.passed[seat] |= card
        state.passes += 1
        if not is_passing(state):
            for giver in range(SEATS):
                state.hands[giver] ^= state.passed[giver]
                state.hands[(giver + state.direction) % SEATS] ^= state.passed[giver]
            find_leader(state)
        return False

    for required in required_cards(state):
        if card & required:
            break
        state.ruled_out[seat] |= required
    state.hands[seat] ^= card
    state.played[seat] |= card
    state.trick[seat] = actions[seat]
    state.moves += 1
    if state.moves % SEATS == 0:
        for each in range(SEATS):
            rewards[each] = -score_of(state, each)
        state.leader, cards = winner_so_far(state, SEATS)
        state.points[state.leader] += points_in(cards)
        for each in range(SEATS):
            rewards[each] += score_of(state, each)
    return bool(state.moves == DECK)


@rule
def observe(state: State, seat: int, out: Any) -> None:
    passing, count = is_passing(state), state.moves % SEATS
    winner, on_table = winner_so_far(state, count)
    gone = state.played[0] | state.played[1] | state.played[2] | state.played[3]
    received = 0 if passing else state.passed[(seat - state.direction) % SEATS]
    held = state.hands[seat] & ~state.passed[seat]
    for index, cards in enumerate((held, state.passed[seat], received, gone, on_table)):
        spread_bits(cards, out.cards[index], 0, DECK)
    for turn in range(SEATS):
        other = (seat + turn) % SEATS
        out.facts[turn] = state.points[other] / 13
        for suit in range(4 if turn else 0):
            out.facts[VOIDS + 4 * (turn - 1) + suit] = CLUBS << suit & ~state.ruled_out[other] == 0
    out.facts[DIRECTION + state.direction] = out.facts[POSITION + count] = 1
    if count:
        out.cards[WINNING, state.trick[winner]] = out.facts[LED + state.trick[winner] % 4] = 1
    out.facts[PASSING], out.facts[AT_STAKE] = passing, points_in(on_table) / 13
    out.facts[TRICKS] = state.moves // SEATS / HAND


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(SEATS):
        scores[seat] = score_of(state, seat)


def hearts() -> Game:
    """Each heart taken costs 1 and the queen of spades 13; taking them all costs the others 26.

    A score is the table's mean cost less the seat's own. The deal decides whether three cards are
    passed left, across, right or not at all. A seat sees its hand, the cards that it passed and
    got, those played, and who has shown out of which suit.
    """
    return Game(
        spec=Spec(
            name="hearts",
            seats=rivals(SEATS),
            observation=np.dtype([("cards", "u1", (SETS, DECK)), ("facts", "f4", (FACTS,))]),
            observation_range=(0, 2),
            actions=Discrete(DECK),
            step_limit=SEATS * PASSED + DECK,
            score_range=(-19.5, 19.5),
            hidden_information=True,
            chance=True,
        ),
        state=STATE,
        scratch=SCRATCH,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=NAMES,
        view="arena_games.hearts.view:Table",
    )
