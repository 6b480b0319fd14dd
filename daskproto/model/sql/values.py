"""A column of numbers, booleans, dates or durations as doubles."""

import pyarrow as pa

from ...schema.markers import typed_markers
from ...table.values import Kind, as_numbers
from .cells import Cell
from .expressions import Sql, first_true, is_in
from .numbers import read_number
from .times import read_date, read_duration

READERS = {Kind.DATE: read_date, Kind.DURATION: read_duration}


def marked_numbers(cell: Cell) -> list[float]:
    """Give the user's markers of missing as numbers."""
    types = [cell.column.type]
    if cell.column.kind not in READERS:  # the database may have doubles, whatever the fit had
        types = [pa.float64()] if cell.column.kind is Kind.TEXT else [*types, pa.float64()]
    numbers = {
        each for dtype in types for each in as_numbers(typed_markers(cell.markers, dtype), "").tolist()
    }
    return sorted(each for each in numbers if abs(each) < float("inf"))


def unmarked(cell: Cell, value: Sql) -> Sql:
    markers = marked_numbers(cell)
    if not markers:
        return value
    return cell.steps.named(first_true([(is_in(value, markers), None)], value))


def read_value(cell: Cell) -> Sql:
    """Give a double, or NULL for missing. Dates and durations are in seconds."""
    read = READERS.get(cell.column.kind, read_number)
    return unmarked(cell, read(cell))
