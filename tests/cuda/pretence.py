"""Makes tensors in main memory as strict as those on a GPU, and notes each wait for one.

`Graph` stands in for a CUDA graph in the same way.
"""

import traceback
from functools import partial
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from arena import Kernel
from arena.arrays import Gpu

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


class Graph(TorchDispatchMode):
    """Notes the operations and launches of one call, to repeat them on the same memory.

    As in a CUDA graph, no Python of that call runs again, and nothing comes from main memory.
    """

    def __init__(self, call):
        super().__init__()
        self._nodes, launch = [], Kernel.__call__

        def noting(*arguments):
            self._nodes.append(partial(launch, *arguments))
            launch(*arguments)

        refuse = mock.patch.object(Gpu, "put", side_effect=AssertionError("a copy from the host"))
        with self, refuse, mock.patch.object(Kernel, "__call__", noting):
            call()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        def repeat():
            again = operation(*arguments, **keywords or {})
            for kept, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                kept.copy_(new)  # which a number that the host has read cannot do

        result = operation(*arguments, **keywords or {})
        if not operation.is_view:
            self._nodes.append(repeat)
        return result

    def replay(self):
        with torch._C.DisableTorchFunction():  # `Pretence` has judged them already
            for node in self._nodes:
                node()
