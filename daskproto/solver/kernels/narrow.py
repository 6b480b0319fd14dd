"""Reading narrow integers. A kernel has one signature, so they come as their bytes, whatever their type."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Codes, Floats, Integers, Labels
from .arrays import Block
from .jit import inner, kernel
from .lanes import QUAD, TILE, bits, load, quad, store_quad
from .tiles import fetch_later_tile
from .widths import Indices, entry_at

BYTE_VALUES = 2**8


class Widening(NamedTuple):
    """How narrow integers become numbers."""

    sign_bit: int  # 0 if they are unsigned
    gap: int  # the one that stands for a missing value, or else one that is out of their range
    scale: float
    offset: float


@inner
def number_of(integer: int, widening: Widening) -> float:
    number = np.float64(integer)
    if widening.scale != 1:
        number /= widening.scale  # multiplying by 0.01 could differ in the last bit
    return number + widening.offset


@inner
def widen_integers(unsigned: Integers, widening: Widening, out: Floats) -> None:
    sign_bit = widening.sign_bit
    for row in range(len(out)):
        integer = (np.int64(unsigned[row]) ^ sign_bit) - sign_bit  # which extends the sign
        out[row] = np.nan if integer == widening.gap else number_of(integer, widening)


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
def narrow_numbers(numbers: Floats, widening: Widening, unsigned: Integers) -> bool:
    sign_bit, gap, scale, offset = widening
    lowest = np.float64(-sign_bit)
    highest = np.float64(gap - 1)
    is_exact = True
    for row in range(len(numbers)):
        number = numbers[row]
        is_gap = number != number
        # A number out of range comes back as another, which the comparison then finds.
        integer = np.int64(gap if is_gap else min(max(np.rint((number - offset) * scale), lowest), highest))
        unsigned[row] = integer
        # By their bits, since no integer stands for -0.0.
        comes_back = np.float64(number_of(integer, widening)).view(np.int64) == np.float64(number).view(
            np.int64
        )
        is_exact &= comes_back | is_gap
    return is_exact


@kernel
def narrow(numbers: Floats, widening: Widening, out: Integers) -> bool:
    """Fill `out` with the bytes of the nearest integers. Tells whether `widen` gives every number back."""
    if len(out) == len(numbers):
        return narrow_numbers(numbers, widening, out)
    if len(out) == 2 * len(numbers):
        return narrow_numbers(numbers, widening, out.view(np.uint16))
    return narrow_numbers(numbers, widening, out.view(np.uint32))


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
def look_up(indices: Indices, table: Array, out: Array) -> None:
    for row in range(len(out)):
        out[row] = table[entry_at(indices, row, len(table) - 1)]


@kernel
def recode(indices: Indices, table: Codes, out: Codes) -> None:
    """Fill `out` with `table[indices]`. An index of -1 takes the last entry."""
    look_up(indices, table, out)


@kernel
def renumber(labels: Indices, table: Labels, out: Labels) -> None:
    """Do the same for labels. NumPy would first copy them to 64 bits."""
    look_up(labels, table, out)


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
