"""The reward of the Minimax Exploiter (Bairamian et al., 2023).

    reward -= weight * discount * (the opponent's value of the position - the worst score)

It tells an exploiter at every move what the result tells it only at the end. The term is never
positive, so stalling cannot pay; but a quick loss can, unless weight * moves stays under 1.
"""

import numpy as np

from arena import Device, Rollout, Spec


def add_minimax_reward(rollout: Rollout, spec: Spec, weight: float) -> None:
    """Charge each seat, in place, whenever a rival that is not the learner values a position."""
    worst, best = spec.score_range
    device = Device.of(rollout.row)
    theirs = device.xp.where(rollout.row < 0, rollout.values, np.nan)  # [time, slots, seats]
    hopes = device.xp.nan_to_num(theirs.clip(worst, best) - worst)
    rivals = np.not_equal.outer(spec.team_of_seat, spec.team_of_seat)
    shares = (rivals / np.maximum(rivals.sum(axis=0), 1)).astype(np.float32)
    rollout.rewards[:] -= weight * (hopes @ device.put(shares))
