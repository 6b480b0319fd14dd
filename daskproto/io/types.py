"""The names and types of a table's columns, where its parts or its writer have a say."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..table.values import value_type

Types = dict[str, pa.DataType]
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def unique_names(given: Sequence[Any]) -> list[str]:
    names = [str(name) for name in given]
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ValueError(f"More than one column is named {name!r}. Give each a name of its own.")
    return names


def pandas_types(schema: pa.Schema, named: Collection[Any]) -> Types:
    """Give the columns as pandas had them: with its categoricals, and no index unless it is named."""
    types = dict(zip(unique_names(schema.names), schema.types, strict=True))
    saved = schema.pandas_metadata or {}
    for column in saved.get("columns", ()):
        name = column.get("field_name")
        if column["pandas_type"] == "categorical" and name in types:
            types[name] = pa.dictionary(pa.int32(), value_type(types[name]), column["metadata"]["ordered"])
    index = [
        name for name in types if name in saved.get("index_columns", ()) or UNNAMED_INDEX.fullmatch(name)
    ]
    return {name: dtype for name, dtype in types.items() if name not in index or name in named}


def check_same_names(parts: Mapping[str, Collection[str]]) -> None:
    first = next(iter(parts))
    for where, names in parts.items():
        if odd := sorted(set(names) ^ set(parts[first])):
            raise ValueError(f"{subject(odd)} in only one of {first} and {where}.")


def subject(names: list[str]) -> str:
    return f"Columns {', '.join(map(repr, names))} are" if len(names) > 1 else f"Column {names[0]!r} is"


def common_types(parts: Mapping[str, Types]) -> Types:
    """Give types that hold the columns of all the named parts."""
    check_same_names(parts)
    types = dict(next(iter(parts.values())))
    for where, more in parts.items():
        for name, dtype in more.items():
            try:
                types[name] = common_type(types[name], dtype) if dtype != types[name] else dtype
            except pa.ArrowException:
                before, here = value_type(types[name]), value_type(dtype)
                raise ValueError(f"Column {name!r} holds {here} in {where}, but {before} before.") from None
    return types


def common_type(*types: pa.DataType) -> pa.DataType:
    schemas = [pa.schema({"": value_type(dtype)}) for dtype in types]
    values = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    units = {getattr(value_type(dtype), "unit", None) for dtype in types} - {None}
    if "ns" in units and len(units) > 1 and not pa.types.is_time(values):  # they reach only from 1677 to 2262
        values = pa.timestamp("us", values.tz) if pa.types.is_timestamp(values) else pa.duration("us")
    coded = [dtype for dtype in types if pa.types.is_dictionary(dtype)]
    return pa.dictionary(pa.int32(), values, any(dtype.ordered for dtype in coded)) if coded else values
