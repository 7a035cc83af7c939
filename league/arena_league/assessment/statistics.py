"""Statistics for comparing a few training runs. Scores come as one array of runs for each task.

The interquartile mean and the probability of improvement follow Agarwal et al. (2021), and AdaStop
follows Mathieu et al. (2024). The intervals are not bootstrapped: over a few runs, a bootstrap
never reaches beyond their range, and misses far too often.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.stats import t, trim_mean

from arena import Array
from arena.play.match import Z_95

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


def iqm_intervals(
    *sides: Scores,
    limits: tuple[float, float] = (-math.inf, math.inf),
    resolution: float = 0.0,
    cross_play: bool = False,
) -> list[Interval]:
    """Return each side's interquartile mean, with an interval that stays within the `limits`.

    Runs that tie are known to agree only to the `resolution` of a score. In `cross_play` the sides
    were scored against each other, so each one's luck with its seeds moves the other's scores too.
    """
    reaches, sizes = [_iqm_reach(side) for side in sides], [sum(map(len, side)) for side in sides]
    shared = math.hypot(*(reach or 0 for reach in reaches)) * cross_play
    intervals = []
    for side, own, size in zip(sides, reaches, sizes, strict=True):
        value = float(interquartile_mean(side))
        if own is None:
            intervals.append(Interval(value, None, None))
            continue
        reach = max(own, resolution, shared * (1 - size / sum(sizes)))
        intervals.append(
            Interval(value, *np.clip([value - reach, value + reach], *limits).tolist())
        )
    return intervals


def _iqm_reach(scores: Scores) -> float | None:
    """Return the half-width of Tukey and McLaughlin's (1963) t interval, stratified by task."""
    if max(map(len, scores)) < 2:
        return None
    pooled = np.sort(np.concatenate(scores))
    middle = pooled[len(pooled) // 4 : len(pooled) - len(pooled) // 4]
    if middle[0] == middle[-1]:  # ties in the middle would hide that the runs differ
        middle = pooled
    strata = [runs.clip(middle[0], middle[-1]) for runs in scores]
    if min(map(len, strata)) < 2 or len(middle) <= len(strata):
        strata = [np.concatenate(strata)]
    squares = sum(len(runs) * runs.var() for runs in strata)
    freedom = len(middle) - len(strata)
    return float(t.ppf(0.975, freedom) * math.sqrt(squares / (len(middle) * freedom)))


def improvement_interval(first: Scores, second: Scores) -> Interval:
    """Return the probability of improvement with Newcombe's (2006) score interval.

    Like Wilson's, it holds up when every run of one side beats every run of the other.
    """
    value = float(improvement(first, second))
    if any(max(map(len, side)) < 2 for side in (first, second)):
        return Interval(value, None, None)
    own, other = (np.array(list(map(len, side))) for side in (first, second))

    def excess(chance: float, seen: float) -> float:
        overlap = (1 - chance) / (2 - chance) + chance / (1 + chance)
        by_task = chance * (1 - chance) * (1 + ((own + other) / 2 - 1) * overlap) / (own * other)
        return (seen - chance) ** 2 - Z_95**2 * float(by_task.mean()) / len(own)

    def solve(end: float, start: float) -> float:
        return end if start == end else float(brentq(excess, end, start, args=(start,)))

    step = float((0.5 / (own * other)).mean()) / len(own)  # a continuity correction
    return Interval(value, solve(0.0, max(value - step, 0.0)), solve(1.0, min(value + step, 1.0)))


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
