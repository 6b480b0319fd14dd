"""Excel and OpenDocument workbooks, through calamine."""

import logging
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from ..schema.choices import Choices
from ..schema.text import Spelling, type_text
from ..table.table import Table
from .formats import check_whole, refuse_foreign
from .headers import FileDialect, FileLayout, Row, find_layout, locate
from .listing import File, partition_values
from .totals import refuse_totals
from .whole import ColumnArrays, from_whole

log = logging.getLogger("daskproto")


def cell_text(cell: Any) -> str:
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


class Sheet(NamedTuple):
    path: str
    name: str
    cells: list[list[Any]]  # by row, from A1; None where a cell is empty or holds an error

    def place(self, line: int) -> str:
        return f"row {line:,} of sheet {self.name!r} in {os.path.basename(self.path)}"

    def rows(self) -> Iterator[Row]:
        for number, cells in enumerate(self.cells):
            yield Row(number, number + 1, list(map(cell_text, cells)))


def choose_sheet(book: Any, path: str, wanted: str | int | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted in names:
        return load(wanted)
    if str(wanted).isdecimal() and int(str(wanted)) < len(names):
        return load(names[int(str(wanted))])
    if wanted is not None:
        raise ValueError(f"{path} has no sheet {wanted!r}. Its sheets are {', '.join(map(repr, names))}.")
    sheets = (
        load(each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    )
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) > 1:
        listed = ", ".join(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in filled)
        longest = max(filled, key=lambda sheet: sheet.height).name
        raise ValueError(f"{path} has several sheets with data: {listed}. Name one, as in sheet={longest!r}.")
    return filled[0] if filled else load(names[0])


def read_sheet(fs: Any, path: str, wanted: str | int | None) -> Sheet:
    from python_calamine import CalamineError, PasswordError, load_workbook

    check_whole(path, fs.size(path))
    with fs.open(path) as file:
        with suppress(zipfile.BadZipFile):  # the older formats are no archives
            check_whole(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        try:
            sheet = choose_sheet(load_workbook(file), path, wanted)
        except PasswordError:
            raise ValueError(f"{path} has a password. Save a copy without it.") from None
        except CalamineError as error:
            if (
                (head := fs.cat_file(path, start=0, end=512)).lstrip().startswith(b"<")
            ):  # as web pages export them
                refuse_foreign(path, head)
            raise ValueError(
                f"{path} cannot be read as a workbook ({error}). If it is a text file, name it .csv."
            ) from None
    check_whole(path, n_cells=(sheet.total_height + 1) * (sheet.total_width + 1))
    return Sheet(path, sheet.name, sheet.to_python(skip_empty_area=False, empty_as_none=True))


def cells_as_array(cells: Sequence[Any]) -> pa.Array:
    """Keep the type that all of a column's cells have. A mix is text, which is then typed like any other."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pa.array(cells, pa.float64())
        with suppress(pa.ArrowInvalid):
            return numbers.cast(pa.int64())
        return numbers
    if len(types) < 2:
        return pa.array(cells)
    return pa.array([cell_text(cell) or None for cell in cells], pa.string())


def arrays_of(sheet: Sheet, layout: FileLayout) -> ColumnArrays:
    numbers = range(layout.start.number, len(sheet.cells))
    rows = [sheet.cells[number] for number in numbers if number not in layout.skipped]
    columns = zip(*rows, strict=True) if rows else [()] * len(layout.names)
    arrays = dict(zip(layout.names, map(cells_as_array, columns), strict=True))
    margins = [name for name in arrays if name.startswith("Unnamed: ") and arrays[name].type == pa.null()]
    return {name: array for name, array in arrays.items() if name not in margins}


def from_workbooks(
    fs: Any, files: list[File], dialect: FileDialect, spelling: Spelling, choices: Choices
) -> Table:
    layouts, arrays = [], {}
    for path, _ in files:
        sheet = read_sheet(fs, path, dialect.sheet)
        layouts.append(
            layout := find_layout(sheet, dialect, choices.fitted.columns if choices.fitted else ())
        )
        arrays[path] = arrays_of(sheet, layout)
        for notice in layout.notices:
            log.warning(notice)
    table = from_whole(fs, arrays, partition_values(files))
    table = type_text(table, choices.among(table.schema.columns, {}), spelling, partial(locate, layouts))
    for layout, piece, n_rows in zip(layouts, table.source.pieces, table.source.lengths, strict=True):
        typed = {name: table.source.column(piece.columns, name) for name in piece.columns}
        refuse_totals(layout, [partial(pa.record_batch, typed)], n_rows)
    return replace(table, schema=replace(table.schema, from_text=True))
