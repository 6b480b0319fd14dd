"""The one step that types text, whatever its source: as numbers, dates, durations or words."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..table.chunk import Chunk
from ..table.column import Column
from ..table.passes import join_lists, run_pass
from ..table.schema import Convention
from ..table.table import Table
from ..table.values import Kind, decoded, kind_of
from . import spelling
from .choices import Choices
from .evidence import Evidence, add_evidence, survey
from .readings import Decision, Reading, shared_convention, wanted_kind

log = logging.getLogger("daskproto")
FIRST_ROWS = 256  # that show whether a column is plainly words


@dataclass(frozen=True)
class Spelling:
    """How the user says that values are spelt. Named as in `pandas.read_csv`; `missing` adds markers."""

    decimal: str | None = None
    thousands: str | None = None
    dayfirst: bool | None = None
    missing: Sequence[str] = ()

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

    def unmarked(self, column: pa.Array) -> pa.Array:
        """Make the user's markers of missing null."""
        markers = [self.missing] if isinstance(self.missing, str) else self.missing
        if not len(markers):
            return column
        column, marks = decoded(column), pa.array([str(marker).strip() for marker in markers])
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(column), marks), None, column)


class Typing(NamedTuple):
    readings: dict[str, Reading]
    notices: list[str]


def decide(
    evidence: dict[str, Evidence],
    choices: Choices,
    given: Spelling,
    locate: Callable[[str, str], str],
    point_by_default: bool = True,
) -> Typing:
    """Decide over whole columns. What cannot be read, or could be in two ways, is a ValueError."""
    typing, shared = Typing({}, []), shared_convention(evidence.values())
    for name, found in evidence.items():
        decision = Decision(name, found, choices, given.convention, shared, point_by_default, locate)
        typing.readings[name] = decision.reading()
        typing.notices.extend(decision.notices(typing.readings[name]))
    return typing


def convert(reading: Reading, given: Spelling, column: pa.Array) -> pa.Array:
    return reading.convert(given.unmarked(column)) if kind_of(column.type) is Kind.TEXT else column


def with_typing(table: Table, typing: Typing, given: Spelling) -> Table:
    """Give a table whose text is converted as it is read."""
    for notice in typing.notices:
        log.warning(notice)
    readings = typing.readings
    schema = table.schema.updated(Column(name, reading.type) for name, reading in readings.items())
    conventions = {
        name: each.convention for name, each in readings.items() if each.convention != Convention()
    }
    converters = {name: partial(convert, reading, given) for name, reading in readings.items()}
    return replace(
        table,
        schema=replace(schema, conventions=schema.conventions | conventions),
        source=replace(table.source, converters=converters),
    )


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


def survey_chunk(names: list[str], given: Spelling, chunk: Chunk) -> dict[str, Evidence]:
    return {name: survey(given.unmarked(chunk.columns[name]))[1] for name in names}


def rows_holding(name: str, value: str, chunk: Chunk) -> list[int]:
    row = pc.index(pc.utf8_trim_whitespace(decoded(chunk.columns[name])), value).as_py()
    return [chunk.start + row] if row >= 0 else []


def locate(table: Table, name: str, value: str) -> str:
    rows = run_pass(table, "scan", [name], partial(rows_holding, name, value), join_lists)
    return f"holds {value[:60]!r} in row {rows[0]:,}"


def type_text(table: Table, choices: Choices, given: Spelling) -> Table:
    """Type the text of a table whose reader has not gathered the evidence already."""
    names = [name for name, column in table.schema.columns.items() if is_undeclared(column, choices)]
    if table.source.store:  # its types are settled, unless a model or the user says otherwise
        names = [name for name in names if wanted_kind(name, choices)]
    if not names or not table.n_rows:
        return table
    first = table.head(names, FIRST_ROWS).columns
    words = [name for name in names if is_words(given.unmarked(first[name][:FIRST_ROWS]))]
    names = [name for name in names if name not in words]
    found = run_pass(table, "scan", names, partial(survey_chunk, names, given), add_evidence) if names else {}
    typing = decide(found, choices, given, partial(locate, table))
    if len(given.missing):
        typing.readings.update(dict.fromkeys(words, Reading(pa.string())))
    return with_typing(table, typing, given) if typing.readings else table
