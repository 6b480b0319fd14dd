"""Reading narrow integers. A kernel has one signature, so they come as their bytes, whatever their type."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats, Integers
from .arrays import Block
from .jit import inner, kernel
from .lanes import QUAD, TILE, bits, load, quad, store_quad
from .tiles import fetch_later_tile

BYTE_VALUES = 2**8


class Widening(NamedTuple):
    """How narrow integers become numbers."""

    sign_bit: int  # 0 if they are unsigned
    gap: int  # the one that stands for a missing value, or else one that is out of their range
    scale: float
    offset: float


@inner
def widen_integers(unsigned: Integers, widening: Widening, out: Floats) -> None:
    sign_bit, gap, scale, offset = widening
    for row in range(len(out)):
        integer = (np.int64(unsigned[row]) ^ sign_bit) - sign_bit  # which extends the sign
        value = np.float64(integer)
        if scale != 1:
            value /= scale  # multiplying by 0.01 could differ in the last bit
        out[row] = np.nan if integer == gap else value + offset


@kernel
def widen(data: Integers, widening: Widening, out: Floats) -> None:
    """Fill `out` with the numbers that the integers stand for, in float64."""
    if len(data) == len(out):
        widen_integers(data, widening, out)
    elif len(data) == 2 * len(out):
        widen_integers(data.view(np.uint16), widening, out)
    else:
        widen_integers(data.view(np.uint32), widening, out)


@inner
def fill_from_table(indices: Integers, table: Floats, out: Array) -> None:
    """Stores set the pace, so values go four to a store."""
    n_quads = np.uint64(len(indices) // QUAD)
    for place in range(n_quads):
        at = place * np.uint64(QUAD)
        values = quad(
            table[indices[at]],
            table[indices[at + np.uint64(1)]],
            table[indices[at + np.uint64(2)]],
            table[indices[at + np.uint64(3)]],
        )
        store_quad(out, place, values)
    for row in range(QUAD * np.int64(n_quads), len(indices)):
        out[row] = table[indices[row]]


@inner
def pack_from_table(indices: Integers, table: Floats, block: Block, column: int) -> None:
    for tile in range(len(block.fill)):
        target = block.numbers[tile, column]
        fetch_later_tile(target, block.numbers.strides[0])
        fill_from_table(indices[tile * TILE : (tile + 1) * TILE], table, target)
        for lane in range(block.fill[tile], TILE):
            target[lane] = target[0]
        values = load(target, 0)
        block.holes[tile] |= ~bits(values <= values) != 0


@kernel
def pack_looked_up(data: Integers, table: Floats, block: Block, column: int) -> None:
    """Put each integer's entry in a column. The table is float32, and covers all of 8 or 16 bits."""
    if len(table) == BYTE_VALUES:
        pack_from_table(data, table, block, column)
    else:
        pack_from_table(data.view(np.uint16), table, block, column)
