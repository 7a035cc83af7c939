"""How a network plays."""

from collections.abc import Callable
from typing import Any

from arena import Decision, Game, GuidedSearch, Policy, Request, sample
from arena_agents.evaluator import Evaluator
from arena_agents.networks import build_network
from arena_agents.settings import Amount, NetworkAgent, Simulations


class NetworkPolicy(Policy):
    """Samples the network's policy: as it is in training games, else at a temperature."""

    def __init__(self, evaluator: Evaluator, temperature: float = 1.0) -> None:
        self._evaluator, self._temperature = evaluator, temperature
        self.deterministic = temperature == 0

    def act(self, request: Request) -> Decision:
        logits, values = self._evaluator.predict(request.observation)
        temperature = 1.0 if request.training else self._temperature
        action, probabilities = sample(logits, request.mask, request.key, temperature or 1.0)
        return Decision(
            action=action if temperature else probabilities.argmax(axis=1),
            probabilities=probabilities,
            value=values[:, 0],
            extras={"probabilities": probabilities},
        )


def frozen_player(settings: NetworkAgent, weights: dict[str, Any]) -> Callable[..., Policy]:
    """A factory of policies with these weights."""

    def player(
        game: Game,
        *,
        simulations: Simulations = settings.play_simulations,
        temperature: Amount | None = None,
    ) -> Policy:
        """By default it plays its best move, except where being predictable can be exploited."""
        spec = game.spec
        evaluator = Evaluator(spec, settings, build_network(spec, settings, weights))
        if temperature is None:
            temperature = 1.0 if spec.hidden_information or spec.simultaneous else 0.0
        if simulations:
            return GuidedSearch(game, evaluator, simulations, temperature=temperature)
        return NetworkPolicy(evaluator, temperature)

    return player
