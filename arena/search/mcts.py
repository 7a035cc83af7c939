"""Monte Carlo tree search: UCT with random rollouts, a whole search in one kernel call."""

import math
from functools import lru_cache

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.game import AnyGame, Game, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import require_fair_search
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record
from arena.engine.rng import below, derive, next_bits
from arena.engine.sampling import pick_legal
from arena.search.positions import moves_of, slots_of
from arena.search.tree import NONE, PROVEN, ROOT, Forest, Tree, growth_of, is_finished, is_lost


class RolloutSearch(Policy):
    """Plays a proven win, or else the most visited action that is not a proven loss.

    Its extra `simulations` counts those that it ran, since a proof ends a search early.
    """

    searches = tensors = True

    def __init__(self, game: AnyGame, simulations: int, exploration: float) -> None:
        """`exploration` is UCT's constant for scores from -1 to 1."""
        game = require_fair_search(game)
        self._forest, self._kernel = Forest(game, simulations), _kernel(game, float(exploration))
        self._simulations = simulations

    def act(self, request: Request) -> Decision:
        slots, rows, device = slots_of(request), len(request.seat), Device.of(request.seat)
        action, spent = device.zeros((2, rows), np.int64)
        shares, value = device.zeros(request.mask.shape, np.float32), device.zeros(rows, np.float32)
        for batch in self._forest.batches(rows, device):
            given = slots[batch], request.seat[batch], self._simulations
            found = action[batch], shares[batch], value[batch], spent[batch]
            self._kernel(batch.stop - batch.start, *self._forest.arrays, *given, *found)
        return Decision(
            action=action, probabilities=shares, value=value, extras={"simulations": spent}
        )


@lru_cache(maxsize=32)
def _kernel(game: Game, exploration: float) -> Kernel:
    acts, seats = game.acts, len(game.spec.seats)
    _, mover, list_legal, play = moves_of(game)
    worst_score, best_score = map(float, game.spec.score_range)
    reach, simultaneous = exploration * (best_score - worst_score) / 2, game.spec.simultaneous

    @rule
    def choose(tree: Tree, index: int) -> int:
        node = tree.nodes[index]
        count = node.end - node.first
        if node.visits < count:  # each once, from a random start
            start = below(derive(tree.head.rng.key, node.key), count)
            return int(node.first + (start + node.visits) % count)
        spread = np.float32(reach * reach) * math.log(np.float32(node.visits))
        best, top = node.first + 0, np.float32(-math.inf)
        for place in range(node.first, node.end):
            edge = tree.edges[place]
            bonus = math.sqrt(spread / np.float32(edge.visits))
            bound = edge.values[node.seat] + (np.float32(0) if edge.status == PROVEN else bonus)
            best, top = (place if bound > top else best), max(bound, top)
        # Seats that choose at once would fall into step with each other, and learn nothing.
        if simultaneous and below(next_bits(tree.head.rng), 8) == 0:
            return int(node.first + below(next_bits(tree.head.rng), count))
        return int(best)

    @rule
    def is_root(tree: Tree, index: int) -> bool:
        return index == ROOT

    plant, descend, back_up = growth_of(game, choose, is_root)

    @rule
    def choose_at_random(head: Record, seat: int) -> None:
        list_legal(head.now, seat)
        head.now.actions[seat] = pick_legal(head.now.mask, next_bits(head.rng))

    @rule
    def roll_out(head: Record) -> None:
        while True:
            if simultaneous:
                for seat in range(seats):
                    if acts(head.now.game.state, seat):
                        choose_at_random(head, seat)
            else:
                choose_at_random(head, mover(head.now))
            if play(head.now, head.rng):
                return

    def search(
        row: int,
        heads: Array,
        nodes: Array,
        edges: Array,
        tables: Array,
        slots: Array,  # [rows], like all that follow but the number
        searchers: Array,
        simulations: int,
        actions: Array,  # out, like the rest
        shares: Array,  # [rows, actions]
        values: Array,
        spent: Array,
    ) -> None:
        tree, seat = Tree(heads[row], nodes[row], edges[row], tables[row]), searchers[row]
        plant(tree, slots[row], seat)
        while not is_finished(tree, simulations):
            if descend(tree) != NONE:
                roll_out(tree.head)
            back_up(tree)

        root, top = tree.nodes[ROOT], -math.inf
        for place in range(root.first, root.end):
            edge = tree.edges[place]
            shares[row, edge.action] = edge.visits / root.visits
            rank = edge.visits + (edge.values[seat] - best_score) / (best_score - worst_score) / 2
            if is_lost(edge, seat, worst_score):
                rank -= 2 * simulations  # of lost lines, the most visited resists longest
            elif root.proof != NONE:
                rank = place == root.proof
            if rank > top:
                actions[row], values[row], top = edge.action, edge.values[seat], rank
        spent[row] = tree.head.simulations

    return RulesKernel(search)
