"""Putting rows in the order of a k-d tree's leaves, so that each cell is a small box."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Integers, allocate
from .jit import inner, kernel

CATEGORY_AXES = 8  # category columns that may be cut along; a tree is seldom deep enough to reach more
PROBES = 48  # rows that are enough to tell a node's widest axis
BUCKETS_A_CELL = 32  # in a node's counting sort, so that a cut misses its quantile by a small part of a cell
MOST_BUCKETS = 1024  # so that the counts stay in the first-level cache
OUTER_BUCKETS = 3  # for values below the probes' range, at its top, and above it or missing
# With so few axes each is cut again and again, so a node of so many cells is cut in four at once.
FEW_AXES = 3
MANY_CELLS = 16
MOST_PENDING = 256  # nodes that wait to be cut: at most three for each level of the tree


def cell_order(axes: Sequence[Floats], codes: Sequence[Integers], n_rows: int, cell_rows: int) -> Integers:
    """Give the rows' numbers, cell by cell. `axes` are columns of numbers on one scale."""
    columns = [*axes, *codes[:CATEGORY_AXES]]
    stacked = allocate((len(columns), n_rows), np.float32)
    for place, column in enumerate(columns):
        stacked[place] = column
    order = np.arange(n_rows, dtype=np.uint32)
    work = allocate((3, max(n_rows, MOST_BUCKETS + OUTER_BUCKETS)), np.uint32)
    pending = np.empty((MOST_PENDING, 2), np.int64)
    order_rows(stacked, len(axes), cell_rows, order, work, pending)
    return order


@inner
def widest_axis(axes: Floats, rows: Integers, n_numbers: int) -> tuple[int, float, float]:
    """Pick the axis of greatest variance in a probe of `rows`, and give its lowest and highest value there.

    Categories count only where no number varies, since an index must serve any gamma.
    """
    widest = (0, 0.0, 0.0)
    most_scatter = 0.0
    for axis in range(len(axes)):
        if axis >= n_numbers and most_scatter > 0:
            break
        count = 0
        origin = 0.0  # the first value; sums about it do not cancel
        total = 0.0
        squares = 0.0
        low = np.inf
        high = -np.inf
        for probe in range(PROBES):
            value = np.float64(axes[axis, rows[probe * len(rows) // PROBES]])
            if value == value:
                if count == 0:
                    origin = value
                count += 1
                total += value - origin
                squares += (value - origin) ** 2
                low = min(low, value)
                high = max(high, value)
        if high > low:
            scatter = squares - total * total / count
            if scatter > most_scatter:
                most_scatter = scatter
                widest = (axis, low, high)
    return widest


@inner
def find_buckets(values: Floats, rows: Integers, low: float, scale: float, last: int, out: Integers) -> None:
    """Fill in each row's bucket, at `scale` to a unit. Bucket 0 lies below `low`, and `last` takes NaN."""
    top = np.float32(last)
    zero = np.float32(0)
    # In a loop of their own, the scattered reads overlap, and the rest vectorises.
    picked = out.view(np.float32)
    for place in range(len(rows)):
        picked[place] = values[rows[place]]
    for place in range(len(rows)):
        position = (picked[place] - np.float32(low)) * np.float32(scale) + np.float32(1)
        position = position if position < top else top
        out[place] = np.int32(position if position > zero else zero)


@inner
def counting_sort(
    rows: Integers, buckets: Integers, n_buckets: int, places: Integers, moved: Integers
) -> None:
    """Sort `rows` by their `buckets`. The other two arrays are scratch."""
    for bucket in range(n_buckets):
        places[bucket] = 0
    for row in range(len(rows)):
        places[buckets[row]] += 1
    start = 0
    for bucket in range(n_buckets):
        count = places[bucket]
        places[bucket] = start
        start += count
    for row in range(len(rows)):
        moved[places[buckets[row]]] = rows[row]
        places[buckets[row]] += 1
    for row in range(len(rows)):
        rows[row] = moved[row]


@kernel
def order_rows(
    axes: Floats, n_numbers: int, cell_rows: int, order: Integers, work: Integers, pending: Integers
) -> None:
    """Arrange `order` as the leaves of a k-d tree with `cell_rows` rows each.

    `axes` is (numbers then categories, rows). A node is split by a counting sort, which is close enough to
    its quantiles. `work` is scratch for that. `pending` is a stack of the nodes' starts and stops.
    """
    buckets = work[0]
    moved = work[1]
    places = work[2]
    pending[0, 0] = 0
    pending[0, 1] = len(order)
    n_pending = 1
    while n_pending:
        n_pending -= 1
        start = pending[n_pending, 0]
        stop = pending[n_pending, 1]
        n_cells = (stop - start + cell_rows - 1) // cell_rows
        if n_cells < 2:
            continue

        rows = order[start:stop]
        axis, low, high = widest_axis(axes, rows, n_numbers)
        n_inner = min(MOST_BUCKETS, BUCKETS_A_CELL * n_cells)
        n_buckets = n_inner + OUTER_BUCKETS
        scale = n_inner / (high - low) if high > low else 1.0
        find_buckets(axes[axis], rows, low, scale, n_buckets - 1, buckets)
        counting_sort(rows, buckets, n_buckets, places, moved)

        # Each child gets a whole number of cells.
        n_children = 4 if n_cells >= MANY_CELLS and n_numbers <= FEW_AXES else 2
        for child in range(n_children):
            pending[n_pending, 0] = start + n_cells * child // n_children * cell_rows
            pending[n_pending, 1] = min(start + n_cells * (child + 1) // n_children * cell_rows, stop)
            n_pending += 1
