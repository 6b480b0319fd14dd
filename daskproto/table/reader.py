"""Cutting chunks out of a source's pieces."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..arrays import Floats, Integers
from .casting import Inexact, conform
from .chunk import Chunk, Columns
from .narrow_array import ReadArray, join_arrays, widened
from .scheduling import require_visible
from .source import Piece, Source
from .values import as_numbers, value_type
from .weights import checked_weights

Weights = Floats | str | None  # a weight for each row, or a column's name
Converter = Callable[[pa.Array], pa.Array]


@dataclass(frozen=True)
class Conversions:
    """How a table's columns come from those of its pieces."""

    piece_names: Mapping[str, str] = field(default_factory=dict)  # of the columns that the table renames
    converters: Mapping[str, tuple[Converter, ...]] = field(default_factory=dict)  # by the pieces' name

    def piece_name(self, name: str) -> str:
        return self.piece_names.get(name, name)

    def followed_by(self, converters: Mapping[str, Converter]) -> "Conversions":
        steps = dict(self.converters)
        for name, convert in converters.items():
            piece_name = self.piece_name(name)
            steps[piece_name] = (*steps.get(piece_name, ()), convert)
        return Conversions(self.piece_names, steps)

    def column(self, batch: Columns, name: str) -> ReadArray:
        """Take one of the table's columns out of what a piece gave."""
        piece_name = self.piece_name(name)
        array = batch[piece_name]
        for convert in self.converters.get(piece_name, ()):
            array = convert(conform(widened(array), value_type(array.type)))
        return array


def count_rows(batch: Columns) -> int:
    return len(next(iter(batch.values())))


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads some columns of a source as chunks. All the tasks of a pass share one."""

    source: Source
    types: dict[str, pa.DataType]  # of the columns to read
    conversions: Conversions
    chunk_rows: int
    weights: Weights

    @cached_property
    def piece_starts(self) -> Integers:
        """The first row of each piece, and then the number of all rows."""
        return np.cumsum([0, *self.source.lengths])

    @property
    def piece_names(self) -> list[str]:
        return [self.conversions.piece_name(name) for name in self.types]

    def rows_of(self, chunks: range) -> range:
        n_rows = int(self.piece_starts[-1])
        return range(chunks.start * self.chunk_rows, min(chunks.stop * self.chunk_rows, n_rows))

    def pieces_of(self, chunks: range) -> list[int]:
        """Give the places of the pieces that hold rows of these chunks."""
        rows = self.rows_of(chunks)
        first = self.piece_starts.searchsorted(rows.start, "right") - 1
        stop = self.piece_starts.searchsorted(rows.stop)
        return [place for place in range(first, stop) if self.source.lengths[place]]

    def chunks(self, chunks: range, pieces: Mapping[int, Piece] | None = None) -> Iterator[Chunk]:
        """Read consecutive chunks. `pieces` has the results of the source's piece tasks, by their places."""
        if not self.types:  # the pass needs only to know which rows each chunk has
            for number in chunks:
                yield self._assemble(number, self.rows_of(range(number, number + 1)).stop, [])
            return
        if path := self.source.local_path():
            require_visible(path)
        rows = self.rows_of(chunks)
        number = chunks.start  # of the chunk that is being filled
        held: list[Columns] = []  # its rows so far
        row = rows.start
        for place in self.pieces_of(chunks):
            piece = pieces[place] if pieces else self.source.pieces[place]
            for batch in self._batches(rows, piece, place):
                batch_start = row
                batch_stop = row + count_rows(batch)
                while row < batch_stop:
                    chunk_stop = min((number + 1) * self.chunk_rows, rows.stop)
                    stop = min(chunk_stop, batch_stop)
                    if row == batch_start and stop == batch_stop:
                        held.append(batch)
                    else:
                        part = slice(row - batch_start, stop - batch_start)
                        held.append({name: array[part] for name, array in batch.items()})
                    row = stop
                    if row == chunk_stop:
                        yield self._assemble(number, chunk_stop, held)
                        held = []
                        number += 1

    def _batches(self, rows: range, piece: Piece, place: int) -> Iterator[Columns]:
        """Read what a piece has of `rows`, under the table's names and types."""
        first_row = int(self.piece_starts[place])
        start = max(rows.start - first_row, 0)
        stop = min(rows.stop - first_row, self.source.lengths[place])
        reached = start
        for batch in piece.read(self.piece_names, start, stop):
            yield {name: self._typed(batch, name) for name in self.types}
            reached += count_rows(batch)
        if reached != stop:
            raise OSError(f"The source changed while it was being read, near row {first_row + reached:,}.")

    def _typed(self, batch: Columns, name: str) -> ReadArray:
        try:
            array = self.conversions.column(batch, name)
            return array if array.type == self.types[name] else conform(widened(array), self.types[name])
        except Inexact as error:
            raise ValueError(
                f"No one type holds the values of {name!r} from all parts of the table: {error}. "
                "Give the column the same type in every file or partition."
            ) from None

    def _assemble(self, number: int, stop: int, batches: list[Columns]) -> Chunk:
        arrays = {name: join_arrays([batch[name] for batch in batches]) for name in self.types}
        start = number * self.chunk_rows
        weights = None
        if isinstance(self.weights, str):
            weights = checked_weights(as_numbers(widened(arrays[self.weights]), self.weights), start)
        elif self.weights is not None:
            weights = self.weights[start:stop]
        return Chunk(arrays=arrays, n_rows=stop - start, weights=weights, number=number, start=start)
