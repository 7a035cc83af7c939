"""Values from a network of their own, which may see more than the policy does."""

from dataclasses import replace
from typing import Any

from arena import Array, Decision, Request, Spec
from arena_agents.evaluator import Evaluator
from arena_agents.networks import build_mlp
from arena_agents.optimisers import OPTIMISERS
from arena_agents.policies import NetworkPolicy
from arena_agents.settings import NetworkAgent, return_scale, scheduled


class Critic:
    """Predicts returns, in the game's units. It stays with the learner: no snapshot holds it."""

    def __init__(
        self, spec: Spec, settings: NetworkAgent, features: int, outputs: int, seed: int
    ) -> None:
        self._scale, self._rate = return_scale(spec), settings.learning_rate
        self._network = build_mlp(features, settings, outputs, seed + 1)
        self._optimiser = OPTIMISERS[settings.optimiser](
            self._network, settings.max_gradient_norm, settings.weight_decay
        )

    def predict(self, features: Array) -> Array:
        """[rows, outputs]."""
        return self._network.predict(features) * self._scale

    def learn(
        self, features: Array, rows: Array, returns: Array, progress: float, wanted: Any = 1
    ) -> None:
        """One step towards `returns[rows]`, for the outputs that are `wanted` ([rows, outputs])."""
        errors = self._network.forward(features, rows) - returns[rows][:, None] / self._scale
        gradient = self._network.backward(errors * wanted / len(rows))
        self._optimiser.step(gradient, scheduled(self._rate, progress))

    def save(self) -> dict[str, Any]:
        """Its weights and its optimiser's state."""
        return {"weights": self._network.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])


class CentrallyValued(NetworkPolicy):
    """Acts on what its seat sees, but is valued on the global state, as in MAPPO."""

    uses_global_state = True

    def __init__(self, evaluator: Evaluator, critic: Critic) -> None:
        super().__init__(evaluator)
        self._critic = critic

    def act(self, request: Request) -> Decision:
        decision, whole = super().act(request), request.global_state
        if whole is None:  # what a step limit cuts off is valued by the policy's own network
            return decision
        extras = {**decision.extras, "global_state": whole}
        return replace(decision, value=self._critic.predict(whole)[:, 0], extras=extras)
