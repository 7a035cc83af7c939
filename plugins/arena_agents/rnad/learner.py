"""R-NaD's training loop: transform the rewards, estimate action values, and update by NeuRD.

With `cost(a) = regularisation * log(policy(a) / reference(a))`, a team pays the cost of each action
that it plays, and its rivals gain it. For a decision with the action `b` and the advantage `G`,

    Q(a) - V = -cost(a) + (a is b) * (G + cost(b)) / policy(b)

NeuRD (Hennes et al., 2020) pushes each legal logit by `Q(a) - sum(policy * Q)`, with no factor of
its probability. The paper's learner lags its actors, and corrects for that by V-trace. Here each
rollout is trained on once, as soon as it is played, so `G` comes from GAE.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import AnyGame, Array, Context, Demonstrations, Rollout, Spec, estimate_advantages
from arena_agents.config import return_scale
from arena_agents.learner import NetworkLearner, mean_metrics
from arena_agents.networks import build_network
from arena_agents.policies import Evaluator, NetworkPolicy, masked_softmax
from arena_agents.rnad.config import RNaDConfig

METRICS = ("entropy", "reference_kl", "value_loss")
COPIES = ("average", "reference", "earlier_reference")
TINY = 1e-30  # added to a probability before its logarithm


class RNaDLearner(NetworkLearner):
    """Trains a network by R-NaD. Its snapshots are a moving average of that network's weights."""

    _config: RNaDConfig

    def __init__(self, config: RNaDConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self.slots, self.rollout, self._rollout_count = config.num_envs, config.rollout, 0
        first = self._network.weights()
        self._copies = {name: build_network(game.spec, config, first) for name in COPIES}
        self.policy = NetworkPolicy(Evaluator(game.spec, config, self._network))

    def _learn(self, context: Context) -> Mapping[str, float]:
        generator, metrics = np.random.default_rng(context.seed), []
        average, reference, earlier = (self._copies[name] for name in COPIES)
        while context.has_budget():
            metrics += self._update(context.collect(self.rollout), context.progress, generator)
            average.follow(self._network, self._config.average_rate)
            self._rollout_count += 1
            if self._rollout_count % self._config.phase == 0:
                earlier.follow(reference)
                reference.follow(average)
        return mean_metrics(METRICS, metrics)

    def _update(
        self, rollout: Rollout, progress: float, generator: np.random.Generator
    ) -> list[Array]:
        """Train on one rollout, and return a [batch, METRICS] array for each minibatch."""
        config, scale, mask = self._config, return_scale(self._spec), rollout.mask
        features, probs = self._spec.flatten(rollout.observation), rollout.extras["probs"]
        log_probs, played = np.log(probs + TINY), (np.arange(len(mask)), rollout.action)
        log_ratios = mask * (log_probs - self._log_reference(features, mask))
        costs = config.regularisation * log_ratios  # [rows, actions]

        transform_rewards(rollout, self._spec, scale * costs[played])
        rows, advantages, returns = estimate_advantages(rollout, config.discount, config.gae_lambda)
        values = -costs
        values[played] += (advantages / scale + costs[played]) / probs[played]
        forces = mask * (values - (probs * values).sum(axis=1, keepdims=True))

        metrics, count = [], max(1, round(len(rows) / config.minibatch))
        for batch in np.array_split(generator.permutation(rows), count) if len(rows) else ():
            outputs = self._network.forward(features, batch)
            errors = outputs[:, -1] - returns[batch] / scale
            pushes = neurd_grads(outputs[:, :-1], mask[batch], forces[batch], config.logit_bound)
            grads = np.column_stack([pushes, config.value_weight * errors]) / len(batch)
            self._optimiser_step(grads.astype(np.float32), progress)
            sums = [(probs[batch] * each[batch]).sum(axis=1) for each in (-log_probs, log_ratios)]
            metrics.append(np.column_stack([*sums, errors**2 / 2]))
        return metrics

    def _log_reference(self, features: Array, mask: Array) -> Array:
        """Return the reference's log-probabilities. A new one is blended in over half a phase."""
        phase = self._config.phase
        share = min(1.0, 2 * (self._rollout_count % phase) / phase)
        parts = {"reference": share, "earlier_reference": 1 - share}
        blended = np.zeros(mask.shape, np.float32)
        for name, weight in parts.items():
            if weight:
                logits = self._copies[name].predict(features)[:, :-1]
                blended += weight * np.log(masked_softmax(logits, mask) + TINY)
        return blended

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        for copy in self._copies.values():
            copy.follow(self._network)

    def weights(self) -> dict[str, Any]:
        return self._copies["average"].weights()

    def save(self) -> dict[str, Any]:
        copies = {name: copy.weights() for name, copy in self._copies.items()}
        own = {"weights": self._network.weights(), "rollouts": self._rollout_count}
        return super().save() | copies | own

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._rollout_count = saved["rollouts"]
        for name, copy in self._copies.items():
            copy.load(saved[name])


def transform_rewards(rollout: Rollout, spec: Spec, costs: Array) -> None:
    """Charge each new decision's cost [rows] to its team and pay it to the rivals, in place."""
    paid = np.append(costs, 0)[rollout.row[1:]]  # [time, slots, seats]; 0 where there is no row
    teammates = np.equal.outer(spec.team_of_seat, spec.team_of_seat)
    rollout.rewards[1:] += paid @ np.where(teammates, -1, 1 / max(spec.teams - 1, 1))


def neurd_grads(logits: Array, mask: Array, forces: Array, bound: float) -> Array:
    """Return the gradient of `-sum(force * centred logit)`. All arrays are [rows, actions].

    A force is dropped if it would push its logit further than `bound` from the legal ones' mean.
    """
    count = mask.sum(axis=1, keepdims=True)
    centred = logits - (logits * mask).sum(axis=1, keepdims=True) / count
    kept = forces * np.where(forces > 0, centred < bound, centred > -bound)
    grads: Array = mask * (kept.sum(axis=1, keepdims=True) / count - kept)
    return grads
