"""Appending a source to a store: its rows are read once, checked against the stored ones, and added."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..files.paths import is_local
from ..files.spool import SpooledBatch, spool_batch
from ..files.staging import recover
from ..io.types import Types
from ..schema.orders import in_order
from ..store.arrays import Arrays
from ..store.extending import Additions, settings_of, write_extended
from ..store.layout import INDEX_GROUP
from ..store.manifest import Manifest
from ..store.reading import StoredTable
from ..store.target import building, check_target
from ..table.casting import conform
from ..table.chunk import Chunk, Columns
from ..table.column import Column
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.schema import Schema
from ..table.source import FileSource
from ..table.table import Table
from ..table.tree import join_lists
from .joint_orders import is_empty, joint_orders
from .joint_types import joint_types
from .new_rows import check_markers, open_new_rows
from .repeats import refuse_repeats


def append_rows(store: StoredTable, source: Any, read_options: dict[str, Any], progress: bool) -> None:
    """Build the longer store beside the old one, and put it in its place."""
    if not is_local(store.fs):
        raise ValueError(
            f"{store.path} is on an object store, which cannot append safely. Append to a local copy."
        )
    with building(store.fs, store.root) as workspace:
        assert workspace.scratch is not None
        recover(Path(store.root, INDEX_GROUP))  # which a killed rebuild may have moved aside
        check_target(store.fs, store.root, overwrite=True)
        old = store.table()
        added = read_additions(store.manifest, old, source, read_options, workspace.scratch, progress)
        write_extended(store, added, Arrays(store.fs, workspace.folder, storage_options=None), progress)
        old.check_unchanged()


def read_additions(
    manifest: Manifest, old: Table, source: Any, read_options: dict[str, Any], scratch: Path, progress: bool
) -> Additions:
    """Read new rows into `scratch`, or refuse them if they would change or repeat what the `old` hold."""
    opened = open_new_rows(old.schema, settings_of(manifest), source, read_options, scratch)
    check_markers(old, opened.schema.missing)
    orders = joint_orders(old.schema, opened)
    stored_columns = replace(opened, schema=opened.schema.only(old.schema.columns))
    new = spool_table(stored_columns, scratch, progress)

    types = joint_types(old, new, opened.schema.from_text)
    schema = joint_schema(old.schema, new.schema, types, ordered=list(orders))
    orders = {name: conform(levels, types[name]) for name, levels in orders.items()}
    new = in_order(replace(new, schema=schema), orders)
    refuse_repeats(manifest, replace(old, schema=schema), new, rows_by_origin(opened))
    return Additions(table=new, orders=orders)


def joint_schema(stored: Schema, new: Schema, types: Types, ordered: Sequence[str]) -> Schema:
    """Give the schema of the old and the new rows together, without statistics or roles."""
    columns = {}
    for name, column in stored.columns.items():
        becomes_dictionary = is_empty(column) and new.columns[name].dictionary
        columns[name] = Column(
            name=name,
            type=types[name],
            dictionary=column.dictionary or becomes_dictionary,
            ordered=column.ordered or name in ordered,
        )
    return replace(
        stored,
        columns=columns,
        missing=new.missing,
        conventions=new.conventions | stored.conventions,
        date_orders=stored.date_orders | new.date_orders,
    )


def rows_by_origin(table: Table) -> Mapping[str, int]:
    """Give the rows of each file that a table comes from. Another store counts as one file."""
    if table.store:
        return {table.store.path: table.n_rows}
    return table.source.rows_by_file()


@dataclass(frozen=True)
class SpooledPiece:
    batch: SpooledBatch

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.batch.mapped()[start:stop]
        yield {name: rows[name] for name in names}


def spool_table(table: Table, scratch: Path, progress: bool) -> Table:
    """Copy a table to `scratch`, since a source may be slow to read, or give its rows in a new order."""
    runner = Runner(table, progress=progress)
    batches = runner.run("read", list(table.schema.columns), partial(spool_chunk, scratch), join_lists)
    table.check_unchanged()
    source = FileSource(
        pieces=[SpooledPiece(batch) for batch in batches],
        lengths=[batch.n_rows for batch in batches],
        files=table.source.rows_by_file(),
    )
    return Table(table.schema, source, table.chunk_rows)


def spool_chunk(folder: Path, chunk: Chunk) -> list[SpooledBatch]:
    require_visible(folder)
    return [spool_batch(folder / f"{chunk.number}.arrow", chunk.columns)]
