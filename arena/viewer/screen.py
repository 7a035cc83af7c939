"""The shell that every game is shown in. It draws on any surface, so recordings use it too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from arena.contracts.game import AnyGame
from arena.contracts.view import Box, Canvas, Colour, Palette, Point, Scene, View
from arena.formats.replay import MoveAnnotation
from arena.viewer.canvas import SurfaceCanvas, pygame
from arena.viewer.playlists import GameFrames
from arena.viewer.text import last_move, status_line
from arena.viewer.views import action_name

SIZE = 1040, 680  # the window at a scale of 1
MARGIN, PANEL, MOST_BUTTONS = 20, 330, 12


@dataclass(kw_only=True)
class ScreenState:
    """All that one picture shows."""

    games: Sequence[GameFrames] = ()
    step: int = 0
    points: Mapping[str, float] = field(default_factory=dict)
    table: tuple[str, list[tuple[str, str]]] | None = None
    choices: tuple[int, ...] = ()  # while a person is asked
    pointed: int | None = None
    picked: tuple[Box, ...] = ()
    notice: str = ""
    keys: str = ""


class Screen:
    """After `draw`, it knows what a click at any pixel means."""

    def __init__(self, game: AnyGame, view: View) -> None:
        self._game, self._view = game, view
        self._targets: list[tuple[SurfaceCanvas, tuple[Box, ...], int]] = []
        self._picked: tuple[Box, ...] = ()
        self._timeline: tuple[SurfaceCanvas, Box] | None = None

    def draw(self, surface: pygame.Surface, state: ScreenState) -> None:
        """Fill the surface, whatever its shape."""
        scale = max(0.05, min(surface.width / SIZE[0], surface.height / SIZE[1]))
        canvas = SurfaceCanvas(surface, scale=scale)
        width = surface.width / scale
        height = surface.height / scale
        surface.fill(Palette.GROUND)
        self._targets, self._timeline = [], None
        bottom = height - MARGIN - 22 * bool(state.keys)
        side = Box(width - PANEL - MARGIN, MARGIN, PANEL, bottom - MARGIN)
        main = Box(MARGIN, 70, side.x - 2 * MARGIN, bottom - 70)
        canvas.text(state.keys, (MARGIN, height - 20), 13, Palette.DIM, "left", width - 2 * MARGIN)
        canvas.text(self._game.spec.name, (MARGIN, 38), 22, Palette.TEXT, "left", main.width / 2)
        canvas.text(
            state.notice, (main.x + main.width, 39), 15, Palette.DIM, "right", main.width / 2
        )
        if not state.games:
            return
        if len(state.games) == 1:
            self._draw_game(canvas, main, state)
        else:
            self._draw_grid(canvas, main, state)
        if state.table:
            side = draw_table(canvas, side, *state.table, state.games[0].players)
        draw_players(canvas, side, self._game, state.games, state.step, state.points)

    def action_at(self, pixel: Point) -> int | None:
        """The choice that a click there would complete."""
        picked = self.picked_after(pixel)
        return next((action for _, path, action in self._targets if path == picked), None)

    def picked_after(self, pixel: Point) -> tuple[Box, ...]:
        """The clicks of a choice once one is made there. A stray click starts again."""
        for begun in (self._picked, ()):
            for canvas, path, _ in self._targets:
                ahead = path[len(begun) :] if path[: len(begun)] == begun else ()
                if ahead and ahead[0].holds(canvas.units(pixel)):
                    return *begun, ahead[0]
        return ()

    def share_at(self, pixel: Point) -> float | None:
        """How far along the timeline that is, from 0 to 1, if it is on it."""
        if not self._timeline:
            return None
        canvas, box = self._timeline
        point = canvas.units(pixel)
        return (
            min(max((point[0] - box.x) / box.width, 0), 1) if box.shrunk(-10).holds(point) else None
        )

    def _draw_game(self, canvas: SurfaceCanvas, area: Box, state: ScreenState) -> None:
        game, shown = self._game, state.games[0]
        frame = shown.frames[min(state.step, len(shown.frames) - 1)]
        scene = replace(
            frame.scene, choices=state.choices, pointed=state.pointed, picked=state.picked
        )
        targets, timed = self._view.targets(scene), self._view.pace is not None
        buttoned = (
            scene.viewer is not None and not timed and type(self._view).targets is View.targets
        )
        board = canvas.within(
            area._replace(height=area.height - 58 - 54 * buttoned), self._view.size
        )
        self._view.draw(board, scene)
        paths = {a: (to,) if isinstance(to, Box) else tuple(to) for a, to in targets.items()}
        self._targets = [
            (board, paths[action], action) for action in scene.choices if action in paths
        ]
        self._picked = state.picked
        placeless = [action for action in scene.choices if action not in targets and not timed]
        self._draw_buttons(
            canvas,
            Box(area.x, area.y + area.height - 100, area.width, 42),
            placeless,
            scene,
        )

        y, over = area.y + area.height - 32, frame.scores is not None
        canvas.text(
            "" if timed else last_move(game, shown, frame),
            (area.x, y),
            15,
            Palette.DIM,
            "left",
            area.width * 0.55,
        )
        verdict = "Your move" if scene.choices else status_line(game, shown, frame)
        canvas.text(
            verdict if over or not timed else "",
            (area.x + area.width, y),
            21 if over else 15,
            Palette.TEXT,
            "right",
            area.width * 0.44,
        )
        line = Box(area.x, area.y + area.height - 6, area.width, 6)
        canvas.box(line, Palette.PANEL, 3)
        if state.step:
            share = min(1, state.step / max(len(shown.frames) - 1, 1))
            canvas.box(line._replace(width=line.width * share), Palette.LINE, 3)
        self._timeline = canvas, line

    def _draw_buttons(
        self, canvas: SurfaceCanvas, area: Box, actions: list[int], scene: Scene
    ) -> None:
        """Of very many, those around the keyboard's cursor."""
        pointed, seat = scene.pointed, scene.viewer or 0
        page = actions.index(pointed) // MOST_BUTTONS if pointed in actions else 0
        shown = actions[page * MOST_BUTTONS :][:MOST_BUTTONS]
        pitch = min(170, area.width / max(len(shown), 1))
        keys = {a: k for k, a in self._view.keys.items()}
        for place, action in enumerate(shown):
            box = Box(
                area.centre[0] + pitch * (place - len(shown) / 2) + 3,
                area.y,
                pitch - 6,
                area.height,
            )
            canvas.box(box, Palette.LINE if action == pointed else Palette.BOARD, 8)
            hint = f"  [{keys[action].upper()}]" if action in keys else ""
            canvas.text(
                action_name(self._game, seat, action) + hint, box.centre, 16, width=box.width - 6
            )
            self._targets.append((canvas, (box,), action))

    def _draw_grid(self, canvas: SurfaceCanvas, area: Box, state: ScreenState) -> None:
        columns = math.ceil(math.sqrt(len(state.games)))
        width, height = area.width / columns, area.height / math.ceil(len(state.games) / columns)
        for place, shown in enumerate(state.games):
            cell = Box(
                area.x + place % columns * width, area.y + place // columns * height, width, height
            )
            frame = shown.frames[min(state.step, len(shown.frames) - 1)]
            size = min(14, height / 9)
            tall = min(height - 2.2 * size, (width - 8) * self._view.size[1] / self._view.size[0])
            self._view.draw(
                canvas.within(Box(cell.x + 4, cell.y, width - 8, tall), self._view.size),
                frame.scene,
            )
            over = frame.scores is not None
            sides = " v ".join(shown.players[seat] for seat in self._game.spec.seat_of_team)
            words = status_line(self._game, shown, frame) if over else sides
            at = cell.centre[0], cell.y + tall + 0.8 * size
            canvas.text(words, at, size, Palette.TEXT if over else Palette.DIM, width=width - 6)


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
    games: Sequence[GameFrames],
    step: int,
    points: Mapping[str, float],
) -> None:
    """A card for each team and, for a single game, a chart of their values."""
    shown, spec, single = games[0], game.spec, len(games) == 1
    frame = shown.frames[min(step, len(shown.frames) - 1)]
    seats = spec.seat_of_team[:MOST_CARDS]
    # An opponent's hopes would give its cards away.
    muted = frame.scene.viewer is not None and spec.hidden_information and frame.scores is None
    annotations = [each for each in shown.annotations if each.step < step and single and not muted]
    chart = min(190.0, area.height * 0.3) * single
    height = (area.height - chart + GAP * (not single)) / len(seats) - GAP if single else 62
    for place, seat in enumerate(seats):
        card = Box(area.x, area.y + place * (height + GAP), area.width, height)
        name = shown.players[seat]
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
        facts = [f"{shown.ratings[name]:.0f} Elo"] if name in shown.ratings else []
        facts += [spec.role_of_seat[seat]] * (len(spec.roles) > 1)
        facts += [f"return {frame.returns[seat]:+.4g}"] * (single and bool(frame.returns[seat]))
        if height > 55:
            canvas.text(
                "   ".join(facts), (card.x + PAD + 22, card.y + 44), 13, Palette.DIM, "left"
            )
        own = [each for each in annotations if each.seat == seat]
        if own and height > 105:
            played = shown.frames[own[-1].step + 1].scene.last.get(seat)
            bars = Box(card.x + PAD, card.y + 58, card.width - 2 * PAD, height - 66)
            _draw_odds(canvas, bars, game, own[-1], played, seat)
    if single:
        box = Box(area.x, area.y + area.height - chart, area.width, chart)
        _draw_values(
            canvas, box, game, [each for each in annotations if each.seat in seats], step, muted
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
    canvas: Canvas,
    card: Box,
    game: AnyGame,
    annotations: list[MoveAnnotation],
    step: int,
    muted: bool,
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
    for seat in {each.seat for each in annotations}:
        line = [
            (
                plot.x + across * each.step,
                plot.y + plot.height * min(max((best - each.value) / (best - worst), 0), 1),
            )
            for each in annotations
            if each.seat == seat and each.value is not None and each.value == each.value
        ]
        line = line[:: -max(1, len(line) // 60)]  # newest first, and few enough to draw at once
        colour = Palette.seat(game.spec.team_of_seat[seat])
        for start, end in pairwise(line):
            canvas.line(start, end, colour, 2.2)
        for point in line[:1]:
            canvas.circle(point, 4, colour)
