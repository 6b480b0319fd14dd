"""The index: what each cell of rows can hold, as a box of its numbers and a bitmap of each category."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from ...arrays import NO_LEVEL, Codes, Floats, Integers, Mask, allocate, frozen
from .arrays import Block, Cells
from .cell_order import cell_order
from .jit import inner, kernel
from .lanes import bits, largest, load, smallest, splat, where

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
    return describe_cells(order, numbers, codes, cell_rows)


def describe_cells(
    order: Integers, numbers: Sequence[Floats], codes: Sequence[Integers], cell_rows: int
) -> Index:
    """Give the index in which each `cell_rows` of `order` are a cell."""
    n_cells = ceil(len(order) / cell_rows)
    index = Index(
        order=order,
        boxes=np.empty((len(numbers), n_cells, 2)),
        gaps=np.empty((len(numbers), n_cells), bool),
        bitmaps=np.empty((len(codes), n_cells), np.uint64),
        only=np.empty((len(codes), n_cells), np.uint16),
    )
    cell_of_row = allocate(order.shape, np.uint32)
    cell_of_row[order] = np.arange(n_cells, dtype=np.uint32).repeat(cell_rows)[: len(order)]
    for column, values in enumerate(numbers):
        find_boxes(frozen(values, np.float64), cell_of_row, index.boxes[column], index.gaps[column])
    for column, column_codes in enumerate(codes):
        find_bitmaps(
            frozen(column_codes, np.uint16), order, cell_rows, index.bitmaps[column], index.only[column]
        )
    return index


def code_bits(codes: Integers) -> Integers:
    """Give each code's bit in a bitmap."""
    return np.uint64(1) << (codes % BITMAP_BITS).astype(np.uint64)


@inner
def code_bit(code: int) -> np.uint64:
    """Give one code's bit, inside a kernel."""
    return np.uint64(1) << np.uint64(code & (BITMAP_BITS - 1))


@kernel
def find_boxes(values: Floats, cell_of_row: Integers, boxes: Floats, gaps: Mask) -> None:
    """Fill one column's `boxes`, which is (cells, 2), and its `gaps`."""
    for cell in range(len(boxes)):
        boxes[cell, 0] = np.nan
        boxes[cell, 1] = np.nan
        gaps[cell] = False
    for row in range(len(values)):
        value = values[row]
        cell = cell_of_row[row]
        low = boxes[cell, 0]
        high = boxes[cell, 1]
        if (low <= value) & (value <= high):  # few rows widen a box
            continue
        gaps[cell] |= value != value
        boxes[cell, 0] = np.fmin(low, value)
        boxes[cell, 1] = np.fmax(high, value)


@kernel
def find_bitmaps(codes: Codes, order: Integers, cell_rows: int, bitmaps: Integers, only: Codes) -> None:
    """Fill one column's `bitmaps` and `only`."""
    for cell in range(len(bitmaps)):
        first = codes[order[cell * cell_rows]]
        bitmap = np.uint64(0)
        mixed = False
        for row in order[cell * cell_rows : (cell + 1) * cell_rows]:
            bitmap |= code_bit(codes[row])
            mixed |= codes[row] != first
        bitmaps[cell] = bitmap
        only[cell] = NO_LEVEL if mixed else first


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
