"""Arrow columns as numbers or as levels, and back into the user's types."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, allocate

MOST_NAMED = 6  # in a message
TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Text that pandas reads as missing. A text file keeps it in a column of words, since NA is Namibia.
PANDAS_MARKERS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan"}


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    DURATION = "duration"
    BOOLEAN = "boolean"
    TEXT = "text"
    EMPTY = "empty"
    OTHER = "other"


KINDS = {
    dtype.id: kind
    for kind, types in {
        Kind.DATE: (pa.date32(), pa.date64(), pa.timestamp("s")),
        Kind.DURATION: (pa.duration("s"), pa.time32("s"), pa.time64("us")),
        Kind.TEXT: (pa.string(), pa.large_string(), pa.string_view()),
        Kind.BOOLEAN: (pa.bool_(),),
        Kind.EMPTY: (pa.null(),),
    }.items()
    for dtype in types
}


def kind_of(dtype: pa.DataType) -> Kind:
    if isinstance(dtype, pa.DictionaryType):
        return kind_of(dtype.value_type)
    if kind := KINDS.get(dtype.id):
        return kind
    number = pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype)
    return Kind.NUMBER if number else Kind.OTHER


def value_type(dtype: pa.DataType) -> pa.DataType:
    """Give the type of the values, however they are encoded."""
    dtype = dtype.value_type if isinstance(dtype, pa.DictionaryType) else dtype
    return pa.string() if KINDS.get(dtype.id) is Kind.TEXT else dtype


def parse_type(name: str) -> pa.DataType:
    if zoned := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", name):
        return pa.timestamp(zoned[1], zoned[2])
    if decimal := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)", name):
        return getattr(pa, decimal[1])(int(decimal[2]), int(decimal[3]))
    return pa.type_for_alias(name)


def try_cast(column: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    try:
        return column.cast(dtype)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def concatenate(arrays: Sequence[pa.Array]) -> pa.Array:
    """Join arrays of one type of values, of which any may be dictionaries."""
    if len(arrays) == 1:
        return arrays[0]
    dtype = pa.large_string() if kind_of(arrays[0].type) is Kind.TEXT else value_type(arrays[0].type)
    if any(pa.types.is_dictionary(array.type) for array in arrays):
        arrays, dtype = [array.dictionary_encode() for array in arrays], pa.dictionary(pa.int32(), dtype)
    return pa.concat_arrays([array if array.type == dtype else array.cast(dtype) for array in arrays])


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def ticks_of(array: pa.Array) -> pa.Array:
    """View dates and durations as the integers that they are kept as."""
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def as_numbers(array: pa.Array, name: str) -> Array:
    """Give float64 with NaN for missing. Dates and durations are in seconds."""
    if array.type == pa.float64():
        return array.to_numpy(zero_copy_only=False)
    if pa.types.is_dictionary(array.type):
        return np.append(as_numbers(array.dictionary, name), np.nan)[indices_of(array)]
    kind = kind_of(array.type)
    if kind in (Kind.DATE, Kind.DURATION):
        unit = 1 / 86_400 if array.type == pa.date32() else TICKS_A_SECOND[getattr(array.type, "unit", "ms")]
        return as_numbers(ticks_of(array), name) / unit
    try:
        array = pc.utf8_trim_whitespace(array) if kind is Kind.TEXT else array
        return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ValueError(
            f"Column {name!r} is numeric, but holds something else ({error}). "
            f"Correct it, or pass categorical=[{name!r}]."
        ) from None


def indices_of(array: pa.DictionaryArray) -> Array:
    indices = array.indices
    if indices.type == pa.int32() and not indices.null_count:
        return indices.to_numpy()
    (validity, data), rows = indices.buffers(), slice(indices.offset, indices.offset + len(indices))
    wide = allocate((len(indices),), np.int32)
    wide[:] = np.frombuffer(data or b"", indices.type.to_pandas_dtype(), rows.stop)[rows]
    if indices.null_count:  # Arrow's own `fill_null` takes ten times as long
        known = np.unpackbits(np.frombuffer(validity, np.uint8), count=rows.stop, bitorder="little")[rows]
        wide |= known.view(np.int8) - 1
    return wide


def as_indices(codes: Array, known: Array) -> pa.Array:
    """Give codes as they are, but null where they are not `known`. `pa.array` would take a bit at a time."""
    buffers = [np.packbits(known, bitorder="little"), np.ascontiguousarray(codes)]
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(codes.dtype), len(codes), list(map(pa.py_buffer, buffers))
    )


def as_levels(array: pa.Array, name: str) -> tuple[Array, pa.Array]:
    """Give each row's int32 index into some values, or -1. A value may be null, repeated or unused."""
    if array.type == pa.null():
        return np.full(len(array), -1, np.int32), pa.nulls(0)
    if not pa.types.is_dictionary(array.type):
        array = (array.cast(pa.float32()) if array.type == pa.float16() else array).dictionary_encode()
    values = array.dictionary
    if kind_of(values.type) not in (Kind.TEXT, Kind.BOOLEAN) and not pa.types.is_integer(values.type):
        values = pa.array(as_numbers(values, name), from_pandas=True)
    return indices_of(array), values


def fold(level: Any) -> Any:
    """Give what all spellings of a level share. Short codes keep their case: `M` is not `m`."""
    if not isinstance(level, str):
        return level
    text = unicodedata.normalize("NFKC", level).strip()
    return text.casefold() if len(text) > 2 else text


def rounding_for(*types: pa.DataType) -> Callable[[Any], Any]:
    """Give what a level has in common under all these types: 0.1 in float32 is 0.1 in a text file."""
    for narrow, convert in ((pa.float16(), np.float16), (pa.float32(), np.float32)):
        if narrow in map(value_type, types):
            return convert
    return lambda level: float(f"{level:.15g}") if isinstance(level, float) and level % 1 else level


def shown(values: Any, dtype: pa.DataType, spread: bool = False) -> Any:
    """Turn seconds back into dates or durations; a `spread` of dates is a duration."""
    kind = kind_of(dtype)
    if kind not in (Kind.DATE, Kind.DURATION):
        return values
    seconds = np.asarray(values, float)
    ticks = np.where(np.isnan(seconds), np.iinfo(np.int64).min, np.round(seconds * 1e6)).astype(np.int64)
    if spread or kind is Kind.DURATION:
        return pd.TimedeltaIndex(ticks.view("m8[us]"))
    dates, zone = pd.DatetimeIndex(ticks.view("M8[us]")), getattr(dtype, "tz", None)
    return dates.tz_localize("UTC").tz_convert(zone) if zone else dates


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def first_few(items: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(items) - MOST_NAMED:,} more" if len(items) > MOST_NAMED else ""
    return between.join(items[:MOST_NAMED]) + more
