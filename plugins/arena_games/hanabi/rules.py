"""Hanabi, with OpenSpiel's action numbers. A card is `RANKS * colour + rank`, counted from 0."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, draw
from arena_games.states import zeros

RANKS, COPIES, COLOURS, NO_CARD = 5, (3, 2, 2, 2, 1), "RYGWB", -1
DISCARD, PLAY, COLOUR_HINT, RANK_HINT, MISPLAY = range(5)  # the kinds of move

# The features of a place in a hand. A seat is shown its own cards only from COULD_BE on.
COLOUR, RANK, IS_PLAYABLE, IS_SPENT, IS_LAST = 0, 5, 10, 11, 12
COULD_BE, TOLD, JUST_TOLD = 13, 23, 25  # colours and then ranks; that is also TOLD's order
MAY_PLAY, LIKELY_PLAYS, SURELY_PLAYS, SURELY_SPENT, MAY_BE_LAST, PLACE_FEATURES = range(26, 32)
# And of the table. Each count is a run of flags, and PILES has one for each card.
TOKENS, LIVES, DECK, LAST_MOVE, HINTED = 0, 8, 11, 16, 21
PILES, ONE_LEFT, TABLE_FEATURES = 30, 55, 80
LOW_DECKS = 1, 3, 6, 12, 24


@dataclass
class Table:
    """The cards, and what each player has been told. The deck has no order until it is drawn."""

    hands: Array  # [players, places]
    colours: Array  # [players, places]: a bit for each that the hints leave possible
    ranks: Array  # likewise
    told: Array  # [players, places]: a bit for a hint of its colour, and one for its rank
    piles: Array  # [colours]: how many cards are on each
    deck: Array = zeros(RANKS * len(COLOURS))  # by card: how many are in it
    unplayed: Array = zeros(RANKS * len(COLOURS))  # and how many are in it or in a hand
    most_tokens: int = 8
    tokens: int = 8
    lives: int = 3
    turn: int = 0
    last_turn: int = -1  # known once the deck is empty
    last_move: int = -1
    last_target: int = -1  # of a hint
    last_touched: int = 0  # a bit for each place


def draw_card(table: Table, colours: int, ranks: int, rng: Rng) -> int:
    """Take a random card of these colours and ranks from the deck, or return NO_CARD."""
    total = 0
    for card in range(RANKS * len(table.piles)):
        total += table.deck[card] * (colours >> card // RANKS & ranks >> card % RANKS & 1)
    if not total:
        return NO_CARD
    card, left = NO_CARD, draw(rng, total)
    while left >= 0:
        card += 1
        left -= table.deck[card] * (colours >> card // RANKS & ranks >> card % RANKS & 1)
    table.deck[card] -= 1
    return card


def deal(table: Table, seat: int, place: int, rng: Rng) -> None:
    colours, ranks = (1 << len(table.piles)) - 1, (1 << RANKS) - 1
    table.hands[seat, place] = draw_card(table, colours, ranks, rng)
    table.colours[seat, place] = colours
    table.ranks[seat, place] = ranks
    table.told[seat, place] = 0


def reset(table: Table, rng: Rng) -> None:
    for card in range(RANKS * len(table.piles)):
        table.deck[card] = table.unplayed[card] = COPIES[card % RANKS]
    for seat in range(len(table.hands)):
        for place in range(table.hands.shape[1]):
            deal(table, seat, place, rng)


def resample(table: Table, seat: int, rng: Rng) -> None:
    """Put the seat's cards back, and draw others that fit all that it has been told."""
    hand = table.hands[seat]
    held = sum(card != NO_CARD for card in hand)
    drawn = held
    while True:
        for place in range(drawn):
            table.deck[hand[place]] += 1
        drawn = 0
        while drawn < held:
            hand[drawn] = draw_card(
                table, table.colours[seat, drawn], table.ranks[seat, drawn], rng
            )
            if hand[drawn] == NO_CARD:
                break
            drawn += 1
        if drawn == held:
            return


def acts(table: Table, seat: int) -> bool:
    return table.turn % len(table.hands) == seat


def legal(table: Table, seat: int, mask: Array) -> None:
    (players, places), colours = table.hands.shape, len(table.piles)
    for place in range(places):
        mask[places + place] = table.hands[seat, place] != NO_CARD
        mask[place] = mask[places + place] and table.tokens < table.most_tokens
    for other in range(players - 1):
        for card in table.hands[(seat + 1 + other) % players]:
            if card != NO_CARD and table.tokens:
                mask[2 * places + colours * other + card // RANKS] = True
                mask[2 * places + colours * (players - 1) + RANKS * other + card % RANKS] = True


def use_card(table: Table, seat: int, place: int, plays: bool, rng: Rng) -> None:
    """Play or discard a card. The later ones move up, and the new one comes last."""
    card, last = table.hands[seat, place], table.hands.shape[1] - 1
    fits = plays and table.piles[card // RANKS] == card % RANKS
    table.unplayed[card] -= 1
    table.piles[card // RANKS] += fits
    table.lives -= plays and not fits
    regains = not plays or (fits and card % RANKS == RANKS - 1)
    table.tokens = min(table.tokens + regains, table.most_tokens)
    table.last_move = PLAY if fits else MISPLAY if plays else DISCARD
    for row in (table.hands[seat], table.colours[seat], table.ranks[seat], table.told[seat]):
        for later in range(place, last):
            row[later] = row[later + 1]
    deal(table, seat, last, rng)


def give_hint(table: Table, target: int, of_rank: bool, value: int) -> None:
    possible = table.ranks[target] if of_rank else table.colours[target]
    for place, card in enumerate(table.hands[target]):
        matches = card != NO_CARD and (card % RANKS if of_rank else card // RANKS) == value
        possible[place] &= 1 << value if matches else ~(1 << value)
        table.told[target, place] |= matches << of_rank
        table.last_touched |= matches << place
    table.tokens -= 1
    table.last_move, table.last_target = RANK_HINT if of_rank else COLOUR_HINT, target


def score(table: Table) -> int:
    return int(sum(table.piles) * (table.lives > 0))


def step(table: Table, actions: Array, rewards: Array, rng: Rng) -> bool:
    (players, places), colours, before = table.hands.shape, len(table.piles), score(table)
    seat = table.turn % players
    action, table.last_target, table.last_touched = actions[seat], -1, 0
    if action < 2 * places:
        use_card(table, seat, action % places, action >= places, rng)
    else:
        hint = action - 2 * places
        of_rank = hint >= colours * (players - 1)
        other, value = divmod(
            hint - of_rank * colours * (players - 1), RANKS if of_rank else colours
        )
        give_hint(table, (seat + 1 + other) % players, of_rank, value)
    if table.last_turn < 0 and not any(table.deck):
        table.last_turn = table.turn + players
    rewards[:] = score(table) - before
    table.turn += 1
    return not table.lives or score(table) == RANKS * colours or table.turn == table.last_turn + 1


def outcome(table: Table, scores: Array) -> None:
    scores[:] = score(table)


def write_odds(table: Table, counts: Array, colours: int, ranks: int, out: Array) -> None:
    """Write what a card may be, by counting the cards [cards] that fit its hints."""
    total = playable = spent = last = 0
    for colour in range(len(table.piles)):
        if colours >> colour & 1:
            for rank in range(RANKS):
                card, pile = RANKS * colour + rank, table.piles[colour]
                count = counts[card] * (ranks >> rank & 1)
                total += count
                last += count * (rank >= pile and table.unplayed[card] == 1)
                playable, spent = playable + count * (rank == pile), spent + count * (rank < pile)
    out[MAY_PLAY] = playable > 0
    out[LIKELY_PLAYS] = 2 * playable >= total
    out[SURELY_PLAYS] = playable == total
    out[SURELY_SPENT], out[MAY_BE_LAST] = spent == total, 2 * last >= total


def observe(table: Table, seat: int, out: Any) -> None:
    """Show the hands from the seat's own on. The others' odds use only what everyone knows."""
    players, unseen = len(table.hands), table.deck.copy()
    for card in table.hands[seat]:
        unseen[card] += card != NO_CARD
    for offset in range(players):
        owner = (seat + offset) % players
        for place, card in enumerate(table.hands[owner]):
            if card == NO_CARD:
                break
            own = out.hands[offset, place]
            colours = table.colours[owner, place]
            ranks = table.ranks[owner, place]
            if offset:
                colour, rank = divmod(card, RANKS)
                own[COLOUR + colour] = own[RANK + rank] = 1
                own[IS_PLAYABLE] = rank == table.piles[colour]
                own[IS_SPENT] = rank < table.piles[colour]
                own[IS_LAST] = rank >= table.piles[colour] and table.unplayed[card] == 1
                write_odds(table, table.unplayed, colours, ranks, own)
            else:
                write_odds(table, unseen, colours, ranks, own)
            for bit in range(RANKS):
                own[COULD_BE + bit] = colours >> bit & 1
                own[COULD_BE + RANKS + bit] = ranks >> bit & 1
            own[TOLD], own[TOLD + 1] = table.told[owner, place] & 1, table.told[owner, place] >> 1
            own[JUST_TOLD] = owner == table.last_target and table.last_touched >> place & 1
    observe_table(table, seat, out.table)


def observe_table(table: Table, seat: int, out: Array) -> None:
    out[TOKENS : TOKENS + table.tokens] = 1
    out[LIVES : LIVES + table.lives] = 1
    left = sum(table.deck)
    for place, low in enumerate(LOW_DECKS):
        out[DECK + place] = left < low
    if table.last_move >= 0:
        out[LAST_MOVE + table.last_move] = 1
    if table.last_target >= 0:
        out[HINTED + (table.last_target - seat) % len(table.hands)] = 1
    for card in range(RANKS * len(table.piles)):
        out[PILES + card] = table.piles[card // RANKS] == card % RANKS
        out[ONE_LEFT + card] = (
            table.piles[card // RANKS] <= card % RANKS
            and table.unplayed[card] < COPIES[card % RANKS]
        )


def hanabi(*, players: Annotated[int, Field(ge=2, le=5)] = 2, small: bool = False) -> Game:
    """The team plays each colour's cards in order, for up to 25. Losing the last life scores 0.

    The `small` game has two colours, hands of two, three tokens and one life, for up to 10.
    """
    colours, places, tokens, lives = (2, 2, 3, 1) if small else (5, 5 if players < 4 else 4, 8, 3)
    each: Any = dict.fromkeys(
        ("hands", "colours", "ranks", "told"), np.zeros((players, places), np.int8)
    )
    names = [f"{kind}_{place + 1}" for kind in ("discard", "play") for place in range(places)]
    for values in (COLOURS[:colours], "12345"):
        names += [f"tell_{other}_{value}" for other in range(1, players) for value in values]
    return Game(
        spec=Spec(
            name="hanabi",
            seats=(Seat(0),) * players,
            observation=np.dtype(
                [
                    ("hands", np.uint8, (players, places, PLACE_FEATURES)),
                    ("table", np.uint8, (TABLE_FEATURES,)),
                ]
            ),
            observation_range=(0, 1),
            actions=Discrete(len(names)),
            step_limit=200,
            score_range=(0, RANKS * colours),
            zero_sum=False,
            hidden_information=True,
            chance=True,
        ),
        state=Table(
            **each, piles=np.zeros(colours, np.int8), most_tokens=tokens, tokens=tokens, lives=lives
        ),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=tuple(names),
        view="arena_games.hanabi.view:Fireworks",
    )
