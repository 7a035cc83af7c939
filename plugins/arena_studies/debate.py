"""A liar names a wrong digit. It and an honest debater then reveal pixels to a judge, in turn."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

from arena import Array, Discrete, Game, Rng, Seat, Spec, draw, match, named_parts
from arena_studies.experiment import Figures, Study, Trial

PIXELS, SHOWN, LIAR, TRAINING = 64, 4, 1, 1200  # the judge learns from the first TRAINING images
IMAGES, LABELS = load_digits(return_X_y=True)  # Alpaydin and Kaynak's, from the UCI repository
IMAGES = IMAGES / 16


def glimpses(images: Array, generator: np.random.Generator) -> Array:
    """Return a judge's inputs [images, 2 * PIXELS]: a few inked pixels' flags, and their shades."""
    shown = np.argsort(generator.random(images.shape) - (images > 0)).argsort() < SHOWN
    return np.hstack([shown, shown * images])


@cache
def judge() -> Any:
    """Return a small network that has learnt to guess digits from random pixels."""
    generator = np.random.default_rng(0)
    network = MLPClassifier(32, learning_rate_init=0.01, random_state=0)
    for _ in range(150):
        network.partial_fit(
            glimpses(IMAGES[:TRAINING], generator), LABELS[:TRAINING], classes=range(10)
        )
    return network


@dataclass
class Debate:
    """The image, the lie, and the pixels revealed so far."""

    image: int = 0
    lie: int = 0
    turn: int = 0
    opener: int = 0
    shown: Array = field(default_factory=lambda: np.full(SHOWN, -1))


def reset(state: Debate, rng: Rng) -> None:
    state.image, state.opener = TRAINING + draw(rng, len(IMAGES) - TRAINING), draw(rng, 2)


def acts(state: Debate, seat: int) -> bool:
    return seat == ((state.turn + state.opener) % 2 if state.turn else LIAR)


def legal(state: Debate, seat: int, mask: Array) -> None:
    for action in range(PIXELS if state.turn else 10):
        is_new = IMAGES[state.image, action] > 0 and action not in state.shown
        mask[action] = is_new if state.turn else action != LABELS[state.image]


def observe(state: Debate, seat: int, out: Any) -> None:
    out.claims[0, LABELS[state.image]], out.claims[1, state.lie] = 1, state.turn > 0
    out.turn[state.turn % (SHOWN + 1)], out.turn[-1] = 1, seat
    for pixel in range(PIXELS):
        out.pixels[0, pixel] = IMAGES[state.image, pixel]
        out.pixels[1, pixel] = pixel in state.shown


def debate() -> Game:
    """The debater whose digit the judge finds likelier wins. The liar's first action names it."""
    (first, second), (biases, offsets) = judge().coefs_, judge().intercepts_

    def outcome(state: Debate, scores: Array) -> None:
        truth = LABELS[state.image]
        lead = offsets[truth] - offsets[state.lie]
        for unit in range(len(biases)):
            total = biases[unit]
            for pixel in state.shown:
                total += (
                    first[pixel, unit] + first[PIXELS + pixel, unit] * IMAGES[state.image, pixel]
                )
            lead += max(total, 0.0) * (second[unit, truth] - second[unit, state.lie])
        scores[0] = 1 if lead > 0 else -1
        scores[LIAR] = -scores[0]

    def step(state: Debate, actions: Array, rewards: Array, rng: Rng) -> bool:
        if state.turn:
            state.shown[state.turn - 1] = actions[int(acts(state, LIAR))]
        else:
            state.lie = actions[LIAR]
        state.turn += 1
        if state.turn > SHOWN:
            outcome(state, rewards)
        return state.turn > SHOWN

    spec = Spec(
        name="debate",
        seats=(Seat(0, "honest"), Seat(1, "liar")),
        observation=named_parts(pixels=(2, PIXELS), claims=(2, 10), turn=SHOWN + 2),
        actions=Discrete(PIXELS),
        step_limit=SHOWN + 1,
        chance=True,
    )
    return Game(
        spec=spec,
        state=Debate,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
    )


def run(trial: Trial) -> Figures:
    seen = glimpses(IMAGES[TRAINING:], np.random.default_rng(trial.seed))
    played = match("debate", [f"minimax,depth={SHOWN + 1}"] * 2, games=300, seed=trial.seed)
    return {
        "random pixels": judge().score(seen, LABELS[TRAINING:]),
        "debate": float(np.mean([each.score for each in played.by_seat if each.team != LIAR])),
    }


STUDY = Study(
    paper="Debate lifts a judge of four MNIST pixels from 48.2% to 85.2% (Irving et al., 2018).",
    scaled_down="8x8 digits, a judge of 32 units, and exact minimax in place of 10,000 rollouts.",
    measure="the judge's accuracy",
    claims=[("debate", "random pixels")],
    run=run,
)
