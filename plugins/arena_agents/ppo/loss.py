"""PPO's loss, as kernels that give its gradient with respect to the network's outputs.

For each decision, with the weights of `LossWeights`:

    loss = -min(ratio * advantage, clip(ratio, 1 - clip, 1 + clip) * advantage)
           + entropy * KL(policy, magnet)
           + kl * KL(policy, old policy)
           - barrier * sum(log policy)
           + value * (predicted value - return) ** 2 / 2

The first line is PPO's clipped surrogate (Schulman et al., 2017), where the ratio is the action's
probability over its probability when it was played. With a uniform magnet, the second is the usual
entropy bonus. With another, the second and third are those of magnetic mirror descent (Sokota et
al., 2023). Under TiZero's joint objective (Lin et al., 2023), the surrogate's ratio is the product
of those of all the teammates who acted at once.

The gradients are written by hand, since as torch operations this is some sixty small passes, which
cost more than the network itself. The tests compare them with autograd's.
"""

import math
from typing import NamedTuple

import numpy as np

from arena import Array, Kernel, rule
from arena_agents.config import INITIAL_LOG_STD, LOG_STD_RANGE

METRICS = ("entropy", "kl", "clipped", "value_loss")
ENTROPY, APPROX_KL, CLIPPED, VALUE_LOSS = range(len(METRICS))
UNIT_GAUSSIAN_ENTROPY = math.log(2 * math.pi * math.e) / 2
MAX_LOG_RATIO = 10.0


class LossWeights(NamedTuple):
    """The numbers in the loss's formula."""

    clip: float
    entropy: float
    kl: float
    barrier: float
    value: float


class Experience(NamedTuple):
    """What the loss needs to know of every decision in a rollout."""

    masks: Array  # [rows, actions] bool
    old_probs: Array  # [rows, policy outputs]; for continuous actions, the old outputs themselves
    actions: Array  # [rows, choices], or [rows, dimensions] if they are continuous
    advantages: Array  # [rows]
    returns: Array  # [rows], in the unit of the network's value output


class Minibatch(NamedTuple):
    """Some of a rollout's decisions, with the network's current outputs for them."""

    rows: Array  # [batch]: the index of each in the `Experience`
    outputs: Array  # [batch, policy outputs + 1]: the value comes last
    teammate_ratios: Array  # [batch]: the product of the teammates' ratios, or 1 unless `joint`


class LossResults(NamedTuple):
    """The float32 arrays that the kernels fill."""

    grads: Array  # like `outputs`: the gradient of the minibatch's mean loss
    metrics: Array  # [batch, METRICS]
    ratios: Array  # [batch]: each decision's own ratio


@rule
def surrogate_grad(ratio: float, advantage: float, clip: float, metrics: Array) -> float:
    """Return the clipped surrogate's derivative with respect to the action's log-probability.

    The ratio is its own derivative, so this is `ratio * advantage`, or 0 where the clip binds.
    """
    clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
    metrics[APPROX_KL] = (ratio - 1) ** 2 / 2  # the KL divergence, to second order
    metrics[CLIPPED] = clipped
    return 0.0 if clipped else ratio * advantage


@rule
def write_value_grad(
    outputs: Array, target: float, weight: float, grads: Array, metrics: Array
) -> None:
    """Write the gradient of `weight * (value - target) ** 2 / 2`, for the last output."""
    error = outputs[len(outputs) - 1] - target
    grads[len(outputs) - 1], metrics[VALUE_LOSS] = weight * error, error**2 / 2


@Kernel
def categorical_loss_grads(
    index: int,
    batch: Minibatch,
    experience: Experience,
    weights: LossWeights,
    bounds: Array,  # [choices + 1]: where each choice's logits start; one choice if `Discrete`
    magnet_logits: Array,  # like `batch.outputs`; overwritten
    out: LossResults,
) -> None:
    """Fill `out` for one decision with a discrete or a multi-discrete action.

    With p = softmax(logits) over the n legal options of one choice, the gradient at logit i is

        surrogate:  surrogate_grad * (p[i] - (i is the action))
        KL(p, q):   p[i] * (u[i] - sum(p * u)), where u = logits - log q, plus any constant
        barrier:    n * p[i] - 1

    `regulariser[i]` gathers all that multiplies p[i] in the last two.
    """
    row, per_sample = batch.rows[index], 1 / len(batch.rows)
    logits, mask = batch.outputs[index], experience.masks[row]
    old_probs, actions = experience.old_probs, experience.actions
    grads, metrics, regulariser = out.grads[index], out.metrics[index], magnet_logits[index]
    probs = grads  # the same memory: each probability is replaced by its gradient at the end

    ratio, entropy = 1.0, 0.0
    for choice in range(len(bounds) - 1):
        options = range(np.uint64(bounds[choice]), np.uint64(bounds[choice + 1]))
        top = np.float32(-math.inf)
        for option in options:
            if mask[option]:
                top = max(top, logits[option])
        total = logit_sum = regulariser_sum = legal = 0.0  # the sums are weighted by `probs`
        for option in options:
            probs[option] = math.exp(logits[option] - top) if mask[option] else 0
            regulariser[option] = weights.entropy * (logits[option] - regulariser[option])
            if weights.kl and mask[option]:
                old_logit = math.log(old_probs[row, option] + np.float32(1e-30))
                regulariser[option] += weights.kl * (logits[option] - old_logit)
            legal += mask[option]
            total += probs[option]
            logit_sum += probs[option] * logits[option]
            regulariser_sum += probs[option] * regulariser[option]
        for option in options:
            probs[option] /= total
            regulariser[option] += weights.barrier * legal - regulariser_sum / total
        taken = bounds[choice] + actions[row, choice]
        ratio *= probs[taken] / old_probs[row, taken]
        entropy += math.log(np.float32(total)) + float(top) - logit_sum / total

    joint_ratio = ratio * batch.teammate_ratios[index]
    policy_grad = surrogate_grad(joint_ratio, experience.advantages[row], weights.clip, metrics)
    out.ratios[index] = ratio
    for option in range(len(mask)):
        grads[option] = (
            probs[option] * (policy_grad + regulariser[option]) - weights.barrier * mask[option]
        ) * per_sample
    for choice in range(len(bounds) - 1):
        grads[bounds[choice] + actions[row, choice]] -= policy_grad * per_sample
    metrics[ENTROPY] = entropy
    write_value_grad(logits, experience.returns[row], weights.value * per_sample, grads, metrics)


@rule
def mean_and_log_std(outputs: Array, dimension: int, count: int) -> tuple[float, float]:
    """Return the Gaussian of one of a continuous action's `count` dimensions."""
    squashed = math.tanh(outputs[count + dimension] / LOG_STD_RANGE)
    return outputs[dimension], INITIAL_LOG_STD + LOG_STD_RANGE * squashed


@Kernel
def gaussian_loss_grads(
    index: int, batch: Minibatch, experience: Experience, weights: LossWeights, out: LossResults
) -> None:
    """Fill `out` for one decision with a continuous action. There is no magnet or barrier.

    With z = (action - mean) / std, the log-probability has the derivative z / std in the mean, and
    z ** 2 - 1 in the log std. The entropy's is 1 in the log std. The divergence from the old
    policy is estimated as ratio * log(ratio) - ratio + 1, whose derivative in the log-probability
    is ratio * log(ratio).
    """
    row, per_sample = batch.rows[index], 1 / len(batch.rows)
    outputs, masks, actions = batch.outputs[index], experience.masks, experience.actions
    grads, metrics, count = out.grads[index], out.metrics[index], masks.shape[1]

    log_ratio = entropy = 0.0
    for dimension in range(count):
        if masks[row, dimension]:
            mean, log_std = mean_and_log_std(outputs, dimension, count)
            old_mean, old_log_std = mean_and_log_std(experience.old_probs[row], dimension, count)
            z = (actions[row, dimension] - mean) / math.exp(log_std)
            old_z = (actions[row, dimension] - old_mean) / math.exp(old_log_std)
            log_ratio += (old_z**2 - z**2) / 2 + old_log_std - log_std
            entropy += log_std + UNIT_GAUSSIAN_ENTROPY

    ratio = math.exp(min(log_ratio, MAX_LOG_RATIO))
    joint_ratio = ratio * batch.teammate_ratios[index]
    policy_grad = surrogate_grad(joint_ratio, experience.advantages[row], weights.clip, metrics)
    policy_grad -= weights.kl * ratio * log_ratio
    out.ratios[index] = ratio
    for dimension in range(count):
        mean, log_std = mean_and_log_std(outputs, dimension, count)
        z = (actions[row, dimension] - mean) / math.exp(log_std)
        scale = per_sample * masks[row, dimension]
        tanh_grad = 1 - ((log_std - INITIAL_LOG_STD) / LOG_STD_RANGE) ** 2
        grads[dimension] = -policy_grad * z / math.exp(log_std) * scale
        grads[count + dimension] = (policy_grad * (1 - z**2) - weights.entropy) * tanh_grad * scale
    metrics[ENTROPY] = entropy
    write_value_grad(outputs, experience.returns[row], weights.value * per_sample, grads, metrics)
