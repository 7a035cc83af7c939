"""The tree of best-first minimax: its nodes, and how they are selected and backed up.

Every value is seat 0's, from -1 to 1.
"""

import math
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Rng, rule
from arena.engine.layout import Record
from arena.engine.rng import derive, fraction

ROOT, NONE = 0, -1
CHANCE = 2  # in the place of a node's seat
# Estimates are shrunk so that none rivals a proven win, and all values shrink a little at each
# step so that a quick win beats a slow one.
ESTIMATE_SHARE, STEP_SHARE = 0.99, 0.99999
WON = 0.999  # a move that is worth more needs no further search
VALUE_A_LOGIT = 0.05  # at temperature 1, a move that is better by this is e times as likely

NODE = np.dtype(
    [
        ("value", np.float32),
        ("probability", np.float32),  # of this outcome, below a chance node
        ("visits", np.int32),  # the expansions at or below it
        ("parent", np.int32),
        ("first", np.int32),  # its children are `first` to `end - 1`
        ("end", np.int32),
        ("origin", np.int32),  # the stored position in which its `action` is played
        ("action", np.int32),
        ("script", np.int32),  # which outcome it is; see `seed_stream`
        ("seat", np.int8),
        ("proven", np.bool_),
    ],
    align=True,
)


@rule
def sign_of(seat: int) -> Any:
    """Return the factor between seat 0's value and this seat's."""
    return np.float32(1 - 2 * seat)


@rule
def seed_stream(rng: Rng, key: Any, origin: int, script: int) -> None:
    """Script a stream with a listed outcome or, if `script` is negative, key it for a sample.

    All the actions of a position get the same samples, so that luck does not choose among them.
    """
    rng.count, rng.span = 0, int(script >= 0)
    rng.key = np.uint64(script) if script >= 0 else derive(derive(key, origin), -script)


@rule
def back_up(nodes: Array, index: int) -> None:
    """Value a node and its ancestors anew from their children, and count a visit to each."""
    while index != NONE:
        node, proven = nodes[index], True
        if node.seat == CHANCE:
            node.value = 0
            for child in nodes[node.first : node.end]:
                node.value += child.probability * child.value
                proven &= child.proven
        else:
            sign, best = sign_of(node.seat), np.float32(-1)
            for child in nodes[node.first : node.end]:
                best = best if sign * child.value <= best else sign * child.value  # lets NaN in
                proven &= child.proven
            node.value = sign * best * STEP_SHARE
            proven |= bool(best > WON) or node.end == node.first
        node.proven = proven
        node.visits += 1
        index = node.parent


@rule
def best_child(nodes: Array, node: Record, bonus: Any, open_only: bool) -> int:
    """Return the child with the most `value + bonus / sqrt(1 + visits)`."""
    sign, best, top = sign_of(node.seat), NONE, np.float32(-math.inf)
    for index in range(node.first, node.end):
        child = nodes[index]
        score = sign * child.value + bonus / math.sqrt(np.float32(1 + child.visits))
        if (score > top or best == NONE) and not (open_only and child.proven):
            best, top = index, score
    return best


@rule
def rarest_outcome(nodes: Array, node: Record) -> int:
    """Return the unproven outcome whose visits lag furthest behind its probability."""
    best, top = NONE, -1.0
    for index in range(node.first, node.end):
        need = nodes[index].probability / (1 + nodes[index].visits)
        if need > top and not nodes[index].proven:
            best, top = index, need
    return best


@rule
def select_leaf(nodes: Array, index: int, visit_bonus: float) -> int:
    """Follow the most promising line from an unproven node to one that has no children yet."""
    while nodes[index].end:
        node = nodes[index]
        if node.seat == CHANCE:
            index = rarest_outcome(nodes, node)
            continue
        # Values crowd together near a win or a loss, so the bonus shrinks with them.
        spread = 1 - node.value * node.value
        bonus = visit_bonus * spread * math.sqrt(math.log(np.float32(node.visits)))
        index = best_child(nodes, node, np.float32(bonus), True)
    return index


@rule
def choose(nodes: Array, key: Any, temperature: float, probs: Array) -> int:
    """Return an action drawn from the softmax of the root's values, and write that to `probs`."""
    root = nodes[ROOT]
    best = nodes[best_child(nodes, root, np.float32(0), False)]
    action, total, top = best.action, 0.0, -math.inf
    scale = sign_of(root.seat) / (VALUE_A_LOGIT * (temperature if temperature else 1.0))
    for child in nodes[root.first : root.end if temperature or len(probs) else root.first]:
        logit = scale * (child.value - best.value)
        if temperature:
            noisy = logit - math.log(-math.log(fraction(derive(~key, child.action))))
            action, top = (child.action, noisy) if noisy > top else (action, top)
        if len(probs):
            probs[child.action] = math.exp(logit)
            total += probs[child.action]
    for child in nodes[root.first : root.end if len(probs) else root.first]:
        probs[child.action] /= total
    return int(action)
