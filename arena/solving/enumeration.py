"""Enumerating every history of a game, by playing its own rules with scripted chance.

The result is the game's sequence form (von Stengel, 1996). An *information set*, or infoset, is
all the histories that the acting seat cannot tell apart. A *sequence* is an information set with
one of its actions. Each terminal history is known by the last sequence of every seat.

A *script* is a number that encodes the outcomes of all the random draws of one step. The engine
reports its *span*, the product of the sizes of those draws, so its probability is 1 / span.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game
from arena.contracts.spec import Discrete
from arena.engine.environment import CompiledEnvironment
from arena.engine.rng import UNLISTABLE, child_keys
from arena.engine.sampling import random_step
from arena.errors import ArenaError

MAX_HISTORIES = 2_000_000
MAX_BYTES = 1 << 30
EMPTY = 0  # the sequence of a seat that has not acted


class UnsolvableError(ArenaError):
    """The game cannot be enumerated, or a best response in it would not be exact."""


class Tree(NamedTuple):
    """The arrays of a sequence form that kernels read.

    Information sets are sorted so that each comes after the sequence that leads to it.
    """

    seat: Array  # [infosets]: who acts there
    parent: Array  # [infosets]: that seat's sequence before it
    first: Array  # [infosets + 1]: the sequences of infoset i are first[i] to first[i + 1] - 1
    last: Array  # [terminals, seats]: each seat's last sequence
    payoff: Array  # [terminals, seats]: scores, times the probability of the draws on the way


@dataclass(frozen=True, kw_only=True)
class SequenceForm:
    """A game's whole tree, with the positions at which a policy must be asked to fill it in."""

    game: Game
    histories: int  # how many there are, terminal ones included
    tree: Tree
    action: Array  # [sequences]: the last action of each
    depth: Array  # [infosets]: how many times the seat acted before it
    position: Array  # [infosets]: a slot of `positions`
    positions: CompiledEnvironment  # one game for each thing that an acting seat may see
    mover: Array  # [positions]: that seat


class _Histories(NamedTuple):
    """The unfinished histories of one length, each in a slot of an environment."""

    env: CompiledEnvironment
    chance: Array  # [slots]: the probability of the random draws so far
    last: Array  # [slots, seats] uint64: a hash of each seat's last sequence
    path: Array  # [slots] uint64: a hash of the whole history


@lru_cache(maxsize=4)
def sequence_form(game: AnyGame) -> SequenceForm:
    """Return a game's sequence form, or raise `UnsolvableError`."""
    spec = game.spec
    if not isinstance(game, Game):
        raise UnsolvableError(f"'{spec.name}' is not a compiled game, so it cannot be solved.")
    if not isinstance(spec.actions, Discrete):
        raise UnsolvableError(f"'{spec.name}' has no Discrete actions, so it cannot be solved.")
    if spec.hidden_information and not spec.perfect_recall:
        raise UnsolvableError(
            f"'{spec.name}' hides information and does not declare perfect recall, so a seat's "
            "observations do not say all that it knows."
        )
    enumeration = _Enumeration(game)
    enumeration.check_size(_estimate_size(game) / 10)
    level = enumeration.start()
    while level:
        level = enumeration.advance(level)
    return enumeration.finish()


def observation_keys(observations: Array, seats: Array) -> Array:
    """Return a hash of each seat with its observation: [rows] uint64."""
    data = np.ascontiguousarray(observations).reshape(len(seats), -1).view(np.uint8)
    words = np.pad(data, ((0, 0), (0, -data.shape[1] % 8))).view(np.uint64)
    return _hash(seats, *words.T)


class _Enumeration:
    """A breadth-first walk of a game. Until `finish`, everything is known by a 64-bit hash."""

    def __init__(self, game: Game) -> None:
        self._game, self._spec, self._count = game, game.spec, 0
        self._slot_bytes = CompiledEnvironment(game, 1).records.itemsize
        self._infosets: list[tuple[Array, ...]] = []  # key, parent, position
        self._positions: list[tuple[Array, ...]] = []  # key, seat, record
        self._terminals: list[tuple[Array, ...]] = []  # last, payoff

    def check_size(self, histories: float) -> None:
        limit = min(MAX_HISTORIES, MAX_BYTES // self._slot_bytes)
        if histories > limit:
            raise UnsolvableError(f"'{self._spec.name}' has more than {limit:,} histories.")

    def start(self) -> _Histories | None:
        """Return the histories before the first action: one for each outcome of `reset`."""

        def reset(rows: Array, scripts: Array) -> CompiledEnvironment:
            env = CompiledEnvironment(self._game, len(scripts))
            env.reset_scripted(scripts)
            return env

        empty = np.zeros((1, len(self._spec.seats)), np.uint64)
        return self._branch(reset, chance=np.ones(1), last=empty, path=np.zeros(1, np.uint64))

    def advance(self, level: _Histories) -> _Histories | None:
        """Record the infosets of these histories, and return their unfinished children."""
        env = level.env
        self.check_size(self._count + env.masks.sum(2).prod(1, float, where=env.acting).sum())
        slots, last = np.arange(env.slots), level.last
        actions = np.zeros(env.acting.shape, np.int64)
        for seat in range(len(self._spec.seats)):
            infosets = self._record_infosets(level, seat)
            only_zero = np.arange(self._spec.actions.count) == 0
            choices = np.where(env.acting[slots, seat, None], env.masks[slots, seat], only_zero)
            rows, chosen = np.nonzero(choices)
            slots, actions, last = slots[rows], actions[rows], last[rows]
            actions[:, seat] = chosen
            acted = env.acting[slots, seat]
            last[acted, seat] = child_keys(infosets[slots[acted]], chosen[acted])
        play = partial(_play_scripted, env, slots, actions)
        path = _hash(level.path[slots], *actions.T)
        return self._branch(play, chance=level.chance[slots], last=last, path=path)

    def _record_infosets(self, level: _Histories, seat: int) -> Array:
        """Record the seat's infosets, and return their hashes: [slots], 0 where it does not act."""
        env, keys = level.env, np.zeros(level.env.slots, np.uint64)
        slots = np.flatnonzero(env.acting[:, seat])
        if not len(slots):
            return keys
        seats, parents = np.full(len(slots), seat), level.last[slots, seat]
        if self._spec.hidden_information:
            positions = _hash(
                observation_keys(env.observations[slots, seat], seats), *env.masks[slots, seat].T
            )
            keys[slots] = _hash(positions, parents)
        else:
            positions = _hash(seats, env.steps[slots], *env.records["game"]["words"][slots].T)
            keys[slots] = _hash(seats, level.path[slots])
        new = np.unique(keys[slots], return_index=True)[1]
        self._infosets.append((keys[slots[new]], parents[new], positions[new]))
        new = np.unique(positions, return_index=True)[1]
        self._positions.append((positions[new], seats[new], _take(env.records, slots[new])))
        return keys

    def _branch(
        self,
        play: Callable[[Array, Array], CompiledEnvironment],
        *,
        chance: Array,
        last: Array,
        path: Array,
    ) -> _Histories | None:
        """Play each row under every script. Record the terminal results, and return the others."""
        parts = []
        for rows, scripts, records in self._each_script(play, len(chance)):
            probs, over = chance[rows] / records["rng"]["span"], records["flags"]["over"] != 0
            self._terminals.append(
                (last[rows[over]], probs[over, None] * records["outcomes"][over])
            )
            unfinished = np.flatnonzero(~over)
            paths = _hash(path[rows[unfinished]], scripts[unfinished])
            parts.append(
                (_take(records, unfinished), probs[unfinished], last[rows[unfinished]], paths)
            )
        records, chance, last, path = _concatenate(parts)
        if not len(records):
            return None
        env = CompiledEnvironment.holding(self._game, records)
        return _Histories(env=env, chance=chance, last=last, path=path)

    def _each_script(
        self, play: Callable[[Array, Array], CompiledEnvironment], count: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield rows, scripts and the records that they lead to.

        Scripts 0, 1, 2 and so on are tried for each row, until their probabilities add up to 1.
        """
        pending, found, start = np.arange(count), np.zeros(count), 0
        while len(pending):
            block = np.arange(start, 2 * start + 1)
            self.check_size(max(self._count, len(pending) * len(block)))
            rows, scripts = np.repeat(pending, len(block)), np.tile(block, len(pending))
            records = play(rows, scripts).records
            spans = records["rng"]["span"]
            if (spans == UNLISTABLE).any():
                raise UnsolvableError(
                    f"The chance of '{self._spec.name}' cannot be listed: it calls `uniform`, "
                    "or draws too much in one step."
                )
            distinct = np.flatnonzero(scripts < spans)  # a larger script repeats a smaller one
            found += np.bincount(rows[distinct], 1 / spans[distinct], count)
            self._count += len(distinct)
            yield rows[distinct], scripts[distinct], _take(records, distinct)
            pending, start = pending[found[pending] < 1 - 1e-9], 2 * start + 1

    def finish(self) -> SequenceForm:
        """Turn the hashes into indices, and return the sequence form."""
        position_hashes, mover, records = _first_of_each(*_concatenate(self._positions))
        positions = CompiledEnvironment.holding(self._game, records)
        keys, parents, seen = _first_of_each(*_concatenate(self._infosets))
        position = _index_in(position_hashes, seen)
        owners, action = np.nonzero(positions.masks[position, mover[position]])
        sequences = np.concatenate([np.zeros(1, np.uint64), child_keys(keys[owners], action)])
        parent = _index_in(sequences, parents)
        if self._spec.hidden_information and len(position) != len(position_hashes):
            raise UnsolvableError(
                f"'{self._spec.name}' declares perfect recall, but a seat can reach the same "
                "observation by different earlier observations or actions."
            )
        depth, before = np.zeros(len(parent), np.int64), parent.copy()
        while (deeper := before != EMPTY).any():
            depth += deeper
            before[deeper] = parent[owners[before[deeper] - 1]]

        # Terminals with the same last sequences are merged, by adding their payoffs.
        last, payoff = _concatenate(self._terminals)
        _, kept, group = np.unique(_hash(*last.T), return_index=True, return_inverse=True)
        tree = Tree(
            seat=mover[position],
            parent=parent,
            first=1 + np.searchsorted(owners, np.arange(len(keys) + 1)),
            last=_index_in(sequences, last[kept]),
            payoff=np.stack([np.bincount(group, column) for column in payoff.T], axis=1),
        )
        return SequenceForm(
            game=self._game,
            histories=self._count,
            tree=tree,
            action=np.r_[0, action],
            depth=depth,
            position=position,
            positions=positions,
            mover=mover,
        )


def _play_scripted(
    env: CompiledEnvironment, slots: Array, actions: Array, rows: Array, scripts: Array
) -> CompiledEnvironment:
    copies = env.fork(slots[rows], scripts)
    copies.records["rng"]["span"] = 1
    copies.step(actions[rows])
    return copies


def _estimate_size(game: Game) -> float:
    """Estimate the number of terminals, ignoring chance, from random games (Knuth, 1975).

    Each game gives the product of the numbers of legal actions along it.
    """
    env = CompiledEnvironment(game, 64)
    env.reset(0, numbers=np.arange(env.slots))
    sizes = np.ones(env.slots)
    while env.acting.any() and sizes.mean() < 1e12:
        sizes *= env.masks.sum(2).prod(1, float, where=env.acting)
        env.step(random_step(env))
    return float(sizes.mean())


def _hash(*columns: Array) -> Array:
    keys: Array = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = child_keys(keys, column.astype(np.uint64))
    return keys


def _take(records: Array, rows: Array) -> Array:
    """Return `records[rows]`, copied as blocks of bytes. NumPy would go field by field."""
    taken: Array = records.view((np.void, records.itemsize))[rows].view(records.dtype)
    return taken


def _concatenate(parts: Sequence[tuple[Array, ...]]) -> list[Array]:
    """Concatenate each column of the parts, as blocks of bytes."""

    def join(column: tuple[Array, ...]) -> Array:
        dtype = column[0].dtype
        return np.concatenate([part.view((np.void, dtype.itemsize)) for part in column]).view(dtype)

    return [join(column) for column in zip(*parts, strict=True)]


def _first_of_each(keys: Array, *columns: Array) -> list[Array]:
    """Return the keys and columns with only the first row of each key, in their order."""
    rows = np.sort(np.unique(keys, return_index=True)[1])
    return [_take(column, rows) for column in (keys, *columns)]


def _index_in(keys: Array, wanted: Array) -> Array:
    """Return the index in `keys` of each wanted key."""
    order = np.argsort(keys)
    indices: Array = order[np.searchsorted(keys, wanted, sorter=order)]
    return indices
