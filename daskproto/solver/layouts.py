"""The two row orders that make pruning by tile work: by cell, and by cluster."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, allocate
from .kernels.arrays import Block, Cells, Metric, tiles_for
from .kernels.cells import describe_runs
from .kernels.index import Index, index_rows
from .kernels.lanes import TILE
from .kernels.tiles import gather, group

RINGS = 24
NO_CELLS = Cells(
    np.empty((0, 0, 2), np.float32),
    np.empty((0, 0), bool),
    np.empty((0, 0), np.uint64),
    np.empty((0, 0), np.uint16),
    np.empty(0, np.uint64),
    1,
)


class Layout(NamedTuple):
    order: Array  # (tiles, TILE) uint32: the source row in each lane
    fill: Array  # (tiles,) int32
    cells: Cells = NO_CELLS

    def every(self, step: int) -> "Layout":
        """Keep some of the cells, which must be of one tile."""
        *by_cell, level_bits, span = self.cells
        cells = Cells._make([*(np.ascontiguousarray(each[::step]) for each in by_cell), level_bits, span])
        return Layout(np.ascontiguousarray(self.order[::step]), self.fill[::step].copy(), cells)

    def arrange(self, source: Block) -> Block:
        block = Block.blank(self.order.size, source.numbers.shape[1], source.codes.shape[1])
        block = block._replace(weights=allocate(self.order.shape, float), fill=self.fill)
        gather(source, self.order, block)
        return block


def code_bits(codes: Array) -> Array:
    return np.uint64(1) << (codes % 64).astype(np.uint64)


def by_cell(index: Index, level_bits: Array, cell_rows: int) -> Layout:
    """Lay rows out by an index whose boxes and codes are in working units."""
    n_rows = len(index.order)
    order = np.pad(index.order, (0, -n_rows % TILE), mode="edge").reshape(-1, TILE)
    fill = np.minimum(n_rows - TILE * np.arange(len(order)), TILE).astype(np.int32)
    arrays = (index.boxes.astype(np.float32), index.gaps, index.bitmaps, index.only)
    boxes, gaps, bitmaps, only = (np.array(np.swapaxes(array, 0, 1), order="C") for array in arrays)
    return Layout(order, fill, Cells(boxes, gaps, bitmaps, only, level_bits, cell_rows // TILE))


def index_block(block: Block, metric: Metric, cell_rows: int) -> Layout:
    numbers, codes = (
        [values[:, column].reshape(-1)[: block.n_rows] for column in range(values.shape[1])]
        for values in (block.numbers, block.codes)
    )
    return by_cell(index_rows(numbers, numbers, codes, cell_rows), own_bits(metric), cell_rows)


def own_bits(metric: Metric) -> Array:
    """Give each level's bit, in bitmaps that were made from the working codes."""
    return code_bits(np.arange(metric.offsets[-1]) - np.repeat(metric.offsets[:-1], np.diff(metric.offsets)))


def runs_of(block: Block, metric: Metric, cell_rows: int) -> Cells:
    """Describe the rows as they lie. In a table that is sorted or comes in bursts, neighbours are alike."""
    n_cells, span = -(-len(block.fill) * TILE // cell_rows), cell_rows // TILE
    numbers, categories = ((n_cells, each.shape[1]) for each in (block.numbers, block.codes))
    cells = Cells(
        np.empty((*numbers, 2), np.float32),
        np.empty(numbers, bool),
        np.empty(categories, np.uint64),
        np.empty(categories, np.uint16),
        own_bits(metric),
        span,
    )
    describe_runs(block, cells)
    return cells


def by_cluster(block: Block, labels: Array, costs: Array, k: int) -> Layout:
    room = tiles_for(block.n_rows) + k
    order, fill = np.empty((room, TILE), np.uint32), np.empty(room, np.int32)
    typical = np.median(costs[:, 0]) or costs.max() or np.float32(1)
    with np.errstate(over="ignore"):
        tiles = group(block, labels, costs / typical, np.zeros((k, RINGS), np.int64), order, fill)
    return Layout(order[:tiles], fill[:tiles])
