"""Recognising a last row that adds up the others, as spreadsheets often have."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from .headers import FileLayout

FEWEST_SUMMED = 5  # below this, a row adds up the others by chance
Batches = Sequence[Callable[[], pa.RecordBatch]]  # each is read when it is called


def last_rows(batches: Batches, names: list[str]) -> pa.RecordBatch | None:
    """Give the last batch, down to its last row with a value. Spreadsheets often save empty rows below."""
    for batch in (read() for read in reversed(batches)):
        batch = batch.select([name for name in batch.schema.names if name in names])
        filled = pc.indices_nonzero(reduce(pc.or_, (column.is_valid() for column in batch.columns)))
        if len(filled):
            return batch[: filled[-1].as_py() + 1]
    return None


def is_total(batches: Batches, name: str, value: float) -> bool:
    sums = (pc.sum(read()[name].cast(pa.float64(), safe=False), min_count=0).as_py() for read in batches)
    return math.isclose(math.fsum(sums), 2 * value, rel_tol=1e-4)


def refuse_totals(layout: FileLayout, batches: Batches, n_rows: int) -> None:
    """Refuse a last row of numbers and at most a label, if most of them are their columns' totals."""
    enough = len(layout.names) > 1 and n_rows >= FEWEST_SUMMED
    if not enough or (rows := last_rows(batches, layout.names)) is None:
        return
    last = {name: value for name, value in rows[-1:].to_pylist()[0].items() if value is not None}
    numbers = {name: value for name, value in last.items() if type(value) in (int, float)}
    # A total is the largest somewhere. That is quick to test, and rules out columns that are nearly all 0.
    others = {
        name: pc.max(pc.abs(rows[name][:-1].cast(pa.float64(), safe=False))).as_py() for name in numbers
    }
    if len(last) > len(numbers) + 1 or all(
        abs(value) <= (others[name] or 0) for name, value in numbers.items()
    ):
        return
    if 2 * sum(is_total(batches, name, value) for name, value in numbers.items()) > len(numbers):
        (row,) = deque((row for row in layout.body() if row.filled), maxlen=1)
        raise ValueError(
            f"The last row looks like totals: {layout.grid.place(row.line)} adds up the rows above it. "
            f"Pass skiprows={sorted({*layout.skipped, row.number})}, or move it up if it is data."
        )
