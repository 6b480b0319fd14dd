"""Parquet files, read in place a row group at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..files.paths import is_local, stamp_files
from ..table.chunk import Columns
from ..table.schema import Schema
from ..table.source import RemoteFileSource, SequentialFileSource
from ..table.table import Table
from ..table.values import Kind, kind_of, try_cast
from .types import Types, common_types, pandas_types

BATCH_ROWS = 2**19
BATCH_VALUES = 2**23
Fetched = dict[tuple[int, int], bytes]  # by where they start and stop in the file


@contextmanager
def open_parquet(
    fs: Any, path: str, fetched: Fetched | None = None, **options: Any
) -> Iterator[pq.ParquetFile]:
    """Left to itself, fsspec would read 50 MB ahead of every request."""
    cache = (
        {"cache_type": "parts", "cache_options": {"data": dict(fetched)}}
        if fetched
        else {"cache_type": "none"}
    )
    try:
        with pa.OSFile(path) if is_local(fs) else fs.open(path, **cache) as file:
            yield pq.ParquetFile(
                file,
                buffer_size=2**20,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap round past 2262
                **options,
            )
    except (pa.ArrowInvalid, OSError) as error:
        if type(error) not in (pa.ArrowInvalid, OSError) or getattr(error, "errno", None):
            raise  # the file system's own, which says nothing about the file's contents
        raise OSError(f"{path} is damaged, or is not Parquet: {error}") from None


@dataclass
class RowGroup:
    fs: Any
    path: str
    number: int
    coded: list[str]  # text with so few values that it is best read as a dictionary
    constants: dict[str, Any]  # from the names of the folders above it
    footer: pq.FileMetaData | None  # of a remote file, so that it is downloaded once
    fetched: Fetched | None = None

    def fetch(self, names: Sequence[str]) -> "RowGroup":
        """Download some columns, still compressed, for all the tasks that need rows of them."""
        assert self.footer
        columns, ranges = column_chunks(self.footer.row_group(self.number)), list[tuple[int, int]]()
        for start, stop in sorted(byte_range(columns[name]) for name in names if name in columns):
            if ranges and start <= ranges[-1][1]:
                start = ranges.pop()[0]
            ranges.append((start, stop))
        return replace(
            self,
            fetched={
                (start, stop): self.fs.cat_file(self.path, start=start, end=stop) for start, stop in ranges
            },
        )

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        stored, seen = [name for name in names if name not in self.constants], 0
        size = min(BATCH_ROWS, 1 << (BATCH_VALUES // len(names)).bit_length() - 1, stop)
        with open_parquet(
            self.fs, self.path, self.fetched, read_dictionary=self.coded, metadata=self.footer
        ) as file:
            for batch in file.iter_batches(size, [self.number], stored, use_threads=False):
                wanted, seen = batch.slice(max(start - seen, 0), stop - max(start, seen)), seen + len(batch)
                if seen > start:
                    yield {
                        name: wanted[name] if name in stored else pa.repeat(self.constants[name], len(wanted))
                        for name in names
                    }
                if seen >= stop:
                    return


def column_chunks(group: pq.RowGroupMetaData) -> dict[str, pq.ColumnChunkMetaData]:
    columns = (group.column(place) for place in range(group.num_columns))
    return {column.path_in_schema: column for column in columns}


def byte_range(column: pq.ColumnChunkMetaData) -> tuple[int, int]:
    start = min(column.data_page_offset, column.dictionary_page_offset or column.data_page_offset)
    return start, start + column.total_compressed_size


def is_coded(column: pq.ColumnChunkMetaData) -> bool:
    # A dictionary of nearly distinct values would grow with the row group, however small the batches.
    small = column.total_uncompressed_size < 4 * column.num_values
    return small and not any(encoding.startswith("DELTA") for encoding in column.encodings)


def is_empty(column: pq.ColumnChunkMetaData | None) -> bool:
    return bool(column and column.is_stats_set and column.statistics.null_count == column.num_values)


def fits_nanoseconds(column: pq.ColumnChunkMetaData, dtype: pa.DataType) -> bool:
    """Tell whether a row group's times are known to lie within the years that nanoseconds reach."""
    if dtype.unit == "ns" or is_empty(column):
        return True
    if not column.is_stats_set or not column.statistics.has_min_max:
        return False
    bounds = pa.array([column.statistics.min_raw, column.statistics.max_raw], pa.timestamp(dtype.unit))
    return try_cast(bounds, pa.timestamp("ns")) is not None


def has_nanoseconds(parts: Iterable[Types], name: str) -> bool:
    return any(getattr(types[name], "unit", None) == "ns" for types in parts)


def from_parquet(
    fs: Any, files: dict[str, dict[str, Any]], named: Collection[Any], schema: pa.Schema | None = None
) -> Table:
    """Open files, each with the values of its partition. A `schema` may have columns that some files lack."""
    pieces, lengths, parts, sizes = [], [], {}, {}
    far: set[str] = set()  # columns of times that nanoseconds may not reach
    for path, partition in files.items():
        with open_parquet(fs, path) as file:
            types, metadata = pandas_types(file.schema_arrow, named), file.metadata
        offered = dict.fromkeys(schema.names if schema else ()) | partition
        constants = {name: value for name, value in offered.items() if name not in types}
        text, empty = [name for name in types if kind_of(types[name]) is Kind.TEXT], set(types)
        times = [name for name in types if pa.types.is_timestamp(types[name])]
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            columns = column_chunks(group)
            coded = [name for name in text if is_coded(columns[name])]
            empty = {name for name in empty if is_empty(columns.get(name))}
            far.update(name for name in times if not fits_nanoseconds(columns[name], types[name]))
            pieces.append(RowGroup(fs, path, number, coded, constants, None if is_local(fs) else metadata))
            lengths.append(group.num_rows)
        # Writers give a column without a value whatever type they please.
        types |= dict.fromkeys(empty if len(files) > 1 else (), pa.null())
        parts[path] = types | {name: pa.scalar(value).type for name, value in constants.items()}
        sizes[path] = metadata.num_rows
    watch, location = partial(stamp_files, fs, list(files)), next(iter(files), None) if is_local(fs) else None
    source_type = SequentialFileSource if is_local(fs) else RemoteFileSource
    source = source_type(pieces, lengths, files=sizes, watch=watch, path=location)
    if schema:
        return Table(Schema.of(pandas_types(schema, named)), source)
    types = common_types(parts)
    for name, dtype in types.items():
        if pa.types.is_timestamp(dtype) and name not in far and has_nanoseconds(parts.values(), name):
            types[name] = pa.timestamp("ns", dtype.tz)
    return Table(Schema.of(types), source)
