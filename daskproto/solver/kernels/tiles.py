"""Moving columns and rows into tiles."""

import numpy as np

from ...arrays import Array, Codes, Floats, Integers, Labels
from .arrays import Block
from .costs import CACHE_LINE
from .curves import bounded
from .jit import inner, kernel
from .lanes import QUAD, TILE, bits, load, prefetch, quad, splat, store, store_quad
from .widths import Indices, entry_at, tile_entries

UNSIGNED_TILE = np.uint64(TILE)  # keeps an unsigned index unsigned
FARTHEST = 1e17  # squares of working values must add up within float32
TILES_AHEAD = 8  # so that a fetch from memory has arrived by the time that its tile is reached

# A float32's bits without the last 22 are its exponent and one bit more, so they count half-octaves.
HALF_OCTAVE_SHIFT = 22
HALF_OCTAVE_OF_ONE = int(np.float32(1).view(np.int32)) >> HALF_OCTAVE_SHIFT


@inner
def fetch_later_tile(lanes: Array, tile_bytes: int) -> None:
    """Fetch the same column of a later tile. The CPU does not foresee so long a stride."""
    for offset in range(0, TILE * lanes.itemsize, CACHE_LINE):
        prefetch(lanes.ctypes, TILES_AHEAD * tile_bytes + offset)


@kernel
def pack_numbers(
    values: Floats,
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
        source = values[tile * TILE :]
        target = block.numbers[tile, column]
        fetch_later_tile(target, block.numbers.strides[0])
        fill = block.fill[tile]
        missing = False
        for lane in range(fill):
            value = bounded(source[lane], middle, spread, edge) if spread else source[lane]
            value = (value - offset) * factor
            infinite |= abs(source[lane]) == np.inf
            missing |= value != value
            if value > FARTHEST:
                value = FARTHEST
            elif value < -FARTHEST:
                value = -FARTHEST
            target[lane] = value
        for lane in range(fill, TILE):
            target[lane] = target[0]
        block.holes[tile] |= missing
    return infinite


@kernel
def pack_codes(indices: Indices, lookup: Codes, block: Block, column: int) -> None:
    """Put `lookup[indices]` in a column. An index of -1 takes the last entry."""
    last = len(lookup) - 1
    is_identity = True
    for index in range(len(lookup)):
        is_identity &= lookup[index] == index
    for tile in range(len(block.fill)):
        target = block.codes[tile, column]
        fetch_later_tile(target, block.codes.strides[0])
        if is_identity and block.fill[tile] == TILE:  # as is usual for categoricals and stores
            store(target, 0, tile_entries(indices, tile, last))
            continue
        for lane in range(block.fill[tile]):
            target[lane] = lookup[entry_at(indices, tile * TILE + lane, last)]
        for lane in range(block.fill[tile], TILE):
            target[lane] = target[0]


@kernel
def mark_blank(block: Block, offsets: Integers, out: Integers) -> None:
    """Set the bits of `out`, (tiles,) uint64, for the lanes that have no value in any column."""
    for tile in range(len(block.fill)):
        blank = ~np.uint64(0)
        for column in range(block.numbers.shape[1]):
            if not blank:
                break
            values = load(block.numbers[tile], column)
            blank &= ~bits(values <= values)
        for column in range(block.codes.shape[1]):
            if not blank:
                break
            n_codes = offsets[column + 1] - offsets[column]
            missing = np.uint16(n_codes - 2)  # a column's codes end with missing, and then unseen
            blank &= bits(load(block.codes[tile], column) == splat(missing))
        out[tile] = blank


@inner
def has_holes(numbers: Floats) -> bool:
    """Tell whether a tile's `numbers` has a missing value."""
    known = ~np.uint64(0)
    for column in range(len(numbers)):
        values = load(numbers, column)
        known &= bits(values <= values)
    return ~known != 0


@inner
def value_at(source: Array, column: int, row: int) -> np.number:
    return source[np.uint64(row) // UNSIGNED_TILE, column, np.uint64(row) % UNSIGNED_TILE]


@inner
def gather_column(source: Array, column: int, rows: Integers, out: Array) -> None:
    """Copy a column of (tiles, columns, TILE), for a tile's worth of rows.

    Stores set the pace, so values go four to a store.
    """
    for lane in range(0, TILE, QUAD):
        values = quad(
            value_at(source, column, rows[lane]),
            value_at(source, column, rows[lane + 1]),
            value_at(source, column, rows[lane + 2]),
            value_at(source, column, rows[lane + 3]),
        )
        store_quad(out, lane // QUAD, values)


@kernel
def gather(block: Block, order: Integers, out: Block) -> None:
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
            if lane < out.fill[tile]:
                out.weights[tile, lane] = block.weights[row // UNSIGNED_TILE, row % UNSIGNED_TILE]
            else:
                out.weights[tile, lane] = 0.0


@inner
def find_rings(block: Block, tile: int, n_rings: int, rings: Integers) -> None:
    """Replace the bits of a tile's costs, in `rings`, by their rings. A cost of 1 is in the middle one."""
    last = n_rings - 1  # for the rows with a missing number
    for lane in range(block.fill[tile]):
        ring = (rings[tile, lane] >> HALF_OCTAVE_SHIFT) - HALF_OCTAVE_OF_ONE + last // 2
        rings[tile, lane] = min(max(ring, 0), last - 1)
    if block.holes[tile]:
        for column in range(block.numbers.shape[1]):
            for lane in range(TILE):
                if np.isnan(block.numbers[tile, column, lane]):
                    rings[tile, lane] = last


@kernel
def sort_by_cluster(
    block: Block, labels: Labels, costs: Floats, places: Integers, order: Integers, fill: Integers
) -> int:
    """Order rows by cluster and then by ring, each cluster in tiles of its own. Returns the tiles used.

    A ring is a band of costs, so that one far row does not widen every tile of its cluster. `costs` is
    overwritten. `places` is (clusters, rings) zeros, for a counting sort.
    """
    n_clusters, n_rings = places.shape
    rings = costs.view(np.int32)
    for tile in range(len(block.fill)):
        find_rings(block, tile, n_rings, rings)
        for lane in range(block.fill[tile]):
            places[labels[tile, lane], rings[tile, lane]] += 1

    # Turn each count into the place at which those rows start.
    n_tiles = 0
    for cluster in range(n_clusters):
        place = n_tiles * TILE
        for ring in range(n_rings):
            count = places[cluster, ring]
            places[cluster, ring] = place
            place += count
        while n_tiles * TILE < place:
            fill[n_tiles] = min(place - n_tiles * TILE, TILE)
            n_tiles += 1

    for tile in range(len(block.fill)):
        for lane in range(block.fill[tile]):
            place = places[labels[tile, lane], rings[tile, lane]]
            places[labels[tile, lane], rings[tile, lane]] += 1
            order[place // TILE, place % TILE] = tile * TILE + lane
    for tile in range(n_tiles):
        for lane in range(fill[tile], TILE):
            order[tile, lane] = order[tile, 0]
    return n_tiles
