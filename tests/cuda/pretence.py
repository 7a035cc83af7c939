"""Makes tensors in main memory as strict as those on a GPU, and notes each wait for one."""

import traceback

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

PLACE = torch.device("cpu", 0)  # plain tensors are made on "cpu", with no number
WAITS = {
    "item",
    "tolist",
    "cpu",
    "nonzero",
    "unique",
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
}
CROSSING = {"copy_", "__set__"}  # may take tensors of both devices
# All that torch's CUDA build can do with unsigned integers wider than a byte.
STORAGE = {"__get__", "__len__", "view", "clone", "data_ptr", "stride", "is_contiguous", "to"}
STORAGE |= {"detach", "cpu", "cat", "untyped_storage", "dim", "__getitem__", "__setitem__"}


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


class Pretence(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = []  # for each, the names of the functions that it came through

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = function.__name__, keywords or {}
        given = tree_leaves((arguments, keywords))
        tensors = [each for each in given if isinstance(each, torch.Tensor)]
        theirs = [each for each in tensors if on_gpu(each)]
        if theirs:
            self._judge(name, given, tensors, theirs)
        result = function(*arguments, **keywords)
        if theirs and name == "cpu":
            result = result.clone()
        elif (theirs and name not in CROSSING) or any(each is PLACE for each in given):
            for each in tree_leaves(result):
                if isinstance(each, torch.Tensor):
                    each.untyped_storage().on_gpu = True
        return result

    def _judge(self, name, given, tensors, theirs):
        assert name not in ("numpy", "__array__"), "a GPU's tensor was read as a NumPy array"
        ours = [each for each in tensors if not on_gpu(each) and each.dim()]
        ours += [each for each in given if isinstance(each, np.ndarray)]
        assert name in CROSSING or not ours, f"{name} was given arrays of two devices"
        indices = tensors[1 : len(tensors) - (name == "__setitem__" and given[-1] is tensors[-1])]
        indices = indices if name in ("__getitem__", "__setitem__") else []
        if theirs[0].dtype in (torch.uint16, torch.uint32, torch.uint64):
            assert name in STORAGE, f"a GPU cannot {name} unsigned integers"
            assert not indices, "a GPU cannot index unsigned integers by a tensor"
        if name in WAITS or ours or any(index.dtype == torch.bool for index in indices):
            self.waits.append([frame.name for frame in traceback.extract_stack()])
