"""Reading the rows that are to be appended to a store: once, by the store's own types and markers."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...schema.choices import Choices, spelt
from ...schema.markers import with_markers
from ...schema.orders import with_orders
from ...table.chunk import Chunk
from ...table.column import Column
from ...table.passes import discard, run_pass
from ...table.scheduling import require_visible
from ...table.schema import Schema
from ...table.source import Source
from ...table.table import Table
from ...table.values import Kind
from ..feather import Batch
from ..files import filesystem
from ..opening import open_table
from ..text.parts import write_part
from ..types import check_same_names, common_type


def joint_type(old: Column, new: Column) -> pa.DataType:
    """Give the type that holds both. A column of only NaN comes as floats, and one of codes as integers."""
    padded = any(
        len(level) > 1 and level.startswith("0") for level in old.levels or () if isinstance(level, str)
    )
    if old.kind is Kind.TEXT and new.kind is Kind.NUMBER and not padded:
        return old.type
    zoned = {bool(getattr(column.type, "tz", None)) for column in (old, new)}
    if old.kind is new.kind is Kind.DATE and len(zoned) == 1:
        times = [column.type for column in (old, new) if pa.types.is_timestamp(column.type)]
        return common_type(*(pa.timestamp(each.unit, times[0].tz) for each in times)) if times else old.type
    try:
        return common_type(old.type, new.type)
    except pa.ArrowException:
        raise ValueError(
            f"Column {old.name!r} holds {old.type} in the store, but {new.type} in the new rows."
        ) from None


def spool_chunk(folder: Path, chunk: Chunk) -> None:
    require_visible(folder)
    write_part(folder / f"{chunk.number}.arrow", dict(chunk.columns))


def open_additions(
    stored: Schema, source: Any, read_options: dict[str, Any], scratch: Path, progress: bool
) -> Table:
    """Give the new rows out of `scratch`. Their schema has the types of all rows, and no statistics."""
    table = open_table(source, Choices(key=stored.key, fitted=stored), read_options, scratch)
    given = {name: column for name, column in table.schema.columns.items() if column.kind is not Kind.OTHER}
    check_same_names({"the store": stored.columns, "the new rows": given})
    if not table.n_rows:
        raise ValueError("The table has no rows to append.")
    orders = {
        name: spelt(column.levels)
        for name, column in stored.columns.items()
        if column.ordered and not given[name].ordered
    }
    table = with_orders(with_markers(table, stored.missing), orders)
    columns = {
        name: Column(name, joint_type(old, table.schema.columns[name]), old.dictionary, old.ordered)
        for name, old in stored.columns.items()
    }
    schema = replace(stored, columns=columns, missing=table.schema.missing)
    table = replace(table, schema=schema, progress=progress)
    run_pass(table, "read", list(columns), partial(spool_chunk, scratch), discard)
    table.check_unchanged()
    fs, places = filesystem(scratch)[0], {name: place for place, name in enumerate(columns)}
    pieces = [Batch(fs, f"{scratch}/{number}.arrow", 0, places, {}) for number in range(table.n_chunks)]
    lengths = [
        min(table.chunk_rows, table.n_rows - start) for start in range(0, table.n_rows, table.chunk_rows)
    ]
    return Table(
        schema, Source(pieces, lengths, files=table.source.files), table.chunk_rows, progress=progress
    )
