"""Counter-based random numbers: each is a pure function of a key and a count.

The mixing function is that of SplitMix64 (Steele et al., 2014).
"""

import hashlib
from typing import Any

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.game import Rng, rule
from arena.engine.kernel import Kernel
from arena.engine.primitives import flat, sequence
from arena.errors import type_checked_on_failure

# With a `span` of 1 or more, a stream is scripted: its draws are the digits of `key`, each in the
# base that is asked for, and `span` multiplies up the bases. So all chance can be listed.
STREAM = np.dtype([("key", np.uint64), ("count", np.int64), ("span", np.int64)], align=True)
UNLISTABLE = -1  # the span of a script that could not be followed
MAX_SPAN = 1 << 30

# Every operand is a uint64: mixed with a signed integer it would turn into a float.
GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIX_1, MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@rule
def derive(key: Any, number: Any) -> np.uint64:
    """Return the `number`-th child of a key: 64 random bits, fit to be a key in turn."""
    bits = np.uint64(key) + GAMMA * (np.uint64(number) + np.uint64(1))
    bits = (bits ^ (bits >> np.uint64(30))) * MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * MIX_2
    return bits ^ (bits >> np.uint64(31))


@rule
def below(bits: np.uint64, count: Any) -> Any:
    """Turn random bits into an integer from 0 to `count - 1`, for counts under 2**32."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@rule
def fraction(bits: np.uint64) -> Any:
    """Turn random bits into a float strictly between 0 and 1."""
    return (np.float64(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52


@rule
def next_bits(rng: Rng) -> np.uint64:
    """Return the stream's next 64 bits."""
    rng.count += 1
    return derive(rng.key, rng.count - 1)


@rule
def draw(rng: Rng, count: int) -> Any:
    """Return a random integer from 0 to `count - 1`, from the game's own stream."""
    if rng.span <= 0:
        return below(next_bits(rng), count)
    digit = np.int64(rng.key) % count
    rng.key = np.int64(rng.key) // count
    rng.span = rng.span * count if rng.span * count <= MAX_SPAN else UNLISTABLE
    return digit


@rule
def uniform(rng: Rng) -> Any:
    """Return a random float between 0 and 1, from the game's own stream."""
    if rng.span > 0:
        rng.span = UNLISTABLE
    return fraction(next_bits(rng))


@rule
def shuffle(rng: Rng, items: Any) -> None:
    """Shuffle a list or an array of numbers in place, drawing as `random.shuffle` does."""
    cards = sequence(items)
    for last in range(len(cards) - 1, 0, -1):
        other = draw(rng, last + 1)
        cards[last], cards[other] = cards[other], cards[last]


@rule
def choice(rng: Rng, items: Any) -> Any:
    """Return a random item of a list, a tuple or an array, from the game's own stream."""
    options = flat(items)
    if not len(options):
        raise IndexError("there is nothing to choose from")
    return options[draw(rng, len(options))]


@type_checked_on_failure
def child_keys(keys: int | np.integer | Array, numbers: int | np.integer | Array) -> Any:
    """Return new uint64 keys, each an independent function of a key and a number.

    Keys and numbers broadcast. On a GPU it takes keys [rows] and one number.
    """
    if isinstance(keys, int | np.ndarray | np.generic):
        with np.errstate(over="ignore"):
            return derive(keys, numbers)
    children = Device.of(keys).empty(len(keys), np.uint64)
    derive_row(len(keys), keys, numbers, children)
    return children


@Kernel
def derive_row(row: int, keys: Array, number: int, children: Array) -> None:
    children[row] = derive(keys[row], number)


def child_seed(seed: int, *labels: str | int) -> int:
    """Return an independent 63-bit seed for the purpose that the labels name."""
    digest = hashlib.sha256(repr((seed, *labels)).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1
