"""Scoring a winning hand: its yaku, its fu, and what is paid. Sets of kinds are bits."""

import numpy as np

from arena import Array
from arena_games.bits import count_bits
from arena_games.mahjong.table import (
    ADDED,
    CLOSED_KAN,
    DISCARDED,
    DRAWS,
    INDICATORS,
    OPEN_KAN,
    Table,
    is_closed,
    is_first_turn,
)
from arena_games.mahjong.tiles import (
    BAMBOO,
    CIRCLES,
    DORA,
    DRAGONS,
    EAST,
    HONOURS,
    KINDS,
    NORTH,
    ORPHANS,
    SUITS,
    TERMINALS,
    WINDS,
    bits,
)

YAKUMAN = 100  # counted as this many han, so that several add up
GREENS = bits(12, 13, 14, 16, 18, 25)
RUN_STARTS = bits(*range(CIRCLES, CIRCLES + 7), *range(BAMBOO, BAMBOO + 7))
LOW_RUNS, HIGH_RUNS, STRAIGHT = bits(2, 11), bits(8, 17), bits(0, 3, 6)  # 123, 789, and 1 to 9
ONES, NINES = bits(0, 2, 11), bits(1, 10, 19)


def base_points(han: int, fu: int) -> int:
    """Return the base of a payment. From five han, the fu no longer count."""
    if han >= 5:
        return (
            8000 * max(han // YAKUMAN, 1)
            if han >= 13
            else 1000 * (2 + (han >= 6) + (han >= 8) + 2 * (han >= 11))
        )
    return min(fu << han + 2, 2000)


def payment(base: int, times: int) -> int:
    return -(-base * times // 100) * 100


def han_of_kinds(held: int, closed: bool) -> int:
    """Return the han that follow only from which kinds a hand has."""
    if not held & ~HONOURS or not held & ~TERMINALS or not held & ~GREENS:
        return YAKUMAN
    suits = (held & SUITS[0] > 0) + (held & SUITS[1] > 0) + (held & SUITS[2] > 0)
    flush = (2 if held & HONOURS else 5) + closed if suits == 1 else 0
    return flush + (not held & ORPHANS) + 2 * (not held & ~ORPHANS)


def han_of_triplets(triplets: int, concealed: int, kans: int, pair: int, seat: int) -> int:
    dragons, winds = count_bits(triplets & DRAGONS), count_bits(triplets & WINDS)
    limits = (
        (dragons == 3)
        + (winds + (WINDS >> pair & 1) == 4)
        + (count_bits(concealed) == 4)
        + (count_bits(kans) == 4)
    )
    if limits:
        return YAKUMAN * limits
    han = dragons + (triplets >> EAST & 1) + (triplets >> EAST + seat & 1)
    doubles = (count_bits(triplets) == 4) + (count_bits(concealed) == 3) + (count_bits(kans) == 3)
    doubles += (dragons + (DRAGONS >> pair & 1) == 3) + (
        triplets & ONES == ONES or triplets & NINES == NINES
    )
    return han + 2 * doubles


def han_of_runs(runs: int, twins: int, others: int, closed: bool) -> int:
    """`runs` has the kind that each starts at, and `others` those of the pair and the triplets."""
    han = closed * (3 if twins == 2 else twins)
    if runs >> CIRCLES & STRAIGHT == STRAIGHT or runs >> BAMBOO & STRAIGHT == STRAIGHT:
        han += 1 + closed
    if runs and not runs & ~(LOW_RUNS | HIGH_RUNS) and not others & ~ORPHANS:
        han += 1 + closed + (not others & HONOURS)
    return han


def take_runs(rest: Array) -> tuple[int, int]:
    """Take runs until nothing is left. Return their starts and the equal pairs of them, or -1."""
    runs = twins = 0
    for kind in range(KINDS):
        count = rest[kind]
        if count:
            if not RUN_STARTS >> kind & 1 or min(rest[kind + 1], rest[kind + 2]) < count:
                return 0, -1
            rest[kind + 1] -= count
            rest[kind + 2] -= count
            runs, twins = runs | 1 << kind, twins + count // 2
    return runs, twins


def best_reading(table: Table, seat: int, hand: Array, win: int) -> tuple[int, int]:
    """Return the han of a complete hand's sets and its fu, by the reading that is worth most."""
    tsumo, closed, best = seat == table.mover, is_closed(table, seat), 0
    melded = kans = hidden = threes = 0
    for kind in range(KINDS):
        meld, threes = table.melds[seat, kind], threes | int(hand[kind] >= 3) << kind
        melded = melded | int(meld > 0) << kind
        kans = kans | int(meld >= OPEN_KAN) << kind
        hidden = hidden | int(meld == CLOSED_KAN) << kind
    rest = np.zeros(KINDS, np.int64)
    for pair in range(KINDS):
        chosen = threes + 1 if hand[pair] >= 2 else 0
        while chosen:  # each subset of the kinds that could be triplets
            chosen = chosen - 1 & threes
            for kind in range(KINDS):
                rest[kind] = hand[kind] - 3 * (chosen >> kind & 1) - 2 * (kind == pair)
            runs, twins = take_runs(rest) if rest[pair] >= 0 else (0, -1)
            if twins < 0:
                continue
            # The winning tile may have finished the pair, a triplet, or any place of a run.
            inner = (runs << 1 | (runs & HIGH_RUNS) | (runs & LOW_RUNS) << 2) >> win & 1
            outer = ((runs & ~HIGH_RUNS) | (runs & ~LOW_RUNS) << 2) >> win & 1
            narrow, triplets = inner or pair == win, chosen | melded
            concealed = hidden | chosen & ~(0 if tsumo or narrow or outer else 1 << win)
            fu = 2 * ((DRAGONS >> pair & 1) + (pair == EAST) + (pair == EAST + seat))
            for kind in range(KINDS):
                fu += (triplets >> kind & 1) * 2 << (ORPHANS >> kind & 1) + (
                    concealed >> kind & 1
                ) + 2 * (kans >> kind & 1)
            pinfu = closed and outer and not fu
            fu = 0 if pinfu else max(fu + 2 * narrow + 2 * tsumo, int(not closed))
            han = han_of_triplets(triplets, concealed, kans, pair, seat)
            han += (han < YAKUMAN) * (
                pinfu + han_of_runs(runs, twins, triplets | 1 << pair, closed)
            )
            best = max(best, 1000 * han + (29 + fu + 10 * (closed and not tsumo)) // 10 * 10)
    return best // 1000, best % 1000


def is_nine_gates(hand: Array) -> bool:
    return any(
        sum(hand[first : first + 9]) == 14
        and min(hand[first : first + 9]) > 0
        and min(hand[first], hand[first + 8]) >= 3
        for first in (CIRCLES, BAMBOO)
    )


def han_and_fu(table: Table, seat: int) -> tuple[int, int]:
    """Return what a seat's hand is worth with `table.tile`, before dora. No yaku is 0 han."""
    hand, win, tsumo = table.hands[seat].copy(), table.tile // 4, seat == table.mover
    hand[win] += not tsumo
    held, closed = 0, is_closed(table, seat)
    for kind in range(KINDS):
        held |= int(hand[kind] + table.melds[seat, kind] > 0) << kind
    han, fu = best_reading(table, seat, hand, win)
    if not fu:  # it makes no sets, so it is thirteen orphans or seven pairs
        han, fu = YAKUMAN if held == ORPHANS else 2, 25
    by_kinds = han_of_kinds(held, closed)
    limits = (
        han // YAKUMAN
        + by_kinds // YAKUMAN
        + is_nine_gates(hand)
        + (tsumo and is_first_turn(table, seat))
    )
    if limits:
        return YAKUMAN * limits, 0
    last = table.draws == DRAWS and not table.is_replacement and (tsumo or table.phase == DISCARDED)
    han += table.riichi[seat] + table.ippatsu[seat] + last + (table.phase == ADDED)
    return han + by_kinds + tsumo * (closed + table.is_replacement), fu


def dora_count(table: Table, seat: int, face_down: bool) -> int:
    """Count a hand's dora: by the indicators, with those beneath if `face_down`; reds; and kita."""
    count = table.kitas[seat] + np.count_nonzero(table.reds[seat])
    for place in range(0, 2 * table.indicators, 2 - face_down):
        kind = DORA[table.wall[INDICATORS - place] // 4]
        meld = table.melds[seat, kind]
        count += (
            table.hands[seat, kind]
            + (meld > 0) * (3 + (meld >= OPEN_KAN))
            + (kind == NORTH) * table.kitas[seat]
        )
    return int(count)
