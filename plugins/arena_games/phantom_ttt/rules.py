"""Phantom tic-tac-toe. Action `3 * row + column` tries a cell."""

from arena import Game, rule
from arena_games.phantoms import phantom_game
from arena_games.tictactoe.rules import has_line


@rule
def wins(marks: int, seat: int) -> bool:
    return has_line(marks)


def phantom_ttt(*, abrupt: bool = False) -> Game:
    """Tic-tac-toe with the other's marks hidden. With `abrupt`, running into one ends a turn.

    A seat sees its own marks and those that it has found; the order of its tries; and its seat.
    """
    view = "arena_games.phantom_ttt.view:PhantomBoard"
    return phantom_game("phantom_ttt", 3, wins, abrupt=abrupt, view=view)
