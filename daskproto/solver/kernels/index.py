"""One chunk's index, in whatever units its columns come in."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...arrays import Array, allocate, frozen
from .cells import BUCKETS, bound_cells, mark_cells, order_rows

CELL_ROWS = 256
CATEGORY_AXES = 8


class Index(NamedTuple):
    order: Array  # (rows,) uint32: the rows, cell by cell
    boxes: Array  # (number columns, cells, 2) float64: lowest and highest value, NaN if none
    gaps: Array  # (number columns, cells) bool: a value is missing
    bitmaps: Array  # (category columns, cells) uint64: bit `code % 64` for each code
    only: Array  # (category columns, cells) uint16: the cell's one code, or NO_LEVEL


def index_rows(
    axes: Sequence[Array], numbers: Sequence[Array], codes: Sequence[Array], cell_rows: int
) -> Index:
    """Cut rows into cells along `axes`, which are some of `numbers` on one scale, and describe each cell."""
    n_rows = len([*numbers, *codes][0])
    order = np.arange(n_rows, dtype=np.uint32)
    work = allocate((3, max(n_rows, BUCKETS + 3)), np.uint32)
    stacked = allocate((len(axes) + len(codes[:CATEGORY_AXES]), n_rows), np.float32)
    for row, axis in zip(stacked, chain(axes, codes), strict=False):
        row[:] = axis
    order_rows(stacked, len(axes), cell_rows, order, work, np.empty((256, 2), np.int64))
    return describe_cells(order, numbers, codes, cell_rows)


def describe_cells(order: Array, numbers: Sequence[Array], codes: Sequence[Array], cell_rows: int) -> Index:
    n_cells = -(-len(order) // cell_rows)
    index = Index(
        order,
        np.empty((len(numbers), n_cells, 2)),
        np.empty((len(numbers), n_cells), bool),
        np.empty((len(codes), n_cells), np.uint64),
        np.empty((len(codes), n_cells), np.uint16),
    )
    cells = allocate(order.shape, np.uint32)
    cells[order] = np.arange(n_cells, dtype=np.uint32).repeat(cell_rows)[: len(order)]
    for values, boxes, gaps in zip(numbers, index.boxes, index.gaps, strict=True):
        bound_cells(frozen(values, np.float64), cells, boxes, gaps)
    for values, bitmaps, only in zip(codes, index.bitmaps, index.only, strict=True):
        mark_cells(frozen(values, np.uint16), order, cell_rows, bitmaps, only)
    return index
