"""Selfish players pull arms at once, and those on one arm split its draw."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import rel_entr

from arena import (
    AnyGame,
    Array,
    Decision,
    Discrete,
    Game,
    Policy,
    Request,
    Rng,
    Spec,
    rivals,
    sample_uniform,
    uniform,
)
from arena_studies.experiment import Figures, Study, Trial

PLAYERS, MEANS, CAUTION = 4, np.array([0.9, 0.5, 0.2, 0.7, 0.1]), 0.3
ARMS = len(MEANS)


def equilibrium(means: Array) -> tuple[Array, Array]:
    """Return the arm of each player's place [rows, PLAYERS], and the lowest place's pay [rows]."""
    pays = (means[:, :, None] / np.arange(1, PLAYERS + 1)).reshape(len(means), -1)
    best = np.argsort(-pays, axis=1, kind="stable")[:, :PLAYERS]
    return best // PLAYERS, np.take_along_axis(pays, best[:, -1:], axis=1)[:, 0]


@dataclass
class Arms:
    """The last round, and each player's totals."""

    rounds: int = 0
    played: int = 0
    pulled: Array = field(default_factory=lambda: np.zeros(PLAYERS, int))
    draws: Array = field(default_factory=lambda: np.zeros(ARMS))
    earned: Array = field(default_factory=lambda: np.zeros(PLAYERS))
    regret: Array = field(default_factory=lambda: np.zeros(PLAYERS))  # against the best switch


def reset(state: Arms, rng: Rng) -> None:
    """Nothing is known at first."""


def acts(state: Arms, seat: int) -> bool:
    return True


def pay_on(actions: Array, seat: int, arm: int) -> float:
    """Return the share of an arm's draw that a player would get there."""
    return float(1 / (1 + sum(actions[other] == arm and other != seat for other in range(PLAYERS))))


def step(state: Arms, actions: Array, rewards: Array, rng: Rng) -> bool:
    for arm in range(ARMS):
        state.draws[arm] = uniform(rng) < MEANS[arm]
    for seat in range(PLAYERS):
        state.pulled[seat] = arm = actions[seat]
        rewards[seat] = state.draws[arm] * pay_on(actions, seat, arm)
        state.earned[seat] += rewards[seat]
        best = max(MEANS[other] * pay_on(actions, seat, other) for other in range(ARMS))
        state.regret[seat] += best - MEANS[arm] * pay_on(actions, seat, arm)
    state.played += 1
    return state.played == state.rounds


def observe(state: Arms, seat: int, out: Array) -> None:
    """Flag the arm that it pulled, and then that arm's draw."""
    out[state.pulled[seat]] = state.played > 0
    out[ARMS + state.pulled[seat]] = state.draws[state.pulled[seat]]


def outcome(state: Arms, scores: Array) -> None:
    for seat in range(PLAYERS):
        scores[seat] = state.earned[seat]


def terms(state: Arms, seat: int, totals: Array) -> None:
    totals[0] = state.regret[seat]


class Smaa(Policy):
    """Takes turns at the places of its estimated equilibrium, and explores from the worst."""

    memory_size = 2 * ARMS + PLAYERS + 1  # pulls, draws, the places, and the worst one's pay

    def __init__(self, game: AnyGame) -> None:
        self._actions = game.spec.actions

    def act(self, request: Request) -> Decision:
        memory, rows = request.memory.copy(), np.arange(len(request.seat))
        memory[:, : 2 * ARMS] += request.observation
        pulls, now = memory[:, :ARMS], int(memory[0, :ARMS].sum())
        means = (memory[:, ARMS : 2 * ARMS] + 0.5) / (pulls + 1)
        if now % PLAYERS == 0:
            memory[:, 2 * ARMS : -1], memory[:, -1] = equilibrium(means)
        places = memory[:, 2 * ARMS : -1].astype(int)
        lowest = memory[:, -1:]
        own = (request.seat + now) % PLAYERS
        divergence = rel_entr(means, lowest) + rel_entr(1 - means, 1 - lowest)
        doubted = pulls * divergence <= CAUTION * (np.log(now + 3) + 4 * np.log(np.log(now + 3)))
        doubted[rows[:, None], places] = False
        explores = (own == PLAYERS - 1) & (request.key % 2 == 0) & doubted.any(axis=1)
        other = sample_uniform(self._actions, doubted | ~explores[:, None], request.key)
        action = np.where(explores, other, places[rows, own])
        return Decision(
            action=(request.seat + now) % ARMS if now < 2 * ARMS else action, memory=memory
        )


def shareable_arms(*, rounds: Annotated[int, Field(ge=1, le=1_000_000)] = 100) -> Game:
    """Four players share five arms for some `rounds`. The player `scripted` is SMAA."""
    spec = Spec(
        name="shareable_arms",
        seats=rivals(PLAYERS),
        observation=np.dtype((np.float32, (2 * ARMS,))),
        actions=Discrete(ARMS),
        step_limit=rounds,
        score_range=(0, rounds),
        zero_sum=False,
        simultaneous=True,
        chance=True,
        reward_terms=("regret",),
    )
    return Game(
        spec=spec,
        state=Arms,
        tunables={"rounds": rounds},
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
        scripted=Smaa,
    )


def run(trial: Trial) -> Figures:
    figures = {}
    for rounds in (200, 2000, 20_000):
        record = trial.play(f"shareable_arms,rounds={rounds}", *["scripted"] * PLAYERS, games=16)
        figures[f"{rounds:,} rounds"] = record.terms["regret"]
    return figures | {"twice that of 2,000": 2 * figures["2,000 rounds"]}


STUDY = Study(
    paper="With SMAA, each selfish player's regret grows as the logarithm of the rounds (Xu et "
    "al., 2023).",
    scaled_down="Four players, five arms with even splits, and 20,000 rounds in place of 500,000.",
    measure="a player's regret",
    claims=[("twice that of 2,000", "20,000 rounds")],  # as a logarithm, and not as any root
    run=run,
)
