"""Search trees: their memory, and the steps that every tree search shares.

A node is one seat's decision. Its edges, one for each legal action, lie side by side. Nodes are
found in a transposition table, by a hash of what the seat knows, so chance needs no nodes.

Each simulation replays the game from the root with new chance and, if there is hidden information,
a new deal of what the root's seat cannot see. That is Information Set MCTS (Cowling et al., 2012).
Seats that act at once choose one after another, each at a node of its own, so that none sees
another's choice. Exact results are proven up the tree as in MCTS-Solver (Winands et al., 2008).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import CPU, Array, Device
from arena.contracts.game import Game, rule
from arena.engine.game_kernels import nothing_hidden, observer_of
from arena.engine.layout import CACHE_LINE, Record, observation_dtype, on_words, state_words
from arena.engine.rng import STREAM, derive
from arena.errors import ArenaError
from arena.search.positions import position_dtype, position_rules
from arena.search.rewards import Objective

NONE, ROOT = -1, 0
# An edge's status. Only one whose step draws no chance, and hides nothing, can become proven.
OPEN, DETERMINISTIC, PROVEN = 0, 1, 2

MAX_SIMULATIONS = 1 << 20
MAX_BYTES = 1 << 32
# A timed search gets a tree for this many simulations a second, up to this many bytes.
FASTEST_PACE, TIMED_BYTES = 1 << 21, 1 << 29
# Trees are searched in batches that fit the CPU's cache, unless that starves the evaluator.
CACHE_BYTES, FEWEST_TREES = 1 << 24, 256
# In a game of very many actions, a node keeps a sample of them if more than usual are legal.
MANY_ACTIONS, USUAL_BRANCHING = 512, 128


def node_dtype(seats: int, rewards: bool) -> np.dtype[Any]:
    """Return a node's record. In a search for `rewards`, it keeps what its last choice paid."""
    fields: list[Any] = [
        ("key", np.uint64),
        ("first", np.int32),  # its edges are first to end - 1
        ("end", np.int32),
        ("seat", np.int16),
        ("sampled", np.int16),  # whether some legal actions have no edge
        ("visits", np.int32),
        ("proof", np.int32),  # the edge that solves it, or NONE
        ("estimate", np.float32),  # the evaluator's raw value for its seat
        ("parent", np.int32),  # `parent` and `taken` record the present simulation's path
        ("taken", np.int32),
    ]
    paid = [("discount", np.float32), ("rewards", np.float32, (seats,))]
    return np.dtype(fields + paid * rewards, align=True)


def config_dtype(game: Game) -> np.dtype[Any]:
    """Return the record of a search's settings. `mcts` uses only a few of them."""
    fields = [
        ("simulations", np.int64),
        ("candidates", np.int64),  # the most root actions that sequential halving starts with
        ("samples", np.int64),  # the draws at a node with more actions than this; 0 for all
        ("lookahead", np.int64),  # whether every action is played at each new node
        ("noise", np.float32),  # the scale of the Gumbel draws
        ("value_scale", np.float32),  # logits for each visit and each point of score
        ("span", np.float32),  # of the scores
        ("min_spread", np.float32),  # in points of score
        ("worst_score", np.float32),
        ("exploration", np.float32),  # PUCT's constant, in points of score
        ("discount", np.float32),
        ("term_weights", np.float32, (max(1, len(game.spec.reward_terms)),)),
    ]
    return np.dtype(fields, align=True)


@rule
def copy_config(own: Record, given: Record) -> None:
    own.simulations, own.candidates = given.simulations, given.candidates
    own.samples, own.lookahead, own.noise = given.samples, given.lookahead, given.noise
    own.value_scale, own.span, own.min_spread = given.value_scale, given.span, given.min_spread
    own.worst_score, own.exploration = given.worst_score, given.exploration
    own.discount = given.discount
    for term in range(len(given.term_weights)):
        own.term_weights[term] = given.term_weights[term]


def edge_dtype(seats: int) -> np.dtype[Any]:
    """Return an edge's record. `values` is each seat's mean score, or its exact one once proven."""
    counts = [(name, np.int32) for name in ("action", "visits", "status", "child")]
    priors = [(name, np.float32) for name in ("logit", "prior")]
    return np.dtype([*counts, *priors, ("values", np.float32, (seats,))], align=True)


def header_dtype(game: Game) -> np.dtype[Any]:
    """Return the record of all that a search keeps besides its nodes and edges."""
    position = position_dtype(game)
    counters = ("seat", "simulations", "nodes", "edges", "tail", "leaf", "candidates", "exact")
    return on_words(
        dict.fromkeys(counters, np.int64)
        | {
            "rng": STREAM,
            "config": config_dtype(game),
            "totals": (np.float32, (max(1, len(game.spec.reward_terms)),)),  # work space
            "shaped": (np.float32, (len(game.spec.seats),)),  # the weighted terms before a step
            "returns": (np.float32, (len(game.spec.seats),)),  # of a rollout, so far
            "root": position,
            "current": position,  # where the simulation is; its `scores` are backpropagated
            "lookahead": (position, (2,)),  # for looking ahead from there
            "observation": observation_dtype(game),
        },
        CACHE_LINE,
    )


class Tree(NamedTuple):
    """The memory of one search."""

    header: Record  # see `header_dtype`
    nodes: Array  # [nodes], see `node_dtype`
    edges: Array  # [edges], see `edge_dtype`
    table: Array  # [buckets] int32: nodes by key, with open addressing; NONE where empty


class Trees(NamedTuple):
    """The fields of `Tree` for a batch of searches, each with a first axis [trees].

    Each kernel builds its own `Tree` from these, since a rule cannot return a record on a GPU.
    """

    headers: Array
    nodes: Array
    edges: Array
    tables: Array


class TreeBuffer:
    """Memory for as many trees as are searched at once. It is reused from move to move.

    A tree that fills up stops growing.
    """

    def __init__(
        self, game: Game, simulations: int, *, samples: int | None = None, rewards: bool = False
    ) -> None:
        if samples is None:
            samples = USUAL_BRANCHING if game.spec.actions.count > MANY_ACTIONS else 0
        if samples < 0:
            raise ArenaError(f"`samples` is 0 for every action, or more, but not {samples}.")
        if not 1 <= simulations <= MAX_SIMULATIONS:
            raise ArenaError(
                f"A search has 1 to {MAX_SIMULATIONS:,} simulations, not {simulations:,}."
            )
        self._game, self._simulations, self._rewards = game, simulations, rewards
        self.samples = min(samples, game.spec.actions.count)
        self._parts, size = self._layout()
        if size > MAX_BYTES:
            raise ArenaError(
                f"A tree of {simulations:,} simulations of '{game.spec.name}' would need more "
                f"than {MAX_BYTES >> 30} GiB. Use fewer."
            )
        self._size = size
        self.trees = self._allocate(0, CPU)

    def batches(self, rows: int, device: Device) -> Iterator[slice]:
        """Cut rows into batches of equal size, and allocate the trees for one."""
        most = max(CACHE_BYTES // self._size, min(FEWEST_TREES, MAX_BYTES // 8 // self._size), 1)
        most = MAX_BYTES // self._size if device.is_gpu else most
        size = -(-rows // -(-rows // most))
        if len(self.trees.headers) < size or Device.of(self.trees.headers) is not device:
            self.trees = self._allocate(size, device)
        return (slice(start, min(start + size, rows)) for start in range(0, rows, size))

    def reserve(self, count: int, simulations: int, seconds: float) -> Trees:
        """Return at least `count` trees on the CPU, for searches that time may end.

        They grow to hold all that the time allows, short of a limit at which a tree fills up.
        """
        wanted = min(simulations, seconds * FASTEST_PACE, MAX_SIMULATIONS)
        while self._simulations < wanted and 2 * self._size <= TIMED_BYTES:
            self._simulations *= 2
            self._parts, self._size = self._layout()
            self.trees = self._allocate(0, CPU)
        if len(self.trees.headers) < count or Device.of(self.trees.headers) is not CPU:
            self.trees = self._allocate(count, CPU)
        return self.trees

    def _allocate(self, trees: int, device: Device) -> Trees:
        return Trees(*(device.zeros((trees, *shape), dtype) for dtype, shape in self._parts))

    def _layout(self) -> tuple[list[tuple[Any, tuple[int, ...]]], int]:
        """Return the dtype and shape of each field of a `Tree`, and their size in bytes."""
        actions, seats = self._game.spec.actions.count, len(self._game.spec.seats)
        nodes = 8 + int(self._simulations) * 3 // 2  # forced moves add nodes of their own
        branching = self.samples or (actions if actions <= MANY_ACTIONS else USUAL_BRANCHING)
        parts: list[tuple[Any, tuple[int, ...]]] = [
            (header_dtype(self._game), ()),
            (node_dtype(seats, self._rewards), (nodes,)),
            (edge_dtype(seats), (3 * actions + nodes * branching,)),  # a root's, and two new nodes'
            (np.dtype(np.int32), (1 << nodes.bit_length(),)),
        ]
        return parts, sum(dtype.itemsize * int(np.prod(shape)) for dtype, shape in parts)


class SearchSteps(NamedTuple):
    """The steps of a simulation, as compiled functions."""

    init_root: Callable[[Tree, Record, int], None]
    """(tree, slot, seat): empty the tree, and root it in the slot's game."""
    select_leaf: Callable[[Tree], int]
    """(tree): go down to a new node and return it, or NONE if the scores are already known."""
    backpropagate: Callable[[Tree], None]
    """(tree): add `header.current.scores` to each edge of the path."""


def is_solvable(game: Game) -> bool:
    """Return whether a player sees all that decides its move's value, as a proof needs."""
    return not (game.spec.hidden_information or game.spec.simultaneous)


@rule
def solve_node(tree: Tree, node: Record, best_score: float) -> None:
    """Mark a node as proven if an edge gives the best possible score, or if all are proven."""
    best, top, unproven = NONE, np.float32(-np.inf), node.sampled != 0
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


@rule
def learn_nothing(tree: Tree, node: Record) -> None:
    pass


def search_steps(
    game: Game,
    objective: Objective,
    select_edge: Callable[[Tree, int], int],
    skip: Callable[[Tree, int], bool],
    learn: Callable[[Tree, Record], None] = learn_nothing,
) -> SearchSteps:
    """Build the steps of a search for one game.

    `select_edge(tree, node)` is the selection rule. `skip(tree, node)` says whether a new node
    needs no evaluation, so that the simulation goes on below it. `learn(tree, node)` sees each
    node of a path, before `header.current.scores` enters the mean of its edge.
    """
    acts, observe, resample = game.acts, observer_of(game), game.resample or nothing_hidden
    copy, _, fill_mask, _ = position_rules(game)
    _, best_score, play, note_step, step_back = objective
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    words = state_words(game)
    hidden, solvable = game.spec.hidden_information, is_solvable(game)
    draw_score = sum(game.spec.score_range) / 2

    @rule
    def init_root(tree: Tree, slot: Record, seat: int) -> None:
        header = tree.header
        copy(header.root, slot)
        header.seat, header.rng.key, header.rng.count = seat, slot.rng.key, slot.rng.count
        header.simulations = header.nodes = header.edges = 0
        for bucket in range(len(tree.table)):
            tree.table[bucket] = NONE

    @rule
    def key_of(header: Record, seat: int) -> np.uint64:
        """Hash all that the seat knows."""
        current = header.current
        key = derive(current.steps, seat)
        if not hidden:
            for word in range(words):
                key = derive(key, current.game.words[word])
            return key
        observe(current.game.state, seat, header.observation)
        for word in range(len(header.observation.words)):
            key = derive(key, header.observation.words[word])
        for action in range(action_count):
            key = derive(key, current.mask[action])
        return key

    @rule
    def find_or_add(tree: Tree, seat: int) -> tuple[int, bool]:
        """Return the seat's node, and whether it is new. A full tree reuses its last node."""
        header, wrap = tree.header, len(tree.table) - 1
        fill_mask(header.current, seat)
        key = key_of(header, seat)
        bucket = np.int64(key >> np.uint64(1)) & wrap
        while tree.table[bucket] != NONE:
            if tree.nodes[tree.table[bucket]].key == key:
                return int(tree.table[bucket]), False
            bucket = (bucket + 1) & wrap

        index, end = header.nodes, header.edges
        for action in range(action_count):
            if header.current.mask[action]:
                edge = tree.edges[end]
                edge.action, edge.visits, edge.status, edge.child = action, 0, OPEN, NONE
                edge.logit = edge.prior = 0
                for each in range(seats):
                    edge.values[each] = draw_score
                end += 1
        node = tree.nodes[index]
        node.key, node.first, node.end, node.seat = key, header.edges, end, seat
        node.visits, node.proof, node.estimate, node.sampled = 0, NONE, 0, False
        if index + 1 < len(tree.nodes) and end + action_count <= len(tree.edges):
            tree.table[bucket], header.nodes, header.edges = index, index + 1, end
        return index, True

    @rule
    def select_leaf(tree: Tree) -> int:
        header, current = tree.header, tree.header.current
        copy(current, header.root)
        if hidden:
            resample(current.game.state, header.seat, header.rng)
        header.tail, header.exact = NONE, False
        known, taken = ROOT if header.nodes else NONE, NONE
        while True:
            for turn in range(seats):
                seat = (header.seat + turn) % seats
                if not acts(current.game.state, seat):
                    continue
                index, known = known, NONE
                if index == NONE:
                    index, new = find_or_add(tree, seat)
                    if index == header.nodes:
                        return index
                    if taken != NONE and tree.edges[taken].status == DETERMINISTIC:
                        tree.edges[taken].child = index
                    if new and not skip(tree, index):
                        return index
                node = tree.nodes[index]
                taken = select_edge(tree, index) if node.proof == NONE else node.proof
                node.parent, node.taken, header.tail = header.tail, taken, index
                note_step(node, header, False)
                edge = tree.edges[taken]
                if edge.status == PROVEN:
                    for each in range(seats):
                        current.scores[each] = edge.values[each]
                    header.exact = True
                    return NONE
                current.actions[seat] = edge.action
            if taken == NONE:  # faulty rules; the environment will say so
                return NONE
            draws = header.rng.count
            over = play(current, header)
            note_step(tree.nodes[header.tail], header, True)
            if solvable and header.rng.count == draws:
                tree.edges[taken].status, known = DETERMINISTIC, tree.edges[taken].child
            if over:
                header.exact = True
                return NONE

    @rule
    def backpropagate(tree: Tree) -> None:
        header, scores = tree.header, tree.header.current.scores
        index, exact = header.tail, header.exact != 0
        header.simulations += index != NONE
        while index != NONE:
            node = tree.nodes[index]
            edge = tree.edges[node.taken]
            step_back(node, scores)
            learn(tree, node)
            node.visits += 1
            edge.visits += 1
            exact = exact and edge.status != OPEN
            share = np.float32(1) / np.float32(edge.visits)
            for seat in range(seats):
                mean = edge.values[seat] + (scores[seat] - edge.values[seat]) * share
                edge.values[seat] = scores[seat] if exact else mean
            if exact:
                edge.status, edge.prior = PROVEN, 0  # nothing is left to explore
                solve_node(tree, node, best_score)
                exact = node.proof != NONE
            if exact:
                for seat in range(seats):
                    scores[seat] = tree.edges[node.proof].values[seat]
            index = node.parent

    return SearchSteps(init_root, select_leaf, backpropagate)


@rule
def is_finished(tree: Tree, simulations: int) -> Any:
    """Return whether the budget is spent or the root is proven."""
    header = tree.header
    return header.simulations >= simulations or (
        header.nodes > 0 and tree.nodes[ROOT].proof != NONE
    )
