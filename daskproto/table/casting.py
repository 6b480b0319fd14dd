"""Changing the type of values without changing any value."""

import pyarrow as pa
import pyarrow.compute as pc

from .values import Kind, kind_of, try_cast, value_type

# Past this a float skips whole numbers, so it may be a rounded one.
LARGEST_EXACT_FLOAT = 2.0**53


class Inexact(ValueError):
    """A type cannot hold a value."""

    def __init__(self, value: str, dtype: pa.DataType) -> None:
        super().__init__(value, dtype)  # so that it can be pickled, and come back from a worker
        self.value = value
        self.dtype = dtype

    def __str__(self) -> str:
        return f"{self.dtype} cannot hold {self.value} exactly"


def rounded_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Cast values, dropping whatever digits the type has no room for. Overflow is still an error."""
    if pa.types.is_decimal(values.type) and pa.types.is_floating(dtype):
        values = values.cast(pa.string())  # Arrow's direct cast may miss the nearest float
    options = pc.CastOptions(
        dtype, allow_float_truncate=True, allow_time_truncate=True, allow_decimal_truncate=True
    )
    return values.cast(options=options)


def try_cast_to_text(values: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    if pa.types.is_floating(values.type):
        # Integers with a gap come as floats, and Arrow would spell a long one with an exponent.
        integers = try_exact_cast(values, pa.int64())
        if integers is not None:
            values = integers
    return try_cast(values, dtype)


def try_exact_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    """Cast values that hold no NaN, or give None if that would change one."""
    if kind_of(dtype) is Kind.TEXT:
        return try_cast_to_text(values, dtype)
    leaves_floats = pa.types.is_floating(values.type) and not pa.types.is_floating(dtype)
    if leaves_floats and pc.max(pc.abs(values)).as_py() > LARGEST_EXACT_FLOAT:
        return None
    try:
        cast = rounded_cast(values, dtype)
        cast_back = rounded_cast(cast, values.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return cast if cast_back.equals(values) else None


def first_inexact(values: pa.Array, dtype: pa.DataType) -> str:
    """Find, by halving, a value that `dtype` cannot hold."""
    values = values.drop_null()
    while len(values) > 1:
        middle = len(values) // 2
        fault_is_early = try_exact_cast(values[:middle], dtype) is None
        values = values[:middle] if fault_is_early else values[middle:]
    return values.cast(pa.string())[0].as_py()


def exact_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Cast values that are no dictionary, or raise Inexact."""
    if values.type == pa.float16():  # on which Arrow computes little
        values = values.cast(pa.float32())
    missing = values.is_null(nan_is_null=True)
    if missing.false_count == 0:  # NaN alone stands for missing values of any type
        return pa.nulls(len(values), dtype)
    if pa.types.is_floating(values.type):
        if dtype == pa.float64():  # which holds every float
            return values.cast(dtype)
        values = pc.if_else(missing, None, values)
    cast = try_exact_cast(values, dtype)
    if cast is None:
        raise Inexact(first_inexact(values, dtype), dtype)
    return cast


def conform_dictionary(array: pa.DictionaryArray, dtype: pa.DataType) -> pa.Array:
    levels = array.dictionary
    if not len(levels):
        return pa.nulls(len(array), dtype)
    conformed = conform(levels, dtype)
    if conformed is levels:
        return array
    return pa.DictionaryArray.from_arrays(array.indices, conformed, ordered=array.type.ordered, safe=False)


def conform(array: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Give `array` a type of values, keeping a dictionary as one. Raises Inexact if a value would change."""
    if array.type == dtype:
        return array
    if array.type == pa.string_view():  # which few of Arrow's functions take
        return array.cast(pa.large_string())
    if pa.types.is_dictionary(array.type):
        return conform_dictionary(array, dtype)
    # Text may stay `large_string`. A type that cannot be clustered, such as a list, is only passed through.
    if value_type(array.type) == dtype or kind_of(dtype) is Kind.OTHER:
        return array
    return exact_cast(array, dtype)
