"""Choosing actions from masked logits, with one random key a row."""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.contracts.game import rule
from arena.contracts.spec import Array
from arena.engine.chance import below, fraction
from arena.engine.kernel import Kernel
from arena.errors import ArenaError


class Sample(NamedTuple):
    """Actions, and the distribution that they came from."""

    action: Array  # [rows] int64
    probabilities: Array  # [rows, actions] float32, zero where illegal


def sample(logits: Array, mask: Array, keys: Array, temperature: float = 1.0) -> Sample:
    """Draw from softmax(logits / temperature) over legal actions; at 0, take the first best.

    `logits` and `mask` are [rows, actions], and `keys` is [rows] uint64.
    """
    if logits.shape != mask.shape or keys.shape != mask.shape[:1]:
        raise ArenaError(
            f"Logits {logits.shape}, mask {mask.shape} and keys {keys.shape} must have the "
            "shapes [rows, actions], [rows, actions] and [rows]."
        )
    drawn = Sample(np.empty(len(mask), np.int64), np.empty(mask.shape, np.float32))
    logits = np.asarray(logits, np.float32)
    sample_row(len(mask), logits, np.ascontiguousarray(mask), keys, float(temperature), *drawn)
    return drawn


@Kernel
def sample_row(
    row: int,
    logits: Array,
    mask: Array,
    keys: Array,
    temperature: float,
    actions: Array,
    probabilities: Array,
) -> None:
    count = mask.shape[1]
    best, top = -1, np.float32(-math.inf)
    for action in range(count):
        probabilities[row, action] = 0
        if mask[row, action] and (best < 0 or logits[row, action] > top):
            best, top = action, logits[row, action]
    actions[row] = best
    if temperature == 0:
        probabilities[row, best] = 1
        return

    total, sharpness = np.float32(0), np.float32(1 / temperature)
    for action in range(count):
        if mask[row, action]:
            probabilities[row, action] = math.exp((logits[row, action] - top) * sharpness)
            total += probabilities[row, action]
    remaining = fraction(keys[row]) * total
    for action in range(count):
        weight = probabilities[row, action]
        if 0 < remaining <= weight:
            actions[row] = action
        remaining -= weight
        probabilities[row, action] = weight / total


@rule
def pick_legal(mask: Array, bits: np.uint64) -> Any:
    """A uniformly random legal action. Free of branches, which would be mispredicted."""
    count = 0
    for action in range(len(mask)):
        count += mask[action]
    wanted, passed, picked = below(bits, count), 0, 0
    for action in range(len(mask)):
        passed += mask[action]
        picked += passed <= wanted
    return picked
