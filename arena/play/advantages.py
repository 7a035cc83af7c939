"""Generalised advantage estimation along each seat's own turns."""

from typing import NamedTuple

import numpy as np

from arena.arrays.device import Array, Device
from arena.contracts.learner import NO_ROW, Rollout
from arena.engine.kernel import Kernel


class Estimates(NamedTuple):
    """What a rollout says of the learner's decisions."""

    rows: Array  # the decisions whose sequel is known; the others return in the next rollout
    advantages: Array  # [rollout's rows] float32
    returns: Array  # [rollout's rows] float32: the targets for the values


def estimate_advantages(rollout: Rollout, discount: float, trace_decay: float) -> Estimates:
    """Rewards between a seat's turns are summed, and `discount` applies once a turn."""
    count, device = len(rollout.action), Device.of(rollout.row)
    known = device.zeros(count, bool)
    advantages, returns = device.zeros(count, np.float32), device.zeros(count, np.float32)
    timeline = rollout.row, rollout.values, rollout.rewards, rollout.ended, rollout.final_values
    by_place = [array.reshape(len(array), -1) for array in timeline]
    sweep_back(
        by_place[0].shape[1],
        *by_place,
        *(float(discount), float(trace_decay)),
        *(known, advantages, returns),
    )
    return Estimates(device.where_true(known), advantages, returns)


@Kernel
def sweep_back(
    place: int,
    row: Array,  # [time, places], like the next four
    values: Array,
    rewards: Array,
    ended: Array,
    final_values: Array,
    discount: float,
    trace_decay: float,
    known: Array,  # out, [rows], like the next two
    advantages: Array,
    returns: Array,
) -> None:
    has_sequel, reward, ahead = False, 0.0, 0.0
    for time in range(len(row) - 1, -1, -1):
        if ended[time, place]:
            has_sequel, reward, ahead = True, 0.0, final_values[time, place]
        reward += rewards[time, place]
        decision = row[time, place]
        if decision != NO_ROW:
            value = values[time, place]
            target = reward + discount * ahead if has_sequel else value
            known[decision], returns[decision] = has_sequel, target
            advantages[decision] = target - value
            has_sequel, reward, ahead = True, 0.0, value + trace_decay * (target - value)
