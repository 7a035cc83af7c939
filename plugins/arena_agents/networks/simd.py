"""SIMD vectors of float32 for use inside kernels, as a Numba extension.

A vector may be wider than the CPU's registers; LLVM then spreads it over several.
"""

# mypy: allow-untyped-decorators

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, register_model

# Six vectors of sums, one of weights and one broadcast value must fit in the register file.
WIDE = 64 if binding.get_host_cpu_features().get("avx512f") else 16
NARROW = 16
WIDEST = 128 if WIDE == 64 else 64  # eight registers, for one row of sums


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of `lanes` floats."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.llvm = lanes, ir.VectorType(ir.FloatType(), lanes)
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    """Return a vector of zeros. `lanes` must be a constant."""
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda *_: ir.Constant(vector.llvm, None)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """Return a vector from `matrix[row, column:]`, as wide as `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=like.llvm)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write a vector to `matrix[row, column:]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(matrix, types.intp, types.intp, vector), emit


@intrinsic
def add_product(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return `total + factor * vector`, by a fused multiply-add where the CPU has one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = ir.Constant(ir.IntType(32), 0)
        lone = builder.insert_element(ir.Constant(total.llvm, None), values[1], first)
        everywhere = ir.Constant(ir.VectorType(first.type, total.lanes), None)
        product = builder.fmul(
            builder.shuffle_vector(lone, lone, everywhere), values[2], flags=["contract"]
        )
        return builder.fadd(values[0], product, flags=["contract"])

    return total(total, types.float32, vector), emit


@intrinsic
def add_products(_: Any, total: Any, left: Any, right: Any) -> Any:
    """Return `total + left * right`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.fmul(values[1], values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return total(total, left, right), emit


@intrinsic
def where_positive(_: Any, gate: Any, vector: Any) -> Any:
    """Return `vector` where `gate` is above zero or NaN, and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = ir.Constant(gate.llvm, None)
        return builder.select(builder.fcmp_unordered(">", values[0], zero), values[1], zero)

    return vector(gate, vector), emit


@intrinsic
def nonzero_bits(_: Any, vector: Any) -> Any:
    """Return an integer with a bit set for each lane that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], ir.Constant(vector.llvm, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def strided(_: Any, array: Any, layout: Any) -> Any:
    """Return a matrix over `array`, from (start, rows, columns, and their strides in bytes)."""
    kind = types.Array(array.dtype, 2, "A")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        matrix = context.make_array(kind)(context, builder)
        start, *rest = (builder.extract_value(values[1], index) for index in range(len(layout)))
        fields = {"shape": rest[:2], "strides": rest[2:], "itemsize": source.itemsize}
        data = builder.gep(source.data, [start])
        context.populate_array(matrix, data=data, meminfo=None, **fields)
        return matrix._getvalue()

    return kind(array, layout), emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return a pointer to `matrix[row, column]`, for arguments (matrix, row, column, vector)."""
    kind, vector = signature.args[0], signature.args[3]
    matrix = context.make_array(kind)(context, builder, values[0])
    row, column, pointer = values[1], values[2], vector.llvm.as_pointer()
    if kind.layout == "C":
        offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
        return builder.bitcast(builder.gep(matrix.data, [offset]), pointer)
    row_bytes, column_bytes = (builder.extract_value(matrix.strides, axis) for axis in range(2))
    offset = builder.add(builder.mul(row_bytes, row), builder.mul(column_bytes, column))
    return builder.inttoptr(builder.add(builder.ptrtoint(matrix.data, row.type), offset), pointer)
