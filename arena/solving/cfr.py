"""CFR+, which finds an equilibrium of a small game by minimising counterfactual regret."""

from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.kernel import Kernel
from arena.engine.sampling import sample
from arena.errors import ArenaError, type_checked
from arena.solving.best_response import add_terminal_values, fill_plan
from arena.solving.enumeration import Tree, observation_keys, sequence_form

SEQUENCES_PER_CALL = 1 << 24  # Python can handle a Ctrl-C only between calls of the kernel


@type_checked
class CounterfactualRegret(Policy):
    """A policy that plays the average strategy of CFR+, which it computes when it is made.

    CFR+ is from Tammelin (2014), "Solving large imperfect information games using CFR+". In
    iteration t the seats are updated in turn. With `v(I, a)` the counterfactual value of action
    `a` at the information set `I`, and `v(I)` its mean under the current strategy:

        strategy(I, a) = R(I, a) / sum over b of R(I, b)      (uniform if the sum is 0)
        R(I, a)        = max(0, R(I, a) + v(I, a) - v(I))
        average(I, a) += t * (the seat's own probability of reaching I) * strategy(I, a)

    With two players and zero-sum scores, the average converges to a Nash equilibrium. In other
    games there is no such guarantee. The result is kept as a table with a row for each
    observation of each seat.

    Args:
        game: a compiled game with at most 2,000,000 histories. If it hides information, it must
            declare `perfect_recall`. Any other game raises `ArenaError`.
        iterations: how many times each seat is updated.
    """

    def __init__(self, game: AnyGame, iterations: int) -> None:
        form = sequence_form(game)
        tables = _Tables(*np.zeros((len(_Tables._fields), len(form.action))))
        per_call = max(1, SEQUENCES_PER_CALL // len(form.action))
        for done in range(0, iterations, per_call):
            _iterate(1, form.tree, tables, done, min(done + per_call, iterations))

        # Histories with the same observation share a row, each weighted by its own reach.
        slots = np.arange(form.positions.slots)
        keys = observation_keys(form.positions.observations[slots, form.mover], form.mover)
        self._keys, row_of_position = np.unique(keys, return_inverse=True)
        probs = np.zeros((len(self._keys), game.spec.actions.count))
        rows = np.repeat(row_of_position[form.position], np.diff(form.tree.first))
        np.add.at(probs, (rows, form.action[1:]), tables.plan_sum[1:])
        probs /= np.maximum(probs.sum(axis=1, keepdims=True), 1e-300)
        self._logits = np.log(np.maximum(probs, 1e-30))

    def act(self, request: Request) -> Decision:
        """Sample an action for each row from the average strategy, and give its probabilities."""
        keys = observation_keys(request.observation, request.seat)
        rows = np.searchsorted(self._keys[:-1], keys)
        if (self._keys[rows] != keys).any():
            raise ArenaError("CFR was asked about a position that is not in the game it solved.")
        drawn = sample(self._logits[rows], request.mask, request.key)
        return Decision(action=drawn.action, probabilities=drawn.probabilities)

    def evaluate(self, request: Request) -> Array:
        """Return zeros ([rows] float32), since the table holds no values."""
        return np.zeros(len(request.seat), np.float32)


class _Tables(NamedTuple):
    """The solver's state and work space. Each array is [sequences] float64."""

    regrets: Array
    strategy: Array
    plan: Array  # the strategy's realisation plan
    values: Array  # counterfactual, for the seat that is being updated
    plan_sum: Array  # of the plans so far, each weighted by its iteration


@rule
def _match_regrets(first: Array, regrets: Array, strategy: Array) -> None:
    for infoset in range(len(first) - 1):
        begin, end = first[infoset], first[infoset + 1]
        total = 0.0
        for sequence in range(begin, end):
            total += regrets[sequence]
        for sequence in range(begin, end):
            strategy[sequence] = regrets[sequence] / total if total > 0 else 1 / (end - begin)


@Kernel
def _iterate(_: int, tree: Tree, tables: _Tables, done: int, until: int) -> None:
    """Run the iterations after `done`, up to and including `until`."""
    regrets, strategy, plan, values, plan_sum = tables
    for iteration in range(done + 1, until + 1):
        for seat in range(tree.last.shape[1]):
            _match_regrets(tree.first, regrets, strategy)
            fill_plan(tree, strategy, plan)
            for sequence in range(len(values)):
                values[sequence] = 0
            add_terminal_values(tree, seat, plan, values)
            for infoset in range(len(tree.parent) - 1, -1, -1):
                if tree.seat[infoset] != seat:
                    continue
                begin, end, value = tree.first[infoset], tree.first[infoset + 1], 0.0
                for sequence in range(begin, end):
                    value += strategy[sequence] * values[sequence]
                for sequence in range(begin, end):
                    regrets[sequence] = max(0.0, regrets[sequence] + values[sequence] - value)
                    plan_sum[sequence] += iteration * plan[sequence]
                values[tree.parent[infoset]] += value
