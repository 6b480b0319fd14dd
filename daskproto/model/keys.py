"""The columns of a table that go beside a result: its key or row numbers, and any that are kept."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Integers
from ..parameters import is_word, listed
from ..schema.choices import resolve
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.source import SOURCE_ROW
from ..table.table import Table

log = logging.getLogger("daskproto")


def free_name(name: str, taken: Collection[str], sources: Collection[str]) -> str:
    """Give a column's name in a result. If it has to change, it takes none of the other `sources`."""
    if name not in taken:
        return name
    renamed = f"source_{name}"
    while renamed in taken or renamed in sources:
        renamed = f"source_{renamed}"
    log.warning("The result has a column %r of its own, so the table's is %r there.", name, renamed)
    return renamed


def is_filtered(table: Table) -> bool:
    return table.source.unfiltered() is not table.source


def places_in(chunk: Chunk) -> Integers:
    return chunk.columns[SOURCE_ROW].to_numpy()


def source_places(runner: Runner) -> Integers | slice:
    """Give the places in its source of the rows of a table in memory."""
    if not is_filtered(runner.table):
        return slice(None)
    return runner.map_rows("filter", [SOURCE_ROW], places_in, np.empty(0, np.int64))


class Keys(NamedTuple):
    """The columns by which a user joins a result to the table."""

    fields: dict[str, pa.DataType]  # by their names in the result
    sources: list[str]  # the table's columns among them, which come last
    files: Mapping[str, int]  # the number of rows in each of the table's files
    reads_places: bool  # whether rows are numbered by their places in a source that they were filtered from

    @classmethod
    def of(cls, table: Table, key: Sequence[str], keep: Sequence[str], taken: Collection[str]) -> "Keys":
        """Choose the fields. `taken` are the names of the result's own columns."""
        files = table.source.unfiltered().rows_by_file()
        fields = {}
        if not key:
            fields["row"] = pa.int64()
            if len(files) > 1:  # readers order several files differently, so `row` alone would mislead
                fields["file"] = pa.string()
                fields["file_row"] = pa.int64()
        sources = list(dict.fromkeys([*key, *keep]))
        for source in sources:
            name = free_name(source, {*taken, *fields}, sources)
            fields[name] = table.schema.columns[source].type
        reads_places = not key and is_filtered(table)
        return cls(fields=fields, sources=sources, files=files, reads_places=reads_places)

    @property
    def names(self) -> list[str]:
        """What has to be read of each chunk."""
        return [*self.sources, SOURCE_ROW] if self.reads_places else self.sources

    def arrays(self, chunk: Chunk, rows: Integers) -> list[pa.Array]:
        """Give the fields of a chunk, whose `rows` are these of the table."""
        own = [chunk.columns[name] for name in self.sources]
        numbers_rows = len(self.fields) > len(self.sources)
        if not numbers_rows:
            return own
        if self.reads_places:
            rows = places_in(chunk)
        if len(self.files) <= 1:
            return [pa.array(rows), *own]
        starts = np.cumsum([0, *self.files.values()])
        file_of_row = starts.searchsorted(rows, "right") - 1
        file_names = pa.array(list(self.files)).take(file_of_row)
        return [pa.array(rows), file_names, pa.array(rows - starts[file_of_row]), *own]


def key_columns(table: Table, fitted: Schema, given: object) -> list[str]:
    """Give the key that is named, else the fit's where the table has it, else the table's own."""
    named = listed(given)
    if named:
        return [resolve(item, table.schema, "key") for item in named]
    if fitted.key and all(name in table.schema.columns for name in fitted.key):
        return fitted.key
    return table.schema.key


def kept_columns(table: Table, given: object) -> list[str]:
    """Give the columns that `keep` names, which may be "all"."""
    if not is_word(given, "all"):
        return [resolve(item, table.schema, "keep") for item in listed(given)]
    kept = []
    for name in table.schema.columns:
        # A column may be there twice: under its own name, and under the model's spelling of that.
        own_name = table.conversions.piece_names.get(name, name)
        if own_name == name or own_name not in table.schema.columns:
            kept.append(name)
    return kept
