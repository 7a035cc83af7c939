"""A separate value network, and the policy that takes its values from one (`critic = "central"`).

A central critic sees the global state, while the policy sees only its own seat's observation, as
in MAPPO (Yu et al., 2022). Without one, the policy's network also predicts the value.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from arena import AnyGame, Array, Decision, ForeignGame, Request, Spec
from arena_agents.config import NetworkConfig, return_scale, scheduled
from arena_agents.networks import build_mlp
from arena_agents.optimisers import build_optimiser
from arena_agents.policies import Evaluator, NetworkPolicy


class Critic:
    """An MLP that predicts returns, with its own optimiser. Snapshots do not hold it."""

    def __init__(
        self, spec: Spec, config: NetworkConfig, *, features: int, outputs: int, seed: int
    ) -> None:
        self._scale, self._learning_rate = return_scale(spec), config.learning_rate
        self._network = build_mlp(config, features=features, outputs=outputs, seed=seed + 1)
        self._optimiser = build_optimiser(self._network, config)

    def predict(self, features: Array) -> Array:
        """Return values [rows, outputs], in the game's units."""
        return self._network.predict(features) * self._scale

    def update(
        self,
        features: Array,
        rows: Array,
        returns: Array,
        progress: float,
        output_mask: Any = 1,
        spread: float = 1.0,
    ) -> None:
        """Take one step on `(value - return) ** 2 / 2`, whose gradient is the error itself.

        Only these `rows` of `features` and `returns` are used, and only the outputs that
        `output_mask` [rows, outputs] selects. `spread` is PopArt's unit for the last output.
        """
        errors = self._network.forward(features, rows) - returns[rows][:, None] / self._scale
        gradient = self._network.backward(errors * output_mask / (len(rows) * spread**2))
        units = None if spread == 1 else self._network.units(spread)
        self._optimiser.step(gradient, scheduled(self._learning_rate, progress), units)

    def save(self) -> dict[str, Any]:
        """Return its weights and its optimiser's state."""
        return {"weights": self._network.weights(), "optimiser": self._optimiser.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `save` returned."""
        self._network.load(saved["weights"])
        self._optimiser.restore(saved["optimiser"])


class CentralCriticPolicy(NetworkPolicy):
    """Acts on its seat's observation, but reports its `critic`'s value of the global state."""

    def __init__(self, evaluator: Evaluator, game: AnyGame, seed: int) -> None:
        super().__init__(evaluator)
        self._seed, spec = seed, game.spec
        # A foreign game's state is the same for every seat, so the critic is told whose it is.
        self._seats = len(spec.seats) * bool(isinstance(game, ForeignGame) and spec.global_features)
        self._make_critic(spec.global_features)

    def _make_critic(self, features: int) -> None:
        """Make a critic of a global state of this size or, at 0, of all the observations."""
        spec, config = self._evaluator.spec, self._evaluator.config
        self.uses_global_state = True if features else "observations"
        self._features = features + self._seats if features else len(spec.seats) * spec.features
        self.critic = Critic(spec, config, features=self._features, outputs=1, seed=self._seed)

    def restore(self, saved: dict[str, Any]) -> None:
        """Load the critic. One from before foreign games had a state keeps to the observations."""
        if self._seats and saved["weights"]["0.weight"].shape[1] != self._features:
            self._seats = 0
            self._make_critic(0)
        self.critic.restore(saved)

    def act(self, request: Request) -> Decision:
        decision, state = super().act(request), request.global_state
        if state is None:  # a truncated game's last value comes from the policy's network
            return decision
        if self._seats:
            state = np.hstack([state, np.eye(self._seats, dtype=np.float32)[request.seat]])
        extras = {**decision.extras, "global_state": state}
        return replace(decision, value=self.critic.predict(state)[:, 0], extras=extras)
