"""A cache of the network's evaluations, for the searches of one rollout.

A game's next search meets much of its last tree again, and games share their openings. So this
reuses trees, while each search still starts with fresh visit counts, as sequential halving needs.
"""

from typing import NamedTuple

import numpy as np

from arena import Array, Device, Kernel
from arena_agents.policies import Evaluator

MAX_BYTES = 1 << 25
MAX_ACTIONS = 512  # beyond this, the table would hold few positions


class Table(NamedTuple):
    """Evaluations by the hash of their observations. A newer one takes an older one's place."""

    keys: Array  # [places] uint64, or 0 where empty
    answers: Array  # [places, actions + seats] float32: the logits, and then the scores


class CachedEvaluator:
    """Answers as an `Evaluator` does, but runs it only for new positions. A GPU has no cache."""

    def __init__(self, evaluator: Evaluator, evaluations: int) -> None:
        """Make room for so many evaluations. Call `clear` whenever the weights change."""
        self._evaluator, spec = evaluator, evaluator.spec
        width = spec.actions.count + len(spec.seats)
        places = min(evaluations, MAX_BYTES // (4 * width))
        self._table = Table(np.zeros(places, np.uint64), np.empty((places, width), np.float32))
        feature_bytes = spec.flatten(np.zeros(1, spec.observation)).nbytes
        self._factors = np.random.default_rng(0).integers(
            1 << 64, size=feature_bytes + 1, dtype="u8"
        )

    def __call__(self, observations: Array, seats: Array) -> tuple[Array, Array]:
        spec, table, rows = self._evaluator.spec, self._table, len(seats)
        if Device.of(seats).is_gpu or spec.actions.count > MAX_ACTIONS:
            return self._evaluator(observations, seats)
        seen = np.ascontiguousarray(spec.flatten(observations)).view(np.uint8)
        found = Table(np.empty(rows, np.uint64), np.empty((rows, table.answers.shape[1]), "f4"))
        misses = np.empty(rows, np.int64)
        look_up(rows, seen, seats, self._factors, table, found, misses)
        if len(new := np.flatnonzero(misses >= 0)):
            answers = np.hstack(self._evaluator(observations.take(new, axis=0), seats[new]))
            found.answers[new] = table.answers[misses[new]] = answers
            table.keys[misses[new]] = found.keys[new]
        return found.answers[:, : spec.actions.count], found.answers[:, spec.actions.count :]

    def clear(self) -> None:
        """Forget every evaluation."""
        self._table.keys.fill(0)


@Kernel
def look_up(
    row: int,
    seen: Array,  # [rows, bytes]
    seats: Array,
    factors: Array,  # [bytes + 1] uint64: of a multilinear hash
    table: Table,
    found: Table,  # out, a place for each row
    misses: Array,  # out: the place that each row is to take in the table, or -1 if it is there
) -> None:
    key = factors[-1] * np.uint64(1 + seats[row])
    for index in range(seen.shape[1]):
        key += factors[index] * np.uint64(seen[row, index])
    place = np.int64((key >> np.uint64(32)) * np.uint64(len(table.keys)) >> np.uint64(32))
    found.keys[row], misses[row] = key, place
    if table.keys[place] == key:
        misses[row] = -1
        for column in range(table.answers.shape[1]):
            found.answers[row, column] = table.answers[place, column]
