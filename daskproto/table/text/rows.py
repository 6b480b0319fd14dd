"""Split a block into columns of text."""

import re
from contextlib import suppress

import pyarrow as pa
from pyarrow import csv

from .blocks import Block

BLANK_LINE = re.compile(rb"(?<![^\r\n])[ \t]+[\r\n]")


def read_fields(data: bytes | bytearray, sep: str, names: list[str]) -> pa.Table:
    return csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in data),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def split_block(block: Block, names: list[str]) -> pa.Table:
    """Return the rows as strings, with empty fields null. As in pandas, only a blank line is no row."""
    block.check_encoding()
    source = block.source
    if len(names) > 1 or not BLANK_LINE.search(block.data):
        with suppress(pa.ArrowInvalid):
            return read_fields(source.unspace(block.data), source.sep, names)
    # Arrow takes a line of spaces for a field, and refuses a row of too few or too many empty ones.
    rows, empty = [], source.sep.join(['""'] * len(names)).encode() + b"\n"
    for record in block.records():
        if record.filled and len(record.fields) != len(names):
            raise ValueError(
                f"The table has {len(names):,} columns, but {source.line(record.start)} has "
                f"{len(record.fields):,}: {source.sep.join(record.fields)[:60]!r}. Correct it, or pass sep "
                f"if the separator is not {source.sep!r}, or skiprows if the table starts further down."
            )
        if not record.blank:
            line = block.data[record.start - block.offset : record.end - block.offset]
            rows.append(source.unspace(line) if record.filled else empty)
    return read_fields(b"".join(rows) or b"\n", source.sep, names)
