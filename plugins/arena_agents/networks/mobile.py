"""A network for boards, whose weights are shared among the cells, and which is fast on a CPU.

Its blocks are the inverted residuals of MobileNetV2 (Sandler et al., 2018), each with a bias from
the whole board, as in KataGo's global pooling (Wu, 2019):

    wide  = relu(trunk @ expand)         at each cell, to twice the channels
    mixed = relu(depthwise_3x3(wide))    each channel on its own
    trunk = trunk + mixed @ project + mean_over_cells(mixed) @ pool

The trunk starts as a 3x3 convolution of the planes, plus a vector for each cell and for each other
feature. At the end it is expanded once more. An output that belongs to a cell is read from that
cell, and any other from the mean of all, through a hidden layer.

This module defines it in torch, and `fused_mobile` runs it on a CPU.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arena import ArenaError, Array, Spec
from arena_agents.boards import OFF_BOARD, cells_of, find_board
from arena_agents.config import NetworkConfig, policy_size
from arena_agents.networks.modules import Planes
from arena_agents.networks.programs import TAPS
from arena_agents.networks.simd import NARROW

NEEDS_BOARD = "A mobilenet needs an observation of shape [planes, rows, columns]"


class Weights(NamedTuple):
    """Something for each parameter. A matrix is [inputs, outputs], and `+ 1` is a row of biases."""

    stem: Any  # [planes * TAPS, narrow]
    others: Any  # [features that are on no plane + 1, narrow]
    places: Any  # [cells, narrow]
    expand: Any  # [blocks + 1, narrow + 1, wide]; the last feeds the heads
    mix: Any  # [blocks, TAPS + 1, wide]
    project: Any  # [blocks, wide, narrow]
    pool: Any  # [blocks, wide + 1, narrow]
    cell_head: Any  # [wide + 1, outputs of a cell]
    hidden: Any  # [wide + 1, wide]
    last: Any  # [wide + 1, other outputs]


BIASED = ("others", "expand", "mix", "pool", "cell_head", "hidden", "last")


class MobileNet(nn.Module):
    """Maps [rows, features] to [rows, outputs]. Its parameters are the fields of `Weights`."""

    def __init__(self, spec: Spec, config: NetworkConfig) -> None:
        super().__init__()
        self.split = Planes(spec, lambda part: len(part.shape) == 3, NEEDS_BOARD)
        if config.width % NARROW:
            raise ArenaError(f"a mobilenet's `width` is a multiple of {NARROW}, such as 32.")
        board = find_board(spec)
        assert board is not None
        self.board = board
        cells = np.r_[
            cells_of(policy_size(spec), board.cells, config.action_layout),
            np.full(config.value_count(spec), OFF_BOARD),
            cells_of(config.auxiliary_count(spec), board.cells, "plane"),
        ]
        self.sources, each, rest = _sources(cells, board.cells)
        self.order = nn.Buffer(torch.from_numpy(self.sources), persistent=False)  # for any device
        narrow, wide, depth = config.width, 2 * config.width, config.depth
        self.wide = wide
        shapes = Weights(
            stem=(TAPS * len(board.indices), narrow),
            others=(self.split.others + 1, narrow),
            places=(board.cells, narrow),
            expand=(depth + 1, narrow + 1, wide),
            mix=(depth, TAPS + 1, wide),
            project=(depth, wide, narrow),
            pool=(depth, wide + 1, narrow),
            cell_head=(wide + 1, each),
            hidden=(wide + 1, wide),
            last=(wide + 1, rest),
        )
        for name, shape in shapes._asdict().items():
            self.register_parameter(name, nn.Parameter(torch.zeros(shape)))

    def forward(self, features: Tensor) -> Tensor:
        weights, (planes, others) = Weights(*self.parameters()), self.split(features)
        kernel = weights.stem.T.reshape(-1, len(self.board.indices), 3, 3)
        trunk = _by_cell(nn.functional.conv2d(planes, kernel, padding=1)) + weights.places
        trunk = trunk + weights.others[-1]
        if self.split.others:
            trunk = trunk + (others @ weights.others[:-1])[:, None]
        for block, mix in enumerate(weights.mix):
            wide = _dense(trunk, weights.expand[block]).relu()
            grid = wide.reshape(-1, self.board.rows, self.board.columns, self.wide)
            grid = nn.functional.conv2d(
                grid.permute(0, 3, 1, 2),
                mix[:-1].T.reshape(-1, 1, 3, 3),
                padding=1,
                groups=self.wide,
            )
            mixed = (_by_cell(grid) + mix[-1]).relu()
            pooled = _dense(mixed.mean(1, keepdim=True), weights.pool[block])
            trunk = trunk + mixed @ weights.project[block] + pooled
        wide = _dense(trunk, weights.expand[-1]).relu()
        rest = _dense(_dense(wide.mean(1), weights.hidden).relu(), weights.last)
        heads = torch.cat([_dense(wide, weights.cell_head).flatten(1), rest], 1)
        return heads[:, self.order]

    def initial_weights(self, generator: np.random.Generator) -> dict[str, Array]:
        """Return He-normal weights. Without normalisation, the blocks must start small."""
        shapes = Weights(*(tuple(each.shape) for each in self.parameters()))
        depth, wide, narrow = shapes.project
        deviations = Weights(
            stem=0.25,
            others=0.05,
            places=0.05,
            expand=math.sqrt(2 / narrow),
            mix=math.sqrt(2 / TAPS),
            project=math.sqrt(0.5 / (wide * depth)),
            pool=0,
            cell_head=0.002,
            hidden=math.sqrt(2 / wide),
            last=0.002,
        )
        drawn = Weights(*map(generator.normal, [0] * len(shapes), deviations, shapes))
        for name in BIASED:
            getattr(drawn, name)[..., -1, :] = 0
        return {name: each.astype(np.float32) for name, each in drawn._asdict().items()}


def _dense(inputs: Tensor, matrix: Tensor) -> Tensor:
    return inputs @ matrix[:-1] + matrix[-1]


def _by_cell(grid: Tensor) -> Tensor:
    """Return [rows, channels, height, width] as [rows, cells, channels]."""
    return grid.flatten(2).transpose(1, 2)


def _sources(cells: Array, count: int) -> tuple[Array, int, int]:
    """Lay out two heads for outputs that belong to these cells, of a board of `count`.

    Return each output's index in the cells' head [count, each] followed by the other head [rest],
    and `each` and `rest`, which are padded to whole SIMD vectors.
    """
    order = np.argsort(cells, kind="stable")
    ranks = np.empty_like(order)  # among the outputs of the same cell
    ranks[order] = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    apart = cells == OFF_BOARD
    each, rest = (
        int(ranks[part].max(initial=0)) // NARROW * NARROW + NARROW for part in (~apart, apart)
    )
    return np.where(apart, count, cells) * each + ranks, each, rest
