"""Samples actions from masked logits, with one random key for each row."""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.contracts.game import rule
from arena.contracts.spec import Actions, Continuous, Discrete
from arena.engine.kernel import Kernel
from arena.engine.rng import below, child_keys, fraction
from arena.errors import ArenaError, type_checked_on_failure

CHUNK = 64


class Sample(NamedTuple):
    """Actions, and the distribution that they came from."""

    action: Array  # [rows] int64
    probabilities: Array  # [rows, actions] float32, zero where illegal


@type_checked_on_failure
def sample(logits: Array, mask: Array, keys: Array, temperature: float = 1.0) -> Sample:
    """Draw from softmax(logits / temperature) over legal actions; at 0, take the first best.

    `logits` and `mask` are [rows, actions], and `keys` is [rows] uint64. The result has
    `action` [rows] and `probabilities` [rows, actions].
    """
    if logits.shape != mask.shape or keys.shape != mask.shape[:1]:
        raise ArenaError(
            f"Logits {logits.shape}, mask {mask.shape} and keys {keys.shape} must have the "
            "shapes [rows, actions], [rows, actions] and [rows]."
        )
    device = Device.of(mask)
    drawn = Sample(device.empty(len(mask), np.int64), device.empty(mask.shape, np.float32))
    logits = logits if device.is_gpu else np.asarray(logits, np.float32)
    sample_row(len(mask), logits, device.packed(mask, bool), keys, float(temperature), drawn)
    return drawn


@type_checked_on_failure
def sample_uniform(actions: Actions, mask: Array, keys: Array) -> Array:
    """Draw a legal action of any kind for each row, uniformly. `keys` is [rows] uint64."""
    if isinstance(actions, Discrete):
        device = Device.of(mask)
        picked = device.empty(len(mask), np.int64)
        pick_row(len(mask), device.packed(mask, bool), keys, picked)
        return picked
    streams = child_keys(keys[:, None], np.arange(actions.dtype.shape[0]))  # [rows, parts]
    if isinstance(actions, Continuous):
        numbers: Array = (streams / 2.0**63 - 1) * mask
        return numbers
    parts = np.split(mask, actions.bounds[1:-1], axis=1)
    chosen = [
        sample(np.zeros(m.shape), m, k.copy()).action for m, k in zip(parts, streams.T, strict=True)
    ]
    return np.stack(chosen, axis=1)


def random_actions(env: Environment) -> Array:
    """Draw a legal action for each acting seat, from its game's key alone."""
    slots, seats = np.nonzero(env.acting)
    keys = child_keys(~env.keys[slots], env.steps[slots] * env.acting.shape[1] + seats)
    return sample_uniform(env.spec.actions, env.masks[slots, seats], keys)


def random_step(env: Environment, idle: int = 0) -> Array:
    """Return `random_actions` as `step` takes them, [slots, seats, ...], with `idle` elsewhere."""
    actions = np.zeros(env.acting.shape, env.spec.actions.dtype) + idle
    actions[env.acting] = random_actions(env)
    return actions


@Kernel
def sample_row(
    row: int,
    logits: Array,
    mask: Array,
    keys: Array,
    temperature: float,
    out: Sample,
) -> None:
    count, actions, probs = mask.shape[1], out.action, out.probabilities
    best, top = -1, np.float32(-math.inf)
    for action in range(count):
        probs[row, action] = 0
        if mask[row, action] and (best < 0 or logits[row, action] > top):
            best, top = action, logits[row, action]
    actions[row] = best
    if temperature == 0:
        probs[row, best] = 1
        return

    total, inverse_temperature = np.float32(0), np.float32(1 / temperature)
    for action in range(count):
        if mask[row, action]:
            probs[row, action] = math.exp((logits[row, action] - top) * inverse_temperature)
            total += probs[row, action]
    remaining = fraction(keys[row]) * total
    for action in range(count):
        weight = probs[row, action]
        if 0 < remaining <= weight:
            actions[row] = action
        remaining -= weight
        probs[row, action] = weight / total


@rule
def count_legal(mask: Array) -> Any:
    count = np.int32(0)  # narrow, so that more fit in a vector
    for action in range(len(mask)):
        count = np.int32(count + mask[action])
    return np.int64(count)


@rule
def pick_legal(mask: Array, bits: np.uint64) -> Any:
    """Return a uniformly random legal action."""
    wanted, start = below(bits, count_legal(mask)), 0
    # Whole chunks are counted by vector instructions, and skipped.
    for size in (8 * CHUNK, CHUNK):
        while start + size < len(mask):
            inside = count_legal(mask[start : start + size])
            if inside > wanted:
                break
            wanted, start = wanted - inside, start + size
    # Free of branches, which would be mispredicted.
    chunk, passed, picked = mask[start : start + CHUNK], 0, start
    for action in range(len(chunk)):
        passed += chunk[action]
        picked += passed <= wanted
    return picked


@Kernel
def pick_row(row: int, mask: Array, keys: Array, actions: Array) -> None:
    actions[row] = pick_legal(mask[row], keys[row])
