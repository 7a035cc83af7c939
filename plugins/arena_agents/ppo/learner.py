"""PPO's training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import Array, Context, Game, Rollout, estimate_advantages
from arena_agents.evaluator import Evaluator
from arena_agents.learner import NetworkLearner, mean_figures
from arena_agents.networks import build_network
from arena_agents.policies import NetworkPolicy
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.loss import FIGURES, loss_slopes
from arena_agents.ppo.minimax import add_minimax_reward
from arena_agents.settings import scheduled, value_scale

RUN = 16


class PPOLearner(NetworkLearner):
    """Collects a rollout, learns from it, and drops it."""

    def __init__(self, settings: PPO, game: Game, seed: int) -> None:
        super().__init__(settings, game, seed)
        self._settings, self.slots = settings, settings.slots
        self.policy = NetworkPolicy(Evaluator(game.spec, settings, self._network))
        self._magnet = build_network(game.spec, settings, seed) if settings.magnet_rate else None

    def train(self, context: Context) -> Mapping[str, float]:
        shuffler, figures = np.random.default_rng(context.seed), []
        while context.has_budget():
            rollout = context.collect(self._settings.rollout)
            figures += self._update(rollout, context.progress, shuffler)
        return mean_figures(FIGURES, figures)

    def _update(
        self, rollout: Rollout, progress: float, shuffler: np.random.Generator
    ) -> list[Array]:
        settings, scale = self._settings, value_scale(self._spec)
        if settings.minimax:
            add_minimax_reward(rollout, self._spec, settings.minimax * settings.discount)
        rows, advantages, returns = estimate_advantages(
            rollout, settings.discount, settings.trace_decay
        )
        if not len(rows):
            return []
        if settings.normalise_advantages:
            known = advantages[rows]
            advantages = (advantages - known.mean()) / (known.std() + 1e-6)
        else:
            advantages /= scale

        features = self._spec.flatten(rollout.observation)
        played = rollout.mask, rollout.extras["probabilities"], rollout.action
        targets = advantages, returns / scale
        pull = scheduled(settings.entropy, progress)
        weights = settings.clip, pull, settings.kl, settings.value_weight

        figures = []
        for _ in range(settings.epochs):
            batches = max(1, round(len(rows) / settings.minibatch))
            for batch in np.array_split(_shuffled(rows, shuffler), batches):
                outputs = self._network.forward(features, batch)
                slopes = np.empty_like(outputs)
                noted = np.empty((len(batch), len(FIGURES)), np.float32)
                magnet = (
                    self._magnet.predict(features[batch])
                    if self._magnet
                    else np.zeros_like(outputs)
                )
                given = outputs, magnet, batch, *played, *targets, *weights
                loss_slopes(len(batch), *given, slopes, noted)
                self._descend(slopes, progress)
            figures.append(noted)  # the last batch is as good a sample as any
        if self._magnet:
            self._magnet.vector.lerp_(self._network.vector, settings.magnet_rate)
        return figures

    def save(self) -> dict[str, Any]:
        return super().save() | {"magnet": self._magnet and self._magnet.weights()}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if self._magnet:
            self._magnet.load(saved["magnet"])


def _shuffled(rows: Array, shuffler: np.random.Generator) -> Array:
    """Shuffle in short runs, which read faster. Neighbours come from different games anyway."""
    whole = len(rows) - len(rows) % RUN
    runs = rows[:whole].reshape(-1, RUN)
    return np.r_[runs[shuffler.permutation(len(runs))].ravel(), rows[whole:]]  # type: ignore[no-any-return]
