"""The gradient of AlphaZero's loss with respect to the network's outputs, in one kernel.

Both parts are cross-entropies: of the policy over legal actions, and of each value, whose tanh is
read as a share of the way from the worst score to the best.
"""

import math

import numpy as np

from arena import Array, Kernel
from arena_agents.alphazero.buffer import ILLEGAL

FIGURES = ("policy_loss", "value_loss")


@Kernel
def loss_slopes(
    row: int,
    outputs: Array,  # [batch, actions + values]
    policies: Array,  # [batch, actions], a probability, or ILLEGAL
    values: Array,  # [batch, values]
    value_weight: float,
    slopes: Array,  # out, like outputs: the gradient of the batch's mean loss
    figures: Array,  # out, [batch, FIGURES]
) -> None:
    count, share = policies.shape[1], 1 / len(outputs)
    logits, policy, slope = outputs[row], policies[row], slopes[row]

    top = np.float32(-math.inf)
    for action in range(count):
        if policy[action] != ILLEGAL:
            top = max(top, logits[action])
    total = np.float32(0)
    for action in range(count):
        slope[action] = math.exp(logits[action] - top) if policy[action] != ILLEGAL else 0
        total += slope[action]
    figures[row, 0], figures[row, 1] = math.log(total) + top, 0
    for action in range(count):
        wanted = max(policy[action], np.float32(0))
        slope[action] = (slope[action] / total - wanted) * share
        figures[row, 0] -= wanted * logits[action]

    for value in range(values.shape[1]):
        error = math.tanh(logits[count + value]) - values[row, value]
        slope[count + value] = value_weight * error * share
        figures[row, 1] += error**2 / 2
