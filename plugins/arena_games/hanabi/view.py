"""The view of Hanabi."""

from collections.abc import Mapping
from typing import Any

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.hanabi.rules import COLOURS, COPIES, NO_CARD, RANKS

INKS = (226, 96, 86), (236, 206, 78), (84, 186, 116), (232, 234, 240), (96, 160, 236)
PITCH, ROW, TOP, BUTTONS = 1.25, 2.1, 3.1, 7.1


class Fireworks(View):
    """Draws each hand with what its holder has been told. A person's own cards are face down."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.size = 12, TOP + ROW * len(game.spec.seats)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state
        canvas.text(_counts(state), (0.5, 0.35), 0.42, align="left")
        for colour, pile in enumerate(state.piles):
            box = Box(0.5 + PITCH * colour, 0.9, 1.1, 1.4)
            canvas.box(box, INKS[colour] if pile else Palette.PANEL, radius=0.12)
            canvas.text(
                f"{COLOURS[colour]}{pile}",
                box.centre,
                0.55,
                Palette.GROUND if pile else INKS[colour],
            )
            canvas.text(
                _lost(state, colour), (BUTTONS, 0.95 + 0.38 * colour), 0.32, INKS[colour], "left"
            )
        for seat, hand in enumerate(state.hands):
            canvas.circle(
                (0.2, TOP + ROW * seat + 0.7),
                0.14,
                Palette.TEXT if seat in scene.acting else Palette.PANEL,
            )
            for place, card in enumerate(hand):
                if card != NO_CARD:
                    self._draw_card(canvas, scene, seat, place)
        for action, path in self.targets(scene).items():
            if path[: len(scene.picked)] == scene.picked or len(path) == 1:
                label = self.game.action_names[action].split("_")[-1 if len(path) == 1 else 0]
                if len(path) == 1 or scene.picked:
                    canvas.box(
                        path[-1], Palette.LINE if action == scene.pointed else Palette.BOARD, 0.12
                    )
                    canvas.text(
                        label,
                        path[-1].centre,
                        0.38,
                        INKS[COLOURS.index(label)] if label in COLOURS else Palette.TEXT,
                    )

    def _draw_card(self, canvas: Canvas, scene: Scene, seat: int, place: int) -> None:
        state, box = scene.state, _card_box(seat, place)
        colour, rank = divmod(state.hands[seat][place], RANKS)
        if box in scene.picked or (seat == state.last_target and state.last_touched >> place & 1):
            canvas.box(box.shrunk(-0.06), Palette.TEXT, radius=0.16)
        if seat == scene.viewer and scene.acting:
            canvas.box(box, Palette.LINE, radius=0.12)
        else:
            canvas.box(box, INKS[colour], radius=0.12)
            canvas.text(f"{COLOURS[colour]}{rank + 1}", box.centre, 0.55, Palette.GROUND)
        for line, possible in enumerate(_known(state, seat, place)):
            canvas.text(possible, (box.centre[0], box.y + 1.5 + 0.27 * line), 0.25, Palette.DIM)

    def text(self, scene: Scene) -> str:
        state = scene.state
        piles = " ".join(f"{COLOURS[colour]}{pile}" for colour, pile in enumerate(state.piles))
        lost = "; ".join(filter(None, (_lost(state, colour) for colour in range(len(state.piles)))))
        lines = [_counts(state), f"piles: {piles}", f"discarded: {lost or 'none'}"]
        for seat, hand in enumerate(state.hands):
            hidden = seat == scene.viewer and scene.acting
            cards = [
                ("??" if hidden else f"{COLOURS[card // RANKS]}{card % RANKS + 1}")
                + f" ({' '.join(_known(state, seat, place))})"
                for place, card in enumerate(hand)
                if card != NO_CARD
            ]
            lines.append(f"seat {seat}: {', '.join(cards)}")
        return "\n".join(lines)

    def targets(self, scene: Scene) -> Mapping[int, tuple[Box, ...]]:
        """A card is clicked and then `play` or `discard`. A hint is one click, beside its hand."""
        paths: dict[int, tuple[Box, ...]] = {}
        seat, players = scene.viewer or 0, len(scene.state.hands)
        for action in scene.choices:
            kind, number, *value = self.game.action_names[action].split("_")
            if value:
                row, column = divmod((COLOURS + "12345").index(value[0]), RANKS)
                y = TOP + ROW * ((seat + int(number)) % players)
                paths[action] = (Box(BUTTONS + 0.9 * column, y + 0.7 * row, 0.8, 0.6),)
            else:
                button = Box(
                    BUTTONS + 2.25 * (kind == "discard"), TOP + ROW * seat + 0.3, 2.15, 0.7
                )
                paths[action] = _card_box(seat, int(number) - 1), button
        return paths

    def ending(self, scene: Scene) -> str:
        if not scene.state.lives:
            return "the last life is lost"
        return "every pile is whole" if min(scene.state.piles) == RANKS else "the deck has run out"


def _card_box(seat: int, place: int) -> Box:
    return Box(0.5 + PITCH * place, TOP + ROW * seat, 1.1, 1.3)


def _counts(state: Any) -> str:
    return f"hints {state.tokens}    lives {state.lives}    deck {sum(state.deck)}"


def _known(state: Any, seat: int, place: int) -> list[str]:
    """Return the colours and the ranks that the hints leave possible."""
    pairs = (COLOURS, state.colours[seat][place]), ("12345", state.ranks[seat][place])
    return [
        "".join(each for bit, each in enumerate(names) if bits >> bit & 1) for names, bits in pairs
    ]


def _lost(state: Any, colour: int) -> str:
    """Return a colour's discarded and misplayed cards."""
    cards = []
    for rank, copies in enumerate(COPIES):
        lost = copies - state.unplayed[RANKS * colour + rank] - int(rank < state.piles[colour])
        cards += [f"{COLOURS[colour]}{rank + 1}"] * lost
    return " ".join(cards)
