"""Behaviour cloning: fit a network to the actions and the results of recorded games."""

from itertools import pairwise

import numpy as np
import torch

from arena import ArenaError, Continuous, Demonstrations, Spec
from arena_agents.evaluator import Evaluator
from arena_agents.networks import Network
from arena_agents.optimisers import Adam
from arena_agents.settings import NetworkAgent, policy_outputs, return_scale

MINIBATCH, LEARNING_RATE, EPOCHS = 256, 3e-3, 20
FEWEST_UPDATES, MOST_UPDATES = 200, 5000
# A little of each target is spread over the legal actions, so that training can still explore.
SMOOTHING = 0.05


def imitate(
    spec: Spec, settings: NetworkAgent, network: Network, shown: Demonstrations, seed: int
) -> None:
    """Change the network's weights in place."""
    if settings.memory_size:
        raise ArenaError("A recurrent network cannot start from replays.")
    features, count = spec.flatten(shown.observation), len(shown.seat)
    masks, actions = torch.from_numpy(shown.mask), torch.from_numpy(shown.action.reshape(count, -1))
    own = shown.scores[np.arange(count), shown.seat, None] / return_scale(spec)
    bounded = Evaluator(spec, settings, network).as_targets(shown.scores, shown.seat)
    targets = torch.from_numpy(bounded if settings.predicts_scores else own).float()

    optimiser, generator = Adam(network, 1.0, 0.1), np.random.default_rng(seed)
    updates = min(max(EPOCHS * count // MINIBATCH, FEWEST_UPDATES), MOST_UPDATES)
    for update in range(updates):
        rows = generator.integers(count, size=MINIBATCH)
        outputs = torch.from_numpy(network.forward(features, rows)).requires_grad_()
        values = outputs[:, policy_outputs(spec) :]
        misses = (values.tanh() if settings.predicts_scores else values) - targets[rows]
        loss = _policy_loss(spec, outputs, masks[rows], actions[rows]) + misses.square().sum(1) / 8
        (slopes,) = torch.autograd.grad(loss.mean(), outputs)
        optimiser.step(network.backward(slopes.numpy()), LEARNING_RATE * (1 - update / updates))


def _policy_loss(
    spec: Spec, outputs: torch.Tensor, masks: torch.Tensor, actions: torch.Tensor
) -> torch.Tensor:
    if isinstance(spec.actions, Continuous):
        return ((outputs[:, : spec.actions.count] - actions) * masks).square().sum(1)
    loss = torch.zeros(len(outputs))
    for choice, (start, end) in enumerate(pairwise(spec.actions.bounds)):
        legal = masks[:, start:end]
        logs = outputs[:, start:end].masked_fill(~legal, -1e9).log_softmax(1)
        taken = logs.gather(1, actions[:, choice, None])[:, 0]
        loss = loss - (1 - SMOOTHING) * taken - SMOOTHING * (logs * legal).sum(1) / legal.sum(1)
    return loss
