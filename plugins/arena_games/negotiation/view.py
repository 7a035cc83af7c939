"""The view of `negotiation`."""

from arena import Box, Canvas, Palette, Scene, View
from arena_games.negotiation.rules import MOST, OFFERS

NAMES = "books", "hats", "balls"


class Ledger(View):
    """Writes out the pool, the values that the viewer may know, and all that has been said."""

    size = 32, 20

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.box(Box(0, 0, 32, 20), Palette.PANEL, 0.5)
        for row, (seat, line) in enumerate(_lines(scene)):
            colour = Palette.TEXT if seat < 0 else Palette.seat(seat)
            canvas.text(line, (1.5, 1.4 + 1.5 * row), 1.05, colour, "left")
        for action, box in self.targets(scene).items():
            canvas.box(box, Palette.LINE if action == scene.pointed else Palette.BOARD, 0.3)
            canvas.text(self.game.action_names[action], box.centre, 0.75)

    def targets(self, scene: Scene) -> dict[int, Box]:
        return {
            action: Box(1.2 + 2.5 * (n % 12), 13.6 + 2 * (n // 12), 2.3, 1.8)
            for n, action in enumerate(scene.choices)
        }

    def text(self, scene: Scene) -> str:
        return "\n".join([line for _, line in _lines(scene)])


def _listed(numbers: list[int]) -> str:
    return ", ".join([f"{NAMES[kind]} {numbers[kind]}" for kind in range(3)])


def _lines(scene: Scene) -> list[tuple[int, str]]:
    """Return each line, with the seat that it is about or -1."""
    state, base = scene.state, MOST + 1
    lines = [(-1, f"The pool: {_listed(state.counts)}")]
    for seat in range(2):
        if scene.viewer in (None, seat) or not scene.acting:
            lines.append((seat, f"Seat {seat} values one of each: {_listed(state.values[seat])}"))
    for turn in range(state.turn + (state.turn > OFFERS)):
        action, verb = state.said[turn], "wants" if turn < OFFERS else "claims"
        share = [action // (base * base), action // base % base, action % base]
        lines.append((turn % 2, f"Seat {turn % 2} {verb}: {_listed(share)}"))
    if state.turn == OFFERS:
        lines.append((-1, "Both now make their final claims."))
    return lines
