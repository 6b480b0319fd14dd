"""Recognise a last row that adds up the others, which would pass for a huge outlier."""

import math
import re
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from .layout import looks_like_value

_LABEL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt)\W*", re.IGNORECASE)
_FEWEST_ROWS = 5  # below this, a row adds up the others by chance


def last_filled(table: pa.Table) -> int | None:
    """Find the last row that has a value. Spreadsheets often save empty ones below it."""
    if any(column[-1].is_valid for column in table.columns):
        return len(table) - 1
    filled = pc.indices_nonzero(reduce(pc.or_, (column.is_valid() for column in table.columns)))
    return filled[-1].as_py() if len(filled) else None


def totals_label(table: pa.Table) -> str | None:
    """Return the last row's only word, if it is like Total, found only there and beside numbers."""
    last = [(column, (column[-1].as_py() or "").strip()) for column in table.columns]
    words = [(column, text) for column, text in last if len(text) > 1 and not looks_like_value(text)]
    if len(words) != 1 or not any(looks_like_value(text) for _, text in last):
        return None
    column, label = words[0]
    if _LABEL.fullmatch(label) and pc.index(column, column[-1]).as_py() == len(table) - 1:
        return label
    return None


def ends_with_sums(pieces: list[tuple[str, int]], piece: str, last: int) -> bool:
    """Whether a file's last row holds nothing but the sums of the rows above it."""
    row = [column[last].as_py() for column in _read(piece).columns]
    filled = [at for at, value in enumerate(row) if value is not None]
    if sum(rows for _, rows in pieces) < _FEWEST_ROWS or len(row) < 2:
        return False
    if any(type(row[at]) not in (int, float) for at in filled):
        return False
    larger = False  # than every other value in its column; rules out columns that are nearly all 0
    for at in filled:
        total, reached = 0.0, 0
        for path, _ in pieces:
            values = _read(path).column(at).cast(pa.float64(), safe=False)
            total += pc.sum(values, min_count=0).as_py()
            reached += pc.sum(pc.greater_equal(pc.abs(values), float(abs(row[at]))), min_count=0).as_py()
        if not math.isclose(total, 2 * row[at], rel_tol=1e-6):
            return False
        larger |= reached == 1
    return larger


def _read(path: str) -> pa.RecordBatch:
    with pa.memory_map(path) as file:
        return pa.ipc.open_file(file).get_batch(0)
