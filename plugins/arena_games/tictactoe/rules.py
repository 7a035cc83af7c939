"""Tic-tac-toe. Action `3 * row + column` marks a cell."""

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, Symmetry, rivals, rule

STATE = np.dtype([("marks", np.int64, (2,)), ("moves", np.int64)])  # marks: a bit for each cell
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)  # an octal digit for each row


@rule
def has_line(marks: int) -> bool:
    found = False
    for line in LINES:
        found |= marks & line == line
    return found


@rule
def reset(state: State, rng: Rng) -> None:
    """The board starts empty."""


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    empty = ~(state.marks[0] | state.marks[1])
    for cell in range(9):
        mask[cell] = empty >> cell & 1


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = state.moves % 2
    state.marks[seat] |= 1 << actions[seat]
    state.moves += 1
    if has_line(state.marks[seat]):
        rewards[seat], rewards[1 - seat] = 1, -1
        return True
    return bool(state.moves == 9)


@rule
def observe(state: State, seat: int, out: Array) -> None:
    for cell in range(9):
        out[0, cell // 3, cell % 3] = state.marks[seat] >> cell & 1
        out[1, cell // 3, cell % 3] = state.marks[1 - seat] >> cell & 1


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(2):
        if has_line(state.marks[seat]):
            scores[seat], scores[1 - seat] = 1, -1


def tictactoe() -> Game:
    """Three in a row wins. A seat sees its own marks, then its opponent's."""
    planes = np.arange(18).reshape(2, 3, 3)
    images = [np.rot90(side, k, (1, 2)) for side in (planes, planes[..., ::-1]) for k in range(4)]
    return Game(
        spec=Spec(
            name="tictactoe",
            seats=rivals(2),
            observation=np.dtype((np.uint8, planes.shape)),
            observation_range=(0, 1),
            actions=Discrete(9),
            step_limit=9,
            symmetries=tuple(Symmetry(image.ravel(), image[0].ravel()) for image in images[1:]),
        ),
        state=STATE,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        view="arena_games.tictactoe.view:Board",
    )
