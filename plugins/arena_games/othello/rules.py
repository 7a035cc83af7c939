"""Othello. Action `8 * row + column` plays a disc, with row 0 on top; 64 passes."""

from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, State, rivals, rule
from arena_games.bits import BITS_OF_BYTE, ONE, count_bits, spread_bits
from arena_games.boards import cell_names, dihedral_cells, symmetry

PASS = 64
# Discs are bits, as actions are numbered. `choices` are the mover's legal cells.
STATE = np.dtype([("discs", np.int64, (2,)), ("choices", np.int64), ("moves", np.int64)])
START = 1 << 28 | 1 << 35, 1 << 27 | 1 << 36
# For each line: its step in bits, and the cells that can be flipped along it. Leaving the edges
# out keeps lines from wrapping round.
LINES = (
    (1, 0x7E7E7E7E7E7E7E7E),
    (7, 0x007E7E7E7E7E7E00),
    (8, 0x00FFFFFFFFFFFF00),
    (9, 0x007E7E7E7E7E7E00),
)
CORNERS = ONE | ONE << 7 | ONE << 56 | ONE << 63


@rule
def runs(start: Any, flippable: Any, stride: int) -> tuple[Any, Any]:
    """Return the unbroken runs of flippable discs after the start cells, and those before them."""
    after, before = start << stride & flippable, start >> stride & flippable
    for _ in range(5):
        after |= after << stride & flippable
        before |= before >> stride & flippable
    return after, before


@rule
def legal_cells(own: Any, other: Any) -> Any:
    """Return the cells where the owner of the discs `own` may play."""
    found = 0
    for stride, inner in LINES:
        after, before = runs(own, other & inner, stride)
        found |= after << stride | before >> stride
    return found & ~(own | other)


@rule
def reset(state: State, rng: Rng) -> None:
    state.discs[0], state.discs[1] = START
    state.choices = legal_cells(state.discs[0], state.discs[1])


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.moves % 2 == seat)


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    spread_bits(state.choices, mask, 0, 64)
    mask[PASS] = state.choices == 0


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = state.moves % 2
    own, other = state.discs[seat], state.discs[1 - seat]
    if actions[seat] != PASS:
        placed, flipped = ONE << actions[seat], 0
        for stride, inner in LINES:
            after, before = runs(placed, other & inner, stride)
            flipped |= after if after << stride & own else 0
            flipped |= before if before >> stride & own else 0
        own, other = own | placed | flipped, other & ~flipped
    state.discs[seat], state.discs[1 - seat] = own, other
    state.choices = legal_cells(other, own)
    state.moves += 1
    if state.choices or legal_cells(own, other):
        return False
    outcome(state, rewards)
    return True


@rule
def observe(state: State, seat: int, out: Array) -> None:
    for plane in range(2):
        for row in range(8):
            cells = BITS_OF_BYTE[state.discs[seat ^ plane] >> 8 * row & 0xFF]
            for column in range(8):
                out[plane, row, column] = cells[column]


@rule
def outcome(state: State, scores: Array) -> None:
    lead = count_bits(state.discs[0]) - count_bits(state.discs[1])
    scores[0] = int(lead > 0) - int(lead < 0)
    scores[1] = -scores[0]


@rule
def heuristic(state: State, seat: int) -> float:
    """Return a weighted sum of the seat's lead in corners and in legal moves."""
    own, other = state.discs[seat], state.discs[1 - seat]
    corners = count_bits(own & CORNERS) - count_bits(other & CORNERS)
    mobility = count_bits(legal_cells(own, other)) - count_bits(legal_cells(other, own))
    return corners / 6 + mobility / 60


def othello() -> Game:
    """More discs wins; black is seat 0. A seat sees its own discs, then its opponent's."""
    return Game(
        spec=Spec(
            name="othello",
            seats=rivals(2),
            observation=np.dtype((np.uint8, (2, 8, 8))),
            observation_range=(0, 1),
            actions=Discrete(PASS + 1),
            step_limit=120,
            # The half turn and the two diagonals: the others do not keep the starting position.
            symmetries=tuple(symmetry(cells, 0, 1) for cells in dihedral_cells(8)[2::2]),
        ),
        state=STATE,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        heuristic=heuristic,
        action_names=(*cell_names(8), "pass"),
        view="arena_games.othello.view:Board",
    )
