"""Two cars that turn and boost push a ball on a flat pitch."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, rivals, uniform
from arena_studies.experiment import Figures, Study, Trial

LENGTH, WIDTH, MOUTH, TOUCH, STEPS = 1.0, 0.8, 0.35, 0.09, 150  # half of each, from the centre
X, Y, ACROSS, UP, BALL = 0, 1, 2, 3, 2  # a body's numbers, and the ball's row after the cars'
SUMMED, COMBINED = range(2)


@dataclass
class Pitch:
    """The bodies [3, 4], where the cars point, and each seat's totals of both kinds of reward."""

    bodies: Array = field(default_factory=lambda: np.zeros((3, 4)))
    headings: Array = field(default_factory=lambda: np.zeros(2))
    totals: Array = field(default_factory=lambda: np.zeros((2, 2)))
    goal: int = 0
    played: int = 0


def combined(first: float, second: float) -> float:
    """Return the kinesthetic reward combination: the geometric mean, positive only if both are."""
    return math.sqrt(abs(first * second)) * (1 if min(first, second) > 0 else -1)


def reset(state: Pitch, rng: Rng) -> None:
    for body in range(3):
        state.bodies[body, X], state.bodies[body, Y] = 1.4 * uniform(rng) - 0.7, uniform(rng) - 0.5
    state.headings[0], state.headings[1] = math.tau * uniform(rng), math.tau * uniform(rng)


def acts(state: Pitch, seat: int) -> bool:
    return True


def drive(state: Pitch, seat: int, action: int) -> None:
    """Steer and accelerate a car, hit the ball if it touches, and add both kinds of reward."""
    car, ball = state.bodies[seat], state.bodies[BALL]
    state.headings[seat] += 0.35 * (action % 3 - 1)
    speed = 0.8 * math.hypot(car[ACROSS], car[UP]) + 0.005 * (action // 3)
    car[ACROSS] = speed * math.cos(state.headings[seat])
    car[UP] = speed * math.sin(state.headings[seat])
    gap = math.hypot(ball[X] - car[X], ball[Y] - car[Y]) + 1e-9
    across, up = (ball[X] - car[X]) / gap, (ball[Y] - car[Y]) / gap
    closing = across * car[ACROSS] + up * car[UP]
    hit = 1.6 * max(closing - across * ball[ACROSS] - up * ball[UP], 0.0) * (gap < TOUCH)
    ball[ACROSS], ball[UP] = ball[ACROSS] + hit * across, ball[UP] + hit * up
    aim = LENGTH * (1 - 2 * seat) - ball[X]
    aligned = (across * aim - up * ball[Y]) / (math.hypot(aim, ball[Y]) + 1e-9)
    state.totals[seat, SUMMED] += (20 * closing + aligned) / 2
    state.totals[seat, COMBINED] += combined(20 * closing, aligned)


def step(state: Pitch, actions: Array, rewards: Array, rng: Rng) -> bool:
    for seat in range(2):
        drive(state, seat, actions[seat])
    ball = state.bodies[BALL]
    if abs(ball[X] + ball[ACROSS]) > LENGTH and abs(ball[Y]) < MOUTH:
        state.goal = 1 if ball[X] > 0 else -1
    for row in range(3):
        body = state.bodies[row]
        for axis in range(2):
            limit = (WIDTH if axis else LENGTH) + TOUCH * (row != BALL)
            body[ACROSS + axis] *= 0.97 if abs(body[axis] + body[ACROSS + axis]) < limit else -0.8
            body[axis] += body[ACROSS + axis]
    state.played += 1
    outcome(state, rewards)
    return state.goal != 0 or state.played == STEPS


def observe(state: Pitch, seat: int, out: Array) -> None:
    """Give the ball, the other car, the goal and the ball's velocity, from the driver's seat."""
    car, ball, other = state.bodies[seat], state.bodies[BALL], state.bodies[1 - seat]
    cos, sin = math.cos(state.headings[seat]), math.sin(state.headings[seat])
    xs = ball[X] - car[X], other[X] - car[X], LENGTH * (1 - 2 * seat) - ball[X], 20 * ball[ACROSS]
    ys = ball[Y] - car[Y], other[Y] - car[Y], -ball[Y], 20 * ball[UP]
    for row in range(4):
        size = math.hypot(xs[row], ys[row])
        ahead, left = cos * xs[row] + sin * ys[row], cos * ys[row] - sin * xs[row]
        out[3 * row] = ahead / (size + 0.05)
        out[3 * row + 1] = left / (size + 0.05)
        out[3 * row + 2] = size
    out[12] = 20 * math.hypot(car[ACROSS], car[UP])


def outcome(state: Pitch, scores: Array) -> None:
    scores[0], scores[1] = state.goal, -state.goal


def terms(state: Pitch, seat: int, totals: Array) -> None:
    totals[SUMMED], totals[COMBINED] = state.totals[seat, SUMMED], state.totals[seat, COMBINED]


def car_soccer() -> Game:
    """The first goal wins. Both terms join a car's speed to the ball with its line on the goal."""
    spec = Spec(
        name="car_soccer",
        seats=rivals(2),
        observation=np.dtype((np.float32, (13,))),
        actions=Discrete(9),  # three ways to steer, each coasting, driving or boosting
        step_limit=STEPS,
        simultaneous=True,
        chance=True,
        reward_terms=("summed", "combined"),
    )
    return Game(
        spec=spec,
        state=Pitch,
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
    )


def run(trial: Trial) -> Figures:
    methods: dict[str, dict[str, Any]] = {
        "a sum": {"rewards": {"summed": 0.01, "combined": 0.0}},
        "the combination": {},
        "with auxiliary heads": {"agent.loss": "lucy_skg", "agent.loss_weight": 0.1},
    }
    runs = {name: trial.train(1 / len(methods), each) for name, each in methods.items()}
    return {
        name: trial.play("car_soccer", each, "random", games=1000).mean_return
        for name, each in runs.items()
    }


STUDY = Study(
    paper="A combined reward, and auxiliary heads, each speed up learning Rocket League "
    "(Moschopoulos et al., 2023).",
    scaled_down="A flat game for two with nine actions, and two terms. Methods get equal time, "
    "and not equal steps.",
    measure="goals a game over random play",
    claims=[("the combination", "a sum"), ("with auxiliary heads", "the combination")],
    run=run,
)
