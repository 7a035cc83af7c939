"""An MLP run as two kernels, forward and backward, at twice the speed of torch on a CPU.

Each thread takes a tile of rows through every layer while the tile is in its cache, and the
threads meet once a pass instead of once an operation.

A layer is one matrix, [inputs + 1, padded outputs]. Its last row is the bias, which meets a
column of ones in the activations. The padding is zero and gets no gradient, so it stays zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arena import Array, Device, Kernel, rule
from arena_agents.networks.modules import Standardise
from arena_agents.networks.network import Network
from arena_agents.networks.products import (
    add_outer_products,
    list_nonzeros,
    matmul,
    matmul_add,
    matmul_relu,
    matmul_relu_grad,
    sparse_relu,
    sparse_relu_grad,
)
from arena_agents.networks.simd import NARROW

# The shares of nonzeros below which a sparse product is the faster, and sparse outer products are.
SPARSE, SPARSER = 0.5, 0.3
TILE = 96  # rows; a multiple of the products' BLOCK_ROWS


class Layers(NamedTuple):
    """An array for each part of an MLP: its first layer, its hidden ones, and its last."""

    first: Any
    hidden: Any  # stacked
    last: Any


class Inputs(NamedTuple):
    """The rows to run, which are `(features[rows] - shift) * scale`."""

    features: Array  # [any, features]
    rows: Array  # [rows]
    shift: Array  # [features]
    scale: Array  # [features]


class Transposed(NamedTuple):
    """The weights that gradients pass back through, as [layers, outputs, padded inputs]."""

    hidden: Array
    last: Array


class FusedMLP(Network):
    """Runs an MLP by the kernels below on a CPU, and by torch on a GPU.

    The module's parameters are views of the kernels' matrices, so the two always agree.
    """

    def __init__(self, module: nn.Sequential) -> None:
        linears = [layer for layer in module if isinstance(layer, nn.Linear)]
        self._features, self._width = linears[0].in_features, linears[0].out_features
        self._depth, self._output_count = len(linears) - 1, linears[-1].out_features
        self._shapes = Layers(
            first=(self._features + 1, _padded(self._width)),
            hidden=(self._depth - 1, self._width + 1, _padded(self._width)),
            last=(self._width + 1, _padded(self._output_count)),
        )
        super().__init__(module, size=sum(map(math.prod, self._shapes)))
        self._tiles, self._lists = self._work_space(0), np.zeros((0, 0, 0), np.uint32)
        scales = isinstance(module[0], Standardise)
        self._standardise: Any = module[0] if scales else Standardise(self._features)
        self._make_views()

    def move_to(self, device: Device) -> None:
        if device is not self.device:
            super().move_to(device)
            if not device.is_gpu:
                self._make_views()

    def _make_views(self) -> None:
        self._matrices = self._layers(self.vector.numpy())
        self._scaling = self._standardise.shift.numpy(), self._standardise.scale.numpy()

    def views(self, vector: Tensor) -> list[Tensor]:
        return [view for matrix in self.matrices(vector) for view in (matrix[:-1].T, matrix[-1])]

    def matrices(self, vector: Tensor) -> list[Tensor]:
        first, hidden, last = self._layers(vector)
        inner = [matrix[:, : self._width] for matrix in (first, *hidden)]
        return [*inner, last[:, : self._output_count]]

    def predict(self, features: Array) -> Array:
        self.move_to(Device.of(features))
        if self.device.is_gpu:
            return super().predict(features)
        return self._forward(features, np.arange(len(features)), keep=False)

    def forward(self, features: Array, rows: Array) -> Array:
        self.move_to(Device.of(features))
        if self.device.is_gpu:
            return super().forward(features, rows)
        return self._forward(features, rows, keep=True)

    def backward(self, grads: Array) -> Tensor:
        if self.device.is_gpu:
            return super().backward(grads)
        threads = self._threads  # the tiles are shared out as they were in the forward pass
        partial = torch.empty(threads, len(self.vector))
        _, hidden, last = self._matrices
        transposed = Transposed(hidden=self._transposed(hidden), last=self._transposed(last[None]))
        gradients = self._layers(partial.numpy())
        backward_pass(threads, threads, grads, transposed, self._tiles, self._lists, gradients)
        for part in partial[1:]:
            partial[0] += part
        return partial[0]

    def _forward(self, features: Array, rows: Array, *, keep: bool) -> Array:
        threads = self._threads = torch.get_num_threads()
        tiles = threads * (-(-len(rows) // (threads * TILE)) + 1 if keep else 1)
        if len(self._tiles.first) < tiles:
            self._tiles = self._work_space(tiles)
        outputs = np.empty((len(rows), self._output_count), np.float32)
        if len(self._lists) < threads:
            longest = _padded(max(self._features, self._width)) + 2 * NARROW
            self._lists = np.zeros((threads, TILE, longest), np.uint32)
        inputs = Inputs(features, rows, *self._scaling)
        weights, work = self._matrices, (self._tiles, self._lists)
        forward_pass(threads, threads, keep, inputs, weights, *work, outputs)
        return outputs

    def _layers(self, vectors: Any) -> Layers:
        """Return views of vectors [..., size] as each part's matrices, [..., inputs, outputs]."""
        parts, start = [], 0
        for shape in self._shapes:
            part = vectors[..., start : start + math.prod(shape)]
            parts.append(part.reshape(*vectors.shape[:-1], *shape))
            start += math.prod(shape)
        return Layers(*parts)

    def _transposed(self, matrices: Array) -> Array:
        """Return [layers, inputs + 1, outputs] as [layers, outputs, padded inputs], less biases."""
        transposed = torch.zeros(len(matrices), matrices.shape[2], _padded(self._width)).numpy()
        transpose(len(matrices), matrices, transposed)
        return transposed

    def _work_space(self, tiles: int) -> Layers:
        """Return room for each tile's inputs, activations and outputs. Torch aligns it."""
        shapes = Layers(
            first=(tiles, TILE, _padded(self._features) + NARROW),
            hidden=(tiles, self._depth, TILE, _padded(self._width) + NARROW),
            last=(tiles, TILE, _padded(self._output_count)),
        )
        return Layers(*(torch.zeros(shape).numpy() for shape in shapes))


def _padded(count: int) -> int:
    return -(-count // NARROW) * NARROW


@rule
def rows_of_thread(rows: int, thread: int, threads: int) -> tuple[int, int]:
    return rows * thread // threads, rows * (thread + 1) // threads


@rule
def append_ones(tile: Array, column: int) -> None:
    for row in range(TILE):
        tile[row, column] = 1


@Kernel
def transpose(layer: int, matrices: Array, out: Array) -> None:
    for start in range(0, matrices.shape[2], NARROW):  # a cache line of each row at a time
        for row in range(matrices.shape[1] - 1):
            for column in range(start, start + NARROW):
                out[layer, np.uint64(column), row] = matrices[layer, row, np.uint64(column)]


@Kernel
def forward_pass(
    thread: int,
    threads: int,
    keep: bool,  # whether every tile keeps its activations, or each thread reuses one
    given: Inputs,
    weights: Layers,
    tiles: Layers,  # work space
    lists: Array,  # work space, [threads, TILE, longest]: see `list_nonzeros`
    outputs: Array,  # out, [rows, outputs]
) -> None:
    """Take one thread's share of the rows through every layer, a tile at a time."""
    first, hidden, last = weights
    features, rows, shift, scale = given
    count, width, padded = len(first) - 1, len(last) - 1, first.shape[1]
    (begin, end), listed = rows_of_thread(len(rows), thread, threads), lists[thread]
    for number, start in enumerate(range(begin, end, TILE)):
        tile, size = thread + keep * number * threads, min(TILE, end - start)
        inputs, activations, results = tiles.first[tile], tiles.hidden[tile], tiles.last[tile]
        for row in range(size):
            source, target = features[rows[start + row]], inputs[row]
            for feature in range(count):
                target[feature] = (source[feature] - shift[feature]) * scale[feature]

        for layer in range(len(activations)):
            below, matrix = (
                (activations[layer - 1], hidden[layer - 1]) if layer else (inputs, first)
            )
            above, inner = activations[layer], len(matrix)
            append_ones(below, inner - 1)
            if list_nonzeros(listed, below, size, inner) < SPARSE * size * inner:
                sparse_relu(above, below, matrix, listed, rows=size, columns=padded)
            else:
                matmul_relu(above, below, matrix, rows=size, inner=inner, columns=padded)
        append_ones(activations[-1], width)
        matmul(results, activations[-1], last, rows=size, inner=width + 1, columns=last.shape[1])

        for row in range(size):
            for output in range(outputs.shape[1]):
                outputs[start + row, output] = results[row, output]


@Kernel
def backward_pass(
    thread: int,
    threads: int,
    grads: Array,  # [rows, outputs]
    transposed: Transposed,
    tiles: Layers,  # as the forward pass left them; activations are overwritten by their gradients
    lists: Array,  # work space
    gradients: Layers,  # out, each [threads, ...]
) -> None:
    """Sum the weights' gradient over one thread's share of the rows.

    For each layer from the last, with G the gradient at its outputs and X its inputs, the weights'
    gradient gains X.T @ G. The gradient at the layer before is then (G @ weights.T) * (X > 0).
    """
    first, hidden, last = gradients.first[thread], gradients.hidden[thread], gradients.last[thread]
    first.fill(0)
    hidden.fill(0)
    last.fill(0)
    width, padded = len(last) - 1, first.shape[1]
    (begin, end), listed = rows_of_thread(len(grads), thread, threads), lists[thread]
    for number, start in enumerate(range(begin, end, TILE)):
        tile, size = thread + number * threads, min(TILE, end - start)
        inputs, activations, output_grads = tiles.first[tile], tiles.hidden[tile], tiles.last[tile]
        for row in range(size):
            for output in range(grads.shape[1]):
                output_grads[row, output] = grads[start + row, output]

        top, back = activations[-1], transposed.last[0]
        matmul_add(last, top.T, output_grads, rows=width + 1, inner=size, columns=last.shape[1])
        matmul_relu_grad(top, output_grads, back, rows=size, inner=grads.shape[1], columns=padded)
        for layer in range(len(hidden), -1, -1):
            below, sums = (activations[layer - 1], hidden[layer - 1]) if layer else (inputs, first)
            above, count = activations[layer], len(sums)
            if list_nonzeros(listed, below, size, count) < SPARSER * size * count:
                add_outer_products(sums, below, above, listed, rows=size, columns=padded)
            else:
                matmul_add(sums, below.T, above, rows=count, inner=size, columns=padded)
            if layer:
                back = transposed.hidden[layer - 1]
                if list_nonzeros(listed, above, size, width) < SPARSE * size * width:
                    sparse_relu_grad(below, above, back, listed, rows=size, columns=padded)
                else:
                    matmul_relu_grad(below, above, back, rows=size, inner=width, columns=padded)
