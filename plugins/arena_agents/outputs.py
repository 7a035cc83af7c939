"""What a network's outputs mean, in torch, for the exports that trace it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena import Spec
from arena_agents.config import NetworkConfig, policy_size, return_scale
from arena_agents.networks import build_network

Q_SHARPNESS = 100.0  # action values times this are logits, so that a softmax is nearly greedy


class Outputs(nn.Module):
    """Holds a copy of a network, and reads it as an `Evaluator` does."""

    def __init__(self, spec: Spec, config: NetworkConfig, weights: dict[str, Any]) -> None:
        super().__init__()
        self.spec, self.config = spec, config
        self.module = build_network(spec, config, weights).module
        for parameter in self.module.parameters():
            parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)

    def read(self, features: Tensor, mask: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        """Return the policy's outputs, values [rows, values] in the game's units, and memory."""
        spec, config, size = self.spec, self.config, policy_size(self.spec)
        outputs, *kept = self.module(features, *memory) if memory else (self.module(features),)
        policy, values = outputs[:, :size], outputs[:, size : size + config.value_count(spec)]
        if config.action_values:
            policy, values = logits_and_value_of_q(config, policy, values, mask)
        values, (worst, best) = values if config.learns_values else 0 * values, spec.score_range
        if config.predicts_scores:
            return policy, (worst + best) / 2 + (best - worst) / 2 * values.tanh(), *kept
        return policy, values * return_scale(spec), *kept


def logits_and_value_of_q(config: NetworkConfig, outputs: Any, values: Any, mask: Any) -> Any:
    """Return the logits and the best action's value [rows, 1] of a Q-network's arrays or tensors.

    Without a mask, as in a search, every action counts as legal.
    """
    xp = np if isinstance(outputs, np.ndarray) else torch
    legal = xp.ones_like(outputs) if mask is None else xp.ones_like(outputs) * mask
    best = xp.amax(outputs - 1e6 * (1 - legal), 1)
    if config.centres_advantages:
        best = best + values[:, 0] - (outputs * legal).sum(1) / legal.sum(1)
    return Q_SHARPNESS * outputs, best[:, None]
