"""Monte Carlo tree search with random rollouts: UCT (Kocsis and Szepesvári, 2006).

Each simulation selects the edge with the highest `q + c * sqrt(ln N / n)`, adds one node, and
plays on at random to the game's end. A whole search is one kernel call, unless it is timed.
Where several seats choose at once, they select by regret matching instead: see `regrets`.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.game import AnyGame, Game, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import require_fair_search
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record
from arena.engine.rng import below, derive, next_bits
from arena.engine.sampling import pick_legal
from arena.errors import type_checked
from arena.search.budgets import Budget, Clock, budget_of, check_seconds
from arena.search.positions import position_rules, slots_of
from arena.search.regrets import draw_by_regret, draw_from_average, update_regrets
from arena.search.tree import (
    NONE,
    PROVEN,
    ROOT,
    Tree,
    TreeBuffer,
    Trees,
    is_finished,
    is_lost,
    search_steps,
)

MOST_TIMED_SIMULATIONS = 1 << 24  # beyond this, a float32 mean no longer moves


@type_checked
class RolloutSearch(Policy):
    """A policy that searches by UCT with random rollouts (Kocsis and Szepesvári, 2006).

    It plays a proven win, or else the most visited action that is not a proven loss. Its
    `probabilities` are the shares of the visits. Its extra `simulations` [rows] counts those that
    were run, since a proof ends a search early.

    Where several seats choose at once, it searches by regret matching towards a mixed equilibrium.
    Its `probabilities` there are the average strategy, from which it draws its action.
    """

    searches = tensors = True

    def __init__(
        self, game: AnyGame, simulations: int, exploration: float, *, seconds: float | None = None
    ) -> None:
        """Prepare to search a compiled game. `exploration` is UCT's constant for scores in ±1.

        With `seconds`, each row has a core for that long, or until it has run its `simulations`,
        unless those are a `Default`.
        """
        game = require_fair_search(game)
        check_seconds(seconds)
        self._buffer, self._kernel = (
            TreeBuffer(game, simulations),
            _kernel(game, float(exploration)),
        )
        self._simulations, self._seconds, self.tensors = simulations, seconds, seconds is None

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        slots, rows, device = slots_of(request), len(request.seat), Device.of(request.seat)
        action, simulations = device.zeros((2, rows), np.int64)
        shares, value = device.zeros(request.mask.shape, np.float32), device.zeros(rows, np.float32)
        summary = _Summary(action, shares, value, simulations)
        timed = self._seconds or request.limits
        for batch in _one_a_core(rows) if timed else self._buffer.batches(rows, device):
            roots = _Roots(slots[batch], request.seat[batch])
            part = _Summary(*(array[batch] for array in summary))
            if timed:
                self._search_in_slices(roots, self._budget(request), part)
            else:
                trees = self._buffer.trees
                self._kernel(len(roots.seats), trees, roots, int(self._simulations), part)
        return Decision(
            action=action, probabilities=shares, value=value, extras={"simulations": simulations}
        )

    def _budget(self, request: Request) -> Budget:
        most = MOST_TIMED_SIMULATIONS
        return budget_of(self._simulations, self._seconds, request.limits, unit="nodes", most=most)

    def _search_in_slices(self, roots: "_Roots", budget: Budget, out: "_Summary") -> None:
        count, clock = len(roots.seats), Clock(budget)
        trees = self._buffer.reserve(count, budget.size, budget.seconds)
        done, more = 0, 1
        while more:
            done += more
            self._kernel(count, trees, roots, done, out)
            proven = out.simulations.max() < done
            more = 0 if proven else min(clock.next_slice(done), budget.size - done)


def _one_a_core(rows: int) -> Iterator[slice]:
    """Cut rows into batches that are searched side by side, so that none waits for another."""
    from arena.engine.cpu import current_threads  # Numba is slow to import

    size = current_threads()
    return (slice(start, start + size) for start in range(0, rows, size))


class _Roots(NamedTuple):
    slots: Array  # [rows]: the records of the games
    seats: Array  # [rows]: the seat that searches


class _Summary(NamedTuple):
    action: Array  # [rows]
    shares: Array  # [rows, actions]: of the visits
    value: Array  # [rows]
    simulations: Array  # [rows]: so far. A search carries on from these, unless they are 0


@lru_cache(maxsize=32)
def _kernel(game: Game, exploration: float) -> Kernel:
    acts, seats = game.acts, len(game.spec.seats)
    _, first_to_act, fill_mask, play = position_rules(game)
    worst_score, best_score = map(float, game.spec.score_range)
    uct_constant, simultaneous = (
        exploration * (best_score - worst_score) / 2,
        game.spec.simultaneous,
    )

    @rule
    def several_act(position: Record) -> bool:
        acting = 0
        for seat in range(seats):
            acting += acts(position.game.state, seat) != 0
        return acting > 1

    @rule
    def select_edge(tree: Tree, index: int) -> int:
        node = tree.nodes[index]
        count = node.end - node.first
        if node.visits < count:  # each once, from a random start
            start = below(derive(tree.header.rng.key, node.key), count)
            return int(node.first + (start + node.visits) % count)
        if simultaneous and several_act(tree.header.current):
            return draw_by_regret(tree, node, exploration)
        log_term = np.float32(uct_constant * uct_constant) * math.log(np.float32(node.visits))
        best, top = node.first + 0, np.float32(-math.inf)
        for edge_index in range(node.first, node.end):
            edge = tree.edges[edge_index]
            bonus = math.sqrt(log_term / np.float32(edge.visits))
            bound = edge.values[node.seat] + (np.float32(0) if edge.status == PROVEN else bonus)
            best, top = (edge_index if bound > top else best), max(bound, top)
        return int(best)

    @rule
    def is_root(tree: Tree, index: int) -> bool:
        return index == ROOT

    init_root, select_leaf, backpropagate = search_steps(game, select_edge, is_root)

    @rule
    def choose_at_random(header: Record, seat: int) -> None:
        fill_mask(header.current, seat)
        header.current.actions[seat] = pick_legal(header.current.mask, next_bits(header.rng))

    @rule
    def roll_out(header: Record) -> None:
        while True:
            if simultaneous:
                for seat in range(seats):
                    if acts(header.current.game.state, seat):
                        choose_at_random(header, seat)
            else:
                choose_at_random(header, first_to_act(header.current))
            if play(header.current, header.rng):
                return

    def search(row: int, trees: Trees, roots: _Roots, simulations: int, out: _Summary) -> None:
        tree = Tree(trees.headers[row], trees.nodes[row], trees.edges[row], trees.tables[row])
        seat = roots.seats[row]
        if out.simulations[row] == 0:
            init_root(tree, roots.slots[row], seat)
        while not is_finished(tree, simulations):
            if select_leaf(tree) != NONE:
                roll_out(tree.header)
            if simultaneous:
                update_regrets(tree)
            backpropagate(tree)

        root, top = tree.nodes[ROOT], -math.inf
        for edge_index in range(root.first, root.end):
            edge = tree.edges[edge_index]
            out.shares[row, edge.action] = edge.visits / root.visits
            rank = edge.visits + (edge.values[seat] - best_score) / (best_score - worst_score) / 2
            if is_lost(edge, seat, worst_score):
                rank -= 2 * simulations  # of lost lines, the most visited resists longest
            elif root.proof != NONE:
                rank = edge_index == root.proof
            if rank > top:
                out.action[row], out.value[row], top = edge.action, edge.values[seat], rank
        if simultaneous and root.estimate > 0:
            out.action[row], out.value[row] = draw_from_average(tree, out.shares[row])
        out.simulations[row] = tree.header.simulations

    return RulesKernel(search)
