"""Splitting the seats' scores by a field of the game's state, such as the card dealt."""

import enum
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from arena import AnyGame, ArenaError, Array, Environment, Game, suggest
from arena.engine.interpreter import plain_data
from arena_league.balancing.estimates import Outcome, outcome_of
from arena_league.balancing.self_play import Games

MAX_VALUES, BINS = 64, 8  # numbers with more values than that are put in so many bins


@dataclass(frozen=True, kw_only=True)
class FieldRow(Outcome):
    """One seat's games with one value of the field, which for a bin is [lowest, highest]."""

    seat: int
    value: Any
    games: int


@dataclass(frozen=True, kw_only=True)
class ByField:
    """The scores by a field. It is read at the start, or at the end if all games start alike."""

    field: str
    at: Literal["start", "end"]
    rows: list[FieldRow]


def read_field(game: AnyGame, field: str, env: Environment, slot: int) -> Any:
    """Return a field of a slot's state as plain data. It may be a path, as in `hands[0].size`."""
    if (value := env.state(slot)) is None:
        raise ArenaError(f"--by needs the game's state, which '{game.spec.name}' does not give.")
    value = plain_data(value) if isinstance(game, Game) else value
    for key in re.findall(r"[^.\[\]\s]+", field) or [field]:
        parts = _parts(value)
        if key not in parts:
            raise ArenaError(
                f"The state of '{game.spec.name}' has no field '{field}'. {suggest(key, parts)}"
            )
        value = parts[key]
    return _plain(value)


def _parts(value: Any) -> Mapping[str, Any]:
    if isinstance(value, list | tuple | np.ndarray):
        value = dict(enumerate(value))
    elif not isinstance(value, Mapping):
        names = (name for name in dir(value) if not name.startswith("_"))
        value = {name: own for name in names if not callable(own := getattr(value, name, None))}
    return {str(key): own for key, own in value.items()}


def _plain(value: Any) -> Any:
    """Return a value as numbers, text and tuples, which can be both compared and printed."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple | Mapping):
        return tuple(map(_plain, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, set | frozenset):
        return tuple(sorted(map(_plain, value), key=repr))
    finite = isinstance(value, float) and np.isfinite(value)
    return value if finite or value is None or isinstance(value, int | str) else str(value)


def by_field(field: str, games: Games, points: Array, fresh: float) -> ByField:
    """Group each seat's games by the field. If it has an item for each seat, each has its own."""
    at_start, seats = len(set(games.firsts)) > 1, points.shape[1]
    values, rows = games.firsts if at_start else games.lasts, []
    own = "[" not in field and all(isinstance(v, tuple) and len(v) == seats for v in values)
    for seat in range(seats):
        groups = defaultdict(list)
        for number, value in enumerate(_binned(field, [v[seat] if own else v for v in values])):
            groups[value].append(number)
        for value in _in_order(list(groups)):
            numbers = groups[value]
            outcome = outcome_of(points[numbers, seat], games.returns[numbers, seat], fresh)
            rows.append(FieldRow(seat=seat, value=value, games=len(numbers), **vars(outcome)))
    return ByField(field=field, at="start" if at_start else "end", rows=rows)


def _binned(field: str, values: list[Any]) -> list[Any]:
    if (count := len(set(values))) <= MAX_VALUES:
        return values
    if not all(isinstance(value, int | float) for value in values):
        raise ArenaError(
            f"The field '{field}' took {count:,} values, and --by shows up to {MAX_VALUES}. "
            f"Name a part of it, as in {field}[0]."
        )
    edges = np.unique(np.quantile(values, np.linspace(0, 1, BINS + 1), method="nearest"))
    bins = np.searchsorted(edges[1:-1], values, side="right")
    return [tuple(edges[each : each + 2].tolist()) for each in bins]


def _in_order(values: list[Any]) -> list[Any]:
    try:
        return sorted(values)
    except TypeError:  # such as numbers beside None
        return sorted(values, key=repr)
