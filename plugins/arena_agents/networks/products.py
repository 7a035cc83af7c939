"""Matrix products for use inside a kernel, with the step that follows them fused in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena import Array, rule
from arena_agents.networks.simd import NARROW, WIDE, add_product, load, store, where_positive, zeros

BLOCK_ROWS = 6

Product = Callable[[Array, Array, Array, int, int, int], None]


def product_with(finish: Callable[[Array, int, int, Any], None]) -> Product:
    """A rule that multiplies `left[:rows, :inner]` by `right[:inner, :columns]`.

    `finish(out, row, column, sums)` puts each vector of sums away. `columns` is a multiple of
    NARROW, and `left` must be readable up to the next multiple of BLOCK_ROWS.
    """

    @rule
    def strip(
        out: Array, left: Array, right: Array, rows: int, inner: int, column: int, zero: Any
    ) -> None:
        for row in range(0, rows, BLOCK_ROWS):
            block = left[row:]
            # Each load of `right` feeds six sums, which keeps the multipliers busy.
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zero
            for step in range(inner):
                at = np.uint64(step)  # unsigned, so that Numba does not test for a negative index
                weights = load(right, step, column, zero)
                sum0 = add_product(sum0, block[0, at], weights)
                sum1 = add_product(sum1, block[1, at], weights)
                sum2 = add_product(sum2, block[2, at], weights)
                sum3 = add_product(sum3, block[3, at], weights)
                sum4 = add_product(sum4, block[4, at], weights)
                sum5 = add_product(sum5, block[5, at], weights)
            sums = sum0, sum1, sum2, sum3, sum4, sum5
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


@product_with
@rule
def multiply(out: Array, row: int, column: int, sums: Any) -> None:
    """out = left @ right"""
    store(out, row, column, sums)


@product_with
@rule
def multiply_rectify(out: Array, row: int, column: int, sums: Any) -> None:
    """out = max(left @ right, 0)"""
    store(out, row, column, where_positive(sums, sums))


@product_with
@rule
def multiply_gate(out: Array, row: int, column: int, sums: Any) -> None:
    """out = (left @ right) * (out > 0)"""
    store(out, row, column, where_positive(load(out, row, column, sums), sums))


@product_with
@rule
def multiply_add(out: Array, row: int, column: int, sums: Any) -> None:
    """out += left @ right"""
    store(out, row, column, add_product(load(out, row, column, sums), 1.0, sums))
