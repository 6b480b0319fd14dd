"""Each column's part of a row's cost."""

from ...arrays import Array
from .arrays import Block
from .jit import kernel
from .lanes import TILE


@kernel
def split_costs(
    block: Block, labels: Array, means: Array, factors: Array, table: Array, offsets: Array, out: Array
) -> None:
    """Fill `out`, (tiles, dimensions then categories, TILE), against each row's own cluster.

    A gap counts times its dimension's factor, and `table`, (clusters, levels), has each level's cost.
    """
    for tile in range(len(block.fill)):
        own = labels[tile]
        for column in range(len(factors)):
            for lane in range(TILE):
                gap = (block.numbers[tile, column, lane] - means[own[lane], column]) * factors[column]
                out[tile, column, lane] = gap * gap if gap == gap else 0.0
        for column in range(len(offsets) - 1):
            for lane in range(TILE):
                level = offsets[column] + block.codes[tile, column, lane]
                out[tile, len(factors) + column, lane] = table[own[lane], level]
