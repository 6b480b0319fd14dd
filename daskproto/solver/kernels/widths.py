"""Indices of any width in one kernel, which takes them as their bytes, since it has one signature."""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...arrays import Integers, bytes_of
from .jit import inner
from .lanes import CHECK_BOUNDS, TILE, Lanes, check_place
from .llvm import Intrinsic, VectorType, call, repeated, scalar_in_llvm, written_by


class Indices(NamedTuple):
    """Signed integers of 8, 16 or 32 bits."""

    data: Integers  # uint8
    width: int  # in bytes

    @classmethod
    def of(cls, integers: Integers) -> "Indices":
        return cls(bytes_of(integers), integers.itemsize)


@intrinsic
def element(typing: object, data: types.Type, dtype: types.NumberClass, place: types.Integer) -> Intrinsic:
    """Give `array.view(dtype)[place]` from an `array.ctypes`. A view takes numba far longer to compile."""
    scalar = dtype.instance_type

    def emit(builder: ir.IRBuilder, data: ir.Value, _: ir.Value, place: ir.Value) -> ir.Value:
        first = builder.bitcast(data, scalar_in_llvm(scalar).as_pointer())
        return builder.load(builder.gep(first, [place], inbounds=True))

    return scalar(types.voidptr, dtype, types.int64), written_by(emit)


@inner
def entry_at(indices: Indices, row: int, last: int) -> np.uint32:
    """Give a row's index into a table, or its `last` entry for one that is out of range, such as -1."""
    if CHECK_BOUNDS:
        check_place(indices.data, row, indices.width)
    if indices.width == 1:
        index = np.int32(element(indices.data.ctypes, np.int8, row))
    elif indices.width == 2:
        index = np.int32(element(indices.data.ctypes, np.int16, row))
    else:
        index = element(indices.data.ctypes, np.int32, row)
    return min(np.uint32(index), np.uint32(last))


@intrinsic
def clamped_tile(
    typing: object, data: types.Type, dtype: types.NumberClass, tile: types.Integer, last: types.Integer
) -> Intrinsic:
    """Give a tile of signed integers from an `array.ctypes` as codes, with `last` for any out of range."""
    given = VectorType(dtype.instance_type, TILE).in_llvm
    words = VectorType(types.uint32, TILE).in_llvm
    codes = VectorType(types.uint16, TILE)

    def emit(builder: ir.IRBuilder, data: ir.Value, _: ir.Value, tile: ir.Value, last: ir.Value) -> ir.Value:
        first = builder.bitcast(data, given.as_pointer())
        indices = builder.load(builder.gep(first, [tile], inbounds=True), align=1)
        operands = [builder.sext(indices, words), repeated(builder, last, TILE)]
        return builder.trunc(call(builder, f"llvm.umin.v{TILE}i32", words, operands), codes.in_llvm)

    return codes(types.voidptr, dtype, types.int64, types.uint32), written_by(emit)


@inner
def tile_entries(indices: Indices, tile: int, last: int) -> Lanes:
    """Do the same as `entry_at` for a full tile at once, where `last` has at most 16 bits."""
    if CHECK_BOUNDS:
        check_place(indices.data, tile, TILE * indices.width)
    if indices.width == 1:
        return clamped_tile(indices.data.ctypes, np.int8, tile, np.uint32(last))
    if indices.width == 2:
        return clamped_tile(indices.data.ctypes, np.int16, tile, np.uint32(last))
    return clamped_tile(indices.data.ctypes, np.int32, tile, np.uint32(last))
