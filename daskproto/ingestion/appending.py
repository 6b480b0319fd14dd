"""Appending a source to a store: its rows are read once, checked against the stored ones, and added."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..files.outputs import Output
from ..files.paths import is_local
from ..files.scratch import new_scratch
from ..files.staging import recover
from ..io.types import Types
from ..schema.orders import in_order
from ..store.extending import Additions, settings_of, write_extended
from ..store.layout import INDEX_GROUP
from ..store.manifest import Manifest
from ..store.reading import StoredTable
from ..store.target import building
from ..table.casting import conform
from ..table.column import Column
from ..table.schema import Schema
from ..table.table import Table
from .joint_orders import is_empty, joint_orders
from .joint_types import joint_types
from .new_rows import check_markers, open_new_rows
from .repeats import refuse_repeats
from .spooling import spool_folder, spool_table


def append_rows(store: StoredTable, source: Any, read_options: dict[str, Any], progress: bool) -> None:
    """Build the longer store aside, and put it in the old one's place."""
    store.catch_up()  # so that nothing is begun where the store no longer is
    with building(store.path, store.arrays.storage_options, overwrite=True) as workspace:
        if is_local(store.fs):
            recover(Path(store.root, INDEX_GROUP))  # which a killed rebuild may have moved aside
        store.catch_up()  # with whatever happened before the lock was taken
        old = store.table()
        with closing(new_scratch(workspace.scratch)) as scratch:
            settings = settings_of(store.manifest)
            opened = open_new_rows(old.schema, settings, source, read_options, scratch.path)
            spool = spool_folder(workspace, scratch.path)
            added = read_additions(store.manifest, old, opened, spool, progress)
            write_extended(store, added, workspace.arrays, progress)
        old.check_unchanged()


def read_additions(manifest: Manifest, old: Table, opened: Table, spool: Output, progress: bool) -> Additions:
    """Read new rows into `spool`, or refuse them if they would change or repeat what the `old` hold."""
    check_markers(old, opened.schema.missing)
    orders = joint_orders(old.schema, opened)
    stored_columns = replace(opened, schema=opened.schema.only(old.schema.columns))
    new = spool_table(stored_columns, spool, progress)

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
