"""Finds the board in a game's observation, and the cell that each of its actions belongs to."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from arena import Array, Discrete, Game, Spec, child_keys, make_env, sample_uniform

# How the first actions lie on the board, if a cell has n of them. The kth action of a cell is
# `k * cells + cell` by "plane", and `cell * n + k` by "cell".
ActionLayout: TypeAlias = Literal["plane", "cell", "none"]
OFF_BOARD = -1
GAMES, STEPS = 16, 60  # of random play
AGREEMENT = 0.8  # the share of moves that must change their own cell, for a layout to be believed


class Board(NamedTuple):
    """Where an observation's features lie. The board is its first array of three dimensions."""

    rows: int
    columns: int
    indices: Array  # [planes, cells]: the feature there

    @property
    def cells(self) -> int:
        return self.rows * self.columns


def find_board(spec: Spec) -> Board | None:
    """Return the observation's board, if it has one."""
    start = 0
    for part in spec.observed.values():
        indices: Array = start + np.arange(math.prod(part.shape)).reshape(part.shape)
        if indices.ndim == 3:
            indices = indices.transpose(2, 0, 1) if spec.channels_last else indices
            planes, rows, columns = indices.shape
            return Board(rows, columns, indices.reshape(planes, -1))
        start += indices.size
    return None


def cells_of(count: int, cells: int, layout: ActionLayout) -> Array:
    """Return the cell [count] of each of some actions. Those left over are OFF_BOARD."""
    each, numbers = count // cells * (layout != "none"), np.arange(count)
    on_board = numbers // max(each, 1) if layout == "cell" else numbers % cells
    return np.where(numbers < each * cells, on_board, OFF_BOARD)


def auxiliary_images(spec: Spec) -> Array:
    """Return [1 + symmetries, targets]: where each auxiliary target comes from, under each."""
    images = np.tile(np.arange(spec.auxiliary_targets), (1 + len(spec.symmetries), 1))
    if board := find_board(spec):
        cell_of = np.zeros(spec.features, np.int64)
        cell_of[board.indices] = np.arange(board.cells)
        cells = cells_of(spec.auxiliary_targets, board.cells, "plane")
        for image, symmetry in zip(images[1:], spec.symmetries, strict=True):
            sources = cell_of[symmetry.features[board.indices[0]]]
            image += np.where(cells == OFF_BOARD, 0, sources[cells] - cells)
    return images


def find_action_layout(game: Game, board: Board) -> ActionLayout:
    """Return the layout under which a random move changes its own cell by the seat's next turn."""
    spec = game.spec
    if not isinstance(spec.actions, Discrete) or spec.actions.count < board.cells:
        return "none"
    actions, changed = _moves_and_changes(game, board)

    def agreement(layout: ActionLayout) -> float:
        cells = cells_of(spec.actions.count, board.cells, layout)[actions]
        hits = changed[np.arange(len(cells)), cells] & (cells != OFF_BOARD)
        return float(hits.sum() / max(len(hits), 1))

    best: ActionLayout = "cell" if agreement("cell") > agreement("plane") else "plane"
    # Where most of the board changes at every turn, any layout would agree.
    return best if agreement(best) >= AGREEMENT > changed.sum() / max(changed.size, 1) else "none"


def _moves_and_changes(game: Game, board: Board) -> tuple[Array, Array]:
    """Return random actions [moves], and which cells [moves, cells] then looked different."""
    env, spec = make_env(game, GAMES), game.spec
    env.reset(0, numbers=np.arange(GAMES))
    actions = np.zeros(env.acting.shape, np.int64)
    has_moved, seen = env.acting & False, np.zeros((*actions.shape, *board.indices.shape), "f4")
    moves, changes = [], []
    for step in range(STEPS):
        acting = env.acting.copy()
        planes = spec.flatten(env.observations[acting])[:, board.indices]
        moves.append(actions[acting & has_moved])
        changes.append((planes != seen[acting]).any(axis=1)[has_moved[acting]])
        keys = child_keys(step, np.arange(len(planes)))
        actions[acting] = sample_uniform(spec.actions, env.masks[acting], keys)
        seen[acting], has_moved[acting] = planes, True
        env.step(actions)
        if not env.acting.any():
            break
    return np.concatenate(moves), np.concatenate(changes)
