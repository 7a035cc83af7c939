"""IMPALA's update: V-trace targets along each seat's own turns, and a policy gradient from them.

With `ratio` the action's probability now over that when it was played:

    error(t)     = min(rho_bar, ratio) * (reward + discount * V(t + 1) - V(t))
    target(t)    = V(t) + error(t) + discount * td_lambda * min(c_bar, ratio) * (target - V)(t + 1)
    advantage(t) = min(rho_bar, ratio) * (reward + discount * target(t + 1) - V(t))
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from arena import AnyGame, Array, Context, Kernel, Rollout, transitions
from arena_agents.config import return_scale, scheduled
from arena_agents.distributions import log_prob_and_entropy, played_log_prob
from arena_agents.impala.config import IMPALAConfig
from arena_agents.learner import NetworkLearner, explained_variance, mean_metrics
from arena_agents.policies import Evaluator, NetworkPolicy

METRICS = ("entropy", "kl", "value_loss", "explained_variance")


class IMPALALearner(NetworkLearner):
    """Trains a network by V-trace, on each rollout once."""

    _config: IMPALAConfig

    def __init__(self, config: IMPALAConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self.slots, self.rollout = config.num_envs, config.rollout
        self.policy = NetworkPolicy(Evaluator(game.spec, config, self._network))

    def _learn(self, context: Context) -> Mapping[str, float]:
        generator, metrics = np.random.default_rng(context.seed), []
        while context.has_budget():
            metrics += self._update(context.collect(self.rollout), context.progress, generator)
        return mean_metrics(METRICS, metrics)

    def _update(
        self, rollout: Rollout, progress: float, generator: np.random.Generator
    ) -> list[Array]:
        """Train on one rollout, and return [1, METRICS], unless it has nothing to train on."""
        config, spec, steps = self._config, self._spec, transitions(rollout)
        if not len(steps.rows):
            return []
        features, scale = spec.flatten(rollout.observation), return_scale(spec)
        mask, action = torch.from_numpy(rollout.mask), torch.from_numpy(rollout.action)
        parts = np.array_split(features, -(-len(features) // config.minibatch))
        now = torch.from_numpy(np.concatenate([self._network.predict(part) for part in parts]))
        log_probs, entropies = log_prob_and_entropy(spec, now, mask, action)
        played = played_log_prob(spec, torch.from_numpy(rollout.extras["probs"]), mask, action)
        ratios, values = (log_probs - played).clamp(max=10).exp().numpy(), now[:, -1].numpy().copy()

        found = Targets(values=values.copy(), advantages=np.zeros_like(values))
        steps = steps._replace(
            rewards=steps.rewards / scale, final_values=steps.final_values / scale
        )
        settings = VTrace(
            *map(float, (config.discount, config.td_lambda, config.rho_bar, config.c_bar))
        )
        v_trace(1, steps, values, ratios, settings, found)

        targets, advantages = map(torch.from_numpy, found)
        count = max(1, round(len(steps.rows) / config.minibatch))
        for rows in np.array_split(generator.permutation(steps.rows), count):
            outputs = self._network.differentiable(features[rows])
            log_prob, entropy = log_prob_and_entropy(spec, outputs, mask[rows], action[rows])
            gain = log_prob * advantages[rows] + scheduled(config.entropy, progress) * entropy
            errors = outputs[:, -1] - targets[rows]
            self._descend((config.value_weight * errors**2 / 2 - gain).mean(), outputs, progress)
        errors = (found.values - values)[steps.rows]
        explained = explained_variance(errors, found.values[steps.rows])
        lag = np.mean(ratios - 1 - np.log(ratios + 1e-30))
        return [np.array([[entropies.mean(), lag, np.mean(errors**2) / 2, explained]])]


class VTrace(NamedTuple):
    """The numbers in the formulas."""

    discount: float
    td_lambda: float
    rho_bar: float
    c_bar: float


class Targets(NamedTuple):
    """What V-trace gives for each of a rollout's rows."""

    values: Array  # it starts as a copy of the network's
    advantages: Array


@Kernel
def v_trace(_: int, steps: Any, values: Array, ratios: Array, given: VTrace, out: Targets) -> None:
    """Fill `out`, from the last transition back. A seat's later decision has a later row."""
    for index in range(len(steps.rows) - 1, -1, -1):
        row, later, reward = steps.rows[index], steps.next_rows[index], steps.rewards[index]
        next_value, next_target = values[later], out.values[later]
        if steps.ended[index]:
            next_value = next_target = steps.final_values[index]
        rho, trace = (
            min(given.rho_bar, ratios[row]),
            given.td_lambda * min(given.c_bar, ratios[row]),
        )
        error = rho * (reward + given.discount * next_value - values[row])
        out.values[row] = values[row] + error + given.discount * trace * (next_target - next_value)
        out.advantages[row] = rho * (reward + given.discount * next_target - values[row])
