"""Tracing any torch module into the `steps` of a program.

The module is traced for one row. A traced tensor holds the addresses of its numbers, so reshaping,
slicing and joining cost nothing: torch does them to the addresses.
"""

# mypy: allow-untyped-calls

import math
import operator
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from arena import ArenaError, explain
from arena_agents.networks.simd import NARROW
from arena_agents.networks.steps import (
    ADD,
    DIVIDE,
    EXP,
    GATE,
    GREATER,
    LOG,
    MAXIMUM,
    MULTIPLY,
    POWER,
    PRODUCT,
    SIN,
    STEP,
    TANH,
    Program,
)


def trace(module: nn.Module, sizes: Sequence[int]) -> Program:
    """Return the program of a module that takes float tensors [1, size], and returns one tensor."""
    try:
        with warnings.catch_warnings(action="ignore"):
            examples = tuple(torch.zeros(1, size) for size in sizes)
            graph = torch.export.export(module.eval(), examples).run_decompositions().module()
    except Exception as error:
        raise ArenaError(f"Its network cannot be traced: {explain(error):.400}") from error
    writer, values = _Writer(), dict[Any, Any]()
    inputs = iter([writer.new(1, size) for size in sizes])
    with torch.no_grad():
        for node in graph.graph.nodes:
            given, named = torch.fx.node.map_arg((node.args, node.kwargs), values.get)
            if node.op == "placeholder":
                values[node] = next(inputs)
            elif node.op == "get_attr":
                values[node] = operator.attrgetter(node.target)(graph)
            elif node.op == "call_function":
                values[node] = writer.call(node.target, given, named)
    return writer.program(given[0][0])


@dataclass
class _Traced:
    """A tensor that depends on the inputs."""

    addresses: Tensor
    writer: "_Writer"

    def __add__(self, other: Any) -> "_Traced":
        return self.writer.each(ADD, self, other)

    def __mul__(self, other: Any) -> "_Traced":
        return self.writer.each(MULTIPLY, self, other)

    def __sub__(self, other: Any) -> "_Traced":
        return self.writer.each(ADD, self, other * -1)

    def __rsub__(self, other: Any) -> "_Traced":
        return self.writer.each(ADD, self * -1, other)

    __radd__, __rmul__ = __add__, __mul__

    def moved(self, move: Callable[[Tensor], Tensor]) -> "_Traced":
        """Return the same numbers, arranged as `move` arranges a tensor."""
        return _Traced(move(self.addresses), self.writer)


# The operations that only arrange their first argument's numbers.
ARRANGING = {
    *("alias", "clone", "expand", "flip", "gather", "index", "index_select", "permute", "repeat"),
    *("select", "slice", "split_with_sizes", "squeeze", "unsqueeze", "view"),
}


class _Writer:
    """Writes the steps of a program. Each public method that takes tensors writes some."""

    def __init__(self) -> None:
        self._steps, self._table = list[tuple[int, ...]](), list[int]()
        self._size, self._constants = 0, dict[int, Tensor]()
        self._operations = _operations(self)

    def program(self, result: Any) -> Program:
        """Return the steps so far."""
        outputs = self.placed(result).addresses.flatten().int().numpy().copy()
        memory = np.zeros((1, self._size + NARROW), np.float32)  # a product reads whole vectors
        for start, constant in self._constants.items():
            memory[0, start : start + constant.numel()] = constant.flatten().numpy()
        return Program(
            np.array(self._steps, STEP), np.array(self._table, np.int32), memory, outputs
        )

    def call(self, target: Any, given: Sequence[Any], named: dict[str, Any]) -> Any:
        """Return the result of one of torch's core operations."""
        flat = [each for part in given for each in (part if isinstance(part, list) else [part])]
        if target is operator.getitem or not any(isinstance(each, _Traced) for each in flat):
            return target(*given, **named)
        name = target.__name__.partition(".")[0]
        if name in ARRANGING and sum(isinstance(each, _Traced) for each in flat) == 1:
            if isinstance(given[0], _Traced):
                made = target(given[0].addresses.contiguous(), *given[1:], **named)
                many = isinstance(made, list)
                return [_Traced(each, self) for each in made] if many else _Traced(made, self)
        elif name in self._operations and named.get("dtype") in (None, torch.float32, torch.bool):
            with suppress(TypeError):  # it has a setting that is not written here
                return self._operations[name](*given, **named)
        raise ArenaError(f"Its network uses torch's `{name}` in a way that cannot be exported.")

    def new(self, *shape: int) -> _Traced:
        """Return a tensor in fresh memory."""
        start, self._size = self._size, self._size + math.prod(shape)
        return _Traced(torch.arange(start, self._size).reshape(shape), self)

    def placed(self, value: Any, inner: int = -1) -> _Traced:
        """Return any value as a traced one. A constant is stored along the axis `inner`."""
        if isinstance(value, _Traced):
            return value
        tensor = torch.as_tensor(value).detach().float()
        tensor = tensor[(None,) * (-inner - tensor.dim())].movedim(inner, -1)
        self._constants[self._size] = tensor
        return self.new(*tensor.shape).moved(lambda each: each.movedim(-1, inner))

    def each(self, kind: int, left: Any, right: Any = None, inner: int | None = None) -> _Traced:
        """Apply a function to each pair of numbers, in rows along the axis that lies in memory."""
        lead = (left if isinstance(left, _Traced) else right).addresses
        axes = (a for a in range(-1, -lead.dim() - 1, -1) if lead.shape[a] > 1)
        inner = inner or next((a for a in axes if (lead.diff(dim=a) == 1).all()), -1)
        pair = [
            self.placed(each, inner).addresses for each in (left, left if right is None else right)
        ]
        pair = [
            each.movedim(inner, -1) for each in torch.broadcast_tensors(*torch.atleast_1d(pair))
        ]
        out = self.new(*pair[0].shape)
        if out.addresses.numel():
            strides = [each.diff().unique().tolist() or [0] for each in pair]
            length = pair[0].shape[-1] if all(len(each) == 1 for each in strides) else 1
            rows = [self._listed(each.reshape(-1, length)) for each in pair]
            start, count = int(out.addresses.min()), out.addresses.numel() // length
            self._steps.append((kind, start, count, length, 0, *rows, strides[0][0], strides[1][0]))
        return out.moved(lambda each: each.movedim(-1, inner))

    def product(self, left: Any, right: Any) -> _Traced:
        """Multiply [..., inner] by [inner, columns]."""
        first, second = self._in_rows(left), self._in_rows(right)
        inner, columns = second.shape
        out = self.new(*first.shape[:-1], length := -(-columns // NARROW) * NARROW)
        start, count = int(out.addresses.min()), math.prod(first.shape[:-1])
        rows = self._listed(first.reshape(count, inner)), self._listed(second)
        self._steps.append((PRODUCT, start, count, length, inner, *rows, 1, 1))
        return out.moved(lambda each: each[..., :columns])

    def joined(self, parts: Sequence[Any], axis: int = 0) -> _Traced:
        """Join tensors along an axis."""
        return _Traced(torch.cat([self.placed(each).addresses for each in parts], axis), self)

    def reduced(self, kind: int, x: _Traced, axes: Any = None, keep: bool = False) -> _Traced:
        """Add up, or take the maximum, by halving each axis until one number is left."""
        axes = range(x.addresses.dim()) if axes in (None, []) else np.atleast_1d(axes).tolist()
        for axis in axes:
            while (size := x.addresses.shape[axis]) > 1:
                a, b, odd = x.addresses.split([size // 2, size // 2, size % 2], axis)
                halved = self.each(kind, _Traced(a, self), _Traced(b, self))
                x = self.joined([halved, _Traced(odd, self)], axis)
        return x if keep else x.moved(lambda each: each.squeeze(tuple(axes)))

    def windows(
        self, x: _Traced, fill: float, size: Any, stride: Any, padding: Any, dilation: Any
    ) -> Tensor:
        """Return the addresses [batch, rows, columns, taps, channels] under a sliding window."""
        grid = self._in_rows(x.moved(lambda each: each.movedim(1, -1)))
        blank = self.placed(torch.full(grid.shape[-1:], fill)).addresses
        sides = grid.dim() - 2
        settings = np.stack(
            [np.resize(each, sides) for each in (size, stride, padding, dilation)], 1
        )
        for axis, margin in enumerate(settings[:, 2].tolist(), start=1):
            edge = blank.expand(*grid.shape[:axis], margin, *grid.shape[axis + 1 :])
            grid = torch.cat([edge, grid, edge], axis)
        for axis, (taps, step, _, gap) in enumerate(settings.tolist(), start=1):
            grid = grid.unfold(axis, gap * (taps - 1) + 1, step)[..., ::gap]
        return grid.flatten(sides + 2).transpose(-1, -2)

    def convolution(
        self, x: _Traced, weight: Tensor, bias: Tensor | None, *settings: Any
    ) -> _Traced:
        """Convolve [batch, channels, ...], in one or two dimensions."""
        stride, padding, dilation, transposed, _, groups = settings
        if transposed or isinstance(weight, _Traced):
            raise ArenaError(
                "Its network has a kind of convolution that cannot be exported this way."
            )
        seen = self.windows(x, 0.0, weight.shape[2:], stride, padding, dilation)
        kernel = weight.flatten(2).permute(2, 1, 0)  # [taps, channels of a group, outputs]
        if groups == len(weight) == seen.shape[-1]:  # depthwise
            pairs = zip(seen.unbind(-2), kernel[:, 0], strict=True)
            made: _Traced = reduce(
                operator.add, (_Traced(tap, self) * factors for tap, factors in pairs)
            )
        else:
            parts = [
                self.product(self._copied(own).moved(lambda a: a.flatten(-2)), matrix.flatten(0, 1))
                for own, matrix in zip(
                    seen.chunk(groups, -1), kernel.chunk(groups, -1), strict=True
                )
            ]
            made = self.joined(parts, -1)
        return (made if bias is None else made + bias).moved(lambda each: each.movedim(-1, 1))

    def _in_rows(self, value: Any) -> Tensor:
        """Return a value's addresses, of a copy if its last axis does not lie in a row."""
        addresses = self.placed(value).addresses
        return addresses if (addresses.diff() == 1).all() else self._copied(addresses).addresses

    def _copied(self, addresses: Tensor) -> _Traced:
        return self.each(MAXIMUM, _Traced(addresses, self), inner=-1)

    def _listed(self, rows: Tensor) -> int:
        self._table += rows[:, 0].tolist()
        return len(self._table) - len(rows)


def _operations(writer: _Writer) -> dict[str, Callable[..., Any]]:
    """Return how to write each of torch's core operations that does arithmetic."""
    each, product, reduced = writer.each, writer.product, writer.reduced

    def mean(x: _Traced, axes: Any = None, keep: bool = False, **_: Any) -> _Traced:
        total = reduced(ADD, x, axes, keep)
        return total * (total.addresses.numel() / x.addresses.numel())

    def minimum(a: Any, b: Any) -> _Traced:
        return each(MAXIMUM, a * -1, b * -1) * -1

    def clamp(x: _Traced, low: Any = None, high: Any = None) -> _Traced:
        x = x if low is None else each(MAXIMUM, x, low)
        return x if high is None else minimum(x, high)

    def where(test: Any, a: Any, b: Any) -> _Traced:
        flags = writer.placed(test)
        return each(GATE, a, flags) + each(GATE, b, 1 - flags)

    def softmax(x: _Traced, axis: int, *_: Any) -> _Traced:
        weights = each(EXP, x - reduced(MAXIMUM, x, axis, True))
        return each(DIVIDE, weights, reduced(ADD, weights, axis, True))

    def gelu(x: _Traced, approximate: str = "none") -> _Traced:
        if approximate == "tanh":
            return x * 0.5 * (each(TANH, (x * x * 0.044715 + 1) * x * math.sqrt(2 / math.pi)) + 1)
        # The normal distribution's tail, within 1e-7 (Abramowitz and Stegun, 26.2.17).
        size = each(MAXIMUM, x, x * -1)
        t = each(DIVIDE, 1.0, size * 0.2316419 + 1)
        factors = -1.821255978, 1.781477937, -0.356563782, 0.319381530
        tail: _Traced = reduce(lambda total, factor: (total + factor) * t, factors, t * 1.330274429)
        return each(GATE, x, x) - size * tail * each(EXP, x * x * -0.5) * (1 / math.sqrt(math.tau))

    def layer_norm(x: _Traced, shape: Any, gain: Any, bias: Any, epsilon: float) -> Any:
        centred = x - mean(x, axes := list(range(-len(shape), 0)), True)
        normal = centred * each(POWER, mean(centred * centred, axes, True) + epsilon, -0.5)
        return [normal * (1 if gain is None else gain) + (0 if bias is None else bias)]

    def batch_norm(x: _Traced, gain: Any, bias: Any, *statistics: Any) -> Any:
        centre, variance, _, epsilon = statistics
        scale = (1 if gain is None else gain) / (variance + epsilon).sqrt()
        shift, shape = (
            (0 if bias is None else bias) - centre * scale,
            (-1, *[1] * (x.addresses.dim() - 2)),
        )
        return [x * scale.view(shape) + shift.view(shape)]

    def max_pool(
        x: _Traced, size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1
    ) -> Any:
        seen = _Traced(
            writer.windows(x, -math.inf, size, stride or size, padding, dilation), writer
        )
        return [reduced(MAXIMUM, seen, -2).moved(lambda addresses: addresses.movedim(-1, 1))]

    def average_pool(x: _Traced, size: Any, stride: Any = None, padding: Any = 0) -> _Traced:
        seen = _Traced(writer.windows(x, 0.0, size, stride or size, padding, 1), writer)
        return mean(seen, -2).moved(lambda addresses: addresses.movedim(-1, 1))

    def batched(left: Any, right: Any) -> _Traced:
        pairs = zip(writer.placed(left).addresses, writer.placed(right).addresses, strict=True)
        return writer.joined(
            [product(_Traced(a[None], writer), _Traced(b, writer)) for a, b in pairs]
        )

    def padded(x: _Traced, sides: Any, value: float = 0) -> _Traced:
        blank = int(writer.placed(value).addresses)
        return x.moved(lambda addresses: functional.pad(addresses, sides, value=blank))

    def unequal(a: Any, b: Any) -> _Traced:
        return each(GREATER, a, b) + each(GREATER, b, a)

    return {
        "_assert_tensor_metadata": lambda *_, **__: None,
        "_native_batch_norm_legit_no_training": batch_norm,
        "_softmax": softmax,
        "_to_copy": lambda x, dtype=None, **_: unequal(x, 0) if dtype is torch.bool else x,
        "abs": lambda x: each(MAXIMUM, x, x * -1),
        "add": lambda a, b, alpha=1: each(ADD, a, b if alpha == 1 else b * alpha),
        "addmm": lambda bias, a, b: product(a, b) + bias,
        "amax": lambda x, *where: reduced(MAXIMUM, x, *where),
        "any": lambda x, *where: reduced(MAXIMUM, x, *where),
        "avg_pool2d": average_pool,
        "bmm": batched,
        "cat": writer.joined,
        "clamp": clamp,
        "constant_pad_nd": padded,
        "convolution": writer.convolution,
        "cos": lambda x: each(SIN, x + math.pi / 2),
        "div": lambda a, b: each(DIVIDE, a, b),
        "elu": lambda x, a=1, b=1, c=1: (
            (each(GATE, x, x) + (each(EXP, minimum(x, 0) * c) - 1) * a) * b
        ),
        "eq": lambda a, b: 1 - unequal(a, b),
        "exp": lambda x: each(EXP, x),
        "full_like": lambda x, value, **_: torch.full(x.addresses.shape, value),
        "ge": lambda a, b: 1 - each(GREATER, b, a),
        "gelu": gelu,
        "gt": lambda a, b: each(GREATER, a, b),
        "hardtanh": lambda x, low=-1, high=1: clamp(x, low, high),
        "le": lambda a, b: 1 - each(GREATER, a, b),
        "leaky_relu": lambda x, slope=0.01: each(GATE, x, x) * (1 - slope) + x * slope,
        "log": lambda x: each(LOG, x),
        "logical_not": lambda x: 1 - x,
        "lt": lambda a, b: each(GREATER, b, a),
        "max_pool2d_with_indices": max_pool,
        "maximum": lambda a, b: each(MAXIMUM, a, b),
        "mean": mean,
        "minimum": minimum,
        "mm": product,
        "mul": lambda a, b: each(MULTIPLY, a, b),
        "native_layer_norm": layer_norm,
        "ne": unequal,
        "neg": lambda x: x * -1,
        "pow": lambda a, b: each(POWER, a, b),
        "relu": lambda x: each(GATE, x, x),
        "rsqrt": lambda x: each(POWER, x, -0.5),
        "sigmoid": lambda x: each(DIVIDE, 1.0, each(EXP, x * -1) + 1),
        "sin": lambda x: each(SIN, x),
        "sqrt": lambda x: each(POWER, x, 0.5),
        "sub": lambda a, b, alpha=1: each(ADD, a, b * -alpha),
        "sum": lambda x, *where, **_: reduced(ADD, x, *where),
        "tanh": lambda x: each(TANH, x),
        "where": where,
    }
