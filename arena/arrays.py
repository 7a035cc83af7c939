"""Arrays on the CPU (NumPy) or on a GPU (torch), behind one small interface.

Code that asks a `Device` for its arrays runs on either. Torch is imported only by `gpu()`.
"""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]  # or, on a GPU, a torch tensor
Shape: TypeAlias = int | tuple[int, ...]


class Device:
    """Makes and moves arrays. This class is the CPU, and a GPU has the same methods.

    The CPU's arrays are NumPy's, and a GPU's are torch tensors. Only `get` and `where_true` wait
    for a GPU.

    Attributes:
        name: "cpu" or "cuda".
        is_gpu: Whether its arrays are tensors.
        xp: `numpy` or `torch`, for the functions that both spell alike.
    """

    name = "cpu"
    is_gpu = False
    xp: Any = np

    @staticmethod
    def of(array: Any) -> "Device":
        """Return the device that holds an array."""
        return CPU if isinstance(array, np.ndarray) else gpu()

    def empty(self, shape: Shape, dtype: npt.DTypeLike) -> Array:
        """Make an uninitialised array."""
        return np.empty(shape, dtype)

    def zeros(self, shape: Shape, dtype: npt.DTypeLike) -> Array:
        """Make an array of zeros."""
        return np.zeros(shape, dtype)

    def full(self, shape: Shape, value: float, dtype: npt.DTypeLike) -> Array:
        """Make an array of one value."""
        made = self.empty(shape, dtype)
        made[...] = value
        return made

    def arange(self, count: int) -> Array:
        """Make the array [count] int64 of 0, 1, 2 and so on."""
        return np.arange(count)

    def put(self, array: Array) -> Array:
        """Move a NumPy array to this device."""
        return array

    def get(self, array: Array) -> Array:
        """Copy one of this device's arrays to NumPy."""
        return np.array(array, order="C")

    def copy(self, array: Array) -> Array:
        """Copy an array within this device."""
        return np.array(array, order="C")

    def packed(self, array: Array, dtype: npt.DTypeLike) -> Array:
        """Return the array as this type and contiguous, copied only if need be."""
        return np.ascontiguousarray(array, dtype)

    def take(self, array: Array, rows: Array) -> Array:
        """Return `array[rows]`."""
        return array.take(rows, axis=0)

    def concatenate(self, parts: Sequence[Array]) -> Array:
        """Join arrays along their first axis."""
        return np.concatenate(parts)

    def where_true(self, flags: Array) -> Array:
        """Return the indices at which a flat array is not zero."""
        return np.flatnonzero(flags)


CPU = Device()


def simulating() -> bool:
    """Return whether Numba's CUDA simulator is switched on."""
    return os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0")


class Records:
    """A structured array on a GPU. It is indexed by rows or by a field's name, as NumPy's is."""

    def __init__(self, contents: Any, dtype: np.dtype[Any]) -> None:
        self.contents, self.dtype = contents, dtype  # contents: a tensor [..., itemsize] uint8
        self.shape = tuple(contents.shape[:-1])

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, str):
            return Records(self.contents[index], self.dtype)
        fields: Any = self.dtype.fields
        dtype, start, *_ = fields[index]
        return _as(self.contents[..., start : start + dtype.itemsize], dtype)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, str):
            self[index][...] = value
        else:
            self.contents[index] = value.contents if isinstance(value, Records) else value


def _as(contents: Any, dtype: np.dtype[Any]) -> Any:
    """View bytes [..., dtype.itemsize] as that type."""
    shape, base = (*contents.shape[:-1], *dtype.shape), dtype.base
    if base.names:
        return Records(contents.view(*shape, base.itemsize), base)
    return contents.view(_torch_type(base)).view(shape)


def gather(tensor: Any, *indices: Array) -> Any:
    """Return `tensor[indices]`. A GPU can index wide unsigned integers only as signed ones."""
    name = "" if isinstance(tensor, Records) else str(tensor.dtype)
    if name in ("torch.uint16", "torch.uint32", "torch.uint64"):
        return tensor.view(_torch_type(name.removeprefix("torch.u")))[indices].view(tensor.dtype)
    return tensor[indices]


def _torch_type(dtype: npt.DTypeLike) -> Any:
    return getattr(gpu().xp, np.dtype(dtype).name)


class Gpu(Device):
    """Torch's current GPU. Under Numba's CUDA simulator, tensors in main memory stand in for it."""

    name = "cuda"
    is_gpu = True

    def __init__(self) -> None:
        import torch  # slow to import

        self.xp, self.simulated = torch, simulating()
        self.torch_device = torch.device("cpu" if self.simulated else "cuda")

    def empty(self, shape: Shape, dtype: npt.DTypeLike) -> Any:
        return self._make(self.xp.empty, shape, np.dtype(dtype))

    def zeros(self, shape: Shape, dtype: npt.DTypeLike) -> Any:
        return self._make(self.xp.zeros, shape, np.dtype(dtype))

    def arange(self, count: int) -> Any:
        return self.xp.arange(count, device=self.torch_device)

    def put(self, array: Array) -> Any:
        array = np.array(array, order="C")
        contents = array[..., None].view(np.uint8) if array.dtype.names else array
        # From pageable memory, the driver has taken its copy by the time that this returns.
        moved = self.xp.from_numpy(contents).to(self.torch_device, non_blocking=True, copy=True)
        return Records(moved, array.dtype) if array.dtype.names else moved

    def get(self, array: Any) -> Array:
        if isinstance(array, Records):
            return self.get(array.contents).view(array.dtype)[..., 0]
        return np.array(array.detach().cpu().numpy(), order="C")

    def copy(self, array: Any) -> Any:
        if isinstance(array, Records):
            return Records(self.copy(array.contents), array.dtype)
        return array.clone(memory_format=self.xp.contiguous_format)

    def packed(self, array: Any, dtype: npt.DTypeLike) -> Any:
        return array.to(_torch_type(dtype)).contiguous()

    def take(self, array: Any, rows: Array) -> Any:
        return gather(array, rows)

    def concatenate(self, parts: Sequence[Any]) -> Any:
        if isinstance(parts[-1], Records):
            return Records(self.xp.cat([part.contents for part in parts]), parts[-1].dtype)
        return self.xp.cat(list(parts))

    def where_true(self, flags: Any) -> Any:
        return flags.nonzero()[:, 0].contiguous()

    def _make(self, factory: Any, shape: Shape, dtype: np.dtype[Any]) -> Any:
        shape = (*np.atleast_1d(shape).tolist(), *dtype.shape)
        if (base := dtype.base).names:
            contents = factory(
                (*shape, base.itemsize), dtype=self.xp.uint8, device=self.torch_device
            )
            return Records(contents, base)
        return factory(shape, dtype=_torch_type(base), device=self.torch_device)


def array_interface(array: Any) -> dict[str, Any]:
    """Describe where a tensor or some records lie in memory, as a CUDA array interface."""
    if isinstance(array, Records):
        tensor, dtype, strides = array.contents, array.dtype, array.contents.stride()[:-1]
    else:
        tensor, dtype = array, np.dtype(str(array.dtype).removeprefix("torch."))
        strides = tuple(stride * dtype.itemsize for stride in array.stride())
    return {
        "version": 3,
        "data": (tensor.data_ptr(), False),
        "shape": tuple(array.shape),
        "strides": None if tensor.is_contiguous() else strides,
        "typestr": dtype,
    }


@cache
def gpu() -> Gpu:
    """Return the GPU. There is one such object, so devices compare with `is`."""
    return Gpu()
