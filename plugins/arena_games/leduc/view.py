"""The view of Leduc poker."""

from typing import ClassVar

from arena import Scene
from arena_games.drawing import Hand, PokerTable
from arena_games.leduc.rules import CALL, FOLD, RAISE


class Leduc(PokerTable):
    """The poker table. The key F folds, C calls and R raises."""

    keys: ClassVar = {"f": FOLD, "c": CALL, "r": RAISE}

    def hand(self, scene: Scene) -> Hand:
        state, names = scene.state, self.game.action_names
        rounds = [state.history[each, : state.moves[each]] for each in range(2)]
        first, second = (
            [names[a] for moves in rounds for a in moves[seat::2]] for seat in range(2)
        )
        return Hand(
            ranks=(state.cards[0] // 2, state.cards[1] // 2),
            stakes=(state.stakes[0], state.stakes[1]),
            actions=(first, second),
            showdown=not scene.acting and not any(state.folded),
            board=(state.public // 2 if state.round else None,),
        )
