"""The view of a fight: the stage, and fighters drawn as jointed skeletons."""

from collections.abc import Set
from typing import Any, ClassVar, NamedTuple

from arena import Box, Canvas, Game, Palette, Scene, View
from arena_games.fighter import characters as moves
from arena_games.fighter.characters import ACTIVE, CHARACTERS, MOVES, REACH, RECOVERY, STARTUP
from arena_games.fighter.physics import ACTION_NAMES, STAGE
from arena_games.fighter.rules import FRAME_RATE, HEALTH

FLOOR, BAR = 470, 310
POSE_NAMES = (
    *("standing", "crouching", "blocking high", "blocking low", "jumping", "hurt", "guarding"),
    *("down", "light", "heavy", "sweep", "throw", "fireball", "jump kick"),
)
ARROWS = {"a": "left", "d": "right", "w": "up", "s": "down"}
BUTTONS = {"j": "light", "k": "heavy", "u": "throw", "i": "fireball"}
HILLS = ((0, 330), (120, 250), (230, 320), (390, 215), (520, 310), (650, 240), (800, 335))


class FighterView(View):
    """Draws the whole stage, the fighters and their health, and maps held keys to actions."""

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

    def ending(self, scene: Scene) -> str:
        first, second = scene.state.fighters
        cause = "knock-out" if min(first.health, second.health) == 0 else "time ran out"
        return f"{cause}, rounds {first.wins} to {second.wins}"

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


Point = tuple[float, float]  # forwards and upwards from between the feet


class Skeleton(NamedTuple):
    """The positions of a fighter's head, hip, hands and feet. Elbows and knees follow from them."""

    head: Point = (6, 150)
    hip: Point = (-4, 76)
    front_hand: Point = (36, 122)
    back_hand: Point = (18, 112)
    front_foot: Point = (26, 0)
    back_foot: Point = (-28, 0)


READY = Skeleton()
CROUCHED = Skeleton((14, 102), (-12, 36), (38, 76), (22, 66))
TUCKED = Skeleton((8, 140), (-4, 72), (30, 118), (-22, 112), (18, 30), (-18, 24))
POSES = {
    moves.STANDING: READY,
    moves.CROUCHING: CROUCHED,
    moves.BLOCKING_HIGH: Skeleton((-4, 146), (-6, 74), (22, 156), (24, 134)),
    moves.BLOCKING_LOW: CROUCHED._replace(front_hand=(34, 40), back_hand=(32, 78)),
    moves.JUMPING: TUCKED,
    moves.HURT: Skeleton((-34, 142), (-2, 76), (14, 96), (-40, 84), (30, 6)),
    moves.DOWN: Skeleton((-72, 16), (-2, 12), (-34, 34), (-60, 4), (64, 6), (54, 20)),
}


def _attacks(reach: float) -> dict[int, tuple[Skeleton, Skeleton]]:
    """Return each attack's skeletons while it winds up, and while it strikes at this distance."""
    return {
        moves.LIGHT: (READY, Skeleton((16, 148), (2, 76), (reach, 130))),
        moves.HEAVY: (
            Skeleton((-14, 150), (-8, 78), (10, 124), (-38, 184)),
            Skeleton((0.42 * reach, 130), (16, 68), (20, 88), (reach, 124), (56, 0)),
        ),
        moves.SWEEP: (
            CROUCHED,
            Skeleton((-14, 92), (12, 28), (18, 62), (-30, 6), (reach, 8), (-8, 0)),
        ),
        moves.THROW: (READY, Skeleton((26, 140), (6, 72), (reach + 14, 128), (reach + 14, 96))),
        moves.FIREBALL: (
            Skeleton((-8, 146), (-6, 72), (-20, 92), (-30, 80)),
            Skeleton((20, 134), (0, 66), (62, 92), (62, 74), (40, 0), (-38, 0)),
        ),
        moves.JUMP_KICK: (TUCKED, TUCKED._replace(head=(-20, 136), front_foot=(reach, 16))),
    }


def skeleton_of(fighter: Any, character: int) -> Skeleton:
    """Return a fighter's skeleton. An attack winds up, holds while active, and then sinks back."""
    pose = fighter.guard if fighter.pose == moves.GUARDING else fighter.pose
    if pose == moves.STANDING and fighter.drift:
        stride = abs(fighter.x % 80 - 40) - 8
        return READY._replace(front_foot=(stride, 0), back_foot=(-stride, 0))
    if pose in POSES:
        return POSES[pose]
    move = MOVES[character, pose]
    wound, struck = _attacks(move[REACH] - 20)[pose]
    if fighter.age < move[STARTUP]:
        return wound
    back = max(0, fighter.age - move[STARTUP] - move[ACTIVE] - 3) / move[RECOVERY]
    rest = TUCKED if fighter.y else READY
    return Skeleton(*(_between(a, b, back) for a, b in zip(struck, rest, strict=True)))


def draw_fighter(canvas: Canvas, fighter: Any, character: int, seat: int, floor: float) -> None:
    """Draw a fighter. The brawler is broad, and the ranger is slight and wears a headband."""

    def at(point: Point) -> Point:
        return fighter.x + fighter.facing * point[0], floor - fighter.y - point[1] - 6

    def limb(root: Point, end: Point, bend: Point, strength: float) -> None:
        slack = max(0.0, 1 - (abs(end[0] - root[0]) + abs(end[1] - root[1])) / 130)
        middle = _between(root, end, 0.5)
        joint = middle[0] + slack * bend[0], middle[1] + slack * bend[1]
        for start, stop in ((root, joint), (joint, end)):
            canvas.line(at(start), at(stop), Palette.seat(seat, strength), width)
        canvas.circle(at(end), 0.62 * width, Palette.TEXT if strength == 1 else Palette.DIM)

    skeleton, width = skeleton_of(fighter, character), (16, 12)[character]
    colour = (
        Palette.TEXT if fighter.pose == moves.HURT and fighter.stun > 12 else Palette.seat(seat)
    )
    shoulder = _between(skeleton.head, skeleton.hip, 0.36)
    limb(skeleton.hip, skeleton.back_foot, (34, 6), 0.65)
    limb(shoulder, skeleton.back_hand, (-8, -26), 0.65)
    canvas.line(at(shoulder), at(skeleton.hip), colour, 1.9 * width)
    canvas.circle(at(skeleton.head), 16, colour)
    x, y = skeleton.head
    canvas.circle(at((x + 8, y + 1)), 2.6, Palette.GROUND)
    if character:
        canvas.line(at((x + 14, y + 8)), at((x - 30, y + 6)), Palette.TEXT, 4)
    limb(skeleton.hip, skeleton.front_foot, (40, 10), 1)
    limb(shoulder, skeleton.front_hand, (2, -26), 1)
    if fighter.pose == moves.GUARDING:
        canvas.circle(at((40, skeleton.front_hand[1])), 24, Palette.TEXT, width=3)


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
