"""DQN's update, with double targets (van Hasselt et al., 2016) and duelling (Wang et al., 2016).

    Q(s, a) = V(s) + A(s, a) - mean over the legal actions of A(s, .)
    target  = reward + discount * Q_target(s', argmax Q(s', .))

A network's outputs are the advantages A, and then V.
"""

from typing import Any

import numpy as np

from arena import (
    AnyGame,
    Array,
    Decision,
    Demonstrations,
    Policy,
    Request,
    Spec,
    child_keys,
    sample,
)
from arena_agents.config import return_scale, scheduled
from arena_agents.dqn.config import DQNConfig
from arena_agents.networks import Network, build_network
from arena_agents.replay import Columns, ReplayLearner


class DQNLearner(ReplayLearner):
    """Trains a Q-network towards a slowly following copy of itself."""

    _config: DQNConfig

    def __init__(self, config: DQNConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        target = build_network(game.spec, config, self.weights())
        self._q = QFunction(self._network, target, double=config.double, dueling=config.dueling)
        self.policy = self._behaviour = EpsilonGreedy(game.spec, self._q)
        self._behaviour.exploration = scheduled(config.exploration, 0.0)

    def _update(self, batch: Columns, progress: float) -> dict[str, float]:
        grads, errors = self._q.error_grads(batch, self._config.discount)
        self._step(grads, progress)
        return {"q_loss": float(np.mean(errors**2))}

    def _step(self, grads: Array, progress: float) -> None:
        """Take an optimiser step, and move the target network and the exploration along."""
        self._optimiser_step(grads, progress)
        self._q.target.follow(self._network, self._config.target_rate)
        self._behaviour.exploration = scheduled(self._config.exploration, progress)

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        super().imitate(shown, seed)
        self._q.target.follow(self._network)

    def save_for_play(self) -> dict[str, Any]:
        own = {"target": self._q.target.weights(), "exploration": self._behaviour.exploration}
        return super().save_for_play() | own

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._q.target.load(saved["target"])
        self._behaviour.exploration = saved["exploration"]


class QFunction:
    """A Q-network and its target copy. NFSP and QMIX use it too."""

    def __init__(
        self, network: Network, target: Network, *, double: bool = True, dueling: bool = True
    ) -> None:
        self.network, self.target, self._double, self._dueling = network, target, double, dueling

    def values(self, outputs: Array, mask: Array) -> Array:
        """Return Q [rows, actions] from a network's outputs. Illegal actions get -inf."""
        values = outputs[:, :-1]
        if self._dueling:
            mean = (values * mask).sum(axis=1, keepdims=True) / mask.sum(
                axis=1, keepdims=True, dtype=np.float32
            )
            values = outputs[:, -1:] + values - mean
        return np.where(mask, values, -np.inf)

    def next_values(self, features: Array, mask: Array) -> Array:
        """Return [rows]: the target network's value of the best action."""
        target = self.values(self.target.predict(features), mask)
        chooser = self.values(self.network.predict(features), mask) if self._double else target
        values: Array = target[np.arange(len(mask)), chooser.argmax(axis=1)]
        return values

    def taken(self, features: Array, mask: Array, action: Array) -> tuple[Array, Array]:
        """Run forward. Return the actions' values [rows], and their gradients [rows, outputs]."""
        rows = np.arange(len(action))
        outputs = self.network.forward(features, rows)
        grads = np.full_like(outputs, self._dueling)
        grads[:, :-1] *= mask / -mask.sum(axis=1, keepdims=True)
        grads[rows, action] += 1
        return self.values(outputs, mask)[rows, action], grads

    def error_grads(self, batch: Columns, discount: float) -> tuple[Array, Array]:
        """Return the gradient of half the mean squared error at the outputs, and the errors."""
        ahead = batch["goes_on"] * self.next_values(batch["next_features"], batch["next_mask"])
        values, grads = self.taken(batch["features"], batch["mask"], batch["action"])
        errors = values - batch["reward"] - discount * ahead
        grads *= errors[:, None] / len(errors)
        return grads, errors


class EpsilonGreedy(Policy):
    """Plays the action of highest value or, by the chance `exploration`, any legal one."""

    exploration = 0.0

    def __init__(self, spec: Spec, q: QFunction) -> None:
        self._spec, self._q = spec, q

    def act(self, request: Request) -> Decision:
        outputs = self._q.network.predict(self._spec.flatten(request.observation))
        values = self._q.values(outputs, request.mask)
        drawn = sample(np.zeros(values.shape, np.float32), request.mask, request.key).action
        explores = child_keys(request.key, 1) / 2.0**64 < self.exploration
        return Decision(
            action=np.where(explores, drawn, values.argmax(axis=1)),
            value=values.max(axis=1) * np.float32(return_scale(self._spec)),
        )
