"""The view of phantom tic-tac-toe."""

from arena_games.phantoms import Veiled
from arena_games.tictactoe.view import Board


class PhantomBoard(Veiled, Board):
    """Draws the marks that the viewer knows of. A spectator sees the secret ones faint."""
