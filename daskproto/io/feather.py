"""Feather files, read in place a batch at a time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from ..files.paths import is_local, stamp_files
from ..table.chunk import Columns
from ..table.schema import Schema
from ..table.source import SequentialFileSource
from ..table.table import Table
from .types import common_types, pandas_types


@contextmanager
def open_feather(fs: Any, path: str, places: list[int]) -> Iterator[pa.ipc.RecordBatchFileReader]:
    """Open a file for the columns at these `places`, or for all if there are none."""
    options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
    try:
        with pa.OSFile(path) if is_local(fs) else fs.open(path, cache_type="none") as file:
            yield pa.ipc.open_file(file, options=options)
    except pa.ArrowInvalid as error:
        raise OSError(f"{path} is damaged, or is not Feather of version 2: {error}") from None


@dataclass
class Batch:
    fs: Any
    path: str
    number: int
    places: dict[str, int]
    constants: dict[str, str | None]  # from the names of the folders above it

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        stored = [name for name in names if name in self.places]
        with open_feather(self.fs, self.path, sorted(map(self.places.__getitem__, stored)) or [0]) as file:
            batch = file.get_batch(self.number)[start:stop]
        yield {
            name: batch[name] if name in stored else pa.repeat(self.constants[name], len(batch))
            for name in names
        }


def from_feather(fs: Any, files: dict[str, dict[str, str | None]], named: Collection[Any]) -> Table:
    """Open files, each with the values of its partition."""
    pieces, lengths, parts, sizes = [], [], {}, {}
    for path, partition in files.items():
        with open_feather(fs, path, []) as file:
            schema = file.schema
        places = {name: place for place, name in enumerate(schema.names)}
        with open_feather(fs, path, [0]) as file:  # only the batches themselves know their lengths
            counts = [len(file.get_batch(number)) for number in range(file.num_record_batches)]
        pieces += [Batch(fs, path, number, places, partition) for number in range(len(counts))]
        lengths += counts
        constants = {name: pa.string() for name in partition if name not in places}
        parts[path], sizes[path] = pandas_types(schema, named) | constants, sum(counts)
    watch, location = partial(stamp_files, fs, list(files)), next(iter(files)) if is_local(fs) else None
    source = SequentialFileSource(pieces, lengths, watch=watch, path=location, files=sizes)
    return Table(Schema.of(common_types(parts)), source)
