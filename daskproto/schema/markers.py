"""Values that the user says stand for missing, such as 999. They are given as text, whatever the column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..table.table import Table
from ..table.values import Kind, kind_of, try_cast


def typed_markers(markers: Sequence[str], dtype: pa.DataType) -> pa.Array:
    """Give the markers that a column of this type could hold: of "999" and "n/a", integers hold only 999."""
    arrays = [pa.nulls(0, dtype)]  # so that there is a type even if no marker fits
    for marker in markers:
        typed = try_cast(pa.array([marker]), dtype)
        if typed is not None:
            arrays.append(typed)
    return pa.concat_arrays(arrays)


def are_marked(markers: Sequence[str], values: pa.Array) -> pa.Array:
    """Tell for each value whether it is a marker. Spaces around text do not count."""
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
    kept_levels = column.dictionary.filter(~marked)
    new_indices = pa.array(np.cumsum(~marked, dtype=np.int32) - 1, mask=marked)  # by the old index
    return pa.DictionaryArray.from_arrays(
        new_indices.take(column.indices), kept_levels, ordered=column.type.ordered
    )


def with_markers(table: Table, markers: Mapping[str, Sequence[str]]) -> Table:
    """Give a table whose marked values are missing, and whose schema says so."""
    applied = dict(table.schema.missing)
    converters = {}
    for name, given in markers.items():
        if name not in table.schema.columns:
            continue
        old = applied.get(name, [])
        new = [marker for marker in given if marker not in old]
        if new:
            applied[name] = [*old, *new]
            converters[name] = partial(unmarked, new)
    if not converters:
        return table
    return table.converted(converters, replace(table.schema, missing=applied))
