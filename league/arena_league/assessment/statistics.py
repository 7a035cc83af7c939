"""Statistics for comparing a few training runs. Scores come as one array of runs for each task.

The interquartile mean, probability of improvement and stratified bootstrap follow Agarwal et al.
(2021), and AdaStop follows Mathieu et al. (2024).
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import trim_mean

from arena import Array

REPLICATES, PER_PASS = 50_000, 1000
# AdaStop adds BLOCK seeds a side at a time, and looks at most LOOKS times.
BLOCK, LOOKS, ERROR_RATE, PERMUTATIONS = 5, 5, 0.01, 10_000

Scores = Sequence[Array]  # for each task, [..., runs]


class Interval(NamedTuple):
    """A statistic with its 95% interval, which a single run does not have."""

    value: float
    low: float | None
    high: float | None


class Verdict(NamedTuple):
    """AdaStop's answer. "equal" means that it found no difference, not that there is none."""

    decision: Literal["better", "worse", "equal", "more_seeds"]
    seeds_used: int  # of each side
    seeds_wanted: int  # of each side, in all, before looking again


def interquartile_mean(scores: Scores) -> Array:
    """Return the mean of the middle half of all runs on all tasks."""
    means: Array = trim_mean(np.concatenate(scores, axis=-1), 0.25, axis=-1)
    return means


def improvement(first: Scores, second: Scores) -> Array:
    """Return the chance that a run of the first beats one of the second, averaged over tasks."""
    leads = [
        own[..., :, None] - other[..., None, :] for own, other in zip(first, second, strict=True)
    ]
    chances: Array = np.mean(
        [(1 + np.sign(lead).mean(axis=(-2, -1))) / 2 for lead in leads], axis=0
    )
    return chances


def bootstrap(statistic: Callable[..., Array], *sides: Scores, seed: int = 0) -> Interval:
    """Return a statistic with its percentile interval, from resampling each task's runs."""
    value, generator = float(statistic(*sides)), np.random.default_rng(seed)
    if any(max(map(len, side)) < 2 for side in sides):
        return Interval(value, None, None)

    def resampled(side: Scores) -> Scores:
        return [generator.choice(runs, (PER_PASS, len(runs))) for runs in side]

    values = [statistic(*map(resampled, sides)) for _ in range(REPLICATES // PER_PASS)]
    return Interval(value, *np.percentile(values, (2.5, 97.5)).tolist())


def adastop(first: Array, second: Array, seed: int = 0) -> Verdict:
    """Run a group sequential permutation test on one task's runs, in the order they were made."""
    generator = np.random.default_rng(seed)
    looks = min(len(first), len(second), BLOCK * LOOKS) // BLOCK
    signs = np.tile(np.repeat((1.0, -1.0), BLOCK), (PERMUTATIONS, 1))
    leads, undecided = np.zeros(PERMUTATIONS), np.ones(PERMUTATIONS, bool)
    for look in range(1, looks + 1):
        block = slice((look - 1) * BLOCK, look * BLOCK)
        signs[1:] = generator.permuted(signs[1:], axis=1)  # row 0 stays as observed
        leads += signs @ np.r_[first[block], second[block]]
        sizes = np.abs(leads).round(12)
        unspent = int(PERMUTATIONS * ERROR_RATE * look / LOOKS) - np.count_nonzero(~undecided)
        undecided &= sizes <= np.sort(sizes[undecided])[-1 - unspent]
        if not undecided[0]:
            return Verdict("better" if leads[0] > 0 else "worse", look * BLOCK, look * BLOCK)
    if looks == LOOKS:
        return Verdict("equal", looks * BLOCK, looks * BLOCK)
    return Verdict("more_seeds", looks * BLOCK, (looks + 1) * BLOCK)
