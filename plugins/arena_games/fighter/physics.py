"""The physics of one frame of a fight. It uses only integers, so every device agrees exactly."""

from typing import Any

import numpy as np

from arena import Array, State, rule
from arena_games.fighter.characters import (
    ACTIVE,
    ANY_BLOCK,
    BLOCK_STUN,
    BLOCKING_HIGH,
    BLOCKING_LOW,
    CROUCHING,
    DAMAGE,
    DOWN,
    FIREBALL,
    FIREBALL_FRAMES,
    FIREBALL_SPEED,
    GUARDING,
    HEAVY,
    HIGH_BLOCK,
    HIT_STUN,
    HURT,
    JUMP_KICK,
    JUMPING,
    LIGHT,
    LOW_BLOCK,
    MOVES,
    PUSH,
    REACH,
    RECOVERY,
    STANDING,
    STARTUP,
    STOPPED_BY,
    SWEEP,
    THROW,
    WALK,
)

# Each action: its name, the pose that it starts, and the direction in which it moves.
_ACTIONS = (
    *(("stand", STANDING, 0), ("forward", STANDING, 1), ("back", STANDING, -1)),
    *(("jump", JUMPING, 0), ("jump_forward", JUMPING, 1), ("jump_back", JUMPING, -1)),
    *(("crouch", CROUCHING, 0), ("block_high", BLOCKING_HIGH, 0), ("block_low", BLOCKING_LOW, 0)),
    *(("light", LIGHT, 0), ("heavy", HEAVY, 0), ("sweep", SWEEP, 0)),
    *(("throw", THROW, 0), ("fireball", FIREBALL, 0)),
)
ACTION_NAMES, POSE_OF, DIRECTION_OF = zip(*_ACTIONS, strict=True)

STAGE, BODY, HEIGHT = 800, 60, 130  # fighters keep a body's width apart, unless one is overhead
JUMP, JUMP_DRIFT = 19, 5  # speeds; gravity takes 1 from a fighter's rise in each frame
DOWN_FRAMES, FIREBALL_TOP = 36, 80

FIGHTER = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("x", "y", "drift", "rise", "facing", "health", "wins", "dealt"),
            "pose",
            "age",  # frames into an attack
            "stun",  # frames left of being hurt, guarding or down
            "guard",  # the block that it is held in while guarding
            "landed",  # whether this attack has already met its target
            *("ball_x", "ball_speed", "ball_frames"),
        )
    ]
)


@rule
def act(me: Any, character: int, action: int) -> None:
    """Advance one fighter by a frame. It starts the action only if it is not busy."""
    if me.pose >= LIGHT:
        me.age += 1
        move = MOVES[character, me.pose]
        if me.age >= move[STARTUP] + move[ACTIVE] + move[RECOVERY]:
            me.pose = JUMPING if me.y else STANDING
    elif me.pose >= HURT:
        me.stun = max(me.stun - 1, 0)
        if not (me.stun or me.y):
            me.pose = STANDING

    wanted, direction = POSE_OF[action], DIRECTION_OF[action]
    if me.pose < JUMPING:
        me.pose = STANDING if wanted == FIREBALL and me.ball_frames else wanted
        me.age, me.landed, me.drift = (
            1,
            0,
            me.facing * direction * (WALK[character] - (direction < 0)),
        )
        if wanted == JUMPING:
            me.rise, me.drift = JUMP, me.facing * direction * JUMP_DRIFT
    elif me.pose == JUMPING and LIGHT <= wanted <= SWEEP and not me.landed:
        me.pose, me.age = JUMP_KICK, 1
    elif me.pose == GUARDING and BLOCKING_HIGH <= wanted <= BLOCKING_LOW:
        me.guard = wanted

    me.x += me.drift
    if me.y or me.rise:
        me.y, me.rise = me.y + me.rise, me.rise - 1
        if me.y <= 0:
            me.y = me.rise = me.drift = 0
            me.pose = STANDING if me.pose == JUMPING else me.pose
    if me.pose == FIREBALL and me.age == MOVES[character, FIREBALL, STARTUP]:
        me.ball_x = me.x + me.facing * BODY // 2
        me.ball_speed = me.facing * FIREBALL_SPEED[character]
        me.ball_frames = FIREBALL_FRAMES[character]
    elif me.ball_frames:
        me.ball_x += me.ball_speed
        me.ball_frames = me.ball_frames - 1 if 0 < me.ball_x < STAGE else 0


@rule
def is_busy(me: Any, character: int, frames: int) -> bool:
    """Return whether no action could make a difference to the fighter in the next frames."""
    move = MOVES[character, me.pose]
    if me.pose >= LIGHT:
        return bool(me.age + frames < move[STARTUP] + move[ACTIVE] + move[RECOVERY])
    return bool((me.pose == HURT or me.pose == DOWN) and me.stun > frames)


@rule
def keep_apart(first: Any, second: Any) -> None:
    """Keep the fighters inside the walls and apart, and turn a free one to face the other."""
    first.x, second.x = within_walls(first.x), within_walls(second.x)
    side = 1 if second.x > first.x else -1
    if first.x == second.x:  # the lower keeps its side
        side = first.facing if first.y <= second.y else -second.facing
    if abs(second.x - first.x) < BODY and abs(second.y - first.y) < HEIGHT // 2:
        middle = STAGE // 2 + int((first.x + second.x - STAGE) / 2)  # rounded towards the centre
        middle = min(max(middle, BODY), STAGE - BODY)
        first.x, second.x = middle - side * BODY // 2, middle + side * BODY // 2
    first.facing = side if first.pose < JUMPING else first.facing
    second.facing = -side if second.pose < JUMPING else second.facing


@rule
def within_walls(x: int) -> int:
    return min(max(x, BODY // 2), STAGE - BODY // 2)


@rule
def attack_that_hits(me: Any, character: int, other: Any) -> Any:
    """Return the attack that reaches the other fighter in this frame, or STANDING if none does."""
    if other.pose == DOWN or (other.pose == HURT and other.y):
        return STANDING
    if me.ball_frames and abs(me.ball_x - other.x) < BODY // 2 and other.y < FIREBALL_TOP:
        return FIREBALL
    move = MOVES[character, me.pose]
    if me.landed or not move[STARTUP] <= me.age < move[STARTUP] + move[ACTIVE]:
        return STANDING
    if not 0 <= (other.x - me.x) * me.facing <= move[REACH] or abs(other.y - me.y) > HEIGHT:
        return STANDING
    if me.pose == THROW:  # it catches only one who is free, and so loses to any attack
        return THROW if other.pose < JUMPING else STANDING
    missed = (me.pose == LIGHT and other.pose == CROUCHING) or (me.pose == SWEEP and other.y > 0)
    return STANDING if missed or me.pose == FIREBALL else me.pose


@rule
def apply_hit(victim: Any, attacker: Any, move: Array, attack: int) -> None:
    """Apply the block or the damage, the stun and the push of an attack that has hit."""
    guard = victim.guard if victim.pose == GUARDING else victim.pose
    stops_high = guard == BLOCKING_HIGH and move[STOPPED_BY] in (ANY_BLOCK, HIGH_BLOCK)
    stops_low = guard == BLOCKING_LOW and move[STOPPED_BY] in (ANY_BLOCK, LOW_BLOCK)
    push = move[PUSH]
    if stops_high or stops_low:
        victim.pose, victim.guard, victim.stun, push = GUARDING, guard, move[BLOCK_STUN], push // 4
    else:
        attacker.dealt += min(move[DAMAGE], victim.health)
        victim.health = max(victim.health - move[DAMAGE], 0)
        knocked_down = move[HIT_STUN] == 0 or victim.health == 0
        victim.pose, victim.stun = (DOWN, DOWN_FRAMES) if knocked_down else (HURT, move[HIT_STUN])
    victim.drift, victim.rise = 0, min(victim.rise, 0)
    if attack == FIREBALL:
        attacker.ball_frames = 0
        victim.x = within_walls(victim.x + (push if attacker.ball_speed > 0 else -push))
    else:
        # If a wall stops the victim, the rest of the push moves the attacker back.
        pushed = victim.x + push * attacker.facing
        attacker.landed, victim.x = 1, within_walls(pushed)
        attacker.x -= pushed - victim.x


@rule
def play_frame(state: State, actions: tuple[int, int]) -> None:
    """Move both fighters by one frame, and resolve their attacks."""
    first, second = state.fighters[0], state.fighters[1]
    for seat in range(2):
        act(state.fighters[seat], state.characters[seat], actions[seat])
    keep_apart(first, second)
    if first.ball_frames and second.ball_frames and abs(first.ball_x - second.ball_x) < BODY // 2:
        first.ball_frames = second.ball_frames = 0
    # Both are judged before either is hurt, so neither seat comes first.
    attacks = (
        attack_that_hits(first, state.characters[0], second),
        attack_that_hits(second, state.characters[1], first),
    )
    for seat in range(2):
        if attacks[seat] != STANDING:
            move = MOVES[state.characters[seat], attacks[seat]]
            apply_hit(state.fighters[1 - seat], state.fighters[seat], move, attacks[seat])
