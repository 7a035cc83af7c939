"""Black and white stones, which the board games' views share."""

from arena import Canvas, Palette

BLACK, WHITE = (24, 26, 32), (238, 238, 232)
LETTERS = {None: ".", 0: "X", 1: "O"}


def draw_stone(
    canvas: Canvas, centre: tuple[float, float], radius: float, seat: int, *, last: bool = False
) -> None:
    """The one that was played last bears its seat's colour."""
    canvas.circle(centre, radius, (70, 72, 80))
    canvas.circle(centre, 0.94 * radius, (BLACK, WHITE)[seat])
    if last:
        canvas.circle(centre, 0.3 * radius, Palette.seat(seat))


def draw_count(
    canvas: Canvas, at: tuple[float, float], height: float, seat: int, text: str
) -> None:
    """A seat's stone, ringed with its colour, and some words beside it."""
    canvas.circle(at, 0.75 * height, Palette.seat(seat))
    draw_stone(canvas, at, 0.6 * height, seat)
    canvas.text(text, (at[0] + 1.2 * height, at[1]), height, align="left")
