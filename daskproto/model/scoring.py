"""What every pass needs to assign a chunk: its encoder, its pruning and its stored index."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import NO_LEVEL, Codes, Integers, Labels
from ..features.encoder import Encoder
from ..features.protocol import CellBounds
from ..solver.float64_fallback import relabel_far
from ..solver.kernels.arrays import Block, Prototypes
from ..solver.kernels.index import Index, cells_hold, code_bits
from ..solver.layouts import IndexReader, Layout, by_cell
from ..solver.pruning import Method, Pruning
from ..solver.rows import Rows
from ..store.index import StoredIndex, stale
from ..store.layout import StoredColumn
from ..store.reading import StoredTable
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.table import Table


def ranked_levels(columns: list[Column]) -> set[tuple[str, tuple[object, ...] | None]]:
    """Give each column's name, with its levels if its numbers are their ranks, since those depend on them."""
    return {(column.name, column.levels if column.ordered else None) for column in columns}


def usable_index(table: Table, encoder: Encoder) -> StoredIndex | None:
    """Give the store's index if it has these chunks, and every column as it is now read."""
    store = table.unconverted_store
    if not isinstance(store, StoredTable):
        return None
    if min(table.chunk_rows, table.n_rows) != store.chunk_rows:
        return None
    index = StoredIndex.open(store)
    # The solver finds the cells of rows as they lie for itself, and needs an index only for its order.
    if index is None or not index.ordered:
        return None
    has_numbers = ranked_levels(encoder.number_columns) <= ranked_levels(index.numbers)
    has_categories = {column.name for column in encoder.categories} <= set(index.category_names)
    return index if has_numbers and has_categories else None


def working_bounds(stored: StoredIndex, cells: Index, encoder: Encoder) -> CellBounds:
    """Take the cells' bounds from the store's columns and units to the model's dimensions."""
    places = {name: place for place, name in enumerate(stored.number_names)}
    boxes = []
    gaps = []
    for feature in encoder.features:
        own = [places[column.name] for column in feature.number_columns]
        bounds = feature.bound_cells(CellBounds(boxes=cells.boxes[own], gaps=cells.gaps[own]))
        boxes.append(bounds.boxes)
        gaps.append(bounds.gaps)
    return CellBounds(boxes=np.vstack(boxes), gaps=np.vstack(gaps))


def model_codes(stored: StoredColumn, column: Column, folding: bool) -> Codes:
    """Give the model's code for each of the store's, so that `result[store's code]` is the model's.

    Several may come to one: spellings that the model folds, and all the levels that it never saw.
    """
    by_level = column.lookup(list(stored.column.levels or ()), folding, stored.column.type)
    # Both `by_level` and `stored.codes` follow the store's levels. Those are sorted, but the store's codes
    # are not, since a level that was appended took the next free code.
    return by_level[np.argsort(stored.codes)]


class CellLevels(NamedTuple):
    """Which levels each cell holds, for the model's categories."""

    bitmaps: Integers  # (categories, cells) uint64: still with a bit for each of the store's codes
    level_bits: Integers  # (the model's levels,) uint64: the bits by which each shows in those bitmaps
    only: Codes  # (categories, cells): the model's code if the cell has just one, or NO_LEVEL


def working_levels(stored: StoredIndex, cells: Index, encoder: Encoder) -> CellLevels:
    """Take what the cells say of their levels from the store's codes to the model's."""
    places = {name: place for place, name in enumerate(stored.category_names)}
    own = [places[column.name] for column in encoder.categories]
    only = cells.only[own]
    level_bits = np.zeros(encoder.metric.n_levels, np.uint64)
    for category, span in enumerate(encoder.level_spans()):
        to_model = model_codes(stored.categories[own[category]], span.column, encoder.folding)

        # A bitmap cannot be recoded, since many codes share a bit. Instead, each of the model's levels
        # gets the bits of all the store's codes that come to it.
        stored_bits = code_bits(np.arange(len(to_model)))
        np.bitwise_or.at(level_bits[span.places], to_model, stored_bits)

        # A cell's one code is recoded directly. A cell with several has NO_LEVEL, which is past all codes.
        has_one = only[category] < len(to_model)
        only[category] = np.where(has_one, to_model.take(only[category], mode="clip"), NO_LEVEL)
    return CellLevels(bitmaps=cells.bitmaps[own], level_bits=level_bits, only=only)


def cell_order(stored: StoredIndex, encoder: Encoder, chunk: Chunk) -> tuple[Layout, Block]:
    """Give the layout that a store's index has for a chunk, and the chunk's rows in that order.

    One index serves every model, so it has the store's own columns, units and codes. Pruning needs the
    model's dimensions, working units and codes.
    """
    cells = stored.read(chunk)
    bounds = working_bounds(stored, cells, encoder)
    levels = working_levels(stored, cells, encoder)
    working = Index(
        order=cells.order, boxes=bounds.boxes, gaps=bounds.gaps, bitmaps=levels.bitmaps, only=levels.only
    )
    layout = by_cell(working, levels.level_bits, stored.cell_rows)
    block = layout.arrange(encoder.block(chunk))
    # Pruning trusts the cells, so a row that was edited to lie outside its own would get a wrong label.
    if not cells_hold(block, layout.cells, encoder.metric.offsets):
        raise stale(stored.arrays.path, f"does not match the rows of chunk {chunk.number}")
    return layout, block


@dataclass(frozen=True, eq=False)
class Scorer:
    """Assigns the rows of a table's chunks to prototypes. It is small enough to send to a worker."""

    encoder: Encoder
    pruning: Pruning = Pruning(Method.NONE)
    index: StoredIndex | None = None

    @classmethod
    def of(cls, table: Table, encoder: Encoder, pruning: Pruning) -> "Scorer":
        if pruning.method is Method.NONE:
            return cls(encoder, pruning)
        return cls(encoder, pruning, usable_index(table, encoder))

    def indexed(self, chunk: Chunk) -> IndexReader | None:
        """Give a function that reads the chunk's index, which the solver calls only if that would pay."""
        if self.index is None:
            return None
        return partial(cell_order, self.index, self.encoder, chunk)

    def rows(self, chunk: Chunk, iterations: int) -> Rows:
        """Prepare a chunk to be assigned about so many times."""
        block = self.encoder.block(chunk)
        return Rows(block, self.encoder.metric, self.pruning, iterations, self.indexed(chunk))

    def assign(self, chunk: Chunk, prototypes: Prototypes, ties: bool = False) -> Rows:
        """Assign a chunk once, which is always exact. `ties` also marks the rows with two nearest."""
        data = self.rows(chunk, 1)
        data.begin(prototypes.k, ties)
        data.assign(prototypes)
        relabel_far(data.arranged, prototypes, data.metric, data.assignment)
        return data

    def labels(self, rows: Rows) -> Labels:
        """Give an assignment's labels, as (tiles, TILE) in the table's order, with -1 for a blank row."""
        labels = rows.labels
        labels.reshape(-1)[self.encoder.blank_rows(rows.source)] = -1
        return labels
