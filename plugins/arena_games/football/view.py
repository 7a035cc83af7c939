"""The view of football."""

import math
from collections.abc import Set
from itertools import pairwise
from typing import Any, ClassVar

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.drawing import arrow_of
from arena_games.football.bot import towards
from arena_games.football.observations import IS_NEAREST
from arena_games.football.physics import NOBODY
from arena_games.football.rules import PASS, SHOOT, STEPS_A_SECOND, TACKLE

GRASS, CHALK, SHADE = ((40, 104, 70), (45, 113, 77)), (188, 214, 196), (28, 76, 52)
STRIPES = 10
BUTTONS = {"k": SHOOT, "j": PASS, "l": TACKLE, "space": TACKLE}


class Pitch(View):
    """Draws the pitch, with hollow keepers. A person steers the ringed player nearest the ball."""

    pace = STEPS_A_SECOND
    controls: ClassVar = "Arrows run    J pass    K shoot    L tackle"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._long, self._wide = game.tunables["half_length"], game.tunables["half_width"]
        self._unit = unit = self._long / 20  # of lettering and margins
        self.size = 2 * self._long + 4 * unit, 2 * self._wide + 6.5 * unit

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, unit, size = scene.state, self._unit, len(scene.state.players) // 2
        self._draw_pitch(canvas, state)
        radius, ball = 0.42 + 0.3 * unit, state.ball
        for seat, me in enumerate(state.players):
            centre = self._at(me.x, me.y)
            colour = Palette.seat(seat // size, 0.5 if me.stumble else 1)
            canvas.circle((centre[0] + 0.15, centre[1] + 0.2), radius, SHADE)
            if seat == _steered(scene):
                canvas.circle(centre, 1.5 * radius, Palette.TEXT, width=0.14 * unit)
            nose = self._at(me.x + radius * me.face_x, me.y + radius * me.face_y)
            canvas.circle(nose, 0.3 * radius, colour)
            canvas.circle(centre, radius, colour)
            keeper = seat % size == 0
            if keeper:
                canvas.circle(centre, 0.72 * radius, Palette.GROUND)
            canvas.text(
                str(seat % size + 1), centre, 1.1 * radius, colour if keeper else Palette.GROUND
            )
        centre = self._at(ball.x, ball.y)
        if ball.owner == NOBODY:
            canvas.line(self._at(ball.x - ball.vx, ball.y - ball.vy), centre, CHALK, 0.3 * radius)
        canvas.circle(centre, 0.56 * radius, Palette.GROUND)
        canvas.circle(centre, 0.46 * radius, (255, 255, 255))

        middle = self.size[0] / 2
        canvas.text(_clock(state), (middle, 2 * unit), 1.4 * unit, Palette.DIM)
        for team, goals in enumerate(state.goals):
            canvas.text(
                str(goals),
                (middle + (10 * team - 5) * unit, 2 * unit),
                2.8 * unit,
                Palette.seat(team),
            )

    def text(self, scene: Scene) -> str:
        state, size = scene.state, len(scene.state.players) // 2
        rows = [["."] * 41 for _ in range(11)]
        marks = [(me, "AB"[seat // size]) for seat, me in enumerate(state.players)]
        for thing, mark in (*marks, (state.ball, "o")):
            row = min(max(round(5 + 5 * thing.y / self._wide), 0), 10)
            rows[row][min(max(round(20 + 20 * thing.x / self._long), 0), 40)] = mark
        left = (state.steps - state.played) / STEPS_A_SECOND
        heading = f"A {state.goals[0]} - {state.goals[1]} B, {left:.1f} s left"
        return "\n".join([heading, *map("".join, rows)])

    def held(self, keys: Set[str], scene: Scene) -> int:
        for key, action in BUTTONS.items():
            if key in keys and action in scene.choices:
                return action
        direction = 1 - 2 * self.game.spec.team_of_seat[scene.viewer or 0]
        across, down = arrow_of(keys)
        return towards(direction * across, direction * down)

    def steers(self, observation: Any) -> bool:
        return bool(observation[IS_NEAREST])

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self.size[0] / 2 + x, 5 * self._unit + self._wide + y

    def _draw_pitch(self, canvas: Canvas, state: Any) -> None:
        long, wide, unit = self._long, self._wide, self._unit
        whole, chalk = Box(*self._at(-long, -wide), 2 * long, 2 * wide), 0.14 * unit
        canvas.box(whole.shrunk(-0.5 * unit), Palette.LINE, radius=0.6 * unit)
        for stripe in range(STRIPES):
            width = whole.width / STRIPES
            canvas.box(whole._replace(x=whole.x + stripe * width, width=width), GRASS[stripe % 2])
        canvas.line(self._at(0, -wide), self._at(0, wide), CHALK, chalk)
        canvas.circle(self._at(0, 0), 0.2 * long, CHALK, width=chalk)
        for direction in (-1, 1):
            angles = [math.pi * step / 24 for step in range(25)]
            arc = [
                (direction * (long - state.area * math.sin(a)), state.area * math.cos(a))
                for a in angles
            ]
            for start, end in pairwise(arc):
                canvas.line(self._at(*start), self._at(*end), CHALK, chalk)
            corner = self._at(direction * long - 1.7 * unit * (direction < 0), -state.half_goal)
            net = Box(*corner, 1.7 * unit, 2 * state.half_goal)
            canvas.box(net, Palette.TEXT, radius=0.2 * unit)
            canvas.box(net.shrunk(0.18 * unit), Palette.seat(direction > 0, 0.35))


def _steered(scene: Scene) -> int | None:
    if scene.viewer is None:
        return None
    players, ball = scene.state.players, scene.state.ball
    first = scene.viewer - scene.viewer % (size := len(players) // 2)
    gaps = [math.hypot(me.x - ball.x, me.y - ball.y) for me in players[first : first + size]]
    return first + gaps.index(min(gaps))


def _clock(state: Any) -> str:
    minutes, seconds = divmod(math.ceil((state.steps - state.played) / STEPS_A_SECOND), 60)
    return f"{minutes}:{seconds:02}"
