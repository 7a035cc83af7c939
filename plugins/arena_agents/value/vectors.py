"""The SIMD operations that the value network needs, besides those of `networks.simd`."""

# mypy: allow-untyped-decorators

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def clipped(_: Any, vector: Any) -> Any:
    """Return each lane held between 0 and 1. NaN stays NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero, one = (ir.Constant(vector.llvm, [limit] * vector.lanes) for limit in (0.0, 1.0))
        raised = builder.select(builder.fcmp_ordered(">", zero, values[0]), zero, values[0])
        return builder.select(builder.fcmp_ordered("<", one, raised), one, raised)

    return vector(vector), emit


@intrinsic
def below_one(_: Any, vector: Any) -> Any:
    """Return each lane that is less than 1, and zero for the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero, one = (ir.Constant(vector.llvm, [limit] * vector.lanes) for limit in (0.0, 1.0))
        return builder.select(builder.fcmp_ordered("<", values[0], one), values[0], zero)

    return vector(vector), emit


@intrinsic
def times(_: Any, left: Any, right: Any) -> Any:
    """Return the product of two vectors, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fmul(*values, flags=["contract"])

    return left(left, right), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes, added in the same order on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, lanes, index = values[0], vector.lanes, ir.IntType(32)
        while lanes % 2 == 0:
            lanes //= 2
            halves = [
                ir.Constant(ir.VectorType(index, lanes), list(range(start, start + lanes)))
                for start in (0, lanes)
            ]
            total = builder.fadd(*(builder.shuffle_vector(total, total, h) for h in halves))
        result = builder.extract_element(total, index(0))
        for lane in range(1, lanes):
            result = builder.fadd(result, builder.extract_element(total, index(lane)))
        return result

    return types.float32(vector), emit
