"""Asks a player for its move, probabilities and value in given positions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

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
    """A player's view of one position, for the first seat that acts in it.

    Attributes:
        line: The position's line in the file, or its number in the list, from 1.
        seat: The seat that acts.
        action: The action that the player chooses.
        probabilities: Its probability or preference for each action.
        value: The score that the seat expects, or None if the player does not say.
    """

    line: int
    seat: int
    action: int
    probabilities: list[float]
    value: float | None


def analyse(game: AnyGame, policy: Policy, lines: Lines, seed: int) -> list[Analysis]:
    """Analyse the end of each line, which lists the actions of the acting seats in turn."""
    if not isinstance(game.spec.actions, Discrete):
        raise ArenaError(
            f"Only discrete actions can be analysed, and '{game.spec.name}' has others."
        )
    numbers, size = list(lines), batch_size_for(game)
    batches = [
        _Batch.of({number: lines[number] for number in numbers[start : start + size]}, game)
        for start in range(0, len(numbers), size)
    ]
    if policy.searches:  # a faulty line is named before any search begins
        for batch in batches:
            _play_lines(game, None, batch, seed)
    found = {each.line: each for b in batches for each in _play_lines(game, policy, b, seed)}
    return [found[number] for number in numbers]


class _Batch(NamedTuple):
    """Some lines as arrays."""

    numbers: Array  # [lines]
    lengths: Array  # [lines]
    moves: Array  # [words + 1, seats]: the lines one after another

    @classmethod
    def of(cls, lines: Lines, game: AnyGame) -> "_Batch":
        words, seats = [*chain.from_iterable(lines.values()), 0], len(game.spec.seats)
        places = {word: place for place, word in enumerate(set(words))}
        table = np.array([w if isinstance(w, tuple) else (w,) * seats for w in places])
        lengths = np.array(list(map(len, lines.values())))
        return cls(np.array(list(lines)), lengths, table[list(map(places.__getitem__, words))])


def _play_lines(game: AnyGame, policy: Policy | None, batch: _Batch, seed: int) -> list[Analysis]:
    env, (numbers, lengths, moves) = make_env(game, len(batch.numbers)), batch
    env.reset(seed, numbers=np.zeros(env.slots, int))  # every line meets the same chance
    starts, played = np.cumsum(lengths) - lengths, np.zeros(env.slots, int)
    memory = np.zeros((*env.acting.shape, policy.memory_size if policy else 0), np.float32)
    first_turn, pending = np.ones(env.acting.shape, bool), np.ones(env.slots, bool)
    found: list[Analysis] = []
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
            decision = ask(
                policy, env, slots, seats, memory[slots, seats], first_turn[slots, seats]
            )
            if decision.memory is not None:
                memory[slots, seats] = decision.memory
            first_turn[slots, seats] = False
            rows = np.flatnonzero(first[slots, seats])
            found += _analyses(game, decision, rows, numbers[slots[rows]], seats[rows])
        pending &= ~arrived

        actions = env.masks.argmax(axis=2)  # for the games that no longer matter
        slots, seats = np.nonzero(env.acting & pending[:, None])
        offsets = played[slots] + env.acting.cumsum(axis=1)[slots, seats] - 1
        wanted = moves[np.minimum(starts[slots] + offsets, len(moves) - 1), seats]
        allowed = _is_legal(env, slots, seats, wanted) & (offsets < lengths[slots])
        for row in np.flatnonzero(~allowed)[::-1]:
            slot, legal = slots[row], np.flatnonzero(env.masks[slots[row], seats[row]]).tolist()
            faults[numbers[slot]] = (
                f"action {offsets[row] + 1} is {wanted[row]}, but only {legal} are legal there."
                if offsets[row] < lengths[slot]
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


def _analyses(
    game: AnyGame, decision: Decision, rows: Array, lines: Array, seats: Array
) -> list[Analysis]:
    actions, given = np.asarray(decision.action)[rows], decision.probabilities
    certain = np.arange(game.spec.actions.count) == actions[:, None]
    probs = (certain if given is None else given[rows]).astype(float)
    values = np.full(len(rows), None) if decision.value is None else decision.value[rows]
    columns = (each.tolist() for each in (lines, seats, actions, probs, values))
    return [
        Analysis(line=line, seat=seat, action=action, probabilities=own, value=value)
        for line, seat, action, own, value in zip(*columns, strict=True)
    ]
