"""A column of numbers, booleans, dates or durations as doubles."""

import math

import pyarrow as pa

from ...schema.markers import typed_markers
from ...table.values import Kind, as_numbers
from .cells import Cell
from .expressions import Sql, first_true, is_in
from .numbers import read_number
from .times import read_date, read_duration

# Every other type of value is read as a number.
READERS = {Kind.DATE: read_date, Kind.DURATION: read_duration}


def marked_numbers(cell: Cell) -> list[float]:
    """Give the user's markers of missing as numbers."""
    types = []
    if cell.column.kind is not Kind.TEXT:
        types.append(cell.column.type)
    if cell.column.kind not in READERS:  # the database may have doubles, whatever the fit had
        types.append(pa.float64())
    numbers = set()
    for dtype in types:
        numbers.update(as_numbers(typed_markers(cell.markers, dtype), "").tolist())
    return sorted(number for number in numbers if math.isfinite(number))


def unmarked(cell: Cell, value: Sql) -> Sql:
    """Give NULL for a value that the user marked as missing."""
    markers = marked_numbers(cell)
    if not markers:
        return value
    return cell.steps.named(first_true([(is_in(value, markers), None)], value))


def read_value(cell: Cell) -> Sql:
    """Give a double, or NULL for missing. Dates and durations are in seconds."""
    read = READERS.get(cell.column.kind, read_number)
    return unmarked(cell, read(cell))
