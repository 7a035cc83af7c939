"""The layout of one picture: the board or a grid of boards, the timeline and the side panel.

It draws on any surface, so the window and recordings share it. Lengths are in units that equal
pixels when the window has its first size.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from arena.contracts.game import AnyGame
from arena.contracts.spec import Continuous
from arena.contracts.view import Box, Canvas, Palette, Point, Scene, View
from arena.formats.replay import MoveAnnotation
from arena.viewer.camera import Camera
from arena.viewer.canvas import SurfaceCanvas, pygame
from arena.viewer.playlists import GameFrames, Leaderboard
from arena.viewer.text import headline, hides_secrets, last_move, status_line
from arena.viewer.views import action_name, is_real_time

WINDOW_SIZE = 1040, 680
MARGIN, PANEL_WIDTH = 20, 330
CARD_GAP, CARD_PADDING, CARD_RADIUS, ROW_HEIGHT = 12, 14, 10, 21
MAX_BUTTONS, MAX_CARDS = 12, 8


@dataclass(kw_only=True)
class ScreenState:
    """Everything that one picture shows."""

    games: Sequence[GameFrames] = ()  # more than one make a grid
    step: int = 0
    points: Mapping[str, float] = field(default_factory=dict)  # by player, over the games so far
    leaderboard: Leaderboard | None = None
    choices: tuple[int, ...] = ()  # this and the next two are as in `Scene`
    pointed: int | None = None
    picked: tuple[Box, ...] = ()
    camera: Camera = field(default_factory=Camera)
    notice: str = ""  # above the board
    key_help: str = ""  # on the bottom line


class Screen:
    """Draws a `ScreenState`, and afterwards says what a click at any pixel of it means."""

    def __init__(self, game: AnyGame, view: View) -> None:
        self._game, self._view = game, view
        # For each legal action: a canvas, the boxes on it to click in turn, and the action.
        self._targets: list[tuple[SurfaceCanvas, tuple[Box, ...], int]] = []
        self._picked: tuple[Box, ...] = ()
        self._timeline: tuple[SurfaceCanvas, Box] | None = None
        self._board: SurfaceCanvas | None = None

    def draw(self, surface: pygame.Surface, state: ScreenState) -> None:
        """Draw the whole picture, scaled to fill the surface whatever its shape."""
        scale = max(0.05, min(surface.width / WINDOW_SIZE[0], surface.height / WINDOW_SIZE[1]))
        canvas = SurfaceCanvas(surface, scale=scale)
        width, height = surface.width / scale, surface.height / scale
        surface.fill(Palette.GROUND)
        self._targets, self._timeline = [], None
        bottom = height - MARGIN - 22 * bool(state.key_help)
        side = Box(width - PANEL_WIDTH - MARGIN, MARGIN, PANEL_WIDTH, bottom - MARGIN)
        main = Box(MARGIN, 70, side.x - 2 * MARGIN, bottom - 70)
        dim, half = partial(canvas.text, colour=Palette.DIM), main.width / 2
        dim(state.key_help, (MARGIN, height - 20), 13, align="left", width=width - 2 * MARGIN)
        canvas.text(self._game.spec.name, (MARGIN, 38), 22, align="left", width=half)
        dim(state.notice, (main.x + main.width, 39), 15, align="right", width=half)
        if not state.games:
            return
        if len(state.games) == 1:
            self._draw_game(canvas, main, state)
        else:
            self._draw_grid(canvas, main, state)
        if state.leaderboard:
            side = _draw_leaderboard(canvas, side, state.leaderboard, state.games[0].players)
        _draw_players(canvas, side, self._game, state)

    def action_at(self, pixel: Point) -> int | None:
        """Return the action that a click at this pixel would complete, if any."""
        picked = self.picked_after(pixel)
        return next((action for _, path, action in self._targets if path == picked), None)

    def picked_after(self, pixel: Point) -> tuple[Box, ...]:
        """Return the boxes picked so far, after a click at this pixel.

        A click that does not continue the current move starts a new one.
        """
        for prefix in (self._picked, ()):
            for canvas, path, _ in self._targets:
                remaining = path[len(prefix) :] if path[: len(prefix)] == prefix else ()
                if remaining and remaining[0].holds(canvas.to_units(pixel)):
                    return *prefix, remaining[0]
        return ()

    def point_at(self, pixel: Point) -> Point | None:
        """Return a pixel in the view's own units, once a game has been drawn."""
        return self._board.to_units(pixel) if self._board else None

    def timeline_fraction(self, pixel: Point) -> float | None:
        """Return how far along the timeline a pixel is, from 0 to 1, or None if it is off it."""
        if not self._timeline:
            return None
        canvas, box = self._timeline
        point = canvas.to_units(pixel)
        if not box.shrunk(-10).holds(point):
            return None
        return min(max((point[0] - box.x) / box.width, 0), 1)

    def _draw_game(self, canvas: SurfaceCanvas, area: Box, state: ScreenState) -> None:
        """Draw a single game: its board, any buttons, the captions and the timeline."""
        game, view, shown = self._game, self._view, state.games[0]
        frame, bottom = shown.frame_at(state.step), area.y + area.height
        scene = replace(
            frame.scene, choices=state.choices, pointed=state.pointed, picked=state.picked
        )
        targets, real_time = view.targets(scene), is_real_time(game, view)
        pushed = not (real_time or isinstance(game.spec.actions, Continuous))
        has_buttons = scene.viewer is not None and pushed and type(view).targets is View.targets
        board = canvas.within(area._replace(height=area.height - 58 - 54 * has_buttons), view.size)
        if state.camera.zoom > 1:
            board = self._draw_zoomed(board, scene, state.camera.aimed(view, scene))
        else:
            view.draw(board, scene)
        self._board = board
        paths = {a: (to,) if isinstance(to, Box) else tuple(to) for a, to in targets.items()}
        self._targets = [
            (board, paths[action], action) for action in scene.choices if action in paths
        ]
        self._picked = state.picked
        buttons = [action for action in scene.choices if action not in targets and pushed]
        self._draw_buttons(canvas, Box(area.x, bottom - 100, area.width, 42), buttons, scene)

        over, right = frame.scores is not None, area.x + area.width
        canvas.text(
            "" if real_time else last_move(game, shown, frame),
            at=(area.x, bottom - 32),
            height=15,
            colour=Palette.DIM,
            align="left",
            width=area.width * 0.55,
        )
        status = "Your move" if scene.choices else headline(game, shown, frame)
        canvas.text(
            status if over or not real_time else "",
            at=(right, bottom - (43 if frame.ending else 32)),
            height=21 if over else 15,
            align="right",
            width=area.width * 0.44,
        )
        canvas.text(frame.ending, (right, bottom - 21), 15, align="right", width=area.width * 0.44)

        timeline = Box(area.x, bottom - 6, area.width, 6)
        canvas.box(timeline, Palette.PANEL, radius=3)
        if state.step:
            fraction = min(1, state.step / max(len(shown.frames) - 1, 1))
            canvas.box(timeline._replace(width=timeline.width * fraction), Palette.LINE, radius=3)
        self._timeline = canvas, timeline

    def _draw_zoomed(self, board: SurfaceCanvas, scene: Scene, camera: Camera) -> SurfaceCanvas:
        """Draw what the camera sees, with a ring round the seat that it follows."""
        view, zoom = self._view, camera.zoom
        near = board.zoomed(view.size, camera.centre or (0, 0), zoom)
        with board.clipped(Box(0, 0, *view.size)):
            view.draw(near, scene)
            if camera.following is not None and (spot := view.locate(scene, camera.following)):
                radius = 0.04 * max(view.size) / zoom
                near.circle(spot, radius, Palette.TEXT, width=radius / 10)
        return near

    def _draw_buttons(
        self, canvas: SurfaceCanvas, area: Box, actions: list[int], scene: Scene
    ) -> None:
        """Draw a button for each action or, if there are many, the page with the cursor on it."""
        pointed, seat = scene.pointed, scene.viewer or 0
        page = actions.index(pointed) // MAX_BUTTONS if pointed in actions else 0
        visible = actions[page * MAX_BUTTONS :][:MAX_BUTTONS]
        pitch = min(170, area.width / max(len(visible), 1))
        key_of = {action: key for key, action in self._view.keys.items()}
        for index, action in enumerate(visible):
            left = area.centre[0] + pitch * (index - len(visible) / 2) + 3
            box = Box(left, area.y, pitch - 6, area.height)
            canvas.box(box, Palette.LINE if action == pointed else Palette.BOARD, radius=8)
            hint = f"  [{key_of[action].upper()}]" if action in key_of else ""
            label = action_name(self._game, seat, action) + hint
            canvas.text(label, box.centre, 16, width=box.width - 6)
            self._targets.append((canvas, (box,), action))

    def _draw_grid(self, canvas: SurfaceCanvas, area: Box, state: ScreenState) -> None:
        """Draw several games, each with its players or its result under it."""
        game, view = self._game, self._view
        columns = math.ceil(math.sqrt(len(state.games)))
        width, height = area.width / columns, area.height / math.ceil(len(state.games) / columns)
        text_height = min(14, height / 9)
        board_height = min(height - 2.2 * text_height, (width - 8) * view.size[1] / view.size[0])
        for slot, shown in enumerate(state.games):
            row, column = divmod(slot, columns)
            cell = Box(area.x + column * width, area.y + row * height, width, height)
            frame = shown.frame_at(state.step)
            board = canvas.within(Box(cell.x + 4, cell.y, width - 8, board_height), view.size)
            view.draw(board, frame.scene)
            over = frame.scores is not None
            sides = " v ".join(shown.players[seat] for seat in game.spec.seat_of_team)
            canvas.text(
                status_line(game, shown, frame) if over else sides,
                at=(cell.centre[0], cell.y + board_height + 0.8 * text_height),
                height=text_height,
                colour=Palette.TEXT if over else Palette.DIM,
                width=width - 6,
            )


# The side panel


def _draw_leaderboard(
    canvas: Canvas, area: Box, leaderboard: Leaderboard, playing: Sequence[str]
) -> Box:
    """Draw a league's leaderboard at the top of the area, and return the area left under it."""
    heading, rows = leaderboard
    card = area._replace(height=44 + ROW_HEIGHT * len(rows))
    canvas.box(card, Palette.PANEL, CARD_RADIUS)
    left, right = card.x + CARD_PADDING, card.x + card.width - CARD_PADDING
    canvas.text(heading, (left, card.y + 20), 14, Palette.DIM, align="left", width=right - left)
    for index, (name, rating) in enumerate(rows):
        colour = Palette.seat(playing.index(name)) if name in playing else Palette.TEXT
        y = card.y + 45 + ROW_HEIGHT * index
        canvas.text(name, (left, y), 14, colour, align="left", width=right - left - 70)
        canvas.text(rating, (right, y), 14, colour, align="right")
    return area._replace(
        y=card.y + card.height + CARD_GAP, height=area.height - card.height - CARD_GAP
    )


def _draw_players(canvas: Canvas, area: Box, game: AnyGame, state: ScreenState) -> None:
    """Draw a card for each team and, for a single game, a chart of their value estimates."""
    shown, spec, single = state.games[0], game.spec, len(state.games) == 1
    frame, seats = shown.frame_at(state.step), spec.seat_of_team[:MAX_CARDS]
    # An opponent's probabilities and values would give its cards away.
    hidden = hides_secrets(game, frame)
    annotations = [a for a in shown.annotations if a.step < state.step and single and not hidden]
    chart_height = min(190.0, area.height * 0.3)
    height = (area.height - chart_height) / len(seats) - CARD_GAP if single else 62
    for team, seat in enumerate(seats):
        card = Box(area.x, area.y + team * (height + CARD_GAP), area.width, height)
        name, left, title_y = shown.players[seat], card.x + CARD_PADDING, card.y + 22
        canvas.box(card, Palette.PANEL, CARD_RADIUS)
        canvas.circle((left + 7, title_y), 7, Palette.seat(team) if single else Palette.DIM)
        canvas.text(name, (left + 22, title_y), 17, align="left", width=card.width - 110)
        points = f"{state.points.get(name, 0):g}"
        canvas.text(points, (card.x + card.width - CARD_PADDING, title_y), 20, align="right")
        details = [f"{shown.ratings[name]:.0f} Elo"] if name in shown.ratings else []
        details += [spec.role_of_seat[seat]] * (len(spec.roles) > 1)
        details += [f"return {frame.returns[seat]:+.4g}"] * (single and bool(frame.returns[seat]))
        if height > 55:
            canvas.text("   ".join(details), (left + 22, card.y + 44), 13, Palette.DIM, "left")
        own = [each for each in annotations if each.seat == seat]
        if own and height > 105:
            played = shown.frames[own[-1].step + 1].scene.last.get(seat)
            bars = Box(left, card.y + 58, card.width - 2 * CARD_PADDING, height - 66)
            _draw_probs(canvas, bars, game, own[-1], played)
    if single:
        chart = area._replace(y=area.y + area.height - chart_height, height=chart_height)
        charted = [each for each in annotations if each.seat in seats]
        _draw_values(canvas, chart, game, charted, step=state.step, hidden=hidden)


def _draw_probs(
    canvas: Canvas, area: Box, game: AnyGame, move: MoveAnnotation, played: int | None
) -> None:
    """Draw a bar for each of a move's likeliest actions. The one that was played is bright."""
    pitch, baseline = area.width / max(len(move.likeliest), 3), area.y + area.height - 18
    for index, (action, prob) in enumerate(move.likeliest):
        x, height = area.x + pitch * index, max(2.0, min(prob, 1) * (area.height - 36))
        fill = Palette.seat(game.spec.team_of_seat[move.seat], 1 if action == played else 0.4)
        canvas.box(Box(x + 5, baseline - height, pitch - 10, height), fill, radius=3)
        colour, middle = Palette.TEXT if action == played else Palette.DIM, x + pitch / 2
        canvas.text(f"{prob:.0%}", (middle, baseline - height - 9), 11, colour)
        name = action_name(game, move.seat, action)
        canvas.text(name, (middle, baseline + 11), 12, colour, width=pitch)


def _draw_values(
    canvas: Canvas,
    card: Box,
    game: AnyGame,
    annotations: list[MoveAnnotation],
    *,
    step: int,
    hidden: bool,
) -> None:
    """Draw a line for each seat's value estimates up to `step`."""
    canvas.box(card, Palette.PANEL, CARD_RADIUS)
    heading = "Estimates are hidden until the end" if hidden else "What each expects to score"
    canvas.text(heading, (card.x + CARD_PADDING, card.y + 19), 13, Palette.DIM, align="left")
    plot = Box(card.x + 46, card.y + 42, card.width - 46 - CARD_PADDING, card.height - 58)
    worst, best = game.spec.score_range
    for fraction in (0, 0.5, 1):
        y = plot.y + plot.height * (1 - fraction)
        canvas.box(Box(plot.x, y, plot.width, 1.2), Palette.BOARD)
        tick = f"{worst + fraction * (best - worst):g}"
        canvas.text(tick, (plot.x - 8, y), 11, Palette.DIM, align="right")
    step_width = plot.width / max(step, min(game.spec.step_limit, 20))
    for seat in {each.seat for each in annotations}:
        line = [
            (
                plot.x + step_width * each.step,
                plot.y + plot.height * min(max((best - each.value) / (best - worst), 0), 1),
            )
            for each in annotations
            if each.seat == seat and each.value is not None and not math.isnan(each.value)
        ]
        line = line[:: -max(1, len(line) // 60)]  # newest first, and few enough to draw quickly
        colour = Palette.seat(game.spec.team_of_seat[seat])
        for start, end in pairwise(line):
            canvas.line(start, end, colour, width=2.2)
        for point in line[:1]:
            canvas.circle(point, 4, colour)
