"""Reading the rows of Parquet files, a run of row groups at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from ..files.paths import is_local
from ..files.ranges import ByteRange, PartialFile, Parts, download
from ..table.chunk import Columns
from .parquet_footer import INT96_UNIT, Excerpt, OpenFile, naming_damage
from .pieces import with_constants
from .request import Partition

# A row group may be of any size, so it is decoded in batches no larger than the largest default chunk.
MOST_BATCH_ROWS = 2**19
MOST_BATCH_VALUES = 2**23
# Each column is read through a buffer of this size. Without one, Arrow reads it whole.
BUFFER_BYTES = 2**20
# For its first rows alone, a larger remote piece is read a buffer at a time, though that takes more requests.
MOST_BYTES_FETCHED_WHOLE = 2**24


def batch_rows(n_columns: int) -> int:
    """Give a power of two, as the default size of a chunk is, so that fewer batches have to be cut."""
    n_rows = min(MOST_BATCH_ROWS, MOST_BATCH_VALUES // n_columns)
    return 2 ** (n_rows.bit_length() - 1)


def byte_range(column: pq.ColumnChunkMetaData) -> ByteRange:
    start = column.data_page_offset
    if column.dictionary_page_offset:
        start = min(start, column.dictionary_page_offset)
    return ByteRange(start, start + column.total_compressed_size)


@dataclass(frozen=True, kw_only=True)
class RowGroups:
    """One row group of a file, or several small ones that follow one another."""

    fs: AbstractFileSystem
    path: str
    file_size: int
    excerpt: Excerpt  # of the footer, with these row groups alone
    n_bytes: int  # of all their columns, uncompressed
    coded: list[str]  # text with so few values that it is best read as a dictionary
    constants: Partition  # the columns that the file does not hold

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        if is_local(self.fs):
            with pa.OSFile(self.path) as file:
                yield from self.decode(file, names, start, stop)
        elif self.n_bytes > MOST_BYTES_FETCHED_WHOLE:
            # Left to itself, fsspec would read 50 MB ahead of every request.
            with self.fs.open(self.path, cache_type="none") as file:
                yield from self.decode(file, names, start, stop)
        else:
            (fetched,) = fetch_row_groups([self], names)
            yield from fetched.read(names, start, stop)

    def decode(self, file: OpenFile, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """Yield rows `start` to `stop` out of the open file."""
        footer = self.excerpt.parse(file, self.path)
        with naming_damage(self.path):
            parquet = pq.ParquetFile(
                file,
                metadata=footer,
                read_dictionary=self.coded,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=INT96_UNIT,
            )
            group_start = 0
            for number in range(footer.num_row_groups):
                n_rows = footer.row_group(number).num_rows
                rows = range(max(start - group_start, 0), min(stop - group_start, n_rows))
                if rows:
                    yield from self._decode_group(parquet, number, names, rows)
                group_start += n_rows

    def _decode_group(
        self, parquet: pq.ParquetFile, number: int, names: Sequence[str], rows: range
    ) -> Iterator[Columns]:
        """A row group cannot be entered in the middle, so the rows before `rows` are decoded and dropped."""
        stored = [name for name in names if name not in self.constants]
        size = min(batch_rows(len(names)), rows.stop)
        batch_start = 0
        for batch in parquet.iter_batches(size, [number], stored, use_threads=False):
            batch_stop = batch_start + len(batch)
            if batch_stop > rows.start:
                first = max(rows.start, batch_start)
                wanted = batch.slice(offset=first - batch_start, length=rows.stop - first)
                yield with_constants(wanted, self.constants, names)
            if batch_stop >= rows.stop:
                return
            batch_start = batch_stop

    def column_ranges(self, footer_parts: Parts, names: Sequence[str]) -> list[ByteRange]:
        """Give the places of some columns in the file, from the downloaded parts of its footer."""
        footer = self.excerpt.parse(PartialFile(footer_parts, self.file_size), self.path)
        paths = [column.path for column in footer.schema]
        wanted = set(names)
        nested = tuple(f"{name}." for name in names)  # such a column is stored as one for each of its fields
        places = [place for place, path in enumerate(paths) if path in wanted or path.startswith(nested)]
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        ranges = [byte_range(group.column(place)) for group in groups if group.num_rows for place in places]
        if any(each.start < 0 or each.stop > self.file_size for each in ranges):
            raise OSError(f"{self.path} is damaged: its footer places a column outside the file.")
        return ranges


@dataclass(frozen=True)
class FetchedRowGroups:
    """Row groups with some columns downloaded, still compressed, for all the tasks that need their rows."""

    row_groups: RowGroups
    parts: Parts

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        file = PartialFile(self.parts, self.row_groups.file_size)
        return self.row_groups.decode(file, names, start, stop)

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides whether a worker has room for more."""
        return sum(len(part) for part in self.parts.values())


def fetch_row_groups(pieces: Sequence[RowGroups], names: Sequence[str]) -> list[FetchedRowGroups]:
    """Download some columns in two rounds of requests: for the excerpts, and for what those point to."""
    fs = pieces[0].fs
    footers = download(fs, [(piece.path, piece.excerpt.ranges) for piece in pieces])
    wanted = [
        (piece.path, piece.column_ranges(footer, names))
        for piece, footer in zip(pieces, footers, strict=True)
    ]
    columns = download(fs, wanted)
    return [
        FetchedRowGroups(piece, {**footer, **own_columns})
        for piece, footer, own_columns in zip(pieces, footers, columns, strict=True)
    ]
