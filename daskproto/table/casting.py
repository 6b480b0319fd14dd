"""Changing the type of values without changing any value."""

import pyarrow as pa
import pyarrow.compute as pc

from .values import Kind, kind_of, try_cast, value_type

WHOLE_FLOATS = 2.0**53  # past this a float skips whole numbers, so it may be a rounded one


class Inexact(ValueError):
    """A type cannot hold a value."""

    def __init__(self, value: str, dtype: pa.DataType) -> None:
        super().__init__(value, dtype)
        self.value = value
        self.dtype = dtype

    def __str__(self) -> str:
        return f"{self.dtype} cannot hold {self.value} exactly"


def rounded_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array:
    if pa.types.is_decimal(values.type) and pa.types.is_floating(dtype):
        values = values.cast(pa.string())  # Arrow's direct cast may miss the nearest float
    options = pc.CastOptions(
        dtype, allow_float_truncate=True, allow_time_truncate=True, allow_decimal_truncate=True
    )
    return values.cast(options=options)


def try_exact_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    """Cast values, or give None if that would change one. They hold no NaN."""
    from_floats = pa.types.is_floating(values.type)
    if kind_of(dtype) is Kind.TEXT:
        # Integers with a gap come as floats, and Arrow would spell a long one with an exponent.
        whole = try_exact_cast(values, pa.int64()) if from_floats else None
        return try_cast(values if whole is None else whole, dtype)
    if from_floats and not pa.types.is_floating(dtype) and pc.max(pc.abs(values)).as_py() > WHOLE_FLOATS:
        return None
    try:
        cast = rounded_cast(values, dtype)
        return cast if rounded_cast(cast, values.type).equals(values) else None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def first_inexact(values: pa.Array, dtype: pa.DataType) -> str:
    """Find, by halving, a value that `dtype` cannot hold."""
    values = values.drop_null()
    while len(values) > 1:
        first_half = values[: len(values) // 2]
        values = first_half if try_exact_cast(first_half, dtype) is None else values[len(first_half) :]
    return values.cast(pa.string())[0].as_py()


def exact_cast(values: pa.Array, dtype: pa.DataType) -> pa.Array:
    if values.type == pa.float16():  # on which Arrow computes little
        values = values.cast(pa.float32())
    missing = values.is_null(nan_is_null=True)
    if missing.false_count == 0:  # NaN alone stands for missing values of any type
        return pa.nulls(len(values), dtype)
    if pa.types.is_floating(values.type):
        if dtype == pa.float64():
            return values.cast(dtype)
        values = pc.if_else(missing, None, values)
    cast = try_exact_cast(values, dtype)
    if cast is None:
        raise Inexact(first_inexact(values, dtype), dtype)
    return cast


def conform(array: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Give `array` a type of values, keeping a dictionary as one. Raises Inexact if a value would change."""
    if array.type == dtype:
        return array
    if array.type == pa.string_view():
        return array.cast(pa.large_string())
    if pa.types.is_dictionary(array.type):
        if not len(array.dictionary):
            return pa.nulls(len(array), dtype)
        values = array.dictionary
        conformed = conform(values, dtype)
        if conformed is values:
            return array
        return pa.DictionaryArray.from_arrays(
            array.indices, conformed, ordered=array.type.ordered, safe=False
        )
    if value_type(array.type) == dtype or kind_of(dtype) is Kind.OTHER:
        return array
    return exact_cast(array, dtype)
