"""Value targets: each search's verdict, corrected by how the game went on.

    target(t) = scores(t) + td_lambda * (target(t + 1) - action_scores(t))

The correction leaves out what the search already knew of the move, and stops at a random move, so
exploring does not count against the positions before it.
"""

import numpy as np

from arena import Array, Device, Kernel, Rollout


def score_targets(rollout: Rollout, td_lambda: float) -> Array:
    """[rows, seats]. At the end of the rollout, the search's verdict stands alone."""
    extras, slots, device = rollout.extras, rollout.row.shape[1], Device.of(rollout.row)
    targets = device.copy(extras["scores"])
    ahead = device.full(rollout.outcomes.shape[1:], np.nan, np.float32)
    searched = extras["action_scores"], device.packed(extras["followed"], np.float32) * td_lambda
    sweep_back(slots, rollout.row, rollout.outcomes, *searched, ahead, targets)
    return targets


@Kernel
def sweep_back(
    slot: int,
    row: Array,  # [time, slots, seats]
    outcomes: Array,  # [time, slots, seats]
    action_scores: Array,  # [rows, seats]
    traces: Array,  # [rows]
    ahead: Array,  # [slots, seats]: the next target in the slot's game, or NaN
    targets: Array,  # [rows, seats]: the searches' scores, corrected in place
) -> None:
    seats = row.shape[2]
    for time in range(len(row) - 1, 0, -1):
        for seat in range(seats):
            ending = outcomes[time, slot, seat]
            sequel = latest = ending if ending == ending else ahead[slot, seat]
            for actor in range(seats):
                decision = row[time, slot, actor]
                if decision >= 0:
                    if sequel == sequel:
                        surprise = sequel - action_scores[decision, seat]
                        targets[decision, seat] += traces[decision] * surprise
                    latest = targets[decision, seat]
            ahead[slot, seat] = latest
