"""The classic strategies of the prisoner's dilemma. Each depends only on the last round."""

from collections.abc import Callable

import numpy as np

from arena import AnyGame, ArenaError, Decision, Device, Policy, Request


class MemoryOneStrategy(Policy):
    """Plays a fixed move after each of CC, CD, DC and DD (own move first), and at the start."""

    deterministic = tensors = True

    def __init__(self, moves: str) -> None:
        self._moves = np.array(["CD".index(move) for move in moves])

    def act(self, request: Request) -> Decision:
        moves = Device.of(request.seat).put(self._moves)
        return Decision(action=moves[request.observation.argmax(axis=1)])


def _strategy(moves: str, description: str) -> Callable[[AnyGame], Policy]:
    def factory(game: AnyGame) -> Policy:
        if game.spec.name != "ipd":
            raise ArenaError(f"This bot plays ipd, not '{game.spec.name}'.")
        return MemoryOneStrategy(moves)

    factory.__doc__ = description
    return factory


always_cooperate = _strategy("CCCCC", "Never defects.")
always_defect = _strategy("DDDDD", "Never cooperates.")
tit_for_tat = _strategy("CDCDC", "Cooperates first, and then repeats the other's last move.")
grim = _strategy("CDDDC", "Cooperates until the other defects, and never again.")
pavlov = _strategy("CDDCC", "Wins and stays, or loses and shifts.")
