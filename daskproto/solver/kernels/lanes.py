"""A tile's column as one SIMD value, with a lane for each of its rows.

Kernels written on lanes are vectorised by construction, keep their sums in registers across columns,
and round every row alike, wherever it sits in a tile. LLVM splits a value into the machine's registers.
Nothing here can be called from Python.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from ...arrays import Array
from .jit import inner
from .llvm import (
    INT32,
    INT64,
    Intrinsic,
    VectorType,
    call,
    lanes_below,
    repeated,
    take_lanes,
    vector_pointer,
    written_by,
)
from .numba_internals import INLINE_OPTIONS, checks_bounds

TILE = 64  # rows that are worked on together; a mask of them is one 64-bit integer
QUAD = 4  # columns of one row that are worked on together; as float64 they fill an AVX register
CHECK_BOUNDS = checks_bounds()

Combine = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


class Lanes(Protocol):
    """A vector inside a kernel: a tile's column, or a quad. A comparison gives a mask, which is one too."""

    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...
    def __xor__(self, other: "Lanes") -> "Lanes": ...
    def __le__(self, other: "Lanes") -> "Lanes": ...


# Memory. An array is taken as a series of vectors, whatever its shape.


@inner
def check_place(array: Array, place: int, count: int) -> None:
    if not 0 <= place < array.size // count:
        raise IndexError("index is out of bounds")


def loader(count: int) -> Callable[..., Any]:
    """Make `load(array, place)`, which reads `array.reshape(-1, count)[place]`."""

    @intrinsic
    def read(typing: object, array: types.Array, data: types.Type, place: types.Integer) -> Intrinsic | None:
        vector = VectorType(array.dtype, count)

        def emit(builder: ir.IRBuilder, _: ir.Value, data: ir.Value, place: ir.Value) -> ir.Value:
            first = builder.mul(place, INT64(count))
            return builder.load(vector_pointer(builder, data, first, vector), align=1)

        if array.layout != "C":
            return None
        return vector(array, types.CPointer(array.dtype), types.int64), written_by(emit)

    def load(array: Array, place: int) -> Lanes:
        if CHECK_BOUNDS:
            check_place(array, place, count)
        return read(array, array.ctypes, place)

    return inner(load)


def storer(count: int) -> Callable[..., Any]:
    """Make `store(array, place, values)`, which writes `array.reshape(-1, count)[place]`."""

    @intrinsic
    def write(
        typing: object, array: types.Array, data: types.Type, place: types.Integer, values: VectorType
    ) -> Intrinsic | None:
        vector = VectorType(array.dtype, count)

        def emit(
            builder: ir.IRBuilder, _: ir.Value, data: ir.Value, place: ir.Value, values: ir.Value
        ) -> None:
            first = builder.mul(place, INT64(count))
            builder.store(values, vector_pointer(builder, data, first, vector), align=1)

        if array.layout != "C":
            return None
        return types.void(array, types.CPointer(array.dtype), types.int64, vector), written_by(emit)

    def store(array: Array, place: int, values: Lanes) -> None:
        if CHECK_BOUNDS:
            check_place(array, place, count)
        write(array, array.ctypes, place, values)

    return inner(store)


load = loader(TILE)
store = storer(TILE)
load_quad = loader(QUAD)
store_quad = storer(QUAD)


@inner
def add_quad(array: Array, place: int, values: Lanes) -> None:
    """Add to `array.reshape(-1, QUAD)[place]`."""
    store_quad(array, place, load_quad(array, place) + values)


@intrinsic
def prefetch(typing: object, data: types.Type, offset: types.Integer) -> Intrinsic:
    """Ask for the cache line `offset` bytes into an `array.ctypes`. It may lie past the end, being unread."""

    def emit(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> None:
        for_reading = INT32(0)
        into_second_level = INT32(2)
        as_data = INT32(1)
        line = builder.gep(data, [offset])
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, for_reading, into_second_level, as_data])

    return types.void(types.voidptr, types.int64), written_by(emit)


# Making vectors.


@intrinsic
def splat(typing: object, value: types.Number) -> Intrinsic:
    """Repeat a scalar in every lane of a tile."""

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        return repeated(builder, value, TILE)

    return VectorType(value, TILE)(value), written_by(emit)


@intrinsic
def quad(typing: object, a: types.Number, b: types.Number, c: types.Number, d: types.Number) -> Intrinsic:
    """Gather four scalars, in the type of the first."""
    vector = VectorType(a, QUAD)

    def emit(builder: ir.IRBuilder, *scalars: ir.Value) -> ir.Value:
        values = vector.in_llvm(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            values = builder.insert_element(values, scalar, INT32(lane))
        return values

    return vector(a, a, a, a), written_by(emit)


@intrinsic
def first_lanes(typing: object, count: types.Integer) -> Intrinsic:
    """Give a mask of the lanes below `count`."""

    def emit(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
        return lanes_below(builder, count, TILE)

    return VectorType(types.boolean, TILE)(types.int64), written_by(emit)


@intrinsic
def to_float(typing: object, counts: VectorType) -> Intrinsic:
    """Take unsigned integers to float32."""
    floats = VectorType(types.float32, counts.count)
    return floats(counts), written_by(lambda builder, counts: builder.uitofp(counts, floats.in_llvm))


@intrinsic
def to_double(typing: object, values: VectorType) -> Intrinsic:
    """Take float32 to float64."""
    doubles = VectorType(types.float64, values.count)
    return doubles(values), written_by(lambda builder, values: builder.fpext(values, doubles.in_llvm))


# Lane by lane.


@intrinsic
def where(typing: object, mask: VectorType, yes: VectorType, no: VectorType) -> Intrinsic:
    """Choose as `np.where` does."""
    return yes(mask, yes, yes), written_by(ir.IRBuilder.select)


@intrinsic
def multiply_add(typing: object, left: VectorType, right: VectorType, addend: VectorType) -> Intrinsic:
    """Give `left * right + addend`, in one instruction if the CPU has it."""
    floats = VectorType(types.float32, TILE)

    def emit(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        return call(builder, f"llvm.fmuladd.v{TILE}f32", floats.in_llvm, operands)

    return floats(floats, floats, floats), written_by(emit)


@intrinsic
def lesser(typing: object, left: VectorType, right: VectorType) -> Intrinsic:
    """Give the lower of two costs. Floats that are not negative order as integers do, which is quicker."""
    integers = ir.VectorType(INT32, TILE)

    def emit(builder: ir.IRBuilder, *costs: ir.Value) -> ir.Value:
        as_integers = [builder.bitcast(cost, integers) for cost in costs]
        least = call(builder, f"llvm.smin.v{TILE}i32", integers, as_integers)
        return builder.bitcast(least, left.in_llvm)

    return left(left, left), written_by(emit)


@intrinsic
def count_down(typing: object, counts: VectorType, mask: VectorType) -> Intrinsic:
    """Take one from the integer lanes where `mask` holds."""

    def emit(builder: ir.IRBuilder, counts: ir.Value, mask: ir.Value) -> ir.Value:
        minus_ones = builder.sext(mask, counts.type)  # a set bit, extended with its sign, is -1
        return builder.add(counts, minus_ones)

    return counts(counts, mask), written_by(emit)


def define_operator(operation: Callable[..., Any], emit: Combine, gives_mask: bool = False) -> None:
    """Let kernels use one of Python's operators on two vectors of one type."""

    @intrinsic
    def apply(typing: object, left: VectorType, right: VectorType) -> Intrinsic:
        result = VectorType(types.boolean, left.count) if gives_mask else left
        return result(left, left), written_by(emit)

    # numba requires the same annotations of the function that is given types and the one given values.
    @overload(operation, jit_options=INLINE_OPTIONS)
    def on_types(left: Any, right: Any) -> Any:
        def on_values(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_values if isinstance(left, VectorType) else None


def plus(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(left.type.element, ir.IntType):
        return builder.add(left, right)
    return builder.fadd(left, right)


def at_most(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(left.type.element, ir.IntType):
        return builder.icmp_unsigned("<=", left, right)
    return builder.fcmp_ordered("<=", left, right)


# For floats and for integers, which compare as unsigned.
define_operator(operator.add, plus)
define_operator(operator.le, at_most, gives_mask=True)
# For floats.
define_operator(operator.sub, ir.IRBuilder.fsub)
define_operator(operator.mul, ir.IRBuilder.fmul)
# For integers.
define_operator(operator.xor, ir.IRBuilder.xor)
define_operator(operator.ne, lambda builder, a, b: builder.icmp_unsigned("!=", a, b), gives_mask=True)
define_operator(operator.eq, lambda builder, a, b: builder.icmp_unsigned("==", a, b), gives_mask=True)


# Across the lanes.


def reduction(combine: Combine) -> Callable[..., Any]:
    """Make a function that folds the lanes by halves, and so in one order on every machine."""

    def emit(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
        while values.type.count > 1:
            half = values.type.count // 2
            lower = take_lanes(builder, values, 0, half)
            upper = take_lanes(builder, values, half, 2 * half)
            values = combine(builder, lower, upper)
        return builder.extract_element(values, INT32(0))

    @intrinsic
    def reduce(typing: object, values: VectorType) -> Intrinsic:
        return values.dtype(values), written_by(emit)

    return reduce


total = reduction(ir.IRBuilder.fadd)
smallest = reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
largest = reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


# Masks as integers. A loop visits the set lanes by `lowest_bit(marks)` and then `marks &= marks - 1`.


@intrinsic
def bits(typing: object, mask: VectorType) -> Intrinsic:
    """Pack a mask into a uint64, with lane 0 as its lowest bit."""

    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        packed = builder.bitcast(lanes, ir.IntType(mask.count))
        return builder.zext(packed, INT64)

    return types.uint64(mask), written_by(emit)


@intrinsic
def count_bits(typing: object, marks: types.Integer) -> Intrinsic:
    return types.int64(types.uint64), written_by(ir.IRBuilder.ctpop)


@intrinsic
def lowest_bit(typing: object, marks: types.Integer) -> Intrinsic:
    """Give the place of the lowest set bit."""
    undefined_at_zero = ir.IntType(1)(False)
    return types.uint64(types.uint64), written_by(
        lambda builder, marks: builder.cttz(marks, undefined_at_zero)
    )
