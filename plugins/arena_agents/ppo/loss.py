"""The gradient of PPO's loss with respect to the network's outputs, in one kernel.

As torch operations this is some sixty small passes, which cost more than the network itself.

    loss = -min(ratio * advantage, clip(ratio) * advantage) + magnet_weight * KL(policy, magnet)
           + kl_weight * KL(policy, old policy) + value_weight * (value - target) ** 2 / 2

With a uniform magnet, the second term is the usual entropy bonus.
"""

import math

import numpy as np

from arena import Array, Kernel

FIGURES = ("entropy", "kl", "clipped", "value_loss")


@Kernel
def loss_slopes(
    index: int,
    outputs: Array,  # [batch, actions + 1]: logits, then the value
    magnet: Array,  # like outputs: the magnet's logits, used up as work space
    rows: Array,  # [batch]: where each sample is in the next five
    masks: Array,  # [rows, actions]
    old_probabilities: Array,  # [rows, actions]
    actions: Array,  # [rows]
    advantages: Array,  # [rows]
    targets: Array,  # [rows]
    clip: float,
    magnet_weight: float,
    kl_weight: float,
    value_weight: float,
    slopes: Array,  # out, like outputs: the gradient of the batch's mean loss
    figures: Array,  # out, [batch, FIGURES]
) -> None:
    row, count, share = rows[index], masks.shape[1], 1 / len(rows)
    logits, mask, slope, pull = outputs[index], masks[row], slopes[index], magnet[index]

    top = np.float32(-math.inf)
    for action in range(count):
        if mask[action]:
            top = max(top, logits[action])
    total = mean_logit = mean_pull = 0.0
    for action in range(count):
        slope[action] = math.exp(logits[action] - top) if mask[action] else 0
        total += slope[action]
        mean_logit += slope[action] * logits[action]
        # Each divergence's slope is the policy times this, less its mean. Constants cancel.
        pull[action] = magnet_weight * (logits[action] - pull[action])
        if kl_weight and mask[action]:
            old_logit = math.log(old_probabilities[row, action] + np.float32(1e-30))
            pull[action] += kl_weight * (logits[action] - old_logit)
        mean_pull += slope[action] * pull[action]
    mean_logit /= total
    mean_pull /= total

    taken, advantage = actions[row], advantages[row]
    ratio = slope[taken] / total / old_probabilities[row, taken]
    clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
    push = 0.0 if clipped else ratio * advantage
    for action in range(count):
        slope[action] *= (push + pull[action] - mean_pull) * (share / total)
    slope[taken] -= push * share

    error = outputs[index, count] - targets[row]
    slope[count] = value_weight * error * share

    figures[index, 0] = math.log(np.float32(total)) + top - mean_logit
    figures[index, 1] = (ratio - 1) ** 2 / 2  # the KL divergence, to second order
    figures[index, 2] = clipped
    figures[index, 3] = error**2 / 2
