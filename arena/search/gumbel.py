"""The formulas of Gumbel search (Danihelka et al., 2022), as rules on a tree."""

import math
from typing import Any

import numpy as np

from arena.contracts.game import rule
from arena.engine.chance import derive, fraction
from arena.engine.layout import Record
from arena.search.growing import is_lost
from arena.search.trees import NONE, PROVEN, ROOT, Tree

MAX_CANDIDATES = 16
BASE_VISITS = 50


@rule
def scheduled_visits(candidates: int, budget: int, simulation: int) -> int:
    """Sequential halving: how many visits the action that gets this simulation should have had."""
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
def completion(tree: Tree, node: Record, terms: Record) -> tuple[Any, Any]:
    """The value that stands in for untried actions, and the logits that a point is worth."""
    weight = weighted = np.float32(0)
    most = 0
    for place in range(node.first, node.end):
        edge = tree.edges[place]
        counts = (edge.visits > 0) & ~is_lost(edge, node.seat, terms.worst_score)
        prior = edge.prior if counts else np.float32(0)
        weight += prior
        weighted += prior * edge.values[node.seat]
        most = max(most, edge.visits)
    mean = weighted / weight if weight > 0 else node.estimate
    visits = np.float32(node.visits)
    mixed = (node.estimate + visits * mean) / (np.float32(1) + visits)
    return mixed, terms.sharpness * np.float32(BASE_VISITS + most)


@rule
def improved_logit(edge: Record, seat: int, mixed: Any, scale: Any) -> Any:
    return edge.logit + scale * (edge.values[seat] if is_known(edge) else mixed)


@rule
def is_candidate(tree: Tree, node: Record, edge: Record, terms: Record) -> Any:
    """Whether the proofs leave the edge a chance of being the best."""
    if node.proof == NONE:
        return not is_lost(edge, node.seat, terms.worst_score)
    best = tree.edges[node.proof].values[node.seat]
    return edge.status == PROVEN and edge.values[node.seat] >= best


@rule
def best_at_root(tree: Tree, terms: Record, visits: int) -> int:
    """The best by noise, logit and value, of the candidates whose visits come nearest `visits`."""
    root = tree.nodes[ROOT]
    mixed, scale = completion(tree, root, terms)
    best, nearest, top = root.first + 0, 1 << 62, -math.inf
    for place in range(root.first, root.end):
        edge = tree.edges[place]
        distance = abs(visits - edge.visits) + (edge.visits > visits) * terms.simulations
        if distance <= nearest and is_candidate(tree, root, edge, terms):
            score = np.float64(improved_logit(edge, root.seat, mixed, scale))
            if terms.noise > 0:
                luck = np.float32(-math.log(fraction(derive(~tree.head.rng.key, edge.action))))
                score -= terms.noise * math.log(luck)
            if distance < nearest or score > top:
                best, nearest, top = place, distance, score
    return int(best)


@rule
def best_below_root(tree: Tree, node: Record, terms: Record) -> int:
    """By PUCT. It plays as well as Gumbel search's own rule, and takes no exponentials."""
    reach = terms.exploration * math.sqrt(np.float32(node.visits + 1))
    best, top = 0, np.float32(-math.inf)
    for place, edge in enumerate(tree.edges[node.first : node.end]):
        bound = edge.values[node.seat] + reach * edge.prior / np.float32(1 + edge.visits)
        best, top = (place if bound > top else best), max(bound, top)
    return int(node.first + best)
