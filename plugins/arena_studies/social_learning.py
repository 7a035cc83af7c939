"""Agents search a rugged NK landscape. Each tries a solution, and keeps it if it is better."""

from dataclasses import dataclass, field

import numpy as np

from arena import Array, Decision, Discrete, Game, Policy, Request, Rng, Seat, Spec, draw, uniform
from arena_studies.experiment import Figures, Study, Trial

AGENTS, BITS, LINKED, STEPS, MET = 24, 11, 6, 60, 3  # each bit's part depends on LINKED bits
BEST, MAJORITY, FLIP, BLEND, LEAP = range(5)  # BLEND: the best neighbour's, with one bit flipped


@dataclass
class Society:
    """The payoff of every solution, each agent's solution, and those that it has just met."""

    payoffs: Array = field(default_factory=lambda: np.zeros(1 << BITS, np.float32))
    solutions: Array = field(default_factory=lambda: np.zeros(AGENTS, int))
    met: Array = field(default_factory=lambda: np.zeros((AGENTS, MET), int))  # the best first
    earned: float = 0.0
    played: int = 0


def meet(state: Society, rng: Rng) -> None:
    for agent in range(AGENTS):
        met = state.met[agent]
        for place in range(MET):
            met[place] = state.solutions[(agent + 1 + draw(rng, AGENTS - 1)) % AGENTS]
            if state.payoffs[met[place]] > state.payoffs[met[0]]:
                met[0], met[place] = met[place], met[0]


def reset(state: Society, rng: Rng) -> None:
    parts = np.zeros(1 << LINKED)
    for bit in range(BITS):
        for pattern in range(len(parts)):
            parts[pattern] = uniform(rng)
        for solution in range(1 << BITS):
            state.payoffs[solution] += parts[(solution | solution << BITS) >> bit & len(parts) - 1]
    highest = max(state.payoffs)
    for solution in range(1 << BITS):
        state.payoffs[solution] = (state.payoffs[solution] / highest) ** 8
    for agent in range(AGENTS):
        state.solutions[agent] = draw(rng, 1 << BITS)
    meet(state, rng)


def acts(state: Society, seat: int) -> bool:
    return True


def step(state: Society, actions: Array, rewards: Array, rng: Rng) -> bool:
    for agent in range(AGENTS):
        met, own, action = state.met[agent], state.solutions[agent], actions[agent]
        tried = draw(rng, 1 << BITS) if action == LEAP else own if action == FLIP else met[0]
        if action == MAJORITY:
            tried = met[0] & met[1] | met[0] & met[2] | met[1] & met[2]
        tried ^= (action in (FLIP, BLEND)) << draw(rng, BITS)
        state.solutions[agent] = tried if state.payoffs[tried] > state.payoffs[own] else own
    mean = sum(state.payoffs[solution] for solution in state.solutions) / AGENTS
    rewards[:] = mean / STEPS
    state.earned += mean / STEPS
    state.played += 1
    meet(state, rng)
    return state.played == STEPS


def observe(state: Society, seat: int, out: Array) -> None:
    own, best = state.payoffs[state.solutions[seat]], state.payoffs[state.met[seat, 0]]
    out[0] = best > own
    out[1] = 2 * own - 1
    out[2] = 2 * best - 1
    out[3] = 2 * state.played / STEPS - 1
    out[4] = sum(each == state.solutions[seat] for each in state.met[seat]) / MET


def outcome(state: Society, scores: Array) -> None:
    scores[:] = state.earned


def social_learning() -> Game:
    """All earn the society's mean payoff over time."""
    spec = Spec(
        name="social_learning",
        seats=(Seat(0),) * AGENTS,
        observation=np.dtype((np.float32, (5,))),
        actions=Discrete(LEAP + 1),
        step_limit=STEPS,
        score_range=(0, 1),
        zero_sum=False,
        simultaneous=True,
        hidden_information=True,
        chance=True,
    )
    return Game(
        spec=spec,
        state=Society,
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
    )


@dataclass
class Heuristic(Policy):
    """Copies in one way if a neighbour does better, and otherwise flips a bit."""

    copying: int

    def act(self, request: Request) -> Decision:
        return Decision(action=np.where(request.observation[:, 0] > 0, self.copying, FLIP))


def run(trial: Trial) -> Figures:
    players = {
        "learnt": trial.train(1),
        "copy the best": Heuristic(BEST),
        "copy the majority": Heuristic(MAJORITY),
        "a random mix": "random",
    }
    return {
        name: trial.play("social_learning", each, games=1000).mean_return
        for name, each in players.items()
    }


STUDY = Study(
    paper="A learnt way of social learning beats copying the best and the majority (Ha and "
    "Jeong, 2022).",
    scaled_down="24 agents, 11 bits and 60 steps. An agent picks one of five ways to search, "
    "and not each bit.",
    measure="the mean payoff",
    claims=[("learnt", "copy the best"), ("learnt", "copy the majority")],
    run=run,
)
