"""Values that the user says stand for missing, such as 999."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..table.table import Table
from ..table.values import Kind, kind_of, try_cast


def typed_markers(markers: Sequence[str], dtype: pa.DataType) -> pa.Array:
    """Give the markers that a column of this type could hold."""
    cast = (try_cast(pa.array([marker]), dtype) for marker in markers)
    return pa.concat_arrays([pa.nulls(0, dtype), *filter(None, cast)])


def are_marked(markers: Sequence[str], values: pa.Array) -> pa.Array:
    if kind_of(values.type) is Kind.TEXT:
        values = pc.utf8_trim_whitespace(values)
    return pc.is_in(values, typed_markers(markers, values.type))


def unmarked(markers: Sequence[str], column: pa.Array) -> pa.Array:
    """Make the marked values null. A categorical loses them as levels too, so that they hold no rank."""
    if not markers or kind_of(column.type) in (Kind.EMPTY, Kind.OTHER):
        return column
    if not pa.types.is_dictionary(column.type):
        return pc.if_else(are_marked(markers, column), None, column)
    marked = are_marked(markers, column.dictionary).to_numpy(zero_copy_only=False)
    indices = pa.array(np.cumsum(~marked, dtype=np.int32) - 1, mask=marked).take(column.indices)
    return pa.DictionaryArray.from_arrays(
        indices, column.dictionary.filter(~marked), ordered=column.type.ordered
    )


def with_markers(table: Table, markers: Mapping[str, Sequence[Any]]) -> Table:
    """Give a table whose marked values are missing, and whose schema says so."""
    known, converters = dict(table.schema.missing), {}
    for name in (name for name in markers if name in table.schema.columns):
        if new := [marker for marker in markers[name] if marker not in known.get(name, ())]:
            known[name], converters[name] = [*known.get(name, ()), *new], partial(unmarked, new)
    return table.converted(converters, replace(table.schema, missing=known)) if converters else table
