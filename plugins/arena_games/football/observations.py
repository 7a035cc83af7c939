"""A player's observation, and the global state for a central critic.

Both are turned so that the player's team attacks towards positive x.
"""

from typing import Any

from arena import Array, State, rule
from arena_games.football.physics import NOBODY, SPEED, attack_direction, norm

UNIT = 10.0  # metres

# The index of each feature. Pairs are x then y, and offsets are from the player, in UNITs.
# POSITION and HOME are shares of the half pitch.
POSITION, VELOCITY, FACING, HOME = 0, 2, 4, 6
BALL, BALL_DIRECTION, BALL_VELOCITY, GOAL, THREAT, RECEIVER = 8, 10, 12, 14, 16, 18
BALL_RANGE, GOAL_RANGE, THREAT_RANGE, IS_KEEPER, IS_NEAREST, STUMBLING = range(20, 26)
HAS_BALL, WE_HAVE_BALL, THEY_HAVE_BALL, CLOCK, LEAD, OTHERS = range(26, 32)
# Then, for each teammate and each opponent, the keepers first: its offset and its velocity.
PER_PLAYER = 4


@rule
def receiver_of(state: State, seat: int) -> Any:
    """Return the teammate who is most nearly straight ahead and not far away, or NOBODY."""
    me, size = state.players[seat], len(state.players) // 2
    found, best = NOBODY, -1e9
    for mate in range(seat // size * size, (seat // size + 1) * size):
        x, y = state.players[mate].x - me.x, state.players[mate].y - me.y
        score = (x * me.face_x + y * me.face_y) / norm(x, y) - norm(x, y) / 60
        if mate != seat and score > best:
            found, best = mate, score
    return found


@rule
def write_pair(out: Array, feature: int, x: float, y: float, scale: float) -> None:
    out[feature], out[feature + 1] = x * scale, y * scale


@rule
def observe(state: State, seat: int, out: Array) -> None:
    me, ball, direction = state.players[seat], state.ball, attack_direction(state, seat)
    size, scale = len(state.players) // 2, direction / UNIT
    team, to_ball = seat // size, norm(ball.x - me.x, ball.y - me.y)

    feature, threat, nearest = OTHERS, 1e9, True
    for index in range(2 * size):
        other = (team * size + index) % (2 * size)
        player = state.players[other]
        x, y = player.x - me.x, player.y - me.y
        if other != seat:
            write_pair(out, feature, x, y, scale)
            write_pair(out, feature + 2, player.vx, player.vy, direction / SPEED)
            feature += PER_PLAYER
        if index >= size and x * x + y * y < threat:
            threat = x * x + y * y
            write_pair(out, THREAT, x, y, scale)
        if index < size and other != seat:
            gap = (ball.x - player.x) ** 2 + (ball.y - player.y) ** 2
            nearest &= gap >= to_ball * to_ball

    write_pair(out, POSITION, me.x / state.half_length, me.y / state.half_width, direction)
    write_pair(out, VELOCITY, me.vx, me.vy, direction / SPEED)
    write_pair(out, FACING, me.face_x, me.face_y, direction)
    write_pair(out, HOME, state.homes[seat % size, 0], state.homes[seat % size, 1], 1.0)
    write_pair(out, BALL, ball.x - me.x, ball.y - me.y, scale)
    write_pair(out, BALL_DIRECTION, ball.x - me.x, ball.y - me.y, direction / to_ball)
    write_pair(out, BALL_VELOCITY, ball.vx, ball.vy, direction)
    write_pair(out, GOAL, direction * state.half_length - me.x, -me.y, scale)
    if ball.owner == seat and size > 1:
        mate = state.players[receiver_of(state, seat)]
        write_pair(out, RECEIVER, mate.x - me.x, mate.y - me.y, scale)
    out[BALL_RANGE], out[THREAT_RANGE] = to_ball / UNIT, threat**0.5 / UNIT
    out[GOAL_RANGE] = norm(direction * state.half_length - me.x, me.y) / UNIT
    out[IS_KEEPER], out[IS_NEAREST], out[STUMBLING] = seat % size == 0, nearest, me.stumble > 0
    if ball.owner != NOBODY:
        out[WE_HAVE_BALL if ball.owner // size == team else THEY_HAVE_BALL] = 1
        out[HAS_BALL] = ball.owner == seat
    out[CLOCK] = state.played / state.steps
    out[LEAD] = min(max(state.goals[team] - state.goals[1 - team], -3), 3) / 3


@rule
def global_state(state: State, seat: int, out: Array) -> None:
    """Write the ball, the clock and the lead, and then every player, the seat's team first."""
    ball, direction, size = state.ball, attack_direction(state, seat), len(state.players) // 2
    write_pair(out, 0, ball.x / state.half_length, ball.y / state.half_width, direction)
    write_pair(out, 2, ball.vx, ball.vy, direction)
    out[4], out[5] = state.played / state.steps, (state.goals[0] - state.goals[1]) * direction / 3
    for index in range(2 * size):
        other = (seat // size * size + index) % (2 * size)
        player, feature = state.players[other], 6 + 7 * index
        write_pair(out, feature, player.x - ball.x, player.y - ball.y, direction / UNIT)
        write_pair(out, feature + 2, player.vx, player.vy, direction / SPEED)
        out[feature + 4], out[feature + 5] = ball.owner == other, player.stumble > 0
        out[feature + 6] = other == seat


def global_features(size: int) -> int:
    """Return the length of the global state for teams of this size."""
    return 6 + 7 * 2 * size
