"""The names and types of a table's columns, where its parts or its writer have a say."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence

import pyarrow as pa

from ..table.values import value_type

Types = dict[str, pa.DataType]  # by column

# What pandas and Dask call an index without a name, when they write it as a column.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def unique_names(given: Sequence[Hashable]) -> list[str]:
    """Give the names of columns as text, and refuse any that repeats."""
    names = [str(name) for name in given]
    if len(set(names)) < len(names):
        name, _ = Counter(names).most_common(1)[0]
        raise ValueError(f"More than one column is named {name!r}. Give each a name of its own.")
    return names


def pandas_types(schema: pa.Schema, named: Collection[Hashable]) -> Types:
    """Give the columns as pandas had them: with its categoricals, and no index but what is in `named`."""
    types = dict(zip(unique_names(schema.names), schema.types, strict=True))
    saved = schema.pandas_metadata or {}
    for column in saved.get("columns", ()):
        name = column.get("field_name")
        if column["pandas_type"] == "categorical" and name in types:
            types[name] = pa.dictionary(pa.int32(), value_type(types[name]), column["metadata"]["ordered"])
    saved_index = saved.get("index_columns", ())
    index = {name for name in types if name in saved_index or UNNAMED_INDEX.fullmatch(name)}
    return {name: dtype for name, dtype in types.items() if name not in index or name in named}


def check_same_names(parts: Mapping[str, Collection[str]]) -> None:
    """Refuse parts of a table that have different columns. The keys say where each part is."""
    first = next(iter(parts))
    for where, names in parts.items():
        unshared = sorted(set(names) ^ set(parts[first]))
        if unshared:
            listed = ", ".join(map(repr, unshared))
            subject = f"Columns {listed} are" if len(unshared) > 1 else f"Column {listed} is"
            raise ValueError(f"{subject} in only one of {first} and {where}.")


def common_types(parts: Mapping[str, Types]) -> Types:
    """Give types that hold the columns of all the parts. The keys say where each part is."""
    check_same_names(parts)
    common = dict(next(iter(parts.values())))
    for where, types in parts.items():
        for name, dtype in types.items():
            if dtype == common[name]:
                continue
            try:
                common[name] = common_type(common[name], dtype)
            except pa.ArrowException:
                here = value_type(dtype)
                before = value_type(common[name])
                raise ValueError(f"Column {name!r} holds {here} in {where}, but {before} before.") from None
    return common


def time_unit(dtype: pa.DataType) -> str | None:
    return getattr(dtype, "unit", None)


def common_type(*types: pa.DataType) -> pa.DataType:
    """Give a type that holds the values of all these. It is categorical, or ordered, if any of them is."""
    value_types = [value_type(dtype) for dtype in types]
    schemas = [pa.schema({"": dtype}) for dtype in value_types]
    common = pa.unify_schemas(schemas, promote_options="permissive").types[0]

    # Arrow takes the finest unit, but nanoseconds reach only from 1677 to 2262, and the others further.
    units = {time_unit(dtype) for dtype in value_types} - {None}
    if "ns" in units and len(units) > 1:
        if pa.types.is_timestamp(common):
            common = pa.timestamp("us", common.tz)
        elif pa.types.is_duration(common):
            common = pa.duration("us")

    categoricals = [dtype for dtype in types if pa.types.is_dictionary(dtype)]
    if not categoricals:
        return common
    return pa.dictionary(pa.int32(), common, any(dtype.ordered for dtype in categoricals))
