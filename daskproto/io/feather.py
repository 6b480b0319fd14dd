"""Feather files, read in place a batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from fsspec import AbstractFileSystem

from ..files.concurrency import concurrently
from ..files.paths import is_local
from ..table.chunk import Columns
from ..table.schema import Schema
from ..table.source import SequentialFileSource
from ..table.table import Table
from .pieces import with_constants
from .request import Files, Partition, Request
from .types import common_types, pandas_types


@contextmanager
def open_feather(
    fs: AbstractFileSystem, path: str, places: Sequence[int] = ()
) -> Iterator[pa.ipc.RecordBatchFileReader]:
    """Open a file for the columns at these `places`, or for all if there are none."""
    options = pa.ipc.IpcReadOptions(included_fields=list(places), use_threads=False)
    try:
        with pa.OSFile(path) if is_local(fs) else fs.open(path, cache_type="none") as file:
            yield pa.ipc.open_file(file, options=options)
    except pa.ArrowInvalid as error:
        raise OSError(f"{path} is damaged, or is not Feather of version 2: {error}") from None


@dataclass(frozen=True)
class Batch:
    fs: AbstractFileSystem
    path: str
    number: int  # among the file's batches
    places: dict[str, int]  # of the file's columns
    constants: Partition  # the columns that the file does not hold

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        places = sorted(self.places[name] for name in names if name in self.places)
        if not places:
            places = [0]  # to ask for no column is to ask for all
        with open_feather(self.fs, self.path, places) as file:
            batch = file.get_batch(self.number)[start:stop]
        yield with_constants(batch, self.constants, names)


def inspect_file(fs: AbstractFileSystem, path: str) -> tuple[pa.Schema, list[int]]:
    """Give a file's schema, and the length of each of its batches."""
    with open_feather(fs, path) as file:
        schema = file.schema
    # Only the batches themselves know their lengths, so one column is read.
    with open_feather(fs, path, places=[0]) as file:
        lengths = [len(file.get_batch(number)) for number in range(file.num_record_batches)]
    return schema, lengths


def read_feather(files: Files, request: Request) -> Table:
    named = request.choices.named
    pieces = []
    lengths = []
    types_by_file = {}
    rows_by_file = {}
    inspected = concurrently(files.fs, partial(inspect_file, files.fs), files.paths)
    for path, (schema, own_lengths) in zip(files.paths, inspected, strict=True):
        partition = files.partitions[path]
        places = {name: place for place, name in enumerate(schema.names)}
        constants = {name: value for name, value in partition.items() if name not in places}
        for number, n_rows in enumerate(own_lengths):
            pieces.append(Batch(fs=files.fs, path=path, number=number, places=places, constants=constants))
            lengths.append(n_rows)
        types_by_file[path] = pandas_types(schema, named) | dict.fromkeys(constants, pa.string())
        rows_by_file[path] = sum(own_lengths)
    source = SequentialFileSource(
        pieces, lengths, files=files.as_shown(rows_by_file), watch=files.watcher(), path=files.local_path
    )
    return Table(Schema.of(common_types(types_by_file)), source, stamp=files.stamp)
