"""AlphaZero's training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import AnyGame, Array, Context, Device, Rollout
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.alphazero.buffer import ReplayBuffer
from arena_agents.alphazero.explorer import Explorer
from arena_agents.alphazero.loss import FIGURES, loss_slopes
from arena_agents.alphazero.targets import score_targets
from arena_agents.evaluator import Evaluator
from arena_agents.learner import NetworkLearner, mean_figures


class AlphaZeroLearner(NetworkLearner):
    """A network, its optimiser and a replay buffer."""

    def __init__(self, settings: AlphaZero, game: AnyGame, seed: int) -> None:
        super().__init__(settings, game, seed)
        self._settings = settings
        self._evaluator = Evaluator(game.spec, settings, self._network)
        self._buffer = ReplayBuffer(game.spec, settings.buffer, settings.value_count(game.spec))
        self.slots, self.rollout = settings.num_envs, settings.rollout
        self.policy = Explorer(settings, game, self._evaluator)

    def train(self, context: Context) -> Mapping[str, float]:
        settings, generator, figures = self._settings, np.random.default_rng(context.seed), []
        while context.has_budget():
            added = self._remember(context.collect(settings.rollout))
            updates = int(added * settings.replay_ratio / settings.minibatch + generator.random())
            figures += [self._update(context.progress, generator) for _ in range(updates)]
        return mean_figures(FIGURES, figures)

    def _remember(self, rollout: Rollout) -> int:
        new = rollout.row[1:][rollout.row[1:] >= 0]  # the others came in the last rollout
        if len(new):
            scores = score_targets(rollout, self._settings.td_lambda)[new]
            self._buffer.add(
                self._spec.flatten(rollout.observation[new]),
                rollout.mask[new],
                rollout.extras["policy"][new],
                self._evaluator.as_targets(scores, rollout.extras["seat"][new]),
            )
        return len(new)

    def _update(self, progress: float, generator: np.random.Generator) -> Array:
        size = self._settings.minibatch
        features, policies, values = self._buffer.draw(size, generator)
        device = Device.of(features)
        outputs = self._network.forward(features, device.arange(size))
        slopes, noted = device.empty(outputs.shape, "f4"), device.empty((size, len(FIGURES)), "f4")
        loss_slopes(size, outputs, policies, values, self._settings.value_weight, slopes, noted)
        self._descend(slopes, progress)
        return noted[:128]  # as good a sample as any

    def save(self) -> dict[str, Any]:
        return super().save() | {"buffer": self._buffer.save()}

    def save_for_play(self) -> dict[str, Any]:
        return super().save()

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if "buffer" in saved:
            self._buffer.restore(saved["buffer"])
