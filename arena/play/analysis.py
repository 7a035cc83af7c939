"""What a player makes of given positions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.contracts.policy import Decision, Policy
from arena.contracts.spec import Discrete
from arena.engine.environment import make_env
from arena.errors import ArenaError
from arena.formats.reports import Report
from arena.play.match import batch_size_for
from arena.play.scheduler import ask

Lines = Mapping[int, Sequence[int | tuple[int, ...]]]  # a tuple has an action for each seat


class LineError(ArenaError):
    """A line that leads to no position. The message starts with its number."""


@dataclass(frozen=True, kw_only=True)
class Analysis(Report):
    """A player's view of one position, for the first seat that acts in it."""

    line: int
    seat: int
    action: int
    probabilities: list[float]  # for each action
    value: float | None  # the score that the seat expects, if the player says


def analyse(game: AnyGame, policy: Policy, lines: Lines, seed: int) -> list[Analysis]:
    """Each numbered line holds the actions from the start, for each acting seat in turn."""
    if not isinstance(game.spec.actions, Discrete):
        raise ArenaError(
            f"Only discrete actions can be analysed, and '{game.spec.name}' has others."
        )
    numbers, size = list(lines), batch_size_for(game)
    batches = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    found: dict[int, Analysis] = {}
    for asked in (None, policy):  # a faulty line is named before any search begins
        for batch in batches:
            found |= _follow(game, asked, {number: lines[number] for number in batch}, seed)
    return [found[number] for number in numbers]


def _follow(game: AnyGame, policy: Policy | None, lines: Lines, seed: int) -> dict[int, Analysis]:
    env, numbers = make_env(game, len(lines)), np.array(list(lines))
    env.reset(seed, numbers=np.zeros(env.slots, int))  # every line meets the same chance
    lengths = np.array([len(line) for line in lines.values()])
    words = [word for line in lines.values() for word in line] + [0]
    seat_count = len(game.spec.seats)
    moves = np.array([w if isinstance(w, tuple) else (w,) * seat_count for w in words])
    starts, played = np.cumsum(lengths) - lengths, np.zeros(env.slots, int)
    memory = np.zeros((*env.acting.shape, policy.memory_size if policy else 0), np.float32)
    fresh, pending = np.ones(env.acting.shape, bool), np.ones(env.slots, bool)
    found: dict[int, Analysis] = {}
    faults: dict[int, str] = {}
    while pending.any():
        for slot in np.flatnonzero(pending & ~env.acting.any(axis=1)):
            faults[numbers[slot]] = f"the game is over after {played[slot]} actions."
            pending[slot] = False
        arrived = pending & (played == lengths)
        first = env.acting & (env.acting.cumsum(axis=1) == 1) & arrived[:, None]
        # A player with a memory must see the whole line.
        slots, seats = np.nonzero(env.acting & pending[:, None] if memory.size else first)
        if policy and len(slots):
            decision = ask(policy, env, slots, seats, memory[slots, seats], fresh[slots, seats])
            if decision.memory is not None:
                memory[slots, seats] = decision.memory
            fresh[slots, seats] = False
            for row in np.flatnonzero(first[slots, seats]).tolist():
                number = int(numbers[slots[row]])
                found[number] = _row(game, decision, row, number, int(seats[row]))
        pending &= ~arrived

        actions = env.masks.argmax(axis=2)  # for the games that no longer matter
        slots, seats = np.nonzero(env.acting & pending[:, None])
        places = played[slots] + env.acting.cumsum(axis=1)[slots, seats] - 1
        wanted = moves[np.minimum(starts[slots] + places, len(moves) - 1), seats]
        allowed = _is_legal(env, slots, seats, wanted) & (places < lengths[slots])
        for row in np.flatnonzero(~allowed)[::-1]:
            slot, legal = slots[row], np.flatnonzero(env.masks[slots[row], seats[row]]).tolist()
            faults[numbers[slot]] = (
                f"action {places[row] + 1} is {wanted[row]}, but only {legal} are legal there."
                if places[row] < lengths[slot]
                else f"seat {seats[row]} acts at the same time, so its action is needed too."
            )
            pending[slot] = False
        actions[slots[allowed], seats[allowed]] = wanted[allowed]
        played += env.acting.sum(axis=1)
        env.step(actions)
    if faults:
        raise LineError(f"line {min(faults)}: {faults[min(faults)]}")
    return found


def _is_legal(env: Environment, slots: Array, seats: Array, actions: Array) -> Array:
    known = (actions >= 0) & (actions < env.spec.actions.count)
    legal: Array = known & env.masks[slots, seats, np.where(known, actions, 0)]
    return legal


def _row(game: AnyGame, decision: Decision, row: int, line: int, seat: int) -> Analysis:
    action = int(decision.action[row])
    certain = np.arange(game.spec.actions.count) == action
    probabilities = certain if decision.probabilities is None else decision.probabilities[row]
    return Analysis(
        line=line,
        seat=seat,
        action=action,
        probabilities=probabilities.astype(float).tolist(),
        value=None if decision.value is None else float(decision.value[row]),
    )
