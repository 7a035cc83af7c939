"""Tree search that a policy-and-value network guides, by the formulas of `gumbel`.

All trees of a batch advance together, so each call of the evaluator sees one leaf of each.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.aliases import accepts_old_names
from arena.arrays import CPU, Array, Device
from arena.contracts.game import AnyGame, Game, rule, searchable
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import require_fair_search
from arena.engine.game_kernels import flattener_of, observer_of, writes_nothing
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, flat_observation_dtype, observation_dtype
from arena.errors import ArenaError, type_checked
from arena.search.budgets import Budget, Clock, budget_of, check_seconds
from arena.search.gumbel import Summary, expand_leaf, select_edge, summarise_root
from arena.search.lookahead import lookahead_of
from arena.search.positions import position_rules, slots_of
from arena.search.rewards import check_discount, objective_of
from arena.search.tree import (
    MAX_SIMULATIONS,
    NONE,
    ROOT,
    Tree,
    TreeBuffer,
    Trees,
    config_dtype,
    copy_config,
    is_finished,
    is_solvable,
    search_steps,
)

PUCT_CONSTANT = 0.75  # for scores from 0 to 1
FIRST_PACE = 500.0  # the simulations a second that a timed search expects at first

# (observations [rows, ...], seats [rows]) -> logits [rows, actions], scores [rows, seats]
Evaluator = Callable[[Array, Array], tuple[Array, Array]]


@type_checked
class GuidedSearch(Policy):
    """A policy that improves on an evaluator by Gumbel search (Danihelka et al., 2022).

    Its `probabilities` are the improved policy. Its extras are:

    - `scores` [rows, seats]: what each seat can expect under that policy;
    - `action_scores` [rows, seats]: what each seat can expect after the chosen action;
    - `simulations` [rows]: how many were run, which is fewer after a proof;
    - `auxiliary` [rows, seats, targets], if asked for: the game's, after the chosen action.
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
        seconds: float | None = None,
        candidates: int = 16,
        min_spread: float = 1.0,
        lookahead: bool = True,
        samples: int | None = None,
        discount: float | None = None,
        oracle: bool = False,
        auxiliary: bool = False,
    ) -> None:
        """Prepare to search a compiled game.

        Args:
            evaluator: From observations [rows, ...] and seats [rows] to logits [rows, actions]
                and each seat's expected score [rows, seats].
            simulations: The budget for each move.
            temperature: The scale of the Gumbel noise at the root. It is 1 in training games.
            value_scale: How far values outweigh logits. The whole range of scores is worth
                `value_scale * (50 + the most visits to an action)` logits.
            tensors: Whether the evaluator also takes torch tensors on a GPU.
            seconds: The time for each move. Rows are then searched one at a time, and beyond
                `simulations` if those are a `Default`.
            candidates: The most actions that it tries at the root. Fewer are searched deeper.
            min_spread: Below 1, the spread of the root's values takes the place of the whole range
                of scores in `value_scale`, but never counts as less than this share of that range.
            lookahead: Whether it plays every action at each new node, to prove results early.
            samples: Below the root, a node with more legal actions keeps only this many draws from
                the policy. By default that is 128 in a game of over 512 actions, and otherwise 0,
                which keeps all.
            discount: If given, it maximises the sum of the rewards, each step's discounted by this.
                The evaluator and the extras then give the returns still to come, not final scores.
            oracle: Whether it searches the very games that it is given, without dealing anew what
                a seat cannot see. Only a teacher that `sees_everything` is given the true ones.
            auxiliary: Whether to give the extra of that name.
        """
        check_seconds(seconds)
        check_discount(1.0 if discount is None else discount)
        if candidates < 1 or not 0 < min_spread <= 1:
            raise ArenaError(
                "A search has 1 or more `candidates`, and a `min_spread` above 0 and up to 1."
            )
        game = require_fair_search(_in_full_view(game) if oracle else game)
        rewards, self.tensors = discount is not None, tensors and not seconds
        self._simulations, self._seconds, self._pace = simulations, seconds, 0.0
        self.deterministic = temperature == 0 and is_solvable(game) and not game.spec.chance
        self.deterministic &= not seconds
        self._spec, self._evaluator, self._temperature = game.spec, evaluator, temperature
        self._buffer = TreeBuffer(game, simulations, samples=samples, rewards=rewards)
        self._game, self._kernels = game, _kernels(game, rewards)
        self._observation = observation_dtype(game)
        self._auxiliary, span = auxiliary, float(np.ptp(game.spec.score_range))
        self._config = config = np.zeros(1, config_dtype(game))
        config["candidates"], config["samples"] = candidates, self._buffer.samples
        config["lookahead"], config["discount"] = lookahead, discount or 0
        config["worst_score"], config["span"] = objective_of(game, rewards).worst, span
        config["value_scale"], config["min_spread"] = value_scale / span, min_spread * span
        config["exploration"] = PUCT_CONSTANT * span

    def weigh_terms(self, weights: Sequence[float] | Array) -> None:
        """Add the game's `reward_terms` to the rewards of later searches, each with its weight."""
        if len(weights) != (count := len(self._spec.reward_terms)):
            raise ArenaError(f"'{self._spec.name}' has {count} reward terms, not {len(weights)}.")
        self._config["term_weights"][0, :count] = weights

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        slots, rows, device = slots_of(request), len(request.seat), Device.of(request.seat)
        self._config["noise"] = 1 if request.training else self._temperature
        action, simulations = device.zeros((2, rows), np.int64)
        scores, action_scores = device.zeros((2, rows, len(self._spec.seats)), np.float32)
        probs = device.zeros(request.mask.shape, np.float32)
        summary = Summary(action, probs, scores, action_scores, simulations)
        if self._seconds or request.limits:
            budget = budget_of(
                self._simulations, self._seconds, request.limits, unit="nodes", most=MAX_SIMULATIONS
            )
            for one in map(slice, range(rows), range(1, rows + 1)):
                part = Summary(*(array[one] for array in summary))
                self._search_in_time(slots[one], request.seat[one], budget, part)
        else:
            for batch in self._buffer.batches(rows, device):
                self._search(slots[batch], request.seat[batch], self._simulations)
                part = Summary(*(array[batch] for array in summary))
                summarise_root(batch.stop - batch.start, self._buffer.trees, part)
        extras = {"scores": scores, "action_scores": action_scores, "simulations": simulations}
        if self._auxiliary:
            out = extras["auxiliary"] = device.zeros(
                (*scores.shape, self._spec.auxiliary_targets), np.float32
            )
            games = device.zeros(rows, self._buffer.trees.headers.dtype["current"])
            self._kernels.auxiliary(rows, slots, request.seat, action, games, out)
        value = scores[device.arange(rows), request.seat]
        return Decision(action=action, probabilities=probs, value=value, extras=extras)

    def evaluate(self, request: Request) -> Array:
        """Return the evaluator's own values [rows], without a search."""
        scores = self._evaluate(request.observation, request.seat)[1]
        return scores[Device.of(scores).arange(len(scores)), request.seat]

    def as_rule(self) -> tuple[Callable[[Any, Any], None], Any]:
        """Return the search as a rule. Its evaluator needs an `as_rule` too.

        That returns a rule `(data, features, seat, logits, scores)`, and its data.
        """
        if self._seconds or not hasattr(self._evaluator, "as_rule"):
            raise ArenaError(
                "A search that is timed, or has its own evaluator, cannot be exported."
            )
        evaluate, network = self._evaluator.as_rule()
        spec = self._spec
        config = self._config.copy()
        config["noise"], config["simulations"] = self._temperature, self._simulations
        next(self._buffer.batches(1, CPU))
        trees = Trees(*(np.zeros((1, *each.shape[1:]), each.dtype) for each in self._buffer.trees))
        leaves = _Leaves(np.zeros(1, int), np.zeros(1, self._observation), np.zeros(1, int))
        sizes = spec.features, spec.actions.count, len(spec.seats), len(spec.seats)
        work = _Work(
            leaves.observations.view(flat_observation_dtype(self._game)),
            *(np.zeros((1, size), np.float32) for size in sizes),
            *np.zeros((2, 1), int),
        )
        return _whole_search(self._game, self._kernels, evaluate), (
            network,
            config,
            trees,
            leaves,
            work,
        )

    def _search_in_time(self, slot: Array, seat: Array, budget: Budget, out: Summary) -> None:
        """Search one row with as many simulations as the time allows.

        Sequential halving must know their number, so it is planned from the last search's pace. If
        that leaves time for a larger search, it searches again.
        """
        if not self._pace:  # everything is compiled before any clock starts
            self._buffer.reserve(1, 1, math.inf)
            self._search(slot, seat, 1)
            summarise_root(1, self._buffer.trees, out)
            self._pace = FIRST_PACE
        clock, done = Clock(budget), 0
        while (size := int(min(max(self._pace * clock.left(), 1), budget.size))) > done:
            trees, start = self._buffer.reserve(1, size, math.inf), clock.elapsed()
            self._search(slot, seat, size, clock)
            ran = int(trees.headers["simulations"][0])
            self._pace = (ran + 1) / max(clock.elapsed() - start, 1e-6)
            if ran >= done or trees.nodes["proof"][0, ROOT] != NONE:
                out.probs[:], out.scores[:] = 0, 0
                summarise_root(1, trees, out)
            done = ran if ran == size else budget.size  # else a proof or the clock has ended it

    def _search(
        self, slots: Array, seats: Array, simulations: int, clock: Clock | None = None
    ) -> None:
        trees, count, device = self._buffer.trees, len(slots), Device.of(seats)
        self._config["simulations"] = simulations
        leaves = _Leaves(
            trees=device.arange(count),
            observations=device.empty(count, self._observation),
            seats=device.copy(seats),
        )
        self._kernels.begin(count, trees, slots, device.put(self._config), leaves)
        for evaluations in range(1 + simulations):  # the root's is no simulation
            if clock and evaluations > 1 and not clock.left():
                return
            # A GPU cannot say which trees have finished, so their last leaves are evaluated again.
            acting = leaves.seats.clip(min=0) if device.is_gpu else leaves.seats
            logits, scores = self._evaluate(leaves.observations["value"], acting)
            self._kernels.resume(len(leaves.trees), trees, logits, scores, leaves)
            if not device.is_gpu and leaves.seats.min() == NONE:
                waiting = np.flatnonzero(leaves.seats != NONE)
                if not len(waiting):
                    return
                leaves = _Leaves(*(array.take(waiting) for array in leaves))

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


class _Leaves(NamedTuple):
    """The nodes that wait for the evaluator, one for each unfinished search."""

    trees: Array  # [rows] int: the index of the leaf's tree
    observations: Array  # [rows], see `observation_dtype`
    seats: Array  # [rows] int: the seat to act, or NONE once that search has finished


class _Kernels(NamedTuple):
    begin: Kernel  # roots each tree, and gives its first leaf
    resume: Kernel  # takes each leaf's evaluation, and gives the next leaf
    auxiliary: Kernel  # plays each chosen action, and writes the game's auxiliary targets


@lru_cache(maxsize=32)
def _in_full_view(game: AnyGame) -> Game:
    """Return the same game, but with nothing hidden from a search."""
    game = searchable(game, "A player that looks ahead")
    return replace(game, spec=replace(game.spec, hidden_information=False), resample=None)


@lru_cache(maxsize=32)
def _kernels(game: Game, rewards: bool) -> _Kernels:
    steps = search_steps(
        game, objective_of(game, rewards), select_edge, lookahead_of(game, rewards)
    )
    init_root, select_leaf, backpropagate = steps
    (copy, _, _, play), observe = position_rules(game), observer_of(game)
    write_targets, in_turns = game.auxiliary or writes_nothing, not game.spec.simultaneous

    @rule
    def next_leaf(tree: Tree, leaf: Record) -> int:
        """Simulate until a node needs the evaluator. Return its seat, or NONE at the end."""
        header = tree.header
        while not is_finished(tree, header.config.simulations):
            header.leaf = select_leaf(tree)
            if header.leaf != NONE:
                seat = tree.nodes[header.leaf].seat
                observe(header.current.game.state, seat, leaf)
                return int(seat)
            backpropagate(tree)
        return NONE

    def begin(row: int, trees: Trees, slots: Array, config: Array, leaves: _Leaves) -> None:
        tree = Tree(trees.headers[row], trees.nodes[row], trees.edges[row], trees.tables[row])
        init_root(tree, slots[row], leaves.seats[row])
        copy_config(tree.header.config, config[0])
        next_leaf(tree, leaves.observations[row])

    def resume(row: int, trees: Trees, logits: Array, scores: Array, leaves: _Leaves) -> None:
        if leaves.seats[row] == NONE:
            return
        index = leaves.trees[row]
        tree = Tree(
            trees.headers[index], trees.nodes[index], trees.edges[index], trees.tables[index]
        )
        expand_leaf(tree, logits[row], scores[row])
        backpropagate(tree)
        leaves.seats[row] = next_leaf(tree, leaves.observations[row])

    def auxiliary(
        row: int, slots: Array, seats: Array, actions: Array, games: Array, out: Array
    ) -> None:
        position = games[row]
        copy(position, slots[row])
        if in_turns:
            position.actions[seats[row]] = actions[row]
            play(position, slots[row].rng)
        for seat in range(out.shape[1]):
            write_targets(position.game.state, seat, out[row, seat])

    return _Kernels(RulesKernel(begin), RulesKernel(resume), RulesKernel(auxiliary))


class _Work(NamedTuple):
    """The work space of `_whole_search`. Each array has a first axis of length 1."""

    observation: Array  # the leaf's, as a `flat_observation_dtype`
    features: Array
    logits: Array
    scores: Array
    action_scores: Array
    action: Array
    simulations: Array


def _whole_search(game: Game, kernels: _Kernels, evaluate: Any) -> Callable[[Any, Any], None]:
    """Return a rule that does all that `act` does, for one position."""
    begin, resume, summarise = (rule(k.body) for k in (*kernels[:2], summarise_root))
    flatten = flattener_of(game)

    @rule
    def search(data: Any, turn: Any) -> None:
        network, config, trees, leaves, work = data
        leaves.seats[0] = turn.seat[0]
        begin(0, trees, turn.slots, config, leaves)
        while leaves.seats[0] != NONE:
            flatten(work.observation[0], work.features[0])
            evaluate(network, work.features[0], leaves.seats[0], work.logits[0], work.scores[0])
            resume(0, trees, work.logits, work.scores, leaves)
        for seat in range(work.scores.shape[1]):
            work.scores[0, seat] = 0
        probs = turn.probabilities[None]
        summarise(
            0, trees, Summary(work.action, probs, work.scores, work.action_scores, work.simulations)
        )
        turn.action[0], turn.value[0] = work.action[0], work.scores[0, turn.seat[0]]

    return search
