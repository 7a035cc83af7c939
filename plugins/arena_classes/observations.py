"""How a view, or an object's fields, becomes numbers. An encoder is fitted to samples of each part.

    a flag, a category   one-hot
    a number             scaled and, if it is whole and has few values, also one-hot
    fields               each by itself
    a grid               planes, which networks can share weights over
    a set, a list        how many it holds of each item and, if it is short, the item in each place
    a dict               a flag and a value for each key

Whatever fits no sample is either still told by a number, or gets a warning that names its field.
"""

import enum
import inspect
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from arena import ArenaError, Array
from arena_classes.moves import (
    Numbering,
    completed,
    hashes_by_identity,
    in_order,
    name_of,
    warn_once,
)

Write = Callable[[Any, Any, int], None]  # (value, out, at), where `out` holds zeros

FEW_VALUES, MAX_NAMES = 32, 1024  # that a number may have to be one-hot, and that a set may have
MAX_PLACES, MAX_ORDERED = 4096, 512  # numbers for the places of one list: without counts, and with
MAX_SAMPLES, MAX_DEPTH, MAX_FEATURES = 20_000, 8, 1 << 20
MISFITS = TypeError, ValueError, LookupError, AttributeError, OverflowError


class Encoder(NamedTuple):
    """Writes values of one kind as `size` numbers, which lie a stride apart."""

    size: int
    write: Write
    description: str


class Place(NamedTuple):
    """Where in a view a value lies."""

    path: str
    stride: int = 1  # between its numbers; in a grid, that is the number of cells
    fixed: bool = True  # whether it is there exactly once, so that a grid in it can be planes
    depth: int = 0
    owners: tuple[type, ...] = ()  # of the objects around it

    def inner(self, step: str, **changes: Any) -> "Place":
        """Return the place of a part."""
        return self._replace(path=f"{self.path}{step}".lstrip("."), depth=self.depth + 1, **changes)


class Observer:
    """Encodes what the seats of one game see.

    Attributes:
        dtype: The observation: the planes of each size of grid, and then the other `features`.
        lines: What became of each field, in words.
    """

    def __init__(self, owner: str, samples: list[Any], seats: int) -> None:
        self._owner, self.lines = owner, list[str]()
        self._grids: dict[tuple[int, int], list[tuple[int, list[int]]]] = {}  # planes, and start
        root = self._fit(samples, Place(""))
        parts, self._start = list[Any](), 0
        for shape in sorted(self._grids, key=math.prod, reverse=True):
            first = self._start
            for planes, start in self._grids[shape]:
                start[0], self._start = self._start, self._start + planes * math.prod(shape)
            name = "planes" if not parts else "planes_{}x{}".format(*shape)
            parts.append((name, np.float32, ((self._start - first) // math.prod(shape), *shape)))
        self.size, self._write = self._start + seats + root.size, root.write
        if self.size > MAX_FEATURES:
            raise ArenaError(
                f"What a seat of {owner} sees comes to {self.size:,} numbers, and Arena derives up "
                f"to {MAX_FEATURES:,}. Give it a `view(seat)` that returns less."
            )
        flat = np.dtype((np.float32, (seats + root.size,)))
        self.dtype = np.dtype([*parts, ("features", flat)]) if parts else flat
        self._first = self._start + seats
        self.lines.append(f"the seat that looks: one of {seats}")

    def write(self, value: Any, seat: int, out: Any) -> None:
        """Write a seat's view to `out`, a memoryview of zeros."""
        out[self._start + seat] = 1.0
        self._write(value, out, self._first)

    def _unseen(self, place: Place, what: str) -> None:
        warn_once(
            f"{self._owner} shows {what} in `{place.path or 'its view'}`, which random games never "
            "did, so players cannot make it out. To choose the numbers yourself, give the class "
            "`observation(seat)`."
        )

    def _fit(self, samples: list[Any], place: Place) -> Encoder:
        """Return the encoder for some samples, and describe it if it is a field by itself."""
        samples = samples[:: 1 + len(samples) // MAX_SAMPLES] if place.stride == 1 else samples
        kinds = {_kind_of(kind) for kind in set(map(type, samples))}
        if place.depth > MAX_DEPTH or any(type(each) in place.owners[:1] for each in samples[:9]):
            kinds = {"opaque"}  # it leads back to the game
        fit = self._either if len(kinds) > 1 else getattr(self, f"_{kinds.pop()}")
        encoder: Encoder = fit(samples, place)
        if place.fixed and encoder.description:
            self.lines.append(f"{place.path or 'the view'}: {encoder.description}")
        return encoder

    def _opaque(self, samples: list[Any], place: Place) -> Encoder:
        return Encoder(0, _write_nothing, f"left out, as a {type(samples[0]).__name__}")

    def _atom(self, samples: list[Any], place: Place) -> Encoder:
        """Fit numbers, flags, None, text and enums."""
        values = set(samples)
        kinds = set(map(type, values))
        numbers = [each for each in values if _is_number(each)]
        if kinds <= {bool, np.bool_} and not any(map(_is_number, samples[:MAX_NAMES])):
            return self._number([0, 1], place, "a flag")
        if len(numbers) == len(values):
            whole = all(isinstance(each, int | np.integer) for each in numbers)
            if not whole or max(numbers) - min(numbers) >= FEW_VALUES or len(numbers) == 1:
                return self._number(numbers, place)
            if place.stride == 1:
                return self._count(int(min(numbers)), int(max(numbers)), place)
        if len(values) > FEW_VALUES and numbers:
            return self._either(samples, place, lambda kind: str(issubclass(kind, NUMBERS)))
        lengths = {len(each) for each in values} if kinds == {str} else set()
        if len(values) > FEW_VALUES and len(lengths) == 1 and lengths.pop() > 3:  # a row of a board
            return self._sequence(samples, place)
        if len(values) > 4 * FEW_VALUES and str in kinds:
            return Encoder(0, _write_nothing, "left out, as free text")
        return self._category(samples, place)

    def _number(self, numbers: Sequence[Any], place: Place, description: str = "") -> Encoder:
        largest = max((abs(each) for each in numbers if abs(each) < 1e30), default=0) or 1
        scale, bounded = 1 / float(largest), all(abs(each) < 1e30 for each in numbers)

        def write(value: Any, out: Any, at: int) -> None:
            try:
                out[at] = value * scale if bounded else max(-2.0, min(2.0, value * scale))
            except MISFITS:
                self._unseen(place, f"a {type(value).__name__}")

        return Encoder(1, write, description or f"a number, over {largest:.3g}")

    def _count(self, low: int, high: int, place: Place) -> Encoder:
        scale, places = 1 / max(high, -low), {low + n: n + 1 for n in range(high - low + 1)}

        def write(value: Any, out: Any, at: int) -> None:
            try:
                out[at] = value * scale
                if value in places:
                    out[at + places[value]] = 1.0
            except MISFITS:
                self._unseen(place, f"a {type(value).__name__}")

        return Encoder(1 + len(places), write, f"a number, and one-hot from {low} to {high}")

    def _category(self, samples: list[Any], place: Place) -> Encoder:
        """Fit one-hot values, with one more number for any other. A grid's commonest has none."""
        names, stride = _vocabulary(samples), place.stride
        blank = [name_of(Counter(samples).most_common(1)[0][0])] * (stride > 1)
        names = [name for name in names if name not in blank]
        numbering, other = Numbering([*names, "", *blank]), len(names)
        largest = max((abs(each) for each in set(samples) if _is_number(each)), default=1) or 1

        def write(value: Any, out: Any, at: int) -> None:
            try:
                if (index := numbering[value]) < other:
                    out[at + index * stride] = 1.0
            except (*MISFITS, ArenaError):
                if _is_number(value):
                    out[at + other * stride] = math.copysign(1 + abs(value) / largest, value)
                else:
                    out[at + other * stride] = 1.0
                    self._unseen(place, f"the value {value!r:.40}" if len(names) > 1 else "a value")

        write.table = numbering, other  # type: ignore[attr-defined]
        return Encoder(other + 1, write, f"one of {_some([*blank, *names])}")

    def _either(
        self, samples: list[Any], place: Place, kind_of: Callable[[type], str] | None = None
    ) -> Encoder:
        """Fit values of several kinds, such as a pair or None: a flag and an encoder for each."""
        if _are_values(samples, FEW_VALUES):
            return self._category(samples, place)
        kind_of, groups = kind_of or _kind_of, dict[str, list[Any]]()
        for each in samples:
            groups.setdefault(kind_of(type(each)), []).append(each)
        options, size, said = {}, 0, []
        for kind, group in sorted(groups.items()):
            encoder = self._fit(group, place._replace(fixed=False, depth=place.depth + 1))
            options[kind], size = (size * place.stride, encoder.write), size + 1 + encoder.size
            said.append(encoder.description)

        def write(value: Any, out: Any, at: int) -> None:
            if option := options.get(kind_of(type(value))):
                out[at + option[0]] = 1.0
                option[1](value, out, at + option[0] + place.stride)
            else:
                self._unseen(place, f"a {type(value).__name__}")

        return Encoder(size, write, "; or else ".join(said))

    def _object(self, samples: list[Any], place: Place) -> Encoder:
        if not place.fixed and _are_values(samples, FEW_VALUES if place.stride > 1 else 128):
            return self._category(samples, place)
        kinds = set(map(type, samples))
        inner = place._replace(owners=(*place.owners, *kinds))
        plain = all(hasattr(each, "__dict__") and not _slots(type(each)) for each in samples[:9])
        fields_of: Callable[[Any], Any] = vars if plain else _fields_of
        if len(kinds) > 1:
            fields_of = lambda each: _fields_of(each) | {"(type)": type(each).__name__}  # noqa: E731
        return self._fields(list(map(fields_of, samples)), inner, fields_of)

    def _fields(
        self, samples: list[Any], place: Place, fields_of: Callable[[Any], Any] | None = None
    ) -> Encoder:
        """Fit named fields. One that is sometimes absent is None then."""
        known, parts, size, said = set(chain.from_iterable(samples)), [], 0, []
        for name in sorted(known):
            encoder = self._fit([each.get(name) for each in samples], place.inner(f".{name}"))
            if encoder.write is not _write_nothing:
                parts.append((name, encoder.write, size * place.stride))
            size += encoder.size
            said.append(f"{name} ({encoder.description})")

        def write(value: Any, out: Any, at: int) -> None:
            try:
                fields = fields_of(value) if fields_of else value
                if not known.issuperset(fields):
                    self._unseen(place, f"the field `{min(map(str, fields.keys() - known))}`")
                get = fields.get
            except MISFITS:
                return self._unseen(place, f"a {type(value).__name__}")
            for name, write_part, offset in parts:
                write_part(get(name), out, at + offset)
            return None

        return Encoder(size, write, "" if place.fixed else ", ".join(said))

    def _mapping(self, samples: list[Any], place: Place) -> Encoder:
        keys, values = list(chain(*samples)), [v for each in samples for v in each.values()]
        if keys and set(map(type, keys)) == {str} and len(known := set(keys)) <= 4 * FEW_VALUES:
            alike = len({_kind_of(kind) for kind in set(map(type, values))}) == 1
            if len(keys) == len(known) * len(samples) or not alike or not place.path:
                return self._fields(samples, place)
        if not keys or not _are_values(keys, MAX_NAMES):
            return self._length_only(samples, place)
        names, stride = _vocabulary(keys), place.stride
        encoder = self._fit(values, place.inner("[...]", fixed=False))
        numbering, write_value, pitch = Numbering(names), encoder.write, (1 + encoder.size) * stride

        def write(value: Any, out: Any, at: int) -> None:
            try:
                for key, item in value.items():
                    try:
                        start = at + numbering[key] * pitch
                    except KeyError:
                        self._unseen(place, "a key")
                        continue
                    out[start] = 1.0
                    write_value(item, out, start + stride)
            except MISFITS:
                self._unseen(place, f"a {type(value).__name__}")

        description = f"for each of the keys {_some(names)}: {encoder.description}"
        return Encoder(len(names) * (1 + encoder.size), write, description)

    def _array(self, samples: list[Array], place: Place) -> Encoder:
        """Fit NumPy's arrays: as lists, unless they are large or hold floats."""
        first, stride = samples[0], place.stride
        regular = {each.shape for each in samples} == {first.shape} and first.dtype.kind in "biuf"
        discrete = first.size <= MAX_NAMES and all(
            (a == a.round()).all() for a in samples[::7] if regular
        )
        if not regular or discrete:
            whole = regular and first.dtype.kind == "f"
            lists = [(each.astype(int) if whole else each).tolist() for each in samples]
            size, write_list, description = self._fit(lists, place)

            def write_as_list(value: Any, out: Any, at: int) -> None:
                write_list(value.tolist() if isinstance(value, np.ndarray) else value, out, at)

            return Encoder(size, write_as_list, "" if place.fixed else description)
        largest = (
            max(float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in samples) or 1
        )

        def write(value: Any, out: Any, at: int) -> None:
            if np.shape(value) != first.shape:
                return self._unseen(place, f"the shape {np.shape(value)}")
            np.asarray(out)[at::stride][: first.size] = np.ravel(value) / largest
            return None

        return Encoder(first.size, write, f"{first.size} numbers, over {largest:.3g}")

    def _sequence(self, samples: list[Any], place: Place) -> Encoder:
        lengths = set(map(len, samples))
        if len(lengths) > 1 or not (length := lengths.pop()):
            return self._collection(samples, place, ordered=True)
        if not place.fixed and place.stride > 1 and _are_values(samples, FEW_VALUES):
            return self._category(samples, place)
        items = list(chain.from_iterable(samples))
        if place.fixed and length >= 3 and (columns := _row_length(items)) >= 3:
            cells = list(chain.from_iterable(items))
            if _row_length(cells) < length:  # or else it is a list of grids
                return self._grid(cells, (length, columns), place)
        kinds = {_kind_of(kind) for kind in set(map(type, items))}
        # Equal items share an encoder, which then sees more of their values.
        if length > 8 or (type(samples[0]) is not tuple and kinds == {"atom"}):
            encoders = [self._fit(items, place.inner("[...]", fixed=False))] * length
            description = f"{length} items, each {encoders[0].description}"
        else:
            encoders = [self._fit(items[n::length], place.inner(f"[{n}]")) for n in range(length)]
            description = "" if place.fixed else "; ".join(each.description for each in encoders)
        starts = np.cumsum([0, *(each.size for each in encoders)]) * place.stride
        parts = [(n, each.write, int(starts[n])) for n, each in enumerate(encoders)]

        def write(value: Any, out: Any, at: int) -> None:
            try:
                if len(value) != length:
                    raise ValueError
                for index, write_item, offset in parts:
                    write_item(value[index], out, at + offset)
            except MISFITS:
                self._unseen(place, f"other than {length} items")

        return Encoder(sum(each.size for each in encoders), write, description)

    def _grid(self, cells: list[Any], shape: tuple[int, int], place: Place) -> Encoder:
        count, start = math.prod(shape), [0]  # the start is known once all the grids are
        encoder = self._fit(cells, place.inner("[...]", fixed=False, stride=count))
        self._grids.setdefault(shape, []).append((encoder.size, start))
        numbering, planes = getattr(encoder.write, "table", ({}, 0))

        def write_quickly(value: Any, out: Any, first: int) -> bool:
            """Write a grid of known categories, without a call for each cell."""
            try:
                indices = list(map(numbering.__getitem__, chain.from_iterable(value)))
            except (*MISFITS, ArenaError):
                return False
            for cell, index in enumerate(indices if len(indices) == count else (), first):
                if index < planes:
                    out[cell + index * count] = 1.0
            return len(indices) == count

        def write(value: Any, out: Any, at: int) -> None:
            if planes and write_quickly(value, out, start[0]):
                return
            try:
                places = range(start[0], start[0] + count)
                for cell, item in zip(places, chain.from_iterable(value), strict=True):
                    encoder.write(item, out, cell)
            except MISFITS:
                self._unseen(place, "a grid of another size")

        description = "{} planes of {} by {}".format(encoder.size, *shape)
        return Encoder(0, write, f"{description}; each cell is {encoder.description}")

    def _set(self, samples: list[Any], place: Place) -> Encoder:
        return self._collection(samples, place, ordered=False)

    def _collection(self, samples: list[Any], place: Place, *, ordered: bool) -> Encoder:
        """Fit a set, or a list whose length varies."""
        longest, stride = max(map(len, samples)), place.stride
        step = 1 + sum(map(len, samples)) // (16 * MAX_SAMPLES)
        items = list(chain.from_iterable(samples[::step]))
        if not items:
            return self._length_only(samples, place)
        if not _are_values(items, MAX_NAMES):
            return self._places(items, longest, place, ordered=ordered)
        names = _vocabulary(items)
        numbering, width = Numbering(names), len(names) * stride
        places = longest if ordered and longest * len(names) <= MAX_ORDERED else 0
        most = max(max(Counter(each).values(), default=1) for each in samples[::step])
        unit, share, last = 1 / math.sqrt(most), 1 / longest, ordered * width

        def write(value: Any, out: Any, at: int) -> None:
            """Write its length, a count of each item, its last item, and the item in each place."""
            try:
                out[at], at = len(value) * share, at + stride
                offset, here, end = -1, at + width + last, at + (2 + places) * width * ordered
                for item in value:
                    try:
                        offset = numbering[item] * stride
                    except KeyError:
                        self._unseen(place, "an item")
                        continue
                    out[at + offset] += unit
                    if here < end:
                        out[here + offset], here = 1.0, here + width
                if ordered and offset >= 0:
                    out[at + last + offset] = 1.0
            except (*MISFITS, ArenaError):
                self._unseen(place, f"a {type(value).__name__} of other things")

        order = f", and the order of the first {places}" * bool(places) + ", and its last" * ordered
        size = 1 + len(names) * (1 + ordered + places)
        return Encoder(size, write, f"how many it holds of {_some(names)}{order}")

    def _places(self, items: list[Any], longest: int, place: Place, *, ordered: bool) -> Encoder:
        """Fit a list of things that cannot be counted, such as bullets: a place for each."""
        encoder, stride = self._fit(items, place.inner("[...]", fixed=False)), place.stride
        room = min(longest + 1 + longest // 2, max(1, MAX_PLACES // (1 + encoder.size)))
        room, pitch = room * bool(encoder.size), (1 + encoder.size) * stride

        def write(value: Any, out: Any, at: int) -> None:
            try:
                listed = list(value) if ordered else sorted(value, key=name_of)
            except MISFITS:
                return self._unseen(place, f"a {type(value).__name__}")
            out[at] = len(listed) / longest
            if len(listed) > room > longest:
                self._unseen(place, f"more than {room} items")
            for index, item in enumerate(listed[max(0, len(listed) - room) :]):
                out[at + stride + index * pitch] = 1.0
                encoder.write(item, out, at + 2 * stride + index * pitch)
            return None

        description = f"its length, and its last {room} items, each {encoder.description}"
        return Encoder(1 + room * (1 + encoder.size), write, description)

    def _length_only(self, samples: list[Any], place: Place) -> Encoder:
        longest = max(map(len, samples))

        def write(value: Any, out: Any, at: int) -> None:
            if value:
                out[at] = len(value) / max(longest, 1) if hasattr(value, "__len__") else 1.0
                if not longest:
                    self._unseen(place, "an item")

        reason = "it has too many different keys" if longest else "it was always empty"
        return Encoder(1, write, f"only its length, since {reason}")


class GivenObserver:
    """Passes on the array that a class's own `observation(seat)` returns."""

    def __init__(self, owner: str, samples: list[Any]) -> None:
        self._owner, self._shape = owner, self._numbers(samples[0], owner).shape
        self.dtype, self.size = np.dtype((np.float32, self._shape)), math.prod(self._shape)
        self.lines = [f"as `observation(seat)` gives it: {list(self._shape)} numbers"]

    def write(self, value: Any, seat: int, out: Any) -> None:
        """Copy an observation to `out`, a memoryview."""
        if (numbers := self._numbers(value, self._owner)).shape != self._shape:
            raise ArenaError(
                f"`observation` of {self._owner} gave the shape {numbers.shape}, and at first "
                f"{self._shape}. It must always give one shape."
            )
        out[:] = numbers.ravel()

    @staticmethod
    def _numbers(value: Any, owner: str) -> Array:
        try:
            return np.array(value, np.float32, ndmin=1)
        except (TypeError, ValueError) as error:
            raise ArenaError(
                f"`observation` of {owner} must give an array or a list of numbers, not "
                f"{value!r:.80}. To give anything else, call it `view`."
            ) from error


NUMBERS = int, float, np.integer, np.floating
_kinds: dict[type, str] = {}


def _kind_of(kind: type) -> str:
    """Return which method of `Observer` fits values of a type."""
    if kind not in _kinds:
        tests = {
            "atom": issubclass(kind, (*NUMBERS, str, bytes, enum.Enum, np.bool_, type(None))),
            "array": issubclass(kind, np.ndarray),
            "object": issubclass(kind, tuple) and hasattr(kind, "_fields"),
            "mapping": issubclass(kind, Mapping),
            "set": issubclass(kind, Set),
            "sequence": issubclass(kind, Sequence)
            or (_is_indexed(kind) and not (kind.__dictoffset__ or _slots(kind))),
            "opaque": any("__call__" in vars(each) for each in kind.__mro__)
            or kind.__module__.partition(".")[0] in ("builtins", "random", "numpy", "logging")
            or not (kind.__dictoffset__ or _slots(kind)),
        }
        _kinds[kind] = next((name for name, holds in tests.items() if holds), "object")
    return _kinds[kind]


def _is_indexed(kind: type) -> bool:
    return hasattr(kind, "__len__") and hasattr(kind, "__getitem__")


def _slots(kind: type) -> list[str]:
    members = (
        each
        for base in kind.__mro__[:-1]
        if "__slots__" in vars(base)
        for each in vars(base).items()
    )
    return [name for name, each in members if inspect.ismemberdescriptor(each)]


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    slots = {name: getattr(value, name, None) for name in _slots(type(value))}
    return slots | getattr(value, "__dict__", {})


def _is_number(value: Any) -> bool:
    return isinstance(value, NUMBERS) and not isinstance(value, bool | enum.Enum)


def _are_values(samples: list[Any], most: int) -> bool:
    """Return whether these compare by their contents, hold no floats, and are of few kinds."""
    try:
        distinct = set(samples)
    except TypeError:
        return False
    if len(distinct) > most or any(map(hashes_by_identity, distinct)):
        return False
    return not any(isinstance(leaf, float) for each in distinct for leaf in _leaves(each))


def _leaves(value: Any) -> Iterator[Any]:
    kind = _kind_of(type(value))
    if kind in ("object", "sequence"):
        for part in _fields_of(value).values() if kind == "object" else value:
            yield from _leaves(part)
    else:
        yield value


def _vocabulary(samples: list[Any]) -> list[str]:
    """Return the names of the values, of those between them, and of the rest of their enums."""
    distinct = set(samples)
    enums = {type(each) for each in distinct if isinstance(each, enum.Enum)}
    names = {name_of(each) for each in chain(distinct, *enums)}
    return completed(names) if len(names) > 1 else in_order(names)


def _row_length(items: list[Any]) -> int:
    """Return the length that these all have as rows of a grid, or 0."""
    kinds = set(map(type, items))
    rows = all(kind is str or _kind_of(kind) == "sequence" for kind in kinds)
    lengths = set(map(len, items)) if rows else set()
    return lengths.pop() if len(lengths) == 1 else 0


def _some(names: Sequence[str]) -> str:
    """List a few names. Their checksum tells apart lists that start alike."""
    if len(names) <= 12:
        return " ".join(names)
    return (
        f"{' '.join(names[:6])} ... ({len(names)} in all, {zlib.crc32(repr(names).encode()):08x})"
    )


def _write_nothing(value: Any, out: Any, at: int) -> None:
    pass
