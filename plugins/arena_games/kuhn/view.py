"""Kuhn poker on a screen."""

from typing import ClassVar

from arena import Scene
from arena_games.kuhn.rules import BET, PASS
from arena_games.poker import Hand, Table


class Kuhn(Table):
    """P passes and B bets."""

    keys: ClassVar = {"p": PASS, "b": BET}

    def hand(self, scene: Scene) -> Hand:
        state = scene.state
        said = [self.game.action_names[action] for action in state.history[: state.moves]]
        return Hand(
            ranks=(state.cards[0], state.cards[1]),
            stakes=(1 + state.bets[0], 1 + state.bets[1]),
            said=(said[::2], said[1::2]),
            showdown=not scene.acting and state.bets[0] == state.bets[1],
        )
