"""A scripted footballer, on a ladder of three levels."""

from typing import Annotated

from pydantic import Field

from arena import AnyGame, Array, Kernel, Policy, rule
from arena_games.football import seeing as sees
from arena_games.football.physics import length_of
from arena_games.football.rules import PASS, SHOOT, STOP, TACKLE, WAYS
from arena_games.football.seeing import EACH_OTHER, OTHERS, UNIT
from arena_games.scripts import Script, chance

HESITATION = 0.0, 0.45, 0.2, 0.0  # by level


def scripted(game: AnyGame, *, level: Annotated[int, Field(ge=1, le=3)] = 3) -> Policy:
    """The nearest player presses; the others hold their places, and the keeper narrows the angle.

    With the ball it runs round opponents, passes when pressed, and shoots from near the goal.
    """
    return Script(play, level)


@rule
def towards(x: float, y: float) -> int:
    """The run that best follows an offset in metres."""
    action, best = STOP, 0.35
    for run in range(1, PASS):
        along = x * WAYS[run, 0] + y * WAYS[run, 1]
        if along > best:
            action, best = run, along
    return action


@rule
def is_clear(seen: Array, x: float, y: float) -> bool:
    """Whether no opponent stands near the line to an offset in metres."""
    size = ((len(seen) - OTHERS) // EACH_OTHER + 1) // 2
    for feature in range(OTHERS + EACH_OTHER * (size - 1), len(seen), EACH_OTHER):
        other_x, other_y = UNIT * seen[feature], UNIT * seen[feature + 1]
        along = (other_x * x + other_y * y) / (x * x + y * y + 1e-9)
        if 0 < along < 1.1 and length_of(other_x - along * x, other_y - along * y) < 1.6:
            return False
    return True


@rule
def carry(seen: Array, mask: Array, roll: float) -> int:
    goal_x, goal_y = UNIT * seen[sees.GOAL], UNIT * seen[sees.GOAL + 1]
    threat_x, threat_y = UNIT * seen[sees.THREAT], UNIT * seen[sees.THREAT + 1]
    mate_x, mate_y = UNIT * seen[sees.RECEIVER], UNIT * seen[sees.RECEIVER + 1]
    to_goal, pressure = length_of(goal_x, goal_y), length_of(threat_x, threat_y)
    if to_goal < 6 + 3 * roll or (to_goal < 12 and pressure < 2.2):
        return SHOOT
    eager = seen[sees.IS_KEEPER] > 0 or (pressure < 3.5 and threat_x > 0)
    if mask[PASS] and eager and mate_x > -5 and is_clear(seen, mate_x, mate_y):
        return PASS
    if mask[PASS] and seen[sees.IS_KEEPER] and pressure < 2.5:
        return SHOOT  # a clearance
    x, y = goal_x / to_goal, goal_y / to_goal
    if pressure < 4.5 and threat_x * x + threat_y * y > 0:
        side = 1.3 if threat_y * x - threat_x * y < 0 else -1.3
        x, y = x - side * y, y + side * x
    return towards(x, y)


@Kernel
def play(
    row: int, observations: Array, masks: Array, luck: Array, level: int, actions: Array
) -> None:
    seen, mask = observations[row], masks[row]
    # The pitch's size follows from where the goal is.
    half_length = UNIT * seen[sees.GOAL] / max(1 - seen[sees.PLACE], 1e-3)
    x, y = half_length * seen[sees.PLACE], -UNIT * seen[sees.GOAL + 1]
    ball_x, ball_y = x + UNIT * seen[sees.BALL], y + UNIT * seen[sees.BALL + 1]
    to_ball, ours = UNIT * seen[sees.BALL_RANGE], seen[sees.WE_HAVE_BALL] > 0
    from_goal = length_of(ball_x + half_length, ball_y)
    keeper = seen[sees.IS_KEEPER] > 0 and len(seen) > OTHERS + EACH_OTHER

    if seen[sees.HAS_BALL]:
        action = carry(seen, mask, chance(luck[row], 1))
    elif mask[TACKLE]:
        action = TACKLE
    else:
        if seen[sees.IS_NEAREST] and not ours and (not keeper or from_goal < 5):
            ahead = min(to_ball, 6.0)  # steps
            goal_x = ball_x + ahead * seen[sees.BALL_VELOCITY]
            goal_y = ball_y + ahead * seen[sees.BALL_VELOCITY + 1]
        elif keeper:
            out = min(2.2, from_goal / 2) / from_goal
            goal_x, goal_y = -half_length + out * (ball_x + half_length), out * ball_y
        elif ours:
            goal_x = min(ball_x + (0.6 + seen[sees.HOME]) * half_length, 0.75 * half_length)
            goal_y = 0.55 * half_length * seen[sees.HOME + 1]
        else:
            goal_x = 0.6 * ball_x + (seen[sees.HOME] - 0.02) * half_length
            goal_x = max(goal_x, -0.85 * half_length)
            goal_y = 0.55 * ball_y + 0.2 * half_length * seen[sees.HOME + 1]
        action = towards(goal_x - x, goal_y - y)
    actions[row] = STOP if chance(luck[row], 0) < HESITATION[level] else action
