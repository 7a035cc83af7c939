"""Runs a small convolutional network on a CPU, as a list of steps that one kernel interprets.

A thread takes one position at a time through every step, so that its activations stay in the cache.
Each kind of step is compiled once, however many layers use it, and for any shapes.

Every matrix is a view of one array, `memory`. Its rows are whole SIMD vectors. An activation is
[cells, channels], and is followed by a row of zeros: the neighbour of a cell at the board's edge.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch

from arena import Array, Kernel, rule
from arena_agents.networks.fused import rows_of_thread
from arena_agents.networks.products import BLOCK_ROWS, block_sums
from arena_agents.networks.simd import (
    NARROW,
    WIDE,
    add_product,
    add_products,
    load,
    store,
    strided,
    where_positive,
    zeros,
)

TAPS = 9  # of a 3x3 convolution, row by row
LANES = min(WIDE, 2 * NARROW)  # a depthwise convolution's channels are a multiple of this

# The kinds of step. The first four give `out = gate(... + bias + addend)`.
PRODUCT = 0  # left @ right
MIX = 1  # the depthwise convolution of `left` by the taps `right`
ADD = 2  # left
SUM = 3  # scale * the sum of the rows of `left`; it has no bias
MIX_GRADIENT = 4  # out += the gradient of a MIX's taps, from its input `left` and gradient `right`
STEM = 5  # out += the 3x3 convolution of the planes by `right`, which has TAPS rows for each
STEM_GRADIENT = 6  # out += the gradient of those weights, from the gradient `right`
OTHERS = 7  # out = the features that are on no plane
GATHER, SCATTER = 8, 9  # copy the position's outputs from `out`, or their gradients to it
# The gates. RELU_GRADIENT lets a number through where `out` was positive.
OPEN, RELU, RELU_GRADIENT = range(3)

MATRICES = ("out", "left", "right", "bias", "addend")
MATRIX = np.dtype([(name, np.int64) for name in ("start", "rows", "columns", "down", "across")])
STEP = np.dtype(
    [("kind", np.int64), ("gate", np.int64), ("scale", np.float64)]
    + [(name, MATRIX) for name in MATRICES]
)


class Geometry(NamedTuple):
    """Tables of uint32, which Numba need not test for negative indices."""

    neighbours: Array  # [cells, TAPS]: a cell, or the number of cells if it is off the board
    planes: Array  # [planes, cells]: the feature there
    others: Array  # the features that are on no plane
    sources: Array  # [outputs]: how far each lies from the start of GATHER's matrix


class Batch(NamedTuple):
    """Some positions, a row each."""

    features: Array  # [rows, features]
    outputs: Array  # [rows, outputs], or their gradients


class Memory:
    """Hands out zeroed parts of one float32 array, and describes them to the kernel.

    With no size it only counts: `used` is then the size that the same calls will need.
    """

    def __init__(self, size: int = 0) -> None:
        self.array, self.used = torch.zeros(size).numpy(), 0  # torch aligns it

    def take(self, *shape: int) -> Array:
        """Return a new part."""
        start, size = self.used, math.prod(shape)
        self.used += -(-size // NARROW) * NARROW
        if not len(self.array):
            return np.empty(shape, np.float32)
        return self.array[start : start + size].reshape(shape)

    def activation(self, rows: int, columns: int) -> Array:
        """Return a new matrix, with a row of zeros after it."""
        return self.take(rows + 1, columns)[:rows]

    def step(self, kind: int, *, gate: int = OPEN, scale: float = 1, **matrices: Array) -> Any:
        """Return a STEP as a tuple. A matrix that is not given has no rows."""
        return kind, gate, scale, *(self._described(matrices.get(name)) for name in MATRICES)

    def _described(self, matrix: Array | None) -> tuple[int, ...]:
        if matrix is None:
            return 0, 0, 0, 0, 0
        start = (matrix.ctypes.data - self.array.ctypes.data) // matrix.itemsize
        return start, *matrix.shape, *matrix.strides


@Kernel
def run_steps(thread: int, steps: Array, memory: Array, geometry: Geometry, batch: Batch) -> None:
    """Take one thread's share of the rows through its `steps` [threads, steps]."""
    begin, end = rows_of_thread(len(batch.features), thread, len(steps))
    for row in range(begin, end):
        for index in range(steps.shape[1]):
            step = steps[thread, index]
            given = Operands(
                out=strided(memory, layout(step.out)),
                left=strided(memory, layout(step.left)),
                right=strided(memory, layout(step.right)),
                bias=strided(memory, layout(step.bias)),
                addend=strided(memory, layout(step.addend)),
                gate=step.gate,
            )
            if step.kind == PRODUCT:
                wide_end = step.out.columns - step.out.columns % LANES
                for column in range(0, wide_end, LANES):
                    multiply(given, column, zeros(LANES))
                if wide_end < step.out.columns:
                    multiply(given, wide_end, zeros(NARROW))
            elif step.kind == MIX:
                mix(given, geometry.neighbours)
            elif step.kind == ADD:
                add(given)
            elif step.kind == SUM:
                add_up(given, step.scale)
            elif step.kind == MIX_GRADIENT:
                add_mix_gradient(given, geometry.neighbours)
            elif step.kind == STEM or step.kind == STEM_GRADIENT:
                stem(given, batch.features[row], geometry, step.kind == STEM)
            elif step.kind == OTHERS:
                for other in range(len(geometry.others)):
                    given.out[0, other] = batch.features[row, geometry.others[other]]
            else:
                copy_outputs(memory[step.out.start :], batch.outputs[row], geometry, step.kind)


class Operands(NamedTuple):
    """One step's matrices."""

    out: Array
    left: Array
    right: Array
    bias: Array  # [1, columns], or no rows
    addend: Array  # like `out`, or no rows
    gate: int


@rule
def layout(matrix: Any) -> tuple[int, int, int, int, int]:
    return matrix.start, matrix.rows, matrix.columns, matrix.down, matrix.across


@rule
def bias_of(given: Operands, column: int, zero: Any) -> Any:
    return load(given.bias, 0, column, zero) if len(given.bias) else zero


@rule
def finish(given: Operands, row: int, column: int, sums: Any) -> None:
    """Store `gate(sums + addend)`."""
    if len(given.addend):
        sums = add_product(sums, 1.0, load(given.addend, row, column, sums))
    if given.gate == RELU:
        sums = where_positive(sums, sums)
    elif given.gate == RELU_GRADIENT:
        sums = where_positive(load(given.out, row, column, sums), sums)
    store(given.out, row, column, sums)


@rule
def multiply(given: Operands, column: int, zero: Any) -> None:
    """Work out as many columns of a PRODUCT as `zero` has. It reads a little beyond `left`."""
    left, rows, bias = given.left, len(given.out), bias_of(given, column, zero)
    for row in range(0, rows, BLOCK_ROWS):
        sums = block_sums(left[row:], given.right, left.shape[1], column, bias)
        for offset in range(BLOCK_ROWS):
            if row + offset < rows:
                finish(given, row + offset, column, sums[offset])


@rule
def add(given: Operands) -> None:
    for column in range(0, given.out.shape[1], NARROW):
        bias = bias_of(given, column, zeros(NARROW))
        for row in range(len(given.out)):
            finish(given, row, column, add_product(bias, 1.0, load(given.left, row, column, bias)))


@rule
def add_up(given: Operands, scale: float) -> None:
    zero = zeros(NARROW)
    for column in range(0, given.out.shape[1], NARROW):
        even = odd = zero  # two sums hide each other's latency
        for row in range(0, len(given.left), 2):
            even = add_product(even, scale, load(given.left, row, column, zero))
            odd = add_product(odd, scale, load(given.left, row + 1, column, zero))
        finish(given, 0, column, add_product(even, 1.0, odd))


@rule
def three_rows(matrix: Array, row: int, column: int) -> tuple[Any, Any, Any]:
    """Return vectors from three rows, to be kept in registers."""
    zero = zeros(LANES)
    first, second = load(matrix, row, column, zero), load(matrix, row + 1, column, zero)
    return first, second, load(matrix, row + 2, column, zero)


@rule
def mix(given: Operands, neighbours: Array) -> None:
    zero, right = zeros(LANES), given.right
    for column in range(0, given.out.shape[1], LANES):
        upper = three_rows(right, 0, column) + three_rows(right, 3, column)
        taps, bias = upper + three_rows(right, 6, column), bias_of(given, column, zero)
        for cell in range(len(neighbours)):
            total = bias
            for tap in range(TAPS):
                near = load(given.left, neighbours[cell, tap], column, zero)
                total = add_products(total, taps[tap], near)
            finish(given, cell, column, total)


@rule
def add_mix_gradient(given: Operands, neighbours: Array) -> None:
    zero, inputs = zeros(LANES), given.left
    for column in range(0, given.out.shape[1], LANES):
        for tap in range(0, TAPS, 3):
            west, middle, east = three_rows(given.out, tap, column)
            for cell in range(len(neighbours)):
                grad, near = load(given.right, cell, column, zero), neighbours[cell, tap:]
                west = add_products(west, grad, load(inputs, near[0], column, zero))
                middle = add_products(middle, grad, load(inputs, near[1], column, zero))
                east = add_products(east, grad, load(inputs, near[2], column, zero))
            store(given.out, tap, column, west)
            store(given.out, tap + 1, column, middle)
            store(given.out, tap + 2, column, east)


@rule
def stem(given: Operands, features: Array, geometry: Geometry, forward: bool) -> None:
    """Link each feature that is set with the cells that see it. Most features are zero."""
    cells = len(geometry.neighbours)
    for plane in range(len(geometry.planes)):
        for cell in range(cells):
            value = np.float32(features[geometry.planes[plane, cell]])
            for tap in range(TAPS if value != 0 else 0):
                seer = np.int64(geometry.neighbours[cell, tap])
                weight = TAPS * (plane + 1) - 1 - tap
                row, source_row = (seer, weight) if forward else (weight, seer)
                for column in range(0, given.out.shape[1] if seer < cells else 0, NARROW):
                    total = load(given.out, row, column, zeros(NARROW))
                    term = load(given.right, source_row, column, total)
                    store(given.out, row, column, add_product(total, value, term))


@rule
def copy_outputs(heads: Array, outputs: Array, geometry: Geometry, kind: int) -> None:
    for output in range(len(outputs)):
        if kind == GATHER:
            outputs[output] = heads[geometry.sources[output]]
        else:
            heads[geometry.sources[output]] = outputs[output]
