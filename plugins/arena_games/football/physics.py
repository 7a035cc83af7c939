"""The physics of the players and the ball.

Lengths are in metres from the centre spot, and a step is a tenth of a second. Team 0 attacks
towards positive x. The first player of each team is its keeper.
"""

import math
from typing import Any

import numpy as np

from arena import Rng, State, rule, uniform

NOBODY = -1
SPEED, DRIBBLING, AGILITY = 0.6, 0.85, 0.45  # the last is the share of a turn made in one step
BODY, CONTROL, KEEPER_REACH = 0.9, 0.9, 1.5  # distances between centres
FRICTION, BOUNCE, SHOT, TOO_FAST = 0.95, 0.6, 2.4, 1.7
TACKLE_REACH, TACKLE_CHANCE = 1.7, 0.55
KICK_PAUSE, STUMBLE, KEEPER_IMMUNITY = 4, 6, 15  # steps

PLAYER = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "vx", "vy", "face_x", "face_y")),
        ("pause", np.int64),  # until it may touch the ball again
        ("stumble", np.int64),  # until it may run again
    ]
)
BALL = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "vx", "vy")),
        ("owner", np.int64),
        ("passer", np.int64),  # while a pass is on its way
        ("peace", np.int64),  # steps for which a keeper who has caught it cannot be tackled
    ]
)


@rule
def norm(x: float, y: float) -> float:
    """Return the length of a vector. It is never zero, so that it can be divided by."""
    return math.sqrt(x * x + y * y + 1e-12)


@rule
def attack_direction(state: State, seat: int) -> float:
    """Return 1 if the seat attacks towards positive x, and otherwise -1."""
    return 1.0 if 2 * seat < len(state.players) else -1.0


@rule
def keeps_goal(state: State, seat: int) -> bool:
    """Return whether the seat is a keeper within its own area."""
    me = state.players[seat]
    from_goal = norm(me.x + attack_direction(state, seat) * state.half_length, me.y)
    return 2 * seat % len(state.players) == 0 and bool(from_goal < state.area)


@rule
def run(state: State, seat: int, x: float, y: float) -> None:
    """Accelerate along a direction, or slow down if it is zero."""
    me = state.players[seat]
    speed = 0.0 if me.stumble else SPEED * (DRIBBLING if state.ball.owner == seat else 1.0)
    me.vx += AGILITY * (speed * x - me.vx)
    me.vy += AGILITY * (speed * y - me.vy)
    if x != 0 or y != 0:
        me.face_x, me.face_y = x, y
    me.x = min(max(me.x + me.vx, -state.half_length), state.half_length)
    me.y = min(max(me.y + me.vy, -state.half_width), state.half_width)
    me.pause, me.stumble = max(me.pause - 1, 0), max(me.stumble - 1, 0)


@rule
def jostle(state: State) -> None:
    """Push apart players who overlap."""
    for seat in range(1, len(state.players)):
        for other in range(seat):
            me, you = state.players[seat], state.players[other]
            x, y = me.x - you.x, me.y - you.y
            if x * x + y * y < BODY * BODY:
                shove = (BODY / max(norm(x, y), 0.1) - 1) / 2
                me.x, me.y = me.x + shove * x, me.y + shove * y
                you.x, you.y = you.x - shove * x, you.y - shove * y


@rule
def kick(state: State, x: float, y: float, speed: float, spray: float, rng: Rng) -> None:
    """Kick the ball towards a point, with a random error of up to about `spray` radians."""
    ball, miss = state.ball, spray * (2 * uniform(rng) - 1)
    x, y = x - ball.x, y - ball.y
    x, y = x - miss * y, y + miss * x
    ball.vx, ball.vy = speed * x / norm(x, y), speed * y / norm(x, y)
    state.players[ball.owner].pause, ball.owner, ball.peace = KICK_PAUSE, NOBODY, 0


@rule
def first_to_ball(state: State) -> Any:
    """Return the nearest player who can reach the loose ball's path in this step, or NOBODY."""
    ball, first, soonest = state.ball, NOBODY, math.inf
    speed = norm(ball.vx, ball.vy)
    for seat in range(len(state.players)):
        me = state.players[seat]
        x, y = me.x - ball.x, me.y - ball.y
        along = min(max((x * ball.vx + y * ball.vy) / (speed * speed), 0.0), 1.0)
        miss = norm(x - along * ball.vx, y - along * ball.vy)
        if miss < KEEPER_REACH and not me.pause and norm(x, y) < soonest:
            reach = CONTROL / 2 if speed > TOO_FAST else CONTROL
            if keeps_goal(state, seat):
                reach += (KEEPER_REACH - reach) * state.keeping
            if miss < reach:
                first, soonest = seat, norm(x, y)
    return first


@rule
def move_ball(state: State) -> int:
    """Carry or roll the ball, bouncing off the boards. Return the team that scores, or NOBODY."""
    ball = state.ball
    if ball.owner != NOBODY:
        me = state.players[ball.owner]
        ball.x, ball.y = me.x + 0.5 * me.face_x, me.y + 0.5 * me.face_y
        ball.vx, ball.vy, ball.peace = me.vx, me.vy, max(ball.peace - 1, 0)
    else:
        ball.x, ball.y = ball.x + ball.vx, ball.y + ball.vy
    over = abs(ball.x) - state.half_length
    if over > 0:
        crossing = ball.y - (over * ball.vy / abs(ball.vx) if ball.owner == NOBODY else 0.0)
        if abs(crossing) < state.half_goal:
            return 0 if ball.x > 0 else 1
        ball.x, ball.vx = math.copysign(state.half_length, ball.x), -BOUNCE * ball.vx
    if abs(ball.y) > state.half_width:
        ball.y, ball.vy = math.copysign(state.half_width, ball.y), -BOUNCE * ball.vy
    ball.vx, ball.vy = FRICTION * ball.vx, FRICTION * ball.vy
    return NOBODY
