"""Opening Parquet files: what their footers say of the table, and the pieces that it is read in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ..files.concurrency import concurrently
from ..files.paths import is_local
from ..schema.choices import Choices
from ..table.schema import Schema
from ..table.source import FileSource, RemoteFileSource, SequentialFileSource
from ..table.table import FEWEST_DEFAULT_ROWS, Table
from ..table.values import Kind, kind_of, try_cast
from .parquet_bounds import Bounds, as_arrays, bounds_of, widest
from .parquet_footer import Footer
from .request import Files, Request
from .row_groups import RowGroups, fetch_row_groups
from .types import Types, common_types, pandas_types, time_unit

# Plain text takes this many bytes for each value's length alone, so a column that takes fewer is coded.
LENGTH_BYTES = 4
# Small row groups are read in runs, to open the file less often. One task decodes all of a run, so it is
# no longer than a small chunk. A remote run is held whole, so its bytes are limited too.
MOST_RUN_ROWS = FEWEST_DEFAULT_ROWS
MOST_RUN_BYTES = 2**24


def column_chunks(group: pq.RowGroupMetaData) -> dict[str, pq.ColumnChunkMetaData]:
    columns = (group.column(place) for place in range(group.num_columns))
    return {column.path_in_schema: column for column in columns}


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


class Run(NamedTuple):
    """Row groups that follow one another in a file, and are read as one piece."""

    numbers: range
    n_rows: int
    n_bytes: int  # uncompressed
    coded: list[str]


def joined_runs(runs: Sequence[Run]) -> list[Run]:
    """Join neighbours that are small, and are read in the same way."""
    result = list(runs[:1])
    for run in runs[1:]:
        last = result[-1]
        both = Run(
            numbers=range(last.numbers.start, run.numbers.stop),
            n_rows=last.n_rows + run.n_rows,
            n_bytes=last.n_bytes + run.n_bytes,
            coded=last.coded,
        )
        if run.coded == last.coded and both.n_rows <= MOST_RUN_ROWS and both.n_bytes <= MOST_RUN_BYTES:
            result[-1] = both
        else:
            result.append(run)
    return result


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What a file's footer and its folders say of it. The footer itself is not kept."""

    pieces: list[RowGroups]
    lengths: list[int]  # the rows of each
    n_row_groups: int
    types: Types
    empty: set[str]  # the columns that have no value
    beyond_nanoseconds: set[str]  # the columns of times that nanoseconds may not reach
    bounds: dict[str, list[Bounds | None]]  # of each piece, for the columns that a filter tests


def inspect_file(files: Files, path: str, choices: Choices) -> Contents:
    """Read the footer of one of the `files`. An index of pandas' is a column only if an option names it."""
    footer = Footer.read(files.fs, path, files.sizes[path])
    types = pandas_types(footer.schema, choices.named)
    constants = {name: value for name, value in files.partitions[path].items() if name not in types}
    text = [name for name, dtype in types.items() if kind_of(dtype) is Kind.TEXT]
    times = [name for name, dtype in types.items() if pa.types.is_timestamp(dtype)]

    groups = []
    bounds: dict[str, list[Bounds | None]] = {name: [] for name in choices.filtered if isinstance(name, str)}
    empty = set(types)
    beyond_nanoseconds: set[str] = set()
    for number in range(footer.metadata.num_row_groups):
        group = footer.metadata.row_group(number)
        columns = column_chunks(group)  # a nested column is not here under its own name
        empty = {name for name in empty if name in columns and is_empty(columns[name])}
        beyond_nanoseconds.update(name for name in times if not fits_nanoseconds(columns[name], types[name]))
        alone = Run(
            numbers=range(number, number + 1),
            n_rows=group.num_rows,
            n_bytes=group.total_byte_size,
            coded=[name for name in text if is_coded(columns[name])],
        )
        groups.append(alone)
        for name, of_groups in bounds.items():
            if name in constants:
                of_groups.append(Bounds(constants[name], constants[name]))
            else:
                of_groups.append(bounds_of(columns.get(name)))

    runs = joined_runs(groups)
    excerpts = footer.excerpts([run.numbers for run in runs])
    pieces = [
        RowGroups(
            fs=files.fs,
            path=path,
            file_size=files.sizes[path],
            excerpt=excerpt,
            n_bytes=run.n_bytes,
            coded=run.coded,
            constants=constants,
        )
        for run, excerpt in zip(runs, excerpts, strict=True)
    ]
    return Contents(
        pieces=pieces,
        lengths=[run.n_rows for run in runs],
        n_row_groups=len(groups),
        types=types | {name: pa.scalar(value).type for name, value in constants.items()},
        empty=empty,
        beyond_nanoseconds=beyond_nanoseconds,
        bounds={
            name: [widest(own[run.numbers.start : run.numbers.stop]) for run in runs]
            for name, own in bounds.items()
        },
    )


def inspect_files(files: Files, choices: Choices) -> dict[str, Contents]:
    paths = files.paths
    contents = concurrently(files.fs, lambda path: inspect_file(files, path, choices), paths)
    return dict(zip(paths, contents, strict=True))


def known_bounds(contents: Mapping[str, Contents]) -> dict[str, tuple[pa.Array, pa.Array]]:
    by_column: dict[str, list[Bounds | None]] = {}
    for file in contents.values():
        for name, of_pieces in file.bounds.items():
            by_column.setdefault(name, []).extend(of_pieces)
    arrays = {name: as_arrays(of_pieces) for name, of_pieces in by_column.items()}
    return {name: both for name, both in arrays.items() if both}


def row_group_source(files: Files, contents: Mapping[str, Contents]) -> FileSource:
    pieces = [piece for file in contents.values() for piece in file.pieces]
    lengths = [n_rows for file in contents.values() for n_rows in file.lengths]
    rows_by_file = files.as_shown({path: sum(file.lengths) for path, file in contents.items()})
    joins_parts = any(file.n_row_groups > len(file.pieces) for file in contents.values())
    make_source: Callable[..., FileSource]
    if is_local(files.fs):
        make_source = partial(SequentialFileSource, path=files.local_path)
    else:
        make_source = partial(RemoteFileSource, fetch=fetch_row_groups)
    return make_source(
        pieces=pieces,
        lengths=lengths,
        files=rows_by_file,
        watch=files.watch,
        joins_parts=joins_parts,
        known_bounds=known_bounds(contents),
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
    contents = inspect_files(files, request.choices)
    return Table(Schema.of(table_types(contents)), row_group_source(files, contents), stamp=files.stamp)
