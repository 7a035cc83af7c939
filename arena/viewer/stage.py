"""The shell that every game is shown in. It draws on any surface, so recordings use it too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from arena.contracts.game import AnyGame
from arena.contracts.view import Box, Palette, Point, Scene, View
from arena.viewer import captions
from arena.viewer.canvas import SurfaceCanvas, pygame
from arena.viewer.panel import draw_players, draw_table
from arena.viewer.playlists import GameFrames
from arena.viewer.views import action_name

SIZE = 1040, 680  # the window at a scale of 1
MARGIN, PANEL, MOST_BUTTONS = 20, 330, 12


@dataclass(kw_only=True)
class Moment:
    """All that one picture shows."""

    reels: Sequence[GameFrames] = ()
    step: int = 0
    points: Mapping[str, float] = field(default_factory=dict)
    table: tuple[str, list[tuple[str, str]]] | None = None
    choices: tuple[int, ...] = ()  # while a person is asked
    pointed: int | None = None
    picked: tuple[Box, ...] = ()
    notice: str = ""
    keys: str = ""


class Stage:
    """After `draw`, it knows what a click at any pixel means."""

    def __init__(self, game: AnyGame, view: View) -> None:
        self._game, self._view = game, view
        self._targets: list[tuple[SurfaceCanvas, tuple[Box, ...], int]] = []
        self._picked: tuple[Box, ...] = ()
        self._timeline: tuple[SurfaceCanvas, Box] | None = None

    def draw(self, surface: pygame.Surface, moment: Moment) -> None:
        """Fill the surface, whatever its shape."""
        scale = max(0.05, min(surface.width / SIZE[0], surface.height / SIZE[1]))
        canvas = SurfaceCanvas(surface, scale=scale)
        width = surface.width / scale
        height = surface.height / scale
        surface.fill(Palette.GROUND)
        self._targets, self._timeline = [], None
        bottom = height - MARGIN - 22 * bool(moment.keys)
        side = Box(width - PANEL - MARGIN, MARGIN, PANEL, bottom - MARGIN)
        main = Box(MARGIN, 70, side.x - 2 * MARGIN, bottom - 70)
        canvas.text(moment.keys, (MARGIN, height - 20), 13, Palette.DIM, "left", width - 2 * MARGIN)
        canvas.text(self._game.spec.name, (MARGIN, 38), 22, Palette.TEXT, "left", main.width / 2)
        canvas.text(
            moment.notice, (main.x + main.width, 39), 15, Palette.DIM, "right", main.width / 2
        )
        if not moment.reels:
            return
        if len(moment.reels) == 1:
            self._draw_game(canvas, main, moment)
        else:
            self._draw_grid(canvas, main, moment)
        if moment.table:
            side = draw_table(canvas, side, *moment.table, moment.reels[0].players)
        draw_players(canvas, side, self._game, moment.reels, moment.step, moment.points)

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

    def _draw_game(self, canvas: SurfaceCanvas, area: Box, moment: Moment) -> None:
        game, reel = self._game, moment.reels[0]
        frame = reel.frames[min(moment.step, len(reel.frames) - 1)]
        scene = replace(
            frame.scene, choices=moment.choices, pointed=moment.pointed, picked=moment.picked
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
        self._picked = moment.picked
        placeless = [action for action in scene.choices if action not in targets and not timed]
        self._draw_buttons(
            canvas,
            Box(area.x, area.y + area.height - 100, area.width, 42),
            placeless,
            scene,
        )

        y, over = area.y + area.height - 32, frame.scores is not None
        canvas.text(
            "" if timed else captions.last_move(game, reel, frame),
            (area.x, y),
            15,
            Palette.DIM,
            "left",
            area.width * 0.55,
        )
        verdict = "Your move" if scene.choices else captions.verdict(game, reel, frame)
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
        if moment.step:
            share = min(1, moment.step / max(len(reel.frames) - 1, 1))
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

    def _draw_grid(self, canvas: SurfaceCanvas, area: Box, moment: Moment) -> None:
        columns = math.ceil(math.sqrt(len(moment.reels)))
        width, height = area.width / columns, area.height / math.ceil(len(moment.reels) / columns)
        for place, reel in enumerate(moment.reels):
            cell = Box(
                area.x + place % columns * width, area.y + place // columns * height, width, height
            )
            frame = reel.frames[min(moment.step, len(reel.frames) - 1)]
            size = min(14, height / 9)
            tall = min(height - 2.2 * size, (width - 8) * self._view.size[1] / self._view.size[0])
            self._view.draw(
                canvas.within(Box(cell.x + 4, cell.y, width - 8, tall), self._view.size),
                frame.scene,
            )
            over = frame.scores is not None
            sides = " v ".join(reel.players[seat] for seat in self._game.spec.seat_of_team)
            words = captions.verdict(self._game, reel, frame) if over else sides
            at = cell.centre[0], cell.y + tall + 0.8 * size
            canvas.text(words, at, size, Palette.TEXT if over else Palette.DIM, width=width - 6)
