"""The tiles, and how far a hand is from winning. A hand is a count for each of 27 kinds.

The kinds are the 1 and 9 of characters, nine of circles, nine of bamboo, four winds and three
dragons. A tile's number is `4 * kind + copy`, and the first copy of each five is red.
"""

from itertools import combinations_with_replacement

import numpy as np

from arena import Array

KINDS, CIRCLES, BAMBOO, EAST, NORTH, WHITE = 27, 2, 11, 20, 23, 24
NAMES = (
    "1m",
    "9m",
    *(f"{n}{suit}" for suit in "ps" for n in range(1, 10)),
    *"ESWN",
    "Wh",
    "Gr",
    "Rd",
)
FIVES = CIRCLES + 4, BAMBOO + 4
# By indicator: the kind that it makes dora.
DORA = np.array([1, 0, *range(3, 11), 2, *range(12, 20), 11, 21, 22, 23, 20, 25, 26, 24])


def bits(*kinds: int) -> int:
    """Return some kinds as the bits of a number."""
    return sum(1 << kind for kind in kinds)


CHARACTERS, WINDS, DRAGONS = bits(0, 1), bits(*range(EAST, WHITE)), bits(*range(WHITE, KINDS))
SUITS = CHARACTERS, bits(*range(CIRCLES, BAMBOO)), bits(*range(BAMBOO, EAST))
HONOURS, TERMINALS = WINDS | DRAGONS, CHARACTERS | bits(2, 10, 11, 19)
ORPHANS = HONOURS | TERMINALS
LONERS = (0, 1, *range(EAST, KINDS))  # the kinds that make no runs
GOALS = 10  # a group of kinds is to make 0 to 4 sets, without a pair or with one: 2 * sets + pairs


def _suit_table() -> tuple[Array, Array, Array, Array]:
    """Return, for every hand of one suit, how many tiles it lacks for each of the GOALS.

    That is `profiles[kinds[starts[left] + ranks[right]]]`, where `left` and `right` are its first
    four counts and its last five, in base 5. A hand that holds a goal lacks none. From those, the
    distance spreads along one count after another.
    """
    unit, lacking = np.eye(9, dtype=int), np.full((*[5] * 9, GOALS), 14, np.int8)
    shapes = np.vstack([3 * unit, unit[:-2] + unit[1:-1] + unit[2:]])
    for sets in range(5):
        chosen = np.array(list(combinations_with_replacement(range(len(shapes)), sets)), int)
        sums = shapes[chosen].sum(axis=1)
        for pairs, hands in enumerate((sums, (sums[:, None] + 2 * unit).reshape(-1, 9))):
            lacking[(*hands[hands.max(axis=1) <= 4].T, 2 * sets + pairs)] = 0
    for axis in range(9):
        counts = np.moveaxis(lacking, axis, 0)
        for count in range(4):
            np.minimum(counts[count + 1], counts[count], out=counts[count + 1])
        for count in range(3, -1, -1):
            np.minimum(counts[count], counts[count + 1] + 1, out=counts[count])
    left, right = (np.indices([5] * n).sum(axis=0).ravel() for n in (4, 5))
    order = np.argsort(right, kind="stable")
    possible = left[:, None] + right[order] <= 14  # which keeps the table under a megabyte
    rows = lacking.reshape(len(left), len(right), GOALS)[:, order][possible]
    _, first, kinds = np.unique(
        rows @ 16 ** np.arange(GOALS), return_index=True, return_inverse=True
    )
    sizes = possible.sum(axis=1)
    return (
        rows[first],
        kinds.astype(np.uint8),
        sizes.cumsum() - sizes,
        np.argsort(order).astype(np.int16),
    )


PROFILES, PROFILE_OF, STARTS, RANKS = _suit_table()


def profile_of_suit(hand: Array, first: int) -> int:
    left = right = 0
    for kind in range(first, first + 4):
        left = 5 * left + hand[kind]
    for kind in range(first + 4, first + 9):
        right = 5 * right + hand[kind]
    return int(PROFILE_OF[STARTS[left] + RANKS[right]])


def lacking(hand: Array, melds: int) -> int:
    """Return how many tiles a hand lacks: 0 if it is complete, and 1 if it is ready."""
    circles = PROFILES[profile_of_suit(hand, CIRCLES)]
    bamboo = PROFILES[profile_of_suit(hand, BAMBOO)]
    singles = pairs = triplets = 0
    for kind in LONERS:
        singles += hand[kind] > 0
        pairs += hand[kind] > 1
        triplets += hand[kind] > 2
    best = 14
    for lone in range(5 - melds):  # the sets that loners make, from the commonest kinds
        own = 3 * lone - min(singles, lone) - min(pairs, lone) - min(triplets, lone)
        lone_pair = 2 - (singles > lone) - (pairs > lone)
        for first in range(0, 2 * (5 - melds - lone), 2):
            second = 2 * (4 - melds - lone) - first
            pair = min(
                lone_pair, circles[first + 1] - circles[first], bamboo[second + 1] - bamboo[second]
            )
            best = min(best, own + circles[first] + bamboo[second] + pair)
    return best if melds else min(best, lacking_otherwise(hand))


def lacking_otherwise(hand: Array) -> int:
    """Return how many tiles a closed hand lacks for seven pairs or for thirteen orphans."""
    held = paired = orphans = orphan_pair = 0
    for kind in range(KINDS):
        held, paired = held + (hand[kind] > 0), paired + (hand[kind] > 1)
        orphans += (hand[kind] > 0) & ORPHANS >> kind
        orphan_pair |= (hand[kind] > 1) & ORPHANS >> kind
    return min(14 - min(held, 7) - paired, 14 - orphans - orphan_pair)


def improvers(hand: Array, melds: int, lacks: int) -> int:
    """Return, as bits, the kinds that would bring a hand nearer than it `lacks`. It is restored."""
    found = near = 0
    for kind in range(KINDS):
        near |= int(hand[kind] > 0) << kind
    for suit in SUITS[1:]:
        own = near & suit
        near |= (own << 1 | own << 2 | own >> 1 | own >> 2) & suit
    for kind in range(KINDS):
        if hand[kind] < 4 and (near | ORPHANS * (not melds)) >> kind & 1:
            hand[kind] += 1
            found |= int(lacking(hand, melds) < lacks) << kind
            hand[kind] -= 1
    return found
