"""The view of Dark Hex."""

from arena import Scene
from arena_games.hex.view import Board
from arena_games.phantoms import Veiled


class DarkBoard(Veiled, Board):
    """Draws the stones that the viewer knows of. A spectator sees the secret ones faint."""

    def ending(self, scene: Scene) -> str:
        return "top and bottom are joined" if scene.state.result > 0 else "the sides are joined"
