"""Gumbel search guided by an evaluator, which sees one leaf of every tree in each call."""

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
from arena.engine.game_kernels import look_of
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, observation_dtype
from arena.engine.rng import derive, fraction
from arena.errors import ArenaError
from arena.search.positions import moves_of, slots_of
from arena.search.tree import (
    NONE,
    PROVEN,
    ROOT,
    TERMS,
    Forest,
    Tree,
    growth_of,
    is_finished,
    is_lost,
    is_provable,
    settle,
)

EXPLORATION = 0.75  # PUCT's constant, for scores from 0 to 1

# (observations [rows, ...], seats [rows]) -> logits [rows, actions], scores [rows, seats]
Evaluator = Callable[[Array, Array], tuple[Array, Array]]


class GuidedSearch(Policy):
    """Its probabilities are the evaluator's policy, improved by what the search found.

    Its extras are `scores` and `action_scores` ([rows, seats]: what each seat can expect under
    that policy, and after the chosen action) and `simulations` (fewer after a proof).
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
    ) -> None:
        """`temperature` scales the noise at the root, which is 1 in training games.

        With `value_scale`, the whole range of scores is worth that many logits for each visit to
        the most visited action, plus fifty. `tensors` says that the evaluator takes those too.
        """
        game, self.tensors = require_fair_search(game), tensors
        self.deterministic = temperature == 0 and is_provable(game) and not game.spec.chance
        self._spec, self._evaluator, self._temperature = game.spec, evaluator, temperature
        self._forest, self._kernels = Forest(game, simulations), _kernels(game)
        self._observation = observation_dtype(game)
        worst, best = game.spec.score_range
        terms = simulations, 0, value_scale / (best - worst), worst, EXPLORATION * (best - worst)
        self._terms = np.array([terms], TERMS)

    def act(self, request: Request) -> Decision:
        slots, rows, device = slots_of(request), len(request.seat), Device.of(request.seat)
        self._terms["noise"] = 1 if request.training else self._temperature
        action, spent = device.zeros((2, rows), np.int64)
        policy = device.zeros(request.mask.shape, np.float32)
        scores, action_scores = device.zeros((2, rows, len(self._spec.seats)), np.float32)
        for batch in self._forest.batches(rows, device):
            self._search(slots[batch], request.seat[batch], device)
            found = [each[batch] for each in (action, policy, scores, action_scores, spent)]
            self._kernels.conclude(len(found[0]), *self._forest.arrays, *found)
        return Decision(
            action=action,
            probabilities=policy,
            value=scores[device.arange(rows), request.seat],
            extras={"scores": scores, "action_scores": action_scores, "simulations": spent},
        )

    def evaluate(self, request: Request) -> Array:
        scores = self._evaluate(request.observation, request.seat)[1]
        return scores[Device.of(scores).arange(len(scores)), request.seat]

    def _search(self, slots: Array, seats: Array, device: Device) -> None:
        forest, trees = self._forest.arrays, device.arange(len(slots))
        leaves, seats = device.empty(len(slots), self._observation), device.copy(seats)
        self._kernels.begin(len(trees), *forest, slots, device.put(self._terms), leaves, seats)
        for _ in range(1 + self._terms["simulations"][0]):  # the root's is no simulation
            # A GPU cannot say which trees have finished, so their last leaves are evaluated again.
            logits, scores = self._evaluate(leaves["value"], seats.clip(min=0))
            self._kernels.resume(len(trees), *forest, trees, logits, scores, leaves, seats)
            if not device.is_gpu and seats.min() == NONE:
                waiting = np.flatnonzero(seats != NONE)
                if not len(waiting):
                    return
                trees, leaves, seats = (each.take(waiting) for each in (trees, leaves, seats))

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


class _Kernels(NamedTuple):
    begin: Kernel
    resume: Kernel
    conclude: Kernel


@rule
def choose(tree: Tree, index: int) -> int:
    head = tree.head
    if index != ROOT:
        return best_below_root(tree, tree.nodes[index], head.terms)
    visits = scheduled_visits(head.candidates, head.terms.simulations, head.simulations)
    return best_at_root(tree, head.terms, visits)


@rule
def take_evaluation(tree: Tree, logits: Array, scores: Array) -> None:
    head = tree.head
    node = tree.nodes[head.leaf]
    peak, total, candidates = np.float32(-math.inf), np.float32(0), 0
    for place in range(node.first, node.end):
        edge = tree.edges[place]
        edge.logit = np.float32(-math.inf)
        if is_candidate(tree, node, edge, head.terms):
            edge.logit = logits[edge.action]
            peak = max(peak, edge.logit)
            candidates += 1
    for place in range(node.first, node.end):
        edge = tree.edges[place]
        edge.logit -= peak
        edge.prior = math.exp(edge.logit)
        total += edge.prior
    for place in range(node.first, node.end):
        edge = tree.edges[place]
        if edge.status == PROVEN:
            edge.prior = 0
        else:
            edge.prior, edge.values[node.seat] = edge.prior / total, scores[node.seat]
    node.estimate = scores[node.seat]
    for seat in range(len(scores)):
        head.now.scores[seat] = scores[seat]
    if head.leaf == ROOT:
        head.candidates = min(candidates, MAX_CANDIDATES)


@Kernel
def conclude(
    row: int,
    heads: Array,
    nodes: Array,
    edges: Array,
    tables: Array,
    actions: Array,  # out, [rows], like the rest
    policies: Array,  # [rows, actions]
    scores: Array,  # [rows, seats]
    action_scores: Array,  # [rows, seats]
    spent: Array,
) -> None:
    tree = Tree(heads[row], nodes[row], edges[row], tables[row])
    root, terms = tree.nodes[ROOT], tree.head.terms
    mixed, scale = completion(tree, root, terms)
    peak, most = np.float32(-math.inf), 0
    for place in range(root.first, root.end):
        edge = tree.edges[place]
        if is_candidate(tree, root, edge, terms):
            peak = max(peak, improved_logit(edge, root.seat, mixed, scale))
            most = max(most, edge.visits)

    total = known = 0.0
    for place in range(root.first, root.end):
        edge = tree.edges[place]
        if is_candidate(tree, root, edge, terms):
            weight = math.exp(improved_logit(edge, root.seat, mixed, scale) - peak)
            policies[row, edge.action] = weight
            total += weight
            if is_known(edge):
                known += weight + 1e-20
                for seat in range(scores.shape[1]):
                    scores[row, seat] += (weight + 1e-20) * edge.values[seat]
    for place in range(root.first, root.end):
        policies[row, tree.edges[place].action] /= total

    chosen = tree.edges[best_at_root(tree, terms, most)]
    actions[row], spent[row] = chosen.action, tree.head.simulations
    for seat in range(scores.shape[1]):
        scores[row, seat] /= max(known, 1e-20)
        action_scores[row, seat] = chosen.values[seat]


@lru_cache(maxsize=32)
def _kernels(game: Game) -> _Kernels:
    plant, descend, back_up = growth_of(game, choose, tactics_of(game))
    look = look_of(game)

    @rule
    def next_leaf(tree: Tree, leaf: Record) -> int:
        """Simulate until a node needs the evaluator. Returns its seat, or NONE at the end."""
        head = tree.head
        while not is_finished(tree, head.terms.simulations):
            head.leaf = descend(tree)
            if head.leaf != NONE:
                seat = tree.nodes[head.leaf].seat
                look(head.now.game.state, seat, leaf)
                return int(seat)
            back_up(tree)
        return NONE

    def begin(
        row: int,
        heads: Array,
        nodes: Array,
        edges: Array,
        tables: Array,
        slots: Array,  # [rows]
        terms: Array,  # [1]
        leaves: Array,  # out, [rows]
        seats: Array,  # [rows]
    ) -> None:
        tree = Tree(heads[row], nodes[row], edges[row], tables[row])
        plant(tree, slots[row], seats[row])
        own, given = tree.head.terms, terms[0]
        own.simulations, own.noise, own.value_scale = (
            given.simulations,
            given.noise,
            given.value_scale,
        )
        own.worst_score, own.exploration = given.worst_score, given.exploration
        next_leaf(tree, leaves[row])

    def resume(
        row: int,
        heads: Array,
        nodes: Array,
        edges: Array,
        tables: Array,
        trees: Array,  # [rows]: those that wait for an evaluation
        logits: Array,  # [rows, actions]
        scores: Array,  # [rows, seats]
        leaves: Array,  # out, [rows]
        seats: Array,  # out, [rows]
    ) -> None:
        if seats[row] == NONE:
            return
        index = trees[row]
        tree = Tree(heads[index], nodes[index], edges[index], tables[index])
        take_evaluation(tree, logits[row], scores[row])
        back_up(tree)
        seats[row] = next_leaf(tree, leaves[row])

    return _Kernels(RulesKernel(begin), RulesKernel(resume), conclude)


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
    return mixed, terms.value_scale * np.float32(BASE_VISITS + most)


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


FEW_MOVES = 12  # replies are tried only up to here, since their number grows with the square


def tactics_of(game: Game) -> Callable[[Tree, int], bool]:
    """A rule `(tree, new node)` that proves what it can, and says if that leaves no choice."""
    copy, mover, list_legal, play = moves_of(game)
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    worst_score, best_score = map(float, game.spec.score_range)
    provable = is_provable(game)

    @rule
    def prove(edge: Record, ending: Record) -> None:
        edge.status = PROVEN
        for seat in range(seats):
            edge.values[seat] = ending.scores[seat]

    @rule
    def try_replies(head: Record, edge: Record) -> None:
        moved, answered = head.trials[0], head.trials[1]
        replier = mover(moved)
        list_legal(moved, replier)
        for action in range(action_count):
            if moved.mask[action]:
                copy(answered, moved)
                answered.actions[replier], draws = action, head.rng.count
                over = play(answered, head.rng)
                if over and head.rng.count == draws and answered.scores[replier] >= best_score:
                    prove(edge, answered)
                    return

    @rule
    def leaves_no_choice(tree: Tree, index: int) -> bool:
        if not provable:
            return False
        head, node, moved = tree.head, tree.nodes[index], tree.head.trials[0]
        choices = 0
        for place in range(node.first, node.end):
            edge = tree.edges[place]
            copy(moved, head.now)
            moved.actions[node.seat], draws = edge.action, head.rng.count
            over = play(moved, head.rng)
            if head.rng.count == draws:
                if over:
                    prove(edge, moved)
                elif node.end - node.first <= FEW_MOVES:
                    try_replies(head, edge)
            choices += not is_lost(edge, node.seat, worst_score)
        settle(tree, node, best_score)
        return index != ROOT and (node.proof != NONE or choices == 1)

    return leaves_no_choice
