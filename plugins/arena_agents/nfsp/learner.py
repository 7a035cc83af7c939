"""NFSP's training loop: Q-learning on recent transitions, and imitation of all past responses.

The response is the duelling double DQN of the agent `dqn`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena import (
    AnyGame,
    Array,
    Context,
    Decision,
    Policy,
    ReplayBuffer,
    Request,
    Rollout,
    Spec,
    child_keys,
    sample,
    transitions,
)
from arena_agents.config import return_scale, scheduled
from arena_agents.dqn.learner import QFunction
from arena_agents.learner import NetworkLearner
from arena_agents.networks import Network, build_network
from arena_agents.nfsp.config import NFSPConfig
from arena_agents.optimisers import build_optimiser
from arena_agents.policies import masked_softmax
from arena_agents.replay import transition_columns


class NFSPLearner(NetworkLearner):
    """Trains a Q-network, and as its own network the average policy."""

    _config: NFSPConfig

    def __init__(self, config: NFSPConfig, game: AnyGame, seed: int) -> None:
        super().__init__(config, game, seed)
        self.slots, self.rollout, self._rollout_count = config.num_envs, config.rollout, 0
        self._q = QFunction(*(build_network(game.spec, config, self.weights()) for _ in range(2)))
        self._q_optimiser = build_optimiser(self._q.network, config)
        self._buffer = ReplayBuffer(config.buffer)
        self._reservoir = ReplayBuffer(config.reservoir, reservoir=True)
        self.policy = self._behaviour = Anticipatory(game.spec, config, self._network, self._q)

    def _learn(self, context: Context) -> Mapping[str, float]:
        config, generator = self._config, np.random.default_rng(context.seed)
        q_losses, policy_losses = list[float](), list[float]()
        while context.has_budget():
            played = self._store(context.collect(config.rollout), generator)
            for _ in range(int(np.ceil(config.replay_ratio * played / config.minibatch))):
                batch = self._buffer.sample(config.minibatch, generator)
                q_losses.append(self._update_response(batch, context.progress))
                if len(self._reservoir):
                    batch = self._reservoir.sample(config.minibatch, generator)
                    policy_losses.append(self._update_average(batch, context.progress))
            self._behaviour.exploration = scheduled(config.exploration, context.progress)
            self._rollout_count += 1
            if self._rollout_count % config.target_every == 0:
                self._q.target.follow(self._q.network)
        losses = {"q_loss": q_losses, "policy_loss": policy_losses}
        return {name: float(np.mean(each)) for name, each in losses.items() if each}

    def _store(self, rollout: Rollout, generator: np.random.Generator) -> int:
        """Add a rollout to both buffers, and return how many transitions it had."""
        columns = transition_columns(self._spec, rollout, self._config.discount)
        self._buffer.add(columns, generator)
        rows = transitions(rollout).rows
        responds = rollout.extras["responds"][rows]
        seen = {name: columns[name] for name in ("features", "mask", "action")}
        seen["value"] = rollout.extras["value"][rows]
        self._reservoir.add({name: each[responds] for name, each in seen.items()}, generator)
        return len(rows)

    def _update_response(self, batch: Mapping[str, Array], progress: float) -> float:
        """Take a step down the squared error of Q, and return that."""
        grads, errors = self._q.error_grads(batch, self._config.discount)
        rate = scheduled(self._config.learning_rate, progress)
        self._q_optimiser.step(self._q.network.backward(grads), rate)
        return float(np.mean(errors**2))

    def _update_average(self, batch: Mapping[str, Array], progress: float) -> float:
        """Take a step down the cross-entropy to the responses' actions, and return that."""
        rows, action = np.arange(len(batch["action"])), batch["action"]
        outputs = self._network.forward(batch["features"], rows)
        probs = masked_softmax(outputs[:, :-1], batch["mask"])
        grads = np.column_stack([probs, outputs[:, -1] - batch["value"]])
        grads[rows, action] -= 1
        self._optimiser_step(grads / len(rows), progress)
        return float(-np.log(probs[rows, action] + 1e-30).mean())

    def save(self) -> dict[str, Any]:
        buffers = {"buffer": self._buffer.save(), "reservoir": self._reservoir.save()}
        return self.save_for_play() | buffers

    def save_for_play(self) -> dict[str, Any]:
        return super().save() | {
            "q": self._q.network.weights(),
            "target": self._q.target.weights(),
            "q_optimiser": self._q_optimiser.save(),
            "rollouts": self._rollout_count,
            "exploration": self._behaviour.exploration,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._q.network.load(saved["q"])
        self._q.target.load(saved["target"])
        self._q_optimiser.restore(saved["q_optimiser"])
        self._rollout_count, self._behaviour.exploration = saved["rollouts"], saved["exploration"]
        if "buffer" in saved:
            self._buffer.restore(saved["buffer"])
            self._reservoir.restore(saved["reservoir"])


class Anticipatory(Policy):
    """Plays a whole game by the best response with a small chance, and otherwise by the average.

    Its memory says which.
    """

    memory_size = 1

    def __init__(self, spec: Spec, config: NFSPConfig, average: Network, q: QFunction) -> None:
        self._spec, self._anticipation = spec, config.anticipation
        self._average, self._q = average, q
        self.exploration = scheduled(config.exploration, 0.0)

    def act(self, request: Request) -> Decision:
        features, mask = self._spec.flatten(request.observation), request.mask
        chosen, explores = (child_keys(request.key, number) / 2.0**64 for number in (1, 2))
        responds = np.where(request.start, chosen < self._anticipation, request.memory[:, 0] > 0)
        values = self._q.values(self._q.network.predict(features), mask)
        logits = np.where(responds[:, None], 0, self._average.predict(features)[:, :-1])
        drawn = sample(logits, mask, request.key).action
        greedy, value = responds & (explores >= self.exploration), values.max(axis=1)
        return Decision(
            action=np.where(greedy, values.argmax(axis=1), drawn),
            memory=responds[:, None].astype(np.float32),
            value=(value * return_scale(self._spec)).astype(np.float32),
            extras={"responds": responds, "value": value.astype(np.float32)},
        )
