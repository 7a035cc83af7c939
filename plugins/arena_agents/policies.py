"""How a network plays."""

from collections.abc import Callable
from typing import Any

from arena import AnyGame, ArenaError, Continuous, Decision, GuidedSearch, Policy, Request
from arena_agents.evaluator import Evaluator
from arena_agents.heads import draw_actions
from arena_agents.networks import build_network
from arena_agents.settings import Amount, NetworkAgent, Simulations


class NetworkPolicy(Policy):
    """Samples the network's policy: as it is in training games, else at a temperature."""

    tensors = True

    def __init__(self, evaluator: Evaluator, temperature: float = 1.0) -> None:
        self._evaluator, self._temperature = evaluator, temperature
        self.deterministic, self.memory_size = temperature == 0, evaluator.memory_size

    def act(self, request: Request) -> Decision:
        spec, temperature = self._evaluator.spec, 1.0 if request.training else self._temperature
        outputs, values, memory = self._evaluator.predict(request.observation, request.memory)
        action, odds = draw_actions(spec, outputs, request.mask, request.key, temperature)
        recalled = {"memory": request.memory, "start": request.start} if self.memory_size else {}
        return Decision(
            action=action,
            memory=memory,
            probabilities=None if isinstance(spec.actions, Continuous) else odds,
            value=values[:, 0],
            extras={"odds": odds, **recalled},
        )


def frozen_player(settings: NetworkAgent, weights: dict[str, Any]) -> Callable[..., Policy]:
    """A factory of policies with these weights."""

    def player(
        game: AnyGame,
        *,
        simulations: Simulations = settings.play_simulations,
        temperature: Amount | None = None,
    ) -> Policy:
        """By default it plays its best move, except where being predictable can be exploited."""
        spec = game.spec
        evaluator = Evaluator(spec, settings, build_network(spec, settings, weights))
        if temperature is None:
            temperature = float(spec.teams > 1 and (spec.hidden_information or spec.simultaneous))
        if simulations and settings.memory_size:
            raise ArenaError("A recurrent network cannot search. Leave `simulations` at 0.")
        if simulations:
            return GuidedSearch(game, evaluator, simulations, temperature=temperature, tensors=True)
        return NetworkPolicy(evaluator, temperature)

    return player
