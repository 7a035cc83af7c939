"""What the learners share: a network and its optimiser."""

from collections.abc import Sequence
from typing import Any

from arena import AnyGame, Array, Demonstrations, Device, Learner
from arena_agents.imitation import imitate
from arena_agents.networks import build_network
from arena_agents.optimisers import OPTIMISERS
from arena_agents.settings import NetworkAgent, scheduled


class NetworkLearner(Learner):
    """A subclass plays, and works out the slopes of its loss at the network's outputs."""

    def __init__(self, settings: NetworkAgent, game: AnyGame, seed: int) -> None:
        self._spec, self._agent = game.spec, settings
        self._network = build_network(game.spec, settings, seed)
        self._optimiser = OPTIMISERS[settings.optimiser](
            self._network, settings.max_gradient_norm, settings.weight_decay
        )

    def _descend(self, slopes: Array, progress: float) -> None:
        """One step down the loss, whose slopes at the last forward pass's outputs these are."""
        gradient = self._network.backward(slopes)
        self._optimiser.step(gradient, scheduled(self._agent.learning_rate, progress))

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        imitate(self._spec, self._agent, self._network, shown, seed)

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def save(self) -> dict[str, Any]:
        return {"weights": self.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])


def mean_figures(names: Sequence[str], batches: Sequence[Array]) -> dict[str, float]:
    """The mean of each column of some [rows, names] arrays."""
    if not batches:
        return {}
    means = Device.of(batches[0]).concatenate(batches).mean(axis=0)
    return dict(zip(names, means.tolist(), strict=True))
