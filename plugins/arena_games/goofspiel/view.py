"""The view of Goofspiel."""

from collections.abc import Mapping

from arena import Box, Canvas, Palette, Scene, View

WIDTH, GOLD = 13.0, (240, 228, 66)


class Table(View):
    """Draws each seat's hand facing the row of prizes, with its last bid beside its points."""

    size = (WIDTH + 1, 9.6)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, near = scene.state, scene.viewer or 0
        canvas.box(Box(0, 0, *self.size), Palette.BOARD, radius=0.6)
        for seat in range(2):
            top, beside = (7.7, 6.9) if seat == near else (0.5, 2.7)
            for card, box in enumerate(self._row(top)):
                lifted = seat == near and card == scene.pointed
                colour = None if state.spent[seat] >> card & 1 else Palette.seat(seat)
                _card(canvas, box._replace(y=top - 0.25 * lifted), card, colour)
            canvas.text(
                f"Points: {state.points[seat]}", (0.6, beside), 0.5, Palette.seat(seat), "left"
            )
            if seat in scene.last:
                words = f"last bid {scene.last[seat] + 1}"
                canvas.text(words, (WIDTH + 0.4, beside), 0.4, Palette.DIM, "right")
        for card, box in enumerate(self._row(4.1)):
            if card == state.prize and scene.acting:
                _card(canvas, Box(box.x, 3.6, box.width, 2.4), card, GOLD)
            else:
                _card(canvas, box, card, None if state.turned >> card & 1 else Palette.DIM)

    def text(self, scene: Scene) -> str:
        state, cards = scene.state, range(self.game.spec.actions.count)
        hands = [" ".join(str(c + 1) for c in cards if not spent >> c & 1) for spent in state.spent]
        lines = [
            f"seat {seat}: {state.points[seat]} points, holds [{hands[seat]}]" for seat in range(2)
        ]
        return "\n".join([*lines, f"prize: {state.prize + 1}"] if scene.acting else lines)

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        return dict(enumerate(self._row(7.7)))

    def _row(self, top: float) -> list[Box]:
        cards = self.game.spec.actions.count
        pitch = min(1.2, WIDTH / cards)
        return [
            Box(self.size[0] / 2 + pitch * (c - cards / 2), top, pitch, 1.4) for c in range(cards)
        ]


def _card(canvas: Canvas, box: Box, card: int, colour: tuple[int, int, int] | None) -> None:
    """Draw a card or, without a colour, the empty space where it lay."""
    canvas.box(box.shrunk(0.05 * box.width), colour or Palette.PANEL, radius=0.12 * box.width)
    canvas.text(
        str(card + 1), box.centre, 0.5 * box.width, Palette.GROUND if colour else Palette.BOARD
    )
