"""The scripted bot of the fighting game, at five levels of skill."""

from typing import Annotated

from pydantic import Field

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.fighter import characters as moves
from arena_games.fighter.characters import MOVES, REACH, STARTUP
from arena_games.fighter.physics import ACTION_NAMES
from arena_games.fighter.rules import BALL, BALL_X, BUSY, DANGER, IS_RANGER, PER_FIGHTER, RISE, X, Y
from arena_games.scripted import ScriptedBot, noise_at

STAND, FORWARD, BACK, _, JUMP_IN, _, _, BLOCK_HIGH, BLOCK_LOW = range(9)
LIGHT, HEAVY, SWEEP, THROW, FIREBALL = range(9, len(ACTION_NAMES))
NO_REACTION = -1
# By level: how often it reacts to what it sees, and how often it hesitates.
ALERTNESS = 0.0, 0.0, 0.2, 0.4, 0.65, 0.9
HESITATION = 0.0, 0.6, 0.4, 0.25, 0.1, 0.0


def scripted(game: AnyGame, *, level: Annotated[int, Field(ge=1, le=5)] = 5) -> Policy:
    """Blocks what it sees coming, punishes recovery, throws blockers, and mixes its attacks."""
    return ScriptedBot(fight, level)


@rule
def react(own: Array, other: Array, own_moves: Array) -> int:
    """Return the action that counters what the other fighter is doing, or NO_REACTION."""
    gap, pose = 100 * other[X], 0
    for each in range(moves.POSES):
        pose = each if other[each] else pose
    if own[Y] > 0:
        return HEAVY if own[RISE] < 0 and own[Y] < 1.7 and gap < 150 else STAND
    if other[BALL] and 0 < other[BALL_X] < 1.1:
        return BLOCK_HIGH
    reach = MOVES[int(other[IS_RANGER]), pose, REACH]
    if other[DANGER] > 0 and pose != moves.FIREBALL and gap < reach + 40:
        return LIGHT if pose == moves.THROW else BLOCK_LOW if pose == moves.SWEEP else BLOCK_HIGH
    if other[Y] > 0 and pose != moves.HURT and gap < 170:
        return LIGHT if other[RISE] < 0 and other[Y] < 1.6 and gap < 120 else BLOCK_HIGH
    if pose >= moves.LIGHT or pose == moves.HURT:
        opening = 10 * (other[BUSY] - own[BUSY])
        for attack, action in ((moves.HEAVY, HEAVY), (moves.SWEEP, SWEEP), (moves.LIGHT, LIGHT)):
            if gap <= own_moves[attack, REACH] and opening >= own_moves[attack, STARTUP]:
                return action
        return FORWARD
    if pose == moves.DOWN:
        return FORWARD if gap > own_moves[moves.LIGHT, REACH] else BLOCK_HIGH
    if moves.BLOCKING_HIGH <= pose <= moves.BLOCKING_LOW:
        return THROW if gap <= own_moves[moves.THROW, REACH] else FORWARD
    return NO_REACTION


@rule
def choose_attack(own: Array, gap: float, own_moves: Array, noise: float) -> int:
    """Return a random action that suits the distance, for when there is nothing to react to."""
    if gap <= own_moves[moves.LIGHT, REACH]:
        close = THROW if gap <= own_moves[moves.THROW, REACH] else BACK
        return (LIGHT, LIGHT, LIGHT, LIGHT, SWEEP, HEAVY, close, close, BLOCK_LOW, BLOCK_HIGH)[
            int(10 * noise)
        ]
    if gap <= own_moves[moves.SWEEP, REACH]:
        return (SWEEP, HEAVY, BACK, BLOCK_LOW, FORWARD, FORWARD, FORWARD, FORWARD)[int(8 * noise)]
    if gap > 260 and not own[BALL] and noise < 0.05 + 0.25 * own[IS_RANGER]:
        return FIREBALL
    return JUMP_IN if 200 < gap < 260 and noise < 0.08 else BACK if noise > 0.85 else FORWARD


@Kernel
def fight(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    own, other, action = (
        observations[row, :PER_FIGHTER],
        observations[row, PER_FIGHTER:],
        NO_REACTION,
    )
    own_moves = MOVES[int(own[IS_RANGER])]
    if noise_at(noise[row], 0) < ALERTNESS[level]:
        action = react(own, other, own_moves)
    if action == NO_REACTION:
        action = choose_attack(own, 100 * abs(other[X]), own_moves, noise_at(noise[row], 1))
    hesitates = noise_at(noise[row], 2) < HESITATION[level]
    actions[row] = STAND if hesitates or not masks[row, action] else action
