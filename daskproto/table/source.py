"""Where a table's rows are: in pieces of any size, out of which tasks read whole chunks."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pyarrow as pa

from ..arrays import Array
from .casting import Inexact, conform
from .chunk import Chunk, Columns
from .scheduling import require_visible
from .values import as_numbers, concatenate, value_type

if TYPE_CHECKING:
    from ..store.reading import Store

Weights = Array | str | None  # a weight for each row, or a column's name
Converter = Callable[[pa.Array], pa.Array]


class Piece(Protocol):
    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of rows `start` to `stop`, in batches of any size."""


@dataclass(frozen=True)
class Source:
    pieces: Sequence[Any]  # each a Piece, or each a Delayed that gives one
    lengths: Sequence[int]
    in_memory: bool = False
    delayed: bool = False
    seekable: bool = True  # a piece can start reading at any row
    remote: bool = False  # each piece has `fetch(names)`, which gives a piece that needs no download
    watch: Callable[[], str] = str  # gives a stamp that changes whenever the rows may have
    location: str | None = None  # a local path that workers have to see
    files: dict[str, int] = field(default_factory=dict)  # the rows of each file, in order
    own_names: dict[str, str] = field(default_factory=dict)  # the pieces' name for a renamed column
    converters: Mapping[str, tuple[Converter, ...]] = field(default_factory=dict)  # by the pieces' name
    frame: Any = None  # a Dask DataFrame, whose order may change from pass to pass
    store: "Store | None" = None

    @property
    def eager(self) -> bool:
        """Whether results by row are computed at once. For a file they are lazy, even if it is read whole."""
        return self.in_memory and not self.files

    @property
    def title(self) -> str:
        """The name of the store or the files, without the folders that a shared report should not show."""
        names = [os.path.basename(path) for path in ([self.store.root] if self.store else self.files)]
        return f"{names[0]} and {len(names) - 1:,} more files" if len(names) > 2 else " and ".join(names)

    def column(self, batch: Columns, name: str) -> pa.Array:
        """Take one of the table's columns out of what a piece gave."""
        own = self.own_names.get(name, name)
        array = batch[own]
        for convert in self.converters.get(own, ()):
            array = convert(conform(array, value_type(array.type)))
        return array


def checked_weights(weights: Array, start: int) -> Array:
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        row = int(valid.argmin())
        raise ValueError(
            f"Row weights must be finite and not negative, but row {start + row:,} has {weights[row]}."
        )
    return weights


class Reader:
    """Reads some columns of a source as chunks. All the tasks of a pass share one."""

    def __init__(
        self, source: Source, types: dict[str, pa.DataType], chunk_rows: int, weights: Weights
    ) -> None:
        self.source, self.types, self.chunk_rows, self.weights = source, types, chunk_rows, weights
        self.edges = np.cumsum([0, *source.lengths])

    def rows_of(self, chunks: range) -> range:
        return range(chunks.start * self.chunk_rows, min(chunks.stop * self.chunk_rows, int(self.edges[-1])))

    def pieces_of(self, chunks: range) -> list[int]:
        rows = self.rows_of(chunks)
        spanned = range(self.edges.searchsorted(rows.start, "right") - 1, self.edges.searchsorted(rows.stop))
        return [piece for piece in spanned if self.source.lengths[piece]]

    def fetch(self, place: int) -> Piece:
        source = self.source
        return source.pieces[place].fetch([source.own_names.get(name, name) for name in self.types])

    def typed(self, batch: Columns, name: str) -> pa.Array:
        try:
            return conform(self.source.column(batch, name), self.types[name])
        except Inexact as error:
            raise ValueError(
                f"No one type holds the values of {name!r} from all parts of the table: {error}. "
                "Give the column the same type in every file or partition."
            ) from None

    def batches(self, rows: range, piece: Piece, edge: int, length: int) -> Iterator[Columns]:
        """Read what a piece has of `rows`, under the table's names and types. It starts at row `edge`."""
        source, start, stop = self.source, max(rows.start - edge, 0), min(rows.stop - edge, length)
        for batch in piece.read([source.own_names.get(name, name) for name in self.types], start, stop):
            yield {name: self.typed(batch, name) for name in self.types}
            start += len(next(iter(batch.values())))
        if start != stop:
            raise OSError(f"The source changed while it was being read, near row {edge + start:,}.")

    def chunks(self, chunks: range, pieces: Mapping[int, Piece] | None = None) -> Iterator[Chunk]:
        """Read consecutive chunks. A delayed or remote source's `pieces` come computed, by their numbers."""
        if self.source.location:
            require_visible(self.source.location)
        rows, number = self.rows_of(chunks), chunks.start
        held: list[Columns] = []
        row = rows.start  # the next to be read
        for place in self.pieces_of(chunks):
            piece = pieces[place] if pieces else self.source.pieces[place]
            for batch in self.batches(rows, piece, int(self.edges[place]), self.source.lengths[place]):
                first, stop = row, row + len(next(iter(batch.values())))
                while row < stop:
                    end = min((number + 1) * self.chunk_rows, rows.stop)
                    part = slice(row - first, min(end, stop) - first)
                    whole = part == slice(0, stop - first)
                    held.append(batch if whole else {name: array[part] for name, array in batch.items()})
                    row = min(end, stop)
                    if row == end:
                        yield self.assemble(number, end, held)
                        held, number = [], number + 1

    def assemble(self, number: int, stop: int, batches: list[Columns]) -> Chunk:
        columns = {name: concatenate([batch[name] for batch in batches]) for name in self.types}
        start, weights = number * self.chunk_rows, self.weights
        if isinstance(weights, str):
            weights = checked_weights(as_numbers(columns[weights], weights), start)
        elif weights is not None:
            weights = weights[start:stop]
        return Chunk(columns, stop - start, weights, number, start)
