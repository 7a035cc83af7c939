"""Gymnasium's action spaces as one of Arena's kinds of action.

Spaces that hold only Boxes are `Continuous`. Any other is a row of choices, in which a Box is cut
into levels. Masks follow the conventions of each space's own `sample(mask=...)`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from arena import ArenaError, Array, Continuous, Discrete, MultiDiscrete
from arena_pettingzoo.importing.encodings import MASK, MISFITS, shown

MAX_OPTIONS = 1 << 16
MAX_EXACT_LEVELS = 256  # an integer Box with no more values than this keeps them all
EITHER = 2  # in a MultiBinary's mask, where 0 and 1 force that value


class Part(ABC):
    """A space, or a part of one, as some of the numbers of an action."""

    counts: list[int]  # the options of each choice; or 1 for each float of a continuous action

    @abstractmethod
    def decode(self, actions: Array) -> Sequence[Any]:
        """Convert its numbers [rows, len(counts)] to members of the space."""

    def allow(self, mask: Any, out: Array) -> None:
        """Write a mask of Gymnasium's to `out` ([sum(counts)] bool), or raise one of `MISFITS`."""
        if mask is None:
            out[:] = True
        elif isinstance(mask, np.ndarray) and mask.size == len(out) and mask.dtype != object:
            _copy_flags(mask, out)
        else:
            self._allow(mask, out)

    def _allow(self, mask: Any, out: Array) -> None:
        _copy_flags(np.asarray(mask), out)


def _copy_flags(mask: Array, out: Array) -> None:
    # Logits of 0 and minus infinity would be read the wrong way round.
    if mask.size != len(out) or (mask.dtype.kind not in "biu" and not (mask >= 0).all()):
        raise ValueError
    out[:] = mask.ravel()


class _Number(Part):
    def __init__(self, count: int, start: int = 0) -> None:
        self.counts, self._start = [count], start

    def decode(self, actions: Array) -> Sequence[Any]:
        numbers: list[int] = (actions[:, 0] + self._start).tolist()
        return numbers


class _Numbers(Part):
    def __init__(self, space: spaces.MultiDiscrete) -> None:
        self.counts, self._space = space.nvec.ravel().tolist(), space

    def decode(self, actions: Array) -> Sequence[Any]:
        space = self._space
        return list((actions.reshape(-1, *space.shape) + space.start).astype(space.dtype))

    def _allow(self, mask: Any, out: Array) -> None:
        if np.isscalar(mask[0]):
            _copy_flags(np.asarray(mask), out)
            return
        for _ in self._space.shape[1:]:  # tuples are nested as deep as the space
            if len(mask) != len(self.counts) or not np.isscalar(mask[0][0]):
                mask = [inner for outer in mask for inner in outer]
        cells = pairwise(accumulate(self.counts, initial=0))
        for own, (start, end) in zip(mask, cells, strict=True):
            _Number(end - start).allow(own, out[start:end])


class _Bits(Part):
    def __init__(self, space: spaces.MultiBinary) -> None:
        self.counts, self._space = [2] * math.prod(space.shape), space

    def decode(self, actions: Array) -> Sequence[Any]:
        return list(actions.reshape(-1, *self._space.shape).astype(self._space.dtype))

    def _allow(self, mask: Any, out: Array) -> None:
        flags = np.ravel(mask)
        if len(flags) == len(out):  # a flag for each value of each bit
            _copy_flags(flags, out)
        elif len(flags) == len(self.counts) and ((flags >= 0) & (flags <= EITHER)).all():
            out[0::2], out[1::2] = flags != 1, flags != 0
        else:
            raise ValueError


class _Floats(Part):
    """A Box in a continuous action. Where it is bounded, -1 to 1 is scaled to its bounds."""

    def __init__(self, space: spaces.Box) -> None:
        self.counts, self._space = [1] * math.prod(space.shape), space
        bounded = np.isfinite(space.low) & np.isfinite(space.high)
        self._low = np.where(bounded, space.low, -1.0)
        self._high = np.where(bounded, space.high, 1.0)

    def decode(self, actions: Array) -> Sequence[Any]:
        space, low, high = self._space, self._low, self._high
        share = (actions.reshape(len(actions), *space.shape) + 1) / 2
        own = np.clip(low + share * (high.astype(float) - low), space.low, space.high)
        own = own if np.dtype(space.dtype).kind == "f" else np.rint(own)
        return _rows(own.astype(space.dtype))


class _Levels(Part):
    """A Box among choices: each of its numbers is one of some evenly spaced levels."""

    def __init__(self, space: spaces.Box, levels: int) -> None:
        self._space, self._values = space, []
        for low, high in zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True):
            if isinstance(low, int):
                count: Any = high - low + 1 if high - low < MAX_EXACT_LEVELS else levels
                values: Any = [low + (high - low) * k // max(1, count - 1) for k in range(count)]
            else:  # an open end is put 2 from the other, as -1 is from 1
                low = low if low > -math.inf else high - 2 if high < math.inf else -1
                values = np.linspace(low, high if high < math.inf else low + 2, levels)
            self._values.append(np.array(values, space.dtype))
        self.counts = [len(values) for values in self._values]

    def decode(self, actions: Array) -> Sequence[Any]:
        columns = [values[own] for values, own in zip(self._values, actions.T, strict=True)]
        return _rows(np.stack(columns, axis=1).reshape(len(actions), *self._space.shape))


def _rows(array: Array) -> list[Array]:
    """Return the rows as arrays, which a Box wants even if it has no dimensions."""
    return list(array) if array.ndim > 1 else list(map(np.asarray, array))


class _Tuple(Part):
    """Several parts, side by side."""

    def __init__(self, parts: Sequence[Part]) -> None:
        if sum(sum(part.counts) for part in parts) > MAX_OPTIONS:
            raise OverflowError
        self._parts, self.counts = parts, [count for part in parts for count in part.counts]
        self._columns = _slices([len(part.counts) for part in parts])
        self._cells = _slices([sum(part.counts) for part in parts])

    def decode(self, actions: Array) -> Sequence[Any]:
        each = [p.decode(actions[:, c]) for p, c in zip(self._parts, self._columns, strict=True)]
        return [self._build([own[row] for own in each]) for row in range(len(actions))]

    def _build(self, values: list[Any]) -> Any:
        return tuple(values)

    def _allow(self, mask: Any, out: Array) -> None:
        for part, own, cells in zip(self._parts, mask, self._cells, strict=True):
            part.allow(own, out[cells])


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


class _Dict(_Tuple):
    def __init__(self, parts: Mapping[Any, Part]) -> None:
        self._order, self._keys = list(parts), sorted(parts, key=str)
        super().__init__([parts[key] for key in self._keys])

    def _build(self, values: list[Any]) -> Any:
        return dict.fromkeys(self._order) | dict(zip(self._keys, values, strict=True))

    def allow(self, mask: Any, out: Array) -> None:
        if mask is not None and mask.keys() - self._keys:
            raise ValueError
        self._allow([(mask or {}).get(key) for key in self._keys], out)


class _OneOf(_Tuple):
    """The branch's number, and then an action of each branch, of which one is played."""

    def __init__(self, branches: Sequence[Part]) -> None:
        super().__init__([_Number(len(branches)), *branches])

    def _build(self, values: list[Any]) -> Any:
        return values[0], values[1 + values[0]]

    def _allow(self, mask: Any, out: Array) -> None:
        super()._allow([None, *mask], out)
        out[self._cells[0]] = [out[cells].any() for cells in self._cells[1:]]


class _Items(_Tuple):
    """A length from `least` to `most`, and then `most` items, of which the first are played."""

    def __init__(self, item: Part, least: int, most: int, stacked: Any = None) -> None:
        """If the items are to be given as arrays with a row each, `stacked` is an item's space."""
        if most > MAX_OPTIONS:
            raise OverflowError
        super().__init__([_Number(most - least + 1, least), *[item] * most])
        self._lengths, self._stacked = np.arange(least, most + 1), stacked

    def _build(self, values: list[Any]) -> Any:
        items = tuple(values[1 : 1 + values[0]])
        if self._stacked is None:
            return items
        empty: Any = create_empty_array(self._stacked, len(items))
        return concatenate(self._stacked, items, empty) if items else empty

    def _allow(self, mask: Any, out: Array) -> None:
        lengths, item = mask
        self.allow_each(lengths, [item] * (len(self._parts) - 1), out)

    def allow_each(self, lengths: Any, items: Sequence[Any], out: Array) -> None:
        """Allow one length, several or (with None) any, and give the first items their masks."""
        padding = [None] * (len(self._parts) - 1 - len(items))
        super()._allow([None, *items, *padding], out)
        if lengths is not None:
            out[self._cells[0]] = np.isin(self._lengths, lengths)
        if items and not out[self._cells[1]].any():  # with nothing to put in it, it is empty
            out[self._cells[0]] = self._lengths == 0
        elif not out[self._cells[0]].any():
            raise ValueError


class _Text(_Items):
    def __init__(self, space: spaces.Text) -> None:
        # Sorted, since the order of Gymnasium's own list differs from one process to the next.
        self._characters = sorted(space.character_set)
        self._order = [space.character_index(each) for each in self._characters]
        self._listed = len(space.character_list)
        super().__init__(_Number(len(self._characters)), space.min_length, space.max_length)

    def _build(self, values: list[Any]) -> Any:
        return "".join(self._characters[code] for code in super()._build(values))

    def _allow(self, mask: Any, out: Array) -> None:
        length, flags = mask
        ordered = None if flags is None else np.reshape(flags, self._listed)[self._order]
        super()._allow((length, ordered), out)


class _Graph(_Tuple):
    """Its nodes, its edges, and the two ends of each edge, which are counted round the nodes."""

    def __init__(self, space: spaces.Graph, node: Part, edge: Part | None, most: int) -> None:
        self._nodes = _Items(node, 1, most, space.node_space)
        self._edges = _Items(edge, 0, most, space.edge_space) if edge else None
        links = _Numbers(spaces.MultiDiscrete(np.full((most, 2), most)))
        super().__init__([self._nodes, self._edges, links] if self._edges else [self._nodes])

    def decode(self, actions: Array) -> Sequence[Any]:
        graphs = []
        for row, (nodes, *rest) in zip(actions, super().decode(actions), strict=True):
            if rest and (count := row[self._columns[1].start]):
                links = rest[1][:count] % int(1 + row[0])
                graphs.append(spaces.GraphInstance(nodes, rest[0], links))
            else:
                graphs.append(spaces.GraphInstance(nodes, None, None))
        return graphs

    def _allow(self, mask: Any, out: Array) -> None:
        out[:] = True
        for items, own, cells in zip((self._nodes, self._edges), mask, self._cells, strict=False):
            if items and isinstance(own, tuple):  # a mask for each, which also says how many
                items.allow_each(len(own), own, out[cells])
            elif items:
                items.allow((None, own), out[cells])


def _part(space: Any, agent: Any, levels: int | None, sequence_limit: int) -> Part:
    """Return a space as a part of an action, which is continuous if `levels` is None."""

    def inner(each: Any) -> Part:
        return _part(each, agent, levels, sequence_limit)

    match space:
        case spaces.Discrete():
            return _Number(int(space.n), int(space.start))
        case spaces.MultiDiscrete():
            return _Numbers(space)
        case spaces.MultiBinary():
            return _Bits(space)
        case spaces.Box() if math.prod(space.shape) * (levels or 1) > MAX_OPTIONS:
            raise OverflowError
        case spaces.Box():
            return _Levels(space, levels) if levels else _Floats(space)
        case spaces.Tuple():
            return _Tuple([inner(each) for each in space.spaces])
        case spaces.Dict():
            return _Dict({key: inner(each) for key, each in space.spaces.items()})
        case spaces.OneOf():
            return _OneOf([inner(each) for each in space.spaces])
        case spaces.Text():
            return _Text(space)
        case spaces.Sequence():
            item = space.feature_space
            return _Items(inner(item), 0, sequence_limit, item if space.stack else None)
        case spaces.Graph():
            edge = None if space.edge_space is None else inner(space.edge_space)
            return _Graph(space, inner(space.node_space), edge, sequence_limit)
    raise ArenaError(
        f"Agent '{agent}' acts in a {type(space).__name__} space, which is not one of Gymnasium's "
        "own. Describe the action with those, such as Discrete or Dict."
    )


def _holds_only_floats(space: Any) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.values() if isinstance(space, spaces.Dict) else space.spaces
        return all(map(_holds_only_floats, parts))
    return isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f"


class Actions:
    """The kind of action that covers all agents. It reads their masks and decodes their actions.

    Smaller spaces are padded, and the options that an agent lacks are masked.
    """

    def __init__(
        self, agents: Sequence[Any], each: Sequence[Any], levels: int, sequence_limit: int
    ) -> None:
        self._agents, self._spaces, self._parts = agents, each, list[Part]()
        continuous = all(isinstance(own, spaces.Box) or _holds_only_floats(own) for own in each)
        for agent, space in zip(agents, each, strict=True):
            try:
                part = _part(space, agent, None if continuous else levels, sequence_limit)
                if sum(part.counts) > MAX_OPTIONS:
                    raise OverflowError
            except OverflowError:
                raise ArenaError(
                    f"Agent '{agent}' acts in {space!s:.200}, which has more than {MAX_OPTIONS:,} "
                    "options. Make the space smaller, or lower `sequence_limit` or `action_levels`."
                ) from None
            self._parts.append(part)
        counts = [part.counts for part in self._parts]
        widest = tuple(map(max, zip_longest(*counts, fillvalue=1)))
        self.kind: Discrete | MultiDiscrete | Continuous = MultiDiscrete(widest)
        if continuous:
            self.kind = Continuous(len(widest))
        elif all(isinstance(space, spaces.Discrete) for space in each):
            self.kind = Discrete(widest[0])

        starts = np.cumsum(widest, dtype=int) - widest
        # In a choice that an agent lacks, only the first option is legal.
        self._padding = [starts[len(own) :] if not continuous else starts[:0] for own in counts]
        # For each seat: where its own options lie in the padded mask, and where its choices start.
        self._cells = [
            np.array([s + k for n, s in zip(own, starts, strict=False) for k in range(n)], int)
            for own in counts
        ]
        self._firsts = [np.cumsum(own, dtype=int) - own for own in counts]

    def mask_writer(self, seat: int, out: Array) -> Callable[[Any, Any], None]:
        """Return a function of an observation and an info, which writes their mask to `out`.

        `out` is [actions] bool, and all False. Without a mask, everything is allowed.
        """
        part, cells, firsts = self._parts[seat], self._cells[seat], self._firsts[seat]
        several = isinstance(self.kind, MultiDiscrete)
        own = np.empty(len(cells), bool) if several else out[: len(cells)]

        def write(observation: Any, info: Any) -> None:
            mask = observation.get(MASK) if isinstance(observation, Mapping) else None
            if mask is None and info:
                mask = info.get(MASK)
            try:
                part.allow(mask, own)
            except MISFITS as error:
                raise ArenaError(
                    f"Agent '{self._agents[seat]}' has the action mask {shown(mask)}, which does "
                    f"not fit its space {self._spaces[seat]!s:.200}. Give the mask that the "
                    "space's `sample` takes."
                ) from error
            if several:
                usable = mask is None or own.any()
                if usable and mask is not None:  # as in Gymnasium, an empty choice takes its first
                    own[firsts[~np.logical_or.reduceat(own, firsts)]] = True
                out[cells], out[self._padding[seat]] = own, usable

        return write

    def decode(self, seat: int, actions: Array) -> Sequence[Any]:
        """Convert Arena's actions ([rows, ...]) to members of the seat's own space."""
        part = self._parts[seat]
        return part.decode(actions.reshape(len(actions), -1)[:, : len(part.counts)])
