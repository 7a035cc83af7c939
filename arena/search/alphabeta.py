"""Minimax with alpha-beta pruning (Knuth and Moore, 1975), on an explicit stack.

The team at the root maximises its score, and all other teams minimise it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game, State, compiled, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import CACHE_LINE, on_words
from arena.engine.rng import STREAM
from arena.engine.sampling import sample
from arena.errors import ArenaError, type_checked
from arena.search.positions import position_dtype, position_rules, slots_of
from arena.search.tree import is_solvable

MAX_DEPTH = 64
# Endings shrink by this share a step, so that a quick win beats a slow one.
DEPTH_PENALTY = 1e-9
# Heuristics stay within this share of the way from a draw to a win, so that none rivals a win.
HEURISTIC_SHARE = 0.99


@type_checked
class AlphaBeta(Policy):
    """A policy that searches `depth` steps by alpha-beta, and breaks ties at random.

    Unfinished games get the game's `heuristic`, or else a draw's score. It does not average over
    chance: it samples each random event once.
    """

    searches = True

    def __init__(self, game: AnyGame, depth: int) -> None:
        game = compiled(game, "Minimax")
        if not is_solvable(game):
            unseen = "hidden information" if game.spec.hidden_information else "simultaneous moves"
            raise ArenaError(
                f"Minimax would cheat at '{game.spec.name}', which has {unseen}. Use mcts."
            )
        if not 1 <= depth <= MAX_DEPTH:
            raise ArenaError(f"Minimax looks 1 to {MAX_DEPTH} steps ahead, not {depth}.")
        self._kernel, self._depth = _kernel(game), depth
        numbers = dict.fromkeys(("next", "seat"), np.int64) | dict.fromkeys(
            ("alpha", "beta"), float
        )
        self._frame = on_words(
            {"position": position_dtype(game), "rng": STREAM, **numbers}, CACHE_LINE
        )

    def act(self, request: Request) -> Decision:
        """Search from each row's position in `request.simulator`."""
        # Each action is searched on its own: ties are then exact, and one game fills every core.
        rows, actions = np.nonzero(request.mask)
        stacks, found = np.zeros((len(rows), self._depth), self._frame), np.zeros(len(rows))
        moves = _RootMoves(row=rows, action=actions, value=found)
        self._kernel(len(rows), stacks, slots_of(request), request.seat, moves)
        q_values = np.full(request.mask.shape, -np.inf)
        q_values[rows, actions] = found
        value = q_values.max(axis=1)
        drawn = sample(np.zeros(q_values.shape), q_values == value[:, None], request.key)
        return Decision(
            action=drawn.action, probabilities=drawn.probabilities, value=value.astype(np.float32)
        )


class _RootMoves(NamedTuple):
    """The legal actions of all rows, each of which is searched on its own."""

    row: Array  # [moves]
    action: Array  # [moves]
    value: Array  # [moves], filled by the search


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
    ) -> None:
        row = moves.row[index]
        stack, slot, root_seat = stacks[index], slots[row], root_seats[row]
        rng, ply = stack[0].rng, 0
        rng.key, rng.count = slot.rng.key, slot.rng.count
        copy(stack[0].position, slot)
        stack[0].position.actions[root_seat] = moves.action[index]
        stack[0].alpha, stack[0].beta = -math.inf, math.inf
        while True:
            frame, value, has_value = stack[ply], 0.0, True
            if play(frame.position, rng):
                value = draw_score + (frame.position.scores[root_seat] - draw_score) * (
                    1 - DEPTH_PENALTY * ply
                )
            elif ply == len(stack) - 1:
                estimate = heuristic(frame.position.game.state, root_seat)
                value = min(max(estimate, draw_score - margin), draw_score + margin)
            else:
                frame.seat, frame.next, has_value = first_to_act(frame.position), 0, False
                fill_mask(frame.position, frame.seat)

            # Hand the value up, until some position has an action left that could matter.
            while True:
                if has_value:
                    if ply == 0:
                        moves.value[index] = value
                        return
                    ply -= 1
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

            ply += 1
            copy(stack[ply].position, frame.position)
            stack[ply].position.actions[frame.seat] = frame.next
            stack[ply].alpha, stack[ply].beta = frame.alpha, frame.beta
            frame.next += 1

    return RulesKernel(search)
