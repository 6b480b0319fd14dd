"""What every pass needs to assign a chunk: its encoder, its pruning and its stored index."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import NO_LEVEL, Array
from ..features.encoder import Encoder
from ..features.protocol import CellBounds
from ..solver.float64_fallback import relabel_far
from ..solver.kernels.arrays import Block, Prototypes
from ..solver.kernels.cells import cells_hold
from ..solver.kernels.index import Index
from ..solver.layouts import Layout, by_cell, code_bits
from ..solver.pruning import PrunedRows, Pruning
from ..solver.rows import Indexed, Method, Rows
from ..store.index import StoredIndex, stale
from ..store.reading import StoredTable
from ..table.chunk import Chunk
from ..table.table import Table


def usable_index(table: Table, encoder: Encoder) -> StoredIndex | None:
    """Give the store's index if it has these chunks, and every column as it is now read."""
    store = table.unconverted_store
    if not isinstance(store, StoredTable) or min(table.chunk_rows, table.n_rows) != store.chunk_rows:
        return None
    if not (index := StoredIndex.open(store)):
        return None
    stored = {(column.name, column.levels if column.ordered else None) for column in index.numbers}
    needed = {(column.name, column.levels if column.ordered else None) for column in encoder.number_columns}
    categories = {each.column.name for each in index.categories}
    return (
        index
        if needed <= stored and all(column.name in categories for column in encoder.categories)
        else None
    )


def cell_order(stored: StoredIndex, encoder: Encoder, chunk: Chunk) -> tuple[Layout, Block]:
    """Read a chunk's index, put it in working units, and check it against the rows."""
    raw, offsets, places = (
        stored.read(chunk),
        encoder.metric.offsets,
        {name: at for at, name in enumerate(stored.names)},
    )
    categories = np.array([places[column.name] for column in encoder.categories], int) - len(stored.numbers)
    boxes, gaps = [], []
    for feature in encoder.features:
        own = [places[column.name] for column in feature.number_columns]
        bounds = feature.bound_cells(CellBounds(raw.boxes[own], raw.gaps[own]))
        boxes.append(bounds.boxes)
        gaps.append(bounds.gaps)
    index = Index(raw.order, np.vstack(boxes), np.vstack(gaps), raw.bitmaps[categories], raw.only[categories])
    level_bits = np.zeros(offsets[-1], np.uint64)
    for column, only, first, place in zip(encoder.categories, index.only, offsets, categories, strict=False):
        theirs = stored.categories[place]
        lookup = column.lookup(list(theirs.column.levels or ()), encoder.folding, theirs.column.type)
        lookup = lookup[np.argsort(theirs.codes)]  # from the store's codes to the model's
        np.bitwise_or.at(level_bits, first + lookup, code_bits(np.arange(len(lookup))))
        only[:] = np.where(only < len(lookup), lookup.take(only, mode="clip"), NO_LEVEL)
    layout = by_cell(index, level_bits, stored.cell_rows)
    block = layout.arrange(encoder.block(chunk))
    if not cells_hold(block, layout.cells, offsets):
        raise stale(stored.arrays.path, f"does not match the rows of chunk {chunk.number}")
    return layout, block


@dataclass(frozen=True, eq=False)
class Scorer:
    encoder: Encoder
    pruning: Pruning = Pruning(Method.NONE)
    index: StoredIndex | None = None

    @classmethod
    def of(cls, table: Table, encoder: Encoder, pruning: Pruning) -> "Scorer":
        return cls(encoder, pruning, None if pruning.method is Method.NONE else usable_index(table, encoder))

    def indexed(self, chunk: Chunk) -> Indexed:
        return partial(cell_order, self.index, self.encoder, chunk) if self.index else None

    def rows(self, chunk: Chunk, iterations: int) -> PrunedRows:
        return PrunedRows(
            self.encoder.block(chunk), self.encoder.metric, self.pruning, iterations, self.indexed(chunk)
        )

    def assign(self, chunk: Chunk, prototypes: Prototypes, ties: bool = False) -> Rows:
        """Assign a chunk once, which is always exact."""
        data = self.rows(chunk, 1)
        data.begin(prototypes.k, ties)
        data.assign(prototypes)
        relabel_far(data.rows.block, prototypes, data.metric, data.rows.state)
        return data.rows

    def labels(self, rows: Rows) -> Array:
        """Give an assignment's labels, as (tiles, TILE) in the table's order, with -1 for a blank row."""
        labels = rows.in_source_order(rows.state.labels)
        labels.reshape(-1)[self.encoder.blank_rows(rows.source)] = -1
        return labels
