"""Building the index: rows in cell order, and each cell's boxes and bitmaps."""

import numpy as np

from ...arrays import NO_LEVEL, Array
from .arrays import Block, Cells
from .jit import inner, kernel
from .lanes import bits, largest, load, smallest, splat, where

BUCKETS = 1024
PROBES = 48
NAN = np.float32(np.nan)


@inner
def widest(axes: Array, rows: Array, first_category: int) -> tuple[int, float, float]:
    """Pick the axis of greatest variance in a probe of `rows`, and give its range there.

    Categories count only where no number varies, since an index must serve any gamma.
    """
    axis, most, bottom, top = 0, 0.0, 0.0, 0.0
    for column in range(len(axes)):
        if column >= first_category and most > 0:
            break
        count, origin, total, squares, low, high = 0, 0.0, 0.0, 0.0, np.inf, -np.inf
        for probe in range(PROBES):
            value = np.float64(axes[column, rows[probe * len(rows) // PROBES]])
            if value == value:
                origin = origin if count else value
                count += 1
                total += value - origin
                squares += (value - origin) ** 2
                low, high = min(low, value), max(high, value)
        if high > low and squares - total * total / count > most:
            axis, most, bottom, top = column, squares - total * total / count, low, high
    return axis, bottom, top


@inner
def find_buckets(values: Array, rows: Array, low: float, scale: float, last: int, keys: Array) -> None:
    """Bucket 0 lies below `low`, and the `last` also takes NaN."""
    picked, top, zero = keys.view(np.float32), np.float32(last), np.float32(0)
    for place in range(len(rows)):  # on their own, the scattered reads overlap and the rest vectorises
        picked[place] = values[rows[place]]
    for place in range(len(rows)):
        position = (picked[place] - np.float32(low)) * np.float32(scale) + np.float32(1)
        position = position if position < top else top
        keys[place] = np.int32(position if position > zero else zero)


@kernel
def order_rows(
    axes: Array, first_category: int, cell_rows: int, order: Array, work: Array, stack: Array
) -> None:
    """Arrange `order` as the leaves of a k-d tree with `cell_rows` rows each.

    `axes` is (columns, rows). A node is split by a counting sort, which is close enough to its
    quantiles. `work` is (3, at least rows and BUCKETS + 3) uint32 and `stack` is (256, 2); both are scratch.
    """
    keys, moved, counts = work[0], work[1], work[2]
    stack[0, 0], stack[0, 1], depth = 0, len(order), 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        rows, cells = order[start:stop], (stop - start + cell_rows - 1) // cell_rows
        if cells < 2:
            continue
        axis, low, high = widest(axes, rows, first_category)
        buckets = min(BUCKETS, 32 * cells)
        find_buckets(axes[axis], rows, low, buckets / (high - low) if high > low else 1.0, buckets + 2, keys)
        for bucket in range(buckets + 3):
            counts[bucket] = 0
        for place in range(len(rows)):
            counts[keys[place]] += 1
        running = 0
        for bucket in range(buckets + 3):
            running, counts[bucket] = running + counts[bucket], running
        for place in range(len(rows)):
            moved[counts[keys[place]]] = rows[place]
            counts[keys[place]] += 1
        for place in range(len(rows)):
            rows[place] = moved[place]
        ways = 4 if cells >= 16 and first_category <= 3 else 2
        for way in range(ways):
            stack[depth, 0] = start + cells * way // ways * cell_rows
            stack[depth, 1] = min(start + cells * (way + 1) // ways * cell_rows, stop)
            depth += 1


@kernel
def bound_cells(values: Array, cells: Array, boxes: Array, gaps: Array) -> None:
    """Fill one column's `boxes`, (cells, 2), and `gaps`, given each row's cell. Few rows widen a box."""
    for cell in range(len(boxes)):
        boxes[cell, 0], boxes[cell, 1], gaps[cell] = np.nan, np.nan, False
    for row in range(len(values)):
        value, cell = values[row], cells[row]
        low, high = boxes[cell, 0], boxes[cell, 1]
        if (low <= value) & (value <= high):
            continue
        gaps[cell] |= value != value
        boxes[cell, 0], boxes[cell, 1] = np.fmin(low, value), np.fmax(high, value)


@kernel
def mark_cells(codes: Array, order: Array, cell_rows: int, bitmaps: Array, only: Array) -> None:
    """Fill one column's `bitmaps`, with bit `code % 64` for each code, and `only`."""
    for cell in range(len(bitmaps)):
        first, bits, mixed = codes[order[cell * cell_rows]], np.uint64(0), False
        for row in order[cell * cell_rows : (cell + 1) * cell_rows]:
            bits |= np.uint64(1) << np.uint64(codes[row] & 63)
            mixed |= codes[row] != first
        bitmaps[cell], only[cell] = bits, NO_LEVEL if mixed else first


@kernel
def describe_runs(block: Block, cells: Cells) -> None:
    """Make each run of `cells.span` tiles a cell, with the rows where they are."""
    tiles, one = len(block.fill), np.uint64(1)
    for cell in range(len(cells.gaps)):
        own = range(cell * cells.span, min((cell + 1) * cells.span, tiles))
        for column in range(block.numbers.shape[1]):
            low, high, gap = splat(np.float32(np.inf)), splat(np.float32(-np.inf)), False
            for tile in own:
                values = load(block.numbers[tile], column)
                low, high = where(values <= low, values, low), where(high <= values, values, high)
                gap |= ~bits(values <= values) != 0
            bottom, top = smallest(low), largest(high)
            cells.boxes[cell, column, 0], cells.boxes[cell, column, 1] = (
                (bottom, top) if bottom <= top else (NAN, NAN)
            )
            cells.gaps[cell, column] = gap
        for column in range(block.codes.shape[1]):
            first, bitmap, mixed = block.codes[cell * cells.span, column, 0], np.uint64(0), False
            for tile in own:
                if bits(load(block.codes[tile], column) != splat(first)):
                    mixed = True
                    for code in block.codes[tile, column]:
                        bitmap |= one << np.uint64(code & 63)
            cells.bitmaps[cell, column] = bitmap | one << np.uint64(first & 63)
            cells.only[cell, column] = NO_LEVEL if mixed else first


@kernel
def cells_hold(block: Block, cells: Cells, offsets: Array) -> bool:
    """Tell whether every row is as its cell says, which is all that pruning relies on."""
    holds = True
    for tile in range(len(block.fill)):
        cell = tile // cells.span
        for column in range(block.numbers.shape[1]):
            low, high, gap = (
                cells.boxes[cell, column, 0],
                cells.boxes[cell, column, 1],
                cells.gaps[cell, column],
            )
            values = block.numbers[tile, column]
            for lane in range(len(values)):
                holds &= ((low <= values[lane]) & (values[lane] <= high)) | (gap & np.isnan(values[lane]))
        for column in range(block.codes.shape[1]):
            bitmap, only, bits = (
                cells.bitmaps[cell, column],
                cells.only[cell, column],
                cells.level_bits[offsets[column] :],
            )
            codes = block.codes[tile, column]
            for lane in range(len(codes)):
                holds &= ((bitmap & bits[codes[lane]]) != 0) & ((only == NO_LEVEL) | (only == codes[lane]))
    return holds
