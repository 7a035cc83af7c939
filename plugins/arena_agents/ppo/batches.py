"""Cutting a rollout's decisions into shuffled minibatches."""

from itertools import pairwise

import numpy as np

from arena import Array, Device, Rollout, Spec

RUN = 16


def row_batches(rows: Array, count: int, shuffler: np.random.Generator) -> list[Array]:
    """Shuffled in short runs, which read faster. Neighbours come from different games anyway."""
    device, whole = Device.of(rows), len(rows) - len(rows) % RUN
    runs = rows[:whole].reshape(-1, RUN)[device.put(shuffler.permutation(whole // RUN))]
    return _split(device.concatenate([runs.ravel(), rows[whole:]]), count)


def line_batches(
    rollout: Rollout, rows: Array, count: int, shuffler: np.random.Generator
) -> list[Array]:
    """Each is [turns, lines]: some seats' rows in the order of play, with -1 after the last."""
    device = Device.of(rows)
    timeline = device.get(_only(rollout, rows)).reshape(len(rollout.row), -1)
    lines = np.take_along_axis(timeline, np.argsort(timeline < 0, axis=0, kind="stable"), axis=0)
    used = shuffler.permutation(np.flatnonzero(lines[0] >= 0))
    batches = [lines[:, places] for places in _split(used, count)]
    return [device.put(batch[(batch >= 0).any(axis=1)]) for batch in batches]


def joint_actions(rollout: Rollout, rows: Array, spec: Spec) -> Array:
    """[joint actions, largest team]: the rows that teammates played at once, and -1 for others."""
    device, timeline = Device.of(rows), _only(rollout, rows).reshape(-1, len(spec.seats))
    teams = [np.flatnonzero(np.equal(spec.team_of_seat, team)) for team in range(spec.teams)]
    joint = device.full((len(timeline), spec.teams, max(map(len, teams))), -1, np.int64)
    for team, seats in enumerate(teams):
        joint[:, team, : len(seats)] = timeline[:, device.put(seats)]
    joint = joint.reshape(-1, joint.shape[2])
    return device.take(joint, device.where_true((joint >= 0).sum(axis=1)))


def _only(rollout: Rollout, rows: Array) -> Array:
    """The rollout's timeline of rows, with -1 for all but these."""
    device = Device.of(rows)
    kept = device.full(len(rollout.action) + 1, -1, np.int64)  # the last stands for no row
    kept[rows] = rows
    return kept[rollout.row]


def _split(array: Array, count: int) -> list[Array]:
    ends = [len(array) * part // count for part in range(count + 1)]
    return [array[start:end] for start, end in pairwise(ends) if end > start]
