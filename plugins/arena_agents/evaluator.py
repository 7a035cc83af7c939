"""A network's outputs, read as logits and as what every seat can expect."""

import numpy as np

from arena import Array, Spec
from arena_agents.networks import Network, RecurrentNetwork
from arena_agents.settings import NetworkAgent, value_scale


class Evaluator:
    """The values that follow the logits are the observer's, then those of the seats after it.

    If there is only one, teammates share it, and in a zero-sum game the others split its opposite.
    """

    def __init__(self, spec: Spec, settings: NetworkAgent, network: Network) -> None:
        self.spec, self.memory_size = spec, settings.memory
        self._network, self._bounded = network, settings.predicts_scores
        worst, best = spec.score_range
        self._middle, self._reach = (worst + best) / 2, (best - worst) / 2
        self._order = np.arange(settings.value_count(spec))
        friends = np.equal.outer(spec.team_of, spec.team_of)
        own = friends.sum(axis=1, keepdims=True)
        opposite = -own / np.maximum(len(spec.seats) - own, 1) * spec.zero_sum
        self._shares = np.where(friends, 1, opposite).astype(np.float32)  # [observer, seats]

    def __call__(self, observations: Array, seats: Array) -> tuple[Array, Array]:
        """Logits [rows, actions] and scores [rows, seats]."""
        logits, values, _ = self.predict(observations)
        if len(self._order) == 1:
            return logits, values * self._shares.take(seats, axis=0)
        return logits, np.take_along_axis(values, self._order - seats[:, None], axis=1)

    def predict(
        self, observations: Array, memory: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """The policy's outputs, values [rows, values] in the game's units, and the next memory."""
        features = self.spec.flatten(observations)
        if isinstance(self._network, RecurrentNetwork) and memory is not None:
            outputs, memory = self._network.recall(features, memory)
        else:
            outputs, memory = self._network.predict(features), None
        logits, values = outputs[:, : -len(self._order)], outputs[:, -len(self._order) :]
        if self._bounded:
            return logits, self._middle + self._reach * np.tanh(values), memory
        return logits, values * value_scale(self.spec), memory

    def as_targets(self, scores: Array, seats: Array) -> Array:
        """Scores [rows, seats] as what the tanh of each value should be."""
        order = (seats[:, None] + self._order) % scores.shape[1]
        values = np.take_along_axis(scores, order, axis=1)
        targets: Array = np.clip((values - self._middle) / self._reach, -1, 1)
        return targets
