"""A policy's distribution in torch, for the losses that autograd differentiates."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from arena import Continuous, Spec
from arena_agents.config import INITIAL_LOG_STD, LOG_STD_RANGE

LOG_ROOT_TAU = math.log(math.tau) / 2


def log_softmax(spec: Spec, outputs: Tensor, mask: Tensor) -> Tensor:
    """Return [rows, actions]: each option's log-probability in its choice, or -1e9 if illegal."""
    assert not isinstance(spec.actions, Continuous)
    logits = outputs[:, : spec.actions.count].masked_fill(~mask, -1e9)
    return torch.cat([logits[:, a:b].log_softmax(1) for a, b in pairwise(spec.actions.bounds)], 1)


def gaussian(spec: Spec, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return a continuous action's means and log standard deviations, each [rows, count]."""
    means, raw = outputs[:, : 2 * spec.actions.count].chunk(2, 1)
    return means, INITIAL_LOG_STD + LOG_STD_RANGE * (raw / LOG_STD_RANGE).tanh()


def log_prob_and_entropy(
    spec: Spec, outputs: Tensor, mask: Tensor, action: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each row's log-probability of its action, and its entropy, both [rows]."""
    if isinstance(spec.actions, Continuous):
        means, log_stds = gaussian(spec, outputs)
        log_densities = (
            -(((action.float() - means) / log_stds.exp()) ** 2) / 2 - log_stds - LOG_ROOT_TAU
        )
        return (log_densities * mask).sum(1), ((log_stds + LOG_ROOT_TAU + 0.5) * mask).sum(1)
    log_probs = log_softmax(spec, outputs, mask)
    return _of_action(spec, log_probs, action), -(log_probs.exp() * log_probs).sum(1)


def played_log_prob(spec: Spec, probs: Tensor, mask: Tensor, action: Tensor) -> Tensor:
    """Return [rows]: each action's log-probability when it was played, from a rollout's `probs`."""
    if isinstance(spec.actions, Continuous):
        return log_prob_and_entropy(spec, probs, mask, action)[0]
    return _of_action(spec, (probs + 1e-30).log(), action)


def _of_action(spec: Spec, log_probs: Tensor, action: Tensor) -> Tensor:
    assert not isinstance(spec.actions, Continuous)
    options = action.reshape(len(action), -1) + action.new_tensor(spec.actions.bounds[:-1])
    return log_probs.gather(1, options).sum(1)
