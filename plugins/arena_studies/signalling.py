"""A speaker says a word for each property of an object, and a listener guesses the object."""

from dataclasses import dataclass, field

import numpy as np

from arena import (
    AnyGame,
    Array,
    Decision,
    Game,
    MultiDiscrete,
    Policy,
    Request,
    Rng,
    Seat,
    Spec,
    draw,
)
from arena_studies.experiment import Figures, Study, Trial

PROPERTIES, VALUES, EXAMPLES = 4, 8, 20
WORDS = np.array([3, 6, 0, 5, 7, 1, 4, 2])  # the true language: the word for each value


@dataclass
class Exchange:
    """The object and then the message [2, PROPERTIES], and the share that was guessed right."""

    shown: Array = field(default_factory=lambda: np.zeros((2, PROPERTIES), int))
    turn: int = 0
    right: float = 0.0


def reset(state: Exchange, rng: Rng) -> None:
    for part in range(PROPERTIES):
        state.shown[0, part] = draw(rng, VALUES)


def acts(state: Exchange, seat: int) -> bool:
    return seat == state.turn


def step(state: Exchange, actions: Array, rewards: Array, rng: Rng) -> bool:
    for part in range(PROPERTIES):
        if state.turn:
            state.right += (actions[1, part] == state.shown[0, part]) / PROPERTIES
        else:
            state.shown[1, part] = actions[0, part]
    state.turn += 1
    outcome(state, rewards)
    return state.turn == 2


def observe(state: Exchange, seat: int, out: Array) -> None:
    for part in range(PROPERTIES):
        out[seat, part, state.shown[seat, part]] = 1


def outcome(state: Exchange, scores: Array) -> None:
    scores[:] = state.right


class Native(Policy):
    """Speaks and understands the true language."""

    def __init__(self, game: AnyGame) -> None:
        """It needs nothing of the game."""

    def act(self, request: Request) -> Decision:
        seen = request.observation.sum(axis=1).argmax(axis=2)
        return Decision(
            action=np.where(request.seat[:, None], np.argsort(WORDS)[seen], WORDS[seen])
        )


def signalling() -> Game:
    """Both earn the share of the properties guessed right. `scripted` knows the true language."""
    spec = Spec(
        name="signalling",
        seats=(Seat(0), Seat(0)),
        observation=np.dtype((np.uint8, (2, PROPERTIES, VALUES))),
        actions=MultiDiscrete((VALUES,) * PROPERTIES),
        step_limit=2,
        score_range=(0, 1),
        zero_sum=False,
        hidden_information=True,
        chance=True,
    )
    return Game(
        spec=spec,
        state=Exchange,
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        scripted=Native,
    )


def run(trial: Trial) -> Figures:
    taught = trial.train(1 / 2, {"members.main.imitate": {"player": "scripted", "games": EXAMPLES}})
    players = {
        "self-play": trial.train(1 / 2),
        "supervision": f"{taught}@main-0",
        "supervision, then self-play": taught,
    }
    return {
        name: trial.play("signalling", each, "scripted", games=2000).mean_return
        for name, each in players.items()
    }


STUDY = Study(
    paper="Supervision and then self-play keeps a given language, which self-play alone does "
    "not find (Lowe et al., 2020).",
    scaled_down="Four properties of eight values, 20 examples, and one pair in place of a "
    "population.",
    measure="the accuracy beside a native",
    claims=[
        ("supervision, then self-play", "self-play"),
        ("supervision, then self-play", "supervision"),
    ],
    run=run,
)
