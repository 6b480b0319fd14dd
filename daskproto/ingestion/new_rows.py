"""Opening the rows that are to be appended to a store, by the store's own types and markers."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import Message, Option
from ..io.opening import ReadOptions, open_table
from ..io.text.column_types import type_text
from ..io.text.spelling import MARKERS
from ..io.types import check_same_names
from ..schema.choices import Choices
from ..schema.markers import are_marked, with_markers
from ..store.manifest import IngestSettings
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.table import Table
from ..table.values import Kind, decoded

log = logging.getLogger("daskproto")
Key = TypeVar("Key")
Example = TypeVar("Example")

LEADING_ZERO = r"^\s*0\d+\s*$"  # as in the postcode 00501, which a number would lose
TOO_LONG = r"^\s*-?\d{19,}\s*$"  # a 64-bit integer is sure to hold only 18 digits


def open_new_rows(
    stored: Schema, settings: IngestSettings, source: Any, read_options: dict[str, Any], scratch: Path
) -> Table:
    """Open the new rows. Their text is read as the store's types, unless that would lose something."""
    numbers = inferred_numbers(stored, settings)
    undecided = [column for column in stored.columns.values() if is_undecided(column)]
    # A column that is wanted as no type is read as an ingest would read it, which keeps 007 as text.
    wanted = stored.updated(Column(column.name, pa.null()) for column in numbers + undecided)
    table = open_table(source, Choices(key=stored.key, fitted=wanted, keep_all=True), read_options, scratch)
    check_columns(stored, table.schema)
    if not table.n_rows:
        raise ValueError("The table has no rows to append.")

    still_text = [column for column in numbers if table.schema.columns[column.name].kind is Kind.TEXT]
    refuse_codes(table, still_text)
    as_numbers = Choices(fitted=stored.only(column.name for column in still_text))
    table = type_text(table, as_numbers, ReadOptions.of(read_options).spelling)
    return with_markers(table, stored.missing)


def inferred_numbers(stored: Schema, settings: IngestSettings) -> list[Column]:
    """Give the columns that are numbers only because their values so far looked like numbers."""
    declared = {*settings.numeric, *stored.declared_columns}
    return [
        column
        for name, column in stored.columns.items()
        if column.kind is Kind.NUMBER and not column.ordered and name not in declared
    ]


def is_undecided(column: Column) -> bool:
    """Tell whether a stored column is text only because it holds nothing but the likes of NA."""
    if column.kind is not Kind.TEXT or column.dictionary or not column.levels:
        return False
    return all(level.strip().lower() in MARKERS for level in column.levels)


def check_columns(stored: Schema, new: Schema) -> None:
    """Refuse rows with other columns than the store's. Those that no store can keep do not count."""
    storable = []
    for name, column in new.columns.items():
        if column.kind is not Kind.OTHER:
            storable.append(name)
        elif name not in stored.columns:
            announce_not_stored(column)
    check_same_names({"the store": stored.columns, "the new rows": storable})


def announce_not_stored(column: Column) -> None:
    log.warning("Column %r holds %s, and is not stored.", column.name, column.type)


def refuse_codes(new: Table, stored_numbers: list[Column]) -> None:
    """Refuse text that would lose digits as a number. It shows that the stored numbers were codes too."""
    patterns = {}
    for column in stored_numbers:
        is_integer = pa.types.is_integer(column.type)
        patterns[column.name] = f"{LEADING_ZERO}|{TOO_LONG}" if is_integer else LEADING_ZERO
    codes = find_text(new, patterns)
    if not codes:
        return
    name = next(iter(codes))
    raise ValueError(
        Message(
            f"Column {name!r} holds numbers in the store, but the code {codes[name]!r} in the new rows, ",
            "which would lose digits. Ingest all the rows again; if they are numbers, pass ",
            Option("numeric", [name]),
            ".",
        )
    )


def check_markers(old: Table, markers: Mapping[str, list[str]]) -> None:
    """Refuse a new marker for missing values that the stored rows hold as a value."""
    added = {}
    for name, column in old.schema.columns.items():
        known = old.schema.missing.get(name, ())
        unknown = [marker for marker in markers.get(name, ()) if marker not in known]
        if unknown and column.kind is not Kind.EMPTY:
            added[name] = unknown
    if not added:
        return
    held = Runner(old).run("scan", list(added), partial(marked_in, added), first_examples)
    if not held:
        return
    name = next(iter(held))
    raise ValueError(
        Message(
            f"The store already holds {held[name]!r} as a value of {name!r}, so it would be missing in the ",
            "new rows only. Append without it, or ingest all the rows again with ",
            Option("missing", {name: added[name]}),
            ".",
        )
    )


def marked_in(markers: Mapping[str, list[str]], chunk: Chunk) -> dict[str, Any]:
    """Give, for each column that has one, a value that its markers would make missing."""
    found = {}
    for name in markers:
        values = decoded(chunk.columns[name])
        marked = values.filter(are_marked(markers[name], values)).drop_null()
        if len(marked):
            found[name] = marked[0].as_py()
    return found


def find_text(table: Table, patterns: Mapping[str, str]) -> dict[str, str]:
    """Give, for each column of text that has one, a value that matches its pattern."""
    if not patterns:
        return {}
    return Runner(table).run("scan", list(patterns), partial(matches_in, patterns), first_examples)


def matches_in(patterns: Mapping[str, str], chunk: Chunk) -> dict[str, str]:
    found = {}
    for name, pattern in patterns.items():
        texts = decoded(chunk.columns[name])
        matching = texts.filter(pc.match_substring_regex(texts, pattern))
        if len(matching):
            found[name] = matching[0].as_py()
    return found


def first_examples(parts: list[dict[Key, Example]]) -> dict[Key, Example]:
    """Combine the examples that chunks found, keeping the first for each key."""
    return {key: example for part in reversed(parts) for key, example in part.items()}
