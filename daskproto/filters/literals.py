"""The values in a filter, as the type of the column that they are compared with."""

import datetime
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import Message
from ..table.casting import Inexact, exact_cast
from ..table.column import Column
from ..table.values import Kind
from .conditions import refuse

# What a column of each kind holds, and a value that it can be compared with.
CONTENTS = {
    Kind.NUMBER: ("numbers", "3"),
    Kind.TEXT: ("text", "'JFK'"),
    Kind.BOOLEAN: ("booleans", "True"),
    Kind.DATE: ("dates", "'2024-01-31'"),
    Kind.DURATION: ("times or durations", "'08:30:00'"),
}
LARGEST_INT64 = 2**63 - 1


def is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def wrong_type(column: Column, value: Any) -> NoReturn:
    contents, example = CONTENTS[column.kind]
    refuse(
        f"compares {column.name!r} with {value!r}, but it holds {contents}. Give a value such as {example}."
    )


def number_for(column: Column, value: Any) -> pa.Array:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        wrong_type(column, value)
    if pa.types.is_floating(column.type):  # so that 0.1 finds the 0.1 of a float32
        with np.errstate(over="ignore"):
            return pa.array(np.array([float(value)]).astype(column.type.to_pandas_dtype()))
    if isinstance(value, int) and abs(value) > LARGEST_INT64:
        return pa.array([value], pa.uint64()) if 0 < value < 2**64 else pa.array([float(value)])
    return pa.array([value])


def moment_for(column: Column, value: Any) -> pa.Array:
    """Text has to be in ISO order, since 01/02/2024 could be either of two days."""
    if isinstance(value, str):
        value = datetime.datetime.fromisoformat(value)
    if not isinstance(value, datetime.date):
        wrong_type(column, value)
    moment = pd.Timestamp(value)
    zone = getattr(column.type, "tz", None)
    if moment.tz and not zone:
        refuse(f"compares {column.name!r} with a time that has a zone, but the column has none.")
    if zone:
        moment = moment.tz_convert(zone) if moment.tz else moment.tz_localize(zone, ambiguous=True)
    return pa.array(pd.DatetimeIndex([moment]))


def duration_for(column: Column, value: Any) -> pa.Array:
    if pa.types.is_time(column.type):
        time = datetime.time.fromisoformat(value) if isinstance(value, str) else value
        if not isinstance(time, datetime.time):
            wrong_type(column, value)
        return pa.array([time])
    if not isinstance(value, str | datetime.timedelta) or str(value).isdecimal():  # which would have no unit
        wrong_type(column, value)
    return pa.array(pd.TimedeltaIndex([value]))


def in_own_type(column: Column, value: Any) -> pa.Array:
    if column.kind is Kind.NUMBER:
        return number_for(column, value)
    if column.kind is Kind.DATE:
        return moment_for(column, value)
    if column.kind is Kind.DURATION:
        return duration_for(column, value)
    if column.kind is Kind.BOOLEAN and value in (0, 1):
        return pa.array([bool(value)])
    if column.kind is Kind.TEXT and isinstance(value, str):
        return pa.array([value])
    wrong_type(column, value)


def literal_for(column: Column, value: Any) -> pa.Array:
    """Give one value in the column's type; or in its own, if it lies between two of that type, as 2.5 may."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Series([value])[0]
    elif isinstance(value, np.generic):
        value = value.item()
    try:
        literal = in_own_type(column, value)
    except ValueError as error:
        if isinstance(error.args[0], Message):  # it is the filter's own, and says more
            raise
        wrong_type(column, value)
    try:
        return exact_cast(literal, column.type)
    except Inexact:
        return literal
