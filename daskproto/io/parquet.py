"""Parquet files, read in place a row group at a time."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from ..files.paths import is_local
from ..table.chunk import Columns
from ..table.schema import Schema
from ..table.source import FileSource, RemoteFileSource, SequentialFileSource
from ..table.table import Table
from ..table.values import Kind, kind_of, try_cast
from .pieces import with_constants
from .request import Files, Partition, Request
from .types import Types, common_types, pandas_types, time_unit

# A row group may be of any size, so it is decoded in batches no larger than the largest default chunk.
MOST_BATCH_ROWS = 2**19
MOST_BATCH_VALUES = 2**23
# Each column is read through a buffer of this size. Without one, Arrow reads it whole.
BUFFER_BYTES = 2**20
# Plain text takes this many bytes for each value's length alone, so a column that takes fewer is coded.
LENGTH_BYTES = 4


class ByteRange(NamedTuple):
    start: int
    stop: int


Fetched = Mapping[ByteRange, bytes]


def open_bytes(fs: AbstractFileSystem, path: str, fetched: Fetched | None) -> BinaryIO:
    """Left to itself, fsspec would read 50 MB ahead of every request."""
    if is_local(fs):
        return pa.OSFile(path)
    if fetched:
        return fs.open(path, cache_type="parts", cache_options={"data": dict(fetched)})
    return fs.open(path, cache_type="none")


@contextmanager
def open_parquet(
    fs: AbstractFileSystem, path: str, fetched: Fetched | None = None, **options: Any
) -> Iterator[pq.ParquetFile]:
    """Open a file, of which some bytes may be `fetched` already. Damage is an error that names the file."""
    try:
        with open_bytes(fs, path, fetched) as file:
            yield pq.ParquetFile(
                file,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap round past 2262
                **options,
            )
    except (pa.ArrowInvalid, OSError) as error:
        if type(error) not in (pa.ArrowInvalid, OSError) or getattr(error, "errno", None):
            raise  # the file system's own, which says nothing about the file's contents
        raise OSError(f"{path} is damaged, or is not Parquet: {error}") from None


def column_chunks(group: pq.RowGroupMetaData) -> dict[str, pq.ColumnChunkMetaData]:
    columns = (group.column(place) for place in range(group.num_columns))
    return {column.path_in_schema: column for column in columns}


def byte_range(column: pq.ColumnChunkMetaData) -> ByteRange:
    start = column.data_page_offset
    if column.dictionary_page_offset:
        start = min(start, column.dictionary_page_offset)
    return ByteRange(start, start + column.total_compressed_size)


def joined(ranges: Iterable[ByteRange]) -> list[ByteRange]:
    """Join the ranges that touch, since each takes a request."""
    result: list[ByteRange] = []
    for each in sorted(ranges):
        if result and each.start <= result[-1].stop:
            result[-1] = ByteRange(result[-1].start, each.stop)
        else:
            result.append(each)
    return result


def batch_rows(n_columns: int) -> int:
    """Give a power of two, as the default size of a chunk is, so that fewer batches have to be cut."""
    n_rows = min(MOST_BATCH_ROWS, MOST_BATCH_VALUES // n_columns)
    return 2 ** (n_rows.bit_length() - 1)


@dataclass(frozen=True, kw_only=True)
class RowGroup:
    fs: AbstractFileSystem
    path: str
    number: int  # among the file's row groups
    coded: list[str]  # text with so few values that it is best read as a dictionary
    constants: Partition  # the columns that the file does not hold
    footer: pq.FileMetaData | None  # of a remote file, so that it is downloaded once
    fetched: Fetched | None = None

    def fetch(self, names: Sequence[str]) -> Self:
        """Download some columns, still compressed, for all the tasks that need rows of them."""
        assert self.footer
        columns = column_chunks(self.footer.row_group(self.number))
        ranges = joined(byte_range(columns[name]) for name in names if name in columns)
        fetched = {each: self.fs.cat_file(self.path, start=each.start, end=each.stop) for each in ranges}
        return replace(self, fetched=fetched)

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """A row group cannot be entered in the middle, so the rows before `start` are decoded and dropped."""
        stored = [name for name in names if name not in self.constants]
        size = min(batch_rows(len(names)), stop)
        opened = open_parquet(
            self.fs, self.path, self.fetched, read_dictionary=self.coded, metadata=self.footer
        )
        with opened as file:
            batch_start = 0
            for batch in file.iter_batches(size, [self.number], stored, use_threads=False):
                batch_stop = batch_start + len(batch)
                if batch_stop > start:
                    first = max(start, batch_start)
                    wanted = batch.slice(offset=first - batch_start, length=stop - first)
                    yield with_constants(wanted, self.constants, names)
                if batch_stop >= stop:
                    return
                batch_start = batch_stop


def is_coded(column: pq.ColumnChunkMetaData) -> bool:
    """Tell whether text is best read as a dictionary.

    A dictionary of nearly distinct values would grow with the row group, however small the batches. Arrow
    cannot make one of delta-encoded text.
    """
    has_few_values = column.total_uncompressed_size < LENGTH_BYTES * column.num_values
    return has_few_values and not any(encoding.startswith("DELTA") for encoding in column.encodings)


def is_empty(column: pq.ColumnChunkMetaData) -> bool:
    """Tell whether a column is known to have no value in a row group."""
    return column.is_stats_set and column.statistics.null_count == column.num_values


def fits_nanoseconds(column: pq.ColumnChunkMetaData, dtype: pa.TimestampType) -> bool:
    """Tell whether a row group's times are known to lie within the years that nanoseconds reach."""
    if dtype.unit == "ns" or is_empty(column):
        return True
    if not column.is_stats_set or not column.statistics.has_min_max:
        return False
    bounds = pa.array([column.statistics.min_raw, column.statistics.max_raw], pa.timestamp(dtype.unit))
    return try_cast(bounds, pa.timestamp("ns")) is not None


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What a file's footer and its folders say of it."""

    row_groups: list[RowGroup]
    lengths: list[int]  # the rows of each
    types: Types
    empty: set[str]  # the columns that have no value
    beyond_nanoseconds: set[str]  # the columns of times that nanoseconds may not reach


def inspect_file(files: Files, path: str, named: Collection[Hashable]) -> Contents:
    """Read the footer of one of the `files`. An index of pandas' is a column only if it is in `named`."""
    with open_parquet(files.fs, path) as file:
        types = pandas_types(file.schema_arrow, named)
        footer = file.metadata
    constants = {name: value for name, value in files.partitions[path].items() if name not in types}
    text = [name for name, dtype in types.items() if kind_of(dtype) is Kind.TEXT]
    times = [name for name, dtype in types.items() if pa.types.is_timestamp(dtype)]

    row_groups = []
    lengths = []
    empty = set(types)
    beyond_nanoseconds: set[str] = set()
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        columns = column_chunks(group)  # a nested column is not here under its own name
        empty = {name for name in empty if name in columns and is_empty(columns[name])}
        beyond_nanoseconds.update(name for name in times if not fits_nanoseconds(columns[name], types[name]))
        row_group = RowGroup(
            fs=files.fs,
            path=path,
            number=number,
            coded=[name for name in text if is_coded(columns[name])],
            constants=constants,
            footer=None if is_local(files.fs) else footer,
        )
        row_groups.append(row_group)
        lengths.append(group.num_rows)
    return Contents(
        row_groups=row_groups,
        lengths=lengths,
        types=types | {name: pa.scalar(value).type for name, value in constants.items()},
        empty=empty,
        beyond_nanoseconds=beyond_nanoseconds,
    )


def row_group_source(files: Files, contents: Mapping[str, Contents]) -> FileSource:
    source_type = SequentialFileSource if is_local(files.fs) else RemoteFileSource
    return source_type(
        pieces=[row_group for file in contents.values() for row_group in file.row_groups],
        lengths=[n_rows for file in contents.values() for n_rows in file.lengths],
        files=files.as_shown({path: sum(file.lengths) for path, file in contents.items()}),
        watch=files.watcher(),
        path=files.local_path,
    )


def table_types(contents: Mapping[str, Contents]) -> Types:
    """Give types that hold the columns of all the files."""
    by_file = {path: file.types for path, file in contents.items()}
    if len(contents) > 1:
        # Writers give a column without a value whatever type they please.
        by_file = {path: file.types | dict.fromkeys(file.empty, pa.null()) for path, file in contents.items()}
    types = common_types(by_file)

    # Mixed units have become microseconds, to be safe. Nanoseconds return where the footers allow.
    for name, dtype in types.items():
        if not pa.types.is_timestamp(dtype):
            continue
        needed = any(time_unit(of_file[name]) == "ns" for of_file in by_file.values())
        safe = not any(name in file.beyond_nanoseconds for file in contents.values())
        if needed and safe:
            types[name] = pa.timestamp("ns", dtype.tz)
    return types


def read_parquet(files: Files, request: Request) -> Table:
    named = request.choices.named
    contents = {path: inspect_file(files, path, named) for path in files.paths}
    return Table(Schema.of(table_types(contents)), row_group_source(files, contents))
