"""The index: what each cell of rows can hold, as a box of its numbers and a bitmap of each category."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from ...arrays import NO_LEVEL, Array, Codes, Floats, Integers, Mask, allocate, frozen
from .arrays import Block, Cells
from .cell_order import cell_order
from .jit import inner, kernel
from .lanes import TILE, bits, largest, load, smallest, splat, where

CELL_ROWS = 256  # smaller cells prune more, but testing them costs more than that saves
BITMAP_BITS = 64  # a code takes the bit of its remainder, so "absent" stays certain with any number of levels


class Index(NamedTuple):
    """One chunk's index, in whatever units its columns come in."""

    order: Integers  # (rows,) uint32: the rows, cell by cell
    boxes: Floats  # (number columns, cells, 2) float64: the lowest and highest value, NaN if none
    gaps: Mask  # (number columns, cells): a value is missing
    bitmaps: Integers  # (category columns, cells) uint64: the bits of the codes that occur
    only: Codes  # (category columns, cells): the cell's one code, or NO_LEVEL


def index_rows(
    axes: Sequence[Floats], numbers: Sequence[Floats], codes: Sequence[Integers], cell_rows: int
) -> Index:
    """Cut rows into cells along `axes`, which are some of `numbers` on one scale, and describe each cell."""
    n_rows = len(numbers[0]) if len(numbers) else len(codes[0])
    order = cell_order(axes, codes, n_rows, cell_rows)
    return describe_cells(order, numbers, codes, n_rows, cell_rows)


def describe_cells(
    order: Integers | None, numbers: Iterable[Floats], codes: Sequence[Integers], n_rows: int, cell_rows: int
) -> Index:
    """Give the index in which each `cell_rows` of `order` are a cell. With none, rows stay as they lie."""
    n_cells = ceil(n_rows / cell_rows)
    rows = None if order is None else order.astype(np.intp)  # or else NumPy would, for every column
    boxes = []
    gaps = []
    for values in numbers:
        boxes.append(np.empty((n_cells, 2)))
        gaps.append(np.empty(n_cells, bool))
        find_boxes(frozen(in_order(values, rows), np.float64), cell_rows, boxes[-1], gaps[-1])
    bitmaps = np.empty((len(codes), n_cells), np.uint64)
    only = np.empty((len(codes), n_cells), np.uint16)
    for column, column_codes in enumerate(codes):
        find_bitmaps(
            frozen(in_order(column_codes, rows), np.uint16), cell_rows, bitmaps[column], only[column]
        )
    return Index(
        order=np.arange(n_rows, dtype=np.uint32) if order is None else order,
        boxes=np.array(boxes, float).reshape(-1, n_cells, 2),
        gaps=np.array(gaps, bool).reshape(-1, n_cells),
        bitmaps=bitmaps,
        only=only,
    )


def in_order(values: Array, order: Integers | None) -> Array:
    return (
        values if order is None else values.take(order, out=allocate(order.shape, values.dtype), mode="clip")
    )


def code_bits(codes: Integers) -> Integers:
    """Give each code's bit in a bitmap."""
    return np.uint64(1) << (codes % BITMAP_BITS).astype(np.uint64)


@inner
def code_bit(code: int) -> np.uint64:
    """Give one code's bit, inside a kernel."""
    return np.uint64(1) << np.uint64(code & (BITMAP_BITS - 1))


@kernel
def find_boxes(values: Floats, cell_rows: int, boxes: Floats, gaps: Mask) -> None:
    """Fill one column's `boxes`, which is (cells, 2), and its `gaps`."""
    for cell in range(len(boxes)):
        own = values[cell * cell_rows : (cell + 1) * cell_rows]
        lows = splat(np.inf)
        highs = splat(-np.inf)
        gap = False
        n_tiles = len(own) // TILE
        for tile in range(n_tiles):
            some = load(own, tile)
            lows = where(some <= lows, some, lows)
            highs = where(highs <= some, some, highs)
            gap |= ~bits(some <= some) != 0
        low = smallest(lows)
        high = largest(highs)
        for value in own[n_tiles * TILE :]:
            low = np.fmin(low, value)
            high = np.fmax(high, value)
            gap |= value != value
        has_values = low <= high
        boxes[cell, 0] = low if has_values else np.nan
        boxes[cell, 1] = high if has_values else np.nan
        gaps[cell] = gap


@kernel
def find_bitmaps(codes: Codes, cell_rows: int, bitmaps: Integers, only: Codes) -> None:
    """Fill one column's `bitmaps` and `only`."""
    for cell in range(len(bitmaps)):
        own = codes[cell * cell_rows : (cell + 1) * cell_rows]
        bitmap = np.uint64(0)
        mixed = False
        for row in range(len(own)):
            bitmap |= code_bit(own[row])
            mixed |= own[row] != own[0]
        bitmaps[cell] = bitmap
        only[cell] = NO_LEVEL if mixed else own[0]


@kernel
def describe_in_place(block: Block, cells: Cells) -> None:
    """Fill in `cells` for the rows as they lie."""
    for cell in range(len(cells.gaps)):
        first_tile = cell * cells.span
        tiles = range(first_tile, min(first_tile + cells.span, len(block.fill)))

        for column in range(block.numbers.shape[1]):
            lows = splat(np.float32(np.inf))
            highs = splat(np.float32(-np.inf))
            gap = False
            for tile in tiles:
                values = load(block.numbers[tile], column)
                lows = where(values <= lows, values, lows)
                highs = where(highs <= values, values, highs)
                gap |= ~bits(values <= values) != 0
            low = smallest(lows)
            high = largest(highs)
            has_values = low <= high
            cells.boxes[cell, column, 0] = low if has_values else np.float32(np.nan)
            cells.boxes[cell, column, 1] = high if has_values else np.float32(np.nan)
            cells.gaps[cell, column] = gap

        for column in range(block.codes.shape[1]):
            first = block.codes[first_tile, column, 0]
            bitmap = np.uint64(0)
            mixed = False
            for tile in tiles:
                # A tile of the first code alone needs no look at each lane.
                if bits(load(block.codes[tile], column) != splat(first)):
                    mixed = True
                    for code in block.codes[tile, column]:
                        bitmap |= code_bit(code)
            cells.bitmaps[cell, column] = bitmap | code_bit(first)
            cells.only[cell, column] = NO_LEVEL if mixed else first


@kernel
def cells_hold(block: Block, cells: Cells, offsets: Integers) -> bool:
    """Tell whether every row is as its cell says, which is all that pruning relies on."""
    holds = True
    for tile in range(len(block.fill)):
        cell = tile // cells.span
        for column in range(block.numbers.shape[1]):
            low = cells.boxes[cell, column, 0]
            high = cells.boxes[cell, column, 1]
            gap = cells.gaps[cell, column]
            values = block.numbers[tile, column]
            for lane in range(len(values)):
                in_box = (low <= values[lane]) & (values[lane] <= high)
                holds &= in_box | (gap & np.isnan(values[lane]))
        for column in range(block.codes.shape[1]):
            bitmap = cells.bitmaps[cell, column]
            only = cells.only[cell, column]
            bits_by_code = cells.level_bits[offsets[column] :]
            codes = block.codes[tile, column]
            for lane in range(len(codes)):
                in_bitmap = (bitmap & bits_by_code[codes[lane]]) != 0
                holds &= in_bitmap & ((only == NO_LEVEL) | (only == codes[lane]))
    return holds
