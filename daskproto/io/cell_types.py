"""Typing a workbook's columns. A numeric cell has no locale, so only text cells are ever parsed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..schema.choices import Choices
from ..schema.markers import unmarked
from ..table.table import Table
from ..table.values import try_cast
from .frames import ArrowPiece
from .sheets import cell_text
from .text.column_types import Locate, Spelling, Typing, decide, is_undeclared, with_typing
from .text.evidence import Clue, Evidence, survey

DECIMAL_MARK_CLUES = (Clue.POINT, Clue.COMMA, Clue.UNSURE_POINT, Clue.UNSURE_COMMA)


class CellColumn(NamedTuple):
    values: pa.Array  # in the type that all the cells have, or else as text
    fractions: pa.Array  # float64; null but for the numeric cells that text could not safely stand for


def cell_column(cells: Sequence[Any]) -> CellColumn:
    types = set(map(type, cells)) - {type(None)}
    no_fractions = pa.nulls(len(cells), pa.float64())
    if types and types <= {int, float}:
        numbers = pa.array(cells, pa.float64())
        integers = try_cast(numbers, pa.int64())
        return CellColumn(numbers, numbers) if integers is None else CellColumn(integers, no_fractions)
    if len(types) < 2:
        return CellColumn(pa.array(cells), no_fractions)
    # Whole numbers, dates and durations are written in ways that every convention reads alike.
    text = [cell_text(cell) or None for cell in cells]
    fractions = [cell if isinstance(cell, float) and not cell.is_integer() else None for cell in cells]
    return CellColumn(pa.array(text, pa.string()), pa.array(fractions, pa.float64()))


class SplitColumn(NamedTuple):
    """A column of text in one workbook, as two that are null in each other's rows."""

    to_parse: pa.Array
    fractions: pa.Array
    fractions_as_text: pa.Array  # for messages; without the nulls

    @classmethod
    def of(cls, text: pa.Array, fractions: pa.Array | None, markers: Sequence[str]) -> "SplitColumn":
        text = unmarked(markers, text)
        if fractions is None:  # the column comes from a folder's name
            fractions = pa.nulls(len(text), pa.float64())
        fractions = pc.if_else(text.is_valid(), fractions, None)
        is_fraction = fractions.is_valid()
        return cls(pc.if_else(is_fraction, None, text), fractions, text.filter(is_fraction))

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
        if is_undeclared(column, choices):
            split[name] = [
                SplitColumn.of(
                    piece.columns[name],
                    sheet[name].fractions if name in sheet else None,
                    choices.markers(name),
                )
                for piece, sheet in zip(pieces, sheets, strict=True)
            ]
    evidence = {name: sum((part.evidence() for part in parts), Evidence()) for name, parts in split.items()}
    typing = decide_cells(evidence, choices, spelling, locate)
    for name, reading in typing.readings.items():
        if reading.type == pa.float64():
            for piece, part in zip(pieces, split[name], strict=True):
                piece.columns[name] = pc.coalesce(part.fractions, reading.convert(part.to_parse))
    # What is still text is converted as it is read.
    return with_typing(replace(table, source=replace(table.source, pieces=pieces)), typing, choices)
