"""How AlphaZero plays while it trains."""

import numpy as np

from arena import AnyGame, Array, Decision, GuidedSearch, Policy, Request, child_keys, sample
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.evaluator import Evaluator


class Explorer(Policy):
    """Searches every position, but now and then plays at random, to meet unusual ones."""

    searches = True

    def __init__(self, settings: AlphaZero, game: AnyGame, evaluator: Evaluator) -> None:
        self._settings = settings
        self._search = GuidedSearch(
            game, evaluator, settings.simulations, sharpness=settings.sharpness
        )

    def act(self, request: Request) -> Decision:
        found, settings = self._search.act(request), self._settings
        assert request.simulator is not None
        assert found.probabilities is not None
        opening = 1 - request.simulator.steps / settings.opening if settings.opening else 0
        luck = child_keys(request.key, 1) / 2.0**64
        strays = luck < np.maximum(opening, settings.exploration)
        anything = sample(np.zeros(request.mask.shape), request.mask, request.key).action
        action = np.where(strays, anything, found.action)
        extras = {"policy": found.probabilities, "seat": request.seat}
        extras["followed"] = action == found.action
        return Decision(action=action, value=found.value, extras={**found.extras, **extras})

    def evaluate(self, request: Request) -> Array:
        return self._search.evaluate(request)
