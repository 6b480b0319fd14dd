"""Splitting a text file into fields: by Arrow where it can, and else line by line."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.csv
from fsspec import AbstractFileSystem

from ...errors import Message, Option
from ...table.values import excerpt
from ..headers import Row
from .blocks import BlockStream
from .unpacking import unpacked

# Of text in a batch: enough to hide the fixed cost of each column, and little for each thread to hold.
BATCH_BYTES = 8 * 2**20
# From this many columns on, that fixed cost would show, so a batch is twice as large.
WIDE_TABLE_COLUMNS = 1000
# Arrow splits a batch in blocks. It goes through a block once for each column, which takes up to a third less
# time if the block stays in the cache.
MOST_BLOCKS = 4
# Each column of each block has a fixed cost too, so a wide table has fewer blocks.
MOST_BLOCKS_TIMES_COLUMNS = 300
# A rough size of a field, by which batches that are split line by line get about the same size.
BYTES_A_FIELD = 8
# Without a limit, one quote that is never closed would draw the rest of the file into memory.
MOST_ROW_BYTES = 16 * 2**20

QUOTE = '"'
BYTE_ORDER_MARK = "\ufeff"
# Python's "surrogateescape" decodes a byte that is not UTF-8, such as 0xe9, as a character such as U+DCE9.
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class FieldSplitter:
    """Cuts a row of text into fields, as the csv module does.

    That module refuses a field of over 128 kB, and its limit can be raised only for the whole process.
    A quote counts only at the start of a field, so `5" pipe` has none. Within quotes, `""` stands for one.
    """

    def __init__(self, sep: str, spaced: bool) -> None:
        self.sep = sep
        self.spaced = spaced
        # `*+`, `++` and `(?>...)` never give back what they match, so time is linear in a row's length.
        separator = re.escape(sep)
        spaces = " *+" if spaced else ""
        within_quotes = '"((?:[^"]++|"")*+)"'
        no_quote = '(?!")'
        rest = f"([^{separator}]*+)"
        field = f"{spaces}(?:{within_quotes}|{no_quote}){rest}"  # its groups in `"a,b"c` are `a,b` and `c`
        self.one_field = re.compile(f"{field}{separator}")
        self.whole_row = re.compile(f"(?:(?>{field}){separator})*+")

    def ends_in_quotes(self, line: str, starts_in_quotes: bool) -> bool:
        """Tell whether a row goes on past this line of it."""
        if QUOTE not in line:
            return starts_in_quotes
        opening = QUOTE if starts_in_quotes else ""
        return not self.whole_row.fullmatch(opening + line + self.sep)

    def split(self, row: str) -> list[str]:
        """Give the fields of a row whose quotes are all closed. A blank line has none."""
        row = row.rstrip("\r\n")
        if self.sep not in row and not row.strip():
            return []
        if QUOTE in row:
            found = self.one_field.findall(row + self.sep)
            return [quoted.replace(2 * QUOTE, QUOTE) + rest for quoted, rest in found]
        fields = row.split(self.sep)
        if self.spaced:
            return [field.lstrip(" ") for field in fields]
        return fields


@dataclass(frozen=True)
class TextFile:
    """A file, which may be compressed, and how its text is cut into fields."""

    fs: AbstractFileSystem
    path: str
    encoding: str | None  # the user's; None for UTF-8
    sep: str = ","
    spaced: bool = False  # a space follows every separator, as in "39, State-gov, 77516"

    def place(self, line: int) -> str:
        return f"line {line:,} of {os.path.basename(self.path)}"

    def lines(self) -> Iterator[str]:
        """Give the lines with their ends. One of over `MOST_ROW_BYTES` comes in pieces."""
        errors = "strict" if self.encoding else "surrogateescape"  # to find the line of a stray byte
        try:
            with unpacked(self.fs, self.path) as stream:
                file = io.TextIOWrapper(stream, self.encoding or "utf-8", errors, newline="")
                read_line = partial(file.readline, MOST_ROW_BYTES)
                for number, line in enumerate(iter(read_line, ""), start=1):
                    if not line.isascii():
                        self._refuse_stray_byte(line, number)
                    yield line.removeprefix(BYTE_ORDER_MARK) if number == 1 else line
        except LookupError:
            given = Option("encoding", self.encoding)
            raise ValueError(Message(given, " is not a known encoding.")) from None
        except UnicodeError as error:
            problem = f"{self.path} is not {self.encoding} text ({error})."
            raise ValueError(Message(problem, " Pass its own ", Option("encoding"), ".")) from None

    def _refuse_stray_byte(self, line: str, number: int) -> None:
        if escaped := ESCAPED_BYTE.search(line):
            byte = ord(escaped[0]) & 0xFF
            raise ValueError(
                Message(
                    f"The byte {byte:#x} on {self.place(number)} is not UTF-8. ",
                    "Pass the file's encoding, such as ",
                    Option("encoding", "cp1252"),
                    " for a Western European Windows.",
                )
            )

    def rows(self) -> Iterator[Row]:
        """Split slowly: for the top of a file, for messages, and for what Arrow refuses."""
        splitter = FieldSplitter(self.sep, self.spaced)
        number = 0
        first_line = 1  # on which the row began
        held: list[str] = []  # its lines so far
        size = 0
        for line in self.lines():
            size += len(line)
            if size >= MOST_ROW_BYTES:
                raise ValueError(
                    f"The row on {self.place(first_line)} is longer than the limit of "
                    f"{MOST_ROW_BYTES // 2**20} MB, or opens a quote that is never closed."
                )
            goes_on = splitter.ends_in_quotes(line, starts_in_quotes=bool(held))
            held.append(line)
            if not goes_on:
                yield Row(number, first_line, splitter.split("".join(held)))
                number += 1
                first_line += len(held)
                held = []
                size = 0
        if held:
            raise ValueError(f"The row on {self.place(first_line)} opens a quote that is never closed.")

    def quick_batches(self, first_line: int, names: list[str]) -> Iterator[pa.Table]:
        """Give the rows as text, with empty fields null, or raise ArrowInvalid where that takes more care.

        Each column has yet to go through `checked_text`, which other threads can do while this one splits.
        """
        batch_bytes = 2 * BATCH_BYTES if len(names) >= WIDE_TABLE_COLUMNS else BATCH_BYTES
        n_blocks = max(min(MOST_BLOCKS_TIMES_COLUMNS // len(names), MOST_BLOCKS), 1)
        reading = pa.csv.ReadOptions(
            block_size=batch_bytes // n_blocks,
            column_names=names,
            skip_rows=first_line - 1,
        )
        parsing = pa.csv.ParseOptions(delimiter=self.sep, newlines_in_values=True)
        as_text = pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        last_field = None
        with unpacked(self.fs, self.path) as stream:
            reader = pa.csv.open_csv(BlockStream(stream, self.encoding), reading, parsing, as_text)
            while blocks := list(islice(reader, n_blocks)):
                batch = pa.Table.from_batches(blocks)
                if len(batch):
                    last_field = batch.columns[-1][-1].as_py()
                yield batch
        # Arrow lets the end of the file close a quote, which would hide all later rows in one field.
        if last_field and re.search("[\r\n]", last_field):
            raise pa.ArrowInvalid("The last quote may never be closed.")

    def careful_batches(self, rows: Iterator[Row], names: list[str]) -> Iterator[pa.Table]:
        """Give some of the file's `rows` as `quick_batches` would, or name the row at fault."""
        n_columns = len(names)
        batch_rows = BATCH_BYTES // (BYTES_A_FIELD * n_columns) + 1
        empty_row = [""] * n_columns
        while batch := list(islice(rows, batch_rows)):
            full_rows = []
            for row in batch:
                if len(row.fields) == n_columns:
                    full_rows.append(row.fields)
                elif row.filled:
                    raise self._ragged_row_error(row, n_columns)
                else:  # such as ",,", whose length does not matter
                    full_rows.append(empty_row)
            columns = [
                pa.array([field or None for field in fields], pa.string())
                for fields in zip(*full_rows, strict=True)
            ]
            yield pa.table(columns, names)

    def _ragged_row_error(self, row: Row, n_columns: int) -> ValueError:
        return ValueError(
            Message(
                f"The table has {n_columns:,} columns, but {self.place(row.line)} has {len(row.fields):,}: ",
                f"{excerpt(self.sep.join(row.fields))}. Correct it, or pass ",
                Option("sep"),
                f" if the separator is not {self.sep!r}, or ",
                Option("skiprows"),
                " if the table starts further down.",
            )
        )
