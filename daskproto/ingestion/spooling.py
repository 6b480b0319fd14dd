"""Keeping the rows of an append, since a source may be slow to read, or give its rows in a new order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from ..files.outputs import Output, output_at
from ..files.spool import map_batch
from ..store.target import Workspace
from ..table.chunk import Chunk, Columns
from ..table.runner import Runner
from ..table.scheduling import active_client, require_visible
from ..table.source import FileSource
from ..table.table import Table
from ..table.tree import join_lists


def spool_folder(workspace: Workspace, scratch: Path) -> Output:
    """Give a folder that every task can reach. The workers of a remote store may share no disk."""
    if workspace.remote_scratch and active_client():
        return workspace.remote_scratch
    return output_at(scratch)


@dataclass(frozen=True)
class SpooledChunk:
    """A chunk in an Arrow file."""

    file: Output
    names: list[str]  # of its columns
    n_rows: int

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self._batch(names)[start:stop]
        yield {name: rows[name] for name in names}

    def _batch(self, names: Sequence[str]) -> pa.RecordBatch:
        """Give at least these columns. The others are not read."""
        if self.file.local_path:
            return map_batch(self.file.local_path)
        wanted = pa.ipc.IpcReadOptions(included_fields=[self.names.index(name) for name in names])
        with self.file.open() as opened:
            return pa.ipc.open_file(opened, options=wanted).get_batch(0)


def spool_table(table: Table, folder: Output, progress: bool) -> Table:
    """Copy a table's rows to `folder`, and give the table that reads them there."""
    runner = Runner(table, progress=progress)
    pieces = runner.run("read", list(table.schema.columns), partial(spool_chunk, folder), join_lists)
    table.check_unchanged()
    source = FileSource(
        pieces=pieces, lengths=[piece.n_rows for piece in pieces], files=table.source.rows_by_file()
    )
    return Table(table.schema, source, table.chunk_rows)


def spool_chunk(folder: Output, chunk: Chunk) -> list[SpooledChunk]:
    if folder.local_path:
        require_visible(folder.local_path)
    file = folder / f"{chunk.number}.arrow"
    batch = pa.record_batch(dict(chunk.columns))
    with file.creating() as opened, pa.ipc.new_file(opened, batch.schema) as writer:
        writer.write_batch(batch)
    return [SpooledChunk(file, batch.schema.names, batch.num_rows)]
