"""Keeping batches of rows on disk, as Arrow files, until they are needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa


def map_batch(path: Path) -> pa.RecordBatch:
    """Give a file's rows without copying them. Only the columns that are used are read from the disk."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)


@dataclass(frozen=True)
class SpooledBatch:
    """One batch of rows in a local Arrow file. The record is small enough to pass between tasks."""

    path: Path
    n_rows: int
    schema: pa.Schema

    def mapped(self) -> pa.RecordBatch:
        return map_batch(self.path)

    def read(self) -> pa.RecordBatch:
        """Copy the rows into memory, so that the file may be rewritten or deleted while they are in use."""
        with pa.OSFile(str(self.path)) as file:
            return pa.ipc.open_file(file).get_batch(0)


def spool_batch(path: Path, columns: Mapping[str, pa.Array]) -> SpooledBatch:
    """Write columns of equal length to `path`. They are not compressed, so that they can be mapped."""
    batch = pa.record_batch(dict(columns))
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    return SpooledBatch(path=path, n_rows=batch.num_rows, schema=batch.schema)
