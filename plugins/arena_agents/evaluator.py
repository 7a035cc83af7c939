"""A network's outputs, read as logits and as what every seat can expect."""

import numpy as np

from arena import ArenaError, Array, Device, Spec
from arena_agents.networks import Network, RecurrentNetwork
from arena_agents.settings import NetworkAgent, return_scale


class Evaluator:
    """The values that follow the logits are the observer's, then those of the seats after it.

    If there is only one, teammates share it, and in a zero-sum game the others split its opposite.
    """

    def __init__(self, spec: Spec, settings: NetworkAgent, network: Network) -> None:
        self.spec, self.memory_size = spec, settings.memory_size
        self._network, self._bounded = network, settings.predicts_scores
        worst, best = spec.score_range
        self._middle, self._reach = (worst + best) / 2, (best - worst) / 2
        self._count = settings.value_count(spec)
        friends = np.equal.outer(spec.team_of_seat, spec.team_of_seat)
        own = friends.sum(axis=1, keepdims=True)
        opposite = -own / np.maximum(len(spec.seats) - own, 1) * spec.zero_sum
        self._shares = np.where(friends, 1, opposite).astype(np.float32)  # [observer, seats]

    def __call__(self, observations: Array, seats: Array) -> tuple[Array, Array]:
        """Logits [rows, actions] and scores [rows, seats]."""
        logits, values, _ = self.predict(observations)
        device = Device.of(seats)
        if self._count > 1:
            return logits, _rotated(values, -seats, self._count)
        if Device.of(self._shares) is not device:
            self._shares = device.put(Device.of(self._shares).get(self._shares))
        return logits, values * device.take(self._shares, seats)

    def predict(
        self, observations: Array, memory: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """The policy's outputs, values [rows, values] in the game's units, and the next memory."""
        features = self.spec.flatten(observations)
        if isinstance(self._network, RecurrentNetwork) and memory is not None:
            outputs, memory = self._network.recall(features, memory)
        else:
            outputs, memory = self._network.predict(features), None
        logits, values = outputs[:, : -self._count], outputs[:, -self._count :]
        # Weights can be finite and still overflow. A GPU is not asked, since it would have to wait.
        if isinstance(values, np.ndarray) and not np.isfinite(values).all():
            raise ArenaError("its network gave NaN or infinity. Lower its `learning_rate`.")
        if self._bounded:
            return logits, self._middle + self._reach * Device.of(values).xp.tanh(values), memory
        return logits, values * return_scale(self.spec), memory

    def as_targets(self, scores: Array, seats: Array) -> Array:
        """Scores [rows, seats] as what the tanh of each value should be."""
        values = _rotated(scores, seats, self._count)
        targets: Array = ((values - self._middle) / self._reach).clip(-1, 1)
        return targets


def _rotated(values: Array, starts: Array, count: int) -> Array:
    """`count` of each row's values, going round from its start."""
    arange = Device.of(starts).arange
    order = (starts[:, None] + arange(count)) % values.shape[1]
    rotated: Array = values[arange(len(values))[:, None], order]
    return rotated
