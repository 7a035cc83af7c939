"""A network as a list of simple steps, and the rule that runs them on one position.

Every number has an address in one array. A step is a matrix product, or a function of two numbers
over rows of them. `tracing` writes such a list for any module, so that it can be exported.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from arena import Array, rule
from arena_agents.networks.simd import (
    NARROW,
    add_product,
    add_products,
    load,
    store,
    where_positive,
    zeros,
)

PRODUCT, ADD, MULTIPLY, GATE, DIVIDE, MAXIMUM, POWER, GREATER, EXP, LOG, TANH, SIN = range(12)
# `left` and `right` say where in the table each operand's rows are listed.
FIELDS = "kind", "out", "rows", "length", "inner", "left", "right", "left_step", "right_step"
STEP = np.dtype([(name, np.int32) for name in FIELDS])


class Program(NamedTuple):
    """A traced module. Its inputs lie at the start of `memory`, one after another."""

    steps: Array  # [steps] of STEP
    table: Array  # int32: the addresses of rows
    memory: Array  # [1, size] float32
    outputs: Array  # int32: the address of each number that the module returns


@rule
def apply(kind: int, left: Any, right: Any) -> Any:
    if kind <= MULTIPLY:
        return left + right if kind == ADD else left * right
    if kind <= DIVIDE:
        return (left if right > 0 else np.float32(0)) if kind == GATE else left / right
    if kind <= POWER:
        return max(left, right) if kind == MAXIMUM else left**right
    if kind <= EXP:
        return np.float32(left > right) if kind == GREATER else math.exp(left)
    return math.log(left) if kind == LOG else math.tanh(left) if kind == TANH else math.sin(left)


@rule
def run_program(program: Program) -> None:
    table, memory, zero = program.table, program.memory, zeros(NARROW)
    for step in program.steps:
        in_vectors = step.left_step == step.right_step == 1 and step.length % NARROW == 0
        for row in range(step.rows):
            out, left = step.out + row * step.length, table[step.left + row]
            if step.kind == PRODUCT:
                for at in range(0, step.length, NARROW):
                    total = zero
                    for inner in range(step.inner):
                        weights = load(memory, 0, table[np.uint64(step.right + inner)] + at, zero)
                        total = add_product(total, memory[0, np.uint64(left + inner)], weights)
                    store(memory, 0, out + at, total)
                continue
            right = table[step.right + row]
            if in_vectors and step.kind <= GATE:
                for at in range(0, step.length, NARROW):
                    x, y = load(memory, 0, left + at, zero), load(memory, 0, right + at, zero)
                    if step.kind == GATE:
                        store(memory, 0, out + at, where_positive(y, x))
                    elif step.kind == ADD:
                        store(memory, 0, out + at, add_product(x, 1.0, y))
                    else:
                        store(memory, 0, out + at, add_products(zero, x, y))
                continue
            for at in range(step.length):
                a, b = (
                    memory[0, left + at * step.left_step],
                    memory[0, right + at * step.right_step],
                )
                memory[0, out + at] = apply(step.kind, a, b)
