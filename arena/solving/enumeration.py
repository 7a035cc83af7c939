"""Every way that a game can go, found by playing its own rules with scripted chance.

The result is the game's sequence form. A *decision* is a seat's information set, and a *sequence*
is a decision with one of its actions. Each ending is known by the last sequence of every seat.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import AnyGame, Game
from arena.engine.environment import CompiledEnvironment
from arena.engine.rng import UNLISTABLE, child_keys
from arena.engine.sampling import random_actions
from arena.errors import ArenaError

MAX_HISTORIES = 2_000_000
MAX_BYTES = 1 << 30
EMPTY = 0  # the sequence of a seat that has not acted


class UnsolvableError(ArenaError):
    """The game cannot be walked in full, or a best response in it would not be exact."""


@dataclass(frozen=True, kw_only=True)
class SequenceForm:
    """Decisions are sorted so that each comes after the sequence that leads to it."""

    game: Game
    histories: int

    seat: Array  # [decisions]
    parent: Array  # [decisions]: the seat's sequence before it
    depth: Array  # [decisions]: how many decisions the seat made before it
    first: Array  # [decisions + 1]: its sequences are first[d] to first[d + 1] - 1
    view: Array  # [decisions]: a slot of `views`
    views: CompiledEnvironment  # one game for each thing that a seat may see
    viewer: Array  # [views]: that seat
    action: Array  # [sequences]

    last: Array  # [endings, seats]: sequences
    payoff: Array  # [endings, seats]: scores, times the chance of the draws on the way


class _Histories(NamedTuple):
    """Some histories, each in the slot of an environment."""

    env: CompiledEnvironment
    chance: Array  # [slots]
    last: Array  # [slots, seats] uint64: a hash of each seat's last sequence
    path: Array  # [slots] uint64: a hash of the whole history


@lru_cache(maxsize=4)
def sequence_form(game: AnyGame) -> SequenceForm:
    """Walk the whole game, breadth first."""
    spec = game.spec
    if not isinstance(game, Game):
        raise UnsolvableError(f"'{spec.name}' is not a compiled game, so it cannot be walked.")
    if spec.hidden_information and not spec.perfect_recall:
        raise UnsolvableError(
            f"'{spec.name}' hides information and does not declare perfect recall, so a seat's "
            "observations do not say all that it knows."
        )
    walk = _Walk(game)
    walk.refuse_beyond(_estimate_size(game) / 10)
    level = walk.deal()
    while level:
        level = walk.advance(level)
    return walk.finish()


def view_keys(observations: Array, seats: Array) -> Array:
    """[rows] uint64: a hash of each seat with its observation."""
    data = np.ascontiguousarray(observations).reshape(len(seats), -1).view(np.uint8)
    words = np.pad(data, ((0, 0), (0, -data.shape[1] % 8))).view(np.uint64)
    return _mix(seats, *words.T)


class _Walk:
    def __init__(self, game: Game) -> None:
        self._game, self._spec, self._count = game, game.spec, 0
        self._slot_bytes = CompiledEnvironment(game, 1).records.itemsize
        self._decisions: list[tuple[Array, ...]] = []  # key, parent, view
        self._views: list[tuple[Array, ...]] = []  # key, seat, record
        self._endings: list[tuple[Array, ...]] = []  # last, payoff

    def refuse_beyond(self, histories: float) -> None:
        limit = min(MAX_HISTORIES, MAX_BYTES // self._slot_bytes)
        if histories > limit:
            raise UnsolvableError(f"'{self._spec.name}' has more than {limit:,} histories.")

    def deal(self) -> _Histories | None:
        """The histories at the start."""

        def start(rows: Array, scripts: Array) -> CompiledEnvironment:
            env = CompiledEnvironment(self._game, len(scripts))
            env.reset_scripted(scripts)
            return env

        nobody = np.zeros((1, len(self._spec.seats)), np.uint64)
        return self._branch(start, np.ones(1), nobody, np.zeros(1, np.uint64))

    def advance(self, level: _Histories) -> _Histories | None:
        """Note the decisions in these histories, and give those one step on that have not ended."""
        env = level.env
        self.refuse_beyond(self._count + env.masks.sum(2).prod(1, float, where=env.acting).sum())
        slots, last = np.arange(env.slots), level.last
        actions = np.zeros(env.acting.shape, np.int64)
        for seat in range(len(self._spec.seats)):
            decisions = self._note_decisions(level, seat)
            only_zero = np.arange(self._spec.actions.count) == 0
            choices = np.where(env.acting[slots, seat, None], env.masks[slots, seat], only_zero)
            rows, chosen = np.nonzero(choices)
            slots, actions, last = slots[rows], actions[rows], last[rows]
            actions[:, seat] = chosen
            acted = env.acting[slots, seat]
            last[acted, seat] = child_keys(decisions[slots[acted]], chosen[acted])
        play = partial(_play_scripted, env, slots, actions)
        return self._branch(play, level.chance[slots], last, _mix(level.path[slots], *actions.T))

    def _note_decisions(self, level: _Histories, seat: int) -> Array:
        """[slots]: a hash of the seat's decision, where it acts."""
        env, keys = level.env, np.zeros(level.env.slots, np.uint64)
        slots = np.flatnonzero(env.acting[:, seat])
        if not len(slots):
            return keys
        seats, parents = np.full(len(slots), seat), level.last[slots, seat]
        if self._spec.hidden_information:
            views = _mix(view_keys(env.observations[slots, seat], seats), *env.masks[slots, seat].T)
            keys[slots] = _mix(views, parents)
        else:
            views = _mix(seats, env.steps[slots], *env.records["game"]["words"][slots].T)
            keys[slots] = _mix(seats, level.path[slots])
        new = np.unique(keys[slots], return_index=True)[1]
        self._decisions.append((keys[slots[new]], parents[new], views[new]))
        new = np.unique(views, return_index=True)[1]
        self._views.append((views[new], seats[new], _take(env.records, slots[new])))
        return keys

    def _branch(
        self,
        play: Callable[[Array, Array], CompiledEnvironment],
        chance: Array,
        last: Array,
        path: Array,
    ) -> _Histories | None:
        """Play each row under every script of its draws; keep the endings, and return the rest."""
        parts = []
        for rows, scripts, records in self._each_script(play, len(chance)):
            odds, over = chance[rows] / records["rng"]["span"], records["flags"]["over"] != 0
            self._endings.append((last[rows[over]], odds[over, None] * records["outcomes"][over]))
            going = np.flatnonzero(~over)
            paths = _mix(path[rows[going]], scripts[going])
            parts.append((_take(records, going), odds[going], last[rows[going]], paths))
        records, *others = _join(parts)
        if not len(records):
            return None
        return _Histories(CompiledEnvironment.holding(self._game, records), *others)

    def _each_script(
        self, play: Callable[[Array, Array], CompiledEnvironment], count: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Try scripts 0, 1, 2 and so on for each row, until their chances add up to 1."""
        pending, found, start = np.arange(count), np.zeros(count), 0
        while len(pending):
            block = np.arange(start, 2 * start + 1)
            self.refuse_beyond(max(self._count, len(pending) * len(block)))
            rows, scripts = np.repeat(pending, len(block)), np.tile(block, len(pending))
            records = play(rows, scripts).records
            spans = records["rng"]["span"]
            if (spans == UNLISTABLE).any():
                raise UnsolvableError(
                    f"The chance of '{self._spec.name}' cannot be listed: it calls `uniform`, "
                    "or draws too much in one step."
                )
            whole = np.flatnonzero(scripts < spans)  # a longer script only repeats a shorter one
            found += np.bincount(rows[whole], 1 / spans[whole], count)
            self._count += len(whole)
            yield rows[whole], scripts[whole], _take(records, whole)
            pending, start = pending[found[pending] < 1 - 1e-9], 2 * start + 1

    def finish(self) -> SequenceForm:
        """Turn the hashes into indices."""
        view_hashes, viewer, records = _first_of_each(*_join(self._views))
        views = CompiledEnvironment.holding(self._game, records)
        keys, parents, seen = _first_of_each(*_join(self._decisions))
        view = _index_in(view_hashes, seen)
        owners, action = np.nonzero(views.masks[view, viewer[view]])
        sequences = np.concatenate([np.zeros(1, np.uint64), child_keys(keys[owners], action)])
        parent = _index_in(sequences, parents)
        if self._spec.hidden_information and len(view) != len(view_hashes):
            raise UnsolvableError(
                f"'{self._spec.name}' declares perfect recall, but a seat can reach the same "
                "observation by different earlier observations or actions."
            )
        depth, before = np.zeros(len(parent), np.int64), parent.copy()
        while (deeper := before != EMPTY).any():
            depth += deeper
            before[deeper] = parent[owners[before[deeper] - 1]]

        last, payoff = _join(self._endings)
        _, kept, group = np.unique(_mix(*last.T), return_index=True, return_inverse=True)
        return SequenceForm(
            game=self._game,
            histories=self._count,
            seat=viewer[view],
            parent=parent,
            depth=depth,
            first=1 + np.searchsorted(owners, np.arange(len(keys) + 1)),
            view=view,
            views=views,
            viewer=viewer,
            action=np.r_[0, action],
            last=_index_in(sequences, last[kept]),
            payoff=np.stack([np.bincount(group, column) for column in payoff.T], axis=1),
        )


def _play_scripted(
    env: CompiledEnvironment, slots: Array, actions: Array, rows: Array, scripts: Array
) -> CompiledEnvironment:
    copies = env.fork(slots[rows], scripts)
    copies.records["rng"]["span"] = 1
    copies.step(actions[rows])
    return copies


def _estimate_size(game: Game) -> float:
    """The endings that the seats' choices alone lead to, by Knuth's random probes."""
    env = CompiledEnvironment(game, 64)
    env.reset(0, numbers=np.arange(env.slots))
    sizes, actions = np.ones(env.slots), np.zeros(env.acting.shape, np.int64)
    while env.acting.any() and sizes.mean() < 1e12:
        actions[env.acting] = random_actions(env)
        sizes *= env.masks.sum(2).prod(1, float, where=env.acting)
        env.step(actions)
    return float(sizes.mean())


def _mix(*columns: Array) -> Array:
    keys: Array = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = child_keys(keys, column.astype(np.uint64))
    return keys


def _take(records: Array, rows: Array) -> Array:
    """As whole blocks of bytes: NumPy would copy a record field by field."""
    taken: Array = records.view((np.void, records.itemsize))[rows].view(records.dtype)
    return taken


def _join(parts: Sequence[tuple[Array, ...]]) -> list[Array]:
    def join(column: tuple[Array, ...]) -> Array:
        dtype = column[0].dtype
        return np.concatenate([part.view((np.void, dtype.itemsize)) for part in column]).view(dtype)

    return [join(column) for column in zip(*parts, strict=True)]


def _first_of_each(keys: Array, *columns: Array) -> list[Array]:
    """The first row for each key, in their order."""
    rows = np.sort(np.unique(keys, return_index=True)[1])
    return [_take(column, rows) for column in (keys, *columns)]


def _index_in(keys: Array, wanted: Array) -> Array:
    order = np.argsort(keys)
    places: Array = order[np.searchsorted(keys, wanted, sorter=order)]
    return places
