"""Gumbel search (Danihelka et al., 2022), guided by a policy-and-value network.

At the root, sequential halving shares the simulations among the actions with the highest
`gumbel + logit + sigma(q)`, where `sigma(q) = (50 + most visits) * value_scale * q`. Below the
root, actions are selected by PUCT. The improved policy is `softmax(logit + sigma(completed q))`.

All trees of a batch advance together, so each call of the evaluator sees one leaf of each.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.aliases import accepts_old_names
from arena.arrays import Array, Device
from arena.contracts.game import AnyGame, Game, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import require_fair_search
from arena.engine.game_kernels import observer_of
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, observation_dtype
from arena.engine.rng import derive, fraction
from arena.errors import ArenaError, type_checked
from arena.search.budgets import Budget, Clock, budget_of, check_seconds
from arena.search.lookahead import lookahead_of
from arena.search.positions import slots_of
from arena.search.tree import (
    MAX_SIMULATIONS,
    NONE,
    PROVEN,
    ROOT,
    SEARCH_CONFIG,
    Tree,
    TreeBuffer,
    Trees,
    is_finished,
    is_lost,
    is_solvable,
    search_steps,
)

PUCT_CONSTANT = 0.75  # for scores from 0 to 1
MAX_CANDIDATES = 16  # the root actions that sequential halving starts with
FIRST_PACE = 500.0  # the simulations a second that a timed search expects at first
MAXVISIT_INIT = 50  # the paper's c_visit

# (observations [rows, ...], seats [rows]) -> logits [rows, actions], scores [rows, seats]
Evaluator = Callable[[Array, Array], tuple[Array, Array]]


@type_checked
class GuidedSearch(Policy):
    """A policy that improves on an evaluator by Gumbel search (Danihelka et al., 2022).

    Its `probabilities` are the improved policy. Its extras are:

    - `scores` [rows, seats]: what each seat can expect under that policy;
    - `action_scores` [rows, seats]: what each seat can expect after the chosen action;
    - `simulations` [rows]: how many were run, which is fewer after a proof.
    """

    searches = True

    @accepts_old_names
    def __init__(
        self,
        game: AnyGame,
        evaluator: Evaluator,
        simulations: int,
        *,
        temperature: float = 0.0,
        value_scale: float = 0.2,
        tensors: bool = False,
        seconds: float | None = None,
    ) -> None:
        """Prepare to search a compiled game.

        Args:
            evaluator: From observations [rows, ...] and seats [rows] to logits [rows, actions]
                and each seat's expected score [rows, seats].
            simulations: The budget for each move.
            temperature: The scale of the Gumbel noise at the root. It is 1 in training games.
            value_scale: How far values outweigh logits. The whole range of scores is worth
                `value_scale * (50 + the most visits to an action)` logits.
            tensors: Whether the evaluator also takes torch tensors on a GPU.
            seconds: The time for each move. Rows are then searched one at a time, and beyond
                `simulations` if those are a `Default`.
        """
        check_seconds(seconds)
        game, self.tensors = require_fair_search(game), tensors and not seconds
        self._simulations, self._seconds, self._pace = simulations, seconds, 0.0
        self.deterministic = temperature == 0 and is_solvable(game) and not game.spec.chance
        self.deterministic &= not seconds
        self._spec, self._evaluator, self._temperature = game.spec, evaluator, temperature
        self._buffer, self._kernels = TreeBuffer(game, simulations), _kernels(game)
        self._observation = observation_dtype(game)
        worst, best = game.spec.score_range
        self._config = config = np.zeros(1, SEARCH_CONFIG)
        config["worst_score"] = worst
        config["value_scale"] = value_scale / (best - worst)
        config["exploration"] = PUCT_CONSTANT * (best - worst)

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        slots, rows, device = slots_of(request), len(request.seat), Device.of(request.seat)
        self._config["noise"] = 1 if request.training else self._temperature
        action, simulations = device.zeros((2, rows), np.int64)
        scores, action_scores = device.zeros((2, rows, len(self._spec.seats)), np.float32)
        probs = device.zeros(request.mask.shape, np.float32)
        summary = _Summary(action, probs, scores, action_scores, simulations)
        if self._seconds or request.limits:
            budget = budget_of(
                self._simulations, self._seconds, request.limits, unit="nodes", most=MAX_SIMULATIONS
            )
            for one in map(slice, range(rows), range(1, rows + 1)):
                part = _Summary(*(array[one] for array in summary))
                self._search_in_time(slots[one], request.seat[one], budget, part)
        else:
            for batch in self._buffer.batches(rows, device):
                self._search(slots[batch], request.seat[batch], self._simulations)
                part = _Summary(*(array[batch] for array in summary))
                summarise_root(batch.stop - batch.start, self._buffer.trees, part)
        return Decision(
            action=action,
            probabilities=probs,
            value=scores[device.arange(rows), request.seat],
            extras={"scores": scores, "action_scores": action_scores, "simulations": simulations},
        )

    def evaluate(self, request: Request) -> Array:
        """Return the evaluator's own values [rows], without a search."""
        scores = self._evaluate(request.observation, request.seat)[1]
        return scores[Device.of(scores).arange(len(scores)), request.seat]

    def _search_in_time(self, slot: Array, seat: Array, budget: Budget, out: "_Summary") -> None:
        """Search one row with as many simulations as the time allows.

        Sequential halving must know their number, so it is planned from the last search's pace. If
        that leaves time for a larger search, it searches again.
        """
        if not self._pace:  # everything is compiled before any clock starts
            self._buffer.reserve(1, 1, math.inf)
            self._search(slot, seat, 1)
            summarise_root(1, self._buffer.trees, out)
            self._pace = FIRST_PACE
        clock, done = Clock(budget), 0
        while (size := int(min(max(self._pace * clock.left(), 1), budget.size))) > done:
            trees, start = self._buffer.reserve(1, size, math.inf), clock.elapsed()
            self._search(slot, seat, size, clock)
            ran = int(trees.headers["simulations"][0])
            self._pace = (ran + 1) / max(clock.elapsed() - start, 1e-6)
            if ran >= done or trees.nodes["proof"][0, ROOT] != NONE:
                out.probs[:], out.scores[:] = 0, 0
                summarise_root(1, trees, out)
            done = ran if ran == size else budget.size  # else a proof or the clock has ended it

    def _search(
        self, slots: Array, seats: Array, simulations: int, clock: Clock | None = None
    ) -> None:
        trees, count, device = self._buffer.trees, len(slots), Device.of(seats)
        self._config["simulations"] = simulations
        leaves = _Leaves(
            trees=device.arange(count),
            observations=device.empty(count, self._observation),
            seats=device.copy(seats),
        )
        self._kernels.begin(count, trees, slots, device.put(self._config), leaves)
        for evaluations in range(1 + simulations):  # the root's is no simulation
            if clock and evaluations > 1 and not clock.left():
                return
            # A GPU cannot say which trees have finished, so their last leaves are evaluated again.
            logits, scores = self._evaluate(leaves.observations["value"], leaves.seats.clip(min=0))
            self._kernels.resume(len(leaves.trees), trees, logits, scores, leaves)
            if not device.is_gpu and leaves.seats.min() == NONE:
                waiting = np.flatnonzero(leaves.seats != NONE)
                if not len(waiting):
                    return
                leaves = _Leaves(*(array.take(waiting) for array in leaves))

    def _evaluate(self, observations: Array, seats: Array) -> tuple[Array, Array]:
        logits, scores = self._evaluator(observations, seats)
        wanted = (len(seats), self._spec.actions.count), (len(seats), len(self._spec.seats))
        if (logits.shape, scores.shape) != wanted:
            raise ArenaError(
                f"An evaluator must give logits {wanted[0]} and scores {wanted[1]}, "
                f"not {logits.shape} and {scores.shape}."
            )
        packed = Device.of(seats).packed
        return packed(logits, np.float32), packed(scores, np.float32)


class _Leaves(NamedTuple):
    """The nodes that wait for the evaluator, one for each unfinished search."""

    trees: Array  # [rows] int: the index of the leaf's tree
    observations: Array  # [rows], see `observation_dtype`
    seats: Array  # [rows] int: the seat to act, or NONE once that search has finished


class _Summary(NamedTuple):
    """What the searches found at their roots."""

    action: Array  # [rows]
    probs: Array  # [rows, actions]
    scores: Array  # [rows, seats]
    action_scores: Array  # [rows, seats]
    simulations: Array  # [rows]


class _Kernels(NamedTuple):
    begin: Kernel  # roots each tree, and gives its first leaf
    resume: Kernel  # takes each leaf's evaluation, and gives the next leaf


@rule
def considered_visits(candidates: int, budget: int, simulation: int) -> int:
    """Return how many visits this simulation's action should have had, by sequential halving."""
    if candidates <= 1:
        return simulation
    phases, visits = 1, 0
    while 1 << phases < candidates:
        phases += 1
    while candidates > 2:
        each = max(1, budget // (phases * candidates))
        if simulation < each * candidates:
            break
        simulation -= each * candidates
        visits += each
        candidates = max(2, candidates // 2)
    return visits + simulation // candidates


@rule
def is_known(edge: Record) -> Any:
    return (edge.visits > 0) | (edge.status == PROVEN)


@rule
def mixed_value_and_scale(tree: Tree, node: Record, config: Record) -> tuple[Any, Any]:
    """Return the mixed value that completes unvisited Q-values, and the scale of Q.

    The mixed value is `(v + N * mean Q) / (1 + N)`, where `v` is the evaluator's value, `N` the
    node's visits, and the mean is over visited actions, weighted by prior (appendix D).
    """
    weight = weighted = np.float32(0)
    max_visits = 0
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        counts = (edge.visits > 0) & ~is_lost(edge, node.seat, config.worst_score)
        prior = edge.prior if counts else np.float32(0)
        weight += prior
        weighted += prior * edge.values[node.seat]
        max_visits = max(max_visits, edge.visits)
    mean = weighted / weight if weight > 0 else node.estimate
    visits = np.float32(node.visits)
    mixed = (node.estimate + visits * mean) / (np.float32(1) + visits)
    return mixed, config.value_scale * np.float32(MAXVISIT_INIT + max_visits)


@rule
def improved_logit(edge: Record, seat: int, mixed: Any, scale: Any) -> Any:
    return edge.logit + scale * (edge.values[seat] if is_known(edge) else mixed)


@rule
def is_candidate(tree: Tree, node: Record, edge: Record, config: Record) -> Any:
    """Return whether the proofs leave the edge a chance of being the best."""
    if node.proof == NONE:
        return not is_lost(edge, node.seat, config.worst_score)
    best = tree.edges[node.proof].values[node.seat]
    return edge.status == PROVEN and edge.values[node.seat] >= best


@rule
def best_at_root(tree: Tree, config: Record, visits: int) -> int:
    """Return the best edge by `gumbel + logit + sigma(q)`, of those with nearest to `visits`."""
    root = tree.nodes[ROOT]
    mixed, scale = mixed_value_and_scale(tree, root, config)
    best, nearest, top = root.first + 0, 1 << 62, -math.inf
    for edge_index in range(root.first, root.end):
        edge = tree.edges[edge_index]
        distance = abs(visits - edge.visits) + (edge.visits > visits) * config.simulations
        if distance <= nearest and is_candidate(tree, root, edge, config):
            score = np.float64(improved_logit(edge, root.seat, mixed, scale))
            if config.noise > 0:
                exponential = np.float32(
                    -math.log(fraction(derive(~tree.header.rng.key, edge.action)))
                )
                score -= config.noise * math.log(exponential)
            if distance < nearest or score > top:
                best, nearest, top = edge_index, distance, score
    return int(best)


@rule
def best_below_root(tree: Tree, node: Record, config: Record) -> int:
    """Return the best edge by PUCT: `q + c * prior * sqrt(N + 1) / (1 + n)`.

    It plays as well as the paper's own rule, and takes no exponentials.
    """
    exploration = config.exploration * math.sqrt(np.float32(node.visits + 1))
    best, top = 0, np.float32(-math.inf)
    for edge_index, edge in enumerate(tree.edges[node.first : node.end]):
        bound = edge.values[node.seat] + exploration * edge.prior / np.float32(1 + edge.visits)
        best, top = (edge_index if bound > top else best), max(bound, top)
    return int(node.first + best)


@rule
def select_edge(tree: Tree, index: int) -> int:
    """Select by sequential halving at the root, and by PUCT below it."""
    header = tree.header
    if index != ROOT:
        return best_below_root(tree, tree.nodes[index], header.config)
    visits = considered_visits(header.candidates, header.config.simulations, header.simulations)
    return best_at_root(tree, header.config, visits)


@rule
def expand_leaf(tree: Tree, logits: Array, scores: Array) -> None:
    """Give the new node its priors from `logits` [actions] and its value from `scores` [seats]."""
    header = tree.header
    node = tree.nodes[header.leaf]
    max_logit, total, candidates = np.float32(-math.inf), np.float32(0), 0
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        edge.logit = np.float32(-math.inf)
        if is_candidate(tree, node, edge, header.config):
            edge.logit = logits[edge.action]
            max_logit = max(max_logit, edge.logit)
            candidates += 1
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        edge.logit -= max_logit
        edge.prior = math.exp(edge.logit)
        total += edge.prior
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        if edge.status == PROVEN:
            edge.prior = 0
        else:
            edge.prior, edge.values[node.seat] = edge.prior / total, scores[node.seat]
    node.estimate = scores[node.seat]
    for seat in range(len(scores)):
        header.current.scores[seat] = scores[seat]
    if header.leaf == ROOT:
        header.candidates = min(candidates, MAX_CANDIDATES)


@Kernel
def summarise_root(row: int, trees: Trees, out: _Summary) -> None:
    """Write a finished search's action, its improved policy, and the scores under that policy."""
    tree = Tree(trees.headers[row], trees.nodes[row], trees.edges[row], trees.tables[row])
    scores = out.scores
    root, config = tree.nodes[ROOT], tree.header.config
    mixed, scale = mixed_value_and_scale(tree, root, config)
    max_logit, max_visits = np.float32(-math.inf), 0
    for edge_index in range(root.first, root.end):
        edge = tree.edges[edge_index]
        if is_candidate(tree, root, edge, config):
            max_logit = max(max_logit, improved_logit(edge, root.seat, mixed, scale))
            max_visits = max(max_visits, edge.visits)

    total = known = 0.0
    for edge_index in range(root.first, root.end):
        edge = tree.edges[edge_index]
        if is_candidate(tree, root, edge, config):
            weight = math.exp(improved_logit(edge, root.seat, mixed, scale) - max_logit)
            out.probs[row, edge.action] = weight
            total += weight
            if is_known(edge):
                known += weight + 1e-20
                for seat in range(scores.shape[1]):
                    scores[row, seat] += (weight + 1e-20) * edge.values[seat]
    for edge_index in range(root.first, root.end):
        out.probs[row, tree.edges[edge_index].action] /= total

    chosen = tree.edges[best_at_root(tree, config, max_visits)]
    out.action[row], out.simulations[row] = chosen.action, tree.header.simulations
    for seat in range(scores.shape[1]):
        scores[row, seat] /= max(known, 1e-20)
        out.action_scores[row, seat] = chosen.values[seat]


@lru_cache(maxsize=32)
def _kernels(game: Game) -> _Kernels:
    init_root, select_leaf, backpropagate = search_steps(game, select_edge, lookahead_of(game))
    observe = observer_of(game)

    @rule
    def next_leaf(tree: Tree, leaf: Record) -> int:
        """Simulate until a node needs the evaluator. Return its seat, or NONE at the end."""
        header = tree.header
        while not is_finished(tree, header.config.simulations):
            header.leaf = select_leaf(tree)
            if header.leaf != NONE:
                seat = tree.nodes[header.leaf].seat
                observe(header.current.game.state, seat, leaf)
                return int(seat)
            backpropagate(tree)
        return NONE

    def begin(row: int, trees: Trees, slots: Array, config: Array, leaves: _Leaves) -> None:
        tree = Tree(trees.headers[row], trees.nodes[row], trees.edges[row], trees.tables[row])
        init_root(tree, slots[row], leaves.seats[row])
        own, given = tree.header.config, config[0]
        own.simulations, own.noise, own.value_scale = (
            given.simulations,
            given.noise,
            given.value_scale,
        )
        own.worst_score, own.exploration = given.worst_score, given.exploration
        next_leaf(tree, leaves.observations[row])

    def resume(row: int, trees: Trees, logits: Array, scores: Array, leaves: _Leaves) -> None:
        if leaves.seats[row] == NONE:
            return
        index = leaves.trees[row]
        tree = Tree(
            trees.headers[index], trees.nodes[index], trees.edges[index], trees.tables[index]
        )
        expand_leaf(tree, logits[row], scores[row])
        backpropagate(tree)
        leaves.seats[row] = next_leaf(tree, leaves.observations[row])

    return _Kernels(RulesKernel(begin), RulesKernel(resume))
