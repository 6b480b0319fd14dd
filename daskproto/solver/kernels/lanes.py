"""A tile's column as one SIMD value.

Kernels written on lanes are vectorised by construction, keep their sums in registers across columns,
and round every row alike, wherever it sits in a tile. LLVM splits a value into the machine's registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

TILE = 64
QUAD = 4
INDEX = ir.IntType(32)


class Lanes(types.Type):
    """Values of one scalar type: a tile's column, or `QUAD` columns of one row."""

    def __init__(self, dtype: types.Type, count: int = TILE) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


def address(context: Any, builder: Any, signature: Any, args: Any, count: int = TILE) -> Any:
    """Point at run `args[1]` of `count` values in the flattened array `args[0]`."""
    array, length = context.make_array(signature.args[0])(context, builder, args[0]), args[1].type(count)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, args[1], builder.udiv(array.nitems, length))
    first = builder.gep(array.data, [builder.mul(args[1], length)], inbounds=True)
    return builder.bitcast(first, context.get_value_type(Lanes(signature.args[0].dtype, count)).as_pointer())


def call(builder: Any, name: str, returns: Any, args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def repeated(builder: Any, value: Any, count: int) -> Any:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(blank, value, INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INDEX, count)(None))


def lanes_below(builder: Any, limit: Any, count: int) -> Any:
    places = ir.VectorType(INDEX, count)(list(range(count)))
    return builder.icmp_signed("<", places, repeated(builder, builder.trunc(limit, INDEX), count))


def loader(count: int) -> Any:
    """Make a function that reads `array.reshape(-1, count)[run]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args, count), align=1)

    def typed(typing: Any, array: Any, run: Any) -> Any:
        return (Lanes(array.dtype, count)(array, types.intp), build) if array.layout == "C" else None

    return intrinsic(typed)


def storer(count: int) -> Any:
    """Make a function that writes `array.reshape(-1, count)[run]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, count), align=1)

    def typed(typing: Any, array: Any, run: Any, values: Any) -> Any:
        return (
            (types.void(array, types.intp, Lanes(array.dtype, count)), build) if array.layout == "C" else None
        )

    return intrinsic(typed)


load, store, load_quad, store_quad = loader(TILE), storer(TILE), loader(QUAD), storer(QUAD)


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line `offset` bytes into an array. It reads nothing, so it may lie past the end."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        line = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, INDEX(0), INDEX(2), INDEX(1)])

    return types.void(array, types.intp), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Repeat a scalar in every lane."""
    return Lanes(value)(value), lambda context, builder, signature, args: repeated(builder, args[0], TILE)


@intrinsic
def quad(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Gather four scalars."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = ir.VectorType(args[0].type, QUAD)(ir.Undefined)
        for lane, value in enumerate(args):
            values = builder.insert_element(values, value, INDEX(lane))
        return values

    return Lanes(a, QUAD)(a, a, a, a), build


@intrinsic
def add_quad(typing: Any, array: Any, run: Any, values: Any) -> Any:
    """Add to `array[QUAD * run : QUAD * (run + 1)]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = address(context, builder, signature, args, QUAD)
        builder.store(builder.fadd(builder.load(target, align=1), args[2]), target, align=1)

    return (types.void(array, types.intp, Lanes(array.dtype, QUAD)), build) if array.layout == "C" else None


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    return yes(mask, yes, yes), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{TILE}f32", args[0].type, args)

    floats = Lanes(types.float32)
    return floats(floats, floats, floats), build


@intrinsic
def lesser(typing: Any, left: Any, right: Any) -> Any:
    """The lower of two costs. Floats that are not negative order as integers do, which is quicker."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = [builder.bitcast(arg, ir.VectorType(INDEX, TILE)) for arg in args]
        return builder.bitcast(call(builder, f"llvm.smin.v{TILE}i32", bits[0].type, bits), args[0].type)

    return left(left, left), build


@intrinsic
def count_down(typing: Any, counts: Any, mask: Any) -> Any:
    """Take one from the integer lanes where `mask` holds."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(args[0], builder.sext(args[1], args[0].type))

    return counts(counts, mask), build


@intrinsic
def to_float(typing: Any, counts: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.uitofp(args[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(counts), build


@intrinsic
def to_double(typing: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(signature.return_type))

    return Lanes(types.float64, values.count)(values), build


@intrinsic
def count_bits(typing: Any, marks: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Pack a mask into an integer, with lane 0 as its lowest bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.uint64(mask), build


@intrinsic
def first_lanes(typing: Any, count: Any) -> Any:
    """Give a mask of the lanes below `count`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return lanes_below(builder, args[0], TILE)

    return Lanes(types.boolean)(types.intp), build


def reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Fold the lanes by halves, so in one order on every machine."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = args[0]
        while half := values.type.count // 2:
            picks = (ir.VectorType(INDEX, half)(list(range(first, first + half))) for first in (0, half))
            values = combine(builder, *(builder.shuffle_vector(values, values, pick) for pick in picks))
        return builder.extract_element(values, INDEX(0))

    return intrinsic(lambda typing, values: (values.dtype(values), build))


total = reduction(lambda builder, a, b: builder.fadd(a, b))
smallest = reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
largest = reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def define(operation: Any, emit: Callable[[Any, Any, Any], Any], compares: bool = False) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        result = Lanes(types.boolean, left.count) if compares else left
        return result(left, left), lambda context, builder, signature, args: emit(builder, *args)

    @overload(operation, jit_options={"forceinline": True})
    def on_lanes(left: Any, right: Any) -> Any:
        def run(left: Any, right: Any) -> Any:
            return apply(left, right)

        return run if isinstance(left, Lanes) else None


def plus(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


def at_most(builder: Any, a: Any, b: Any) -> Any:
    compare = builder.icmp_unsigned if isinstance(a.type.element, ir.IntType) else builder.fcmp_ordered
    return compare("<=", a, b)


define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
define(operator.add, plus)
define(operator.xor, lambda builder, a, b: builder.xor(a, b))
define(operator.le, at_most, compares=True)
define(operator.ne, lambda builder, a, b: builder.icmp_unsigned("!=", a, b), compares=True)
define(operator.eq, lambda builder, a, b: builder.icmp_unsigned("==", a, b), compares=True)
