"""Each of two players offers one of three answers, and a judge with cyclic tastes prefers one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from arena import Array, Discrete, Game, Rng, Spec, rivals
from arena_league import exploit
from arena_studies.experiment import Figures, Study, Trial

# The chance that the row is preferred to the column. The optimum is (1, 2, 4) / 7.
PREFERRED = np.array([[0.5, 0.9, 0.3], [0.1, 0.5, 0.6], [0.7, 0.4, 0.5]])


@dataclass
class Verdict:
    """The first player's chance of being preferred, less one half."""

    lead: float = 0.0


def reset(state: Verdict, rng: Rng) -> None:
    """There is one prompt."""


def acts(state: Verdict, seat: int) -> bool:
    return True


def step(state: Verdict, actions: Array, rewards: Array, rng: Rng) -> bool:
    state.lead = PREFERRED[actions[0], actions[1]] - 0.5
    outcome(state, rewards)
    return True


def observe(state: Verdict, seat: int, out: Array) -> None:
    out[0] = 1


def outcome(state: Verdict, scores: Array) -> None:
    scores[0], scores[1] = state.lead, -state.lead


def preferences() -> Game:
    """A score is the chance of being preferred, less one half."""
    spec = Spec(
        name="preferences",
        seats=rivals(2),
        observation=np.dtype((np.float32, (1,))),
        actions=Discrete(len(PREFERRED)),
        step_limit=1,
        score_range=(-0.5, 0.5),
        simultaneous=True,
        perfect_recall=True,
    )
    return Game(
        spec=spec,
        state=Verdict,
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
    )


def run(trial: Trial) -> Figures:
    generator, options = np.random.default_rng(trial.seed), np.eye(len(PREFERRED))
    first, second = generator.integers(len(options), size=(2, 10_000))
    won = generator.random(len(first)) < PREFERRED[first, second]
    rewards = (
        LogisticRegression(fit_intercept=False).fit(options[first] - options[second], won).coef_
    )
    players: dict[str, Any] = {
        "self-play": trial.train(1 / 2),
        "a fitted reward": lambda *_: int(rewards.argmax()),
    }
    return {name: exploit("preferences", each).exploitability for name, each in players.items()}


STUDY = Study(
    paper="Self-play finds the mixed optimum of cyclic preferences, and a fitted reward does "
    "not (Swamy et al., 2024).",
    scaled_down="Three answers to one prompt. The Bradley-Terry reward is maximised exactly.",
    measure="the lead of the best answer to it",
    claims=[("a fitted reward", "self-play")],
    run=run,
)
