"""The scripted leader and follower of `colorgrid`."""

import numpy as np

from arena import AnyGame, Decision, Policy, Request, sample
from arena_games.colorgrid.rules import COLOURS, GOAL, SIGHT, STEPS, TAKEN, WAYS


def scripted(game: AnyGame) -> Policy:
    """Walks to the goal's colour or, if it is not told that, to the one the leader last took."""
    return Collector()


class Collector(Policy):
    """Remembers a flag for the colour that it is after. It steps round the other colours."""

    memory_size = COLOURS

    def act(self, request: Request) -> Decision:
        flags = request.observation["flags"]
        view = request.observation["window"]
        wanted = request.memory
        for first in (TAKEN, GOAL):
            shown = flags[:, first : first + COLOURS]
            wanted = np.where(shown.any(axis=1, keepdims=True), shown, wanted)
        ways = flags[:, WAYS:].reshape(-1, COLOURS, len(STEPS))
        beside = view[:, :, SIGHT + STEPS[:, 1], SIGHT + STEPS[:, 0]]  # [rows, planes, moves]
        shunned = np.column_stack([1 - wanted, np.ones(len(wanted))])
        logits = 10 * (wanted[..., None] * ways).sum(1) - 20 * (shunned[..., None] * beside).sum(1)
        return Decision(action=sample(logits, request.mask, request.key).action, memory=wanted)
