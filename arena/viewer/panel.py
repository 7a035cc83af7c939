"""The side panel: the players, what they think, and a league's table."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from arena.contracts.game import AnyGame
from arena.contracts.view import Box, Canvas, Colour, Palette
from arena.formats.replay import MoveAnnotation
from arena.viewer.playlists import GameFrames
from arena.viewer.views import action_name

GAP, PAD, ROW, MOST_CARDS = 12, 14, 21, 8


def draw_table(
    canvas: Canvas, area: Box, heading: str, rows: list[tuple[str, str]], playing: Sequence[str]
) -> Box:
    """At the top of the area. Returns what is left of it."""
    card = area._replace(height=44 + ROW * len(rows))
    canvas.box(card, Palette.PANEL, 10)
    left, right = card.x + PAD, card.x + card.width - PAD
    canvas.text(heading, (left, card.y + 20), 14, Palette.DIM, "left", right - left)
    for place, (name, figure) in enumerate(rows):
        colour = Palette.seat(playing.index(name)) if name in playing else Palette.TEXT
        canvas.text(name, (left, card.y + 45 + ROW * place), 14, colour, "left", right - left - 70)
        canvas.text(figure, (right, card.y + 45 + ROW * place), 14, colour, "right")
    return Box(area.x, card.y + card.height + GAP, area.width, area.height - card.height - GAP)


def draw_players(
    canvas: Canvas,
    area: Box,
    game: AnyGame,
    reels: Sequence[GameFrames],
    step: int,
    points: Mapping[str, float],
) -> None:
    """A card for each team and, for a single game, a chart of their values."""
    reel, spec, single = reels[0], game.spec, len(reels) == 1
    frame = reel.frames[min(step, len(reel.frames) - 1)]
    seats = spec.seat_of_team[:MOST_CARDS]
    # An opponent's hopes would give its cards away.
    muted = frame.scene.viewer is not None and spec.hidden_information and frame.scores is None
    thoughts = [each for each in reel.thoughts if each.step < step and single and not muted]
    chart = min(190.0, area.height * 0.3) * single
    height = (area.height - chart + GAP * (not single)) / len(seats) - GAP if single else 62
    for place, seat in enumerate(seats):
        card = Box(area.x, area.y + place * (height + GAP), area.width, height)
        name = reel.players[seat]
        canvas.box(card, Palette.PANEL, 10)
        colour = Palette.seat(place) if single else Palette.DIM
        canvas.circle((card.x + PAD + 7, card.y + 22), 7, colour)
        canvas.text(
            name, (card.x + PAD + 22, card.y + 22), 17, Palette.TEXT, "left", card.width - 110
        )
        canvas.text(
            f"{points.get(name, 0):g}",
            (card.x + card.width - PAD, card.y + 22),
            20,
            Palette.TEXT,
            "right",
        )
        facts = [f"{reel.ratings[name]:.0f} Elo"] if name in reel.ratings else []
        facts += [spec.role_of_seat[seat]] * (len(spec.roles) > 1)
        facts += [f"return {frame.returns[seat]:+.4g}"] * (single and bool(frame.returns[seat]))
        if height > 55:
            canvas.text(
                "   ".join(facts), (card.x + PAD + 22, card.y + 44), 13, Palette.DIM, "left"
            )
        own = [each for each in thoughts if each.seat == seat]
        if own and height > 105:
            played = reel.frames[own[-1].step + 1].scene.last.get(seat)
            bars = Box(card.x + PAD, card.y + 58, card.width - 2 * PAD, height - 66)
            _draw_odds(canvas, bars, game, own[-1], played, seat)
    if single:
        box = Box(area.x, area.y + area.height - chart, area.width, chart)
        _draw_values(
            canvas, box, game, [each for each in thoughts if each.seat in seats], step, muted
        )


def _draw_odds(
    canvas: Canvas, area: Box, game: AnyGame, thought: MoveAnnotation, played: int | None, seat: int
) -> None:
    """Columns for its last move's likeliest actions. The one that it played is bright."""
    pitch, floor = area.width / max(len(thought.likeliest), 3), area.y + area.height - 18
    for place, (action, odds) in enumerate(thought.likeliest):
        x, tall = area.x + pitch * place, max(2.0, min(odds, 1) * (area.height - 36))
        bright: Colour = Palette.TEXT if action == played else Palette.DIM
        canvas.box(
            Box(x + 5, floor - tall, pitch - 10, tall),
            Palette.seat(game.spec.team_of_seat[seat], 1 if action == played else 0.4),
            3,
        )
        canvas.text(f"{odds:.0%}", (x + pitch / 2, floor - tall - 9), 11, bright)
        canvas.text(
            action_name(game, seat, action), (x + pitch / 2, floor + 11), 12, bright, width=pitch
        )


def _draw_values(
    canvas: Canvas, card: Box, game: AnyGame, thoughts: list[MoveAnnotation], step: int, muted: bool
) -> None:
    canvas.box(card, Palette.PANEL, 10)
    heading = "Thoughts are hidden until the end" if muted else "What each expects to score"
    canvas.text(heading, (card.x + PAD, card.y + 19), 13, Palette.DIM, "left")
    plot = Box(card.x + 46, card.y + 42, card.width - 46 - PAD, card.height - 58)
    worst, best = game.spec.score_range
    for share in (0, 0.5, 1):
        y = plot.y + plot.height * (1 - share)
        canvas.box(Box(plot.x, y, plot.width, 1.2), Palette.BOARD)
        canvas.text(
            f"{worst + share * (best - worst):g}", (plot.x - 8, y), 11, Palette.DIM, "right"
        )
    across = plot.width / max(step, min(game.spec.step_limit, 20))
    for seat in {each.seat for each in thoughts}:
        line = [
            (
                plot.x + across * each.step,
                plot.y + plot.height * min(max((best - each.value) / (best - worst), 0), 1),
            )
            for each in thoughts
            if each.seat == seat and each.value is not None and each.value == each.value
        ]
        line = line[:: -max(1, len(line) // 60)]  # newest first, and few enough to draw at once
        colour = Palette.seat(game.spec.team_of_seat[seat])
        for start, end in pairwise(line):
            canvas.line(start, end, colour, 2.2)
        for point in line[:1]:
            canvas.circle(point, 4, colour)
