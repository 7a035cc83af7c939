"""Searching a sample of a node's actions, as Sampled MuZero does (Hubert et al., 2021).

`K` actions are drawn, with replacement, from a distribution `beta`. Only those keep their edges,
and one that was drawn `n` times gets a prior in proportion to `n / beta * policy`. If `beta` is the
policy, that is just its share of the draws.
"""

import math

from arena.contracts.game import rule
from arena.engine.layout import Record
from arena.engine.rng import fraction, next_bits
from arena.search.tree import Tree


@rule
def corrected_logit(logit: float, draws: int, beta: float) -> float:
    """Return the logit of an action that was drawn so many times, with the chance `beta`."""
    return logit + math.log(draws / beta)


@rule
def next_draw(header: Record, last: float, left: int) -> float:
    """Return the least of `left` uniform draws between `last` and 1."""
    return 1 - (1 - last) * math.exp(math.log(fraction(next_bits(header.rng))) / left)


@rule
def sample_edges(tree: Tree, node: Record, samples: int) -> None:
    """Keep a sample of a new node's edges, drawn in proportion to `prior`, and correct `logit`.

    The draws are made in rising order, so that one pass over the edges places them all.
    """
    header, total, seats = tree.header, 0.0, len(tree.edges[node.first].values)
    for index in range(node.first, node.end):
        total += tree.edges[index].prior
    point, left, passed, end = next_draw(header, 0.0, samples), samples, 0.0, node.first + 0
    for index in range(node.first, node.end):
        edge, draws = tree.edges[index], 0
        passed += edge.prior
        while left and point * total <= passed and edge.prior > 0:
            draws, left = draws + 1, left - 1
            point = next_draw(header, point, max(left, 1))
        if draws:
            kept, end = tree.edges[end], end + 1
            kept.action, kept.status = edge.action, edge.status
            kept.logit, kept.prior = corrected_logit(edge.logit, draws, edge.prior), 0
            for seat in range(seats):
                kept.values[seat] = edge.values[seat]
    if header.edges == node.end:  # unless the tree is full, and did not keep the node
        header.edges = end
    node.end, node.sampled = end, True
