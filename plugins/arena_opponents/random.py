"""The player that every rating is measured from."""

import numpy as np

from arena import Decision, Game, Policy, Request, sample


class Random(Policy):
    """Plays each legal action with equal chance."""

    def __init__(self, game: Game) -> None:
        pass

    def act(self, request: Request) -> Decision:
        drawn = sample(np.zeros(request.mask.shape, np.float32), request.mask, request.key)
        return Decision(action=drawn.action, probabilities=drawn.probabilities)
