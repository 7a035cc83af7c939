"""The state of a round."""

from dataclasses import dataclass

import numpy as np

from arena import Array
from arena_games.mahjong.tiles import KINDS
from arena_games.states import zeros

SEATS, TILES, DEALT, DRAWS, START = 3, 108, 39, 55, 35_000
INDICATORS, REPLACEMENTS = 99, 107  # where each starts in the wall. Both go backwards
NO_MELD, PON, OPEN_KAN, CLOSED_KAN = range(4)
# The phases. In the last three, both other seats answer a tile, whether or not they can use it.
OWN_TURN, DECLARING, DISCARDED, ADDED, SET_ASIDE = range(5)
NONE = -1
IN_HAND, MELDED = 1, 2  # where a red five is


@dataclass
class Table:
    """One round, in which seat 0 deals and East prevails. Arrays are by seat, and then by kind."""

    wall: Array = zeros(TILES)  # the tiles' numbers
    hands: Array = zeros(SEATS, KINDS)
    melds: Array = zeros(SEATS, KINDS)
    reds: Array = zeros(SEATS, 2)
    kitas: Array = zeros(SEATS)
    rivers: Array = zeros(SEATS, 32)  # the tiles that it has discarded, in order
    discards: Array = zeros(SEATS)  # their number
    seen: Array = zeros(KINDS)  # how many everyone can see
    thrown: Array = zeros(SEATS, dtype=np.int32)  # a bit for each kind in its river
    safe: Array = zeros(SEATS, dtype=np.int32)  # and for each that it can never win on by ron
    waits: Array = zeros(SEATS, dtype=np.int32)  # and for each that would complete its hand
    riichi: Array = zeros(SEATS)  # the han that it is worth: 2 on the first turn
    ippatsu: Array = zeros(SEATS)
    missed: Array = zeros(SEATS)  # it has let a winning tile pass
    spoilt: Array = zeros(SEATS)  # its river can no longer earn a nagashi mangan
    liable: Array = zeros(SEATS)  # the seat that fed its last set of dragons or winds, plus 1
    points: Array = zeros(SEATS, dtype=np.int32)  # won or lost so far
    values: Array = zeros(SEATS, 2)  # a winner's han and fu
    mover: int = 0
    phase: int = OWN_TURN
    tile: int = NONE  # that was just drawn, or is on offer; NONE after a pon
    called: int = NONE  # the kind of that pon, which may not be discarded at once
    declared: int = 0  # the han of a riichi whose discard is on offer
    draws: int = 0  # from the wall, with the replacements
    replaced: int = 0
    is_replacement: int = 0
    interrupted: int = 0  # there has been a call
    indicators: int = 1  # that are face up
    pending: int = 0  # that open kans will turn up
    ending: int = 0


def meld_count(table: Table, seat: int) -> int:
    return int(np.count_nonzero(table.melds[seat]))


def is_closed(table: Table, seat: int) -> bool:
    return not any(PON <= meld <= OPEN_KAN for meld in table.melds[seat])


def is_first_turn(table: Table, seat: int) -> bool:
    return not (table.interrupted or table.discards[seat])
