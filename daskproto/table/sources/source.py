"""What every reader gives: a schema, and pieces that hold the rows in order."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from ..chunk import Columns
from ..schema import MOST_COLUMNS, Column
from ..values import kind_of, value_type

UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class Piece(Protocol):
    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of rows `start` to `stop`, in batches of any size."""


@dataclass
class Source:
    types: dict[str, pa.DataType]
    pieces: Sequence[Any]  # each a Piece, or a Delayed that gives one
    lengths: Sequence[int]
    in_memory: bool = False
    seekable: bool = True  # a piece can start reading at any row
    plain: bool = False  # an array, whose columns have positions and no roles
    labels: dict[str, Any] = field(default_factory=dict)  # the user's name for a column, if it is not text
    stamp: Callable[[], str] = str  # changes whenever the rows may have
    location: str | None = None  # a local path that workers have to see
    text: bool = False
    files: dict[str, int] = field(default_factory=dict)  # the rows of each file, in order
    formats: dict[str, Any] = field(default_factory=dict)  # how a text file spelt numbers and dates
    frame: Any = None  # a Dask DataFrame, whose order may change from pass to pass
    store: Any = None

    def __post_init__(self) -> None:
        if len(self.types) > MOST_COLUMNS:
            raise ValueError(f"The table has {len(self.types):,} columns, and the limit is {MOST_COLUMNS:,}.")

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    def blank(self, name: str) -> Column:
        dtype = self.types[name]
        dictionary = pa.types.is_dictionary(dtype)
        return Column(name, value_type(dtype), dictionary, dictionary and dtype.ordered)


def unique_names(labels: Sequence[Any]) -> list[str]:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ValueError(f"More than one column is named {name!r}. Give each a name of its own.")
    return names


def pandas_types(schema: pa.Schema, named: Collection[Any]) -> dict[str, pa.DataType]:
    """Give the columns as pandas had them: with its categoricals, and no index unless it is named."""
    types = dict(zip(unique_names(schema.names), schema.types, strict=True))
    saved = schema.pandas_metadata or {}
    for column in saved.get("columns", ()):
        name = column.get("field_name")
        if (
            column["pandas_type"] == "categorical"
            and name in types
            and not pa.types.is_dictionary(types[name])
        ):
            types[name] = pa.dictionary(pa.int32(), types[name], column["metadata"]["ordered"])
    index = [
        name for name in types if name in saved.get("index_columns", ()) or UNNAMED_INDEX.fullmatch(name)
    ]
    return {name: dtype for name, dtype in types.items() if name not in index or name in named}


def common_types(parts: Sequence[tuple[str, dict[str, pa.DataType]]]) -> dict[str, pa.DataType]:
    """Give types that hold the columns of all the named parts."""
    first, types = parts[0][0], dict(parts[0][1])
    for where, more in parts[1:]:
        if odd := more.keys() ^ types.keys():
            raise ValueError(f"Column {min(odd)!r} is in only one of {first} and {where}.")
        for name, dtype in more.items():
            if dtype != types[name]:
                types[name] = common_type(types[name], dtype, f"Column {name!r}", where)
    return types


def common_type(first: pa.DataType, second: pa.DataType, what: str, where: str) -> pa.DataType:
    schemas = [pa.schema({"": value_type(dtype)}) for dtype in (first, second)]
    try:
        values = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        raise ValueError(
            f"{what} holds {value_type(second)} in {where}, but {value_type(first)} before."
        ) from None
    units = {getattr(value_type(dtype), "unit", None) for dtype in (first, second)} - {None}
    if "ns" in units and len(units) > 1:
        values = in_microseconds(values)  # nanoseconds reach only from 1677 to 2262
    coded = [dtype for dtype in (first, second) if pa.types.is_dictionary(dtype)]
    return pa.dictionary(pa.int32(), values, any(dtype.ordered for dtype in coded)) if coded else values


def in_microseconds(dtype: pa.DataType) -> pa.DataType:
    if pa.types.is_timestamp(dtype):
        return pa.timestamp("us", dtype.tz)
    return pa.duration("us") if pa.types.is_duration(dtype) else dtype


def conform(array: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Give `array` the values' type, keeping a dictionary as one."""
    if array.type == pa.string_view():
        return array.cast(pa.large_string())
    if pa.types.is_dictionary(array.type):
        values = array.dictionary
        if len(values) and (conformed := conform(values, dtype)) is not values:
            return pa.DictionaryArray.from_arrays(
                array.indices, conformed, ordered=array.type.ordered, safe=False
            )
        return array if len(values) else pa.nulls(len(array), value_type(dtype))
    if array.type == dtype or value_type(array.type) == value_type(dtype) or kind_of(dtype) == "other":
        return array
    if array.is_null(nan_is_null=True).false_count == 0:  # NaN alone stands for missing values of any type
        return pa.nulls(len(array), value_type(dtype))
    rounding = pc.CastOptions(value_type(dtype), allow_float_truncate=True, allow_time_truncate=True)
    try:
        return array.cast(options=rounding)
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"No one type holds a column's values from all parts of the table: {error}"
        ) from None


def concatenate(arrays: Sequence[pa.Array]) -> pa.Array:
    if len(arrays) == 1:
        return arrays[0]
    coded = [pa.types.is_dictionary(array.type) for array in arrays]
    values = pa.large_string() if kind_of(arrays[0].type) == "text" else value_type(arrays[0].type)
    if not any(coded):
        return pa.concat_arrays([array.cast(values) for array in arrays])
    common = pa.dictionary(pa.int32(), values)
    return pa.concat_arrays(
        [(a if c else a.dictionary_encode()).cast(common) for a, c in zip(arrays, coded, strict=True)]
    )


@dataclass
class ArrowPiece:
    columns: dict[str, pa.Array | pa.ChunkedArray]

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        sliced = {name: self.columns[name].slice(start, stop - start) for name in names}
        if all(isinstance(array, pa.Array) for array in sliced.values()):
            yield sliced
        else:
            for batch in pa.table(sliced).to_batches():
                yield dict(zip(names, batch.columns, strict=True))

    @property
    def types(self) -> dict[str, pa.DataType]:
        return {name: array.type for name, array in self.columns.items()}
