"""Minimax with alpha-beta pruning (Knuth and Moore, 1975), on an explicit stack.

The team at the root maximises its score, and all other teams minimise it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game, State, rule, searchable
from arena.contracts.policy import Decision, Limits, Policy, Request
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import CACHE_LINE, on_words
from arena.engine.rng import STREAM
from arena.engine.sampling import sample
from arena.errors import ArenaError, type_checked
from arena.search.budgets import Clock, budget_of, check_seconds
from arena.search.positions import position_dtype, position_rules, slots_of
from arena.search.tree import is_solvable

MAX_DEPTH = 64
FINISHED, NO_LIMIT = -1, 1 << 62
# Endings shrink by this share a step, so that a quick win beats a slow one.
DEPTH_PENALTY = 1e-9
# Heuristics stay within this share of the way from a draw to a win, so that none rivals a win.
HEURISTIC_SHARE = 0.99


@type_checked
class AlphaBeta(Policy):
    """A policy that searches `depth` steps by alpha-beta, and breaks ties at random.

    Unfinished games get the game's `heuristic`, or else a draw's score. It does not average over
    chance: it samples each random event once.

    With `seconds` it deepens one step at a time for that long, a row at a time, and plays by the
    last depth that it finished. It then goes beyond `depth` if that is a `Default`. Its extras
    `depth` and `nodes` [rows] say how far it looked, and at how many positions.
    """

    searches = True

    def __init__(self, game: AnyGame, depth: int, *, seconds: float | None = None) -> None:
        game = searchable(game, "Minimax")
        if not is_solvable(game):
            unseen = "hidden information" if game.spec.hidden_information else "simultaneous moves"
            raise ArenaError(
                f"Minimax would cheat at '{game.spec.name}', which has {unseen}. Use mcts."
            )
        if not 1 <= depth <= MAX_DEPTH:
            raise ArenaError(f"Minimax looks 1 to {MAX_DEPTH} steps ahead, not {depth}.")
        check_seconds(seconds)
        self._kernel, self._depth, self._seconds = _kernel(game), depth, seconds
        self._draw = sum(game.spec.score_range) / 2
        # A value this far from a draw is the best or the worst score, which no depth would change.
        self._decisive = (game.spec.score_range[1] - self._draw) * (1 - DEPTH_PENALTY * MAX_DEPTH)
        numbers = dict.fromkeys(("next", "seat"), np.int64) | dict.fromkeys(
            ("alpha", "beta"), float
        )
        self._frame = on_words(
            {"position": position_dtype(game), "rng": STREAM, **numbers}, CACHE_LINE
        )

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        # Each action is searched on its own: ties are then exact, and one game fills every core.
        q_values = np.full(request.mask.shape, -np.inf)  # [rows, actions]
        depth, nodes = np.zeros((2, len(q_values)), np.int64)
        if self._seconds or request.limits:
            for row in range(len(q_values)):
                depth[row], nodes[row] = self._deepen(request, row, q_values[row])
        else:
            moves = _root_moves(*np.nonzero(request.mask))
            stacks = np.zeros((len(moves.row), self._depth), self._frame)
            self._kernel(len(stacks), stacks, slots_of(request), request.seat, moves, NO_LIMIT)
            q_values[moves.row, moves.action], depth[:] = moves.value, self._depth
            np.add.at(nodes, moves.row, moves.nodes)
        value = q_values.max(axis=1)
        drawn = sample(np.zeros(q_values.shape), q_values == value[:, None], request.key)
        return Decision(
            action=drawn.action,
            probabilities=drawn.probabilities,
            value=value.astype(np.float32),
            extras={"depth": depth, "nodes": nodes},
        )

    def _deepen(self, request: Request, row: int, q_values: Array) -> tuple[int, int]:
        """Search one row ever deeper, and return the last whole depth and the positions seen.

        `q_values` [actions] gets that depth's values. The first depth is always finished.
        """
        limits, actions = request.limits or Limits(), np.flatnonzero(request.mask[row])
        budget = budget_of(self._depth, self._seconds, limits, unit="depth", most=MAX_DEPTH)
        most_nodes = NO_LIMIT if limits.nodes is None else limits.nodes
        clock, nodes, more = Clock(budget), 0, 1
        for depth in range(1, budget.size + 1):
            moves = _root_moves(np.full(len(actions), row), actions)
            stacks, before = np.zeros((len(actions), depth), self._frame), nodes
            while unfinished := np.count_nonzero(moves.ply != FINISHED):
                if more <= 0:
                    return depth - 1, nodes
                each = max(more // int(unfinished), 1)
                self._kernel(len(stacks), stacks, slots_of(request), request.seat, moves, each)
                nodes = before + int(moves.nodes.sum())
                more = min(clock.next_slice(nodes), most_nodes - nodes)
            q_values[actions] = moves.value
            if not moves.guessed.any() or abs(moves.value.max() - self._draw) > self._decisive:
                break
        return depth, nodes


class _RootMoves(NamedTuple):
    """The legal actions of all rows, each of which is searched on its own. All are [moves]."""

    row: Array
    action: Array
    value: Array  # the result, once the search has finished
    ply: Array  # the frame at which the search carries on, or FINISHED
    nodes: Array  # the positions that it has seen
    guessed: Array  # 1 once it has needed the heuristic


def _root_moves(rows: Array, actions: Array) -> _RootMoves:
    rows, actions = np.array([rows, actions])  # contiguous, so that one compilation serves all
    ply, nodes, guessed = np.zeros((3, len(rows)), np.int64)
    return _RootMoves(rows, actions, np.zeros(len(rows)), ply, nodes, guessed)


@lru_cache(maxsize=32)
def _kernel(game: Game) -> Kernel:
    copy, first_to_act, fill_mask, play = position_rules(game)
    team_of, action_count = game.spec.team_of_seat, game.spec.actions.count
    draw_score = sum(game.spec.score_range) / 2
    margin = HEURISTIC_SHARE * (game.spec.score_range[1] - draw_score)

    @rule
    def no_heuristic(state: State, seat: int) -> float:
        return draw_score

    heuristic = game.heuristic or no_heuristic

    def search(
        index: int,
        stacks: Array,  # [moves, depth]: frame k holds the position after k + 1 steps
        slots: Array,  # [rows]
        root_seats: Array,  # [rows]
        moves: _RootMoves,
        allowance: int,  # the positions that each move's search may see before it pauses
    ) -> None:
        row, ply = moves.row[index], moves.ply[index]
        if ply == FINISHED:
            return
        stack, slot, root_seat = stacks[index], slots[row], root_seats[row]
        rng, guessed = stack[0].rng, 0
        if moves.nodes[index] == 0:
            rng.key, rng.count = slot.rng.key, slot.rng.count
            copy(stack[0].position, slot)
            stack[0].position.actions[root_seat] = moves.action[index]
            stack[0].alpha, stack[0].beta = -math.inf, math.inf
        nodes = 0
        while nodes < allowance:
            nodes += 1
            frame, value, has_value = stack[ply], 0.0, True
            if play(frame.position, rng):
                value = draw_score + (frame.position.scores[root_seat] - draw_score) * (
                    1 - DEPTH_PENALTY * ply
                )
            elif ply == len(stack) - 1:
                estimate, guessed = heuristic(frame.position.game.state, root_seat), 1
                value = min(max(estimate, draw_score - margin), draw_score + margin)
            else:
                frame.seat, frame.next, has_value = first_to_act(frame.position), 0, False
                fill_mask(frame.position, frame.seat)

            # Hand the value up, until some position has an action left that could matter.
            while True:
                ply -= has_value
                if ply == FINISHED:
                    break
                frame = stack[ply]
                maximises = team_of[frame.seat] == team_of[root_seat]
                if has_value and maximises:
                    frame.alpha = max(frame.alpha, value)
                elif has_value:
                    frame.beta = min(frame.beta, value)
                while frame.next < action_count and not frame.position.mask[frame.next]:
                    frame.next += 1
                if frame.next < action_count and frame.alpha < frame.beta:
                    break
                value, has_value = frame.alpha if maximises else frame.beta, True
            if ply == FINISHED:
                moves.value[index] = value
                break

            ply += 1
            copy(stack[ply].position, frame.position)
            stack[ply].position.actions[frame.seat] = frame.next
            stack[ply].alpha, stack[ply].beta = frame.alpha, frame.beta
            frame.next += 1
        moves.ply[index] = ply
        moves.nodes[index] += nodes
        moves.guessed[index] |= guessed

    return RulesKernel(search)
