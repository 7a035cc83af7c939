"""The formulas of Gumbel search (Danihelka et al., 2022), which `guided` runs.

At the root, sequential halving shares the simulations among the actions with the highest
`gumbel + logit + sigma(q)`, where `sigma(q) = (50 + most visits) * value_scale * q / spread`. Below
the root, selection is by PUCT. The improved policy is `softmax(logit + sigma(completed q))`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.kernel import Kernel
from arena.engine.layout import Record
from arena.engine.rng import derive, fraction
from arena.search.sampled import sample_edges
from arena.search.tree import NONE, PROVEN, ROOT, Tree, Trees, is_lost

MAXVISIT_INIT = 50  # the paper's c_visit


class Summary(NamedTuple):
    """What the searches found at their roots."""

    action: Array  # [rows]
    probs: Array  # [rows, actions]
    scores: Array  # [rows, seats]
    action_scores: Array  # [rows, seats]
    simulations: Array  # [rows]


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
    node's visits, and the mean is over visited actions, weighted by prior (appendix D). The
    scale is that of the completed Q-values' spread, unless that is less than `min_spread`.
    """
    weight = weighted = np.float32(0)
    lowest, highest, max_visits = np.float32(math.inf), np.float32(-math.inf), 0
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        counts = (edge.visits > 0) & ~is_lost(edge, node.seat, config.worst_score)
        prior = edge.prior if counts else np.float32(0)
        weight += prior
        weighted += prior * edge.values[node.seat]
        max_visits = max(max_visits, edge.visits)
        if counts:
            lowest = min(lowest, edge.values[node.seat])
            highest = max(highest, edge.values[node.seat])
    mean = weighted / weight if weight > 0 else node.estimate
    visits = np.float32(node.visits)
    mixed = (node.estimate + visits * mean) / (np.float32(1) + visits)
    stretch = config.span / max(max(highest, mixed) - min(lowest, mixed), config.min_spread)
    return mixed, config.value_scale * stretch * np.float32(MAXVISIT_INIT + max_visits)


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
def exponentiate(tree: Tree, node: Record) -> Any:
    """Shift a node's logits to a maximum of 0, set each `prior` to `exp(logit)`, and sum those."""
    max_logit, total = np.float32(-math.inf), np.float32(0)
    for edge_index in range(node.first, node.end):
        max_logit = max(max_logit, tree.edges[edge_index].logit)
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        edge.logit -= max_logit
        edge.prior = math.exp(edge.logit)
        total += edge.prior
    return total


@rule
def expand_leaf(tree: Tree, logits: Array, scores: Array) -> None:
    """Give the new node its priors from `logits` [actions] and its value from `scores` [seats]."""
    header = tree.header
    node, candidates = tree.nodes[header.leaf], 0
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        edge.logit = np.float32(-math.inf)
        if is_candidate(tree, node, edge, header.config):
            edge.logit = logits[edge.action]
            candidates += 1
    total = exponentiate(tree, node)
    # The root needs no sample: its Gumbel draws already choose a few candidates.
    if header.leaf != ROOT and 0 < header.config.samples < candidates:
        sample_edges(tree, node, header.config.samples)
        total = exponentiate(tree, node)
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
        header.candidates = min(candidates, header.config.candidates)


@Kernel
def summarise_root(row: int, trees: Trees, out: Summary) -> None:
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
