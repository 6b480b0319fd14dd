"""A text file's rows in the scratch folder."""

from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa


class Part(NamedTuple):
    """One batch of rows, as an Arrow file."""

    path: Path
    n_rows: int
    schema: pa.Schema

    def read(self, opener: Any = pa.memory_map) -> pa.RecordBatch:
        with opener(str(self.path)) as file:
            return pa.ipc.open_file(file).get_batch(0)


def write_part(path: Path, columns: dict[str, pa.Array]) -> Part:
    batch = pa.record_batch(columns)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    return Part(path, len(batch), batch.schema)
