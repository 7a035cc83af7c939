"""The view of Kuhn poker."""

from typing import ClassVar

from arena import Scene
from arena_games.drawing import Hand, PokerTable
from arena_games.kuhn.rules import BET, PASS


class Kuhn(PokerTable):
    """The poker table. The key P passes, and B bets."""

    keys: ClassVar = {"p": PASS, "b": BET}

    def hand(self, scene: Scene) -> Hand:
        state = scene.state
        actions = [self.game.action_names[action] for action in state.history[: state.moves]]
        return Hand(
            ranks=(state.cards[0], state.cards[1]),
            stakes=(1 + state.bets[0], 1 + state.bets[1]),
            actions=(actions[::2], actions[1::2]),
            showdown=not scene.acting and state.bets[0] == state.bets[1],
        )
