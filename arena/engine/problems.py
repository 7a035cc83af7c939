"""Finds all that keeps a game from compiling, so that its author can mend it in one round.

Numba stops at its first error. So each faulty statement is left out in turn, and it tries again.
"""

from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, State, rule
from arena.engine.diagnosis import Problem, diagnose, report_of
from arena.engine.game_kernels import always_alive, nothing_hidden, writes_nothing
from arena.engine.layout import slot_dtype
from arena.engine.linker import Linked, Linking
from arena.errors import CompileError

MAX_TRIES = 40


@rule
def no_heuristic(state: State, seat: int) -> float:
    return 0.0


def with_all_problems(game: Game, first: CompileError) -> CompileError:
    """Return an error that lists all the problems of a game's rules, given the first."""
    from arena.engine import compat  # Numba is slow to import

    caller = _caller_of(game)
    arguments = (
        np.zeros(1, slot_dtype(game)),
        np.zeros(len(game.spec.seats), game.spec.actions.dtype),
    )
    problems, left_out = list[Problem](), set[tuple[str, int]]()
    for _ in range(MAX_TRIES):
        linked = Linked(caller, linking := Linking(left_out))
        found = [each for each in linking.problems if each not in problems]
        if not (linking.unresolved - left_out):
            report = compat.report_of_compiling(linked.compile(compat.jit_checked), arguments)
            if not report or (problem := diagnose(report)).place in left_out or not problem.line:
                problems += found
                break
            found += [problem] * (problem.place not in linking.doubtful)
            left_out.add(problem.place)
        problems += found
        left_out |= linking.unresolved
    return CompileError(report_of(problems)) if problems else first


def _caller_of(game: Game) -> Any:
    """Return a rule that calls each of the game's rules, as the engine does."""
    reset, step, acts, legal = game.reset, game.step, game.acts, game.legal
    observe, outcome, alive = game.observe, game.outcome, game.alive or always_alive
    resample, heuristic = game.resample or nothing_hidden, game.heuristic or no_heuristic
    terms, auxiliary = game.terms or writes_nothing, game.auxiliary or writes_nothing
    global_state = game.global_state or writes_nothing

    @rule
    def call_each(slots: Array, actions: Array) -> None:
        slot, state, seat = slots[0], slots[0].game.state, len(actions) - 1
        reset(state, slot.rng)
        acts(state, seat)
        legal(state, seat, slot.masks[seat])
        observe(state, seat, slot.observations[seat].value)
        step(state, actions, slot.rewards, slot.rng)
        outcome(state, slot.outcomes)
        alive(state, seat)
        resample(state, seat, slot.rng)
        heuristic(state, seat)
        terms(state, seat, slot.totals)
        auxiliary(state, seat, slot.totals)
        global_state(state, seat, slot.totals)

    return call_each
