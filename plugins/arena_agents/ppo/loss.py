"""The gradient of PPO's loss with respect to the network's outputs, in one kernel call.

As torch operations this is some sixty small passes, which cost more than the network itself.

    loss = -min(ratio * advantage, clip(ratio) * advantage) + magnet_weight * KL(policy, magnet)
           + kl_weight * KL(policy, old policy) - barrier * sum(log policy)
           + value_weight * (value - target) ** 2 / 2

With a uniform magnet, the second term is the usual entropy bonus. Under the joint objective, the
ratio is the product of those of all the teammates who acted at once.
"""

import math

import numpy as np

from arena import Array, Kernel, rule
from arena_agents.heads import FIRST_SPREAD, SPREAD_RANGE

FIGURES = ("entropy", "kl", "clipped", "value_loss")
UNIT_ENTROPY = math.log(2 * math.pi * math.e) / 2  # of a Gaussian whose spread is 1
MAX_LOG_RATIO = 10.0


@rule
def surrogate(ratio: float, advantage: float, clip: float, figures: Array) -> float:
    """The clipped objective's slope in the action's log-probability."""
    clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
    figures[1] = (ratio - 1) ** 2 / 2  # the KL divergence, to second order
    figures[2] = clipped
    return 0.0 if clipped else ratio * advantage


@rule
def value_slope(outputs: Array, target: float, weight: float, slope: Array, figures: Array) -> None:
    error = outputs[len(outputs) - 1] - target
    slope[len(outputs) - 1], figures[3] = weight * error, error**2 / 2


@Kernel
def choice_slopes(
    index: int,
    outputs: Array,  # [batch, options + 1]: logits, then the value
    rows: Array,  # [batch]: where each sample is in the next five
    masks: Array,  # [rows, options]
    old_odds: Array,  # [rows, options]
    actions: Array,  # [rows, choices]
    advantages: Array,  # [rows]
    targets: Array,  # [rows]
    clip: float,
    magnet_weight: float,
    kl_weight: float,
    value_weight: float,
    slopes: Array,  # out, like outputs: the gradient of the batch's mean loss
    figures: Array,  # out, [batch, FIGURES]
    ratios: Array,  # [batch]: in, the product of the teammates' ratios; out, the sample's own
    bounds: Array,  # [choices + 1]: where each one's options start
    barrier: float,
    magnet: Array,  # like outputs: the magnet's logits, used up as work space
) -> None:
    row, share = rows[index], 1 / len(rows)
    logits, mask, slope, pull = outputs[index], masks[row], slopes[index], magnet[index]
    ratio, entropy = 1.0, 0.0
    for choice in range(len(bounds) - 1):
        options = range(np.uint64(bounds[choice]), np.uint64(bounds[choice + 1]))
        top = np.float32(-math.inf)
        for option in options:
            if mask[option]:
                top = max(top, logits[option])
        total = mean_logit = mean_pull = legal = 0.0
        for option in options:
            slope[option] = math.exp(logits[option] - top) if mask[option] else 0
            # Each divergence's slope is the policy times this, less its mean. Constants cancel.
            pull[option] = magnet_weight * (logits[option] - pull[option])
            if kl_weight and mask[option]:
                old_logit = math.log(old_odds[row, option] + np.float32(1e-30))
                pull[option] += kl_weight * (logits[option] - old_logit)
            legal += mask[option]
            total += slope[option]
            mean_logit += slope[option] * logits[option]
            mean_pull += slope[option] * pull[option]
        for option in options:
            slope[option] /= total
            pull[option] += barrier * legal - mean_pull / total
        taken = bounds[choice] + actions[row, choice]
        ratio *= slope[taken] / old_odds[row, taken]
        entropy += math.log(np.float32(total)) + float(top) - mean_logit / total

    push = surrogate(ratio * ratios[index], advantages[row], clip, figures[index])
    ratios[index] = ratio
    for option in range(len(mask)):
        slope[option] = (slope[option] * (push + pull[option]) - barrier * mask[option]) * share
    for choice in range(len(bounds) - 1):
        slope[bounds[choice] + actions[row, choice]] -= push * share
    figures[index, 0] = entropy
    value_slope(logits, targets[row], value_weight * share, slope, figures[index])


@rule
def gaussian(outputs: Array, part: int, count: int) -> tuple[float, float]:
    """One number's mean and the log of its spread."""
    return outputs[part], FIRST_SPREAD + SPREAD_RANGE * math.tanh(
        outputs[count + part] / SPREAD_RANGE
    )


@Kernel
def gaussian_slopes(
    index: int,
    outputs: Array,  # [batch, 2 * numbers + 1]; the rest are as for `choice_slopes`
    rows: Array,
    masks: Array,
    old_outputs: Array,
    actions: Array,
    advantages: Array,
    targets: Array,
    clip: float,
    entropy_weight: float,
    kl_weight: float,
    value_weight: float,
    slopes: Array,
    figures: Array,
    ratios: Array,
) -> None:
    row, count, share, slope = rows[index], masks.shape[1], 1 / len(rows), slopes[index]
    log_ratio = entropy = 0.0
    for part in range(count):
        if masks[row, part]:
            mean, log_spread = gaussian(outputs[index], part, count)
            old_mean, old_log_spread = gaussian(old_outputs[row], part, count)
            miss = (actions[row, part] - mean) / math.exp(log_spread)
            old_miss = (actions[row, part] - old_mean) / math.exp(old_log_spread)
            log_ratio += (old_miss**2 - miss**2) / 2 + old_log_spread - log_spread
            entropy += log_spread + UNIT_ENTROPY

    # Here the divergence from the old policy is sampled: ratio * log(ratio) - ratio + 1.
    ratio = math.exp(min(log_ratio, MAX_LOG_RATIO))
    push = surrogate(ratio * ratios[index], advantages[row], clip, figures[index])
    push -= kl_weight * ratio * log_ratio
    ratios[index] = ratio
    for part in range(count):
        mean, log_spread = gaussian(outputs[index], part, count)
        miss, used = (actions[row, part] - mean) / math.exp(log_spread), share * masks[row, part]
        squash = 1 - ((log_spread - FIRST_SPREAD) / SPREAD_RANGE) ** 2
        slope[part] = -push * miss / math.exp(log_spread) * used
        slope[count + part] = (push * (1 - miss**2) - entropy_weight) * squash * used
    figures[index, 0] = entropy
    value_slope(outputs[index], targets[row], value_weight * share, slope, figures[index])
