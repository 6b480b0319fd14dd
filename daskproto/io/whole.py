"""One table out of files that had to be read whole."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from ..files.paths import stamp_files
from ..table.schema import Schema
from ..table.source import LoadedFileSource
from ..table.table import Table
from ..table.values import Kind, decoded, kind_of
from .frames import ArrowPiece
from .types import common_types

ColumnArrays = dict[str, pa.Array]


def from_whole(fs: Any, files: Mapping[str, ColumnArrays], partitions: list[dict[str, str | None]]) -> Table:
    """A column that is text in any file is text in all, to be typed over the whole table."""
    text = {name for arrays in files.values() for name in arrays if kind_of(arrays[name].type) is Kind.TEXT}
    pieces, sizes = {}, {}
    for (path, arrays), partition in zip(files.items(), partitions, strict=True):
        sizes[path], columns = len(next(iter(arrays.values()))), dict(arrays)
        for name in text & arrays.keys():
            if kind_of(arrays[name].type) is not Kind.TEXT:
                columns[name] = decoded(arrays[name]).cast(pa.string())
        for name, value in partition.items():
            columns.setdefault(name, pa.repeat(pa.scalar(value, pa.string()), sizes[path]))
        pieces[path] = ArrowPiece(columns)
    watch = partial(stamp_files, fs, list(files))
    source = LoadedFileSource(list(pieces.values()), list(sizes.values()), watch=watch, files=sizes)
    return Table(Schema.of(common_types({path: piece.types for path, piece in pieces.items()})), source)
