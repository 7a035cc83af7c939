"""The latest positions with their targets, drawn at random under the game's symmetries."""

from typing import Any, NamedTuple

import numpy as np

from arena import ArenaError, Array, Kernel, Spec

ILLEGAL, LEVELS = 0, 65534  # a policy is kept in 16 bits: ILLEGAL, or 1 + LEVELS * probability
MAX_BYTES = 1 << 31
# Early targets go stale fast, so only the newest of every WINDOW positions so far are used.
WINDOW, FEWEST = 6, 32_768


class Samples(NamedTuple):
    """Positions, a row each."""

    features: Array  # [rows, features]
    policies: Array  # [rows, actions] uint16
    values: Array  # [rows, values] float32, from -1 to 1


class Replay:
    """A ring: the newest rows overwrite the oldest."""

    def __init__(self, spec: Spec, capacity: int, value_count: int) -> None:
        feature_type = spec.flatten(np.zeros(0, spec.observation)).dtype
        self._columns = [
            (spec.features, feature_type),
            (spec.actions.count, np.dtype(np.uint16)),
            (value_count, np.dtype(np.float32)),
        ]
        most = MAX_BYTES // sum(width * dtype.itemsize for width, dtype in self._columns)
        if capacity > most:
            raise ArenaError(f"The `buffer` can hold up to {most:,} positions of '{spec.name}'.")
        self._stored, self._capacity, self._added = self._allocate(capacity), capacity, 0
        self._images = (  # [symmetries, features] and [symmetries, actions]
            np.array([np.arange(spec.features), *(s.features for s in spec.symmetries)], "u4"),
            np.array([np.arange(spec.actions.count), *(s.actions for s in spec.symmetries)], "u4"),
        )

    def __len__(self) -> int:
        return min(self._added, self._capacity, max(FEWEST, self._added // WINDOW))

    def add(self, features: Array, masks: Array, policies: Array, values: Array) -> None:
        """Keep these rows."""
        levels = np.where(masks, 1 + np.rint(policies * LEVELS), ILLEGAL)
        places = (self._added + np.arange(len(features))) % self._capacity
        for stored, new in zip(self._stored, (features, levels, values), strict=True):
            stored[places] = new
        self._added += len(features)

    def draw(self, count: int, generator: np.random.Generator) -> Samples:
        """Random rows, each under a random symmetry."""
        rows = (self._added - 1 - generator.integers(len(self), size=count)) % self._capacity
        turns = generator.integers(len(self._images[0]), size=count)
        drawn = self._allocate(count)
        copy_image(count, rows, turns, *self._images, *self._stored, *drawn)
        return drawn

    def save(self) -> dict[str, Any]:
        """The rows in use."""
        rows = [column.take(self._in_use(), axis=0) for column in self._stored]
        return {"added": self._added, "rows": rows}

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""
        self._added = saved["added"]
        for stored, rows in zip(self._stored, saved["rows"], strict=True):
            stored[self._in_use()] = rows

    def _in_use(self) -> Array:
        return np.arange(self._added - len(self), self._added) % self._capacity

    def _allocate(self, rows: int) -> Samples:
        return Samples(*(np.empty((rows, width), dtype) for width, dtype in self._columns))


@Kernel
def copy_image(
    index: int,
    rows: Array,  # [count]
    turns: Array,  # [count]
    feature_images: Array,
    action_images: Array,
    features: Array,
    policies: Array,
    values: Array,
    drawn_features: Array,  # out, like the next two
    drawn_policies: Array,
    drawn_values: Array,
) -> None:
    row, turn = rows[index], turns[index]
    for feature in range(features.shape[1]):
        drawn_features[index, feature] = features[row, feature_images[turn, feature]]
    for action in range(policies.shape[1]):
        drawn_policies[index, action] = policies[row, action_images[turn, action]]
    for value in range(values.shape[1]):
        drawn_values[index, value] = values[row, value]
