"""Best-first minimax (Korf and Chickering, 1996), guided by a compiled value function.

Each expansion follows the most promising line to a leaf, evaluates all the leaf's children, and
backs their values up by minimax. A move that draws random numbers is worth the mean of its
outcomes.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game, State, rule, searchable
from arena.contracts.policy import Decision, Default, Policy, Request
from arena.engine.game_kernels import observer_of
from arena.engine.kernel import Kernel
from arena.engine.layout import CACHE_LINE, WORD, Record, observation_dtype, on_words, state_words
from arena.engine.rng import STREAM
from arena.errors import ArenaError, type_checked
from arena.search.budgets import Budget, Clock, budget_of, check_seconds
from arena.search.minimax_tree import (
    CHANCE,
    ESTIMATE_SHARE,
    NODE,
    NONE,
    ROOT,
    back_up,
    best_child,
    choose,
    seed_stream,
    select_leaf,
    sign_of,
)
from arena.search.positions import position_dtype, position_rules, slots_of

MAX_NODES = 1 << 22  # in one tree

Prepare = Callable[[Record, Record, State, bool], None]
Estimate = Callable[[Record, Record, State, int], Any]


@type_checked
class BestFirstSearch(Policy):
    """A policy that improves on a compiled value function by best-first minimax.

    It plays zero-sum games of two seats that take turns and see everything. With `examples`, its
    extras describe that many of the positions that it expanded, of which the root is the first:

    - `observations` [rows, examples, 2, ...]: the view of the seat to act, then the other's;
    - `values` [rows, examples]: what the search found for the seat to act, from -1 to 1, or NaN
      where it expanded fewer positions.
    """

    searches = True

    def __init__(
        self,
        game: AnyGame,
        simulations: int,
        *,
        prepare: Prepare,
        estimate: Estimate,
        weights: Array,
        work_space: np.dtype[Any],
        temperature: float = 0.0,
        seconds: float | None = None,
        visit_bonus: float = 0.2,
        outcomes: int = 36,
        examples: int = 0,
    ) -> None:
        """Prepare to search a compiled game.

        Args:
            simulations: The expansions for each move. With 0 or 1 it looks one step ahead. With
                more, it goes on until it has also seen the replies to the move that it plays.
            prepare: A rule `(weights, work, state, is_root)`, called on a position before its
                children are estimated, so that they can share work. At a root, `work` is stale.
            estimate: A rule `(weights, work, state, seat)` that returns the value, from -1 to 1,
                of a position for the seat that acts in it.
            weights: An array of one record, which the rules get. It may change between moves.
            work_space: The dtype of the record `work`. It starts on a cache line.
            temperature: At 0 it plays its best move. At 1, a move that is worth 0.05 more than
                another is e times as likely.
            seconds: The time for each move, in the place of `simulations`.
            visit_bonus: How far the search prefers moves that it has seldom tried.
            outcomes: The most outcomes of one step to list. Of more, so many are sampled.
            examples: How many positions to describe in its extras.
        """
        self._game = game = self.require_game(game)
        check_seconds(seconds)
        if simulations < 0 or outcomes < 2 or examples < 0:
            raise ArenaError(
                "A search needs `simulations` and `examples` of 0 or more, and `outcomes` above 1."
            )
        self.deterministic = not (temperature or seconds or game.spec.chance)
        self._weights, self._seconds, self._examples = weights, seconds, examples
        self._kernel, self._work_space = _kernel(game, prepare, estimate), work_space
        self._settings = _Settings(
            simulations=0,  # each move's budget decides
            resume=False,
            visit_bonus=float(visit_bonus),
            temperature=float(temperature),
            outcomes=outcomes if game.spec.chance else 1,
        )
        self._size = Default(simulations) if seconds else simulations
        self._trees: _Trees | None = None
        self._room = 0  # the expansions that a tree can hold

    @staticmethod
    def require_game(game: AnyGame) -> Game:
        """Return the game if this search can play it, or else raise an error that says why not."""
        game = searchable(game, "Best-first minimax")
        spec = game.spec
        faults = {
            "does not have two rival seats": spec.team_of_seat not in ((0, 1), (1, 0)),
            "is not zero-sum": not spec.zero_sum,
            "has simultaneous moves": spec.simultaneous,
            "has hidden information": spec.hidden_information,
        }
        if found := [fault for fault, holds in faults.items() if holds]:
            raise ArenaError(
                "Best-first minimax plays zero-sum games of two seats that take turns and see "
                f"everything, and '{spec.name}' {' and '.join(found)}. Use the agent ppo or "
                "alphazero."
            )
        return game

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        from arena.engine.cpu import current_threads  # Numba is slow to import

        slots, rows, threads = slots_of(request), len(request.seat), current_threads()
        budget = budget_of(self._size, self._seconds, request.limits, unit="nodes", most=MAX_NODES)
        if self._trees is None or len(self._trees.nodes) != threads or self._room < budget.size:
            self._room = budget.size
            self._trees = self._new_trees(threads)
        found = self._new_found(rows, with_probs=not request.training)
        if budget.seconds == math.inf and not budget.stop:
            settings = self._settings._replace(simulations=budget.size)
            self._kernel(threads, self._trees, self._weights, slots, settings, found)
        else:
            for start in range(0, rows, threads):
                part = slice(start, start + threads)
                self._search_for(budget, slots[part], _Found(*(x[part] for x in found)))
        if not np.isfinite(found.value).all():
            raise ArenaError(
                f"a position of '{self._game.spec.name}' was valued at NaN. Check that the game's "
                "observations and scores are finite."
            )
        worst, best = self._game.spec.score_range
        extras = {"observations": found.observations["value"], "values": found.values}
        return Decision(
            action=found.action,
            probabilities=None if request.training else found.probs,
            value=worst + (best - worst) * (found.value + 1) / 2,
            extras=extras if self._examples else {},
        )

    def as_rule(self) -> tuple[Callable[[Any, Any], None], Any]:
        """Return the search as a rule, with a copy of the weights as they stand."""
        if self._seconds:
            raise ArenaError("A search that is timed cannot be exported.")
        search, (worst, best) = rule(self._kernel.body), self._game.spec.score_range
        self._room, self._trees = min(max(self._size, 1), MAX_NODES), None
        trees = _Trees(*(np.zeros(each.shape, each.dtype) for each in self._new_trees(1)))
        settings = self._settings._replace(simulations=int(self._room))

        @rule
        def act(data: Any, turn: Any) -> None:
            trees, weights, settings, found = data
            for action in range(len(turn.mask)):
                found.probs[0, action] = 0
            search(0, trees, weights, turn.slots, settings, found)
            for action in range(len(turn.mask)):
                turn.probabilities[action] = found.probs[0, action]
            turn.action[0] = found.action[0]
            turn.value[0] = worst + (best - worst) * (found.value[0] + 1) / 2

        return act, (trees, self._weights.copy(), settings, self._new_found(1, with_probs=True))

    def _new_found(self, rows: int, *, with_probs: bool) -> "_Found":
        return _Found(
            action=np.zeros(rows, np.int64),
            value=np.zeros(rows, np.float32),
            finished=np.zeros(rows, bool),
            probs=np.zeros((rows, self._game.spec.actions.count * with_probs), np.float32),
            observations=np.zeros((rows, self._examples, 2), observation_dtype(self._game)),
            values=np.full((rows, self._examples), np.nan, np.float32),
        )

    def _search_for(self, budget: Budget, slots: Array, found: "_Found") -> None:
        """Grow a tree on each thread, until the budget is spent or no tree can grow."""
        clock, settings = Clock(budget), self._settings._replace(simulations=min(2, budget.size))
        while True:
            self._kernel(len(slots), self._trees, self._weights, slots, settings, found)
            more = min(clock.next_slice(settings.simulations), budget.size - settings.simulations)
            if found.finished.all() or not more:
                return
            settings = settings._replace(simulations=settings.simulations + more, resume=True)

    def _new_trees(self, count: int) -> "_Trees":
        """Return room for so many trees. Only the pages that a search touches take memory."""
        game, actions = self._game, self._game.spec.actions.count
        widest = actions * (1 + self._settings.outcomes)
        expansions = self._room + actions
        stored = on_words({"game": [("words", np.uint64, (state_words(game),))], "steps": np.int64})
        header = _header_dtype(game, self._work_space)
        block = np.zeros(count * header.itemsize + CACHE_LINE, np.uint8)
        start = -block.ctypes.data % CACHE_LINE
        return _Trees(
            headers=block[start : start + count * header.itemsize].view(header),
            nodes=np.empty((count, 1 + widest + min(expansions * widest, MAX_NODES)), NODE),
            positions=np.empty((count, 1 + min(expansions, (1 << 28) // stored.itemsize)), stored),
        )


def _header_dtype(game: Game, work_space: np.dtype[Any]) -> np.dtype[Any]:
    """Return the record of all that a tree has besides its nodes and its stored positions."""
    position, actions = position_dtype(game), game.spec.actions.count
    mask_words = {
        "names": ["position", "mask_words"],
        "formats": [position, (np.uint64, (-(-actions // WORD),))],
        "offsets": [0, position.fields["mask"][1]],  # type: ignore[index]
        "itemsize": position.itemsize,
    }
    fields = {
        "work": work_space,
        "current": np.dtype(mask_words, align=True),  # type: ignore[call-overload]
        "rng": STREAM,
        "key": np.uint64,
        "size": np.int64,  # the nodes in use
        "expansions": np.int64,  # and the stored positions
    }
    return on_words(fields, CACHE_LINE)


class _Trees(NamedTuple):
    """A tree for each thread, or just one of them."""

    headers: Any  # [trees], see `_header_dtype`
    nodes: Array  # [trees, nodes] of NODE
    positions: Array  # [trees, expansions]: the state of each expanded node


class _Settings(NamedTuple):
    simulations: int
    resume: bool  # whether each tree already holds a search of its row
    visit_bonus: float
    temperature: float
    outcomes: int


class _Found(NamedTuple):
    """What the searches found."""

    action: Array  # [rows]
    value: Array  # [rows], for the seat to act
    finished: Array  # [rows] bool: the root is proven, or the tree is full
    probs: Array  # [rows, actions], or [rows, 0] if they are not wanted
    observations: Array  # [rows, examples, 2], see `observation_dtype`
    values: Array  # [rows, examples]


@lru_cache(maxsize=32)
def _kernel(game: Game, prepare: Prepare, estimate: Estimate) -> Kernel:
    rules, observe = position_rules(game), observer_of(game)
    copy, first_to_act, fill_mask, play = (
        rules.copy,
        rules.first_to_act,
        rules.fill_mask,
        rules.play,
    )
    actions, chance = game.spec.actions.count, game.spec.chance
    score_span = game.spec.score_range[1] - game.spec.score_range[0]

    @rule
    def replay(tree: _Trees, origin: int, action: int, script: int) -> bool:
        """Play one step from a stored position, and return whether that ends the game."""
        header = tree.headers
        position = header.current.position
        copy(position, tree.positions[origin])
        position.actions[0] = position.actions[1] = action
        seed_stream(header.rng, header.key, origin, script if chance else -1)
        return play(position, header.rng)

    @rule
    def judge(tree: _Trees, weights: Record, index: int, most: int) -> None:
        """Value a new move. If it has several outcomes, list or sample up to `most` of them."""
        header, move = tree.headers, tree.nodes[index]
        position, first = header.current.position, header.size
        listing, number, count = chance, 0, 1
        while number < count:
            script = number if listing else -1 - number
            over, span = replay(tree, move.origin, move.action, script), header.rng.span
            if listing and not 0 < span <= most:
                listing, number, count, header.size = False, 0, most, first
                continue
            number, count = number + 1, max(count, span)
            if listing and number > span:  # this script's outcome came under a smaller number
                continue
            node = move
            if count > 1:
                node = tree.nodes[header.size]
                node.parent, node.origin, node.action = index, move.origin, move.action
                node.probability = 1 / (span if listing else count)
                header.size += 1
            node.script, node.proven, node.visits, node.end = script, over, 0, 0
            if over:
                node.seat, node.value = 0, (position.scores[0] - position.scores[1]) / score_span
            else:
                node.seat = seat = first_to_act(position)
                value = estimate(weights, header.work, position.game.state, seat)
                node.value = sign_of(seat) * ESTIMATE_SHARE * value
        if count > 1:
            move.seat, move.first, move.end, move.visits = CHANCE, first, header.size, 0
            move.value, move.proven = 0, True
            for outcome in tree.nodes[first : header.size]:
                move.value += outcome.probability * outcome.value
                move.proven &= outcome.proven

    @rule
    def expand(tree: _Trees, weights: Record, index: int, outcomes: int) -> None:
        """Give a leaf a child for each legal action. The root must be the current position."""
        header, node = tree.headers, tree.nodes[index]
        position, origin = header.current.position, header.expansions
        if index != ROOT:
            replay(tree, node.origin, node.action, node.script)
        copy(tree.positions[origin], position)
        header.expansions += 1
        prepare(weights, header.work, position.game.state, index == ROOT)
        if index != ROOT:
            fill_mask(position, node.seat)
        node.first = header.size
        for word, flags in enumerate(header.current.mask_words):
            for action in range(word * WORD, min(word * WORD + WORD, actions) if flags else 0):
                if position.mask[action]:
                    child = tree.nodes[header.size]
                    child.parent, child.origin, child.action = index, origin, action
                    header.size += 1
        node.end = header.size
        for move in range(node.first, node.end):
            judge(tree, weights, move, outcomes)
        back_up(tree.nodes, index)

    @rule
    def grow(tree: _Trees, weights: Record, settings: _Settings) -> bool:
        """Expand leaves until the budget is spent. Return whether the tree can grow no more."""
        header, nodes, root = tree.headers, tree.nodes, tree.nodes[ROOT]
        while True:
            full = header.size + actions * (1 + settings.outcomes) > len(nodes)
            if root.proven or full or header.expansions == len(tree.positions):
                return True
            start = ROOT
            if header.expansions >= settings.simulations:
                start = best_child(nodes, root, np.float32(0), False)
                if nodes[start].visits or nodes[start].proven or settings.simulations == 1:
                    return False
            leaf = select_leaf(nodes, start, settings.visit_bonus)
            expand(tree, weights, leaf, settings.outcomes)

    @rule
    def describe(tree: _Trees, observations: Array, values: Array) -> None:
        """Write the views and values of the root and of the expanded nodes nearest to it."""
        position, count = tree.headers.current.position, 0
        for node in tree.nodes[: tree.headers.size if len(values) else 0]:
            if node.end > node.first and node.visits and node.seat != CHANCE:
                copy(position, tree.positions[tree.nodes[node.first].origin])
                for view in range(2):
                    observe(position.game.state, node.seat ^ view, observations[count, view])
                values[count] = sign_of(node.seat) * node.value
                count += 1
                if count == len(values):
                    return

    def search(
        thread: int, trees: _Trees, weights: Array, slots: Array, settings: _Settings, out: _Found
    ) -> None:
        tree = _Trees(trees.headers[thread], trees.nodes[thread], trees.positions[thread])
        header, root = tree.headers, tree.nodes[ROOT]
        for row in range(thread, len(slots), len(trees.nodes)):
            if not settings.resume:
                copy(header.current.position, slots[row])
                header.key, header.size, header.expansions = slots[row].rng.key, 1, 0
                root.parent, root.visits, root.end, root.proven = NONE, 0, 0, False
                root.seat = seat = first_to_act(header.current.position)
                for action in range(actions):
                    header.current.position.mask[action] = slots[row].masks[seat, action]
            out.finished[row] = grow(tree, weights[0], settings)
            out.action[row] = choose(tree.nodes, header.key, settings.temperature, out.probs[row])
            out.value[row] = sign_of(root.seat) * root.value
            describe(tree, out.observations[row], out.values[row])

    return Kernel(search)
