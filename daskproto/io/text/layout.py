"""Finding a file's separator, its header and where its rows begin."""

import csv
import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from ...schema.spelling import MARKERS
from .splitting import Row, TextFile

SEPARATORS = "\t;,|"  # ties go to the earlier: with decimal commas, every row has its commas too
TOP_ROWS = 100
VALUE = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%€]*|true|false", re.IGNORECASE)  # roughly, no word


@dataclass(frozen=True)
class Dialect:
    """How the user says that a file was saved. Named as in `pandas.read_csv`."""

    sep: str | None = None
    header: int | None | Literal["infer"] = "infer"
    skiprows: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one ASCII character, such as ';' or a tab, not {self.sep!r}.")
        for name, value in ("header", self.header), ("skiprows", self.skiprows):
            if (name, value) != ("header", "infer") and value is not None and not str(value).isdecimal():
                raise ValueError(f"{name} must be None or a whole number from 0 up, not {value!r}.")


class Layout(NamedTuple):
    file: TextFile
    names: list[str]
    n_named: int  # columns past this many have no name in the header, and go if they are empty
    header_line: int  # the rows start after it
    partition: dict[str, str | None]  # more columns, from the names of the folders above the file
    notices: list[str]

    @property
    def columns(self) -> list[str]:
        return [*self.names, *self.partition]


def find_layout(
    dialect: Dialect, known: Collection[str], path: str, partition: dict[str, str | None]
) -> Layout:
    """Inspect the top of a file. A row that holds all the `known` names is the header."""
    file, announced = sniff(path, dialect)
    top = read_top(file, dialect.skiprows or int(announced), dialect.header)
    if dialect.header is None:
        names = [str(place) for place in range(next(len(row.fields) for row in top if row.filled))]
        return Layout(file, names, len(names), top[0].line - 1, partition, [])
    header = find_header(file, top, dialect, known)
    names = [name or f"Unnamed: {place}" for place, name in enumerate(header.fields)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"The header on {file.place(header.line)} names {count} columns {name!r}. Rename them, "
            "or pass skiprows if the header is further down, or header=None if there is none."
        )
    notices = []
    if titles := [" ".join(row.fields).strip()[:60] for row in top[: top.index(header)] if row.filled]:
        notices.append(
            f"The header is on {file.place(header.line)}. Skipped the title above it: {titles[0]!r}."
        )
    n_named = max(place for place, name in enumerate(header.fields) if name) + 1
    partition = {name: value for name, value in partition.items() if name not in names}
    return Layout(file, names, n_named, header.last_line, partition, notices)


def read_top(file: TextFile, skiprows: int, header: int | str | None) -> list[Row]:
    """Give the first rows that the options leave, with their fields stripped. At least one has a value."""
    skipped, top, n_filled = header if isinstance(header, int) else 0, [], 0
    for row in islice((row for row in islice(file.rows(), skiprows, None) if row.fields), skipped, None):
        top.append(row._replace(fields=[field.strip() for field in row.fields]))
        if row.filled and (n_filled := n_filled + 1) == TOP_ROWS:
            break
    if not n_filled:
        below = " below the rows that skiprows and header pass over" if skiprows or skipped else ""
        raise ValueError(f"{file.path} is empty{below}.")
    return top


def find_header(file: TextFile, top: list[Row], dialect: Dialect, known: Collection[str]) -> Row:
    rows = [row for row in top if row.filled]
    if dialect.header != "infer":
        return rows[0]
    matches = [place for place, row in enumerate(rows) if known and set(known) <= set(row.fields)]
    guess = count_titles(rows) if dialect.skiprows is None else 0
    header, *body = rows[matches[0] if matches else guess :]
    if not matches and is_data(header.fields, [row.fields for row in body]):
        raise ValueError(
            f"There seems to be no header: {file.place(header.line)} looks like data "
            f"({', '.join(header.fields)[:60]!r}). Pass header=None, or header={top.index(header)} if "
            "it does name the columns."
        )
    if body and len(body[0].fields) > 1 and not "".join(body[0].fields).strip("-–—"):
        raise ValueError(
            f"The row on {file.place(body[0].line)} holds only dashes, as a row of units or a rule might. "
            f"Delete it, or pass header={top.index(header)} if it is data."
        )
    return header


def sniff(path: str, dialect: Dialect) -> tuple[TextFile, bool]:
    """Give the file with its separator, and whether Excel's `sep=` line announces that."""
    file, skiprows = TextFile(path, dialect.encoding), dialect.skiprows or 0
    head = "".join(line[: 2**16] for line in islice(file.lines(), skiprows, skiprows + TOP_ROWS))
    if "\0" in head[:8]:
        raise ValueError(
            f"{path} is not {dialect.encoding or 'UTF-8'} text. If it is text, pass its encoding, "
            "such as encoding='utf-16'; save a spreadsheet as CSV first."
        )
    announced = re.match(r'"?sep=([\t -~])"?[,;]*[\r\n]', head)
    unquoted = re.sub(r'(?<![^\t;,| \r\n])(?:"[^"]*")+', '"', head)
    lines = [line for line in re.split("[\r\n]", unquoted) if line.strip()]
    sep = dialect.sep or (announced[1] if announced else sniff_separator(path, lines))
    body = "\n".join(lines[1:] or lines)
    spaced = f"{sep} " in body and not re.search(rf'{re.escape(sep)}[^{re.escape(sep)} "\n]', body)
    return file._replace(sep=sep, spaced=spaced and sep != " "), bool(announced)


def sniff_separator(path: str, lines: list[str]) -> str:
    # The sniffer sees separators only: apostrophes and titles would mislead it.
    sample = "\n".join(filter(None, (re.sub(f"[^{SEPARATORS}]+", "", line) for line in lines)))
    if not sample:
        words = [line.split() for line in lines]
        if len(set(map(len, words))) == 1 and sum(bool(VALUE.fullmatch(word)) for word in words[-1]) > (
            len(words[-1]) == 1
        ):
            raise ValueError(
                f"{os.path.basename(path)} seems to separate its fields with spaces. "
                "Pass sep=' ', or sep=',' if it has one column."
            )
        return "\t" if ".tsv" in os.path.basename(path).lower() else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(sample, SEPARATORS).delimiter
    except csv.Error:  # uneven rows: parsing will name the first of them
        return max(SEPARATORS, key=lambda sep: sum(sep in line for line in lines))


def count_titles(rows: list[Row]) -> int:
    """Count the leading rows that are comments, or fill at most half of the table's width."""
    widths = Counter(len(row.fields) for row in rows[len(rows) // 2 :])
    width = widths.most_common(1)[0][0]
    full = max(row.filled for row in rows if len(row.fields) == width)
    for at, row in enumerate(rows):
        fits = len(row.fields) == width
        comment = row.fields[0].startswith("#") and not fits
        unnamed_index = fits and not row.fields[0] and all(row.fields[1:])
        if not comment and (2 * row.filled > full or unnamed_index):
            return at
    return 0


def is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is like those below it."""
    body = [row for row in body if len(row) == len(first) and row != first]
    if not body:
        return all(map(VALUE.fullmatch, filter(None, first)))
    above_values, recurring = [], 0
    for field, column in zip(first, zip(*body, strict=True), strict=True):
        present = [value for value in column if value.lower() not in MARKERS]
        if field.lower() not in MARKERS and 2 * len(list(filter(VALUE.fullmatch, present))) > len(present):
            above_values.append(field)
        recurring += bool(field) and field in column
    return all(map(VALUE.fullmatch, above_values)) if above_values else 2 * recurring > len(first)
