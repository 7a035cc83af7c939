"""Connect Four. An action is a column, 0 to 6 from the left."""

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, Symmetry, rivals, rule

ROWS, COLUMNS = 6, 7

# A seat's discs are bits: bit `8 * row + column`, with row 0 on top. The spare bit that ends
# each row is never set, which keeps lines from wrapping round.
STATE = np.dtype([("discs", np.int64, (2,)), ("moves", np.int64)])
STRIDE = 8
LEFT_COLUMN = 0x010101010101
BOTTOM_ROW = 0x7F << STRIDE * (ROWS - 1)
# [128, COLUMNS]: a row's bits as bytes. Copying these is twice as fast as shifting out each bit.
CELLS_OF_ROW = (np.arange(128)[:, None] >> np.arange(COLUMNS) & 1).astype(np.uint8)
# [69]: every line of four, as bits.
LINES = np.array(
    [
        sum(1 << STRIDE * (row + k * down) + column + k * right for k in range(4))
        for row, column in np.ndindex(ROWS, COLUMNS)
        for down, right in ((0, 1), (1, -1), (1, 0), (1, 1))
        if row + 3 * down < ROWS and 0 <= column + 3 * right < COLUMNS
    ]
)


@rule
def has_four(discs: int) -> bool:
    fours = 0
    for direction in (1, STRIDE - 1, STRIDE, STRIDE + 1):
        pairs = discs & discs >> direction
        fours |= pairs & pairs >> 2 * direction
    return fours != 0


@rule
def reset(state: State, rng: Rng) -> None:
    """The board starts empty."""


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    empty = ~(state.discs[0] | state.discs[1])
    for column in range(COLUMNS):
        mask[column] = empty >> column & 1


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = state.moves % 2
    filled = state.discs[0] | state.discs[1]
    landing_cells = (filled >> STRIDE | BOTTOM_ROW) & ~filled
    state.discs[seat] |= landing_cells & LEFT_COLUMN << actions[seat]
    state.moves += 1
    if has_four(state.discs[seat]):
        rewards[seat], rewards[1 - seat] = 1, -1
        return True
    return bool(state.moves == ROWS * COLUMNS)


@rule
def observe(state: State, seat: int, out: Array) -> None:
    for plane in range(2):
        discs = state.discs[seat ^ plane]
        for row in range(ROWS):
            cells = CELLS_OF_ROW[discs >> STRIDE * row & 0x7F]
            for column in range(COLUMNS):
                out[plane, row, column] = cells[column]


@rule
def outcome(state: State, scores: Array) -> None:
    for seat in range(2):
        if has_four(state.discs[seat]):
            scores[seat], scores[1 - seat] = 1, -1


@rule
def heuristic(state: State, seat: int) -> float:
    """Return how many more lines of four are open to the seat than to its opponent, scaled."""
    lead = 0
    for line in LINES:
        lead += int(state.discs[1 - seat] & line == 0) - int(state.discs[seat] & line == 0)
    return lead / len(LINES)


def connect4() -> Game:
    """Four in a row wins. A seat sees its own discs, then its opponent's, with row 0 on top."""
    planes = np.arange(2 * ROWS * COLUMNS).reshape(2, ROWS, COLUMNS)
    return Game(
        spec=Spec(
            name="connect4",
            seats=rivals(2),
            observation=np.dtype((np.uint8, planes.shape)),
            observation_range=(0, 1),
            actions=Discrete(COLUMNS),
            step_limit=ROWS * COLUMNS,
            symmetries=(Symmetry(planes[..., ::-1].ravel(), np.arange(COLUMNS)[::-1]),),
        ),
        state=STATE,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        heuristic=heuristic,
        view="arena_games.connect4.view:Board",
    )
