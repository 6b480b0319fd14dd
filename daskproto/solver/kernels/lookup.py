"""Looking up a tile's codes in a table. A short table fits in registers, where that is one permute."""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import inner
from .lanes import TILE, Lanes, splat
from .llvm import (
    INT32,
    Intrinsic,
    VectorType,
    call,
    join_lanes,
    lanes_below,
    take_lanes,
    vector_pointer,
    written_by,
)
from .numba_internals import cpu_features


class Permute(NamedTuple):
    """An instruction that fills each lane with one of a register's floats."""

    name: str
    width: int  # the floats in a register


def widest_permute() -> Permute:
    """Give the best that the CPU has. Where it has none the width is 0, so that no table counts as short."""
    features = cpu_features()
    if "+avx512f" in features:
        return Permute("llvm.x86.avx512.permvar.sf.512", width=16)
    if "+avx2" in features:
        return Permute("llvm.x86.avx2.permps", width=8)
    return Permute("", width=0)


PERMUTE = widest_permute()
REGISTER_WIDTH = PERMUTE.width
MOST_PERMUTED = 8 * REGISTER_WIDTH  # levels; past eight registers, fetching each value is as quick


@intrinsic
def permuted(
    typing: object, table: types.Type, first: types.Integer, stop: types.Integer, codes: VectorType
) -> Intrinsic:
    """Give `table[first + codes % REGISTER_WIDTH]`, or 0 from `stop` on, where nothing is read.

    `table` is the `ctypes` of a float32 array.
    """
    result = VectorType(types.float32, TILE)
    register = VectorType(types.float32, REGISTER_WIDTH)

    def emit(
        builder: ir.IRBuilder, table: ir.Value, first: ir.Value, stop: ir.Value, codes: ir.Value
    ) -> ir.Value:
        if not REGISTER_WIDTH:  # then this is compiled, but never run
            return result.in_llvm(None)
        start = vector_pointer(builder, table, first, register)
        alignment = INT32(np.float32().itemsize)
        inside = lanes_below(builder, builder.sub(stop, first), REGISTER_WIDTH)
        zeros = register.in_llvm(None)
        masked_load = f"llvm.masked.load.v{REGISTER_WIDTH}f32.p0"
        entries = call(builder, masked_load, register.in_llvm, [start, alignment, inside, zeros])

        indices = builder.zext(codes, ir.VectorType(INT32, TILE))
        parts = []
        for lane in range(0, TILE, REGISTER_WIDTH):
            some_indices = take_lanes(builder, indices, lane, lane + REGISTER_WIDTH)
            parts.append(call(builder, PERMUTE.name, register.in_llvm, [entries, some_indices]))
        return join_lanes(builder, parts)

    return result(types.CPointer(types.float32), types.int64, types.int64, codes), written_by(emit)


@inner
def in_register(codes: Lanes, lowest: int) -> Lanes:
    """Give a mask of the codes that one register holds. Its `lowest` code is a multiple of its width."""
    # So those codes differ from the lowest only in their last bits.
    return (codes ^ splat(np.uint16(lowest))) <= splat(np.uint16(REGISTER_WIDTH - 1))
