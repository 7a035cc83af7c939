"""PPO's training loop."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Context,
    Continuous,
    Demonstrations,
    Rollout,
    estimate_advantages,
)
from arena_agents.evaluator import Evaluator
from arena_agents.learner import NetworkLearner, mean_figures
from arena_agents.networks import RecurrentNetwork, build_network
from arena_agents.policies import NetworkPolicy
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.batches import line_batches, row_batches
from arena_agents.ppo.loss import FIGURES, choice_slopes, gaussian_slopes
from arena_agents.ppo.minimax import add_minimax_reward
from arena_agents.settings import scheduled, value_scale


class PPOLearner(NetworkLearner):
    """Collects a rollout, learns from it, and drops it."""

    def __init__(self, settings: PPO, game: AnyGame, seed: int) -> None:
        if (settings.magnet or settings.barrier) and isinstance(game.spec.actions, Continuous):
            raise ArenaError("A `magnet` or a `barrier` needs discrete actions.")
        super().__init__(settings, game, seed)
        self._settings, self.slots = settings, settings.slots
        self.policy = NetworkPolicy(Evaluator(game.spec, settings, self._network))
        self._magnet = build_network(game.spec, settings, seed) if settings.magnet else None
        self._rollouts = 0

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

        features, actions = self._spec.flatten(rollout.observation), rollout.action
        played = rollout.mask, rollout.extras["odds"], actions.reshape(len(actions), -1)
        targets, pull = (advantages, returns / scale), scheduled(settings.entropy, progress)
        weights = settings.clip, pull, settings.kl, settings.value_weight
        barrier, kind = scheduled(settings.barrier, progress), self._spec.actions

        figures = []
        for _ in range(settings.epochs):
            for batch, outputs in self._passes(rollout, features, rows, shuffler):
                slopes, noted = np.empty_like(outputs), np.empty((len(batch), len(FIGURES)), "f4")
                given = len(batch), outputs, batch, *played, *targets, *weights, slopes, noted
                if isinstance(kind, Continuous):
                    gaussian_slopes(*given)
                else:
                    magnet = np.zeros_like(outputs)
                    if self._magnet:
                        magnet += settings.magnet * self._magnet.predict(features[batch])
                    choice_slopes(*given, np.array(kind.bounds), barrier, magnet)
                self._descend(slopes, progress)
            figures.append(noted)  # the last batch is as good a sample as any
        self._rollouts += 1
        if self._magnet and self._rollouts % settings.magnet_every == 0:
            self._magnet.vector.copy_(self._network.vector)
        return figures

    def _passes(
        self, rollout: Rollout, features: Array, rows: Array, shuffler: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        """Each minibatch's rows and the network's outputs for them, ready for a backward pass."""
        count, network = max(1, round(len(rows) / self._settings.minibatch)), self._network
        if isinstance(network, RecurrentNetwork):
            recalled = rollout.extras["memory"], rollout.extras["start"]
            for lines in line_batches(rollout, rows, count, shuffler):
                yield lines[lines >= 0], network.unroll(features, lines, *recalled)
        else:
            for batch in row_batches(rows, count, shuffler):
                yield batch, network.forward(features, batch)

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        if self._magnet:
            self._magnet.vector.copy_(self._network.vector)

    def save(self) -> dict[str, Any]:
        return super().save() | {
            "rollouts": self._rollouts,
            "magnet": self._magnet and self._magnet.weights(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._rollouts = saved["rollouts"]
        if self._magnet:
            self._magnet.load(saved["magnet"])
