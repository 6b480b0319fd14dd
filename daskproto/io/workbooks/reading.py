"""A table out of one sheet of each of some workbooks."""

import logging
from dataclasses import replace
from functools import partial

import pyarrow as pa
from fsspec import AbstractFileSystem

from ...errors import Message, Option
from ...files.concurrency import concurrently
from ...schema.choices import Choices
from ...table.table import Table
from ...table.values import first_few
from ..footer_row import refuse_totals
from ..headers import FileDialect, FileLayout, find_layout, locate
from ..request import Files, Request
from ..whole import check_whole, from_whole
from .cell_types import CellColumn, cell_column, type_cells
from .outlines import Cell, Merge
from .sheets import Sheet, cell_text, read_sheet

log = logging.getLogger("daskproto")


def body_rows(sheet: Sheet, layout: FileLayout, rows: range) -> list[int]:
    """Give those of some rows that hold the table's values."""
    start = max(rows.start, layout.start.number)
    stop = min(rows.stop, len(sheet.cells))
    return [row for row in range(start, stop) if row not in layout.skipped]


def holds_body_value(sheet: Sheet, layout: FileLayout, merge: Merge) -> bool:
    """Tell whether a merged cell has a value, and it is no name of a column."""
    row, column = merge.first
    in_header = row < layout.start.number and row not in layout.skipped
    if in_header or row >= len(sheet.cells) or column >= len(layout.names):
        return False
    return sheet.cells[row][column] is not None


def fill_merged(sheet: Sheet, layout: FileLayout) -> None:
    """Copy a merged cell's value to every row that it spans. A value belongs to one column, the first."""
    across_columns = []
    text_size = 0  # that the copies will take as text
    for merge in sheet.merges:
        first, last = merge
        rows = body_rows(sheet, layout, range(first.row, last.row + 1))
        if not rows or not holds_body_value(sheet, layout, merge):
            continue
        value = sheet.cells[first.row][first.column]
        text_size += len(rows) * len(cell_text(value))
        for row in rows:
            sheet.cells[row][first.column] = value
        if last.column > first.column:
            across_columns.append(f"{first}:{last}")
    check_whole(sheet.path, n_bytes=text_size)
    if across_columns:
        log.warning(
            "Cells are merged across columns in %s: %s. Each value is read in its first column only.",
            sheet.title,
            first_few(across_columns),
        )


def is_needed(name: str, choices: Choices) -> bool:
    """Tell whether a column is clustered, or goes beside a model's results."""
    if choices.fitted and (choices.keep_all or name in choices.ignore):
        return True
    return name in choices.key or name in choices.sample_weight or not choices.leaves_out(name)


def uncomputed_error(sheet: Sheet, cell: Cell, ignorable: str | None = None) -> ValueError:
    """`ignorable` is the cell's column, if leaving that out is a remedy too."""
    message = Message(
        f"Cell {cell} of {sheet.title} is a formula that was saved without its value. Open the workbook "
        "in Excel or LibreOffice, recalculate it and save it"
    )
    if ignorable is not None:
        message = Message(message, ", or pass ", Option("ignore", [ignorable]))
    return ValueError(Message(message, "."))


def refuse_uncomputed(sheet: Sheet, layout: FileLayout, choices: Choices) -> None:
    """Refuse a formula without a value, unless nothing reads its cell."""
    choices = choices.among(layout.names, {})
    for cell in sheet.uncomputed:
        if cell.row in layout.skipped:
            continue
        if cell.row < layout.start.number or cell.column >= len(layout.names):
            raise uncomputed_error(sheet, cell)
        name = layout.names[cell.column]
        if is_needed(name, choices):
            raise uncomputed_error(sheet, cell, ignorable=None if choices.fitted else name)


def columns_of(sheet: Sheet, layout: FileLayout) -> dict[str, CellColumn]:
    """Give the table's columns, without the empty ones that have no name."""
    rows = [sheet.cells[row] for row in body_rows(sheet, layout, range(len(sheet.cells)))]
    by_column = zip(*rows, strict=True) if rows else [()] * len(layout.names)
    columns = {}
    for name, cells in zip(layout.names, by_column, strict=True):
        column = cell_column(cells)
        is_margin = name.startswith("Unnamed: ") and column.values.type == pa.null()
        if not is_margin:
            columns[name] = column
    return columns


def open_sheet(
    fs: AbstractFileSystem, dialect: FileDialect, choices: Choices, path: str
) -> tuple[Sheet, FileLayout]:
    """Give a workbook's sheet, and where the table lies in it."""
    sheet = read_sheet(fs, path, dialect.sheet)
    known_names = choices.fitted.columns if choices.fitted else ()
    try:
        layout = find_layout(sheet, dialect, known_names)
    except ValueError:
        # Where formulas leave gaps, those are the likelier cause.
        unskipped = [cell for cell in sheet.uncomputed if cell.row not in dialect.skipped]
        if unskipped:
            raise uncomputed_error(sheet, unskipped[0]) from None
        raise
    refuse_uncomputed(sheet, layout, choices)
    return sheet, layout


def read_workbooks(files: Files, request: Request) -> Table:
    layouts = []
    sheets = []
    by_file = {}
    open_one = partial(open_sheet, files.fs, request.options.dialect, request.choices)
    opened = concurrently(files.fs, open_one, files.paths)
    for path, (sheet, layout) in zip(files.paths, opened, strict=True):
        for notice in layout.notices:
            log.warning(notice)
        fill_merged(sheet, layout)
        columns = columns_of(sheet, layout)
        layouts.append(layout)
        sheets.append(columns)
        by_file[path] = {name: column.values for name, column in columns.items()}
    table = from_whole(files, by_file)
    choices = request.choices.among(table.schema.columns, {})
    table = type_cells(table, sheets, choices, request.options.spelling, partial(locate, layouts))

    # A row of totals shows only once the columns are numbers.
    for layout, piece, n_rows in zip(layouts, table.source.pieces, table.source.lengths, strict=True):
        typed = {name: table.conversions.column(piece.columns, name) for name in piece.columns}
        refuse_totals(layout, [partial(pa.record_batch, typed)], n_rows)
    return replace(table, schema=replace(table.schema, from_text=True))
