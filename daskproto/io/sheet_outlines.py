"""What a sheet's XML shows and calamine does not: how much memory it needs, and which formulas lack a value.

calamine lays a sheet out as a full rectangle, with a copy of the text in every cell, and aborts the process
if that does not fit. So .xlsx and .ods sheets are outlined first. The binary formats are not.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

from . import formats

ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
MOST_SHEET_COLUMNS = 2**14  # in Excel and LibreOffice
SHARED_TEXT = "xl/sharedStrings.xml"
# How a formula ends, in either of its two forms, if no value follows.
FORMULA_ENDS_WITHOUT_VALUE = (rb"</f>(?!<v>[^<])", rb"<f\b[^>]*/>(?!<v>[^<])")


class Cell(NamedTuple):
    row: int  # both from 0
    column: int

    def __str__(self) -> str:
        letters = ""
        number = self.column + 1
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row + 1}"


class Merge(NamedTuple):
    first: Cell  # holds the value
    last: Cell


@dataclass
class Outline:
    n_filled_rows: int = 0
    filled_columns: set[int] = field(default_factory=set)
    lowest: Cell = Cell(0, 0)  # of the cells with a value
    rightmost: Cell = Cell(0, 0)
    text_size: int = 0  # characters that the file holds once, counted for each cell that shows them
    uncomputed: list[Cell] = field(default_factory=list)  # formulas that were saved without a value
    merges: list[Merge] = field(default_factory=list)  # of an .ods sheet; calamine gives the others'

    def add_rows(self, row: int, columns: list[int], n_rows: int = 1) -> None:
        """Count rows that have values in these columns."""
        if not columns:
            return
        self.n_filled_rows += n_rows
        self.filled_columns.update(columns)
        last = Cell(row + n_rows - 1, max(columns))
        self.lowest = max(self.lowest, last)
        if last.column > self.rightmost.column:
            self.rightmost = last


def find_member(archive: zipfile.ZipFile, wanted: str) -> str | None:
    """Writers differ in the case of the names."""
    return next((name for name in archive.namelist() if name.lower() == wanted.lower()), None)


def read_member(archive: zipfile.ZipFile, wanted: str) -> bytes:
    found = find_member(archive, wanted)
    return archive.read(found) if found else b""


def elements(archive: zipfile.ZipFile, member: str, *names: str) -> Iterator[Element]:
    """Give the elements of these names one by one, in whatever namespace. Each is emptied after its turn."""
    found = find_member(archive, member)
    if not found:
        return
    endings = tuple(f"}}{name}" for name in names)
    # calamine puts up with some faulty XML, and names the fault if it does not.
    with archive.open(found) as file, suppress(ParseError):
        for _, element in iterparse(file):
            if element.tag.endswith(endings) or element.tag in names:
                yield element
                element.clear()


@lru_cache(MOST_SHEET_COLUMNS)
def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


class XlsxParts:
    """The parts of an .xlsx archive that all its sheets share."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        links = elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self.members = {
            sheet.get("name"): posixpath.normpath(targets.get(link, "")).lstrip("/")
            for sheet in elements(archive, "xl/workbook.xml", "sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }
        settings = elements(archive, "xl/workbook.xml", "calcPr")
        self.awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)

    @cached_property
    def text_sizes(self) -> dict[str, int]:
        texts = elements(self.archive, SHARED_TEXT, "si")
        return {str(place): sum(map(len, text.itertext())) for place, text in enumerate(texts)}

    @cached_property
    def most_text_size(self) -> int:
        """A bound on the size of a shared text, which takes no parsing."""
        return max(map(len, read_member(self.archive, SHARED_TEXT).split(b"</si>")))

    def is_plain(self, name: str) -> bool:
        """Tell quickly that a sheet needs no outline, which takes four times as long as loading it.

        A plain sheet is written as Excel writes, fills half its rectangle, and has no doubtful formula.
        """
        xml = read_member(self.archive, self.members.get(name, ""))
        columns = re.findall(rb'<c r="([A-Z]+)', xml)
        rows = re.findall(rb'<row r="(\d+)', xml)
        if not rows or not columns or re.search(rb'<c(?! r="[A-Z])[\s>]', xml):
            return False
        width = max(column_number(letters.decode()) for letters in set(columns)) + 1
        if width * max(map(int, rows)) > 2 * len(columns):
            return False
        if self.most_text_size * len(columns) > formats.MOST_WHOLE_BYTES:
            return False
        doubtful = [rb"<f\b"] if self.awaits_calculation else FORMULA_ENDS_WITHOUT_VALUE
        return not any(re.search(pattern, xml) for pattern in doubtful)

    def outline(self, name: str) -> Outline:
        outline = Outline()
        zeros = []  # formulas whose value is 0
        has_other_results = False
        row = -1
        for cells in elements(self.archive, self.members.get(name, ""), "row"):
            namespace = cells.tag.removesuffix("row")
            value_tag = f"{namespace}v"
            formula_tag = f"{namespace}f"
            # A row or a cell that does not give its place follows the one before.
            row = int(cells.get("r", row + 2)) - 1
            column = -1
            filled = []
            for cell in cells:
                place = cell.get("r")
                column = column_number(place.rstrip("0123456789")) if place else column + 1
                kind = cell.get("t")
                value = cell.findtext(value_tag)
                if value or (kind == "inlineStr" and len(cell)):
                    filled.append(column)
                if kind == "s":
                    outline.text_size += self.text_sizes.get(value or "", 0)
                if cell.find(formula_tag) is None:
                    continue
                if value == "0":
                    zeros.append(Cell(row, column))
                elif value or kind == "inlineStr" or (kind == "str" and value is not None):
                    has_other_results = True
                else:
                    outline.uncomputed.append(Cell(row, column))
            outline.add_rows(row, filled)
        # XlsxWriter saves 0 for every formula, and asks whatever opens the file to work them out.
        if self.awaits_calculation and not has_other_results:
            outline.uncomputed += zeros
        return outline


def ods_count(element: Element, what: str) -> int:
    return int(element.get(f"{ODS_TABLE}number-{what}", 1))


def add_ods_row(outline: Outline, row: int, cells: Element) -> None:
    """Equal rows, and equal cells, are saved once with the number of their repeats."""
    n_rows = ods_count(cells, "rows-repeated")
    column = 0
    filled: list[int] = []
    for cell in cells:
        n_columns = ods_count(cell, "columns-repeated")
        if ODS_VALUE_TYPE in cell.attrib:
            filled += range(column, min(column + n_columns, MOST_SHEET_COLUMNS))
            outline.text_size += n_rows * n_columns * sum(map(len, cell.itertext()))
        elif f"{ODS_TABLE}formula" in cell.attrib and not len(cell):
            outline.uncomputed.append(Cell(row, column))
        first = Cell(row, column)
        last = Cell(
            row + ods_count(cell, "rows-spanned") - 1, column + ods_count(cell, "columns-spanned") - 1
        )
        if last != first:
            outline.merges.append(Merge(first, last))
        column += n_columns
    outline.add_rows(row, filled, n_rows)


def ods_outlines(archive: zipfile.ZipFile) -> dict[str, Outline]:
    """Outline each sheet, if the archive is an .ods file."""
    outlines = {}
    outline = Outline()
    row = 0
    for element in elements(archive, "content.xml", "table-row", "table"):
        if element.tag == f"{ODS_TABLE}table":
            outlines[element.get(f"{ODS_TABLE}name", "")] = outline
            outline = Outline()
            row = 0
        else:
            add_ods_row(outline, row, element)
            row += ods_count(element, "rows-repeated")
    return outlines
