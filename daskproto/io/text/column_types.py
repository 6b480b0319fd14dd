"""The one step that types text, whatever its source: as numbers, dates, durations or words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import Message, Option
from ...schema.choices import Choices
from ...schema.markers import unmarked
from ...table.chunk import Chunk
from ...table.column import Column
from ...table.runner import Runner
from ...table.schema import Convention
from ...table.table import Table
from ...table.tree import join_lists
from ...table.values import Kind, decoded, excerpt, kind_of
from .clues import Evidence, add_evidence
from .decision import Decision, TableHints
from .evidence import survey
from .notices import notices_of
from .parse_errors import Locate, Unreadable, refusal
from .readings import Reading, wanted_kind
from .spelling import MARKERS, could_be_typed

log = logging.getLogger("daskproto")

# A column whose first rows are all words is taken for text, which spares most tables a pass.
N_FIRST_ROWS = 256
# Besides the point and the comma: two apostrophes, a space, and two no-break spaces.
THOUSANDS_MARKS = (".", ",", "'", "’", " ", "\xa0", "\u202f")
# The decimal mark that a thousands mark implies. A space or an apostrophe implies none.
DECIMAL_BESIDE = {",": ".", ".": ","}


@dataclass(frozen=True)
class Spelling:
    """How the user says that values are spelt. Named as in `pandas.read_csv`."""

    decimal: str | None = None
    thousands: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        decimal = Option("decimal")
        thousands = Option("thousands")
        if self.decimal not in (None, ".", ","):
            raise ValueError(Message(decimal, f" must be '.' or ',', not {self.decimal!r}."))
        if self.thousands not in (None, *THOUSANDS_MARKS):
            allowed = "',', '.', a space or an apostrophe"
            raise ValueError(Message(thousands, f" must be {allowed}, not {self.thousands!r}."))
        if self.decimal and self.decimal == self.thousands:
            problem = f" must differ, but both are {self.decimal!r}."
            raise ValueError(Message(decimal, " and ", thousands, problem))

    @property
    def convention(self) -> Convention:
        decimal = self.decimal
        if not decimal and self.thousands:
            decimal = DECIMAL_BESIDE.get(self.thousands)
        return Convention(decimal=decimal, dayfirst=self.dayfirst)


class Typing(NamedTuple):
    """How a table's columns of text are read, and what the user should be told of that."""

    readings: dict[str, Reading]
    notices: list[str]


def decide(
    evidence: dict[str, Evidence],
    choices: Choices,
    given: Spelling,
    locate: Locate,
    point_by_default: bool = True,
) -> Typing:
    """Decide over whole columns. What cannot be read, or could be in two ways, is a ValueError.

    `point_by_default` says whether 1.234 is a decimal where nothing else tells.
    """
    hints = TableHints.of(evidence.values(), point_by_default)
    readings = {}
    notices = []
    faults = []
    for name, found in evidence.items():
        decision = Decision(name=name, evidence=found, choices=choices, given=given.convention, hints=hints)
        try:
            readings[name] = decision.reading()
        except Unreadable as fault:
            faults.append(fault)
        else:
            notices += notices_of(decision, readings[name])
    if faults:
        raise refusal(faults, locate)
    return Typing(readings, notices)


def convert_if_text(reading: Reading, markers: Sequence[str], column: pa.Array) -> pa.Array:
    """A reader may have converted the column already."""
    if kind_of(column.type) is not Kind.TEXT:
        return column
    return reading.convert(unmarked(markers, column))


def with_typing(table: Table, typing: Typing, choices: Choices) -> Table:
    """Log the notices, and give a table whose text is converted as it is read."""
    for notice in typing.notices:
        log.warning(notice)

    columns = []
    converters = {}
    conventions = dict(table.schema.conventions)
    date_orders = dict(table.schema.date_orders)
    for name, reading in typing.readings.items():
        columns.append(Column(name, reading.type))
        converters[name] = partial(convert_if_text, reading, choices.markers(name))
        if reading.convention != Convention():
            conventions[name] = reading.convention
        if reading.date_orders:
            date_orders[name] = dict(reading.date_orders)
    schema = replace(table.schema.updated(columns), conventions=conventions, date_orders=date_orders)
    return table.converted(converters, schema)


def is_undeclared(column: Column, choices: Choices) -> bool:
    """Tell whether a column is text of which nobody has said that it is words."""
    name = column.name
    if column.kind is not Kind.TEXT:
        return False
    if column.dictionary or name in choices.key or name in choices.categorical:
        return False
    if choices.fitted is not None and choices.leaves_out(name):  # the model never reads it
        return False
    return wanted_kind(name, choices) is not Kind.TEXT


def are_all_words(values: pa.Array) -> bool:
    """Tell whether there are words among some values, and nothing else but markers."""
    texts = [text.strip() for text in decoded(values).unique().drop_null().to_pylist()]
    present = [text for text in texts if text.lower() not in MARKERS]
    return bool(present) and not any(could_be_typed(text) for text in present)


def survey_chunk(markers: dict[str, list[str]], chunk: Chunk) -> dict[str, Evidence]:
    """Give the evidence of the columns that `markers` names, without the user's markers of each."""
    evidence = {}
    for name, column_markers in markers.items():
        _, evidence[name] = survey(unmarked(column_markers, chunk.columns[name]))
    return evidence


def first_row_holding(name: str, value: str, chunk: Chunk) -> list[int]:
    """Give the chunk's first row that holds a value, or none, as a list that joins those of other chunks."""
    texts = pc.utf8_trim_whitespace(decoded(chunk.columns[name]))
    row = pc.index(texts, value).as_py()
    return [chunk.start + row] if row >= 0 else []


def locate_row(table: Table, name: str, value: str) -> str:
    """Say in which row a column first holds a value, which takes a pass."""
    rows = Runner(table).run("scan", [name], partial(first_row_holding, name, value), join_lists)
    return f"holds {excerpt(value)} in row {rows[0]:,}"


def type_text(table: Table, choices: Choices, given: Spelling, locate: Locate | None = None) -> Table:
    """Type the text of a table whose reader has not gathered the evidence already."""
    names = [name for name, column in table.schema.columns.items() if is_undeclared(column, choices)]
    if table.store:  # its types are settled, unless a model or the user says otherwise
        names = [name for name in names if wanted_kind(name, choices)]
    if not names or not table.n_rows:
        return table

    runner = Runner(table)
    head = runner.head(names, N_FIRST_ROWS)
    markers = {}  # of each column that has to be surveyed
    for name in names:
        first_values = unmarked(choices.markers(name), head.columns[name][:N_FIRST_ROWS])
        if not are_all_words(first_values):
            markers[name] = choices.markers(name)
    if not markers:
        return table

    evidence = runner.run("scan", list(markers), partial(survey_chunk, markers), add_evidence)
    table = replace(table, opening_passes=runner.n_passes)
    if locate is None:
        locate = partial(locate_row, table)
    return with_typing(table, decide(evidence, choices, given, locate), choices)
