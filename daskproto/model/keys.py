"""The columns of a table that go beside a result: its key or row numbers, and any that are kept."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..parameters import listed
from ..schema.choices import resolve
from ..table.chunk import Chunk
from ..table.schema import Schema
from ..table.table import Table

log = logging.getLogger("daskproto")


class Keys(NamedTuple):
    fields: dict[str, pa.DataType]  # by their names in the result
    sources: list[str]  # the table's columns among them, which come last
    files: Mapping[str, int]

    @classmethod
    def of(cls, table: Table, key: Sequence[str], keep: Sequence[str], taken: Collection[str]) -> "Keys":
        """Without a key, rows are numbered. Readers order several files differently, so those are named."""
        files, fields = table.source.rows_by_file(), dict[str, pa.DataType]()
        if not key:
            fields = {"row": pa.int64()} | (
                {"file": pa.string(), "file_row": pa.int64()} if len(files) > 1 else {}
            )
        sources = list(dict.fromkeys([*key, *keep]))
        for source in sources:
            name = source
            while name in taken or name in fields or (name != source and name in sources):
                name = f"source_{name}"
            if name != source:
                log.warning(
                    "The result has a column %r of its own, so the table's is %r there.", source, name
                )
            fields[name] = table.schema.columns[source].type
        return cls(fields, sources, files)

    def arrays(self, chunk: Chunk, rows: Array) -> list[pa.Array]:
        """Give the fields of a chunk, whose `rows` are these of the table."""
        places = [pa.array(rows)] if len(self.fields) > len(self.sources) else []
        if places and len(self.files) > 1:
            starts = np.cumsum([0, *self.files.values()])
            which = starts.searchsorted(rows, "right") - 1
            places += [pa.array(list(self.files)).take(which), pa.array(rows - starts[which])]
        return places + [chunk.columns[name] for name in self.sources]


def key_columns(table: Table, fitted: Schema, given: Any) -> list[str]:
    """Give the key that is named, else the fit's where the table has it, else the table's own."""
    if named := listed(given):
        return [resolve(item, table.schema, "key") for item in named]
    return fitted.key if fitted.key and table.schema.columns.keys() >= set(fitted.key) else table.schema.key


def kept_columns(table: Table, given: Any) -> list[str]:
    if not isinstance(given, str) or given != "all":
        return [resolve(item, table.schema, "keep") for item in listed(given)]
    columns, own_names = (
        table.schema.columns,
        table.conversions.piece_names,
    )  # a column may be there under two names
    return [name for name in columns if (own := own_names.get(name, name)) == name or own not in columns]
