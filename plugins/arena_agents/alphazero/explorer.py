"""How AlphaZero plays while it trains."""

from arena import (
    AnyGame,
    Array,
    Decision,
    Device,
    GuidedSearch,
    Policy,
    Request,
    child_keys,
    sample_uniform,
)
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.evaluator import Evaluator


class Explorer(Policy):
    """Searches every position, but now and then plays at random, to meet unusual ones."""

    searches = tensors = True

    def __init__(self, settings: AlphaZero, game: AnyGame, evaluator: Evaluator) -> None:
        self._settings, self._actions = settings, game.spec.actions
        self._search = GuidedSearch(
            game, evaluator, settings.simulations, value_scale=settings.value_scale, tensors=True
        )

    def act(self, request: Request) -> Decision:
        found, settings = self._search.act(request), self._settings
        assert request.simulator is not None
        assert found.probabilities is not None
        steps, device = request.simulator.steps, Device.of(request.seat)
        opening = 1 - steps / settings.opening if settings.opening else 0.0 * steps
        luck = child_keys(request.key, 1).view(device.xp.int64) / 2.0**64 + 0.5
        anything = sample_uniform(self._actions, request.mask, request.key)
        action = device.xp.where(
            luck < opening.clip(min=settings.exploration), anything, found.action
        )
        extras = {"policy": found.probabilities, "seat": request.seat}
        extras["followed"] = action == found.action
        return Decision(action=action, value=found.value, extras={**found.extras, **extras})

    def evaluate(self, request: Request) -> Array:
        return self._search.evaluate(request)
