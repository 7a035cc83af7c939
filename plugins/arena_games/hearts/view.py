"""The view of Hearts."""

from collections.abc import Mapping

from arena import Box, Canvas, Palette, Scene, View
from arena_games.hearts.cards import ALL_POINTS, DECK, NAMES, SEATS
from arena_games.hearts.rules import is_passing

FELT, RED, FADED = (34, 84, 66), (196, 48, 48), (150, 160, 160)
PASSES = ("No passing", "Pass three to the left", "Pass three across", "Pass three to the right")
MIDDLE = 7.0, 5.3
# By turn after the viewer's: from the middle towards the seat.
SIDES = (0, 1), (-1, 0), (0, -1), (1, 0)


class Table(View):
    """Draws the table with the viewer at the bottom, who sees only the backs of other hands."""

    size = (14, 11.4)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, near = scene.state, scene.viewer or 0
        canvas.box(Box(0, 0, *self.size), FELT, radius=0.7)
        for turn, (right, down) in enumerate(SIDES):
            seat = (near + turn) % SEATS
            for card, box in _fan(_hand(scene, seat), turn).items():
                if scene.viewer not in (None, seat):
                    _draw_back(canvas, box, seat)
                else:
                    lifted = box._replace(y=box.y - 0.3 * (card == scene.pointed))
                    barred = bool(scene.choices) and card not in scene.choices
                    _draw_card(canvas, lifted, card, FADED if barred else Palette.TEXT)
            at = MIDDLE[0] + 3.7 * right, MIDDLE[1] + 2.75 * down
            canvas.box(Box(at[0] - 0.85, at[1] - 0.3, 1.7, 0.6), Palette.seat(seat), radius=0.3)
            canvas.text(f"{state.points[seat]} pts", at, 0.38, Palette.GROUND)
            if seat in _on_table(scene):
                box = Box(MIDDLE[0] + 1.35 * right - 0.6, MIDDLE[1] + 1.1 * down - 0.85, 1.2, 1.7)
                _draw_card(canvas, box, state.trick[seat], Palette.TEXT)
        if not state.moves:
            canvas.text(PASSES[state.direction] if is_passing(state) else "2♣ leads", MIDDLE, 0.42)

    def text(self, scene: Scene) -> str:
        state, lines = scene.state, [PASSES[scene.state.direction]] * is_passing(scene.state)
        for seat in range(SEATS):
            cards = _hand(scene, seat)
            hand = " ".join(NAMES[card] if scene.viewer in (None, seat) else "??" for card in cards)
            played = NAMES[state.trick[seat]] if seat in _on_table(scene) else "--"
            lines.append(f"seat {seat}: {state.points[seat]:2} points  {played}  [{hand}]")
        return "\n".join(lines)

    def ending(self, scene: Scene) -> str:
        return "shot the moon" if max(scene.state.points) == ALL_POINTS else "the last trick"

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        fan = _fan(_hand(scene, scene.viewer or 0), 0)
        return {card: box._replace(width=0.92) for card, box in fan.items()}


def _hand(scene: Scene, seat: int) -> list[int]:
    """Return a seat's cards sorted by suit, with the colours alternating."""
    held = scene.state.hands[seat] & ~scene.state.passed[seat]
    return sorted((c for c in range(DECK) if held >> c & 1), key=lambda c: (0, 1, 3, 2)[c % 4])


def _on_table(scene: Scene) -> list[int]:
    """Return the seats whose cards are on the table. A whole trick stays until the next is led."""
    moves, leader = scene.state.moves, scene.state.leader
    return [(leader + turn) % SEATS for turn in range(moves % SEATS or min(moves, SEATS))]


def _fan(cards: list[int], turn: int) -> dict[int, Box]:
    boxes = {}
    for index, card in enumerate(cards):
        along = index - (len(cards) - 1) / 2
        boxes[card] = (
            Box(6.4 + 0.92 * along, 9.2, 1.2, 1.7),
            Box(0.5, 4.2 + 0.54 * along, 1.2, 1.1),
            Box(6.5 + 0.72 * along, 0.4, 1.0, 1.4),
            Box(12.3, 4.2 + 0.54 * along, 1.2, 1.1),
        )[turn]
    return boxes


def _draw_back(canvas: Canvas, box: Box, seat: int) -> None:
    canvas.box(box, Palette.GROUND, radius=0.14)
    canvas.box(box.shrunk(0.04), Palette.seat(seat, 0.5), radius=0.11)


def _draw_card(canvas: Canvas, box: Box, card: int, face: tuple[int, int, int]) -> None:
    rank, suit = NAMES[card][0].replace("T", "10"), "♣♦♥♠"[card % 4]
    ink = RED if suit in "♦♥" else Palette.GROUND
    canvas.box(box, Palette.GROUND, radius=0.14)
    canvas.box(box.shrunk(0.03), face, radius=0.12)
    canvas.text(rank, (box.x + 0.36, box.y + 0.3), 0.42, ink)
    beside = box.height < box.width  # such cards overlap from the top
    canvas.text(suit, (box.x + 0.36 + 0.5 * beside, box.y + (0.3 if beside else 0.8)), 0.5, ink)
