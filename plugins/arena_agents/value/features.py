"""Features: how an observation becomes a few rows of the network's tables, each with an amount.

Each number of an observation has evenly spaced knots over its range, and each knot but zero has a
row. A number at a knot adds that row, and one between two knots adds a share of each. So a flag
has one row, a count or a kind of piece has one for each value, and a float is a broken line.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arena import ArenaError, Array, Game, Spec, State, child_keys, make_env, rule, sample_uniform

Record: TypeAlias = Any

WORD = 8
MAX_FEATURES = 1 << 14
WHOLE_KNOTS, FLOAT_KNOTS = 16, 8  # the most on each side of zero
SURVEY_GAMES, SURVEY_STEPS = 32, 200
TERM = np.dtype([("row", np.int32), ("amount", np.float32)], align=True)


class Board(NamedTuple):
    """Where the numbers of an observation lie on the game's board. Without one, its shape is 0."""

    shape: tuple[int, int]
    plane: Array  # [features]: each number's plane, or -1 if it is not on the board
    cell: Array  # [features]: its `row * columns + column`


def find_board(spec: Spec) -> Board:
    """Return the board: the largest grid among the observation's arrays, with all its planes."""
    grids = [
        part.shape[:2] if spec.channels_last else part.shape[-2:] if len(part.shape) > 1 else (0, 0)
        for part in spec.observed.values()
    ]
    boards = [grid for grid in grids if len(grid) == 2 and min(grid) >= 3]
    rows, columns = max(boards, key=math.prod, default=(0, 0))
    planes, cells, count = [], [], 0
    for part, grid in zip(spec.observed.values(), grids, strict=True):
        index = np.arange(math.prod(part.shape))
        plane, cell = np.full(len(index), -1), np.zeros(len(index), int)
        if rows and grid == (rows, columns):
            depth = len(index) // (rows * columns)
            plane, cell = np.divmod(index, rows * columns)
            if spec.channels_last:
                cell, plane = np.divmod(index, depth)
            plane, count = plane + count, count + depth
        planes.append(plane)
        cells.append(cell)
    return Board((rows, columns), np.concatenate(planes), np.concatenate(cells))


class Survey(NamedTuple):
    """What some random games showed."""

    knots: Array  # [3, features] float32: their spacing, and the lowest and the highest in spacings
    branching: float  # the mean number of legal actions


@lru_cache(maxsize=32)
def survey(game: Game) -> Survey:
    """Play the same few random games as ever, to place the knots and count the legal actions."""
    spec, env = game.spec, make_env(game, SURVEY_GAMES)
    if spec.features > MAX_FEATURES:
        raise ArenaError(
            f"The agent value reads up to {MAX_FEATURES:,} numbers, and an observation of "
            f"'{spec.name}' has {spec.features:,}. Use the agent ppo or alphazero."
        )
    env.reset(0)
    low, high, fractions = np.zeros((3, spec.features))
    actions, choices = np.zeros(env.acting.shape, np.int64), 0.0
    for step in range(SURVEY_STEPS):
        seen = spec.flatten(env.observe_all().reshape(-1, *spec.observation.shape))
        if not np.isfinite(seen).all():
            raise ArenaError(f"The game '{spec.name}' gave an observation that is NaN or infinite.")
        low, high = np.minimum(low, seen.min(axis=0)), np.maximum(high, seen.max(axis=0))
        if seen.dtype.kind == "f":
            fractions += (seen != seen.round()).any(axis=0)
        masks = env.masks[env.acting]
        choices += np.count_nonzero(masks) / len(masks) / SURVEY_STEPS
        keys = child_keys(step, np.arange(len(masks)))
        actions[env.acting] = sample_uniform(spec.actions, masks, keys)
        env.step(actions)

    board = find_board(spec)
    for plane in range(board.plane.max() + 1):
        on = board.plane == plane
        low[on], high[on], fractions[on] = low[on].min(), high[on].max(), fractions[on].max()
    largest = np.maximum(high, -low)
    spacing = np.where(fractions, largest / FLOAT_KNOTS, np.ceil(largest / WHOLE_KNOTS).clip(1))
    lowest, highest = np.floor(low / spacing), np.ceil(high / spacing).clip(1)
    return Survey(np.array([spacing, lowest, highest], np.float32), choices)


class Features:
    """The rows that a game's observations use, and the rules that find them.

    Attributes:
        rows: How many there are.
        feature: [rows]: the number of the observation that each row belongs to.
        knot: [rows]: which of that number's knots it is.
        reach: [rows]: how far that number's furthest knot is from zero.
        board: The game's `Board`.
        view: The record of one observation: as the game writes it (`value`), as the network reads
            it (`numbers`), and as `words` by which to compare those numbers.
        look: A rule `(state, seat, view)` that fills a view.
        changes: A rule `(old view, new view, work)` that lists the numbers that differ in
            `work.changed`, and returns how many do.
        encode: A rule `(feature, old, new, terms, count)` that appends the terms which turn the
            old number into the new, and returns the new count.
        work_fields: The fields that `changes` needs in `work`.
        most_terms: The most terms that the changes between two views can have.
    """

    def __init__(self, game: Game, knots: Array) -> None:
        spec, (spacing, lowest, highest) = game.spec, (knots[0], *knots[1:].astype(np.int32))
        self.board, counts = find_board(spec), highest - lowest
        self.feature = np.repeat(np.arange(spec.features), counts)
        self.rows, first_row = len(self.feature), np.cumsum(counts) - counts
        self.knot = np.arange(self.rows) - (first_row - lowest)[self.feature]
        self.knot += self.knot >= 0
        self.reach = np.maximum(highest, -lowest)[self.feature]
        self.view, self.look = _view_and_rule(game)
        words, numbers = (self.view[name].shape[0] for name in ("words", "numbers"))
        self.changes = _changes_rule(words, numbers // words)
        self.encode = _encoding_rule(spacing, lowest, highest, first_row - lowest)
        self.work_fields = [
            ("words", np.int32, (words + 1,)),
            ("changed", np.int32, (numbers + 1,)),
        ]
        self.most_terms = 4 * spec.features


def _view_and_rule(game: Game) -> tuple[np.dtype[Any], Callable[[State, int, Record], None]]:
    """Return the record of a view, and `look`. Bytes are read in place, and others as floats."""
    spec, observe = game.spec, game.observe
    written = -(-spec.observation.itemsize // WORD)
    bases = {part.base for part in spec.observed.values()}
    in_place = len(bases) == 1 and bases <= {np.dtype(kind) for kind in ("u1", "i1", "f4")}
    number = bases.pop() if in_place else np.dtype(np.float32)
    words, start = -(-spec.features * number.itemsize // WORD), 0 if in_place else written * WORD
    fields: dict[str, tuple[Any, int]] = {
        "value": (spec.observation, 0),
        "written": ((np.uint64, (written,)), 0),
        "numbers": ((number, (words * WORD // number.itemsize,)), start),
        "words": ((np.uint64, (words,)), start),
    }
    convert, first = _convert_nothing, 0
    for name, part in {} if in_place else spec.observed.items():
        offset = spec.observation.fields[name][1] if spec.observation.fields else 0
        fields[f"part{first}"] = (part.base, (math.prod(part.shape),)), offset
        convert = _converting(convert, f"part{first}", first)
        first += math.prod(part.shape)
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "formats": list(formats), "offsets": list(offsets)}

    @rule
    def look(state: State, seat: int, view: Record) -> None:
        for word in range(written):
            view.written[word] = 0
        observe(state, seat, view.value)
        convert(view)

    return np.dtype(layout, align=True), look  # type: ignore[call-overload]


@rule
def _convert_nothing(view: Record) -> None:
    pass


def _converting(earlier: Callable[[Record], None], part: str, first: int) -> Any:
    """Return a rule that converts the earlier arrays of a view to floats, and then this one."""

    @rule
    def convert(view: Record) -> None:
        earlier(view)
        numbers = view[part]
        for index in range(len(numbers)):
            view.numbers[first + index] = numbers[index]

    return convert


def _changes_rule(words: int, numbers_a_word: int) -> Callable[[Record, Record, Record], int]:
    @rule
    def changes(old: Record, new: Record, work: Record) -> int:
        # Each index is written, and kept only if it differs: a branch would often be mispredicted.
        differing = count = 0
        for word in range(words):
            work.words[np.uint64(differing)] = word
            differing += old.words[word] != new.words[word]
        for word in work.words[:differing]:
            for offset in range(numbers_a_word):
                index = np.uint64(word * numbers_a_word + offset)
                work.changed[np.uint64(count)] = index
                count += old.numbers[index] != new.numbers[index]
        return count

    return changes


def _encoding_rule(spacing: Array, lowest: Array, highest: Array, row_of_one: Array) -> Any:
    @rule
    def encode_flag(feature: int, old: Any, new: Any, terms: Array, count: int) -> int:
        terms[count].row, terms[count].amount = feature, np.float32(new) - np.float32(old)
        return count + 1

    @rule
    def encode(feature: int, old: Any, new: Any, terms: Array, count: int) -> int:
        for sign in range(-1, 2, 2):
            place = np.float32(old if sign < 0 else new) / spacing[feature]
            below = min(max(math.floor(place), lowest[feature]), highest[feature] - 1)
            for knot in range(below, below + 2):
                share = place - below if knot > below else below + 1 - place
                if knot != 0 and share != 0:
                    terms[count].row = row_of_one[feature] + knot - (knot > 0)
                    terms[count].amount = sign * share
                    count += 1
        return count

    only_flags = (spacing == 1).all() and (lowest == 0).all() and (highest == 1).all()
    return encode_flag if only_flags else encode
