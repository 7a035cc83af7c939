"""The training loop of the learners with a replay buffer."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import AnyGame, Array, Context, ReplayBuffer, Rollout, Spec, transitions
from arena_agents.config import return_scale
from arena_agents.learner import NetworkLearner
from arena_agents.off_policy import OffPolicyAgent

Columns = Mapping[str, Array]  # each [transitions, ...]


class ReplayLearner(NetworkLearner):
    """Stores each rollout's transitions, and then updates on minibatches of all that it holds."""

    _config: OffPolicyAgent

    def __init__(self, config: OffPolicyAgent, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self.slots, self.rollout = config.num_envs, config.rollout
        self._buffer = ReplayBuffer(config.buffer)

    def _learn(self, context: Context) -> Mapping[str, float]:
        generator, logged = np.random.default_rng(context.seed), []
        while context.has_budget():
            columns = self.columns_of(context.collect(self._config.rollout))
            logged += self.learn_from(columns, generator, context.progress)
        names = logged[0] if logged else ()
        return {name: float(np.mean([each[name] for each in logged])) for name in names}

    def learn_from(
        self, columns: Columns, generator: np.random.Generator, progress: float
    ) -> list[dict[str, float]]:
        """Keep some transitions, update in proportion to them, and return each update's metrics."""
        config = self._config
        if not (played := len(columns.get("reward", ()))):
            return []
        self._buffer.add(columns, generator)
        updates = range(int(np.ceil(config.replay_ratio * played / config.minibatch)))
        return [
            self._update(self._buffer.sample(config.minibatch, generator), progress)
            for _ in updates
        ]

    def columns_of(self, rollout: Rollout) -> Columns:
        """Return what the buffer keeps of a rollout."""
        return transition_columns(self._spec, rollout, self._config.discount)

    @abstractmethod
    def _update(self, batch: Columns, progress: float) -> dict[str, float]:
        """Take a gradient step on a minibatch, and return its metrics."""

    def save(self) -> dict[str, Any]:
        return self.save_for_play() | {"buffer": self._buffer.save()}

    def save_for_play(self) -> dict[str, Any]:
        return super().save()

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if "buffer" in saved:
            self._buffer.restore(saved["buffer"])


def transition_columns(spec: Spec, rollout: Rollout, discount: float) -> dict[str, Array]:
    """Return a rollout's transitions, from each of a seat's turns to its next.

    Rewards are in the network's unit. Where a game was truncated, they include its final value.
    """
    steps, features = transitions(rollout), spec.flatten(rollout.observation)
    return {
        "features": features[steps.rows],
        "mask": rollout.mask[steps.rows],
        "action": rollout.action[steps.rows],
        "next_features": features[steps.next_rows],
        "next_mask": rollout.mask[steps.next_rows],
        "reward": (steps.rewards + discount * steps.final_values) / return_scale(spec),
        "goes_on": ~steps.ended,
    }
