"""The rules of air hockey: two mallets, moved by analogue sticks, play to the first goal.

As in the sport, stalling is a foul: whoever has the puck in their half for too long loses.
The table's middle is (0, 0), and seat 0 defends the goal at y = -1. Each seat sees and steers as
if that goal were its own.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from arena import (
    Array,
    Continuous,
    Game,
    Rng,
    Spec,
    State,
    draw,
    named_parts,
    rivals,
    rule,
    uniform,
)

HALF_WIDTH, HALF_LENGTH, HALF_GOAL, PUCK_RADIUS, MALLET_RADIUS = 0.5, 1.0, 0.27, 0.04, 0.06
STEPS_A_SECOND, MAX_SECONDS = 30, 600
MALLET_SPEED, PUCK_SPEED = 1.4, 3.5  # the most, in a second; a mallet's is along each axis
BOUNCE, GLIDE = 2.0, 0.995
LOOK_AHEAD = 0.3  # the seconds of the puck's flight that count as territory
FOUL_STEPS = 2 * STEPS_A_SECOND
NOBODY = -1


@dataclass
class Disc:
    """The puck or a mallet."""

    x: float = 0.0
    y: float = 0.0
    vx: float = 0.0
    vy: float = 0.0


@dataclass
class Table:
    """The state of a game."""

    puck: Disc = field(default_factory=Disc)
    mallets: list[Disc] = field(default_factory=lambda: [Disc(y=-0.8), Disc(y=0.8)])
    played: int = 0
    steps: int = 0
    held: int = 0  # the steps since the puck crossed the middle
    winner: int = NOBODY
    scatter: float = 0.0


@rule
def reset(state: State, rng: Rng) -> None:
    state.puck.x = 0.6 * uniform(rng) - 0.3
    state.puck.y = 0.6 * draw(rng, 2) - 0.3
    if uniform(rng) < state.scatter:
        puck, angle, speed = state.puck, math.tau * uniform(rng), PUCK_SPEED * uniform(rng) ** 2
        puck.x, puck.y = 0.9 * uniform(rng) - 0.45, 1.8 * uniform(rng) - 0.9
        puck.vx, puck.vy = speed * math.cos(angle), speed * math.sin(angle)
        for mallet in state.mallets:
            mallet.x, mallet.y = 0.8 * uniform(rng) - 0.4, mallet.y * (0.1 + uniform(rng))


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def within(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


@rule
def push(mallet: Any, stick: Array, facing: int) -> None:
    """Move a mallet within its own half. `facing` is 1 for seat 0, and -1 for seat 1."""
    reach = facing * MALLET_SPEED / STEPS_A_SECOND
    x = within(mallet.x + reach * stick[0], HALF_WIDTH - MALLET_RADIUS)
    depth = -facing * (mallet.y + reach * stick[1])
    y = -facing * max(MALLET_RADIUS, min(HALF_LENGTH - MALLET_RADIUS, depth))
    mallet.vx, mallet.vy = (x - mallet.x) * STEPS_A_SECOND, (y - mallet.y) * STEPS_A_SECOND
    mallet.x, mallet.y = x, y


@rule
def strike(puck: Any, mallet: Any) -> None:
    """Bounce the puck off a mallet that overlaps it."""
    x, y, touching = puck.x - mallet.x, puck.y - mallet.y, PUCK_RADIUS + MALLET_RADIUS
    gap = math.sqrt(x * x + y * y)
    if 0 < gap < touching:
        x, y = x / gap, y / gap
        puck.x, puck.y = mallet.x + x * touching, mallet.y + y * touching
        closing = BOUNCE * min(0.0, (puck.vx - mallet.vx) * x + (puck.vy - mallet.vy) * y)
        puck.vx, puck.vy = puck.vx - closing * x, puck.vy - closing * y


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    puck, side = state.puck, int(state.puck.y > 0)
    for seat in range(2):
        push(state.mallets[seat], actions[seat], 1 - 2 * seat)
        strike(puck, state.mallets[seat])
    kept = GLIDE * PUCK_SPEED / max(PUCK_SPEED, math.sqrt(puck.vx**2 + puck.vy**2))
    puck.vx, puck.vy = puck.vx * kept, puck.vy * kept
    puck.x, puck.y = puck.x + puck.vx / STEPS_A_SECOND, puck.y + puck.vy / STEPS_A_SECOND
    if abs(puck.x) > HALF_WIDTH - PUCK_RADIUS:
        puck.x, puck.vx = within(puck.x, HALF_WIDTH - PUCK_RADIUS), -puck.vx
    if abs(puck.y) > HALF_LENGTH - PUCK_RADIUS:
        if abs(puck.x) < HALF_GOAL:
            state.winner = 0 if puck.y > 0 else 1
        puck.y, puck.vy = within(puck.y, HALF_LENGTH - PUCK_RADIUS), -puck.vy
    state.played += 1
    state.held = state.held + 1 if (puck.y > 0) == side else 0
    if state.held >= FOUL_STEPS and state.winner == NOBODY:
        state.winner = 1 - side
    outcome(state, rewards)
    return bool(state.winner != NOBODY or state.played >= state.steps)


@rule
def show(disc: Any, facing: int, out: Array) -> None:
    out[0], out[1] = facing * disc.x, facing * disc.y
    out[2], out[3] = facing * disc.vx, facing * disc.vy


@rule
def observe(state: State, seat: int, out: Any) -> None:
    facing = 1 - 2 * seat
    show(state.puck, facing, out.puck)
    show(state.mallets[seat], facing, out.own)
    show(state.mallets[1 - seat], facing, out.other)
    out.gap[0], out.gap[1] = out.puck[0] - out.own[0], out.puck[1] - out.own[1]
    out.held[0] = math.copysign(state.held / FOUL_STEPS, out.puck[1])


@rule
def outcome(state: State, scores: Array) -> None:
    if state.winner != NOBODY:
        scores[state.winner], scores[1 - state.winner] = 1, -1


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    """Write how well the seat stands. Each is 0 once the game is over, so none can be farmed."""
    if state.winner == NOBODY and state.played < state.steps:
        puck, mallet, facing = state.puck, state.mallets[seat], 1 - 2 * seat
        totals[0] = facing * (puck.y + LOOK_AHEAD * puck.vy)
        totals[1] = -math.hypot(puck.x - mallet.x, puck.y - mallet.y)


def air_hockey(
    *,
    seconds: Annotated[int, Field(ge=1, le=MAX_SECONDS)] = 10,
    scatter: Annotated[float, Field(ge=0, le=1)] = 0.0,
) -> Game:
    """Air hockey to the first goal or foul. After `seconds` without one, it is a draw.

    `scatter` is the share of games that start with the discs at random, and the puck moving.
    """
    return Game(
        spec=Spec(
            name="air_hockey",
            seats=rivals(2),
            observation=named_parts(puck=4, own=4, other=4, gap=2, held=1),
            actions=Continuous(2),
            step_limit=MAX_SECONDS * STEPS_A_SECOND,
            simultaneous=True,
            chance=True,
            reward_terms=("territory", "nearness"),
        ),
        state=Table,
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
        tunables={"steps": seconds * STEPS_A_SECOND, "scatter": scatter},
        action_names=("right", "forward"),
        view="arena_games.air_hockey.view:Rink",
        scripted="arena_games.air_hockey.bot:Chaser",
    )
