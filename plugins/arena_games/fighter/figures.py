"""Fighters as jointed figures."""

from typing import Any, NamedTuple

from arena import Canvas, Palette
from arena_games.fighter import characters as moves
from arena_games.fighter.characters import ACTIVE, MOVES, REACH, RECOVERY, STARTUP

Point = tuple[float, float]  # forwards and upwards from between the feet


class Figure(NamedTuple):
    """Elbows and knees follow from these."""

    head: Point = (6, 150)
    hip: Point = (-4, 76)
    front_hand: Point = (36, 122)
    back_hand: Point = (18, 112)
    front_foot: Point = (26, 0)
    back_foot: Point = (-28, 0)


READY = Figure()
CROUCHED = Figure((14, 102), (-12, 36), (38, 76), (22, 66))
TUCKED = Figure((8, 140), (-4, 72), (30, 118), (-22, 112), (18, 30), (-18, 24))
POSES = {
    moves.STANDING: READY,
    moves.CROUCHING: CROUCHED,
    moves.BLOCKING_HIGH: Figure((-4, 146), (-6, 74), (22, 156), (24, 134)),
    moves.BLOCKING_LOW: CROUCHED._replace(front_hand=(34, 40), back_hand=(32, 78)),
    moves.JUMPING: TUCKED,
    moves.HURT: Figure((-34, 142), (-2, 76), (14, 96), (-40, 84), (30, 6)),
    moves.DOWN: Figure((-72, 16), (-2, 12), (-34, 34), (-60, 4), (64, 6), (54, 20)),
}


def _attacks(reach: float) -> dict[int, tuple[Figure, Figure]]:
    """How each is wound up, and how it strikes at that distance."""
    return {
        moves.LIGHT: (READY, Figure((16, 148), (2, 76), (reach, 130))),
        moves.HEAVY: (
            Figure((-14, 150), (-8, 78), (10, 124), (-38, 184)),
            Figure((0.42 * reach, 130), (16, 68), (20, 88), (reach, 124), (56, 0)),
        ),
        moves.SWEEP: (
            CROUCHED,
            Figure((-14, 92), (12, 28), (18, 62), (-30, 6), (reach, 8), (-8, 0)),
        ),
        moves.THROW: (READY, Figure((26, 140), (6, 72), (reach + 14, 128), (reach + 14, 96))),
        moves.FIREBALL: (
            Figure((-8, 146), (-6, 72), (-20, 92), (-30, 80)),
            Figure((20, 134), (0, 66), (62, 92), (62, 74), (40, 0), (-38, 0)),
        ),
        moves.JUMP_KICK: (TUCKED, TUCKED._replace(head=(-20, 136), front_foot=(reach, 16))),
    }


def figure_of(fighter: Any, character: int) -> Figure:
    """An attack winds up, holds its strike while it is active, and then sinks back."""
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
    return Figure(*(_between(a, b, back) for a, b in zip(struck, rest, strict=True)))


def draw_fighter(canvas: Canvas, fighter: Any, character: int, seat: int, floor: float) -> None:
    """The brawler is broad, and the ranger is slight and wears a headband."""

    def at(point: Point) -> Point:
        return fighter.x + fighter.facing * point[0], floor - fighter.y - point[1] - 6

    def limb(root: Point, end: Point, bend: Point, strength: float) -> None:
        slack = max(0.0, 1 - (abs(end[0] - root[0]) + abs(end[1] - root[1])) / 130)
        middle = _between(root, end, 0.5)
        joint = middle[0] + slack * bend[0], middle[1] + slack * bend[1]
        for start, stop in ((root, joint), (joint, end)):
            canvas.line(at(start), at(stop), Palette.seat(seat, strength), width)
        canvas.circle(at(end), 0.62 * width, Palette.TEXT if strength == 1 else Palette.DIM)

    figure, width = figure_of(fighter, character), (16, 12)[character]
    colour = (
        Palette.TEXT if fighter.pose == moves.HURT and fighter.stun > 12 else Palette.seat(seat)
    )
    shoulder = _between(figure.head, figure.hip, 0.36)
    limb(figure.hip, figure.back_foot, (34, 6), 0.65)
    limb(shoulder, figure.back_hand, (-8, -26), 0.65)
    canvas.line(at(shoulder), at(figure.hip), colour, 1.9 * width)
    canvas.circle(at(figure.head), 16, colour)
    x, y = figure.head
    canvas.circle(at((x + 8, y + 1)), 2.6, Palette.GROUND)
    if character:
        canvas.line(at((x + 14, y + 8)), at((x - 30, y + 6)), Palette.TEXT, 4)
    limb(figure.hip, figure.front_foot, (40, 10), 1)
    limb(shoulder, figure.front_hand, (2, -26), 1)
    if fighter.pose == moves.GUARDING:
        canvas.circle(at((40, figure.front_hand[1])), 24, Palette.TEXT, width=3)


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
