"""Two policies take turns with one body, in a row of rooms. Some flash until switched off."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, draw, rivals
from arena_studies.experiment import Figures, Study, Trial

ROOMS, CELLS, COLOURS, TURN, STEPS = 12, 3, 8, 16, 128  # the switch is in a room's middle cell
LEFT, RIGHT, SWITCH = range(3)
EXPLORE, CONTROL, LIGHTS = 0, 1, 3  # the seats; and the lights in a room, each seen by itself
AIMS = {"adversarial": (-1, 1), "avoiding": (1, 1), "seeking": (-1, -1)}  # each seat's sign on ln p


@dataclass
class House:
    """The rooms, and the counts behind the density of what has been seen."""

    signs: Array = field(default_factory=lambda: np.zeros(2))
    flashing: Array = field(default_factory=lambda: np.zeros(ROOMS, int))
    visited: Array = field(default_factory=lambda: np.zeros(ROOMS, int))
    seen: Array = field(default_factory=lambda: np.zeros(1 + LIGHTS, int))  # the room, and lights
    counts: Array = field(default_factory=lambda: np.full((1 + LIGHTS, ROOMS), 0.1))
    place: int = 0
    played: int = 0
    total: float = 0.0


def look(state: House, rng: Rng) -> None:
    state.seen[0] = room = state.place // CELLS
    state.visited[room] = 1
    for light in range(1, 1 + LIGHTS):
        state.seen[light] = state.flashing[room] * (1 + draw(rng, COLOURS))


def reset(state: House, rng: Rng) -> None:
    for room in range(1, ROOMS):
        state.flashing[room] = draw(rng, 2)
    look(state, rng)


def acts(state: House, seat: int) -> bool:
    return seat == state.played // TURN % 2


def log_density(state: House) -> float:
    """Return ln p of what is in sight, by an independent categorical for each thing."""
    return sum(
        math.log(state.counts[n, state.seen[n]] / sum(state.counts[n])) for n in range(1 + LIGHTS)
    )


def step(state: House, actions: Array, rewards: Array, rng: Rng) -> bool:
    action, alone = actions[int(acts(state, CONTROL))], state.signs[0] == state.signs[1]
    state.place = min(max(state.place + (action == RIGHT) - (action == LEFT), 0), ROOMS * CELLS - 1)
    if action == SWITCH and state.place % CELLS == 1:
        state.flashing[state.place // CELLS] = 0
    look(state, rng)
    if alone or state.played % (2 * TURN) >= 1.5 * TURN:  # or the second half of Control's turn
        paid = log_density(state) / STEPS * (1 if alone else 4)
        rewards[0] = state.signs[0] * paid
        rewards[1] = state.signs[1] * paid
        state.total += paid
    if alone or acts(state, CONTROL):
        for thing in range(1 + LIGHTS):
            state.counts[thing, state.seen[thing]] += 1
    state.played += 1
    return state.played == STEPS


def observe(state: House, seat: int, out: Array) -> None:
    room, known = state.seen[0], state.counts[0]
    out[state.place % CELLS], out[3], out[4] = 1, state.flashing[room], seat
    out[5], out[6], out[7] = state.played % TURN / TURN, state.played / STEPS, room / ROOMS
    for offset in range(5):
        out[8 + offset] = math.sqrt(known[min(max(room + offset - 2, 0), ROOMS - 1)] / sum(known))


def outcome(state: House, scores: Array) -> None:
    scores[0], scores[1] = state.signs[0] * state.total, state.signs[1] * state.total


def terms(state: House, seat: int, totals: Array) -> None:
    totals[0] = sum(state.visited)


def surprise(*, aim: Literal["adversarial", "avoiding", "seeking"] = "adversarial") -> Game:
    """Control is paid for what is familiar, and Explore against it; or both share an `aim`."""
    spec = Spec(
        name="surprise",
        seats=rivals(2),
        observation=np.dtype((np.float32, (13,))),
        actions=Discrete(SWITCH + 1),
        step_limit=STEPS,
        score_range=(-30, 30),
        zero_sum=False,
        hidden_information=True,
        chance=True,
        reward_terms=("new_rooms",),
    )
    return Game(
        spec=spec,
        state=House,
        tunables={"signs": list(AIMS[aim])},
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
    )


def run(trial: Trial) -> Figures:
    runs = {aim: trial.train(1 / len(AIMS), {"game": f"surprise,aim={aim}"}) for aim in AIMS}
    return {
        aim: 1 + trial.play("surprise", each, each, games=500).terms["new_rooms"]
        for aim, each in runs.items()
    }


STUDY = Study(
    paper="Adversarial Surprise explores more than minimising or seeking surprise (Fickinger et "
    "al., 2021).",
    scaled_down="Twelve rooms in a row, and turns of 16 steps. The novelty seeker maximises the "
    "same surprise.",
    measure="the rooms visited",
    claims=[("adversarial", "avoiding"), ("adversarial", "seeking")],
    run=run,
)
