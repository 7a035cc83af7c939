"""Games of placing stones in which each seat sees only its own, and those that it has run into.

Trying a cell that the other seat holds reveals that stone, to the mover alone. The mover then tries
again or, in the abrupt variant, loses its turn.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Scene, Spec, State, rivals, rule
from arena_games.bits import ONE, count_bits, deal
from arena_games.drawing import Stone


@rule
def reset(state: State, rng: Rng) -> None:
    """The board starts empty."""


@rule
def acts(state: State, seat: int) -> bool:
    return bool(state.mover == seat)


@rule
def outcome(state: State, scores: Array) -> None:
    scores[0], scores[1] = state.result, -state.result


@rule
def try_cell(state: State, seat: int, cell: Any) -> bool:
    """Record a try, and place a stone if the cell is free. Return whether it was."""
    state.order[seat, count_bits(state.tried[seat])] = cell
    state.tried[seat] |= ONE << cell
    if state.stones[1 - seat] >> cell & 1:
        return False
    state.stones[seat] |= ONE << cell
    return True


def phantom_game(
    name: str,
    side: int,
    wins: Callable[[Any, int], bool],
    *,
    abrupt: bool,
    view: str,
    action_names: Sequence[str] = (),
) -> Game:
    """Return such a game on a square board. The rule `wins(stones, seat)` takes a bit a cell."""
    cells = side * side
    full = (1 << cells) - 1

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        for cell in range(cells):
            mask[cell] = ~state.tried[seat] >> cell & 1

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        seat = state.mover
        placed = try_cell(state, seat, actions[seat])
        if placed or abrupt:
            state.mover = 1 - seat
        if wins(state.stones[seat], seat):
            state.result = 1 - 2 * seat
            outcome(state, rewards)
            return True
        return bool(state.stones[0] | state.stones[1] == full)

    @rule
    def observe(state: State, seat: int, out: Any) -> None:
        for turn in range(count_bits(state.tried[seat])):
            cell = np.int64(state.order[seat, turn])
            out.stones[state.stones[1 - seat] >> cell & 1, cell // side, cell % side] = 1
            out.tries[cells * turn + cell] = 1
        out.flags[seat] = 1

    @rule
    def resample(state: State, seat: int, rng: Rng) -> None:
        """Give the other seat as many turns as it has had: the stones found, and then any tries."""
        other, found = 1 - seat, state.tried[seat] & ~state.stones[seat]
        turns = count_bits(state.tried[other] if abrupt else state.stones[other])
        # Only in the abrupt variant does a turn go by in running into a stone.
        barred = found if abrupt else state.tried[seat]
        redeal = not state.result and state.stones[0] | state.stones[1] != full
        while redeal:
            state.stones[other] = state.tried[other] = 0
            for turn in range(cells):
                state.order[other, turn] = 0
            for turn in range(count_bits(state.tried[seat])):
                cell = np.int64(state.order[seat, turn])
                if found >> cell & 1:
                    try_cell(state, other, cell)
            for _ in range(turns - count_bits(found)):
                try_cell(state, other, deal(rng, cells, barred | state.tried[other]))
            redeal = wins(state.stones[other], other) or state.stones[0] | state.stones[1] == full

    return Game(
        spec=Spec(
            name=name,
            seats=rivals(2),
            observation=np.dtype(
                [
                    ("stones", np.uint8, (2, side, side)),
                    ("tries", np.uint8, (cells * cells,)),
                    ("flags", np.uint8, (2,)),
                ]
            ),
            observation_range=(0, 1),
            actions=Discrete(cells),
            step_limit=2 * cells,
            hidden_information=True,
            perfect_recall=True,
        ),
        state=np.dtype(
            [
                ("mover", np.int64),
                ("result", np.int64),  # seat 0's score
                ("stones", np.int64, (2,)),  # a bit for each cell
                ("tried", np.int64, (2,)),  # a seat's own stones, and those that it has run into
                ("order", np.uint8, (2, cells)),  # the cells that it has tried, in order
            ]
        ),
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=action_names,
        view=view,
    )


class Veiled:
    """Makes the view of an open game show only what the viewer knows, until the game is over."""

    def stones(self, scene: Scene) -> dict[int, Stone]:
        """Return the stones to show, by cell."""
        stones, tried = scene.state.stones.tolist(), scene.state.tried.tolist()
        viewer = scene.viewer if scene.acting else None
        return {
            cell: Stone(seat, secret=viewer is None and not tried[1 - seat] >> cell & 1)
            for seat in range(2)
            for cell in range(stones[seat].bit_length())
            if stones[seat] >> cell & 1 and (viewer is None or tried[viewer] >> cell & 1)
        }

    def last(self, scene: Scene) -> int | None:
        """Return the cell of the last try, unless that is hidden from the viewer."""
        hidden = scene.viewer is not None and scene.acting and scene.viewer not in scene.last
        return None if hidden else next(iter(scene.last.values()), None)
