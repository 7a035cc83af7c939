"""Playing a class's games: one object at a time, for searches, and a shard of a batch."""

import pprint
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from arena import ArenaError, Array
from arena_classes.chance import Chance
from arena_classes.freezing import Freezer
from arena_classes.moves import MoveTable, Parts
from arena_classes.observations import GivenObserver, Observer
from arena_classes.protocol import Scoring
from arena_classes.survey import Survey
from arena_hosting.mirror import Copies
from arena_hosting.shards import BatchArrays, Shard


class ClassRules(Copies):
    """A class's rules, in terms of seats, actions and numbers.

    Attributes:
        labels: What the class calls each seat.
        pays_early: Whether each change of `scores` is paid at once, and not only at the end.
    """

    observer: Observer | GivenObserver

    def __init__(
        self,
        new: Callable[[], Any],
        survey: Survey,
        table: MoveTable | Parts,
        labels: Sequence[Any],
        scoring: Scoring,
        chance: Chance,
        freezer: Freezer,
    ) -> None:
        self._new, self._freezer = new, freezer
        self.protocol, self.table, self.scoring, self.chance = (
            survey.protocol,
            table,
            scoring,
            chance,
        )
        self.labels, self.pays_early, self._portable = labels, False, survey.portable
        self._seat_of, self._unpaid = (
            {label: s for s, label in enumerate(labels)},
            [0.0] * len(labels),
        )
        everything: Any = range(len(table.names))
        if isinstance(table, MoveTable):
            everything = table.number(survey.declared)
        self._always = dict.fromkeys(range(len(labels)), everything)

    def start(self) -> Any:
        return self._new()

    def freeze(self, game: Any) -> bytes:
        return self._freezer.freeze(game)

    def thaw(self, frozen: bytes) -> Any:
        return self._freezer.thaw(frozen)

    def running(self) -> AbstractContextManager[None]:
        return self.chance.installed()

    def seed(self, key: int) -> None:
        self.chance.resume(key)

    def drew(self) -> bool:
        return self.chance.drew()

    def choices(self, game: Any) -> dict[int, Any]:
        protocol, table = self.protocol, self.table
        if protocol.is_over(game):
            return {}
        if not (protocol.lists_moves and isinstance(table, MoveTable)):
            return self._always
        if protocol.simultaneous:
            every = {seat: table.number(game.legal_moves(seat)) for seat in self._always}
            found = {seat: moves for seat, moves in every.items() if moves}
        elif (seat := self._seat_of.get(label := protocol.current(game))) is None:
            raise ArenaError(f"`current` is {label!r:.80}, but the seats are {list(self.labels)}.")
        else:
            found = {seat: moves} if (moves := table.number(protocol.legal_moves(game))) else {}
        if not found:
            raise ArenaError("`legal_moves` gave no move, though the game is not over.")
        return found

    def play(self, game: Any, choices: dict[int, Any], actions: Sequence[Any]) -> None:
        self.apply(game, choices if self._portable else self.choices(game), actions)

    def apply(self, game: Any, choices: dict[int, Any], actions: Sequence[Any]) -> None:
        """Play `actions` [seats], given the `choices` of this very object."""
        if not self.protocol.simultaneous:
            for seat, moves in choices.items():
                game.play(moves[actions[seat]])
        elif isinstance(self.table, Parts):
            game.update(list(map(self.table.decode, actions)))
        else:
            game.update([choices[s][a] if s in choices else None for s, a in enumerate(actions)])

    def returns(self, game: Any, over: bool) -> Sequence[float]:
        return self.scoring(game) if over or self.pays_early else self._unpaid

    def seen_by(self, game: Any, seat: int) -> Any:
        """Return what the class shows a seat."""
        source = self.protocol.source
        return game if source == "fields" else getattr(game, source)(self.labels[seat])

    def observe(self, game: Any, seat: int) -> Array:
        seen = np.zeros(self.observer.size, np.float32)
        self.observer.write(self.seen_by(game, seat), seat, seen.data)
        return seen

    def resample(self, game: Any, seat: int) -> Any:
        game.resample(self.labels[seat])
        return game


class _Slot:
    """One slot's game, and flat views of its rows, which Python writes to faster than to arrays."""

    __slots__ = ("acting", "choices", "count", "game", "key", "masks", "paid", "seen")

    def __init__(self, arrays: BatchArrays, slot: int) -> None:
        rows = arrays.observations[slot]
        floats = rows.view(np.float32).reshape(len(rows), -1)
        self.seen, self.masks = (
            [row.data for row in floats],
            [row.data for row in arrays.masks[slot]],
        )
        self.acting = arrays.acting[slot].data
        self.game: Any = None
        self.key = self.count = 0
        self.choices: dict[int, Any] = {}
        self.paid: Sequence[float] = ()


class ClassShard(Shard):
    """Steps an object for each of its slots."""

    def __init__(
        self, rules: ClassRules, arrays: BatchArrays, slots: range, *, hidden: bool
    ) -> None:
        super().__init__(rules.protocol.name, arrays, slots)
        self._rules, self._hidden = rules, hidden
        self._games = {slot: _Slot(arrays, slot) for slot in slots}
        self._blank = np.zeros(rules.observer.size, np.float32).data

    def run(self, command: str, **arguments: Any) -> None:
        with self._rules.running():
            super().run(command, **arguments)

    def frame(self, slot: int, seat: int | None) -> Any:
        game, rules = self._games[slot].game, self._rules
        over = not self._arrays.acting[slot].any()
        with rules.running():
            if seat is not None and self._hidden and not over:  # `str` may give the secrets away
                label = rules.labels[seat]
                return _as_text(game.view(label)) if hasattr(game, "view") else None
            own = any("__str__" in vars(kind) for kind in type(game).__mro__[:-1])
            own |= not hasattr(game, "__dict__")
            return str(game) if own else _as_text(vars(game))

    def state(self, slot: int) -> Any:
        return self._rules.thaw(self._frozen(slot))

    def _frozen(self, slot: int) -> bytes:
        return self._rules.freeze(self._games[slot].game)

    def _begin(self, slots: Array) -> None:
        arrays, rules = self._arrays, self._rules
        arrays.masks[slots] = False
        for slot, key in zip(slots.tolist(), arrays.keys[slots].tolist(), strict=True):
            own = self._games[slot]
            rules.chance.resume(key)
            own.key, own.game = key, rules.start()
            own.paid, own.choices = rules.returns(own.game, False), rules.choices(own.game)
            self._ask(own)

    def _play(self, slots: Array, step_limit: int) -> None:
        arrays, rules, games = self._arrays, self._rules, self._games
        resume, apply, choices, ask = rules.chance.resume, rules.apply, rules.choices, self._ask
        arrays.masks[slots] = False
        given = slots.tolist(), arrays.steps[slots].tolist(), arrays.actions[slots].tolist()
        for slot, step, actions in zip(*given, strict=True):
            own = games[slot]
            resume(own.key, own.count, step)
            apply(own.game, own.choices, actions)
            own.choices = choices(own.game)
            if rules.pays_early or not own.choices:
                self._pay(slot, own)
            if own.choices and step < step_limit:
                ask(own)
            else:
                self._finish(slot, own)

    def _ask(self, own: _Slot) -> None:
        """Write who acts, with their observations and masks."""
        rules = self._rules
        for seat, legal in own.choices.items():
            seen, mask, own.acting[seat] = own.seen[seat], own.masks[seat], True
            seen[:] = self._blank
            rules.observer.write(rules.seen_by(own.game, seat), seat, seen)
            for action in legal:
                mask[action] = True
        own.count = rules.chance.count

    def _pay(self, slot: int, own: _Slot) -> None:
        before, own.paid = own.paid, self._rules.returns(own.game, not own.choices)
        if own.paid != before:
            self._arrays.rewards[slot] = [a - b for a, b in zip(own.paid, before, strict=True)]

    def _finish(self, slot: int, own: _Slot) -> None:
        arrays = self._arrays
        arrays.over[slot], arrays.outcomes[slot] = True, own.paid
        (arrays.truncated if own.choices else arrays.terminated)[slot] = True
        if own.choices:
            last = [self._rules.observe(own.game, seat) for seat in range(len(own.seen))]
            arrays.final_observations[slot].view(np.float32).reshape(len(last), -1)[:] = last


def _as_text(value: Any) -> str:
    """Show a view or an object's fields, a line each, with enums by their names."""
    if isinstance(value, str):
        return value
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", {"view": value})
    lines = (
        f"{name}: {pprint.pformat(each, compact=True, width=72)}" for name, each in fields.items()
    )
    return re.sub(r"<\w+\.(\w+): [^>]*>", r"\1", "\n".join(lines))
