"""Sets of up to 64 cells or cards, held as the bits of an int64, and dealing from them."""

from typing import Any

import numpy as np

from arena import Array, Rng, draw, rule

ONE = np.int64(1)  # to shift: a plain 1 would grow past 64 bits in interpreted rules
# [256, 8]: a byte's bits as bytes. Copying these is twice as fast as shifting out each bit.
BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint8)


@rule
def count_bits(bits: Any) -> int:
    """Return the number of set bits. LLVM recognises this loop, and emits one instruction."""
    left, count = np.uint64(bits), 0
    while left:
        left &= left - np.uint64(1)
        count += 1
    return count


@rule
def spread_bits(bits: Any, out: Array, start: int, count: int) -> None:
    """Write the lowest `count` bits to `out[start:]`."""
    for byte in range(count // 8):
        flags = BITS_OF_BYTE[bits >> 8 * byte & 0xFF]
        for bit in range(8):
            out[start + 8 * byte + bit] = flags[bit]
    for bit in range(count - count % 8, count):
        out[start + bit] = bits >> bit & 1


@rule
def deal(rng: Rng, deck: int, taken: int) -> Any:
    """Return a random card from 0 to `deck - 1`, except those whose bit is set in `taken`."""
    left = 0
    for card in range(deck):
        left += ~taken >> card & 1
    dealt = draw(rng, left)
    for card in range(deck):
        dealt += (card <= dealt) & taken >> card
    return dealt
