"""Typing a workbook's columns. A numeric cell has no locale, so only text cells are ever parsed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from ...schema.choices import Choices
from ...schema.markers import unmarked
from ...table.table import Table
from ...table.values import try_cast
from ..pieces import ArrowPiece
from ..text.clues import Clue, Evidence
from ..text.column_types import Spelling, Typing, decide, is_undeclared, with_typing
from ..text.evidence import survey
from ..text.parse_errors import Locate
from .sheets import CellValue, cell_text

# What a value's text says of the decimal mark. A numeric cell says none of it.
DECIMAL_MARK_CLUES = (Clue.POINT, Clue.COMMA, Clue.UNSURE_POINT, Clue.UNSURE_COMMA)


class CellColumn(NamedTuple):
    values: pa.Array  # in the type that all the cells have, or else as text
    fractions: pa.Array  # float64; null but for the numeric cells that text could not safely stand for


def is_fraction(cell: CellValue) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def cell_column(cells: Sequence[CellValue]) -> CellColumn:
    """Convert a column's cells, which need not all have one type."""
    types = set(map(type, cells)) - {type(None)}
    no_fractions = pa.nulls(len(cells), pa.float64())
    if types and types <= {int, float}:
        numbers = pa.array(cells, pa.float64())
        integers = try_cast(numbers, pa.int64())
        if integers is None:
            return CellColumn(values=numbers, fractions=numbers)
        return CellColumn(values=integers, fractions=no_fractions)
    if len(types) < 2:
        return CellColumn(values=pa.array(cells), fractions=no_fractions)
    # Whole numbers, dates and durations are written in ways that every convention reads alike.
    text = [cell_text(cell) or None for cell in cells]
    fractions = [cell if is_fraction(cell) else None for cell in cells]
    return CellColumn(values=pa.array(text, pa.string()), fractions=pa.array(fractions, pa.float64()))


class SplitColumn(NamedTuple):
    """A column of text in one workbook, as two that are null in each other's rows."""

    to_parse: pa.Array
    fractions: pa.Array
    fractions_as_text: pa.Array  # for messages; without the nulls

    @classmethod
    def of(cls, text: pa.Array, fractions: pa.Array | None, markers: Sequence[str]) -> Self:
        text = unmarked(markers, text)
        if fractions is None:  # the column comes from a folder's name
            fractions = pa.nulls(len(text), pa.float64())
        fractions = pc.if_else(text.is_valid(), fractions, None)  # a marker may be a fraction, such as -9.9
        numeric = fractions.is_valid()
        return cls(
            to_parse=pc.if_else(numeric, None, text),
            fractions=fractions,
            fractions_as_text=text.filter(numeric),
        )

    def evidence(self) -> Evidence:
        """Numeric cells show that a column holds numbers, and nothing of how its text spells them."""
        _, of_text = survey(self.to_parse)
        if not len(self.fractions_as_text):
            return of_text
        _, of_numbers = survey(self.fractions_as_text)
        examples = {
            clue: value for clue, value in of_numbers.examples.items() if clue not in DECIMAL_MARK_CLUES
        }
        examples[Clue.FRACTION] = self.fractions_as_text[0].as_py()
        return of_text + replace(of_numbers, examples=examples)


def decide_cells(
    evidence: dict[str, Evidence], choices: Choices, spelling: Spelling, locate: Locate
) -> Typing:
    """Decide as for a file with commas, where 1,2 may be ticked answers; but never assume a decimal point."""
    lenient = decide(evidence, choices, spelling, locate, point_by_default=True)
    # The columns that are no words are decided again, now without that assumption.
    typed = {
        name: evidence[name] for name, reading in lenient.readings.items() if reading.type != pa.string()
    }
    strict = decide(typed, choices, spelling, locate, point_by_default=False)
    notices = list(dict.fromkeys(lenient.notices + strict.notices))
    return Typing(lenient.readings | strict.readings, notices)


def type_cells(
    table: Table,
    sheets: Sequence[Mapping[str, CellColumn]],
    choices: Choices,
    spelling: Spelling,
    locate: Locate,
) -> Table:
    """Type the text of a table that has one piece for each of the `sheets`."""
    if not table.n_rows:
        return table
    pieces = [ArrowPiece(dict(piece.columns)) for piece in table.source.pieces]
    split: dict[str, list[SplitColumn]] = {}
    for name, column in table.schema.columns.items():
        if not is_undeclared(column, choices):
            continue
        split[name] = []
        for piece, sheet in zip(pieces, sheets, strict=True):
            fractions = sheet[name].fractions if name in sheet else None
            split[name].append(SplitColumn.of(piece.columns[name], fractions, choices.markers(name)))
    evidence = {name: sum((part.evidence() for part in parts), Evidence()) for name, parts in split.items()}
    typing = decide_cells(evidence, choices, spelling, locate)

    # Fractions rejoin their columns now. What is still text after that is converted as it is read.
    for name, reading in typing.readings.items():
        if reading.type == pa.float64():
            for piece, part in zip(pieces, split[name], strict=True):
                piece.columns[name] = pc.coalesce(part.fractions, reading.convert(part.to_parse))
    source = replace(table.source, pieces=pieces)
    return with_typing(replace(table, source=source), typing, choices)
