"""A scripted fighter, on a ladder of five levels."""

from typing import Annotated

from pydantic import Field

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.fighter import characters as moves
from arena_games.fighter.characters import MOVES, REACH, STARTUP
from arena_games.fighter.frames import ACTION_NAMES
from arena_games.fighter.rules import BALL, BALL_X, BUSY, IS_RANGER, RISE, SEEN, WARNING, X, Y
from arena_games.scripts import Script, chance

STAND, FORWARD, BACK, _, JUMP_IN, _, _, BLOCK_HIGH, BLOCK_LOW = range(9)
LIGHT, HEAVY, SWEEP, THROW, FIREBALL = range(9, len(ACTION_NAMES))
NO_ANSWER = -1
# By level: how often it answers what it sees, and how often it hesitates.
ALERTNESS = 0.0, 0.0, 0.2, 0.4, 0.65, 0.9
HESITATION = 0.0, 0.6, 0.4, 0.25, 0.1, 0.0


def scripted(game: AnyGame, *, level: Annotated[int, Field(ge=1, le=5)] = 5) -> Policy:
    """It blocks what it sees coming, punishes recovery, throws blockers, and mixes its attacks."""
    return Script(fight, level)


@rule
def answer(own: Array, other: Array, mine: Array) -> int:
    """The right reply to what the other is doing, if there is one."""
    gap, pose = 100 * other[X], 0
    for each in range(moves.POSES):
        pose = each if other[each] else pose
    if own[Y] > 0:
        return HEAVY if own[RISE] < 0 and own[Y] < 1.7 and gap < 150 else STAND
    if other[BALL] and 0 < other[BALL_X] < 1.1:
        return BLOCK_HIGH
    reach = MOVES[int(other[IS_RANGER]), pose, REACH]
    if other[WARNING] > 0 and pose != moves.FIREBALL and gap < reach + 40:
        return LIGHT if pose == moves.THROW else BLOCK_LOW if pose == moves.SWEEP else BLOCK_HIGH
    if other[Y] > 0 and pose != moves.HURT and gap < 170:
        return LIGHT if other[RISE] < 0 and other[Y] < 1.6 and gap < 120 else BLOCK_HIGH
    if pose >= moves.LIGHT or pose == moves.HURT:
        opening = 10 * (other[BUSY] - own[BUSY])
        for attack, action in ((moves.HEAVY, HEAVY), (moves.SWEEP, SWEEP), (moves.LIGHT, LIGHT)):
            if gap <= mine[attack, REACH] and opening >= mine[attack, STARTUP]:
                return action
        return FORWARD
    if pose == moves.DOWN:
        return FORWARD if gap > mine[moves.LIGHT, REACH] else BLOCK_HIGH
    if moves.BLOCKING_HIGH <= pose <= moves.BLOCKING_LOW:
        return THROW if gap <= mine[moves.THROW, REACH] else FORWARD
    return NO_ANSWER


@rule
def initiative(own: Array, gap: float, mine: Array, roll: float) -> int:
    if gap <= mine[moves.LIGHT, REACH]:
        close = THROW if gap <= mine[moves.THROW, REACH] else BACK
        return (LIGHT, LIGHT, LIGHT, LIGHT, SWEEP, HEAVY, close, close, BLOCK_LOW, BLOCK_HIGH)[
            int(10 * roll)
        ]
    if gap <= mine[moves.SWEEP, REACH]:
        return (SWEEP, HEAVY, BACK, BLOCK_LOW, FORWARD, FORWARD, FORWARD, FORWARD)[int(8 * roll)]
    if gap > 260 and not own[BALL] and roll < 0.05 + 0.25 * own[IS_RANGER]:
        return FIREBALL
    return JUMP_IN if 200 < gap < 260 and roll < 0.08 else BACK if roll > 0.85 else FORWARD


@Kernel
def fight(
    row: int, observations: Array, masks: Array, luck: Array, level: int, actions: Array
) -> None:
    own, other, action = observations[row, :SEEN], observations[row, SEEN:], NO_ANSWER
    mine = MOVES[int(own[IS_RANGER])]
    if chance(luck[row], 0) < ALERTNESS[level]:
        action = answer(own, other, mine)
    if action == NO_ANSWER:
        action = initiative(own, 100 * abs(other[X]), mine, chance(luck[row], 1))
    actions[row] = STAND if chance(luck[row], 2) < HESITATION[level] else action
