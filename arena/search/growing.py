"""What all tree searches share: going down, adding a node, backing up, and proving.

Each simulation replays the game from the root with new chance and, if there is hidden
information, a new deal of what the searcher cannot see. Seats that act at once choose one after
another, each at a node of its own, so that none sees another's choice.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.contracts.game import Game, rule
from arena.engine.chance import derive
from arena.engine.layout import Record, state_words
from arena.engine.stepping import look_of, nothing_hidden
from arena.search.positions import moves_of
from arena.search.trees import CERTAIN, NONE, OPEN, PROVEN, ROOT, Tree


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
