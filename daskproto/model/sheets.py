"""Writing CSV that a spreadsheet shows as it is, and does not run."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..table.values import Kind, kind_of

FORMULA = "^([ \\t-\\r\xa0]*[=+@-]|[\\t\\r])"


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a few rows, with their header."""
    safe = frame.apply(lambda column: column.map(as_text) if column.dtype.kind == "O" else column)
    safe.rename(columns=as_text).to_csv(path, index=False, lineterminator="\n")


def writable(column: pa.Array) -> pa.Array:
    if kind_of(column.type) is Kind.OTHER or pa.types.is_duration(column.type):  # Arrow has no text for these
        column = pa.array(
            [None if value is None else str(value) for value in column.to_pylist()], pa.string()
        )
    if kind_of(column.type) is not Kind.TEXT:
        return column
    encoded = column.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, FORMULA, r"'\1", max_replacements=1).take(
        encoded.indices
    )


def write_rows(table: pa.Table, path: Path) -> None:
    """Write many rows, with no header."""
    safe = pa.table([writable(column.combine_chunks()) for column in table.columns], table.column_names)
    pa.csv.write_csv(safe, path, pa.csv.WriteOptions(include_header=False))
