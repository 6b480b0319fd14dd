"""Ruling rows out without reading them: by a store's index, or by the bounds that files give their pieces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import NO_LEVEL, Array, Codes, Floats, Integers, Mask
from ..solver.kernels.index import code_bits
from ..store.index import StoredIndex
from ..store.layout import StoredColumn
from ..store.reading import StoredTable
from ..table.casting import LARGEST_EXACT_FLOAT, Inexact
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.source import Source
from ..table.tree import join_lists
from ..table.values import decoded
from .predicates import ColumnTest, Predicate
from .sources import RowFilter, Stretch

# Rows of a piece that can seek are tested so many at a time, so that a read wastes few at its two ends.
STRETCH_ROWS = 2**16


# Any source


def pieces_that_may_hold(source: Source, row_filter: RowFilter, test: ColumnTest) -> Mask:
    name = test.column.name
    unknown = np.ones(len(source.lengths), bool)
    bounds = source.bounds(name)
    if bounds is None:
        return unknown
    lows, highs = bounds
    if name in row_filter.conversions.converters:
        # A conversion need not keep the values' order, so only a piece of one value can be judged.
        lows = highs = pc.if_else(pc.equal(lows, highs), lows, None)
    try:
        typed_lows = decoded(row_filter.typed({name: lows}, test))
        typed_highs = decoded(row_filter.typed({name: highs}, test))
    except Inexact:  # reading the piece will say so
        return unknown
    return test.may_hold(typed_lows, typed_highs)


def stretches_of_pieces(source: Source, row_filter: RowFilter) -> list[Stretch]:
    possible = row_filter.predicate.combine(partial(pieces_that_may_hold, source, row_filter))
    # The pieces of a shuffled frame keep their rows, but no part of a piece does.
    can_be_cut = source.can_seek() and source.unspooled().keeps_order() and source.piece_tasks(()) is None
    stretches = []
    first_row = 0
    for place, length in enumerate(source.lengths):
        if possible[place] and length:
            step = STRETCH_ROWS if can_be_cut else length
            for start in range(0, length, step):
                stretches.append(Stretch(place, range(start, min(start + step, length)), first_row + start))
        first_row += length
    return stretches


# A store


def boxes_that_may_hold(test: ColumnTest, boxes: Floats, gaps: Mask) -> Mask:
    lows, highs = boxes.T
    # A box is in float64, to which the values may have been rounded.
    dtype = test.column.type
    is_exact = pa.types.is_integer(dtype) or pa.types.is_floating(dtype)
    if not is_exact or (np.abs(boxes) >= LARGEST_EXACT_FLOAT).any():
        lows = np.nextafter(lows, -np.inf)
        highs = np.nextafter(highs, np.inf)
    has_values = ~np.isnan(lows)
    return (has_values & test.may_hold(pa.array(lows), pa.array(highs))) | (gaps & test.keeps_missing)


def codes_that_hold(test: ColumnTest, stored: StoredColumn) -> Mask:
    """Tell for each of a column's codes whether its level meets the test."""
    by_place = np.append(test.holds(pa.array(stored.column.levels, stored.column.type)), test.keeps_missing)
    return by_place[np.argsort(stored.codes)]


def bitmaps_that_may_hold(by_code: Mask, bitmaps: Integers, only: Codes) -> Mask:
    wanted_bits = np.bitwise_or.reduce(code_bits(np.flatnonzero(by_code)))
    return np.where(only == NO_LEVEL, (bitmaps & wanted_bits) != 0, by_code.take(only, mode="clip"))


@dataclass(frozen=True, kw_only=True)
class CellSearch:
    """Tries a predicate on the cells of an index."""

    index: StoredIndex
    predicate: Predicate
    boxed: set[str]  # the columns that are judged by their boxes
    coded: set[str]  # those that are judged by their bitmaps

    @classmethod
    def of(cls, index: StoredIndex, row_filter: RowFilter) -> "CellSearch":
        columns = [test.column for test in row_filter.predicate.tests()]
        # The index knows neither converted values, nor those of an ordered column, which it has by rank.
        converted = row_filter.conversions.converters
        usable = {column.name for column in columns if not column.ordered and column.name not in converted}
        # The levels of floats and dates are rounded, and so cannot be tested in place of their values.
        has_exact_levels = {stored.column.name for stored in index.categories if stored.coded}
        return cls(
            index=index,
            predicate=row_filter.predicate,
            boxed=usable & set(index.number_names),
            coded=usable & has_exact_levels,
        )

    def stretches(self, chunk: Chunk) -> list[Stretch]:
        """Give the rows of a chunk from its first cell that may have a match to its last, if it has any."""
        read = cache(partial(self.index.read_cells, chunk))
        cells = np.flatnonzero(self.predicate.combine(partial(self._may_hold, chunk, read)))
        if not len(cells):
            return []
        rows = range(chunk.start, chunk.start + chunk.n_rows)
        if not self.index.ordered:  # then a cell is consecutive rows
            rows = rows[int(cells[0]) * self.index.cell_rows : (int(cells[-1]) + 1) * self.index.cell_rows]
        return [Stretch(0, rows, rows.start)]

    def _may_hold(self, chunk: Chunk, read: Callable[[str], Array], test: ColumnTest) -> Mask:
        name = test.column.name
        if name in self.boxed:
            place = self.index.number_names.index(name)
            return boxes_that_may_hold(test, read("boxes")[place], read("gaps")[place])
        if name in self.coded:
            place = self.index.category_names.index(name)
            by_code = codes_that_hold(test, self.index.categories[place])
            return bitmaps_that_may_hold(by_code, read("bitmaps")[place], read("only")[place])
        return np.ones(ceil(chunk.n_rows / self.index.cell_rows), bool)


def stretches_of_store(store: StoredTable, row_filter: RowFilter) -> list[Stretch]:
    index = StoredIndex.open(store)
    search = CellSearch.of(index, row_filter) if index else None
    if search and (search.boxed or search.coded):
        return Runner(store.table()).run("filter", [], search.stretches, join_lists)
    starts = range(0, store.n_rows, store.chunk_rows)
    return [Stretch(0, range(start, min(start + store.chunk_rows, store.n_rows)), start) for start in starts]


def possible_stretches(source: Source, row_filter: RowFilter) -> list[Stretch]:
    """Give stretches of the source, in order, outside which no row matches."""
    store = source.catalogue()
    if isinstance(store, StoredTable):
        return stretches_of_store(store, row_filter)
    return stretches_of_pieces(source, row_filter)
