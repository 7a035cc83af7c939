"""The characters' moves. Times are in frames, sixty to a second, and lengths in centimetres."""

import numpy as np

# What a fighter is doing. The first four are free: it may do anything else next.
STANDING, CROUCHING, BLOCKING_HIGH, BLOCKING_LOW, JUMPING, HURT, GUARDING, DOWN = range(8)
LIGHT, HEAVY, SWEEP, THROW, FIREBALL, JUMP_KICK, POSES = range(8, 15)

# What stops an attack.
ANY_BLOCK, HIGH_BLOCK, LOW_BLOCK, NO_BLOCK = range(4)

# The columns of a move. A stun of 0 knocks down.
STARTUP, ACTIVE, RECOVERY, DAMAGE, REACH, STOPPED_BY, HIT_STUN, BLOCK_STUN, PUSH = range(9)
# Each strike, when blocked, leaves the attacker open for longer than a light attack takes to start.
_MOVES = {
    "brawler": {
        LIGHT: (3, 2, 13, 7, 100, ANY_BLOCK, 16, 6, 24),
        HEAVY: (14, 3, 22, 18, 125, HIGH_BLOCK, 26, 10, 40),
        SWEEP: (8, 3, 24, 11, 125, LOW_BLOCK, 0, 10, 30),
        THROW: (4, 2, 24, 14, 82, NO_BLOCK, 0, 0, 110),
        FIREBALL: (18, 1, 30, 9, 0, ANY_BLOCK, 18, 10, 30),
        JUMP_KICK: (4, 10, 12, 11, 95, HIGH_BLOCK, 20, 8, 24),
    },
    "ranger": {
        LIGHT: (3, 2, 13, 6, 115, ANY_BLOCK, 16, 6, 24),
        HEAVY: (16, 3, 24, 15, 160, HIGH_BLOCK, 26, 10, 50),
        SWEEP: (10, 3, 26, 9, 150, LOW_BLOCK, 0, 10, 40),
        THROW: (4, 2, 24, 13, 82, NO_BLOCK, 0, 0, 170),
        FIREBALL: (12, 1, 26, 8, 0, ANY_BLOCK, 18, 10, 36),
        JUMP_KICK: (5, 10, 12, 9, 105, HIGH_BLOCK, 20, 8, 30),
    },
}
CHARACTERS = tuple(_MOVES)
# [character, pose, column]
MOVES = np.array([[own.get(pose, (0,) * 9) for pose in range(POSES)] for own in _MOVES.values()])
WALK = 5, 4  # speed by character; it is one less backwards
FIREBALL_SPEED, FIREBALL_FRAMES = (6, 9), (45, 120)
