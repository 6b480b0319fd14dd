"""Arrow columns as numbers or as levels, and back into the user's types.

Arrow keeps a date or a duration as an integer. Its unit, such as a day or a microsecond, is called a *tick*.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, Floats, Integers, Mask, allocate
from ..errors import Message, Option

# Items of a list that a message names. More would bury its advice.
MOST_NAMED = 6
# Characters of a value that a message quotes, which is enough to find it by.
MOST_QUOTED = 60
# By Arrow's names for the units of time.
TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
SECONDS_A_DAY = 24 * 60 * 60
NOT_A_TIME = np.iinfo(np.int64).min  # the ticks of NumPy's NaT
# Text that pandas reads as missing. A text file keeps it in a column of words, since NA is Namibia.
PANDAS_MARKERS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan"}
# Levels of up to this many characters are codes whose case may matter: `M` and `m`, or `Co` and `CO`.
LONGEST_CASED_LEVEL = 2


class Kind(StrEnum):
    """What the values of a type are, whatever their width or encoding."""

    NUMBER = "number"
    DATE = "date"  # with or without a time
    DURATION = "duration"  # or a time of day
    BOOLEAN = "boolean"
    TEXT = "text"
    EMPTY = "empty"
    OTHER = "other"


# By the type's ID, which is the same for all its units and zones. Numbers have too many types to list.
KINDS = {
    pa.date32().id: Kind.DATE,
    pa.date64().id: Kind.DATE,
    pa.timestamp("s").id: Kind.DATE,
    pa.duration("s").id: Kind.DURATION,
    pa.time32("s").id: Kind.DURATION,
    pa.time64("us").id: Kind.DURATION,
    pa.string().id: Kind.TEXT,
    pa.large_string().id: Kind.TEXT,
    pa.string_view().id: Kind.TEXT,
    pa.bool_().id: Kind.BOOLEAN,
    pa.null().id: Kind.EMPTY,
}


# Types


def kind_of(dtype: pa.DataType) -> Kind:
    if isinstance(dtype, pa.DictionaryType):
        return kind_of(dtype.value_type)
    if kind := KINDS.get(dtype.id):
        return kind
    if pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype):
        return Kind.NUMBER
    return Kind.OTHER


def value_type(dtype: pa.DataType) -> pa.DataType:
    """Give the type of the values, however they are encoded. All text is `string`."""
    if isinstance(dtype, pa.DictionaryType):
        dtype = dtype.value_type
    return pa.string() if KINDS.get(dtype.id) is Kind.TEXT else dtype


def parse_type(name: str) -> pa.DataType:
    """Give the type that `str` spells so. Arrow itself reads neither a zone nor a decimal's digits."""
    if zoned := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", name):  # timestamp[us, tz=Europe/Paris]
        unit, zone = zoned.groups()
        return pa.timestamp(unit, zone)
    if decimal := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)", name):  # decimal128(9, 3)
        factory, precision, scale = decimal.groups()
        return getattr(pa, factory)(int(precision), int(scale))
    return pa.type_for_alias(name)


# Arrow arrays


def try_cast(column: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    """Cast a column, or give None if Arrow cannot."""
    try:
        return column.cast(dtype)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def concatenate(arrays: Sequence[pa.Array]) -> pa.Array:
    """Join arrays of one type of values, of which any may be dictionaries."""
    if len(arrays) == 1:
        return arrays[0]
    dtype = value_type(arrays[0].type)
    if dtype == pa.string():
        dtype = pa.large_string()  # together, they may pass the 2 GB that `string` holds
    if any(pa.types.is_dictionary(array.type) for array in arrays):
        arrays = [array.dictionary_encode() for array in arrays]
        dtype = pa.dictionary(pa.int32(), dtype)
    return pa.concat_arrays([array if array.type == dtype else array.cast(dtype) for array in arrays])


def decoded(array: pa.Array) -> pa.Array:
    """Give an array's values without a dictionary."""
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def raw_values(array: pa.Array) -> Array:
    """Give integers or floats where they lie. A null may have any value."""
    _, data = array.buffers()
    # A slice shares its whole array's buffers.
    return np.frombuffer(data or b"", array.type.to_pandas_dtype(), array.offset + len(array))[array.offset :]


def valid_rows(array: pa.Array) -> Mask:
    """Tell which rows are not null, of an array that has nulls."""
    validity = np.frombuffer(array.buffers()[0], np.uint8)
    first_byte, first_bit = divmod(array.offset, 8)
    unpacked = np.unpackbits(validity[first_byte:], count=first_bit + len(array), bitorder="little")
    return unpacked[first_bit:].view(bool)


# As numbers


def ticks_of(array: pa.Array) -> pa.Array:
    """View dates and durations as the integers that they are kept as."""
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def ticks_a_second(dtype: pa.DataType) -> float:
    if dtype == pa.date32():
        return 1 / SECONDS_A_DAY
    if dtype == pa.date64():
        return TICKS_A_SECOND["ms"]
    return TICKS_A_SECOND[dtype.unit]


def as_numbers(array: pa.Array, name: str) -> Floats:
    """Give float64 with NaN for missing. Dates and durations are in seconds. `name` is for an error."""
    if array.type == pa.float64() and not array.null_count:
        return raw_values(array)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        # Arrow's own conversion would test each row's validity, and take three times as long.
        numbers = allocate((len(array),), float)
        np.copyto(numbers, raw_values(array))
        if array.null_count:
            numbers[np.flatnonzero(~valid_rows(array))] = np.nan
        return numbers
    if pa.types.is_dictionary(array.type):
        numbers = np.append(as_numbers(array.dictionary, name), np.nan)  # index -1 finds the NaN
        return numbers[indices_of(array)]
    kind = kind_of(array.type)
    if kind in (Kind.DATE, Kind.DURATION):
        ticks = as_numbers(ticks_of(array), name)  # a new array, since they are integers
        return np.divide(ticks, ticks_a_second(array.type), out=ticks)
    try:
        if kind is Kind.TEXT:
            array = pc.utf8_trim_whitespace(array)
        return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        problem = f"Column {name!r} is numeric, but holds something else ({error})."
        remedy = Option("categorical", [name])
        raise ValueError(Message(problem, " Correct it, or pass ", remedy, ".")) from None


# As levels


def indices_of(array: pa.DictionaryArray) -> Integers:
    """Give a dictionary's indices with -1 for null, as signed integers of at most 32 bits.

    They keep their width where they can. Arrow's `fill_null` would take ten times as long.
    """
    indices = array.indices
    given = raw_values(indices)
    signed = np.dtype(f"i{min(given.itemsize, 4)}")
    if len(array.dictionary) > np.iinfo(signed).max:
        signed = np.dtype(np.int32)
    if signed.itemsize == given.itemsize and not indices.null_count:
        return given.view(signed)

    result = allocate(given.shape, signed)
    np.copyto(result, given, casting="unsafe")
    if indices.null_count:
        # A valid row is ORed with 0, which changes nothing, and a null with -1, which has every bit set.
        result |= valid_rows(indices).view(np.int8) - 1
    return result


def as_nullable(values: Array, known: Mask) -> pa.Array:
    """Give numbers as they are, but null where not `known`. `pa.array` would take a bit at a time."""
    validity = pa.py_buffer(np.packbits(known, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def as_levels(array: pa.Array, name: str) -> tuple[Integers, pa.Array]:
    """Give each row's index into some values, or -1. A value may be null, repeated or unused.

    Text, booleans and integers stay as they are. All other values become floats, as by `as_numbers`.
    """
    if array.type == pa.null():
        return np.full(len(array), -1, np.int32), pa.nulls(0)
    if array.type == pa.float16():  # of which Arrow makes no dictionary
        array = array.cast(pa.float32())
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    values = array.dictionary
    if kind_of(values.type) not in (Kind.TEXT, Kind.BOOLEAN) and not pa.types.is_integer(values.type):
        values = pa.array(as_numbers(values, name), from_pandas=True)  # which makes NaN null
    return indices_of(array), values


def fold(level: Any) -> Any:
    """Give what all spellings of a level share: `Paris `, `PARIS` and `Ｐａｒｉｓ` are all `paris`."""
    if not isinstance(level, str):
        return level
    text = unicodedata.normalize("NFKC", level).strip()
    return text.casefold() if len(text) > LONGEST_CASED_LEVEL else text


def without_float_noise(level: Any) -> Any:
    """Round a fraction to the 15 digits that survive a trip through text, so that 0.1 + 0.2 is 0.3."""
    if isinstance(level, float) and not level.is_integer():
        return float(f"{level:.15g}")
    return level


def rounding_for(*types: pa.DataType) -> Callable[[Any], Any]:
    """Give a rounding under which a level is the same in all these types, such as float32 and text."""
    value_types = [value_type(dtype) for dtype in types]
    if pa.float16() in value_types:
        return np.float16
    if pa.float32() in value_types:
        return np.float32
    return without_float_noise


# For the user


def shown(values: Any, dtype: pa.DataType, spread: bool = False) -> Any:
    """Turn seconds back into dates or durations; a `spread` of dates is a duration. Other values stay."""
    kind = kind_of(dtype)
    if kind not in (Kind.DATE, Kind.DURATION):
        return values
    seconds = np.asarray(values, float)
    ticks = np.where(np.isnan(seconds), NOT_A_TIME, np.round(seconds * TICKS_A_SECOND["us"])).astype(np.int64)
    if spread or kind is Kind.DURATION:
        return pd.TimedeltaIndex(ticks.view("timedelta64[us]"))
    dates = pd.DatetimeIndex(ticks.view("datetime64[us]"))
    zone = getattr(dtype, "tz", None)
    return dates.tz_localize("UTC").tz_convert(zone) if zone else dates


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, as `repr` does between its quotes."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def excerpt(text: str) -> str:
    """Quote the start of a value or a row in a message."""
    return repr(text[:MOST_QUOTED])


def first_few(items: Sequence[str], between: str = ", ") -> str:
    """List the first items in a message, and count the rest."""
    named = between.join(items[:MOST_NAMED])
    if len(items) <= MOST_NAMED:
        return named
    return f"{named} and {len(items) - MOST_NAMED:,} more"
