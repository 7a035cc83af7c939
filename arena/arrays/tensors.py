"""A GPU's arrays: torch tensors, with records kept as bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from arena.arrays.device import Array, Device, Shape, simulating


class Records:
    """A structured array on a GPU. It is indexed by rows or by a field's name, as NumPy's is."""

    def __init__(self, contents: torch.Tensor, dtype: np.dtype[Any]) -> None:
        self.contents, self.dtype = contents, dtype  # contents: [..., dtype.itemsize] uint8
        self.shape = tuple(contents.shape[:-1])

    def __len__(self) -> int:
        return self.shape[0]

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


def _as(contents: torch.Tensor, dtype: np.dtype[Any]) -> Any:
    """[..., dtype.itemsize] bytes, viewed as that type."""
    shape, base = (*contents.shape[:-1], *dtype.shape), dtype.base
    if base.names:
        return Records(contents.view(*shape, base.itemsize), base)
    return contents.view(_torch_type(base)).view(shape)


def _torch_type(dtype: npt.DTypeLike) -> Any:
    return getattr(torch, np.dtype(dtype).name)


class Gpu(Device):
    """Torch's current GPU. Under Numba's CUDA simulator, tensors in main memory stand in for it."""

    name = "cuda"
    is_gpu = True
    xp = torch

    def __init__(self) -> None:
        self.simulated = simulating()
        self.place = torch.device("cpu" if self.simulated else "cuda")

    def empty(self, shape: Shape, dtype: npt.DTypeLike) -> Any:
        return self._make(torch.empty, shape, np.dtype(dtype))

    def zeros(self, shape: Shape, dtype: npt.DTypeLike) -> Any:
        return self._make(torch.zeros, shape, np.dtype(dtype))

    def arange(self, count: int) -> Any:
        return torch.arange(count, device=self.place)

    def put(self, array: Array) -> Any:
        array = np.array(array, order="C")
        contents = array[..., None].view(np.uint8) if array.dtype.names else array
        # From pageable memory, the driver has taken its copy by the time that this returns.
        moved = torch.from_numpy(contents).to(self.place, non_blocking=True, copy=True)
        return Records(moved, array.dtype) if array.dtype.names else moved

    def get(self, array: Any) -> Array:
        if isinstance(array, Records):
            return self.get(array.contents).view(array.dtype)[..., 0]
        return np.array(array.detach().cpu().numpy(), order="C")

    def copy(self, array: Any) -> Any:
        if isinstance(array, Records):
            return Records(self.copy(array.contents), array.dtype)
        return array.clone(memory_format=torch.contiguous_format)

    def packed(self, array: Any, dtype: npt.DTypeLike) -> Any:
        return array.to(_torch_type(dtype)).contiguous()

    def take(self, array: Any, rows: Array) -> Any:
        return array[rows]

    def concatenate(self, parts: Sequence[Any]) -> Any:
        if isinstance(parts[-1], Records):
            return Records(torch.cat([part.contents for part in parts]), parts[-1].dtype)
        return torch.cat(list(parts))

    def where_true(self, flags: Any) -> Any:
        return flags.nonzero()[:, 0].contiguous()

    def _make(self, factory: Any, shape: Shape, dtype: np.dtype[Any]) -> Any:
        shape = (*np.atleast_1d(shape).tolist(), *dtype.shape)
        if (base := dtype.base).names:
            contents = factory((*shape, base.itemsize), dtype=torch.uint8, device=self.place)
            return Records(contents, base)
        return factory(shape, dtype=_torch_type(base), device=self.place)


def describe(array: Any) -> dict[str, Any]:
    """Where a tensor or some records lie in memory, as an array interface."""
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


GPU = Gpu()
