"""Lets a player take part in a game that is observed in another way than the one it knows."""

from dataclasses import replace

import numpy as np

from arena.contracts.game import AnyGame, Game
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import CompiledEnvironment
from arena.formats.snapshot import Snapshot, identify


def variant_for(snapshot: Snapshot, game: AnyGame) -> Game | None:
    """Return the variant of the game that a snapshot learnt, if it did not learn the game."""
    if not (isinstance(game, Game) and game.variants) or snapshot.game == identify(game.spec):
        return None
    fitting = (each for each in game.variants() if snapshot.game == identify(each.spec))
    return next((each for each in fitting if each.state == game.state), None)


class InVariant(Policy):
    """Copies each position into a variant of its game, and asks a policy of that variant."""

    searches = True

    def __init__(self, policy: Policy, variant: Game) -> None:
        self._policy, self._variant = policy, variant
        self.memory_size, self.deterministic = policy.memory_size, policy.deterministic
        self.uses_team_key = policy.uses_team_key

    def act(self, request: Request) -> Decision:
        assert request.simulator is not None
        copies = CompiledEnvironment(self._variant, len(request.seat))
        copies.restore(request.simulator.save())
        seen = copies.observations[np.arange(copies.slots), request.seat]
        return self._policy.act(replace(request, observation=seen, simulator=copies))


class OnSource(Policy):
    """Plays a game of pictures by asking a policy of the game that they show."""

    searches = True

    def __init__(self, policy: Policy) -> None:
        self._policy, self.uses_team_key = policy, policy.uses_team_key
        self.memory_size, self.deterministic = policy.memory_size, policy.deterministic

    def act(self, request: Request) -> Decision:
        assert request.simulator is not None
        seen = request.simulator.observations[np.arange(len(request.seat)), request.seat]
        return self._policy.act(replace(request, observation=seen))
