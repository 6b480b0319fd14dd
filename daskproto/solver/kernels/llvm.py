"""What numba and LLVM have to know of a vector. `lanes.py` builds its operations from these parts."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

INT32 = ir.IntType(32)  # the type of a lane's number
INT64 = ir.IntType(64)

# An intrinsic takes its arguments' numba types. It gives its signature and a function that writes its code.
Intrinsic = tuple[Any, Callable[..., ir.Value]]


class VectorType(types.Type):
    """numba's type for `count` values of one scalar type, which are worked on together."""

    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")

    @property
    def in_llvm(self) -> ir.VectorType:
        return ir.VectorType(scalar_in_llvm(self.dtype), self.count)


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.in_llvm)


def scalar_in_llvm(dtype: types.Type) -> ir.Type:
    if dtype == types.float32:
        return ir.FloatType()
    if dtype == types.float64:
        return ir.DoubleType()
    if isinstance(dtype, types.Boolean):
        return ir.IntType(1)
    return ir.IntType(dtype.bitwidth)


def written_by(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Adapt `emit(builder, *arguments)` to the way that numba calls an intrinsic's code writer."""

    def write(
        context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]
    ) -> Any:
        return emit(builder, *arguments)

    return write


def call(builder: ir.IRBuilder, name: str, returns: ir.Type, arguments: Sequence[ir.Value]) -> ir.Value:
    """Call one of LLVM's own functions, declaring it on first use."""
    function = builder.module.globals.get(name)
    if function is None:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = ir.Function(builder.module, signature, name)
    return builder.call(function, arguments)


def lane_numbers(start: int, stop: int) -> ir.Constant:
    return ir.VectorType(INT32, stop - start)(list(range(start, stop)))


def take_lanes(builder: ir.IRBuilder, vector: ir.Value, start: int, stop: int) -> ir.Value:
    return builder.shuffle_vector(vector, vector, lane_numbers(start, stop))


def join_lanes(builder: ir.IRBuilder, vectors: Sequence[ir.Value]) -> ir.Value:
    """Put vectors of one length end to end. Their number is a power of two."""
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    first = join_lanes(builder, vectors[:half])
    second = join_lanes(builder, vectors[half:])
    return builder.shuffle_vector(first, second, lane_numbers(0, 2 * first.type.count))


def interleaved(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> list[ir.Value]:
    """Take a lane from each vector in turn, and give the two halves of the result."""
    count = left.type.count
    in_turn = [lane + side for lane in range(count) for side in (0, count)]
    halves = in_turn[:count], in_turn[count:]
    return [builder.shuffle_vector(left, right, ir.VectorType(INT32, count)(half)) for half in halves]


def repeated(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    in_first_lane = builder.insert_element(blank, value, INT32(0))
    all_zeros = ir.VectorType(INT32, count)(None)
    return builder.shuffle_vector(in_first_lane, blank, all_zeros)


def lanes_below(builder: ir.IRBuilder, limit: ir.Value, count: int) -> ir.Value:
    """Give a mask of `count` lanes, which holds in the first `limit`."""
    limits = repeated(builder, builder.trunc(limit, INT32), count)
    return builder.icmp_signed("<", lane_numbers(0, count), limits)


def vector_pointer(builder: ir.IRBuilder, data: ir.Value, first: ir.Value, vector: VectorType) -> ir.Value:
    """Point at the vector that starts with `data[first]`."""
    return builder.bitcast(builder.gep(data, [first], inbounds=True), vector.in_llvm.as_pointer())
