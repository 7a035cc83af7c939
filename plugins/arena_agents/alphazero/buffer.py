"""AlphaZero's replay buffer: the latest positions and their targets, sampled under symmetries.

A position's policy is stored sparsely, as one entry for each legal move. Positions and entries each
have a ring buffer of their own.
"""

from typing import Any, NamedTuple

import numpy as np

from arena import ArenaError, Array, Device, Kernel, Spec
from arena_agents.boards import auxiliary_images

ACTION_BITS, LEVELS = 16, (1 << 15) - 1  # an entry is `probability * LEVELS << 16 | action`
USUAL_MOVES = 48  # entries allowed for each position; if they have more, fewer positions fit
ILLEGAL = -1.0
UNKNOWN = 2.0  # an auxiliary target, until its game has ended
MAX_BYTES = 1 << 31
# Early targets go stale fast, so only the newest 1 / WINDOW of the positions so far are used,
# though never fewer than MIN_KEPT.
WINDOW, MIN_KEPT = 6, 32_768


class Samples(NamedTuple):
    """Positions with their targets, a row each."""

    features: Array  # [rows, features]
    policies: Array  # [rows, actions] float32: a probability, or ILLEGAL
    values: Array  # [rows, values + auxiliary targets] float32


class Rings(NamedTuple):
    """The buffer's arrays.

    Position k is row `k % len(features)`, and entry k is `entries[k % len(entries)]`.
    """

    features: Array  # [capacity, features]
    values: Array  # [capacity, values]
    spans: Array  # [capacity, 2] int64: the position's first entry, and the one after its last
    entries: Array  # int32


class Symmetries(NamedTuple):
    """The game's symmetries as int32 permutations, with the identity first."""

    features: Array  # [symmetries, features]: where each feature comes from
    actions: Array  # [symmetries, actions]: where each action goes
    values: Array  # [symmetries, values + auxiliary targets]: where each comes from


class ReplayBuffer:
    """Holds up to `capacity` positions, on the device of the last ones that it was given."""

    def __init__(
        self, spec: Spec, capacity: int, value_count: int, auxiliary: bool = False
    ) -> None:
        images = auxiliary_images(spec)[:, : spec.auxiliary_targets * auxiliary]
        values = np.c_[np.tile(np.arange(value_count), (len(images), 1)), value_count + images]
        value_count = values.shape[1]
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
        self._symmetries = Symmetries(
            features=np.array([features, *(s.features for s in spec.symmetries)], np.int32),
            actions=np.array(
                [actions, *(np.argsort(s.actions) for s in spec.symmetries)], np.int32
            ),
            values=values.astype(np.int32),
        )

    def __len__(self) -> int:
        return self._kept

    @property
    def added(self) -> int:
        """How many positions it has ever been given, which is the number of the next."""
        return self._added

    def add(self, features: Array, masks: Array, policies: Array, values: Array) -> None:
        """Store these positions over the oldest. `masks` and `policies` are [rows, actions]."""
        device = Device.of(masks)
        self._move_to(device)
        ends = device.packed(masks.sum(axis=1), np.int64).cumsum(0)
        entries = device.empty(int(ends[-1]), np.int32)
        pack_policies(len(masks), masks, policies, ends, entries)
        self._append(features, values, ends, entries)

    def revise(self, numbers: Array, columns: slice, values: Array) -> None:
        """Replace some columns of these positions' values. All are NumPy arrays."""
        kept, put = numbers >= self._added - self._capacity, Device.of(self._rings.values).put
        self._rings.values[put(numbers[kept] % self._capacity), columns] = put(values[kept])

    def sample(self, count: int, generator: np.random.Generator) -> Samples:
        """Return `count` random positions, each under a random symmetry."""
        rows = (self._added - 1 - generator.integers(len(self), size=count)) % self._capacity
        chosen, rings = generator.integers(len(self._symmetries.features), size=count), self._rings
        device = Device.of(rings.spans)
        samples = Samples(
            features=device.empty((count, rings.features.shape[1]), self._feature_type),
            policies=device.empty((count, self._actions), np.float32),
            values=device.empty((count, rings.values.shape[1]), np.float32),
        )
        copy_sample(count, device.put(rows), device.put(chosen), self._symmetries, rings, samples)
        return samples

    def save(self) -> dict[str, Any]:
        """Return the positions in use, oldest first."""
        device, rings = Device.of(self._rings.spans), self._rings
        rows = _ring_indices(device, self._added, len(self), self._capacity)
        features, values, spans = (device.get(device.take(ring, rows)) for ring in rings[:3])
        first = int(spans[0, 0]) if len(spans) else self._entries_added
        used = _ring_indices(
            device, self._entries_added, self._entries_added - first, len(rings.entries)
        )
        columns = features, values, spans[:, 1] - first, device.get(rings.entries[used])
        return {"added": self._added, "rows": columns}

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `save` returned."""
        self._added, self._kept = saved["added"] - len(saved["rows"][0]), 0
        self._append(*map(Device.of(self._rings.spans).put, saved["rows"]))

    def _append(self, features: Array, values: Array, ends: Array, entries: Array) -> None:
        """Write positions and their entries to the rings. Row k's entries stop at `ends[k]`."""
        device, rings, ends = Device.of(ends), self._rings, ends + self._entries_added
        starts = device.concatenate([device.full(1, self._entries_added, np.int64), ends])[:-1]
        self._added += len(ends)
        self._entries_added += len(entries)
        additions = features, values, device.xp.stack([starts, ends], 1), entries
        for ring, new, end in zip(
            rings, additions, [self._added] * 3 + [self._entries_added], strict=True
        ):
            ring[_ring_indices(device, end, min(len(new), len(ring)), len(ring))] = new[
                -len(ring) :
            ]
        kept = min(self._kept + len(ends), self._capacity, max(MIN_KEPT, self._added // WINDOW))
        first_entries = rings.spans[_ring_indices(device, self._added, kept, self._capacity), 0]
        self._kept = int((first_entries >= self._entries_added - len(rings.entries)).sum())

    def _move_to(self, device: Device) -> None:
        if (own := Device.of(self._rings.spans)) is not device:
            self._rings = Rings(*(device.put(own.get(ring)) for ring in self._rings))
            self._symmetries = Symmetries(*(device.put(own.get(each)) for each in self._symmetries))


def _ring_indices(device: Device, end: int, count: int, size: int) -> Array:
    """Return the indices, in a ring of `size`, of the `count` items before item `end`."""
    indices: Array = (device.arange(count) + (end - count)) % size
    return indices


@Kernel
def pack_policies(row: int, masks: Array, policies: Array, ends: Array, entries: Array) -> None:
    """Write one position's entries, one for each legal action."""
    index = ends[row - 1] if row else 0
    for action in range(masks.shape[1]):
        if masks[row, action]:
            entries[index] = int(policies[row, action] * LEVELS + 0.5) << ACTION_BITS | action
            index += 1


@Kernel
def copy_sample(
    index: int,
    rows: Array,  # [count]: which positions
    chosen: Array,  # [count]: which symmetry for each
    symmetries: Symmetries,
    rings: Rings,
    out: Samples,
) -> None:
    """Copy one position to `out` under its symmetry, and unpack its policy."""
    row, symmetry = rows[index], chosen[index]
    features, values, spans, entries = rings
    for feature in range(features.shape[1]):
        out.features[index, feature] = features[row, symmetries.features[symmetry, feature]]
    for action in range(out.policies.shape[1]):
        out.policies[index, action] = ILLEGAL
    entry = spans[row, 0] % len(entries)
    for _ in range(spans[row, 1] - spans[row, 0]):
        level, action = entries[entry] >> ACTION_BITS, entries[entry] & (1 << ACTION_BITS) - 1
        out.policies[index, symmetries.actions[symmetry, action]] = level / LEVELS
        entry = entry + 1 if entry + 1 < len(entries) else 0
    for value in range(values.shape[1]):
        out.values[index, value] = values[row, symmetries.values[symmetry, value]]
