"""From a network's outputs to actions of each kind."""

from typing import NamedTuple

import numpy as np

from arena import Array, Continuous, Discrete, Spec, child_keys, sample

# A Gaussian's spread is exp(FIRST_SPREAD + SPREAD_RANGE * tanh(output / SPREAD_RANGE)).
FIRST_SPREAD, SPREAD_RANGE = -0.7, 2.5


class Drawn(NamedTuple):
    """Actions, and their distribution: each option's probability, or the Gaussians' outputs."""

    action: Array
    odds: Array  # [rows, policy outputs] float32


def draw_actions(spec: Spec, outputs: Array, mask: Array, keys: Array, temperature: float) -> Drawn:
    """At temperature 0, the likeliest action, with the odds that temperature 1 would have."""
    actions = spec.actions
    if isinstance(actions, Discrete):
        return _choose(outputs, mask, keys, temperature)
    streams = child_keys(keys[:, None], np.arange(2 * actions.count))
    if isinstance(actions, Continuous):
        means, spreads = np.split(outputs, 2, axis=1)
        spreads = np.exp(FIRST_SPREAD + SPREAD_RANGE * np.tanh(spreads / SPREAD_RANGE))
        size, angle = np.split((streams + 0.5) / 2.0**64, 2, axis=1)
        noise = np.sqrt(-2 * np.log(size)) * np.cos(2 * np.pi * angle)  # Box and Muller's
        return Drawn((means + temperature * spreads * noise) * mask, outputs)
    parts = [
        _choose(outputs[:, start:end], mask[:, start:end], streams[:, start].copy(), temperature)
        for start, end in zip(actions.bounds, actions.bounds[1:], strict=False)
    ]
    return Drawn(np.stack([p.action for p in parts], 1), np.hstack([p.odds for p in parts]))


def _choose(logits: Array, mask: Array, keys: Array, temperature: float) -> Drawn:
    action, odds = sample(logits, mask, keys, temperature or 1.0)
    return Drawn(action if temperature else odds.argmax(axis=1), odds)
