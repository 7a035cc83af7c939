"""The latest positions with their targets, drawn at random under the game's symmetries.

A position's policy is kept as one entry for each legal move, in a ring of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from arena import ArenaError, Array, Device, Kernel, Spec

ACTION_BITS, LEVELS = 16, (1 << 15) - 1  # an entry is `probability * LEVELS << 16 | action`
USUAL_MOVES = 48  # room for each position; with more legal moves than that, fewer are kept
ILLEGAL = -1.0
MAX_BYTES = 1 << 31
# Early targets go stale fast, so only the newest of every WINDOW positions so far are used.
WINDOW, FEWEST = 6, 32_768


class Samples(NamedTuple):
    """Positions, a row each."""

    features: Array  # [rows, features]
    policies: Array  # [rows, actions] float32: a probability, or ILLEGAL
    values: Array  # [rows, values] float32, from -1 to 1


class Rings(NamedTuple):
    """Position k is row `k % len(features)`, and entry k is `entries[k % len(entries)]`."""

    features: Array  # [capacity, features]
    values: Array  # [capacity, values]
    spans: Array  # [capacity, 2] int64: the position's first entry, and the one after its last
    entries: Array  # int32


class ReplayBuffer:
    """The newest positions overwrite the oldest. It moves to the device of those it is given."""

    def __init__(self, spec: Spec, capacity: int, value_count: int) -> None:
        self._actions, self._capacity = spec.actions.count, capacity
        self._feature_type = spec.flatten(np.zeros(0, spec.observation)).dtype
        moves = min(spec.actions.count, USUAL_MOVES)
        size = spec.features * self._feature_type.itemsize + 4 * (value_count + 4 + moves)
        if capacity > (most := MAX_BYTES // size):
            raise ArenaError(f"The `buffer` can hold up to {most:,} positions of '{spec.name}'.")
        self._rings = Rings(
            features=np.zeros((capacity, spec.features), self._feature_type),
            values=np.zeros((capacity, value_count), np.float32),
            spans=np.zeros((capacity, 2), np.int64),
            entries=np.zeros(capacity * moves + spec.actions.count, np.int32),
        )
        self._added = self._entries_added = self._kept = 0
        features, actions = np.arange(spec.features), np.arange(spec.actions.count)
        self._images = [  # where each feature comes from, and where each action goes
            np.array([features, *(s.features for s in spec.symmetries)], np.int32),
            np.array([actions, *(np.argsort(s.actions) for s in spec.symmetries)], np.int32),
        ]

    def __len__(self) -> int:
        return self._kept

    def add(self, features: Array, masks: Array, policies: Array, values: Array) -> None:
        """Keep these rows."""
        device = Device.of(masks)
        self._move_to(device)
        ends = device.packed(masks.sum(axis=1), np.int64).cumsum(0)
        entries = device.empty(int(ends[-1]), np.int32)
        list_entries(len(masks), masks, policies, ends, entries)
        self._append(features, values, ends, entries)

    def draw(self, count: int, generator: np.random.Generator) -> Samples:
        """Random rows, each under a random symmetry."""
        rows = (self._added - 1 - generator.integers(len(self), size=count)) % self._capacity
        turns, rings = generator.integers(len(self._images[0]), size=count), self._rings
        device = Device.of(rings.spans)
        drawn = Samples(
            device.empty((count, rings.features.shape[1]), self._feature_type),
            device.empty((count, self._actions), np.float32),
            device.empty((count, rings.values.shape[1]), np.float32),
        )
        copy_image(count, device.put(rows), device.put(turns), *self._images, *rings, *drawn)
        return drawn

    def save(self) -> dict[str, Any]:
        """The rows in use."""
        device, rings = Device.of(self._rings.spans), self._rings
        rows = _last(device, self._added, len(self), self._capacity)
        features, values, spans = (device.get(device.take(ring, rows)) for ring in rings[:3])
        first = int(spans[0, 0]) if len(spans) else self._entries_added
        used = _last(device, self._entries_added, self._entries_added - first, len(rings.entries))
        columns = features, values, spans[:, 1] - first, device.get(rings.entries[used])
        return {"added": self._added, "rows": columns}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""
        self._added, self._kept = saved["added"] - len(saved["rows"][0]), 0
        self._append(*map(Device.of(self._rings.spans).put, saved["rows"]))

    def _append(self, features: Array, values: Array, ends: Array, entries: Array) -> None:
        """`ends` is [rows]: where each one's entries end."""
        device, rings, ends = Device.of(ends), self._rings, ends + self._entries_added
        starts = device.concatenate([device.full(1, self._entries_added, np.int64), ends])[:-1]
        self._added += len(ends)
        self._entries_added += len(entries)
        news = features, values, device.xp.stack([starts, ends], 1), entries
        for ring, new, end in zip(
            rings, news, [self._added] * 3 + [self._entries_added], strict=True
        ):
            ring[_last(device, end, min(len(new), len(ring)), len(ring))] = new[-len(ring) :]
        kept = min(self._kept + len(ends), self._capacity, max(FEWEST, self._added // WINDOW))
        firsts = rings.spans[_last(device, self._added, kept, self._capacity), 0]
        self._kept = int((firsts >= self._entries_added - len(rings.entries)).sum())

    def _move_to(self, device: Device) -> None:
        if (own := Device.of(self._rings.spans)) is not device:
            self._rings = Rings(*(device.put(own.get(ring)) for ring in self._rings))
            self._images = [device.put(own.get(image)) for image in self._images]


def _last(device: Device, end: int, count: int, size: int) -> Array:
    """The places in a ring of the `count` items before item `end`."""
    places: Array = (device.arange(count) + (end - count)) % size
    return places


@Kernel
def list_entries(row: int, masks: Array, policies: Array, ends: Array, entries: Array) -> None:
    place = ends[row - 1] if row else 0
    for action in range(masks.shape[1]):
        if masks[row, action]:
            entries[place] = int(policies[row, action] * LEVELS + 0.5) << ACTION_BITS | action
            place += 1


@Kernel
def copy_image(
    index: int,
    rows: Array,  # [count]
    turns: Array,  # [count]
    feature_images: Array,  # [symmetries, features]
    action_images: Array,  # [symmetries, actions]
    features: Array,  # the rings, down to `entries`
    values: Array,
    spans: Array,
    entries: Array,
    drawn_features: Array,  # out, like the next two
    drawn_policies: Array,
    drawn_values: Array,
) -> None:
    row, turn = rows[index], turns[index]
    for feature in range(features.shape[1]):
        drawn_features[index, feature] = features[row, feature_images[turn, feature]]
    for action in range(drawn_policies.shape[1]):
        drawn_policies[index, action] = ILLEGAL
    place = spans[row, 0] % len(entries)
    for _ in range(spans[row, 1] - spans[row, 0]):
        level, action = entries[place] >> ACTION_BITS, entries[place] & (1 << ACTION_BITS) - 1
        drawn_policies[index, action_images[turn, action]] = level / LEVELS
        place = place + 1 if place + 1 < len(entries) else 0
    for value in range(values.shape[1]):
        drawn_values[index, value] = values[row, value]
