"""Minimax with alpha-beta pruning. The searcher's team maximises its score; all others minimise."""

import math
from functools import lru_cache

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game, State, compiled, rule
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import CACHE_LINE, on_words
from arena.engine.rng import STREAM
from arena.engine.sampling import sample
from arena.errors import ArenaError
from arena.search.positions import moves_of, position_dtype, slots_of
from arena.search.tree import is_provable

MAX_DEPTH = 64
# Endings shrink by this share a step, so that a quick win beats a slow one.
HASTE = 1e-9
# Guesses stay this share of the way from even to the best score, so that none rivals a win.
CAUTION = 0.99


class AlphaBeta(Policy):
    """Looks `depth` steps ahead, and chooses at random among its best actions.

    Unfinished games are worth the game's `heuristic`, or else an even score. It does not average
    over chance: it guesses each draw once.
    """

    searches = True

    def __init__(self, game: AnyGame, depth: int) -> None:
        game = compiled(game, "Minimax")
        if not is_provable(game):
            unseen = "hidden information" if game.spec.hidden_information else "simultaneous moves"
            raise ArenaError(
                f"Minimax would cheat at '{game.spec.name}', which has {unseen}. Use mcts."
            )
        if not 1 <= depth <= MAX_DEPTH:
            raise ArenaError(f"Minimax looks 1 to {MAX_DEPTH} steps ahead, not {depth}.")
        self._kernel, self._depth = _kernel(game), depth
        numbers = dict.fromkeys(("next", "seat"), np.int64) | dict.fromkeys(("low", "high"), float)
        self._frame = on_words(
            {"position": position_dtype(game), "rng": STREAM, **numbers}, CACHE_LINE
        )

    def act(self, request: Request) -> Decision:
        # Each action is searched on its own: ties are then exact, and one game fills every core.
        rows, actions = np.nonzero(request.mask)
        stacks, found = np.zeros((len(rows), self._depth), self._frame), np.zeros(len(rows))
        self._kernel(len(rows), stacks, slots_of(request), request.seat, rows, actions, found)
        worth = np.full(request.mask.shape, -np.inf)
        worth[rows, actions] = found
        value = worth.max(axis=1)
        drawn = sample(np.zeros(worth.shape), worth == value[:, None], request.key)
        return Decision(
            action=drawn.action, probabilities=drawn.probabilities, value=value.astype(np.float32)
        )


@lru_cache(maxsize=32)
def _kernel(game: Game) -> Kernel:
    copy, mover, list_legal, play = moves_of(game)
    team_of, action_count = game.spec.team_of_seat, game.spec.actions.count
    even = sum(game.spec.score_range) / 2
    margin = CAUTION * (game.spec.score_range[1] - even)

    @rule
    def no_idea(state: State, seat: int) -> float:
        return even

    heuristic = game.heuristic or no_idea

    def search(
        index: int,
        stacks: Array,  # [moves, depth]: frame k holds the position after k + 1 steps
        slots: Array,  # [rows]
        searchers: Array,  # [rows]
        rows: Array,  # [moves], like the next two
        actions: Array,
        found: Array,  # out
    ) -> None:
        stack, slot, searcher = stacks[index], slots[rows[index]], searchers[rows[index]]
        rng, level = stack[0].rng, 0
        rng.key, rng.count = slot.rng.key, slot.rng.count
        copy(stack[0].position, slot)
        stack[0].position.actions[searcher] = actions[index]
        stack[0].low, stack[0].high = -math.inf, math.inf
        while True:
            frame, value, valued = stack[level], 0.0, True
            if play(frame.position, rng):
                value = even + (frame.position.scores[searcher] - even) * (1 - HASTE * level)
            elif level == len(stack) - 1:
                guess = heuristic(frame.position.game.state, searcher)
                value = min(max(guess, even - margin), even + margin)
            else:
                frame.seat, frame.next, valued = mover(frame.position), 0, False
                list_legal(frame.position, frame.seat)

            # Hand the value up, until some position has an action left that could matter.
            while True:
                if valued:
                    if level == 0:
                        found[index] = value
                        return
                    level -= 1
                frame = stack[level]
                friendly = team_of[frame.seat] == team_of[searcher]
                if valued and friendly:
                    frame.low = max(frame.low, value)
                elif valued:
                    frame.high = min(frame.high, value)
                while frame.next < action_count and not frame.position.mask[frame.next]:
                    frame.next += 1
                if frame.next < action_count and frame.low < frame.high:
                    break
                value, valued = frame.low if friendly else frame.high, True

            level += 1
            copy(stack[level].position, frame.position)
            stack[level].position.actions[frame.seat] = frame.next
            stack[level].low, stack[level].high = frame.low, frame.high
            frame.next += 1

    return RulesKernel(search)
