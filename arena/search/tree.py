"""The memory of a batch of search trees.

A node is one seat's decision. Its edges, one for each legal action, lie side by side. Nodes are
found by a hash of the position, so lines that meet share a node and chance needs no nodes.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import CPU, Array, Device
from arena.contracts.game import Game, rule
from arena.engine.game_kernels import look_of, nothing_hidden
from arena.engine.layout import CACHE_LINE, Record, observation_dtype, on_words, state_words
from arena.engine.rng import STREAM, derive
from arena.errors import ArenaError
from arena.search.positions import moves_of, position_dtype

NONE, ROOT = -1, 0
# An edge's status. Only one whose step draws no chance, and hides nothing, can become proven.
OPEN, CERTAIN, PROVEN = 0, 1, 2

MAX_SIMULATIONS = 1 << 20
MAX_BYTES = 1 << 32
# Trees are searched in batches that fit the CPU's cache, unless that starves the evaluator.
CACHE_BYTES, FEWEST_TREES = 1 << 24, 256
# A game of very many actions has few legal at a time. A tree that fills up stops growing.
MANY_ACTIONS, USUAL_BRANCHING = 512, 128

NODE = np.dtype(
    [
        ("key", np.uint64),
        ("first", np.int32),  # its edges are first to end - 1
        ("end", np.int32),
        ("seat", np.int32),
        ("visits", np.int32),
        ("proof", np.int32),  # the edge that settles it, or NONE
        ("estimate", np.float32),  # the evaluator's value for its seat
        ("parent", np.int32),  # these two chain the path of the simulation under way
        ("taken", np.int32),
    ],
    align=True,
)


# How a guided search weighs things.
TERMS = np.dtype(
    [
        ("simulations", np.int64),
        ("noise", np.float32),  # the scale of the Gumbel draws
        ("value_scale", np.float32),  # logits for each visit and each point of score
        ("worst_score", np.float32),
        ("exploration", np.float32),  # PUCT's constant, in points of score
    ],
    align=True,
)


def edge_dtype(seats: int) -> np.dtype[Any]:
    """`values` holds every seat's mean score after the action, or its exact one once proven."""
    counts = [(name, np.int32) for name in ("action", "visits", "status", "child")]
    priors = [(name, np.float32) for name in ("logit", "prior")]
    return np.dtype([*counts, *priors, ("values", np.float32, (seats,))], align=True)


def head_dtype(game: Game) -> np.dtype[Any]:
    """All else that one search keeps."""
    position = position_dtype(game)
    counters = ("seat", "simulations", "nodes", "edges", "tail", "leaf", "candidates", "exact")
    return on_words(
        dict.fromkeys(counters, np.int64)
        | {
            "rng": STREAM,
            "terms": TERMS,
            "root": position,
            "now": position,  # where the simulation has got to; its `scores` are backed up
            "trials": (position, (2,)),  # for looking ahead from there
            "observation": observation_dtype(game),
        },
        CACHE_LINE,
    )


class Tree(NamedTuple):
    """One search."""

    head: Record
    nodes: Array  # NODE
    edges: Array
    table: Array  # nodes by key, with open addressing; NONE where empty


class Forest:
    """Room for as many trees as are searched at once. It is reused from move to move."""

    def __init__(self, game: Game, simulations: int) -> None:
        if not 1 <= simulations <= MAX_SIMULATIONS:
            raise ArenaError(
                f"A search has 1 to {MAX_SIMULATIONS:,} simulations, not {simulations:,}."
            )
        actions = game.spec.actions.count
        nodes = 8 + simulations * 3 // 2  # forced moves add nodes of their own
        edges = 2 * actions + nodes * (actions if actions <= MANY_ACTIONS else USUAL_BRANCHING)
        self._parts = [
            (head_dtype(game), ()),
            (NODE, (nodes,)),
            (edge_dtype(len(game.spec.seats)), (edges,)),
            (np.dtype(np.int32), (1 << nodes.bit_length(),)),
        ]
        size = sum(dtype.itemsize * int(np.prod(shape)) for dtype, shape in self._parts)
        if size > MAX_BYTES:
            raise ArenaError(
                f"A tree of {simulations:,} simulations of '{game.spec.name}' would need more "
                f"than {MAX_BYTES >> 30} GiB. Use fewer."
            )
        self._size = size
        self.arrays = self._allocate(0, CPU)  # heads, nodes, edges and tables: [trees, ...]

    def batches(self, rows: int, device: Device) -> Iterator[slice]:
        """Cut rows into even batches, and make room for one."""
        most = max(CACHE_BYTES // self._size, min(FEWEST_TREES, MAX_BYTES // 8 // self._size), 1)
        most = MAX_BYTES // self._size if device.is_gpu else most
        size = -(-rows // -(-rows // most))
        if len(self.arrays[0]) < size or Device.of(self.arrays[0]) is not device:
            self.arrays = self._allocate(size, device)
        return (slice(start, min(start + size, rows)) for start in range(0, rows, size))

    def _allocate(self, trees: int, device: Device) -> list[Array]:
        return [device.zeros((trees, *shape), dtype) for dtype, shape in self._parts]


class Growth(NamedTuple):
    """The steps of a search, as rules."""

    plant: Callable[[Tree, Record, int], None]
    """(tree, slot, seat): empty the tree, and root it in the slot's game."""
    descend: Callable[[Tree], int]
    """(tree): go down to a new node and return it, or NONE if the scores are already known."""
    back_up: Callable[[Tree], None]
    """(tree): credit `head.now.scores` to the path."""


def is_provable(game: Game) -> bool:
    """Whether a player sees all that decides the worth of its move."""
    return not (game.spec.hidden_information or game.spec.simultaneous)


@rule
def settle(tree: Tree, node: Record, best_score: float) -> None:
    """A node is proven by an edge that gives the best possible score, or by all of its edges."""
    best, top, unproven = NONE, np.float32(-np.inf), False
    for index in range(node.first, node.end):
        edge = tree.edges[index]
        if edge.status != PROVEN:
            unproven = True
        elif edge.values[node.seat] > top:
            best, top = index, edge.values[node.seat]
    if top >= best_score or not unproven:
        node.proof = best


@rule
def is_lost(edge: Record, seat: int, worst_score: float) -> Any:
    return (edge.status == PROVEN) & (edge.values[seat] <= worst_score)


def growth_of(
    game: Game, choose: Callable[[Tree, int], int], skip: Callable[[Tree, int], bool]
) -> Growth:
    """`choose(tree, node)` gives an edge. `skip(tree, new node)` says it needs no evaluation."""
    acts, look, resample = game.acts, look_of(game), game.resample or nothing_hidden
    copy, _, list_legal, play = moves_of(game)
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    words = state_words(game)
    hidden, provable = game.spec.hidden_information, is_provable(game)
    best_score, even = float(game.spec.score_range[1]), sum(game.spec.score_range) / 2

    @rule
    def plant(tree: Tree, slot: Record, seat: int) -> None:
        head = tree.head
        copy(head.root, slot)
        head.seat, head.rng.key, head.rng.count = seat, slot.rng.key, slot.rng.count
        head.simulations = head.nodes = head.edges = 0
        for place in range(len(tree.table)):
            tree.table[place] = NONE

    @rule
    def key_of(head: Record, seat: int) -> np.uint64:
        """A hash of all that the seat knows."""
        now = head.now
        key = derive(now.steps, seat)
        if not hidden:
            for word in range(words):
                key = derive(key, now.game.words[word])
            return key
        look(now.game.state, seat, head.observation)
        for word in range(len(head.observation.words)):
            key = derive(key, head.observation.words[word])
        for action in range(action_count):
            key = derive(key, now.mask[action])
        return key

    @rule
    def find_or_add(tree: Tree, seat: int) -> tuple[int, bool]:
        """The seat's node, and whether it is new. The last one is spare: it is never kept."""
        head, wrap = tree.head, len(tree.table) - 1
        list_legal(head.now, seat)
        key = key_of(head, seat)
        place = np.int64(key >> np.uint64(1)) & wrap
        while tree.table[place] != NONE:
            if tree.nodes[tree.table[place]].key == key:
                return int(tree.table[place]), False
            place = (place + 1) & wrap

        index, end = head.nodes, head.edges
        for action in range(action_count):
            if head.now.mask[action]:
                edge = tree.edges[end]
                edge.action, edge.visits, edge.status, edge.child = action, 0, OPEN, NONE
                edge.logit = edge.prior = 0
                for each in range(seats):
                    edge.values[each] = even
                end += 1
        node = tree.nodes[index]
        node.key, node.first, node.end, node.seat = key, head.edges, end, seat
        node.visits, node.proof, node.estimate = 0, NONE, 0
        if index + 1 < len(tree.nodes) and end + action_count <= len(tree.edges):
            tree.table[place], head.nodes, head.edges = index, index + 1, end
        return index, True

    @rule
    def descend(tree: Tree) -> int:
        head, now = tree.head, tree.head.now
        copy(now, head.root)
        if hidden:
            resample(now.game.state, head.seat, head.rng)
        head.tail, head.exact = NONE, False
        known, taken = ROOT if head.nodes else NONE, NONE
        while True:
            for turn in range(seats):
                seat = (head.seat + turn) % seats
                if not acts(now.game.state, seat):
                    continue
                index, known = known, NONE
                if index == NONE:
                    index, new = find_or_add(tree, seat)
                    if index == head.nodes:
                        return index
                    if taken != NONE and tree.edges[taken].status == CERTAIN:
                        tree.edges[taken].child = index
                    if new and not skip(tree, index):
                        return index
                node = tree.nodes[index]
                taken = choose(tree, index) if node.proof == NONE else node.proof
                node.parent, node.taken, head.tail = head.tail, taken, index
                edge = tree.edges[taken]
                if edge.status == PROVEN:
                    for each in range(seats):
                        now.scores[each] = edge.values[each]
                    head.exact = True
                    return NONE
                now.actions[seat] = edge.action
            if taken == NONE:  # faulty rules; the environment will say so
                return NONE
            draws = head.rng.count
            over = play(now, head.rng)
            if provable and head.rng.count == draws:
                tree.edges[taken].status, known = CERTAIN, tree.edges[taken].child
            if over:
                head.exact = True
                return NONE

    @rule
    def back_up(tree: Tree) -> None:
        head, scores = tree.head, tree.head.now.scores
        index, exact = head.tail, head.exact != 0
        head.simulations += index != NONE
        while index != NONE:
            node = tree.nodes[index]
            edge = tree.edges[node.taken]
            node.visits += 1
            edge.visits += 1
            exact = exact and edge.status != OPEN
            share = np.float32(1) / np.float32(edge.visits)
            for seat in range(seats):
                mean = edge.values[seat] + (scores[seat] - edge.values[seat]) * share
                edge.values[seat] = scores[seat] if exact else mean
            if exact:
                edge.status, edge.prior = PROVEN, 0  # nothing is left to explore
                settle(tree, node, best_score)
                exact = node.proof != NONE
            if exact:
                for seat in range(seats):
                    scores[seat] = tree.edges[node.proof].values[seat]
            index = node.parent

    return Growth(plant, descend, back_up)


@rule
def is_finished(tree: Tree, simulations: int) -> Any:
    """Whether the budget is spent or the root is proven."""
    head = tree.head
    return head.simulations >= simulations or (head.nodes > 0 and tree.nodes[ROOT].proof != NONE)
