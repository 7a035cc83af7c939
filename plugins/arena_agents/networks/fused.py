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
from arena_agents.networks.network import Network
from arena_agents.networks.products import multiply, multiply_add, multiply_gate, multiply_rectify
from arena_agents.networks.simd import NARROW

TILE = 96  # rows; a multiple of the products' block


class Layers(NamedTuple):
    """One array for each part of an MLP."""

    first: Any
    hidden: Any  # stacked
    last: Any


class FusedMLP(Network):
    """The module's parameters are views of the kernels' matrices, so both always agree.

    On a GPU, torch runs the module.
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
        self._matrices = self._layers(self.vector.numpy())
        self._tiles = self._work_space(0)

    def move_to(self, device: Device) -> None:
        if device is not self.device:
            super().move_to(device)
            if not device.is_gpu:
                self._matrices = self._layers(self.vector.numpy())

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

    def backward(self, slopes: Array) -> Tensor:
        if self.device.is_gpu:
            return super().backward(slopes)
        threads = torch.get_num_threads()
        partial = torch.empty(threads, len(self.vector))
        _, hidden, last = self._matrices
        flipped = [self._flip(matrix) for matrix in (hidden, last[None])]
        pass_backward(
            threads, threads, slopes, *flipped, *self._tiles, *self._layers(partial.numpy())
        )
        for part in partial[1:]:
            partial[0] += part
        return partial[0]

    def _forward(self, features: Array, rows: Array, *, keep: bool) -> Array:
        threads = torch.get_num_threads()
        tiles = threads * (-(-len(rows) // (threads * TILE)) + 1 if keep else 1)
        if len(self._tiles.first) < tiles:
            self._tiles = self._work_space(tiles)
        outputs = np.empty((len(rows), self._output_count), np.float32)
        pass_forward(threads, threads, keep, features, rows, *self._matrices, *self._tiles, outputs)
        return outputs

    def _layers(self, vectors: Any) -> Layers:
        """[..., size] as [..., matrix] for each part."""
        parts, start = [], 0
        for shape in self._shapes:
            part = vectors[..., start : start + math.prod(shape)]
            parts.append(part.reshape(*vectors.shape[:-1], *shape))
            start += math.prod(shape)
        return Layers(*parts)

    def _flip(self, matrices: Array) -> Array:
        """[layers, inputs + 1, outputs] as [layers, outputs, padded inputs], without the biases."""
        flipped = torch.zeros(len(matrices), matrices.shape[2], _padded(self._width))
        flipped[..., : self._width] = torch.from_numpy(matrices[:, :-1]).mT
        return flipped.numpy()

    def _work_space(self, tiles: int) -> Layers:
        """Each tile's inputs, activations and outputs. Torch aligns them to cache lines."""
        shapes = Layers(
            first=(tiles, TILE, _padded(self._features) + NARROW),
            hidden=(tiles, self._depth, TILE, _padded(self._width) + NARROW),
            last=(tiles, TILE, _padded(self._output_count)),
        )
        return Layers(*(torch.zeros(shape).numpy() for shape in shapes))


def _padded(count: int) -> int:
    return -(-count // NARROW) * NARROW


@rule
def share_of(rows: int, thread: int, threads: int) -> tuple[int, int]:
    return rows * thread // threads, rows * (thread + 1) // threads


@rule
def append_ones(tile: Array, column: int) -> None:
    for row in range(TILE):
        tile[row, column] = 1


@Kernel
def pass_forward(
    thread: int,
    threads: int,
    keep: bool,  # whether every tile keeps its activations, or each thread reuses one
    features: Array,  # [any, features]
    rows: Array,  # [rows]: which of them
    first: Array,
    hidden: Array,
    last: Array,
    input_tiles: Array,
    hidden_tiles: Array,
    output_tiles: Array,
    outputs: Array,  # out, [rows, outputs]
) -> None:
    count, width, padded = len(first) - 1, len(last) - 1, first.shape[1]
    begin, end = share_of(len(rows), thread, threads)
    for turn, start in enumerate(range(begin, end, TILE)):
        tile, size = thread + keep * turn * threads, min(TILE, end - start)
        inputs, active, results = input_tiles[tile], hidden_tiles[tile], output_tiles[tile]
        for row in range(size):
            source, target = features[rows[start + row]], inputs[row]
            for feature in range(count):
                target[feature] = source[feature]
        append_ones(inputs, count)

        multiply_rectify(active[0], inputs, first, size, count + 1, padded)
        for layer in range(len(hidden)):
            append_ones(active[layer], width)
            multiply_rectify(
                active[layer + 1], active[layer], hidden[layer], size, width + 1, padded
            )
        append_ones(active[-1], width)
        multiply(results, active[-1], last, size, width + 1, last.shape[1])

        for row in range(size):
            for output in range(outputs.shape[1]):
                outputs[start + row, output] = results[row, output]


@Kernel
def pass_backward(
    thread: int,
    threads: int,
    slopes: Array,  # [rows, outputs]
    hidden_flipped: Array,
    last_flipped: Array,
    input_tiles: Array,
    hidden_tiles: Array,  # each layer's activations are overwritten by its slopes
    output_tiles: Array,
    first_gradients: Array,  # out, [threads, ...], like the next two
    hidden_gradients: Array,
    last_gradients: Array,
) -> None:
    first, hidden, last = first_gradients[thread], hidden_gradients[thread], last_gradients[thread]
    first.fill(0)
    hidden.fill(0)
    last.fill(0)
    width, padded = len(last) - 1, first.shape[1]
    begin, end = share_of(len(slopes), thread, threads)
    for turn, start in enumerate(range(begin, end, TILE)):
        tile, size = thread + turn * threads, min(TILE, end - start)
        inputs, active, errors = input_tiles[tile], hidden_tiles[tile], output_tiles[tile]
        for row in range(size):
            for output in range(slopes.shape[1]):
                errors[row, output] = slopes[start + row, output]

        multiply_add(last, active[-1].T, errors, width + 1, size, last.shape[1])
        multiply_gate(active[-1], errors, last_flipped[0], size, slopes.shape[1], padded)
        for layer in range(len(hidden) - 1, -1, -1):
            multiply_add(hidden[layer], active[layer].T, active[layer + 1], width + 1, size, padded)
            multiply_gate(
                active[layer], active[layer + 1], hidden_flipped[layer], size, width, padded
            )
        multiply_add(first, inputs.T, active[0], len(first), size, padded)
