"""The base class of the built-in learners: a network, its optimiser, and behaviour cloning."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Context,
    Continuous,
    Demonstrations,
    Device,
    Learner,
    Spec,
)
from arena_agents.config import NetworkConfig, policy_size, scheduled
from arena_agents.networks import Network, build_network, seeded
from arena_agents.optimisers import Adam, build_optimiser
from arena_agents.policies import Evaluator
from arena_agents.scaling import input_scaling

# The settings of behaviour cloning.
MINIBATCH, LEARNING_RATE, EPOCHS = 256, 3e-3, 20
MIN_UPDATES, MAX_UPDATES = 200, 5000
# A little of each target is spread over the legal actions, so that training can still explore.
LABEL_SMOOTHING = 0.05


class NetworkLearner(Learner):
    """Holds a network and its optimiser.

    A subclass runs the network forward, works out its loss's gradient with respect to the outputs,
    and hands that to `_optimiser_step`. Or it writes the loss in torch, and calls `_descend`.
    """

    def __init__(self, config: NetworkConfig, game: AnyGame, seed: int) -> None:
        self._spec, self._config = game.spec, config
        self._network = build_network(game.spec, config, seed)
        if config.scale_inputs and config.network == "mlp":
            self._network.set_input_scaling(*input_scaling(game))
        self._optimiser = build_optimiser(self._network, config)

    def train(self, context: Context) -> Mapping[str, float]:
        with seeded(context.seed):  # for dropout, and whatever else torch draws
            return self._learn(context)

    @abstractmethod
    def _learn(self, context: Context) -> Mapping[str, float]:
        """Learn while the context has budget, and return metrics to log."""

    def _descend(self, loss: torch.Tensor, outputs: torch.Tensor, progress: float) -> None:
        """Take one optimiser step down a loss of the network's `differentiable` outputs."""
        (grads,) = torch.autograd.grad(loss, outputs)
        self._optimiser_step(grads.contiguous().numpy(), progress)

    def _optimiser_step(self, grads: Array, progress: float) -> None:
        """Backpropagate `grads` [batch, outputs] and take one optimiser step."""
        gradient = self._network.backward(grads)
        self._optimiser.step(gradient, scheduled(self._config.learning_rate, progress))

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        with seeded(seed):
            clone_behaviour(self._spec, self._config, self._network, shown, seed)

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def save(self) -> dict[str, Any]:
        return {"weights": self.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])


def mean_metrics(names: Sequence[str], batches: Sequence[Array]) -> dict[str, float]:
    """Return the mean of each column of some [rows, names] arrays."""
    if not batches:
        return {}
    means = Device.of(batches[0]).concatenate(batches).mean(axis=0)
    return dict(zip(names, means.tolist(), strict=True))


def explained_variance(errors: Array, returns: Array) -> float:
    """Return the share of the returns' variance that the values account for. At best it is 1."""
    spread = float(((returns - returns.mean()) ** 2).mean())
    return 1 - float(((errors - errors.mean()) ** 2).mean()) / spread if spread else 0.0


def clone_behaviour(
    spec: Spec, config: NetworkConfig, network: Network, shown: Demonstrations, seed: int
) -> None:
    """Fit the network, in place, to the actions and the final scores of recorded games.

    The loss is `_imitation_loss + (value - score) ** 2 / 8`.
    """
    if config.memory_size:
        raise ArenaError("A recurrent network cannot start from replays.")
    features, count = spec.flatten(shown.observation), len(shown.seat)
    masks, actions = torch.from_numpy(shown.mask), torch.from_numpy(shown.action.reshape(count, -1))
    scores = Evaluator(spec, config, network).as_targets(shown.scores, shown.seat)
    targets = torch.from_numpy(scores).float()

    optimiser = Adam(network, max_norm=1.0, weight_decay=0.1)
    generator = np.random.default_rng(seed)
    updates = min(max(EPOCHS * count // MINIBATCH, MIN_UPDATES), MAX_UPDATES)
    for update in range(updates):
        rows = generator.integers(count, size=MINIBATCH)
        outputs = torch.from_numpy(network.forward(features, rows)).requires_grad_()
        values = outputs[:, policy_size(spec) :][:, : targets.shape[1]]
        errors = (values.tanh() if config.predicts_scores else values) - targets[rows]
        policy_loss = _imitation_loss(spec, outputs, masks[rows], actions[rows])
        loss = policy_loss + errors.square().sum(1) / 8
        (grads,) = torch.autograd.grad(loss.mean(), outputs)
        optimiser.step(network.backward(grads.numpy()), LEARNING_RATE * (1 - update / updates))


def _imitation_loss(
    spec: Spec, outputs: torch.Tensor, masks: torch.Tensor, actions: torch.Tensor
) -> torch.Tensor:
    """Return each row's smoothed cross-entropy or, for continuous actions, its squared error."""
    if isinstance(spec.actions, Continuous):
        return ((outputs[:, : spec.actions.count] - actions) * masks).square().sum(1)
    loss = torch.zeros(len(outputs))
    for choice, (start, end) in enumerate(pairwise(spec.actions.bounds)):
        legal = masks[:, start:end]
        log_probs = outputs[:, start:end].masked_fill(~legal, -1e9).log_softmax(1)
        taken = log_probs.gather(1, actions[:, choice, None])[:, 0]
        loss = loss - (1 - LABEL_SMOOTHING) * taken
        loss = loss - LABEL_SMOOTHING * (log_probs * legal).sum(1) / legal.sum(1)
    return loss
