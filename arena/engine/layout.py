"""The memory of one slot: a single record that holds a game and all that the engine says of it.

With one record a slot, every shape is a compile-time constant, a game's bytes lie together in
the cache, and saving or copying games is saving or copying rows.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game
from arena.contracts.parts import INITIAL
from arena.engine.rng import STREAM
from arena.errors import ArenaError

Record: TypeAlias = Any

WORD = 8
CACHE_LINE = 64
SEAT_FLAGS = ("acting", "terminated", "truncated", "eliminated", "born")


def state_words(game: Game) -> int:
    """Return how many 64-bit words a state fills, scratch space aside."""
    return _round_up(_aligned(game.state).itemsize, WORD) // WORD


@lru_cache(maxsize=32)
def state_dtype(game: Game) -> np.dtype[Any]:
    """Return a union of the state as rules see it (`state`) and as words to copy (`words`)."""
    words = state_words(game)
    state, scratch = _aligned(game.state), _aligned(game.scratch)
    fields = dict(state.fields or {})
    for name, (dtype, offset, *_) in (scratch.fields or {}).items():
        if name in fields:
            raise ArenaError(f"Game '{game.spec.name}': '{name}' is both state and scratch.")
        fields[name] = (dtype, words * WORD + offset)
    size = words * WORD + _round_up(scratch.itemsize, WORD)
    return _record({"state": (_record(fields, size), 0), "words": ((np.uint64, (words,)), 0)}, size)


def blank_states(game: Game, varied: Mapping[str, Array] | None = None) -> Array:
    """Return states [tasks, words] uint64 as `reset` finds them: with their defaults and tunables.

    `varied` has some tunables' values [tasks, ...]. Without it, there is one task.
    """
    varied = varied or {}
    blank = np.zeros(max(map(len, varied.values()), default=1), state_dtype(game))
    if (initial := (game.state.metadata or {}).get(INITIAL)) is not None:
        for name in game.state.names:
            blank["state"][name] = initial[name]
    for name, value in {**game.tunables, **varied}.items():
        blank["state"][name] = value
    return blank["words"].copy()


@lru_cache(maxsize=32)
def observation_dtype(game: Game) -> np.dtype[Any]:
    """Return a union of the observation (`value`) and the widest `words` that tile it."""
    value = game.spec.observation
    _check_fields(value)
    width = math.gcd(value.itemsize, WORD)
    overlay = {"value": (value, 0), "words": ((f"u{width}", (value.itemsize // width,)), 0)}
    return _record(overlay, value.itemsize)


def flat_observation_dtype(game: Game) -> np.dtype[Any]:
    """Return a view of `observation_dtype` with its arrays as rows: `part0`, `part1` and so on."""
    spec, fields = game.spec, {}
    for number, (name, part) in enumerate(spec.observed.items()):
        offset = spec.observation.fields[name][1] if spec.observation.fields else 0
        fields[f"part{number}"] = (part.base, (math.prod(part.shape),)), offset
    return _record(fields, spec.observation.itemsize)


@lru_cache(maxsize=32)
def slot_dtype(game: Game) -> np.dtype[Any]:
    """Return the record of one slot. Flags are uint8, as Numba's records hold no bool arrays."""
    seats, observation = len(game.spec.seats), observation_dtype(game)
    terms = len(game.spec.reward_terms)
    fields: dict[str, Any] = {
        "number": np.int64,
        "steps": np.int64,
        "rng": STREAM,
        "rewards": (np.float32, (seats,)),
        "outcomes": (np.float32, (seats,)),
        "flags": _aligned(
            np.dtype(
                [("over", np.uint8), ("idle", np.uint8)]
                + [(name, np.uint8, (seats,)) for name in SEAT_FLAGS]
            )
        ),
        "game": state_dtype(game),
        "refused": (np.int64, (2,)),  # the seat, and its illegal action or the part of it
        "earned": (np.float32, (seats,)),  # work space: the rewards of repeated steps
        "totals": (np.float32, (max(1, terms),)),  # work space
        "terms": (np.float32, (seats, max(1, terms))),
        "masks": (np.uint8, (seats, game.spec.actions.count)),
        "observations": (observation, (seats,)),
        "final_observations": (observation, (seats,)),
    }
    return on_words(fields, CACHE_LINE)


def on_words(fields: dict[str, Any], unit: int = WORD) -> np.dtype[Any]:
    """Return a record whose fields each start on a word, and whose size is a multiple of `unit`."""
    placed, end = {}, 0
    for name, dtype in fields.items():
        placed[name] = (dtype, end)
        end = _round_up(end + np.dtype(dtype).itemsize, WORD)
    return _record(placed, _round_up(end, unit))


def _aligned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    parts = {name: dtype[name] for name in dtype.names or ()}
    for name, part in parts.items():
        if part.base.names:
            parts[name] = np.dtype((_aligned(part.base), part.shape))
        elif part.shape and part.base.kind == "b":  # Numba's records hold no bool arrays
            parts[name] = np.dtype((np.uint8, part.shape))
    _check_fields(aligned := np.dtype(list(parts.items()), align=True))
    return aligned


def _check_fields(dtype: np.dtype[Any], name: str = "observation") -> None:
    for field in dtype.base.names or ():
        _check_fields(dtype.base[field], field)
    kinds = "iuf" if dtype.shape else "iufb"
    if dtype.base.names is None and (dtype.base.kind not in kinds or dtype.base == np.float16):
        raise ArenaError(
            f"Rules cannot use '{name}', of type {dtype}. "
            "Use integers, float32 or float64, and uint8 for an array of flags."
        )


def _record(fields: dict[str, Any], size: int) -> np.dtype[Any]:
    formats, offsets = ([field[part] for field in fields.values()] for part in (0, 1))
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size},
        align=True,  # otherwise a GPU reads every number byte by byte
    )


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
