"""Policy distillation (Rusu et al., 2016): fitting a network to a teacher's probabilities."""

from itertools import pairwise
from typing import Any

import numpy as np

from arena import AnyGame, ArenaError, Context, Continuous, transitions
from arena_agents.config import NetworkConfig, policy_size, return_scale
from arena_agents.networks import build_network
from arena_agents.optimisers import Adam
from arena_agents.policies import masked_softmax

ROLLOUT, MINIBATCH, LEARNING_RATE, VALUE_WEIGHT = 8192, 256, 3e-3, 0.1


def distil(
    config: NetworkConfig, game: AnyGame, context: Context, weights: dict[str, Any]
) -> dict[str, Any]:
    """Return these weights, trained on the cross-entropy to the teacher's policy, and its value."""
    spec = game.spec
    if config.memory_size or config.plays_greedily or isinstance(spec.actions, Continuous):
        raise ArenaError(
            "A mixture of recurrent networks, of ones that never mix their play, or with "
            "continuous actions, cannot be distilled. Export RUN@MEMBER."
        )
    network, generator = build_network(spec, config, weights), np.random.default_rng(context.seed)
    optimiser, value = Adam(network, max_norm=1.0, weight_decay=0.0), policy_size(spec)
    worst, best = spec.score_range
    while context.has_budget():
        rollout = context.collect(ROLLOUT)
        features, decided = spec.flatten(rollout.observation), rollout.row >= 0
        values = np.zeros(len(features), np.float32)
        values[rollout.row[decided]] = np.nan_to_num(rollout.values[decided])
        rows = generator.permutation(transitions(rollout).rows)
        for batch in np.array_split(rows, -(-len(rows) // MINIBATCH)) if len(rows) else ():
            outputs = network.forward(features, batch)
            grads = np.zeros_like(outputs)
            for start, end in pairwise(spec.actions.bounds):
                probs = masked_softmax(outputs[:, start:end], rollout.mask[batch, start:end])
                grads[:, start:end] = probs - rollout.extras["probs"][batch, start:end]
            if config.predicts_scores:
                error = np.tanh(outputs[:, value]) - (2 * values[batch] - worst - best) / (
                    best - worst
                )
            else:
                error = outputs[:, value] - values[batch] / return_scale(spec)
            grads[:, value] = VALUE_WEIGHT * error
            gradient = network.backward(grads / len(batch))
            optimiser.step(gradient, LEARNING_RATE * (1 - context.progress))
    return network.weights()
