"""What a player sees. Everything is turned so that its team attacks towards positive x."""

from typing import Any

from arena import Array, State, rule
from arena_games.football.physics import NOBODY, SPEED, length_of, way_of

UNIT = 10.0  # metres

# The features about itself, with pairs as x then y. Offsets are from the player, in units.
PLACE, VELOCITY, FACING, HOME = 0, 2, 4, 6  # the first and the last as shares of the half pitch
BALL, BALL_WAY, BALL_VELOCITY, GOAL, THREAT, RECEIVER = 8, 10, 12, 14, 16, 18
BALL_RANGE, GOAL_RANGE, THREAT_RANGE, IS_KEEPER, IS_NEAREST, STUMBLING = range(20, 26)
HAS_BALL, WE_HAVE_BALL, THEY_HAVE_BALL, CLOCK, LEAD, OTHERS = range(26, 32)
# Then, for each teammate and each opponent, the keepers first: its offset and its velocity.
EACH_OTHER = 4


@rule
def receiver_of(state: State, seat: int) -> Any:
    """The teammate who is most nearly straight ahead, and not far; or NOBODY."""
    me, size = state.players[seat], len(state.players) // 2
    found, best = NOBODY, -1e9
    for mate in range(seat // size * size, (seat // size + 1) * size):
        x, y = state.players[mate].x - me.x, state.players[mate].y - me.y
        worth = (x * me.face_x + y * me.face_y) / length_of(x, y) - length_of(x, y) / 60
        if mate != seat and worth > best:
            found, best = mate, worth
    return found


@rule
def put(out: Array, feature: int, x: float, y: float, scale: float) -> None:
    out[feature], out[feature + 1] = x * scale, y * scale


@rule
def observe(state: State, seat: int, out: Array) -> None:
    me, ball, way = state.players[seat], state.ball, way_of(state, seat)
    size, near = len(state.players) // 2, way / UNIT
    team, to_ball = seat // size, length_of(ball.x - me.x, ball.y - me.y)

    feature, threat, nearest = OTHERS, 1e9, True
    for turn in range(2 * size):
        other = (team * size + turn) % (2 * size)
        you = state.players[other]
        x, y = you.x - me.x, you.y - me.y
        if other != seat:
            put(out, feature, x, y, near)
            put(out, feature + 2, you.vx, you.vy, way / SPEED)
            feature += EACH_OTHER
        if turn >= size and x * x + y * y < threat:
            threat = x * x + y * y
            put(out, THREAT, x, y, near)
        if turn < size and other != seat:
            gap = (ball.x - you.x) ** 2 + (ball.y - you.y) ** 2
            nearest &= gap >= to_ball * to_ball

    put(out, PLACE, me.x / state.half_length, me.y / state.half_width, way)
    put(out, VELOCITY, me.vx, me.vy, way / SPEED)
    put(out, FACING, me.face_x, me.face_y, way)
    put(out, HOME, state.homes[seat % size, 0], state.homes[seat % size, 1], 1.0)
    put(out, BALL, ball.x - me.x, ball.y - me.y, near)
    put(out, BALL_WAY, ball.x - me.x, ball.y - me.y, way / to_ball)
    put(out, BALL_VELOCITY, ball.vx, ball.vy, way)
    put(out, GOAL, way * state.half_length - me.x, -me.y, near)
    if ball.owner == seat and size > 1:
        mate = state.players[receiver_of(state, seat)]
        put(out, RECEIVER, mate.x - me.x, mate.y - me.y, near)
    out[BALL_RANGE], out[THREAT_RANGE] = to_ball / UNIT, threat**0.5 / UNIT
    out[GOAL_RANGE] = length_of(way * state.half_length - me.x, me.y) / UNIT
    out[IS_KEEPER], out[IS_NEAREST], out[STUMBLING] = seat % size == 0, nearest, me.stumble > 0
    if ball.owner != NOBODY:
        out[WE_HAVE_BALL if ball.owner // size == team else THEY_HAVE_BALL] = 1
        out[HAS_BALL] = ball.owner == seat
    out[CLOCK] = state.played / state.steps
    out[LEAD] = min(max(state.goals[team] - state.goals[1 - team], -3), 3) / 3


@rule
def global_state(state: State, seat: int, out: Array) -> None:
    """The ball, the clock and the lead; then every player, the seat's own team first."""
    ball, way, size = state.ball, way_of(state, seat), len(state.players) // 2
    put(out, 0, ball.x / state.half_length, ball.y / state.half_width, way)
    put(out, 2, ball.vx, ball.vy, way)
    out[4], out[5] = state.played / state.steps, (state.goals[0] - state.goals[1]) * way / 3
    for turn in range(2 * size):
        other = (seat // size * size + turn) % (2 * size)
        you, feature = state.players[other], 6 + 7 * turn
        put(out, feature, you.x - ball.x, you.y - ball.y, way / UNIT)
        put(out, feature + 2, you.vx, you.vy, way / SPEED)
        out[feature + 4], out[feature + 5] = ball.owner == other, you.stumble > 0
        out[feature + 6] = other == seat


def global_features(size: int) -> int:
    """For teams of this size."""
    return 6 + 7 * 2 * size
