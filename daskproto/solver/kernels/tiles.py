"""Moving columns and rows into tiles."""

from typing import Any

import numpy as np

from ...arrays import Array
from .arrays import Block
from .balance import bounded
from .costs import LINE
from .jit import inner, kernel
from .lanes import QUAD, TILE, bits, load, prefetch, quad, splat, store_quad

SIZE = np.uint64(TILE)  # unsigned indices spare numba the test for a negative one
FARTHEST = 1e17  # squares of working values must add up within float32


@inner
def fetch_later(lanes: Array, stride: int) -> None:
    """Fetch the same column of a later tile. The CPU does not foresee so long a stride."""
    for line in range(0, TILE * lanes.itemsize, LINE):
        prefetch(lanes, 8 * stride + line)


@kernel
def pack_numbers(
    values: Array,
    middle: float,
    spread: float,
    edge: float,
    offset: float,
    factor: float,
    block: Block,
    column: int,
) -> bool:
    """Put a column in working units, `bounded` first unless `spread` is 0. Tells if it holds infinity."""
    infinite = False
    for tile in range(len(block.fill)):
        source, target = values[tile * TILE :], block.numbers[tile, column]
        fill, missing = block.fill[tile], False
        fetch_later(target, block.numbers.strides[0])
        for lane in range(fill):
            value = bounded(source[lane], middle, spread, edge) if spread else source[lane]
            value = (value - offset) * factor
            infinite |= abs(source[lane]) == np.inf
            missing |= value != value
            target[lane] = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value
        for lane in range(fill, TILE):
            target[lane] = target[0]
        block.holes[tile] |= missing
    return infinite


@kernel
def pack_codes(indices: Array, lookup: Array, block: Block, column: int) -> None:
    """Put `lookup[indices]` in a column. An index out of range, such as -1, takes the last entry."""
    last, plain = np.uint32(len(lookup) - 1), True
    for index in range(len(lookup)):
        plain &= lookup[index] == index
    for tile in range(len(block.fill)):
        source, target = indices[tile * TILE :], block.codes[tile, column]
        fetch_later(target, block.codes.strides[0])
        if plain:  # usual for categoricals and stores, and it vectorises
            for lane in range(block.fill[tile]):
                target[lane] = min(np.uint32(source[lane]), last)
        else:
            for lane in range(block.fill[tile]):
                target[lane] = lookup[min(np.uint32(source[lane]), last)]
        for lane in range(block.fill[tile], TILE):
            target[lane] = target[0]


@kernel
def mark_blank(block: Block, offsets: Array, out: Array) -> None:
    """Set the bits of `out`, (tiles,) uint64, for the lanes that have no value in any column."""
    for tile in range(len(block.fill)):
        blank = ~np.uint64(0)
        for column in range(block.numbers.shape[1]):
            values = load(block.numbers[tile], column)
            blank &= ~bits(values <= values)
        for column in range(block.codes.shape[1]):
            if not blank:
                break
            missing = np.uint16(offsets[column + 1] - offsets[column] - 2)
            blank &= bits(load(block.codes[tile], column) == splat(missing))
        out[tile] = blank


@inner
def value_at(source: Array, column: int, row: int) -> Any:
    return source[np.uint64(row) // SIZE, column, np.uint64(row) % SIZE]


@inner
def gather_column(source: Array, column: int, rows: Array, out: Array) -> None:
    """Copy a column of (tiles, columns, TILE), for a tile's worth of rows. Stores set the pace."""
    for lane in range(0, TILE, QUAD):
        first, second = value_at(source, column, rows[lane]), value_at(source, column, rows[lane + 1])
        third, fourth = value_at(source, column, rows[lane + 2]), value_at(source, column, rows[lane + 3])
        store_quad(out, lane // QUAD, quad(first, second, third, fourth))


@inner
def has_holes(numbers: Array) -> bool:
    known = ~np.uint64(0)
    for column in range(len(numbers)):
        values = load(numbers, column)
        known &= bits(values <= values)
    return ~known != 0


@kernel
def gather(block: Block, order: Array, out: Block) -> None:
    """Copy row `order[tile, lane]` to each lane of `out`, whose `fill` is set."""
    # A column at a time, so that the scattered reads stay within the cache.
    for column in range(block.numbers.shape[1]):
        for tile in range(len(order)):
            gather_column(block.numbers, column, order[tile], out.numbers[tile, column])
    for column in range(block.codes.shape[1]):
        for tile in range(len(order)):
            gather_column(block.codes, column, order[tile], out.codes[tile, column])
    for tile in range(len(order)):
        out.holes[tile] = has_holes(out.numbers[tile])
        for lane in range(TILE):
            row = order[tile, lane]
            out.weights[tile, lane] = block.weights[row // SIZE, row % SIZE] if lane < out.fill[tile] else 0.0


@kernel
def group(block: Block, labels: Array, costs: Array, rings: Array, order: Array, fill: Array) -> int:
    """Order rows by cluster, then by ring, each cluster in tiles of its own. Returns the tiles used.

    A ring is a band of costs, so that one far row does not widen every tile of its cluster. The last
    ring takes the rows with a missing number. `costs` is overwritten; `rings` is (clusters, rings) zeros.
    """
    outer = rings.shape[1] - 1
    bands = costs.view(np.int32)
    for tile in range(len(block.fill)):
        for lane in range(block.fill[tile]):
            # The exponent and first mantissa bit: half-octaves of cost, around 1.
            bands[tile, lane] = min(max((bands[tile, lane] >> 22) - 254 + outer // 2, 0), outer - 1)
        for column in range(block.numbers.shape[1] if block.holes[tile] else 0):
            for lane in range(TILE):
                if np.isnan(block.numbers[tile, column, lane]):
                    bands[tile, lane] = outer
        for lane in range(block.fill[tile]):
            rings[labels[tile, lane], bands[tile, lane]] += 1
    tiles = 0
    for cluster in range(len(rings)):
        place = tiles * TILE
        for ring in range(outer + 1):
            place, rings[cluster, ring] = place + rings[cluster, ring], place
        while tiles * TILE < place:
            fill[tiles] = min(place - tiles * TILE, TILE)
            tiles += 1
    for tile in range(len(block.fill)):
        for lane in range(block.fill[tile]):
            place = rings[labels[tile, lane], bands[tile, lane]]
            rings[labels[tile, lane], bands[tile, lane]] += 1
            order[place // TILE, place % TILE] = tile * TILE + lane
    for tile in range(tiles):
        for lane in range(fill[tile], TILE):
            order[tile, lane] = order[tile, 0]
    return tiles
