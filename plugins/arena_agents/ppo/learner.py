"""PPO's training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import Array, Context, Game, Learner, Rollout, estimate_advantages
from arena_agents.networks import build_network
from arena_agents.optimiser import Adam
from arena_agents.policies import NetworkPolicy
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.loss import FIGURES, loss_slopes
from arena_agents.settings import scheduled, value_scale

RUN = 16


class PPOLearner(Learner):
    """A network and its optimiser."""

    def __init__(self, settings: PPO, game: Game, seed: int) -> None:
        self._settings, self._spec = settings, game.spec
        self._network = build_network(game.spec, settings, seed)
        self._optimiser = Adam(self._network.vector, settings.max_gradient_norm)
        self.slots, self.policy = settings.slots, NetworkPolicy(game.spec, self._network)

    def train(self, context: Context) -> Mapping[str, float]:
        shuffler, figures = np.random.default_rng(context.seed), []
        while context.has_budget():
            rollout = context.collect(self._settings.rollout)
            figures += self._update(rollout, context.progress, shuffler)
        return dict(zip(FIGURES, np.mean(figures, axis=0).tolist(), strict=True)) if figures else {}

    def _update(
        self, rollout: Rollout, progress: float, shuffler: np.random.Generator
    ) -> list[Array]:
        settings, scale = self._settings, value_scale(self._spec)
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
        weights = settings.clip, scheduled(settings.entropy, progress), settings.value_weight
        learning_rate = scheduled(settings.learning_rate, progress)

        figures = []
        for _ in range(settings.epochs):
            batches = max(1, round(len(rows) / settings.minibatch))
            for batch in np.array_split(_shuffled(rows, shuffler), batches):
                outputs = self._network.forward(features, batch)
                slopes = np.empty_like(outputs)
                noted = np.empty((len(batch), len(FIGURES)), np.float32)
                given = outputs, batch, *played, *targets, *weights
                loss_slopes(len(batch), *given, slopes, noted)
                self._optimiser.step(self._network.backward(slopes), learning_rate)
            figures.append(noted.mean(axis=0))  # the last batch is as good a sample as any
        return figures

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def save(self) -> dict[str, Any]:
        return {"weights": self.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])


def _shuffled(rows: Array, shuffler: np.random.Generator) -> Array:
    """Shuffle in short runs, which read faster. Neighbours come from different games anyway."""
    whole = len(rows) - len(rows) % RUN
    runs = rows[:whole].reshape(-1, RUN)
    return np.r_[runs[shuffler.permutation(len(runs))].ravel(), rows[whole:]]  # type: ignore[no-any-return]
