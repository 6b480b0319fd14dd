"""A source of some of another's rows. It keeps no list of them, but tests them again at each read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..arrays import Array, Integers, Mask
from ..table.casting import conform
from ..table.chunk import Columns
from ..table.narrow_array import NarrowArray, ReadArray, widened
from ..table.reader import Conversions, count_rows
from ..table.scheduling import task
from ..table.source import SOURCE_ROW, Piece, Source, Watch
from ..table.values import value_type
from .predicates import ColumnTest, Predicate


@dataclass(frozen=True)
class RowFilter:
    """Tests rows as the pieces give them, before the table has converted any."""

    predicate: Predicate
    conversions: Conversions  # that give the predicate's columns their types

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(test.column.name for test in self.predicate.tests()))

    def typed(self, batch: Columns, test: ColumnTest) -> pa.Array:
        return conform(widened(self.conversions.column(batch, test.column.name)), test.column.type)

    def __call__(self, batch: Columns) -> Mask:
        return self.predicate.combine(lambda test: test.holds(self.typed(batch, test)))


class Stretch(NamedTuple):
    """Consecutive rows of one piece."""

    place: int  # of the piece
    rows: range  # within the piece
    first_row: int  # within the source


def take_rows(array: ReadArray, rows: Integers) -> ReadArray:
    """Take rows that are in order. Those of a sorted table are often consecutive, and need no copy."""
    if rows[-1] - rows[0] + 1 == len(rows):
        return array[int(rows[0]) : int(rows[-1]) + 1]
    if isinstance(array, NarrowArray):
        return array[rows]
    return conform(array, value_type(array.type)).take(rows)


@dataclass(frozen=True)
class FilteredPiece:
    stretch: Stretch
    row_filter: RowFilter | None  # None where every row of the stretch is wanted
    piece: Piece

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        own = [name for name in names if name != SOURCE_ROW]
        for batch, rows, first_row in self._matches(own, start, stop):
            columns = {name: take_rows(batch[name], rows) for name in own}
            if SOURCE_ROW in names:
                columns[SOURCE_ROW] = pa.array(first_row + rows)
            yield columns

    def _matches(self, names: list[str], start: int, stop: int) -> Iterator[tuple[Columns, Integers, int]]:
        """Yield each batch that has wanted rows, with those rows, and its own first row in the source."""
        stretch = self.stretch
        if self.row_filter is None:
            wanted = stretch.rows[start:stop]
            first_row = stretch.first_row + start
            if not names:
                yield {}, np.arange(len(wanted)), first_row
                return
            for batch in self.piece.read(names, wanted.start, wanted.stop):
                if count_rows(batch):
                    yield batch, np.arange(count_rows(batch)), first_row
                first_row += count_rows(batch)
            return

        first_row = stretch.first_row
        n_matched = 0
        needed = list(dict.fromkeys(names + self.row_filter.names))
        for batch in self.piece.read(needed, stretch.rows.start, stretch.rows.stop):
            matching = np.flatnonzero(self.row_filter(batch))
            rows = matching[max(start - n_matched, 0) : stop - n_matched]
            if len(rows):
                yield batch, rows, first_row
            first_row += count_rows(batch)
            n_matched += len(matching)
            if n_matched >= stop:
                return


@dataclass(frozen=True, kw_only=True)
class FilteredSource(Source):
    """Each of its pieces is the matching rows of a stretch of the `whole`."""

    whole: Source
    stretches: Sequence[Stretch]
    row_filter: RowFilter | None  # None to have all the rows of the stretches

    @classmethod
    def of(
        cls, whole: Source, stretches: Sequence[Stretch], lengths: Sequence[int], row_filter: RowFilter | None
    ) -> Self:
        pieces = []
        for stretch, length in zip(stretches, lengths, strict=True):
            needed = None if length == len(stretch.rows) else row_filter
            pieces.append(FilteredPiece(stretch, needed, whole.pieces[stretch.place]))
        return cls(pieces, lengths, whole=whole, stretches=stretches, row_filter=row_filter)

    def unfiltered(self) -> Source:
        return self.whole

    def unspooled(self) -> Source:
        return self.of(self.whole.unspooled(), self.stretches, self.lengths, self.row_filter)

    def is_in_memory(self) -> bool:
        return self.whole.is_in_memory()

    def can_seek(self) -> bool:
        """To find a matching row, those before it have to be tested. In memory that is quick."""
        return self.whole.is_in_memory() or (self.row_filter is None and self.whole.can_seek())

    def keeps_order(self) -> bool:
        return self.whole.keeps_order()

    def has_parts(self) -> bool:
        return self.whole.has_parts()

    def rows_by_file(self) -> dict[str, int]:
        """Count the rows as one file, since a row's place among those of its own file is no longer known."""
        return {self.title: sum(self.lengths)} if self.whole.rows_by_file() else {}

    def local_path(self) -> str | None:
        return self.whole.local_path()

    def watcher(self) -> Watch:
        return self.whole.watcher()

    def piece_tasks(self, names: Sequence[str]) -> Sequence[Any] | None:
        needed = [name for name in names if name != SOURCE_ROW]
        if self.row_filter:
            needed = list(dict.fromkeys(needed + self.row_filter.names))
        # Without the other pieces, which would be downloaded along with their small neighbours.
        places = [stretch.place for stretch in self.stretches]
        fetched = self.whole.only(places).piece_tasks(needed)
        if fetched is None:
            return None
        return [
            task("filter", partial(FilteredPiece, own.stretch, own.row_filter), piece)
            for own, piece in zip(self.pieces, fetched, strict=True)
        ]

    def first_rows(self, n_rows: int) -> Source:
        n_first = min(self.lengths[0], n_rows)
        return replace(self, pieces=self.pieces[:1], lengths=[n_first], stretches=self.stretches[:1])

    def for_workers(self) -> Self:
        whole = self.whole.for_workers()
        return replace(self, pieces=self.pieces if whole.pieces else (), stretches=(), whole=whole)

    def map_own_parts(self, work: Callable[[Source], Array]) -> Any:
        assert self.row_filter
        matching = self.whole.own_parts_where(self.row_filter)
        return matching.map_own_parts(work) if matching else None

    @property
    def title(self) -> str:
        return f"{self.whole.title}, filtered" if self.whole.title else ""
