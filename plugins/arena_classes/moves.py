"""The table of actions: a class's moves by number, as it declares them or as a survey met them."""

import itertools
import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from arena import ActionTable, ArenaError, Continuous, Discrete, MultiDiscrete

MAX_ACTIONS = 1 << 16
SPARE_ACTIONS = 16  # for moves that the survey missed, unless it has surely met all
FEW_MOVES, OFTEN = 64, 4  # it has, if there are few and each was legal in this many games
MAX_GROWTH = 4  # of a family of names, when the gaps in its numbers are filled
LEVELS = 11  # of a range, in an action that also has choices

log = logging.getLogger(__name__)


@cache
def warn_once(message: str) -> None:
    """Log a warning, unless this process has."""
    log.warning("%s", message)


def hashes_by_identity(value: Any) -> bool:
    """Return whether an equal copy of a hashable value would be another key."""
    return value is not None and hash(value) == object.__hash__(value)


def name_of(value: Hashable) -> str:
    """Return a name that depends on the value's contents alone."""
    return ActionTable([value]).names[0]


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names, with the numbers in them by size."""
    return sorted(names, key=lambda name: [*zip(*_split(name), strict=False), (name,)])


def completed(names: Collection[str]) -> list[str]:
    """Add the names that lie between these: after `wall,0,0` and `wall,2,1` come `wall,1,1` too."""
    families: dict[tuple[str, ...], list[list[int]]] = {}
    for words, numbers in map(_split, names):
        families.setdefault(tuple(words), []).append(numbers)
    found = set(names)
    for template, members in families.items():
        ranges = [range(min(column), max(column) + 1) for column in zip(*members, strict=True)]
        if math.prod(each.stop - each.start for each in ranges) <= MAX_GROWTH * len(members):
            for filled in itertools.product(*ranges):
                found.add("".join(f"{w}{n}" for w, n in zip(template, (*filled, ""), strict=True)))
    return in_order(found)


def _split(name: str) -> tuple[list[str], list[int]]:
    """Return the text around a name's whole numbers, and those numbers."""
    parts = re.split(r"(?<![\d.])(-?(?:0|[1-9]\d{0,17}))(?![\d.])", name)
    return parts[::2], list(map(int, parts[1::2]))


class Numbering(dict[Any, int]):
    """Gives each value the place of its name in a list, or raises KeyError. It remembers."""

    def __init__(self, names: Sequence[str]) -> None:
        self._places = {name: place for place, name in enumerate(names)}

    def __missing__(self, value: Any) -> int:
        place = self._places[name_of(value)]
        if len(self) < 4 * len(self._places):  # objects that hash by identity never come again
            self[value] = place
        return place


class MoveTable:
    """Numbers the moves of a game with one choice at each turn.

    Attributes:
        kind: Its `Discrete` actions.
        names: A name for each. The last may be spare, for moves that have no place of their own.
    """

    def __init__(self, owner: str, names: Sequence[str], spare: int, remedy: str) -> None:
        self._owner, self._known, self._remedy = owner, len(names), remedy
        self.names = (*_shortened(names), *(f"other{number + 1}" for number in range(spare)))
        if not 1 <= len(self.names) <= MAX_ACTIONS:
            raise ArenaError(
                f"{owner} has {len(names):,} moves, and Arena takes 1 to {MAX_ACTIONS:,}. "
                "Split a turn into several moves, such as choosing a piece and then its square."
            )
        self.kind, self._numbering = Discrete(len(self.names)), Numbering(names)
        self._by_type: dict[type, Numbering] | None = None
        self._make_numbering, self._warned = partial(Numbering, names), False

    @classmethod
    def surveyed(cls, owner: str, games_of: Mapping[str, int], all_ended: bool) -> "MoveTable":
        """Build a table from the moves that were met, each with how many games it was legal in."""
        remedy = "List every move in `all_moves` (in a simultaneous game, `actions`)"
        if all_ended and len(games_of) <= FEW_MOVES and min(games_of.values()) >= OFTEN:
            return cls(owner, in_order(games_of), 0, remedy)
        return cls(owner, completed(games_of), SPARE_ACTIONS, remedy)

    def tell_types_apart(self) -> None:
        """Look moves up by their types too, since named tuples of two types can be equal."""
        self._by_type = defaultdict(self._make_numbering)

    def number(self, moves: Iterable[Any]) -> dict[int, Any]:
        """Return legal moves by their actions."""
        moves = moves if type(moves) is list else list(moves)
        try:
            return self._number_known(moves)
        except KeyError:
            return self._with_spares(moves)

    def _number_known(self, moves: list[Any]) -> dict[int, Any]:
        numbering, by_type = self._numbering, self._by_type
        if by_type is None:
            return {numbering[move]: move for move in moves}
        return {by_type[type(move)][move]: move for move in moves}

    def _with_spares(self, moves: list[Any]) -> dict[int, Any]:
        numbered, unknown = dict[int, Any](), {}
        for move in moves:
            try:
                numbered |= self._number_known([move])
            except KeyError:
                unknown[name_of(move)] = move
        names = in_order(unknown)
        problem = f"{self._owner} offers the move {names[0]}, which is not in its table of actions"
        if len(names) > len(self.names) - self._known:
            raise ArenaError(f"{problem}. {self._remedy}.")
        if not self._warned:
            log.warning(
                "%s. Such moves are played as `other1` and so on. %s.", problem, self._remedy
            )
        self._warned = True
        return numbered | dict(enumerate(map(unknown.__getitem__, names), self._known))


def _shortened(names: Sequence[str]) -> Sequence[str]:
    """Leave out the class of the moves, if all have the same: people must type these names."""
    found = [re.fullmatch(r"(\w+)\((.+)\)", name) for name in names]
    alike = all(found) and len({each[1] for each in found if each}) == 1
    return [each[2] for each in found if each] if alike else names


class Parts:
    """Turns actions of several numbers into the tuples that `update` takes.

    A class declares each part by name: as (low, high) floats for a range, or as a list of choices.
    """

    kind: Continuous | MultiDiscrete

    def __init__(self, owner: str, declared: Any) -> None:
        if isinstance(declared, Continuous):
            declared = {str(part): (-1.0, 1.0) for part in range(declared.count)}
        if isinstance(declared, MultiDiscrete):
            declared = {str(part): range(count) for part, count in enumerate(declared.counts)}
        if not declared or not all(isinstance(p, Collection) and p for p in declared.values()):
            raise ArenaError(
                f"Each part of the `actions` of {owner} must be a range such as (-1.0, 1.0), or a "
                "list of choices."
            )
        parts = list(declared.values())
        if all(map(_is_range, parts)):
            self.kind, self.names = Continuous(len(parts)), tuple(map(str, declared))
            self._lines = [((high + low) / 2, (high - low) / 2) for low, high in parts]
            return
        self._options = [
            np.linspace(part[0], part[1], LEVELS).round(9).tolist()
            if _is_range(part)
            else listed(part)
            for part in parts
        ]
        self.kind = MultiDiscrete(tuple(map(len, self._options)))
        named = zip(declared, self._options, strict=True)
        self.names = tuple(f"{part}={name_of(each)}" for part, options in named for each in options)

    def decode(self, action: Sequence[Any]) -> tuple[Any, ...]:
        """Return the class's own form of an action."""
        if isinstance(self.kind, MultiDiscrete):
            return tuple(map(list.__getitem__, self._options, action))
        return tuple(
            middle + half * (-1.0 if x < -1 else 1.0 if x > 1 else x)
            for (middle, half), x in zip(self._lines, action, strict=False)
        )


def listed(declared: Any) -> list[Any]:
    """Return declared moves as a list: those of a sequence, a set, an enum, or a count."""
    count = declared.count if isinstance(declared, Discrete) else declared
    if not isinstance(count, int | Iterable) or (isinstance(count, int) and count > MAX_ACTIONS):
        raise ArenaError(f"Declare moves as a list of up to {MAX_ACTIONS:,}, not {declared!r:.80}.")
    moves = list(
        itertools.islice(range(count) if isinstance(count, int) else count, MAX_ACTIONS + 1)
    )
    return sorted(moves, key=name_of) if isinstance(count, set | frozenset) else moves


def _is_range(part: Any) -> bool:
    return type(part) is tuple and len(part) == 2 and any(isinstance(end, float) for end in part)
