"""Best responses in the sequence form (von Stengel, 1996, "Efficient computation of behavior
strategies").

A *realisation plan* `x` holds, for every sequence, the probability that its seat takes all the
actions in it. For the action `a` at an information set `I` that follows the sequence `s`,

    x(empty) = 1        x(I, a) = x(s) * strategy(I, a)

Plans mix by plain averaging, which amounts to weighting a mixture's members by their reach.

Against the other seats' plans, a best response for seat `i` is found from the leaves up:

    u(s) = sum, over terminals z where i's last sequence is s, of
           chance(z) * score_i(z) * product over seats j != i of x(j's last sequence in z)
    v(s) = u(s) + sum, over i's information sets I that follow s, of max over a of v(I, a)

Its value is `v(empty)`, while keeping to the plan earns the sum of `x(s) * u(s)`.
"""

import math

import numpy as np

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.kernel import Kernel
from arena.solving.enumeration import EMPTY, SequenceForm, Tree


def realisation_plan(form: SequenceForm, strategy: Array) -> Array:
    """Return the plan of a strategy: the probability of each sequence's last action.

    Both have the shape [sequences].
    """
    plan = np.empty(len(strategy))
    _fill_plan_kernel(1, form.tree, strategy, plan)
    return plan


def best_response_values(form: SequenceForm, plan: Array) -> tuple[Array, Array]:
    """Return each seat's expected score under the plan, and with its best response: [seats]."""
    seats = form.tree.last.shape[1]
    expected, best = np.zeros((2, seats))
    _best_response(seats, form.tree, plan, np.zeros((seats, len(plan))), expected, best)
    return expected, best


@rule
def fill_plan(tree: Tree, strategy: Array, plan: Array) -> None:
    """Write the realisation plan of `strategy` to `plan`."""
    plan[EMPTY] = 1
    for infoset in range(len(tree.parent)):
        for sequence in range(tree.first[infoset], tree.first[infoset + 1]):
            plan[sequence] = plan[tree.parent[infoset]] * strategy[sequence]


@rule
def add_terminal_values(tree: Tree, seat: int, plan: Array, values: Array) -> None:
    """Add `u(s)` to `values` ([sequences]) for each of the seat's sequences."""
    for terminal in range(len(tree.last)):
        value = tree.payoff[terminal, seat]
        for other in range(tree.last.shape[1]):
            if other != seat:
                value *= plan[tree.last[terminal, other]]
        values[tree.last[terminal, seat]] += value


@Kernel
def _fill_plan_kernel(_: int, tree: Tree, strategy: Array, plan: Array) -> None:
    fill_plan(tree, strategy, plan)


@Kernel
def _best_response(
    seat: int,
    tree: Tree,
    plan: Array,  # [sequences]
    scratch: Array,  # [seats, sequences], all zero
    expected: Array,  # out, [seats]
    best: Array,  # out, [seats]
) -> None:
    values = scratch[seat]
    add_terminal_values(tree, seat, plan, values)
    for sequence in range(len(plan)):
        expected[seat] += plan[sequence] * values[sequence]
    for infoset in range(len(tree.parent) - 1, -1, -1):
        if tree.seat[infoset] == seat:
            highest = -math.inf
            for sequence in range(tree.first[infoset], tree.first[infoset + 1]):
                highest = max(highest, values[sequence])
            values[tree.parent[infoset]] += highest
    best[seat] = values[EMPTY]
