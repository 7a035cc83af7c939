"""What a seat sees: its own hand and all that is public, with what a player would work out."""

from typing import Any

import numpy as np

from arena import Array
from arena_games.mahjong import table as t
from arena_games.mahjong.table import NONE, SEATS, Table, is_closed, meld_count
from arena_games.mahjong.tiles import DORA, DRAGONS, EAST, KINDS, improvers, lacking

# A flag for each kind. HELD is four planes, for 1 to 4 copies; the next three have one a seat.
HELD, MELDS, RIVERS, SAFE = 0, 4, 7, 10
IS_TILE, IS_DORA, IS_VALUE, NONE_LEFT, ONE_LEFT, IS_WAIT = range(13, 19)
# Of a discard: it keeps the hand as near to winning; and it leaves nearly, or just, the most draws
# that bring it nearer.
KEEPS, NEARLY_BEST, BEST, PLANES = 19, 20, 21, 22
# The other flags. RIICHI, IS_OPEN and OFFERS are by seat. Those from LACKS to WALL are one-hot.
LACKS, PHASE, WIND, DORA_HELD, WALL, RIICHI, IS_OPEN, OFFERS = 0, 7, 12, 15, 21, 28, 31, 34
IS_FURITEN, HAS_VALUE_SET, CAN_CALL, CALL_IS_VALUE, CALL_HELPS, IS_DANGEROUS, FLAGS = (
    *range(37, 43),
    46,
)
OBSERVATION = np.dtype([("kinds", np.uint8, (PLANES, KINDS)), ("flags", np.uint8, (FLAGS,))])


def rate_discards(table: Table, hand: Array, melds: int, lacks: int, out: Array) -> None:
    draws = np.zeros(KINDS, np.int64)
    for kind in range(KINDS):
        if hand[kind] and kind != table.called:
            hand[kind] -= 1
            if lacking(hand, melds) == max(lacks, 1):
                useful, out[KEEPS, kind] = improvers(hand, melds, max(lacks, 1)), 1
                for each in range(KINDS):
                    draws[kind] += (useful >> each & 1) * (
                        4 - table.seen[each] - hand[each] - (each == kind)
                    )
            hand[kind] += 1
    most = max(draws)
    for kind in range(KINDS):
        out[NEARLY_BEST, kind] = out[KEEPS, kind] and 5 * draws[kind] >= 4 * most
        out[BEST, kind] = out[KEEPS, kind] and draws[kind] == most


def observe(table: Table, seat: int, out: Any) -> None:
    hand = table.hands[seat].copy()
    melds = meld_count(table, seat)
    kinds = out.kinds
    flags = out.flags
    values, lacks = DRAGONS | 1 << EAST | 1 << EAST + seat, lacking(hand, melds)
    dora = table.kitas[seat] + np.count_nonzero(table.reds[seat])
    for place in range(table.indicators):
        kind = DORA[table.wall[t.INDICATORS - 2 * place] // 4]
        kinds[IS_DORA, kind], dora = 1, dora + hand[kind] + 3 * (table.melds[seat, kind] > 0)
    for kind in range(KINDS):
        for copy in range(4):
            kinds[HELD + copy, kind] = hand[kind] > copy
        left = 4 - table.seen[kind] - hand[kind]
        kinds[NONE_LEFT, kind], kinds[ONE_LEFT, kind] = left == 0, left == 1
        kinds[IS_VALUE, kind] = values >> kind & 1
        kinds[IS_WAIT, kind] = table.waits[seat] >> kind & 1
        flags[HAS_VALUE_SET] |= values >> kind & (hand[kind] > 2 or table.melds[seat, kind] > 0)
    for offset in range(SEATS):
        other = (seat + offset) % SEATS
        in_riichi = table.riichi[other] > 0 or (
            other == table.mover and table.phase == t.DISCARDED and table.declared > 0
        )
        flags[RIICHI + offset], flags[IS_OPEN + offset] = in_riichi, not is_closed(table, other)
        flags[OFFERS + offset] = other == table.mover
        flags[IS_DANGEROUS] |= in_riichi and offset > 0
        for kind in range(KINDS):
            kinds[MELDS + offset, kind] = table.melds[other, kind] > 0
            kinds[RIVERS + offset, kind] = table.thrown[other] >> kind & 1
            kinds[SAFE + offset, kind] = in_riichi and table.safe[other] >> kind & 1
    flags[LACKS + min(lacks, 6)] = flags[PHASE + table.phase] = flags[WIND + seat] = 1
    flags[DORA_HELD + min(dora, 5)] = flags[WALL + (t.DRAWS - table.draws) // 8] = 1
    flags[IS_FURITEN] = table.missed[seat] > 0 or table.waits[seat] & table.thrown[seat] > 0

    kind, offered = table.tile // 4, table.phase >= t.DISCARDED
    if table.tile != NONE and (offered or seat == table.mover):
        kinds[IS_TILE, kind] = 1
    if seat == table.mover and not offered and not table.riichi[seat]:
        rate_discards(table, hand, melds, lacks, kinds)
    elif seat != table.mover and table.phase == t.DISCARDED and hand[kind] >= 2:
        hand[kind] -= 2
        flags[CAN_CALL], flags[CALL_IS_VALUE] = not table.riichi[seat], values >> kind & 1
        flags[CALL_HELPS] = lacking(hand, melds + 1) < lacks
