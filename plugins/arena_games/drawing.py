"""Drawing code that several games share: stones, a poker table, and the parts of a world's map."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from arena import Box, Canvas, Palette, Scene, View

BLACK, WHITE = (24, 26, 32), (238, 238, 232)
LETTERS = {None: ".", 0: "X", 1: "O"}


class Stone(NamedTuple):
    """A stone or a mark, as a view shows it."""

    seat: int
    secret: bool = False  # the other seat does not know of it

    @property
    def letter(self) -> str:
        """X or O, in lower case while it is a secret."""
        return LETTERS[self.seat].lower() if self.secret else LETTERS[self.seat]

    @property
    def strength(self) -> float:
        """The strength of its colour. A secret is faint."""
        return 0.5 if self.secret else 1.0


def draw_stone(
    canvas: Canvas, centre: tuple[float, float], radius: float, seat: int, *, last: bool = False
) -> None:
    """Draw a stone. The one that was played `last` gets a dot of its seat's colour."""
    canvas.circle(centre, radius, (70, 72, 80))
    canvas.circle(centre, 0.94 * radius, (BLACK, WHITE)[seat])
    if last:
        canvas.circle(centre, 0.3 * radius, Palette.seat(seat))


def draw_count(
    canvas: Canvas, at: tuple[float, float], height: float, seat: int, text: str
) -> None:
    """Draw a seat's stone, ringed with its colour, with `text` beside it."""
    canvas.circle(at, 0.75 * height, Palette.seat(seat))
    draw_stone(canvas, at, 0.6 * height, seat)
    canvas.text(text, (at[0] + 1.2 * height, at[1]), height, align="left")


def draw_sides(canvas: Canvas, box: Box, numbers: Sequence[str], note: str) -> None:
    """Draw a number for each team along a strip, in its colour, and a note at the far end."""
    height, y = 0.5 * box.height, box.centre[1]
    pitch = min(3.5 * height, 0.6 * box.width / len(numbers))
    for team, number in enumerate(numbers):
        canvas.text(
            number, (box.x + pitch * team, y), min(height, pitch / 2.5), Palette.seat(team), "left"
        )
    canvas.text(note, (box.x + box.width, y), 0.7 * height, Palette.DIM, "right")


def draw_bar(canvas: Canvas, box: Box, share: float) -> None:
    """Draw a bar of health."""
    canvas.box(box, Palette.LINE)
    canvas.box(box._replace(width=box.width * share), Palette.TEXT)


def text_map(
    heading: str, marks: Iterable[tuple[float, float, str]], width: float, height: float
) -> str:
    """Return letters at (x, y) on a field of this size, as up to 48 columns and 24 rows of text."""
    columns, lines = min(round(width), 48), min(round(height), 24)
    rows = [["."] * columns for _ in range(lines)]
    for x, y, letter in marks:
        rows[min(int(y / height * lines), lines - 1)][
            min(int(x / width * columns), columns - 1)
        ] = letter
    return "\n".join([heading, *map("".join, rows)])


def arrow_of(keys: Set[str]) -> tuple[int, int]:
    """Return the way that held arrow keys or WASD point: right and down, each -1, 0 or 1."""
    left, right, up, down = (
        int(arrow in keys or letter in keys)
        for arrow, letter in (("left", "a"), ("right", "d"), ("up", "w"), ("down", "s"))
    )
    return right - left, down - up


RANKS = "JQK"


class Hand(NamedTuple):
    """Everything on a poker table, whether it is face up or not."""

    ranks: tuple[int, int]
    stakes: tuple[int, int]
    actions: tuple[list[str], list[str]]  # each seat's actions
    showdown: bool
    board: tuple[int | None, ...] = ()  # public cards; None until dealt


class PokerTable(View):
    """The view of a two-seat poker game. A seat sees the other's card only at a showdown."""

    size = (10, 7.4)

    @abstractmethod
    def hand(self, scene: Scene) -> Hand:
        """Return what is on the table in this scene."""

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        hand = self.hand(scene)
        canvas.box(Box(0, 0, *self.size), Palette.BOARD, radius=1.2)
        for seat, rank in enumerate(_known_ranks(hand, scene)):
            y = 5.9 if seat == (scene.viewer or 0) else 1.5
            _card(canvas, (5, y), rank, Palette.seat(seat))
            for line, word in enumerate(actions := hand.actions[seat][-4:]):
                colour = Palette.TEXT if line == len(actions) - 1 else Palette.DIM
                canvas.text(
                    word, (3.8, y + 0.45 * (line - (len(actions) - 1) / 2)), 0.34, colour, "right"
                )
            for chip in range(hand.stakes[seat]):
                centre = (
                    6.5 + 0.52 * (chip % 5),
                    y + 0.52 * (chip // 5 - (hand.stakes[seat] - 1) // 5 / 2),
                )
                canvas.circle(centre, 0.22, Palette.seat(seat))
                canvas.circle(centre, 0.14, Palette.BOARD, width=0.03)
        for rank in hand.board:
            _card(canvas, (5, 3.7), rank, Palette.LINE)
        canvas.text(
            f"Pot {sum(hand.stakes)}", (6.3, 3.7) if hand.board else (4.4, 3.7), 0.45, align="left"
        )

    def ending(self, scene: Scene) -> str:
        return "showdown" if self.hand(scene).showdown else "fold"

    def text(self, scene: Scene) -> str:
        hand = self.hand(scene)
        lines = [
            f"seat {seat}: [{_letter(rank)}] stake {hand.stakes[seat]}  "
            + " ".join(hand.actions[seat])
            for seat, rank in enumerate(_known_ranks(hand, scene))
        ]
        return "\n".join(
            [*map(str.rstrip, lines), *(f"board:  [{_letter(r)}]" for r in hand.board)]
        )


def _known_ranks(hand: Hand, scene: Scene) -> list[int | None]:
    shown = range(2) if hand.showdown or scene.viewer is None else (scene.viewer,)
    return [rank if seat in shown else None for seat, rank in enumerate(hand.ranks)]


def _letter(rank: int | None) -> str:
    return "?" if rank is None else RANKS[rank]


def _card(
    canvas: Canvas, centre: tuple[float, float], rank: int | None, edge: tuple[int, int, int]
) -> None:
    box = Box(centre[0] - 0.7, centre[1] - 0.95, 1.4, 1.9)
    canvas.box(box, edge, radius=0.18)
    canvas.box(box.shrunk(0.07), Palette.PANEL if rank is None else Palette.TEXT, radius=0.12)
    canvas.text(_letter(rank), centre, 0.95, Palette.LINE if rank is None else Palette.GROUND)
