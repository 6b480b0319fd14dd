"""Splitting a text file into fields: by Arrow where it can, and else line by line."""

import io
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from ..headers import Row
from .fields import FieldSplitter
from .unpacking import unpacked

BATCH_BYTES = 8 * 2**20
MOST_ROW_BYTES = 16 * 2**20
ENCODING_HINT = "Pass the file's encoding, such as encoding='cp1252' for a Western European Windows."


class TextFile(NamedTuple):
    fs: Any
    path: str
    encoding: str | None
    sep: str = ","
    spaced: bool = False  # a space follows every separator

    def place(self, line: int) -> str:
        return f"line {line:,} of {os.path.basename(self.path)}"

    def lines(self) -> Iterator[str]:
        errors = "strict" if self.encoding else "surrogateescape"  # to find the line of a stray byte
        try:
            with unpacked(self.fs, self.path) as stream:
                file = io.TextIOWrapper(stream, self.encoding or "utf-8", errors, newline="")
                for number, line in enumerate(iter(lambda: file.readline(MOST_ROW_BYTES), ""), 1):
                    if not line.isascii() and (stray := re.search("[\udc80-\udcff]", line)):
                        byte = ord(stray[0]) % 256
                        raise ValueError(
                            f"The byte {byte:#x} on {self.place(number)} is not UTF-8. {ENCODING_HINT}"
                        )
                    yield line.removeprefix("\ufeff") if number == 1 else line
        except LookupError:
            raise ValueError(f"encoding={self.encoding!r} is not a known encoding.") from None
        except UnicodeError as error:
            raise ValueError(f"{self.path} is not {self.encoding} text ({error}). Pass its own.") from None

    def rows(self) -> Iterator[Row]:
        """Split slowly: for the top of a file, for messages, and for what Arrow refuses."""
        splitter = FieldSplitter(self.sep, self.spaced)
        number = 0
        start = 1  # the line on which the row began
        held: list[str] = []  # its lines so far
        size = 0
        for line in self.lines():
            size += len(line)
            if size >= MOST_ROW_BYTES:
                raise ValueError(
                    f"The row on {self.place(start)} is longer than the limit of "
                    f"{MOST_ROW_BYTES >> 20} MB, or opens a quote that is never closed."
                )
            goes_on = splitter.ends_in_quotes(line, starts_in_quotes=bool(held))
            held.append(line)
            if not goes_on:
                yield Row(number, start, splitter.split("".join(held)))
                number += 1
                start += len(held)
                held = []
                size = 0
        if held:
            raise ValueError(f"The row on {self.place(start)} opens a quote that is never closed.")

    def quick_batches(self, first_line: int, names: list[str]) -> Iterator[pa.RecordBatch]:
        """Give the rows as text, with empty fields null, or raise ArrowInvalid where that takes more care."""
        size = BATCH_BYTES * min(1 + len(names) // 1000, 2)  # each column of a batch has a fixed cost
        reading = {"column_names": names, "skip_rows": first_line - 1, "encoding": self.encoding or "utf8"}
        as_text = {"column_types": dict.fromkeys(names, pa.string()), "strings_can_be_null": True}
        last = None
        with unpacked(self.fs, self.path) as stream:
            for batch in pa.csv.open_csv(
                stream,
                pa.csv.ReadOptions(block_size=size, **reading),
                pa.csv.ParseOptions(delimiter=self.sep, newlines_in_values=True),
                pa.csv.ConvertOptions(null_values=[""], **as_text),
            ):
                last = batch.columns[-1][-1].as_py() if len(batch) else last
                yield batch
        if last and re.search("[\r\n]", last):
            raise pa.ArrowInvalid("The last quote may never be closed.")

    def careful_batches(self, rows: Iterator[Row], names: list[str]) -> Iterator[pa.RecordBatch]:
        """Give the same of some of the file's rows, or name the row at fault."""
        while batch := list(islice(rows, BATCH_BYTES // (8 * len(names)) + 1)):
            for row in batch:
                if len(row.fields) != len(names) and row.filled:
                    raise ValueError(
                        f"The table has {len(names):,} columns, but {self.place(row.line)} has "
                        f"{len(row.fields):,}: {self.sep.join(row.fields)[:60]!r}. Correct it, or pass sep "
                        f"if the separator is not {self.sep!r}, or skiprows if the table starts further down."
                    )
            fields = (row.fields if len(row.fields) == len(names) else [""] * len(names) for row in batch)
            columns = [
                pa.array([field or None for field in column], pa.string())
                for column in zip(*fields, strict=True)
            ]
            yield pa.record_batch(columns, names)
