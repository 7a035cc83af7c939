"""Gumbel search guided by an evaluator, which sees one leaf of every tree in each call."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.arrays.device import Array, Device
from arena.contracts.game import AnyGame, Game, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import require_fair_search
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, observation_dtype
from arena.engine.stepping import look_of
from arena.errors import ArenaError
from arena.search import gumbel
from arena.search.growing import growth_of, is_finished, is_provable
from arena.search.positions import slots_of
from arena.search.tactics import tactics_of
from arena.search.trees import NONE, PROVEN, ROOT, TERMS, Forest, Tree

EXPLORATION = 0.75  # PUCT's constant, for scores from 0 to 1

# (observations [rows, ...], seats [rows]) -> logits [rows, actions], scores [rows, seats]
Evaluator = Callable[[Array, Array], tuple[Array, Array]]


class GuidedSearch(Policy):
    """Its probabilities are the evaluator's policy, improved by what the search found.

    Its extras are `scores` and `action_scores` ([rows, seats]: what each seat can expect under
    that policy, and after the chosen action) and `simulations` (fewer after a proof).
    """

    searches = True

    def __init__(
        self,
        game: AnyGame,
        evaluator: Evaluator,
        simulations: int,
        *,
        temperature: float = 0.0,
        sharpness: float = 0.2,
        tensors: bool = False,
    ) -> None:
        """`temperature` scales the noise at the root, which is 1 in training games.

        With `sharpness`, the whole range of scores is worth that many logits for each visit to
        the most visited action, plus fifty. `tensors` says that the evaluator takes those too.
        """
        game, self.tensors = require_fair_search(game), tensors
        self.deterministic = temperature == 0 and is_provable(game) and not game.spec.chance
        self._spec, self._evaluator, self._temperature = game.spec, evaluator, temperature
        self._forest, self._kernels = Forest(game, simulations), _kernels(game)
        self._observation = observation_dtype(game)
        worst, best = game.spec.score_range
        terms = simulations, 0, sharpness / (best - worst), worst, EXPLORATION * (best - worst)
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
        return gumbel.best_below_root(tree, tree.nodes[index], head.terms)
    visits = gumbel.scheduled_visits(head.candidates, head.terms.simulations, head.simulations)
    return gumbel.best_at_root(tree, head.terms, visits)


@rule
def take_evaluation(tree: Tree, logits: Array, scores: Array) -> None:
    head = tree.head
    node = tree.nodes[head.leaf]
    peak, total, candidates = np.float32(-math.inf), np.float32(0), 0
    for place in range(node.first, node.end):
        edge = tree.edges[place]
        edge.logit = np.float32(-math.inf)
        if gumbel.is_candidate(tree, node, edge, head.terms):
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
        head.candidates = min(candidates, gumbel.MAX_CANDIDATES)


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
    mixed, scale = gumbel.completion(tree, root, terms)
    peak, most = np.float32(-math.inf), 0
    for place in range(root.first, root.end):
        edge = tree.edges[place]
        if gumbel.is_candidate(tree, root, edge, terms):
            peak = max(peak, gumbel.improved_logit(edge, root.seat, mixed, scale))
            most = max(most, edge.visits)

    total = known = 0.0
    for place in range(root.first, root.end):
        edge = tree.edges[place]
        if gumbel.is_candidate(tree, root, edge, terms):
            weight = math.exp(gumbel.improved_logit(edge, root.seat, mixed, scale) - peak)
            policies[row, edge.action] = weight
            total += weight
            if gumbel.is_known(edge):
                known += weight + 1e-20
                for seat in range(scores.shape[1]):
                    scores[row, seat] += (weight + 1e-20) * edge.values[seat]
    for place in range(root.first, root.end):
        policies[row, tree.edges[place].action] /= total

    chosen = tree.edges[gumbel.best_at_root(tree, terms, most)]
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
        own.simulations, own.noise, own.sharpness = given.simulations, given.noise, given.sharpness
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
