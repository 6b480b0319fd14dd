"""The two row orders that make pruning by tile work: by cell, and by cluster."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Integers, Labels, allocate
from .kernels.arrays import NO_CELLS, Block, Cells, Metric
from .kernels.index import Index, code_bits, describe_in_place, index_rows
from .kernels.lanes import TILE
from .kernels.tiles import gather, sort_by_cluster

RINGS = 24  # half-octaves of cost within a cluster: from about a fiftieth of the median to fifty times it


class Layout(NamedTuple):
    """Where each row of a block goes."""

    order: Integers  # (tiles, TILE) uint32: the source row in each lane
    fill: Integers  # (tiles,) int32: the lanes that hold rows
    cells: Cells = NO_CELLS

    def arrange(self, source: Block) -> Block:
        """Copy the rows into this order."""
        block = Block.blank(self.order.size, source.numbers.shape[1], source.codes.shape[1])
        block = block._replace(weights=allocate(self.order.shape, float), fill=self.fill)
        gather(source, self.order, block)
        return block

    def every(self, step: int) -> "Layout":
        """Keep one cell in every `step`. The cells must be of one tile."""
        kept = np.arange(0, len(self.fill), step)
        cells = self.cells._replace(
            boxes=self.cells.boxes[kept],
            gaps=self.cells.gaps[kept],
            bitmaps=self.cells.bitmaps[kept],
            only=self.cells.only[kept],
        )
        return Layout(self.order[kept], self.fill[kept], cells)


# Reads a chunk's stored index, and gives its layout with the rows in that order.
IndexReader = Callable[[], tuple[Layout, Block]]


def cells_first(by_column: Array) -> Array:
    """Take (columns, cells, ...) to (cells, columns, ...)."""
    return np.array(np.swapaxes(by_column, 0, 1), order="C")


def by_cell(index: Index, level_bits: Integers, cell_rows: int) -> Layout:
    """Lay rows out by an index whose boxes and codes are in working units."""
    n_rows = len(index.order)
    n_spare = -n_rows % TILE
    order = np.pad(index.order, (0, n_spare), mode="edge").reshape(-1, TILE)
    fill = np.minimum(n_rows - TILE * np.arange(len(order)), TILE).astype(np.int32)
    cells = Cells(
        boxes=cells_first(index.boxes.astype(np.float32)),
        gaps=cells_first(index.gaps),
        bitmaps=cells_first(index.bitmaps),
        only=cells_first(index.only),
        level_bits=level_bits,
        span=cell_rows // TILE,
    )
    return Layout(order, fill, cells)


def working_level_bits(metric: Metric) -> Integers:
    """Give each level's bit, in bitmaps that were made from the working codes."""
    column_starts = np.repeat(metric.offsets[:-1], np.diff(metric.offsets))
    return code_bits(np.arange(metric.n_levels) - column_starts)


def flat_columns(by_tile: Array, n_rows: int) -> list[Array]:
    """Take (tiles, columns, TILE) to a flat array for each column."""
    return [by_tile[:, column].reshape(-1)[:n_rows] for column in range(by_tile.shape[1])]


def index_block(block: Block, metric: Metric, cell_rows: int) -> Layout:
    """Build an index of rows that have none stored, and give its layout."""
    numbers = flat_columns(block.numbers, block.n_rows)
    codes = flat_columns(block.codes, block.n_rows)
    index = index_rows(axes=numbers, numbers=numbers, codes=codes, cell_rows=cell_rows)
    return by_cell(index, working_level_bits(metric), cell_rows)


def cells_in_place(block: Block, metric: Metric, cell_rows: int) -> Cells:
    """Describe the rows as they lie. In a table that is sorted or comes in bursts, neighbours are alike."""
    span = cell_rows // TILE
    n_cells = ceil(block.n_tiles / span)
    cells = Cells(
        boxes=np.empty((n_cells, metric.n_numbers, 2), np.float32),
        gaps=np.empty((n_cells, metric.n_numbers), bool),
        bitmaps=np.empty((n_cells, metric.n_categories), np.uint64),
        only=np.empty((n_cells, metric.n_categories), np.uint16),
        level_bits=working_level_bits(metric),
        span=span,
    )
    describe_in_place(block, cells)
    return cells


def typical_cost(costs: Floats) -> np.floating:
    """Give a positive cost to measure the rings from. The first row of each tile is sample enough."""
    median = np.median(costs[:, 0])
    if median:
        return median
    return costs.max() if costs.any() else np.float32(1)


def by_cluster(block: Block, labels: Labels, costs: Floats, k: int) -> Layout:
    """Lay rows out so that each tile has rows of one cluster, at much the same cost to it."""
    most_tiles = block.n_tiles + k  # each cluster may leave a tile short
    order = np.empty((most_tiles, TILE), np.uint32)
    fill = np.empty(most_tiles, np.int32)
    with np.errstate(over="ignore"):  # an infinite cost is in the outer ring
        relative_costs = costs / typical_cost(costs)
    n_tiles = sort_by_cluster(block, labels, relative_costs, np.zeros((k, RINGS), np.int64), order, fill)
    return Layout(order[:n_tiles], fill[:n_tiles])
