"""Formats that have to be read whole: their limits, and one table out of several such files."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from ..table.schema import Schema
from ..table.source import LoadedFileSource
from ..table.table import Table
from ..table.values import Kind, decoded, kind_of
from .pieces import ArrowPiece
from .request import Files, Partition
from .types import common_types

# A file that is read whole takes several times its size in memory, so a larger one is refused at once.
MOST_WHOLE_BYTES = 2**30  # once it is unpacked
MOST_WHOLE_CELLS = 10**8

FileColumns = dict[str, pa.Array]


def too_large(path: str, size: int, limit: int, unit: str) -> ValueError:
    return ValueError(
        f"{path} holds {size:,} {unit}, and the limit is {limit:,} for a format that has to be "
        "read whole. Save it as CSV or Parquet, which have no limit."
    )


def check_whole(path: str, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MOST_WHOLE_BYTES:
        raise too_large(path, n_bytes, MOST_WHOLE_BYTES, "bytes")
    if n_cells > MOST_WHOLE_CELLS:
        raise too_large(path, n_cells, MOST_WHOLE_CELLS, "cells")


def is_text(column: pa.Array) -> bool:
    return kind_of(column.type) is Kind.TEXT


def count_rows(columns: FileColumns) -> int:
    return len(next(iter(columns.values())))


def file_piece(columns: FileColumns, partition: Partition, text: Collection[str]) -> ArrowPiece:
    """Give a file's columns and then its partition's. Those that are named in `text` become text."""
    converted = dict(columns)
    for name, column in columns.items():
        if name in text and not is_text(column):
            converted[name] = decoded(column).cast(pa.string())
    for name, value in partition.items():
        if name not in columns:
            converted[name] = pa.repeat(pa.scalar(value, pa.string()), count_rows(columns))
    return ArrowPiece(converted)


def from_whole(files: Files, by_file: Mapping[str, FileColumns]) -> Table:
    """Give a table with a piece for each file."""
    # A column that is text in any file is text in all, to be typed over the whole table.
    text = {name for columns in by_file.values() for name, column in columns.items() if is_text(column)}
    pieces = {path: file_piece(columns, files.partitions[path], text) for path, columns in by_file.items()}
    rows_by_file = {path: count_rows(columns) for path, columns in by_file.items()}
    source = LoadedFileSource(
        pieces=list(pieces.values()),
        lengths=list(rows_by_file.values()),
        files=files.as_shown(rows_by_file),
        watch=files.watcher(),
    )
    types = common_types({path: piece.types for path, piece in pieces.items()})
    return Table(Schema.of(types), source, stamp=files.stamp)
