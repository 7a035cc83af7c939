"""CFR+ (Tammelin, 2014): alternating updates, regrets floored at zero, a linear average."""

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.kernel import Kernel
from arena.engine.sampling import sample
from arena.errors import ArenaError
from arena.solving.enumeration import sequence_form, view_keys
from arena.solving.responses import add_endings, fill_plan

WORK_PER_CALL = 1 << 24  # sequences; between calls, Python can hear a Ctrl-C


class CounterfactualRegret(Policy):
    """The average strategy after some iterations, as a table with a row for each observation."""

    def __init__(self, game: AnyGame, iterations: int) -> None:
        form = sequence_form(game)
        regrets, strategy, plan, worth, total = np.zeros((5, len(form.action)))
        tree = form.seat, form.parent, form.first, form.last, form.payoff
        stride = max(1, WORK_PER_CALL // len(total))
        for done in range(0, iterations, stride):
            until = min(done + stride, iterations)
            iterate(1, *tree, done, until, regrets, strategy, plan, worth, total)

        # Histories that look alike share a row, each weighted by its own reach.
        slots = np.arange(form.views.slots)
        seen = view_keys(form.views.observations[slots, form.viewer], form.viewer)
        self._keys, row_of_view = np.unique(seen, return_inverse=True)
        table = np.zeros((len(self._keys), game.spec.actions.count))
        rows = np.repeat(row_of_view[form.view], np.diff(form.first))
        np.add.at(table, (rows, form.action[1:]), total[1:])
        table /= np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
        self._logits = np.log(np.maximum(table, 1e-30))

    def act(self, request: Request) -> Decision:
        keys = view_keys(request.observation, request.seat)
        rows = np.searchsorted(self._keys[:-1], keys)
        if (self._keys[rows] != keys).any():
            raise ArenaError("CFR was asked about a position that is not in the game it solved.")
        drawn = sample(self._logits[rows], request.mask, request.key)
        return Decision(action=drawn.action, probabilities=drawn.probabilities)

    def evaluate(self, request: Request) -> Array:
        return np.zeros(len(request.seat), np.float32)


@rule
def match_regrets(first: Array, regrets: Array, strategy: Array) -> None:
    for decision in range(len(first) - 1):
        begin, end = first[decision], first[decision + 1]
        total = 0.0
        for sequence in range(begin, end):
            total += regrets[sequence]
        for sequence in range(begin, end):
            strategy[sequence] = regrets[sequence] / total if total > 0 else 1 / (end - begin)


@Kernel
def iterate(
    _: int,
    seats: Array,  # these five are the sequence form's
    parents: Array,
    first: Array,
    last: Array,
    payoff: Array,
    done: int,
    until: int,
    regrets: Array,  # [sequences], like the rest
    strategy: Array,
    plan: Array,
    worth: Array,
    total: Array,  # the plans so far, each weighted by its iteration
) -> None:
    for iteration in range(done + 1, until + 1):
        for seat in range(last.shape[1]):
            match_regrets(first, regrets, strategy)
            fill_plan(parents, first, strategy, plan)
            for sequence in range(len(worth)):
                worth[sequence] = 0
            add_endings(seat, last, payoff, plan, worth)
            for decision in range(len(parents) - 1, -1, -1):
                if seats[decision] != seat:
                    continue
                begin, end, value = first[decision], first[decision + 1], 0.0
                for sequence in range(begin, end):
                    value += strategy[sequence] * worth[sequence]
                for sequence in range(begin, end):
                    regrets[sequence] = max(0.0, regrets[sequence] + worth[sequence] - value)
                    total[sequence] += iteration * plan[sequence]
                worth[parents[decision]] += value
