"""Giving a column's levels the order that the user names, which makes it an ordered categorical."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from ..errors import Message, Option
from ..table.casting import conform
from ..table.chunk import Chunk
from ..table.column import Column, Reason, Usage
from ..table.table import Table
from ..table.values import Kind, as_levels, decoded, try_cast

# Values outside an order that a message lists. With more, it is the order that is wrong.
MOST_STRAYS = 10


def ranked(column: Column, levels: pa.Array, values: pa.Array) -> pa.Array:
    """Give `values` as an ordered categorical of `levels`. `column` has them too, to look values up in."""
    indices, lookup = Chunk({column.name: values}, len(values)).codes(column, folding=True)
    ranks = lookup[indices].astype(np.int32)
    missing_code = len(levels)  # the code of an unknown value comes after it
    strays = decoded(values).filter(ranks > missing_code).unique()[:MOST_STRAYS].to_pylist()
    if strays:
        problem = f"Column {column.name!r} holds {', '.join(map(repr, strays))}, which its order lacks."
        raise ValueError(Message(problem, " Add to the order, or pass ", Option("missing", strays), "."))
    return pa.DictionaryArray.from_arrays(pa.array(ranks, mask=ranks == missing_code), levels, ordered=True)


def typed_levels(column: Column, given: Sequence[str]) -> pa.Array:
    """Give the user's levels in the column's own type, or refuse them."""
    dtype = pa.string() if column.kind is Kind.EMPTY else column.type
    levels = try_cast(pa.array(given, pa.string()), dtype)
    if levels is None or column.kind in (Kind.DATE, Kind.DURATION):
        raise ValueError(f"Column {column.name!r} holds {column.type}, so {list(given)} is no order for it.")
    if len(levels) < 2 or len(levels.unique()) < len(levels):
        raise ValueError(f"The order of {column.name!r} needs two levels or more, each once, not {given}.")
    return levels


def with_orders(table: Table, orders: Mapping[str, Sequence[str]]) -> Table:
    """Give a table in which these columns are ordered categoricals, with their levels from the lowest."""
    if not orders:
        return table
    columns = []
    converters = {}
    for name, given in orders.items():
        unordered = table.schema.columns[name]
        levels = typed_levels(unordered, given)
        # What was known of the column no longer holds, except that it was left out.
        column = Column(name=name, type=levels.type, dictionary=True, ordered=True, usage=Usage.NUMERIC)
        converters[name] = partial(ranked, replace(column, levels=tuple(levels.to_pylist())), levels)
        if unordered.reason is Reason.LEFT_OUT:
            column = replace(column, reason=Reason.LEFT_OUT)
        columns.append(column)
    return table.converted(converters, table.schema.updated(columns))


def conformed_and_ranked(column: Column, levels: pa.Array, values: pa.Array) -> pa.Array:
    return ranked(column, levels, conform(values, levels.type))


def in_order(table: Table, orders: Mapping[str, pa.Array]) -> Table:
    """Give every part of a table the same levels for these columns, which its schema has as ordered."""
    if not orders:
        return table
    converters = {}
    for name, levels in orders.items():
        _, as_counted = as_levels(levels, name)  # dates, for one, are counted as seconds
        column = Column(name=name, type=levels.type, levels=tuple(as_counted.to_pylist()))
        converters[name] = partial(conformed_and_ranked, column, levels)
    return table.converted(converters, table.schema)
