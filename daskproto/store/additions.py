"""Reading the rows that are to be appended to a store: once, by the store's own types, markers and orders."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..files.paths import filesystem
from ..io.feather import Batch
from ..io.opening import ReadOptions, open_table
from ..io.text.column_types import type_text
from ..io.text.parts import write_part
from ..io.types import check_same_names
from ..schema.choices import Choices
from ..schema.levels import CountLevels
from ..schema.markers import are_marked, with_markers
from ..schema.orders import in_order
from ..schema.part_orders import merged_levels, orders_in_parts
from ..schema.scan import scan
from ..table.casting import conform
from ..table.chunk import Chunk
from ..table.column import Column, Reason
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.schema import Schema
from ..table.source import FileSource
from ..table.table import Table
from ..table.tree import discard
from ..table.values import Kind, decoded, shown
from .joint_types import any_of, find_text, is_undecided, joint_types
from .manifest import Given

log = logging.getLogger("daskproto")
# Digits that an ingest keeps as text: those with a leading zero, and more than an integer holds.
LEADING_ZERO = r"^\s*0\d+\s*$"
TOO_LONG = r"^\s*-?\d{19,}\s*$"


class Additions(NamedTuple):
    table: Table  # the new rows, whose schema has the types of all rows, and no statistics
    orders: dict[str, pa.Array]  # the levels of each ordered column, over all rows
    files: Mapping[str, int]  # the rows of each file or store that they come from


def may_be_codes(stored: Schema, given: Given) -> list[Column]:
    """Give the columns that are numbers only because their values so far looked like numbers."""
    declared = {*given.numeric, *stored.declared_columns}
    return [
        column
        for name, column in stored.columns.items()
        if column.kind is Kind.NUMBER and not column.ordered and name not in declared
    ]


def open_new_rows(stored: Schema, given: Given, source: Any, options: dict[str, Any], scratch: Path) -> Table:
    """Open the new rows. Their text is read as the store's types, unless that would lose something."""
    numbers = may_be_codes(stored, given)
    undecided = [column for column in stored.columns.values() if is_undecided(column)]
    # A column that is wanted as no type is read as an ingest would read it, which keeps 007 as text.
    untyped = stored.updated(Column(column.name, pa.null()) for column in numbers + undecided)
    table = open_table(source, Choices(key=stored.key, fitted=untyped, keep_all=True), options, scratch)
    columns = table.schema.columns
    unfit = [name for name in columns if columns[name].kind is Kind.OTHER and name not in stored.columns]
    for name in unfit:
        log.warning("Column %r holds %s, and is not stored.", name, columns[name].type)
    storable = [name for name in columns if columns[name].kind is not Kind.OTHER]
    check_same_names({"the store": stored.columns, "the new rows": storable})
    if not table.n_rows:
        raise ValueError("The table has no rows to append.")

    still_text = [column for column in numbers if columns[column.name].kind is Kind.TEXT]
    patterns = {
        column.name: f"{LEADING_ZERO}|{TOO_LONG}" if pa.types.is_integer(column.type) else LEADING_ZERO
        for column in still_text
    }
    for name, code in find_text(table, patterns).items():
        raise ValueError(
            f"Column {name!r} holds numbers in the store, but the code {code!r} in the new rows, which would "
            f"lose digits. Ingest all the rows again; if they are numbers, pass numeric={[name]}."
        )
    as_numbers = Choices(fitted=stored.only(column.name for column in still_text))
    table = type_text(table, as_numbers, ReadOptions.of(options).spelling)
    return with_markers(table, stored.missing)


def marked_in(markers: dict[str, list[str]], chunk: Chunk) -> dict[str, Any]:
    found = {}
    for name in markers:
        values = decoded(chunk.columns[name])
        marked = values.filter(are_marked(markers[name], values)).drop_null()
        if len(marked):
            found[name] = marked[0].as_py()
    return found


def check_markers(old: Table, markers: dict[str, list[str]]) -> None:
    """Refuse a new marker for missing values that the stored rows hold as a value."""
    added = {}
    for name, column in old.schema.columns.items():
        new = [marker for marker in markers.get(name, ()) if marker not in old.schema.missing.get(name, ())]
        if new and column.kind is not Kind.EMPTY:
            added[name] = new
    if not added:
        return
    for name, value in Runner(old).run("scan", list(added), partial(marked_in, added), any_of).items():
        wanted = {name: added[name]}
        raise ValueError(
            f"The store already holds {value!r} as a value of {name!r}, so it would be missing in the new "
            f"rows only. Append without it, or ingest all the rows again with missing={wanted}."
        )


def levels_of(column: Column) -> pa.Array:
    if column.kind in (Kind.DATE, Kind.DURATION):  # whose levels are kept as seconds
        return pa.array(shown(np.array(column.levels), column.type)).cast(column.type, safe=False)
    return pa.array(column.levels).cast(column.type, safe=False)


def natural_order(new: Table, name: str, old: list[pa.Array]) -> list[pa.Array]:
    """Give the sorted levels of an ordered column of numbers, for which Parquet keeps no other order."""
    column = new.schema.columns[name]
    if column.kind is not Kind.NUMBER or any(not levels.equals(levels.sort()) for levels in old):
        return []
    (counted,) = scan(Runner(new), [CountLevels(replace(column, ordered=False))])
    return [levels_of(counted)] if counted.levels else []


def joint_orders(stored: Schema, new: Table) -> dict[str, pa.Array]:
    """Give the store's orders, with any levels that the orders of the new rows add."""
    stored_orders = {
        name: [levels_of(column)] if column.levels else []
        for name, column in stored.columns.items()
        if (column.ordered and column.levels) or is_empty(column)
    }
    found = orders_in_parts(new, [name for name in stored_orders if new.schema.columns[name].ordered])
    orders = {}
    for name, old in stored_orders.items():
        own = [order for order in found.get(name, ()) if len(order)]
        if name in found and not own:
            own = natural_order(new, name, old)
        parts = old + own
        if not parts:
            continue
        orders[name] = merged_levels(parts, name)
        if old and name in stored.declared_columns and len(orders[name]) != len(old[0]):
            raise ValueError(
                f"The new rows add levels to the circle {name!r}, which changes its period. "
                "Ingest all the rows again."
            )
    return orders


def is_empty(column: Column) -> bool:
    """Tell whether a stored column has no value yet, and so takes what the new rows say of it."""
    return column.reason is Reason.EMPTY and not column.levels


def spool_chunk(folder: Path, chunk: Chunk) -> None:
    require_visible(folder)
    write_part(folder / f"{chunk.number}.arrow", dict(chunk.columns))


def spooled(table: Table, scratch: Path, progress: bool) -> Table:
    """Copy a table to `scratch`, since a source may be slow to read, or give its rows in a new order."""
    names = list(table.schema.columns)
    Runner(table, progress=progress).run("read", names, partial(spool_chunk, scratch), discard)
    table.check_unchanged()
    fs = filesystem(scratch)[0]
    places = {name: place for place, name in enumerate(names)}
    pieces = [Batch(fs, f"{scratch}/{number}.arrow", 0, places, {}) for number in range(table.n_chunks)]
    lengths = [
        min(table.chunk_rows, table.n_rows - start) for start in range(0, table.n_rows, table.chunk_rows)
    ]
    source = FileSource(pieces, lengths, files=table.source.rows_by_file())
    return Table(table.schema, source, table.chunk_rows)


def open_additions(
    old: Table, given: Given, source: Any, options: dict[str, Any], scratch: Path, progress: bool
) -> Additions:
    """Read new rows into `scratch`, or refuse them if they would change what the `old` ones hold."""
    stored = old.schema
    opened = open_new_rows(stored, given, source, options, scratch)
    check_markers(old, opened.schema.missing)
    orders = joint_orders(stored, opened)
    files = opened.source.rows_by_file()
    if opened.store:
        files = {opened.store.path: opened.n_rows}
    new = spooled(replace(opened, schema=opened.schema.only(stored.columns)), scratch, progress)

    types = joint_types(old, new, opened.schema.from_text)
    columns = {}
    for name, column in stored.columns.items():
        dictionary = column.dictionary or (is_empty(column) and new.schema.columns[name].dictionary)
        columns[name] = Column(name, types[name], dictionary, ordered=column.ordered or name in orders)
    schema = replace(
        stored,
        columns=columns,
        missing=opened.schema.missing,
        conventions=opened.schema.conventions | stored.conventions,
        date_orders=stored.date_orders | opened.schema.date_orders,
    )
    orders = {name: conform(levels, types[name]) for name, levels in orders.items()}
    return Additions(table=in_order(replace(new, schema=schema), orders), orders=orders, files=files)
