"""Arrow columns as numbers or as levels, and back into the user's types."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..kernels.arrays import Array

TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def value_type(dtype: pa.DataType) -> pa.DataType:
    """Give the type of the values, however they are encoded."""
    dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    return pa.string() if pa.types.is_large_string(dtype) or pa.types.is_string_view(dtype) else dtype


def kind_of(dtype: pa.DataType) -> str:
    dtype, types = value_type(dtype), pa.types
    if types.is_integer(dtype) or types.is_floating(dtype) or types.is_decimal(dtype):
        return "number"
    if types.is_timestamp(dtype) or types.is_date(dtype):
        return "date"
    if types.is_duration(dtype) or types.is_time(dtype):
        return "duration"
    return {pa.string(): "text", pa.bool_(): "boolean", pa.null(): "empty"}.get(dtype, "other")


def type_name(dtype: pa.DataType) -> str:
    return "binary" if kind_of(dtype) == "other" else str(dtype)


def parse_type(name: str) -> pa.DataType:
    if zoned := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", name):
        return pa.timestamp(zoned[1], zoned[2])
    if decimal := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)", name):
        return getattr(pa, decimal[1])(int(decimal[2]), int(decimal[3]))
    return pa.type_for_alias(name)


def ticks_of(array: pa.Array) -> pa.Array:
    """View dates and durations as the integers that they are kept as."""
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def as_numbers(array: pa.Array, name: str) -> Array:
    """Give float64 with NaN for missing. Dates and durations are in seconds."""
    if pa.types.is_dictionary(array.type):
        return np.append(as_numbers(array.dictionary, name), np.nan)[indices_of(array)]
    kind = kind_of(array.type)
    if kind in ("date", "duration"):
        unit = 1 / 86_400 if array.type == pa.date32() else TICKS[getattr(array.type, "unit", "ms")]
        return as_numbers(ticks_of(array), name) / unit
    try:
        array = pc.utf8_trim_whitespace(array) if kind == "text" else array
        numbers = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
        return numbers.to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ValueError(
            f"Column {name!r} is numeric, but holds something else ({error}). "
            f"Correct it, or pass categorical=[{name!r}]."
        ) from None


def indices_of(array: pa.DictionaryArray) -> Array:
    indices = array.indices.cast(pa.int32()).fill_null(-1) if array.null_count else array.indices
    return indices.to_numpy()


def as_levels(array: pa.Array, name: str) -> tuple[Array, pa.Array]:
    """Give each row's index into some values, or -1. A value may be null, repeated or unused."""
    if array.type == pa.null():
        return np.full(len(array), -1, np.int8), pa.nulls(0)
    if not pa.types.is_dictionary(array.type):
        array = (array.cast(pa.float32()) if array.type == pa.float16() else array).dictionary_encode()
    values = array.dictionary
    if not pa.types.is_integer(values.type) and kind_of(values.type) in ("number", "date", "duration"):
        values = pa.array(as_numbers(values, name), from_pandas=True)
    return indices_of(array), values


def fold(level: Any) -> Any:
    """Give what all spellings of a level share. Short codes keep their case: `M` is not `m`."""
    if not isinstance(level, str):
        return level
    text = unicodedata.normalize("NFKC", level).strip()
    return text.casefold() if len(text) > 2 else text


def is_blank(value: Any) -> bool:
    """A text file cannot tell blank text from a missing value, so nothing else does either."""
    return isinstance(value, str) and not value.strip()


def rounding_for(*types: pa.DataType) -> Callable[[Any], Any]:
    """Give what a level has in common under all these types: 0.1 in float32 is 0.1 in a text file."""
    for narrow, convert in ((pa.float16(), np.float16), (pa.float32(), np.float32)):
        if narrow in map(value_type, types):
            return convert
    return lambda level: float(f"{level:.15g}") if isinstance(level, float) and level % 1 else level


def shown(values: Any, dtype: pa.DataType, spread: bool = False) -> Any:
    """Turn seconds back into dates or durations; a `spread` of dates is a duration."""
    kind = kind_of(dtype)
    if kind not in ("date", "duration"):
        return values
    seconds = np.asarray(values, float)
    ticks = np.where(np.isnan(seconds), np.iinfo(np.int64).min, np.round(seconds * 1e6)).astype(np.int64)
    if spread or kind == "duration":
        return pd.TimedeltaIndex(ticks.view("m8[us]"))
    dates, zone = pd.DatetimeIndex(ticks.view("M8[us]")), getattr(dtype, "tz", None)
    return dates.tz_localize("UTC").tz_convert(zone) if zone else dates


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
