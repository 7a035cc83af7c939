"""Monte Carlo tree search with random rollouts: UCT (Kocsis and Szepesvári, 2006).

Each simulation selects the edge with the highest `q + c * sqrt(ln N / n)`, adds one node, and
plays on at random to the game's end. A whole search is one kernel call, unless it is timed.
Where several seats choose at once, they select by regret matching instead: see `regrets`.
It maximises the final score or else, as `rewards` describes, the discounted sum of the rewards.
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
from arena.engine.rng import below, child_keys, derive, next_bits
from arena.engine.sampling import pick_legal
from arena.errors import type_checked
from arena.search.budgets import Budget, Clock, budget_of, check_seconds
from arena.search.positions import position_rules, slots_of
from arena.search.regrets import draw_by_regret, draw_from_average, update_regrets
from arena.search.rewards import check_discount, objective_of, reward_kind
from arena.search.sampled import sample_edges
from arena.search.tree import (
    NONE,
    PROVEN,
    ROOT,
    Tree,
    TreeBuffer,
    Trees,
    is_finished,
    is_lost,
    learn_nothing,
    search_steps,
)

MOST_TIMED_SIMULATIONS = 1 << 24  # beyond this, a float32 mean no longer moves
NEGLIGIBLE = 0.01  # a rollout stops once the discount has left its rewards this weight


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
        self,
        game: AnyGame,
        simulations: int,
        exploration: float,
        *,
        seconds: float | None = None,
        discount: float | None = None,
        samples: int | None = None,
    ) -> None:
        """Prepare to search a compiled game. `exploration` is UCT's constant for scores in ±1.

        Args:
            seconds: Each row has a core for that long, or until it has run its `simulations`,
                unless those are a `Default`. A lone row with no other limit has all the cores.
            discount: If given, it maximises the sum of the rewards, each step's discounted by
                this. Otherwise it maximises the final score, unless the game is `unscored`.
            samples: A node with more legal actions keeps only this many random draws of them, and
                so does a root that has more than `simulations`. By default that is 128 in a game
                of over 512 actions, and otherwise 0, which keeps all.
        """
        game = require_fair_search(game)
        check_seconds(seconds)
        rewards = discount is not None or reward_kind(game) == "unscored"
        check_discount(discount := 1.0 if discount is None else float(discount))
        self._buffer = TreeBuffer(game, simulations, samples=samples, rewards=rewards)
        self._kernel, self._discount = _kernel(game, float(exploration), rewards), discount
        self._simulations, self._seconds, self.tensors = simulations, seconds, seconds is None
        self._simultaneous, self._worst = game.spec.simultaneous, objective_of(game, rewards).worst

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
            if timed and rows == 1 and self._shares_cores(budget := self._budget(request)):
                self._search_on_every_core(roots, budget, part)
            elif timed:
                self._search_in_slices(roots, self._budget(request), part)
            else:
                trees = self._buffer.trees
                self._kernel(len(roots.seats), trees, roots, self._plan(self._simulations), part)
        return Decision(
            action=action, probabilities=shares, value=value, extras={"simulations": simulations}
        )

    def _plan(self, simulations: int, until: int = 0) -> "_Plan":
        return _Plan(
            int(simulations), int(until or simulations), int(self._buffer.samples), self._discount
        )

    def _budget(self, request: Request) -> Budget:
        most = MOST_TIMED_SIMULATIONS
        return budget_of(self._simulations, self._seconds, request.limits, unit="nodes", most=most)

    def _shares_cores(self, budget: Budget) -> bool:
        """Return whether only the clock ends the search, so that no count of cores is promised."""
        return budget.size == MOST_TIMED_SIMULATIONS and not self._simultaneous

    def _search_on_every_core(self, root: "_Roots", budget: Budget, out: "_Summary") -> None:
        """Grow a tree on each core, and add up their roots' visits (Chaslot et al., 2008)."""
        count, (seat,) = _cores(), root.seats
        roots = _Roots(*(each.repeat(count) for each in root))
        roots.slots["rng"]["key"][1:] = child_keys(root.slots["rng"]["key"], np.arange(1, count))
        parts = _Summary(*(each.repeat(count, axis=0) for each in out))
        self._search_in_slices(roots, budget, parts, together=True)

        trees, out.simulations[0] = self._buffer.trees, parts.simulations.sum()
        out.shares[0] = np.average(parts.shares, axis=0, weights=parts.simulations)
        votes, nodes = out.shares[0].copy(), trees.nodes[:count, ROOT]
        for node, edges in zip(nodes, trees.edges, strict=False):
            own = edges[node["first"] : node["end"]]
            lost = (own["status"] == PROVEN) & (own["values"][:, seat] <= self._worst)
            votes[own["action"][lost]] -= 2
        best = np.argmax(votes[parts.action] + 4 * count * (nodes["proof"] != NONE))
        out.action[0], out.value[0] = parts.action[best], parts.value[best]

    def _search_in_slices(
        self, roots: "_Roots", budget: Budget, out: "_Summary", *, together: bool = False
    ) -> None:
        count, clock = len(roots.seats), Clock(budget)
        trees = self._buffer.reserve(count, budget.size, budget.seconds)
        done, more = 0, 1
        while more:
            done += more
            self._kernel(count, trees, roots, self._plan(budget.size, until=done), out)
            proven = (out.simulations.min() if together else out.simulations.max()) < done
            more = 0 if proven else min(clock.next_slice(done), budget.size - done)


def _one_a_core(rows: int) -> Iterator[slice]:
    """Cut rows into batches that are searched side by side, so that none waits for another."""
    size = _cores()
    return (slice(start, start + size) for start in range(0, rows, size))


def _cores() -> int:
    from arena.engine.cpu import current_threads  # Numba is slow to import

    return current_threads()


class _Roots(NamedTuple):
    slots: Array  # [rows]: the records of the games
    seats: Array  # [rows]: the seat that searches


class _Plan(NamedTuple):
    simulations: int  # of the whole search, at most
    until: int  # the simulations after which this call returns
    samples: int
    discount: float


class _Summary(NamedTuple):
    action: Array  # [rows]
    shares: Array  # [rows, actions]: of the visits
    value: Array  # [rows]
    simulations: Array  # [rows]: so far. A search carries on from these, unless they are 0


@rule
def prepare_node(tree: Tree, index: int) -> bool:
    """Sample a new node's actions if it has too many. Return whether it is the root."""
    node, config = tree.nodes[index], tree.header.config
    most = max(config.samples, config.simulations if index == ROOT else 0)
    if config.samples and node.end - node.first > most:
        for edge_index in range(node.first, node.end):
            tree.edges[edge_index].prior = 1
        sample_edges(tree, node, config.samples)
        for edge_index in range(node.first, node.end):
            tree.edges[edge_index].logit = 0
    return index == ROOT


@lru_cache(maxsize=32)
def _kernel(game: Game, exploration: float, rewards: bool) -> Kernel:
    acts, seats = game.acts, len(game.spec.seats)
    _, first_to_act, fill_mask, _ = position_rules(game)
    objective, span = objective_of(game, rewards), float(np.ptp(game.spec.score_range))
    worst_score, play = objective.worst, objective.play
    uct_constant, simultaneous = exploration * span / 2, game.spec.simultaneous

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

    learn = update_regrets if simultaneous else learn_nothing
    init_root, select_leaf, backpropagate = search_steps(
        game, objective, select_edge, prepare_node, learn
    )

    @rule
    def choose_at_random(header: Record, seat: int) -> None:
        fill_mask(header.current, seat)
        header.current.actions[seat] = pick_legal(header.current.mask, next_bits(header.rng))

    @rule
    def play_at_random(header: Record) -> bool:
        if simultaneous:
            for seat in range(seats):
                if acts(header.current.game.state, seat):
                    choose_at_random(header, seat)
        else:
            choose_at_random(header, first_to_act(header.current))
        return play(header.current, header)

    @rule
    def play_to_the_end(header: Record) -> None:
        while not play_at_random(header):
            pass

    @rule
    def add_up_rewards(header: Record) -> None:
        weight, over = 1.0, False
        for seat in range(seats):
            header.returns[seat] = 0
        while weight > NEGLIGIBLE and not over:
            over = play_at_random(header)
            for seat in range(seats):
                header.returns[seat] += weight * header.current.rewards[seat]
            weight *= header.config.discount
        for seat in range(seats):
            header.current.scores[seat] = header.returns[seat]

    roll_out = add_up_rewards if rewards else play_to_the_end

    def search(row: int, trees: Trees, roots: _Roots, plan: _Plan, out: _Summary) -> None:
        tree = Tree(trees.headers[row], trees.nodes[row], trees.edges[row], trees.tables[row])
        seat, config, simulations = roots.seats[row], tree.header.config, plan.until
        config.simulations, config.samples = plan.simulations, plan.samples
        config.discount = plan.discount
        if out.simulations[row] == 0:
            init_root(tree, roots.slots[row], seat)
        while not is_finished(tree, simulations):
            if select_leaf(tree) != NONE:
                roll_out(tree.header)
            backpropagate(tree)

        root, top = tree.nodes[ROOT], -math.inf
        for edge_index in range(root.first, root.end):
            edge = tree.edges[edge_index]
            out.shares[row, edge.action] = edge.visits / root.visits
            rank = (
                edge.visits + edge.values[seat] / (span + abs(edge.values[seat])) / 4
            )  # breaks ties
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
