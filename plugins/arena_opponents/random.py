"""The player that every rating is measured from."""

import numpy as np

from arena import AnyGame, Decision, Device, Discrete, Policy, Request, sample_uniform


class Random(Policy):
    """Plays each legal action with equal chance."""

    tensors = True

    def __init__(self, game: AnyGame) -> None:
        self._actions = game.spec.actions

    def act(self, request: Request) -> Decision:
        action = sample_uniform(self._actions, request.mask, request.key)
        if not isinstance(self._actions, Discrete):
            return Decision(action=action)
        legal = Device.of(action).packed(request.mask, np.float32)
        shares = legal / legal.sum(axis=1, keepdims=True)
        return Decision(action=action, probabilities=shares)
