"""The arrays that games' states and tables are made of."""

from dataclasses import field
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from arena import Array


def zeros(*shape: int, dtype: Any = np.int8) -> Any:
    """Return a field that starts as zeros. Small numbers make a state quick to copy."""
    return field(default_factory=partial(np.zeros, shape, dtype))


def nearest_first(sight: int) -> Array:
    """Return the offsets [cells, 2] of a square round the origin, by their steps from it."""
    offsets = product(range(-sight, sight + 1), repeat=2)
    return np.array(sorted(offsets, key=lambda at: abs(at[0]) + abs(at[1])))
