"""The default of an array in a state that is a dataclass."""

from dataclasses import field
from functools import partial
from typing import Any

import numpy as np


def zeros(*shape: int, dtype: Any = np.int8) -> Any:
    """Return a field that starts as zeros. Small numbers make a state quick to copy."""
    return field(default_factory=partial(np.zeros, shape, dtype))
