"""Best responses in the sequence form.

A *plan* holds, for every sequence, the chance that its seat takes all the actions in it. Plans
mix by plain averaging, which is what weighting a mixture's members by their reach amounts to.
"""

import math

import numpy as np

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.kernel import Kernel
from arena.solving.enumeration import EMPTY, SequenceForm


def plan_of(form: SequenceForm, strategy: Array) -> Array:
    """From the chance of each sequence's last action ([sequences]) to a plan."""
    plan = np.empty(len(strategy))
    _plan_all(1, form.parent, form.first, strategy, plan)
    return plan


def gains(form: SequenceForm, plan: Array) -> tuple[Array, Array]:
    """[seats]: what each seat expects under the plan, and what it could get by playing its best."""
    seats = form.last.shape[1]
    expected, best = np.zeros((2, seats))
    tree = form.seat, form.parent, form.first, form.last, form.payoff
    _respond(seats, *tree, plan, np.zeros((seats, len(plan))), expected, best)
    return expected, best


@rule
def fill_plan(parents: Array, first: Array, strategy: Array, plan: Array) -> None:
    plan[EMPTY] = 1
    for decision in range(len(parents)):
        for sequence in range(first[decision], first[decision + 1]):
            plan[sequence] = plan[parents[decision]] * strategy[sequence]


@rule
def add_endings(seat: int, last: Array, payoff: Array, plan: Array, worth: Array) -> None:
    """Credit each ending to the seat's last sequence, by the chance that the others go there."""
    for ending in range(len(last)):
        share = payoff[ending, seat]
        for other in range(last.shape[1]):
            if other != seat:
                share *= plan[last[ending, other]]
        worth[last[ending, seat]] += share


@Kernel
def _plan_all(_: int, parents: Array, first: Array, strategy: Array, plan: Array) -> None:
    fill_plan(parents, first, strategy, plan)


@Kernel
def _respond(
    seat: int,
    seats: Array,  # these five are the sequence form's
    parents: Array,
    first: Array,
    last: Array,
    payoff: Array,
    plan: Array,
    worths: Array,  # [seats, sequences]: work space, zero
    expected: Array,  # out, [seats], like the next
    best: Array,
) -> None:
    worth = worths[seat]
    add_endings(seat, last, payoff, plan, worth)
    for sequence in range(len(plan)):
        expected[seat] += plan[sequence] * worth[sequence]
    for decision in range(len(parents) - 1, -1, -1):
        if seats[decision] == seat:
            top = -math.inf
            for sequence in range(first[decision], first[decision + 1]):
                top = max(top, worth[sequence])
            worth[parents[decision]] += top
    best[seat] = worth[EMPTY]
