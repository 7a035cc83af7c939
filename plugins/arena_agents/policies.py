"""How a network plays."""

from typing import Any

from arena import Decision, Game, Policy, Request, Spec, sample
from arena_agents.networks import Network, build_network
from arena_agents.settings import Amount, NetworkAgent, value_scale


class NetworkPolicy(Policy):
    """Samples the network's policy: as it is in training games, else at a temperature."""

    def __init__(self, spec: Spec, network: Network, temperature: float = 1.0) -> None:
        self._spec, self._network, self._temperature = spec, network, temperature
        self.deterministic = temperature == 0

    def act(self, request: Request) -> Decision:
        outputs, count = (
            self._network.predict(self._spec.flatten(request.observation)),
            self._spec.actions.count,
        )
        logits, values = outputs[:, :count], outputs[:, count] * value_scale(self._spec)
        temperature = 1.0 if request.training else self._temperature
        drawn = sample(logits, request.mask, request.key, temperature)
        return Decision(
            action=drawn.action,
            probabilities=drawn.probabilities,
            value=values,
            extras={"probabilities": drawn.probabilities},
        )


def frozen_policy(
    settings: NetworkAgent,
    weights: dict[str, Any],
    game: Game,
    *,
    temperature: Amount | None = None,
) -> Policy:
    """By default it plays its best move, except where being predictable can be exploited."""
    network = build_network(game.spec, settings, weights)
    if temperature is None:
        temperature = 1.0 if game.spec.hidden_information or game.spec.simultaneous else 0.0
    return NetworkPolicy(game.spec, network, temperature)
