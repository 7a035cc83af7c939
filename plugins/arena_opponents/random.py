"""The player that every rating is measured from."""

import numpy as np

from arena import AnyGame, Decision, Discrete, Policy, Request, sample_uniform


class Random(Policy):
    """Plays each legal action with equal chance."""

    def __init__(self, game: AnyGame) -> None:
        self._actions = game.spec.actions

    def act(self, request: Request) -> Decision:
        action = sample_uniform(self._actions, request.mask, request.key)
        if not isinstance(self._actions, Discrete):
            return Decision(action=action)
        shares = request.mask / request.mask.sum(axis=1, keepdims=True, dtype=np.float32)
        return Decision(action=action, probabilities=shares)
