"""One sheet's cells, out of an Excel or OpenDocument workbook, through calamine."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .formats import check_whole, refuse_foreign
from .headers import Row
from .sheet_outlines import Cell, Merge, Outline, XlsxParts, ods_outlines

# A sheet is refused if it spans more cells than this, and that is many times the size of its table.
MOST_UNQUESTIONED_CELLS = 2**22
MOST_SPREAD = 10


def cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    is_whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell) if is_whole else cell)


def sheet_place(path: str, name: str) -> str:
    return f"sheet {name!r} in {os.path.basename(path)}"


class Sheet(NamedTuple):
    path: str
    name: str
    cells: list[list[Any]]  # by row, from A1; None where a cell is empty, and "" where it holds an error
    merges: list[Merge]
    uncomputed: list[Cell]  # formulas that were saved without a value

    @property
    def title(self) -> str:
        return sheet_place(self.path, self.name)

    def place(self, line: int) -> str:
        return f"row {line:,} of {self.title}"

    def rows(self) -> Iterator[Row]:
        for number, cells in enumerate(self.cells):
            yield Row(number, number + 1, list(map(cell_text, cells)))


def check_outline(path: str, name: str, outline: Outline) -> None:
    """Refuse a sheet that would take far more memory than its values need, or more than the limit."""
    height = outline.lowest.row + 1
    width = outline.rightmost.column + 1
    n_rows = outline.n_filled_rows
    n_columns = len(outline.filled_columns)
    if height * width > max(MOST_UNQUESTIONED_CELLS, MOST_SPREAD * n_rows * n_columns):
        stray = outline.lowest if height / n_rows > width / n_columns else outline.rightmost
        raise ValueError(
            f"Cell {stray} of {sheet_place(path, name)} lies far from the rest: only {n_rows:,} rows and "
            f"{n_columns:,} columns have values. Delete it, or copy the table to a sheet of its own."
        )
    check_whole(path, n_bytes=outline.text_size, n_cells=height * width)


class Workbook:
    """Loads no sheet before its outline, if it has one, has been checked."""

    def __init__(self, file: Any, path: str) -> None:
        from python_calamine import load_workbook

        self.path = path
        self.xlsx: XlsxParts | None = None
        self.outlines: dict[str, Outline] = {}
        with suppress(zipfile.BadZipFile):  # the oldest format is no archive
            archive = zipfile.ZipFile(file)
            check_whole(path, sum(member.file_size for member in archive.infolist()))
            self.xlsx = XlsxParts(archive)
            self.outlines = ods_outlines(archive)
        self.is_ods = bool(self.outlines)
        for name, outline in self.outlines.items():  # calamine loads all of these at once
            check_outline(path, name, outline)
        file.seek(0)
        self.book = load_workbook(file)

    def load(self, name: str) -> Any:
        if self.xlsx and not self.is_ods and not self.xlsx.is_plain(name):
            self.outlines[name] = self.xlsx.outline(name)
            check_outline(self.path, name, self.outlines[name])
        return self.book.get_sheet_by_name(name, load_merged_cells=not self.is_ods)

    def choose(self, wanted: str | int | None) -> Any:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        names = self.book.sheet_names
        if wanted in names:
            return self.load(str(wanted))
        if str(wanted).isdecimal() and int(str(wanted)) < len(names):
            return self.load(names[int(str(wanted))])
        if wanted is not None:
            listed = ", ".join(map(repr, names))
            raise ValueError(f"{self.path} has no sheet {wanted!r}. Its sheets are {listed}.")
        sheets = (
            self.load(each.name)
            for each in self.book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        )
        filled = [sheet for sheet in sheets if sheet.height]
        if len(filled) > 1:
            listed = ", ".join(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in filled)
            longest = max(filled, key=lambda sheet: sheet.height).name
            raise ValueError(
                f"{self.path} has several sheets with data: {listed}. Name one, as in sheet={longest!r}."
            )
        return filled[0] if filled else self.load(names[0])

    def sheet(self, wanted: str | int | None) -> Sheet:
        loaded = self.choose(wanted)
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


def has_password(fs: Any, path: str) -> bool:
    """calamine tells a password from an unknown format only if a file's suffix has chosen the reader."""
    from python_calamine import CalamineError, PasswordError, load_workbook

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "book")
        fs.get_file(path, str(copy))
        for suffix in (".xlsx", ".xls", ".ods"):
            copy = copy.rename(copy.with_suffix(suffix))
            try:
                load_workbook(copy).close()
            except CalamineError as error:
                if isinstance(error, PasswordError):
                    return True
    return False


def read_sheet(fs: Any, path: str, wanted: str | int | None) -> Sheet:
    from python_calamine import CalamineError

    check_whole(path, fs.size(path))
    try:
        with fs.open(path) as file:
            return Workbook(file, path).sheet(wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        if has_password(fs, path):
            raise ValueError(f"{path} has a password. Save a copy without it.") from None
        head = fs.cat_file(path, start=0, end=512)
        if head.lstrip().startswith(b"<"):  # as web pages export them
            refuse_foreign(path, head)
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}). If it is a text file, name it .csv."
        ) from None
