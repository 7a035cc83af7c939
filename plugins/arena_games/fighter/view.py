"""A fight on a screen."""

from collections.abc import Set
from typing import ClassVar

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.fighter.characters import CHARACTERS
from arena_games.fighter.figures import draw_fighter
from arena_games.fighter.frames import ACTION_NAMES, STAGE
from arena_games.fighter.rules import FRAME_RATE, HEALTH

FLOOR, BAR = 470, 310
POSE_NAMES = (
    *("standing", "crouching", "blocking high", "blocking low", "jumping", "hurt", "guarding"),
    *("down", "light", "heavy", "sweep", "throw", "fireball", "jump kick"),
)
ARROWS = {"a": "left", "d": "right", "w": "up", "s": "down"}
BUTTONS = {"j": "light", "k": "heavy", "u": "throw", "i": "fireball"}
HILLS = ((0, 330), (120, 250), (230, 320), (390, 215), (520, 310), (650, 240), (800, 335))


class Ring(View):
    """The whole stage is always in sight."""

    size = (STAGE, 540)
    controls: ClassVar = (
        "Arrows move   L block   J light   K heavy   ↓K sweep   U throw   I fireball"
    )

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.pace = FRAME_RATE / self.game.tunables["skip"]

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state
        canvas.box(Box(0, 0, *self.size), Palette.PANEL, radius=14)
        canvas.circle((590, 190), 46, Palette.BOARD)
        canvas.polygon([*HILLS, (STAGE, FLOOR), (0, FLOOR)], (35, 42, 55))
        canvas.box(Box(0, FLOOR, STAGE, 70), Palette.BOARD, radius=14)
        canvas.box(Box(0, FLOOR - 2, STAGE, 20), Palette.LINE)
        for seat, me in enumerate(state.fighters):
            canvas.box(Box(me.x - 36, FLOOR + 2, 72, 9), Palette.PANEL, radius=5)
            self._draw_health(canvas, scene, seat)
        # An attacker is drawn in front.
        for seat in sorted(range(2), key=lambda seat: state.fighters[seat].pose):
            me = state.fighters[seat]
            draw_fighter(canvas, me, state.characters[seat], seat, FLOOR)
            for trail in range(3, -1, -1) if me.ball_frames else ():
                centre = me.ball_x - 1.6 * trail * me.ball_speed, FLOOR - 86
                canvas.circle(centre, 20 - 4 * trail, Palette.seat(seat, 1 - trail / 4))
            if me.ball_frames:
                canvas.circle((me.ball_x, FLOOR - 86), 11, Palette.TEXT)
        canvas.text(str(state.seconds - state.frames // FRAME_RATE), (STAGE / 2, 42), 38)
        if state.decided:
            knocked_out = min(me.health for me in state.fighters) == 0
            canvas.text("K.O." if knocked_out else "Time", (STAGE / 2, 190), 84)
        elif state.frames < FRAME_RATE * 2 // 3:
            number = 1 + sum(me.wins for me in state.fighters)
            canvas.text(f"Round {number}", (STAGE / 2, 190), 52)

    def text(self, scene: Scene) -> str:
        state = scene.state
        return "\n".join(
            f"{CHARACTERS[character]:8} health {me.health:3}, rounds {me.wins}, "
            f"at {me.x:3},{me.y:<3} {POSE_NAMES[me.pose]}"
            + (f", fireball at {me.ball_x}" if me.ball_frames else "")
            for character, me in zip(state.characters, state.fighters, strict=True)
        )

    def held(self, keys: Set[str], scene: Scene) -> int:
        keys = {ARROWS.get(key, key) for key in keys}
        facing = scene.state.fighters[scene.viewer or 0].facing
        way = ("", "forward", "back")[(("right" in keys) - ("left" in keys)) * facing]
        pressed = next((name for key, name in BUTTONS.items() if key in keys), "")
        if pressed:
            name = "sweep" if pressed == "heavy" and "down" in keys else pressed
        elif "l" in keys:
            name = "block_low" if "down" in keys else "block_high"
        elif "up" in keys:
            name = f"jump_{way}" if way else "jump"
        else:
            name = "crouch" if "down" in keys else way or "stand"
        return ACTION_NAMES.index(name)

    def _draw_health(self, canvas: Canvas, scene: Scene, seat: int) -> None:
        me, left = scene.state.fighters[seat], (24, STAGE - 24 - BAR)[seat]
        width, outwards = BAR * me.health / HEALTH, 2 * seat - 1
        canvas.box(Box(left - 3, 25, BAR + 6, 32), Palette.GROUND, radius=7)
        canvas.box(
            Box(left + (BAR - width) * (1 - seat), 28, width, 26), Palette.seat(seat), radius=4
        )
        name = CHARACTERS[scene.state.characters[seat]].title()
        canvas.text(name, (left + BAR * seat, 76), 20, Palette.DIM, "right" if seat else "left")
        for win in range(me.wins):
            canvas.circle((STAGE / 2 + outwards * (78 + 24 * win), 76), 8, Palette.seat(seat))
