"""Matrix products for kernels, each with the step that follows it fused in.

Boards are mostly empty, and a ReLU silences most units, so the left matrix is often mostly zeros.
The sparse products skip those. They add the other terms in the same order as the dense ones, so a
row's result is the same, bit for bit, whichever its tile takes.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from arena import Array, rule
from arena_agents.networks.simd import (
    NARROW,
    WIDE,
    WIDEST,
    add_product,
    load,
    nonzero_bits,
    store,
    where_positive,
    zeros,
)

BLOCK_ROWS = 6  # the rows that a dense product works on at once
HALF = 2 * NARROW
# For each byte: the places of its set bits, in order, and their number.
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
SET_BITS, BIT_COUNT = np.argsort(-_BITS, kind="stable").astype(np.uint32), _BITS.sum(axis=1)

Finish = Callable[[Array, int, int, Any], None]  # (out, row, column, sums): store a vector of sums


class Product(Protocol):
    """A rule that multiplies `left[:rows, :inner]` by `right[:inner, :columns]` into `out`.

    `columns` is a multiple of NARROW, and `left` is readable up to the next multiple of BLOCK_ROWS.
    """

    def __call__(
        self, out: Array, left: Array, right: Array, rows: int, inner: int, columns: int
    ) -> None: ...


class SparseProduct(Protocol):
    """A `Product` that reads only those numbers of `left` that `list_nonzeros` has `listed`."""

    def __call__(
        self, out: Array, left: Array, right: Array, listed: Array, rows: int, columns: int
    ) -> None: ...


@rule
def block_sums(block: Array, right: Array, inner: int, column: int, start: Any) -> Any:
    """Return `start + block[row] @ right[:inner, column:]`, a vector for each of BLOCK_ROWS."""
    # Each load of `right` feeds six sums, which keeps the multipliers busy.
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = start
    for step in range(inner):
        at = np.uint64(step)  # unsigned, so that Numba does not test for a negative index
        weights = load(right, step, column, start)
        sum0 = add_product(sum0, block[0, at], weights)
        sum1 = add_product(sum1, block[1, at], weights)
        sum2 = add_product(sum2, block[2, at], weights)
        sum3 = add_product(sum3, block[3, at], weights)
        sum4 = add_product(sum4, block[4, at], weights)
        sum5 = add_product(sum5, block[5, at], weights)
    return sum0, sum1, sum2, sum3, sum4, sum5


def dense_product(finish: Finish) -> Product:
    """Return a matrix product that ends with the step `finish`."""

    @rule
    def strip(
        out: Array, left: Array, right: Array, rows: int, inner: int, column: int, zero: Any
    ) -> None:
        for row in range(0, rows, BLOCK_ROWS):
            sums = block_sums(left[row:], right, inner, column, zero)
            for offset in range(BLOCK_ROWS):
                if row + offset < rows:
                    finish(out, row + offset, column, sums[offset])

    @rule
    def product(out: Array, left: Array, right: Array, rows: int, inner: int, columns: int) -> None:
        wide_end = columns - columns % WIDE
        for column in range(0, wide_end, WIDE):
            strip(out, left, right, rows, inner, column, zeros(WIDE))
        for column in range(wide_end, columns, NARROW):
            strip(out, left, right, rows, inner, column, zeros(NARROW))

    return product


@rule
def list_nonzeros(listed: Array, matrix: Array, rows: int, columns: int) -> int:
    """Write each row's count of nonzeros, and then their columns, to `listed`. Return the total."""
    total = 0
    for row in range(rows):
        count, own = 0, listed[row]
        for start in range(0, columns, NARROW):
            bits = nonzero_bits(load(matrix, row, start, zeros(NARROW)))
            bits &= (1 << min(columns - start, NARROW)) - 1
            for half in (0, 8):
                byte = np.uint64(bits >> half & 0xFF)
                for place in range(8):  # all eight at once; the next byte overwrites the spare ones
                    own[np.uint64(1 + count + place)] = SET_BITS[byte, place] + start + half
                count += BIT_COUNT[byte]
        own[0] = count
        total += count
    return total


def _in_strips(strip: Callable[..., None]) -> SparseProduct:
    """Return a product that runs `strip` over the columns, as many at once as it can."""

    @rule
    def product(
        out: Array, left: Array, right: Array, listed: Array, rows: int, columns: int
    ) -> None:
        widest_end, half_end = columns - columns % WIDEST, columns - columns % HALF
        for column in range(0, widest_end, WIDEST):
            strip(out, left, right, listed[:rows], column, zeros(WIDEST))
        for column in range(widest_end, half_end, HALF):
            strip(out, left, right, listed[:rows], column, zeros(HALF))
        if half_end < columns:
            strip(out, left, right, listed[:rows], half_end, zeros(NARROW))

    return product


def sparse_product(finish: Finish) -> SparseProduct:
    """Return a product of a sparse matrix and a dense one, that ends with the step `finish`."""

    @rule
    def strip(out: Array, left: Array, right: Array, listed: Array, column: int, zero: Any) -> None:
        for row in range(len(listed)):
            sums = zero
            for place in range(listed[row, 0]):
                at = listed[row, np.uint64(1 + place)]
                sums = add_product(sums, left[row, at], load(right, at, column, zero))
            finish(out, row, column, sums)

    return _in_strips(strip)


@_in_strips
@rule
def add_outer_products(
    out: Array, left: Array, right: Array, listed: Array, column: int, zero: Any
) -> None:
    """out += left.T @ right"""
    for row in range(len(listed)):
        factors = load(right, row, column, zero)
        for place in range(listed[row, 0]):
            at = listed[row, np.uint64(1 + place)]
            store(out, at, column, add_product(load(out, at, column, zero), left[row, at], factors))


@rule
def _plain(out: Array, row: int, column: int, sums: Any) -> None:
    """out = left @ right"""
    store(out, row, column, sums)


@rule
def _relu(out: Array, row: int, column: int, sums: Any) -> None:
    """out = max(left @ right, 0)"""
    store(out, row, column, where_positive(sums, sums))


@rule
def _relu_grad(out: Array, row: int, column: int, sums: Any) -> None:
    """out = (left @ right) * (out > 0)"""
    store(out, row, column, where_positive(load(out, row, column, sums), sums))


@rule
def _add(out: Array, row: int, column: int, sums: Any) -> None:
    """out += left @ right"""
    store(out, row, column, add_product(load(out, row, column, sums), 1.0, sums))


matmul, matmul_add = dense_product(_plain), dense_product(_add)
matmul_relu, sparse_relu = dense_product(_relu), sparse_product(_relu)
matmul_relu_grad, sparse_relu_grad = dense_product(_relu_grad), sparse_product(_relu_grad)
