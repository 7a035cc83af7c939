"""The scripted bot of air hockey."""

import numpy as np

from arena import AnyGame, Decision, Policy, Request
from arena_games.air_hockey.rules import MALLET_SPEED, STEPS_A_SECOND

BEHIND, GUARDING = 0.05, -0.85  # how far behind the puck it aims, and where it waits


class Chaser(Policy):
    """Chases the puck. With `guards`, it waits by its goal while the puck is out of reach."""

    def __init__(self, game: AnyGame, *, guards: bool = False) -> None:
        self._guards = guards

    def act(self, request: Request) -> Decision:
        puck, own = request.observation["puck"][:, :2], request.observation["own"][:, :2]
        target = puck - (0, BEHIND)
        if self._guards:
            target = np.where(puck[:, 1:] < 0, target, puck * (0.5, 0) + (0, GUARDING))
        return Decision(action=((target - own) * STEPS_A_SECOND / MALLET_SPEED).clip(-1, 1))
