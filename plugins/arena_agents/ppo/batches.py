"""Cutting a rollout's decisions into shuffled minibatches."""

import numpy as np

from arena import Array, Rollout

RUN = 16


def row_batches(rows: Array, count: int, shuffler: np.random.Generator) -> list[Array]:
    """Shuffled in short runs, which read faster. Neighbours come from different games anyway."""
    whole = len(rows) - len(rows) % RUN
    runs = rows[:whole].reshape(-1, RUN)
    return np.array_split(np.r_[runs[shuffler.permutation(len(runs))].ravel(), rows[whole:]], count)


def line_batches(
    rollout: Rollout, rows: Array, count: int, shuffler: np.random.Generator
) -> list[Array]:
    """Each is [turns, lines]: some seats' rows in the order of play, with -1 after the last."""
    timeline = rollout.row.reshape(len(rollout.row), -1)
    timeline = np.where(np.isin(timeline, rows), timeline, -1)
    lines = np.take_along_axis(timeline, np.argsort(timeline < 0, axis=0, kind="stable"), axis=0)
    used = shuffler.permutation(np.flatnonzero(lines[0] >= 0))
    batches = [lines[:, places] for places in np.array_split(used, min(count, len(used)))]
    return [batch[(batch >= 0).any(axis=1)] for batch in batches]
