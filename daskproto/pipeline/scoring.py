"""What every pass needs to assign a chunk: its encoding, its pruning and its stored index."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..kernels.arrays import NO_LEVEL, Array, Block, Prototypes
from ..kernels.cells import cells_hold
from ..kernels.index import Index
from ..solver.far import relabel_far
from ..solver.layouts import Layout, by_cell, code_bits
from ..solver.pruning import PrunedRows, Pruning
from ..solver.rows import Indexed, Method, Rows
from ..table.chunk import Chunk
from ..table.store.index import StoredIndex, stale
from ..table.table import Table
from .encoding import Encoding


def usable_index(table: Table, encoding: Encoding) -> StoredIndex | None:
    """Give the store's index if it has these chunks, and every column in its present role."""
    store = table.source.store
    if not store or table.chunk_rows != store.chunk_rows or not (index := StoredIndex.open(store)):
        return None
    numbers = {(column.name, column.ordered and column.levels) for column in index.numbers}
    needed = {(column.name, column.ordered and column.levels) for column, *_ in encoding.numbers}
    categories = {column.name for column in index.categories}
    return (
        index
        if needed <= numbers and all(column.name in categories for column in encoding.categories)
        else None
    )


def cell_order(stored: StoredIndex, encoding: Encoding, chunk: Chunk) -> tuple[Layout, Block]:
    """Read a chunk's index, put it in working units, and check it against the rows."""
    raw, offsets = stored.read(chunk), encoding.metric.offsets
    place = {
        column.name: place
        for kind in (stored.numbers, stored.categories)
        for place, column in enumerate(kind)
    }
    numbers = np.array([place[number.column.name] for number in encoding.numbers], int)
    categories = np.array([place[column.name] for column in encoding.categories], int)
    index = Index(
        raw.order, raw.boxes[numbers], raw.gaps[numbers], raw.bitmaps[categories], raw.only[categories]
    )
    for number, boxes in zip(encoding.numbers, index.boxes, strict=True):
        boxes[:] = number.to_working(boxes)
    level_bits = np.zeros(offsets[-1], np.uint64)
    for column, only, first, at in zip(encoding.categories, index.only, offsets, categories, strict=False):
        lookup = column.lookup(list(stored.categories[at].levels or ()), encoding.folding)
        np.bitwise_or.at(level_bits, first + lookup, code_bits(np.arange(len(lookup))))
        only[:] = np.where(only < len(lookup), lookup.take(only, mode="clip"), NO_LEVEL)
    layout = by_cell(index, level_bits, stored.cell_rows)
    block = layout.arrange(encoding.block(chunk))
    if not cells_hold(block, layout.cells, offsets):
        raise stale(stored.arrays.path, f"does not match the rows of chunk {chunk.number}")
    return layout, block


@dataclass(frozen=True, eq=False)
class Scorer:
    encoding: Encoding
    pruning: Pruning
    index: StoredIndex | None

    @classmethod
    def of(cls, table: Table, encoding: Encoding, pruning: Pruning) -> "Scorer":
        return cls(
            encoding, pruning, usable_index(table, encoding) if pruning.method is not Method.NONE else None
        )

    def exact(self) -> "Scorer":
        return replace(self, pruning=replace(self.pruning, alpha=1.0))

    def indexed(self, chunk: Chunk) -> Indexed:
        return partial(cell_order, self.index, self.encoding, chunk) if self.index else None

    def rows(self, chunk: Chunk, iterations: int) -> PrunedRows:
        return PrunedRows(
            self.encoding.block(chunk), self.encoding.metric, self.pruning, iterations, self.indexed(chunk)
        )

    def assign(self, chunk: Chunk, prototypes: Prototypes, ties: bool = False) -> Rows:
        """Assign a chunk once, which is always exact."""
        data = self.rows(chunk, 1)
        data.begin(prototypes.k, ties)
        data.assign(prototypes)
        relabel_far(data.rows.block, prototypes, data.metric, data.rows.state)
        return data.rows

    def labels(self, rows: Rows) -> Array:
        """Give the labels of an assignment in the table's order, with -1 for a blank row."""
        labels = rows.per_row(rows.state.labels)
        labels[self.encoding.blank_rows(rows.source)] = -1
        return labels
