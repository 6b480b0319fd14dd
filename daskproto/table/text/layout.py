"""Find a file's dialect, its header and where its rows begin."""

import csv
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from .blocks import Record, Source, read_bytes
from .fields import MARKERS
from .options import TextOptions

SEPARATORS = "\t;,|"  # ties go to the earlier: with decimal commas, every row has its commas too
SAMPLE_BYTES = 2**18
SAMPLE_ROWS = 100

_VALUE = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%€]*|true|false", re.IGNORECASE)


class Layout(NamedTuple):
    source: Source
    names: list[str]
    named: int  # columns past this many have no name in the header, and go if they are empty
    start: int  # offset of the first row
    notes: list[str]


def looks_like_value(field: str) -> bool:
    """Whether a field is roughly a number, a date or a boolean."""
    return bool(_VALUE.fullmatch(field))


def find_layout(path: str, options: TextOptions, known: Collection[str]) -> Layout:
    """Inspect the top of a file. A row that holds all the `known` names is the header."""
    source, announced = _sniff(path, options)
    records = islice(_records(source), options.skiprows or int(announced), None)
    skipped = options.header if isinstance(options.header, int) else 0
    rows: list[Record] = []  # those with a value
    starts: list[int] = []  # of every row, as `header` counts them
    for record in islice((record for record in records if not record.blank), skipped, None):
        starts.append(record.start)
        if record.filled:
            rows.append(record)
        if len(rows) == SAMPLE_ROWS or (len(rows) > 2 and record.end - rows[0].start > SAMPLE_BYTES):
            break
    if not rows:
        below = " below the rows that skiprows and header pass over" * bool(options.skiprows or skipped)
        raise ValueError(f"{path} is empty{below}.")
    if options.header is None:
        names = [str(position) for position in range(len(rows[0].fields))]
        return Layout(source, names, len(names), starts[0], [])

    top = 0
    if options.header == "infer":
        matches = [at for at, row in enumerate(rows) if known and set(known) <= set(row.fields)]
        if matches:
            top = matches[0]
        elif options.skiprows is None:
            top = _count_titles(rows)
        if not matches and _is_data(rows[top].fields, [row.fields for row in rows[top + 1 :]]):
            raise ValueError(
                f"There seems to be no header: {source.line(rows[top].start)} looks like data "
                f"({', '.join(rows[top].fields)[:60]!r}). Pass header=None, or "
                f"header={starts.index(rows[top].start)} if it does name the columns."
            )
    header = rows[top]
    names = [name or f"Unnamed: {position}" for position, name in enumerate(header.fields)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"The header on {source.line(header.start)} names {count} columns {name!r}. Rename them, "
            "or pass skiprows if the header is further down, or header=None if there is none."
        )
    named = max(position for position, name in enumerate(header.fields) if name) + 1
    notes = []
    if top:
        title = " ".join(rows[0].fields).strip()[:60]
        notes.append(f"The header is on {source.line(header.start)}. Skipped the title above it: {title!r}.")
    for row in rows[top + 1 : top + 2]:
        if options.header == "infer" and len(row.fields) > 1 and not "".join(row.fields).strip("-–—"):
            raise ValueError(
                f"The row on {source.line(row.start)} holds only dashes, as a row of units or a rule might. "
                f"Delete it, or pass header={starts.index(header.start)} if it is data."
            )
    return Layout(source, names, named, header.end, notes)


def _records(source: Source) -> Iterator[Record]:
    for block in source.blocks(0, SAMPLE_BYTES):
        block.check_encoding()
        yield from block.records()


def _sniff(path: str, options: TextOptions) -> tuple[Source, bool]:
    """Return the dialect, and whether Excel's `sep=` line announces it."""
    head = next(read_bytes(path, options.encoding, SAMPLE_BYTES), b"")
    if b"\0" in head[:8]:
        raise ValueError(
            f"{path} is not {options.encoding or 'UTF-8'} text. If it is text, pass its encoding, "
            "such as encoding='utf-16'; save a spreadsheet as CSV first."
        )
    announced = re.match(rb'"?sep=([\t -~])"?[,;]*[\r\n]', head)
    unquoted = re.sub(rb'(?<![^\t;,| \r\n])(?:"[^"]*")+', b'"', head)
    lines = [line.decode(errors="replace") for line in unquoted.splitlines()[options.skiprows :]]
    lines = [line for line in lines[:SAMPLE_ROWS] if line.strip()]
    sep = options.sep or (announced[1].decode() if announced else _sniff_separator(path, lines))
    body = "\n".join(lines[1:] or lines)
    spaced = f"{sep} " in body and not re.search(rf'{re.escape(sep)}[^{re.escape(sep)} "\n]', body)
    return Source(path, options.encoding, sep, spaced and sep != " "), bool(announced)


def _sniff_separator(path: str, lines: list[str]) -> str:
    # The sniffer sees separators only: apostrophes and titles would mislead it.
    sample = "\n".join(filter(None, (re.sub(f"[^{SEPARATORS}]+", "", line) for line in lines)))
    if not sample:
        words = [line.split() for line in lines]
        if len(set(map(len, words))) == 1 and sum(map(looks_like_value, words[-1])) > (len(words[-1]) == 1):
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


def _count_titles(rows: list[Record]) -> int:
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


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is like those below it."""
    body = [row for row in body if len(row) == len(first) and row != first]
    if not body:
        return all(map(looks_like_value, filter(None, first)))
    above_values, recurring = [], 0
    for field, column in zip(first, zip(*body, strict=True), strict=True):
        present = [value for value in column if value.lower() not in MARKERS]
        if field.lower() not in MARKERS and 2 * sum(map(looks_like_value, present)) > len(present):
            above_values.append(field)
        recurring += bool(field) and field in column
    return all(map(looks_like_value, above_values)) if above_values else 2 * recurring > len(first)
