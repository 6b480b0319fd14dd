"""Looking up a tile's codes in a table. A short table fits in registers, where that is one permute."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import inner
from .lanes import INDEX, TILE, Lanes, call, lanes_below, splat

FLOAT = ir.FloatType()
# By the CPU's feature: the floats in a register, and the instruction that permutes them.
PERMUTES = {"+avx512f": (16, "llvm.x86.avx512.permvar.sf.512"), "+avx2": (8, "llvm.x86.avx2.permps")}
MOST_REGISTERS = 8  # of a table; past that, fetching each value is as quick


def permute_of(context: Any) -> tuple[int, str]:
    features = context.codegen().magic_tuple()[2].split(",")
    return next((permute for feature, permute in PERMUTES.items() if feature in features), (0, ""))


def lanes(builder: Any, first: Any, second: Any, start: int, stop: int) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, stop - start)(list(range(start, stop))))


@intrinsic
def register_width(typing: Any) -> Any:
    """Give the floats that one permute chooses among; 0 if the CPU has no such instruction."""
    return types.intp(), lambda context, builder, *_: context.get_constant(types.intp, permute_of(context)[0])


@intrinsic
def permuted(typing: Any, table: Any, first: Any, stop: Any, codes: Any) -> Any:
    """Give `table[first + codes % width]`, or 0 from `stop` on, where nothing is read."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width, name = permute_of(context)
        if not width:
            return context.get_value_type(signature.return_type)(None)
        register, data = (
            ir.VectorType(FLOAT, width),
            context.make_array(table)(context, builder, args[0]).data,
        )
        inside = lanes_below(builder, builder.sub(args[2], args[1]), width)
        start = builder.bitcast(builder.gep(data, [args[1]]), register.as_pointer())
        values = call(
            builder, f"llvm.masked.load.v{width}f32.p0", register, [start, INDEX(4), inside, register(None)]
        )
        indices = builder.zext(args[3], ir.VectorType(INDEX, TILE))
        parts = [
            call(builder, name, register, [values, lanes(builder, indices, indices, at, at + width)])
            for at in range(0, TILE, width)
        ]
        while len(parts) > 1:
            parts = [
                lanes(builder, a, b, 0, 2 * a.type.count)
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return Lanes(types.float32)(table, types.intp, types.intp, codes), build


@inner
def is_short(n_levels: int) -> bool:
    return n_levels <= MOST_REGISTERS * register_width()


@inner
def in_register(codes: Any, lowest: int) -> Any:
    """Give a mask of the codes that one register holds. Its `lowest` code is a multiple of its width."""
    return codes ^ splat(np.uint16(lowest)) <= splat(np.uint16(register_width() - 1))
