"""Recognising a last row that adds up the others, as spreadsheets often have."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import Message, Option
from .headers import FileLayout

# In a table of fewer rows, the last may add up the others by chance, as in 1, 2, 3.
FEWEST_ROWS = 5
# A total may differ by this share from the sum, since a spreadsheet saves its numbers rounded, as shown.
ROUNDING_TOLERANCE = 1e-4

Batches = Sequence[Callable[[], pa.RecordBatch]]  # each is read when it is called


def as_floats(column: pa.Array) -> pa.Array:
    return column.cast(pa.float64(), safe=False)


def last_rows(batches: Batches, names: list[str]) -> pa.RecordBatch | None:
    """Give the last batch, down to its last row with a value. Spreadsheets often save empty rows below."""
    for read in reversed(batches):
        batch = read()
        batch = batch.select([name for name in batch.schema.names if name in names])
        has_value = reduce(pc.or_, (column.is_valid() for column in batch.columns))
        filled_rows = pc.indices_nonzero(has_value)
        if len(filled_rows):
            return batch[: filled_rows[-1].as_py() + 1]
    return None


def exceeds_rows_above(rows: pa.RecordBatch, name: str, value: float) -> bool:
    largest_above = pc.max(pc.abs(as_floats(rows[name][:-1]))).as_py()  # None if they have no value
    return abs(value) > (largest_above or 0)


def count_totals(batches: Batches, last_numbers: dict[str, float]) -> int:
    """Count the columns that end in their own total, and so sum to twice that."""
    sums: dict[str, list[float]] = {name: [] for name in last_numbers}
    for read in batches:
        batch = read()
        for name, of_batches in sums.items():
            of_batches.append(pc.sum(as_floats(batch[name]), min_count=0).as_py())
    return sum(
        math.isclose(math.fsum(sums[name]), 2 * value, rel_tol=ROUNDING_TOLERANCE)
        for name, value in last_numbers.items()
    )


def ends_in_totals(batches: Batches, names: list[str]) -> bool:
    """Tell whether the last row has numbers and at most a label, and most of the numbers are totals."""
    rows = last_rows(batches, names)
    if rows is None:
        return False
    (last_row,) = rows[-1:].to_pylist()
    values = {name: value for name, value in last_row.items() if value is not None}
    numbers = {name: value for name, value in values.items() if type(value) in (int, float)}  # and not bool
    n_labels = len(values) - len(numbers)
    if n_labels > 1:
        return False
    # A total is the largest somewhere. That is quick to test, and rules out columns that are nearly all 0.
    if not any(exceeds_rows_above(rows, name, value) for name, value in numbers.items()):
        return False
    return count_totals(batches, numbers) > len(numbers) / 2  # the others may be means


def refuse_totals(layout: FileLayout, batches: Batches, n_rows: int) -> None:
    """Refuse a table that ends in a row of totals, which would be clustered as one huge outlier."""
    if len(layout.names) < 2 or n_rows < FEWEST_ROWS or not ends_in_totals(batches, layout.names):
        return
    filled_rows = (row for row in layout.body() if row.filled)
    (last_row,) = deque(filled_rows, maxlen=1)
    raise ValueError(
        Message(
            f"The last row looks like totals: {layout.grid.place(last_row.line)} adds up the rows above it. ",
            "Pass ",
            Option("skiprows", sorted({*layout.skipped, last_row.number})),
            ", or move it up if it is data.",
        )
    )
