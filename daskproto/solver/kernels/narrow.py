"""Reading narrow integers through a table, which has an entry for each integer of their width.

A kernel has one signature, so the integers come as their bytes. The table's length tells their width.
"""

import numpy as np

from ...arrays import Array, Floats, Integers
from .arrays import Block
from .jit import inner, kernel
from .lanes import QUAD, TILE, bits, load, quad, store_quad
from .tiles import fetch_later_tile

BYTE_VALUES = 2**8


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


@kernel
def look_up(data: Integers, table: Floats, out: Floats) -> None:
    """Fill `out` with each integer's entry, in float64."""
    if len(table) == BYTE_VALUES:
        fill_from_table(data, table, out)
    else:
        fill_from_table(data.view(np.uint16), table, out)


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
    """Put each integer's entry in a column. The table is float32, and already in working units."""
    if len(table) == BYTE_VALUES:
        pack_from_table(data, table, block, column)
    else:
        pack_from_table(data.view(np.uint16), table, block, column)
