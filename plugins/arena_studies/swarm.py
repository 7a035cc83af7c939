"""Drones in a plane fly to their goals across each other's paths, and should not collide."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Continuous, Entities, Game, Rng, Seat, Spec, named_parts, uniform
from arena_studies.experiment import Figures, Study, Trial

DRONES, TOUCH, NEAR, STEPS, REWIND, PENALTY = 6, 0.2, 0.8, 60, 6, 0.5
NOW, PLACE, VELOCITY, GOAL = 0, 0, 2, 4  # the present frame, and where a drone's pairs start


@dataclass
class Flight:
    """The drones now and at the last two marks [3, DRONES, 6], and each one's totals."""

    replay: float = 0.0
    frames: Array = field(default_factory=lambda: np.zeros((3, DRONES, 6)))
    touching: Array = field(default_factory=lambda: np.zeros(DRONES, int))
    crashes: Array = field(default_factory=lambda: np.zeros(DRONES))
    arrivals: Array = field(default_factory=lambda: np.zeros(DRONES))
    earned: Array = field(default_factory=lambda: np.zeros(DRONES))
    played: int = 0


def copy_frame(state: Flight, source: int, target: int) -> None:
    for drone in range(DRONES):
        for number in range(6):
            state.frames[target, drone, number] = state.frames[source, drone, number]


def new_goal(drone: Array, rng: Rng) -> None:
    """Send a drone to the far side of the ring."""
    angle = math.atan2(-drone[1], -drone[0]) + uniform(rng) - 0.5
    drone[GOAL], drone[GOAL + 1] = math.cos(angle), math.sin(angle)


def reset(state: Flight, rng: Rng) -> None:
    for seat in range(DRONES):
        drone, angle = state.frames[NOW, seat], math.tau * (seat + uniform(rng) / 2) / DRONES
        drone[0], drone[1] = math.cos(angle), math.sin(angle)
        new_goal(drone, rng)
    copy_frame(state, NOW, 1)


def acts(state: Flight, seat: int) -> bool:
    return True


def gap(drone: Array, other: Array, part: int) -> float:
    return math.sqrt((other[part] - drone[0]) ** 2 + (other[part + 1] - drone[1]) ** 2)


def step(state: Flight, actions: Array, rewards: Array, rng: Rng) -> bool:
    if state.played % REWIND == 0:
        copy_frame(state, 1, 2)
        copy_frame(state, NOW, 1)
    drones, crashed = state.frames[NOW], False
    for seat in range(DRONES):
        drone, before = drones[seat], gap(drones[seat], drones[seat], GOAL)
        for axis in range(2):
            drone[VELOCITY + axis] = 0.75 * drone[VELOCITY + axis] + 0.03 * actions[seat, axis]
            drone[axis] += drone[VELOCITY + axis]
        rewards[seat] = before - gap(drone, drone, GOAL)
        if gap(drone, drone, GOAL) < TOUCH:
            state.arrivals[seat] += 1
            new_goal(drone, rng)
    for seat in range(DRONES):
        touches = (
            sum(gap(drones[seat], drones[other], PLACE) < TOUCH for other in range(DRONES)) > 1
        )
        crashes, state.touching[seat] = touches and not state.touching[seat], touches
        state.crashes[seat] += crashes
        rewards[seat] -= PENALTY * crashes
        state.earned[seat] += rewards[seat]
        crashed |= crashes
    if crashed and uniform(rng) < state.replay:
        copy_frame(state, 2, NOW)
        copy_frame(state, 2, 1)
    state.played += 1
    return state.played == STEPS


def observe(state: Flight, seat: int, out: Any) -> None:
    drone = state.frames[NOW, seat]
    for axis in range(2):
        out.own[axis] = (drone[GOAL + axis] - drone[axis]) / (gap(drone, drone, GOAL) + 0.1)
        out.own[2 + axis] = 10 * drone[VELOCITY + axis]
    for row in range(DRONES - 1):
        other, entity = state.frames[NOW, (seat + 1 + row) % DRONES], out.entities[row]
        if gap(drone, other, PLACE) < NEAR:
            entity[0] = 2 * (1.01 - gap(drone, other, PLACE) / NEAR)
            for axis in range(2):
                entity[1 + axis] = 3 * (other[axis] - drone[axis])
                entity[3 + axis] = 10 * (other[VELOCITY + axis] - drone[VELOCITY + axis])


def outcome(state: Flight, scores: Array) -> None:
    scores[:] = sum(state.earned) / DRONES


def terms(state: Flight, seat: int, totals: Array) -> None:
    totals[0], totals[1] = state.crashes[seat], state.arrivals[seat]


def swarm(*, replay: Annotated[float, Field(ge=0, le=1)] = 0.0) -> Game:
    """A drone earns its progress, less its crashes. By the chance `replay`, a crash rewinds."""
    spec = Spec(
        name="swarm",
        seats=(Seat(0),) * DRONES,
        observation=named_parts(entities=(DRONES - 1, 5), own=4),
        entities=Entities(),
        actions=Continuous(2),
        step_limit=STEPS,
        score_range=(-30, 30),
        zero_sum=False,
        simultaneous=True,
        hidden_information=True,
        chance=True,
        reward_terms=("crashes", "arrivals"),
    )
    return Game(
        spec=spec,
        state=Flight,
        tunables={"replay": replay},
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
    )


def run(trial: Trial) -> Figures:
    methods = {
        "an MLP": {"agent.network": "mlp"},
        "attention": {},
        "with replayed collisions": {"game": "swarm,replay=0.75"},
    }
    runs = {name: trial.train(1 / len(methods), each) for name, each in methods.items()}
    found = {name: trial.play("swarm", each, games=300).terms for name, each in runs.items()}
    return {name: each["crashes"] / max(each["arrivals"], 0.01) for name, each in found.items()}


STUDY = Study(
    paper="Attention over neighbours, and replaying collisions, each cut a swarm's crashes "
    "(Huang et al., 2023).",
    scaled_down="Six point masses in a plane with no obstacles, and millions of steps in place "
    "of a billion.",
    measure="crashes for each goal reached",
    claims=[("an MLP", "attention"), ("attention", "with replayed collisions")],
    run=run,
)
