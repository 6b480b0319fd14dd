"""The one step that types text, whatever its source: as numbers, dates, durations or words."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...schema.choices import Choices
from ...schema.markers import unmarked
from ...table.chunk import Chunk
from ...table.column import Column
from ...table.runner import Runner
from ...table.schema import Convention
from ...table.table import Table
from ...table.tree import join_lists
from ...table.values import Kind, decoded, kind_of
from . import spelling
from .evidence import Evidence, add_evidence, survey
from .parse_errors import Unreadable, refusal
from .readings import Decision, Reading, table_hints, wanted_kind

log = logging.getLogger("daskproto")
FIRST_ROWS = 256  # that show whether a column is plainly words
Locate = Callable[[str, str], str]  # says where a column holds a value, which may take a read


@dataclass(frozen=True)
class Spelling:
    """How the user says that values are spelt. Named as in `pandas.read_csv`."""

    decimal: str | None = None
    thousands: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, *".,'’ \xa0\u202f"):
            raise ValueError(f"thousands must be ',', '.', a space or an apostrophe, not {self.thousands!r}.")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError(f"decimal and thousands must differ, but both are {self.decimal!r}.")

    @property
    def convention(self) -> Convention:
        return Convention(self.decimal or {",": ".", ".": ","}.get(self.thousands or ""), self.dayfirst)


class Typing(NamedTuple):
    readings: dict[str, Reading]
    notices: list[str]


def decide(
    evidence: dict[str, Evidence],
    choices: Choices,
    given: Spelling,
    locate: Locate,
    point_by_default: bool = True,
) -> Typing:
    """Decide over whole columns. What cannot be read, or could be in two ways, is a ValueError."""
    typing = Typing({}, [])
    shared = table_hints(evidence.values(), point_by_default)
    faults = []
    for name, found in evidence.items():
        decision = Decision(name, found, choices, given.convention, shared, point_by_default)
        try:
            typing.readings[name] = decision.reading()
        except Unreadable as fault:
            faults.append(fault)
        else:
            typing.notices.extend(decision.notices(typing.readings[name]))
    if faults:
        raise refusal(faults, locate)
    return typing


def convert(reading: Reading, markers: Sequence[str], column: pa.Array) -> pa.Array:
    return reading.convert(unmarked(markers, column)) if kind_of(column.type) is Kind.TEXT else column


def with_typing(table: Table, typing: Typing, choices: Choices) -> Table:
    """Give a table whose text is converted as it is read."""
    for notice in typing.notices:
        log.warning(notice)
    readings = typing.readings
    schema = table.schema.updated(Column(name, reading.type) for name, reading in readings.items())
    conventions = {
        name: each.convention for name, each in readings.items() if each.convention != Convention()
    }
    converters = {
        name: partial(convert, reading, choices.markers(name)) for name, reading in readings.items()
    }
    date_orders = {name: dict(each.date_orders) for name, each in readings.items() if each.date_orders}
    schema = replace(
        schema, conventions=schema.conventions | conventions, date_orders=schema.date_orders | date_orders
    )
    return table.converted(converters, schema)


def is_undeclared(column: Column, choices: Choices) -> bool:
    """Tell whether a column is text of which nobody has said that it is words."""
    name = column.name
    declared = column.dictionary or name in choices.key or name in choices.categorical
    unread = choices.fitted is not None and choices.leaves_out(name)
    return (
        column.kind is Kind.TEXT
        and not declared
        and not unread
        and wanted_kind(name, choices) is not Kind.TEXT
    )


def is_words(first: pa.Array) -> bool:
    """Tell whether a column starts with words alone. It could then be nothing else."""
    texts = [text.strip() for text in decoded(first).unique().drop_null().to_pylist()]
    words = [text for text in texts if text.lower() not in spelling.MARKERS]
    return bool(words) and not any(map(spelling.could_be_typed, words))


def survey_chunk(markers: dict[str, list[str]], chunk: Chunk) -> dict[str, Evidence]:
    return {name: survey(unmarked(markers[name], chunk.columns[name]))[1] for name in markers}


def rows_holding(name: str, value: str, chunk: Chunk) -> list[int]:
    row = pc.index(pc.utf8_trim_whitespace(decoded(chunk.columns[name])), value).as_py()
    return [chunk.start + row] if row >= 0 else []


def locate_row(table: Table, name: str, value: str) -> str:
    rows = Runner(table).run("scan", [name], partial(rows_holding, name, value), join_lists)
    return f"holds {value[:60]!r} in row {rows[0]:,}"


def type_text(table: Table, choices: Choices, given: Spelling, locate: Locate | None = None) -> Table:
    """Type the text of a table whose reader has not gathered the evidence already."""
    names = [name for name, column in table.schema.columns.items() if is_undeclared(column, choices)]
    if table.store:  # its types are settled, unless a model or the user says otherwise
        names = [name for name in names if wanted_kind(name, choices)]
    if not names or not table.n_rows:
        return table
    runner = Runner(table)
    first = runner.head(names, FIRST_ROWS).columns
    markers = {name: choices.markers(name) for name in names}
    markers = {
        name: marks
        for name, marks in markers.items()
        if not is_words(unmarked(marks, first[name][:FIRST_ROWS]))
    }
    if not markers:
        return table
    found = runner.run("scan", list(markers), partial(survey_chunk, markers), add_evidence)
    table = replace(table, opening_passes=runner.n_passes)
    return with_typing(table, decide(found, choices, given, locate or partial(locate_row, table)), choices)
