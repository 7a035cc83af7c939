"""The view of the prisoner's dilemma."""

from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.ipd.rules import COOPERATE, DEFECT, PAYOFFS, RECALL

COLOURS = Palette.SEATS[2], Palette.SEATS[5]  # by move


class PayoffTable(View):
    """Draws the payoffs, with the last round highlighted, over a strip of the latest moves."""

    size = (12, 9)
    keys: ClassVar = {"c": COOPERATE, "d": DEFECT}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, moves = scene.state, _moves(scene)
        canvas.box(Box(0, 0, *self.size), Palette.BOARD, radius=0.5)
        canvas.text(f"Round {state.played} of {state.rounds}", (6, 0.6), 0.36, Palette.DIM)
        for own, name in enumerate(self.game.action_names):
            canvas.text(name, (3.6, 2.6 + 1.6 * own), 0.36, Palette.seat(0), "right")
            canvas.text(name, (5 + 2.3 * own, 1.45), 0.36, Palette.seat(1))
            for other in range(2):
                lit = [each[-1:] for each in moves] == [[own], [other]]
                box = Box(3.9 + 2.3 * other, 1.85 + 1.6 * own, 2.2, 1.5)
                canvas.box(box, Palette.LINE if lit else Palette.PANEL, radius=0.2)
                for seat, payoff in enumerate((PAYOFFS[own][other], PAYOFFS[other][own])):
                    canvas.text(
                        str(payoff),
                        (box.x + 0.65 + 0.9 * seat, box.centre[1]),
                        0.7,
                        Palette.seat(seat),
                    )
        for seat, own_moves in enumerate(moves):
            y = 6.3 + 1.3 * seat
            canvas.text(str(state.points[seat]), (1.8, y), 0.6, Palette.seat(seat), "right", 1.6)
            for index, move in enumerate(own_moves):
                box = Box(2.2 + 0.46 * index, y - 0.45, 0.42, 0.9)
                canvas.box(box, COLOURS[move], radius=0.08)
                canvas.text("CD"[move], box.centre, 0.34, Palette.GROUND)

    def text(self, scene: Scene) -> str:
        return "\n".join(
            f"seat {seat}: {scene.state.points[seat]:3} points [{''.join('CD'[m] for m in moves)}]"
            for seat, moves in enumerate(_moves(scene))
        )


def _moves(scene: Scene) -> list[list[int]]:
    """Return each seat's latest moves, oldest first."""
    ages = range(min(scene.state.played, RECALL) - 1, -1, -1)
    return [[int(bits >> age & 1) for age in ages] for bits in scene.state.moves]
