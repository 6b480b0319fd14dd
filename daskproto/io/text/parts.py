"""A text file's rows in the scratch folder, and recognising a last row that adds up the others."""

import math
from collections import deque
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .layout import Layout

FEWEST_ROWS = 5  # below this, a row adds up the others by chance


class Part(NamedTuple):
    """One batch of rows, as an Arrow file."""

    path: Path
    n_rows: int
    schema: pa.Schema

    def read(self, opener: Any = pa.memory_map) -> pa.RecordBatch:
        with opener(str(self.path)) as file:
            return pa.ipc.open_file(file).get_batch(0)


def write_part(path: Path, columns: dict[str, pa.Array]) -> Part:
    batch = pa.record_batch(columns)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    return Part(path, len(batch), batch.schema)


def last_rows(parts: list[Part], names: list[str]) -> pa.RecordBatch | None:
    """Give the last part, down to its last row with a value. Spreadsheets often save empty rows below."""
    for batch in map(Part.read, reversed(parts)):
        batch = batch.select([name for name in batch.schema.names if name in names])
        filled = pc.indices_nonzero(reduce(pc.or_, (column.is_valid() for column in batch.columns)))
        if len(filled):
            return batch[: filled[-1].as_py() + 1]
    return None


def is_total(parts: list[Part], name: str, value: float) -> bool:
    sums = (pc.sum(part.read()[name].cast(pa.float64(), safe=False), min_count=0).as_py() for part in parts)
    return math.isclose(math.fsum(sums), 2 * value, rel_tol=1e-4)


def refuse_totals(layout: Layout, parts: list[Part]) -> None:
    """Refuse a last row of numbers and at most a label, if most of them are their columns' totals."""
    enough = len(layout.names) > 1 and sum(part.n_rows for part in parts) >= FEWEST_ROWS
    if not enough or (rows := last_rows(parts, layout.names)) is None:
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
    if 2 * sum(is_total(parts, name, value) for name, value in numbers.items()) > len(numbers):
        (row,) = deque((row for row in layout.file.rows() if row.filled), maxlen=1)
        raise ValueError(
            f"The last row looks like totals: {layout.file.place(row.line)} adds up the rows above it. "
            "Delete it, or move it up if it is data."
        )
