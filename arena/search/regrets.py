"""Regret matching at nodes where several seats choose at once (Lanctot, Lisý and Winands, 2013).

There UCT chases each seat's best reply, and its most visited action can be exploited. Instead, a
seat here draws each action in proportion to its positive regret. In a zero-sum game of two, the
average of those strategies nears an equilibrium.

A simulation shows the score of one action only. So the others get their mean scores, and the one
that was taken is corrected by importance sampling (Schmid et al., 2019). That needs no table of
joint actions, and so it suits any number of seats.

It borrows the fields that only a guided search uses: an edge's `logit` is its regret and its
`prior` is its weight in the average strategy; a node's `estimate` is the chance that its last edge
was drawn with, or 0 if it was not drawn here.
"""

import math
from typing import Any

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.layout import Record
from arena.engine.rng import fraction, next_bits
from arena.search.tree import ROOT, Tree

# Uniform draws take this share, times UCT's constant and sqrt(actions / visits).
UNIFORM_SHARE = 0.7


@rule
def positive_regret(tree: Tree, node: Record) -> float:
    total = 0.0
    for edge_index in range(node.first, node.end):
        total += max(tree.edges[edge_index].logit, 0)
    return total


@rule
def matched(edge: Record, total: float, count: int) -> Any:
    """Return an edge's chance under regret matching, which is uniform if nothing is regretted."""
    return max(edge.logit, 0) / total if total > 0 else 1 / count


@rule
def draw_by_regret(tree: Tree, node: Record, exploration: float) -> int:
    """Draw an edge by regret matching, mixed with a uniform share that shrinks with the visits."""
    count, total = node.end - node.first, positive_regret(tree, node)
    uniform = min(UNIFORM_SHARE * exploration * math.sqrt(count / node.visits), 1.0)
    left, taken = fraction(next_bits(tree.header.rng)), node.first + 0
    for edge_index in range(node.first, node.end):
        chance = uniform / count + (1 - uniform) * matched(tree.edges[edge_index], total, count)
        if left > 0 and chance > 0:
            taken, node.estimate = edge_index, chance
        left -= chance
    return int(taken)


@rule
def update_regrets(tree: Tree, node: Record) -> None:
    """Learn from a simulation's scores at a node of its path, before they enter the edge's mean."""
    if node.estimate <= 0:
        return
    seat, count, total = node.seat, node.end - node.first, positive_regret(tree, node)
    taken = tree.edges[node.taken]
    surprise = (tree.header.current.scores[seat] - taken.values[seat]) / node.estimate
    expected = matched(taken, total, count) * surprise
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        chance = matched(edge, total, count)
        expected += chance * edge.values[seat]
        edge.prior += chance * node.visits  # later strategies count for more
    taken.logit += surprise
    for edge_index in range(node.first, node.end):
        edge = tree.edges[edge_index]
        edge.logit += edge.values[seat] - expected


@rule
def draw_from_average(tree: Tree, probs: Array) -> tuple[int, float]:
    """Write the root's average strategy to `probs` [actions]. Return a draw, and its value."""
    root, total = tree.nodes[ROOT], 0.0
    for edge_index in range(root.first, root.end):
        total += tree.edges[edge_index].prior
    left, action, value = fraction(next_bits(tree.header.rng)), 0, 0.0
    for edge_index in range(root.first, root.end):
        edge = tree.edges[edge_index]
        chance = edge.prior / total
        probs[edge.action] = chance
        action = edge.action if left > 0 and chance > 0 else action
        left -= chance
        value += chance * edge.values[root.seat]
    return action, value
