"""Where arrays live. Code that asks a device for its arrays runs on either."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]  # or, on a GPU, a torch tensor
Shape: TypeAlias = int | tuple[int, ...]


class Device:
    """The CPU, whose arrays are NumPy's. A GPU has the same methods, and its arrays are tensors.

    Only `get` and `where_true` wait for a GPU.
    """

    name = "cpu"
    is_gpu = False
    xp: Any = np
    """`numpy` or `torch`, for the functions that both spell alike."""

    @staticmethod
    def of(array: Any) -> "Device":
        """The device that holds an array."""
        if isinstance(array, np.ndarray):
            return CPU
        from arena.arrays.tensors import GPU  # torch is slow to import

        return GPU

    def empty(self, shape: Shape, dtype: npt.DTypeLike) -> Array:
        """A new array that holds anything."""
        return np.empty(shape, dtype)

    def zeros(self, shape: Shape, dtype: npt.DTypeLike) -> Array:
        """A new array of zeros."""
        return np.zeros(shape, dtype)

    def full(self, shape: Shape, value: float, dtype: npt.DTypeLike) -> Array:
        """A new array of one value."""
        made = self.empty(shape, dtype)
        made[...] = value
        return made

    def arange(self, count: int) -> Array:
        """[count] int64, from 0."""
        return np.arange(count)

    def put(self, array: Array) -> Array:
        """A NumPy array's contents, on this device."""
        return array

    def get(self, array: Array) -> Array:
        """A NumPy copy of one of this device's arrays."""
        return np.array(array, order="C")

    def copy(self, array: Array) -> Array:
        """A copy on this device."""
        return np.array(array, order="C")

    def packed(self, array: Array, dtype: npt.DTypeLike) -> Array:
        """The array as this type and without gaps, copied only if need be."""
        return np.ascontiguousarray(array, dtype)

    def take(self, array: Array, rows: Array) -> Array:
        """`array[rows]`."""
        return array.take(rows, axis=0)

    def concatenate(self, parts: Sequence[Array]) -> Array:
        """The rows of all the parts."""
        return np.concatenate(parts)

    def where_true(self, flags: Array) -> Array:
        """The places at which a flat array is not zero."""
        return np.flatnonzero(flags)


CPU = Device()


def simulating() -> bool:
    """Whether Numba's CUDA simulator is switched on."""
    return os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0")
