"""Giving a column's levels the order that the user names, which makes it an ordered categorical."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from ..table.casting import conform
from ..table.chunk import Chunk
from ..table.column import Column, Reason, Usage
from ..table.table import Table
from ..table.values import Kind, as_levels, decoded, try_cast


def ranked(column: Column, levels: pa.Array, values: pa.Array) -> pa.Array:
    indices, lookup = Chunk({column.name: values}, len(values)).codes(column, folding=True)
    ranks, missing = lookup[indices].astype(np.int32), len(levels)
    if strays := decoded(values).filter(ranks > missing).unique()[:10].to_pylist():
        raise ValueError(
            f"Column {column.name!r} holds {', '.join(map(repr, strays))}, which its order lacks. "
            f"Add to the order, or pass missing={strays}."
        )
    return pa.DictionaryArray.from_arrays(pa.array(ranks, mask=ranks == missing), levels, ordered=True)


def typed_levels(column: Column, given: Sequence[str]) -> pa.Array:
    dtype = pa.string() if column.kind is Kind.EMPTY else column.type
    levels = try_cast(pa.array(given, pa.string()), dtype)
    if levels is None or column.kind in (Kind.DATE, Kind.DURATION):
        raise ValueError(f"Column {column.name!r} holds {column.type}, so {list(given)} is no order for it.")
    if len(levels.unique()) < max(len(levels), 2):
        raise ValueError(f"The order of {column.name!r} needs two levels or more, each once, not {given}.")
    return levels


def with_orders(table: Table, orders: Mapping[str, Sequence[str]]) -> Table:
    columns, converters = [], {}
    for name, given in orders.items():
        column = table.schema.columns[name]
        levels, left_out = typed_levels(column, given), column.reason is Reason.LEFT_OUT
        ordered = Column(name, levels.type, dictionary=True, ordered=True, usage=Usage.NUMERIC)
        columns.append(replace(ordered, reason=Reason.LEFT_OUT) if left_out else ordered)
        converters[name] = partial(ranked, replace(ordered, levels=tuple(levels.to_pylist())), levels)
    return table.converted(converters, table.schema.updated(columns)) if converters else table


def conformed_and_ranked(column: Column, levels: pa.Array, values: pa.Array) -> pa.Array:
    return ranked(column, levels, conform(values, levels.type))


def in_order(table: Table, orders: Mapping[str, pa.Array]) -> Table:
    """Give every part of a table the same levels for these columns, which its schema has as ordered."""
    converters = {}
    for name, levels in orders.items():
        as_counted = as_levels(levels, name)[1]  # dates, for one, are counted as seconds
        column = Column(name, levels.type, levels=tuple(as_counted.to_pylist()))
        converters[name] = partial(conformed_and_ranked, column, levels)
    return table.converted(converters, table.schema) if converters else table
