"""One sheet's cells, out of an Excel or OpenDocument workbook, through calamine."""

import datetime
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fsspec import AbstractFileSystem
from python_calamine import (
    CalamineError,
    CalamineSheet,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from ...errors import Message, Option
from ..formats import refuse_foreign
from ..headers import Row
from ..whole import check_whole
from .outlines import Cell, Merge, Outline, XlsxParts, ods_outlines

# A sheet may span this many cells, however few of them have values: they take little memory.
MOST_UNQUESTIONED_CELLS = 2**22
# A larger one may span this many times the rows and columns that have values. More means a stray cell.
MOST_SPREAD = 10
# Enough of a file's start to tell a web page by, after any blank lines.
HEAD_BYTES = 512

CellValue = bool | int | float | str | datetime.date | datetime.time | datetime.timedelta | None


def cell_text(cell: CellValue) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():  # a workbook saves 12 as 12.0
        return str(int(cell))
    return str(cell)


def sheet_title(path: str, name: str) -> str:
    return f"sheet {name!r} in {os.path.basename(path)}"


@dataclass(frozen=True, kw_only=True)
class Sheet:
    path: str
    name: str
    cells: list[list[CellValue]]  # by row, from A1; None where a cell is empty, and "" where it has an error
    merges: list[Merge]
    uncomputed: list[Cell]  # formulas that were saved without a value

    @property
    def title(self) -> str:
        return sheet_title(self.path, self.name)

    def place(self, line: int) -> str:
        return f"row {line:,} of {self.title}"

    def rows(self) -> Iterator[Row]:
        for number, cells in enumerate(self.cells):
            yield Row(number=number, line=number + 1, fields=list(map(cell_text, cells)))


def check_outline(path: str, name: str, outline: Outline) -> None:
    """Refuse a sheet that would take far more memory than its values need, or more than the limit."""
    height = outline.lowest.row + 1
    width = outline.rightmost.column + 1
    n_rows = outline.n_filled_rows
    n_columns = len(outline.filled_columns)
    if height * width > max(MOST_UNQUESTIONED_CELLS, MOST_SPREAD * n_rows * n_columns):
        # The stray cell lies in the direction that is emptier.
        stray = outline.lowest if height / n_rows > width / n_columns else outline.rightmost
        raise ValueError(
            f"Cell {stray} of {sheet_title(path, name)} lies far from the rest: only {n_rows:,} rows and "
            f"{n_columns:,} columns have values. Delete it, or copy the table to a sheet of its own."
        )
    check_whole(path, n_bytes=outline.text_size, n_cells=height * width)


class Workbook:
    """Loads no sheet before its outline, if it has one, has been checked."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self.path = path
        self.xlsx: XlsxParts | None = None
        self.outlines: dict[str, Outline] = {}
        with suppress(zipfile.BadZipFile):  # the oldest format is no archive
            archive = zipfile.ZipFile(file)
            check_whole(path, n_bytes=sum(member.file_size for member in archive.infolist()))
            self.xlsx = XlsxParts(archive)
            self.outlines = ods_outlines(archive)
        self.is_ods = bool(self.outlines)
        for name, outline in self.outlines.items():  # calamine loads all of these at once
            check_outline(path, name, outline)
        file.seek(0)
        self.book = load_workbook(file)

    def load(self, name: str) -> CalamineSheet:
        if self.xlsx and not self.is_ods and not self.xlsx.is_plain(name):
            self.outlines[name] = self.xlsx.outline(name)
            check_outline(self.path, name, self.outlines[name])
        return self.book.get_sheet_by_name(name, load_merged_cells=not self.is_ods)

    def load_wanted(self, wanted: str | int) -> CalamineSheet:
        """Load a sheet by its name or, failing that, by its place from 0."""
        names = self.book.sheet_names
        text = str(wanted)
        if wanted in names:
            return self.load(text)
        if text.isdecimal() and int(text) < len(names):
            return self.load(names[int(text)])
        listed = ", ".join(map(repr, names))
        raise ValueError(f"{self.path} has no sheet {wanted!r}. Its sheets are {listed}.")

    def load_only_table(self) -> CalamineSheet:
        """Load the one visible sheet that has data, or the first sheet if none has."""
        visible = [
            self.load(each.name)
            for each in self.book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        ]
        filled = [sheet for sheet in visible if sheet.height]
        if not filled:
            return self.load(self.book.sheet_names[0])
        if len(filled) > 1:
            listed = ", ".join(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in filled)
            longest = max(filled, key=lambda sheet: sheet.height)
            problem = f"{self.path} has several sheets with data: {listed}."
            raise ValueError(Message(problem, " Name one, as in ", Option("sheet", longest.name), "."))
        return filled[0]

    def sheet(self, wanted: str | int | None) -> Sheet:
        loaded = self.load_only_table() if wanted is None else self.load_wanted(wanted)
        # calamine's totals are the places of the last row and the last column, from 0.
        check_whole(self.path, n_cells=(loaded.total_height + 1) * (loaded.total_width + 1))
        outline = self.outlines.get(loaded.name, Outline())
        if self.is_ods:
            merges = outline.merges
        else:
            merges = [Merge(Cell(*first), Cell(*last)) for first, last in loaded.merged_cell_ranges]
        return Sheet(
            path=self.path,
            name=loaded.name,
            cells=loaded.to_python(skip_empty_area=False, empty_as_none=True),
            merges=merges,
            uncomputed=outline.uncomputed,
        )


def has_password(fs: AbstractFileSystem, path: str) -> bool:
    """calamine tells a password from an unknown format only if a file's suffix has chosen the reader."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "book")
        fs.get_file(path, str(copy))
        for suffix in (".xlsx", ".xls", ".ods"):
            copy = copy.rename(copy.with_suffix(suffix))
            try:
                load_workbook(copy).close()
            except PasswordError:
                return True
            except CalamineError:
                continue
    return False


def read_sheet(fs: AbstractFileSystem, path: str, wanted: str | int | None) -> Sheet:
    """Read the sheet that the user named, or else the only one with data."""
    check_whole(path, n_bytes=fs.size(path))
    try:
        with fs.open(path) as file:
            return Workbook(file, path).sheet(wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        if has_password(fs, path):
            raise ValueError(f"{path} has a password. Save a copy without it.") from None
        head = fs.cat_file(path, start=0, end=HEAD_BYTES)
        if head.lstrip().startswith(b"<"):  # as web pages export them
            refuse_foreign(path, head)
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}). If it is a text file, name it .csv."
        ) from None
