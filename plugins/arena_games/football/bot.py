"""The scripted bot of football, at three levels of skill."""

from typing import Annotated

from pydantic import Field

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.football import observations as features
from arena_games.football.observations import OTHERS, PER_PLAYER, UNIT
from arena_games.football.physics import norm
from arena_games.football.rules import PASS, RUN_DIRECTIONS, SHOOT, STOP, TACKLE
from arena_games.scripted import ScriptedBot, noise_at

HESITATION = 0.0, 0.45, 0.2, 0.0  # by level


def scripted(game: AnyGame, *, level: Annotated[int, Field(ge=1, le=3)] = 3) -> Policy:
    """The nearest player presses, the others hold position, and the keeper narrows the angle.

    With the ball it runs round opponents, passes when pressed, and shoots from near the goal.
    """
    return ScriptedBot(play, level)


@rule
def towards(x: float, y: float) -> int:
    """Return the run action that best follows an offset in metres."""
    action, best = STOP, 0.35
    for run in range(1, PASS):
        along = x * RUN_DIRECTIONS[run, 0] + y * RUN_DIRECTIONS[run, 1]
        if along > best:
            action, best = run, along
    return action


@rule
def is_clear(observation: Array, x: float, y: float) -> bool:
    """Return whether no opponent stands near the line to an offset in metres."""
    size = ((len(observation) - OTHERS) // PER_PLAYER + 1) // 2
    for feature in range(OTHERS + PER_PLAYER * (size - 1), len(observation), PER_PLAYER):
        other_x, other_y = UNIT * observation[feature], UNIT * observation[feature + 1]
        along = (other_x * x + other_y * y) / (x * x + y * y + 1e-9)
        if 0 < along < 1.1 and norm(other_x - along * x, other_y - along * y) < 1.6:
            return False
    return True


@rule
def carry(observation: Array, mask: Array, noise: float) -> int:
    """Return the action of the player who has the ball: a shot, a pass or a run."""
    goal_x, goal_y = UNIT * observation[features.GOAL], UNIT * observation[features.GOAL + 1]
    threat_x, threat_y = (
        UNIT * observation[features.THREAT],
        UNIT * observation[features.THREAT + 1],
    )
    mate_x, mate_y = (
        UNIT * observation[features.RECEIVER],
        UNIT * observation[features.RECEIVER + 1],
    )
    to_goal, pressure = norm(goal_x, goal_y), norm(threat_x, threat_y)
    if to_goal < 6 + 3 * noise or (to_goal < 12 and pressure < 2.2):
        return SHOOT
    eager = observation[features.IS_KEEPER] > 0 or (pressure < 3.5 and threat_x > 0)
    if mask[PASS] and eager and mate_x > -5 and is_clear(observation, mate_x, mate_y):
        return PASS
    if mask[PASS] and observation[features.IS_KEEPER] and pressure < 2.5:
        return SHOOT  # a clearance
    x, y = goal_x / to_goal, goal_y / to_goal
    if pressure < 4.5 and threat_x * x + threat_y * y > 0:
        side = 1.3 if threat_y * x - threat_x * y < 0 else -1.3
        x, y = x - side * y, y + side * x
    return towards(x, y)


@Kernel
def play(
    row: int, observations: Array, masks: Array, noise: Array, level: int, actions: Array
) -> None:
    observation, mask = observations[row], masks[row]
    # The pitch's size follows from where the goal is.
    half_length = UNIT * observation[features.GOAL] / max(1 - observation[features.POSITION], 1e-3)
    x, y = half_length * observation[features.POSITION], -UNIT * observation[features.GOAL + 1]
    ball_x, ball_y = (
        x + UNIT * observation[features.BALL],
        y + UNIT * observation[features.BALL + 1],
    )
    to_ball, ours = UNIT * observation[features.BALL_RANGE], observation[features.WE_HAVE_BALL] > 0
    from_goal = norm(ball_x + half_length, ball_y)
    keeper = observation[features.IS_KEEPER] > 0 and len(observation) > OTHERS + PER_PLAYER

    if observation[features.HAS_BALL]:
        action = carry(observation, mask, noise_at(noise[row], 1))
    elif mask[TACKLE]:
        action = TACKLE
    else:
        if observation[features.IS_NEAREST] and not ours and (not keeper or from_goal < 5):
            ahead = min(to_ball, 6.0)  # steps
            goal_x = ball_x + ahead * observation[features.BALL_VELOCITY]
            goal_y = ball_y + ahead * observation[features.BALL_VELOCITY + 1]
        elif keeper:
            out = min(2.2, from_goal / 2) / from_goal
            goal_x, goal_y = -half_length + out * (ball_x + half_length), out * ball_y
        elif ours:
            goal_x = min(
                ball_x + (0.6 + observation[features.HOME]) * half_length, 0.75 * half_length
            )
            goal_y = 0.55 * half_length * observation[features.HOME + 1]
        else:
            goal_x = 0.6 * ball_x + (observation[features.HOME] - 0.02) * half_length
            goal_x = max(goal_x, -0.85 * half_length)
            goal_y = 0.55 * ball_y + 0.2 * half_length * observation[features.HOME + 1]
        action = towards(goal_x - x, goal_y - y)
    actions[row] = STOP if noise_at(noise[row], 0) < HESITATION[level] else action
