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
from string import ascii_uppercase, digits
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

from .. import whole

# The XML namespace of an .ods file's tables.
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# The attribute that an .ods cell has if it has a value.
ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# The most that Excel and LibreOffice allow.
MOST_SHEET_COLUMNS = 2**14
# The member of an .xlsx archive that holds each distinct text once.
SHARED_TEXT = "xl/sharedStrings.xml"
# How a formula ends, in either of its two forms, if no value follows.
FORMULA_ENDS_WITHOUT_VALUE = (rb"</f>(?!<v>[^<])", rb"<f\b[^>]*/>(?!<v>[^<])")


class Cell(NamedTuple):
    row: int  # both from 0
    column: int

    def __str__(self) -> str:
        """Name the cell as a spreadsheet does. Columns count A to Z, and then from AA."""
        letters = ""
        number = self.column + 1
        while number:
            number, place = divmod(number - 1, len(ascii_uppercase))
            letters = ascii_uppercase[place] + letters
        return f"{letters}{self.row + 1}"


class Merge(NamedTuple):
    first: Cell  # holds the value
    last: Cell


@dataclass
class Outline:
    """Where a sheet has values, gathered row by row."""

    n_filled_rows: int = 0
    filled_columns: set[int] = field(default_factory=set)
    lowest: Cell = Cell(0, 0)  # of the cells with a value
    rightmost: Cell = Cell(0, 0)  # likewise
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
    """Give a member's bytes, or none if it is absent."""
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
    """Give the place, from 0, of a column such as AB."""
    number = 0
    for letter in letters.upper():
        number = len(ascii_uppercase) * number + ord(letter) - ord("A") + 1
    return number - 1


def sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Give the member of an .xlsx archive that holds each sheet. The list of sheets points there by links."""
    targets = {}
    for link in elements(archive, "xl/_rels/workbook.xml.rels", "Relationship"):
        target = posixpath.join("/xl", link.get("Target", ""))  # which may be absolute or relative
        targets[link.get("Id")] = posixpath.normpath(target).lstrip("/")
    members = {}
    for sheet in elements(archive, "xl/workbook.xml", "sheet"):
        for attribute, link_id in sheet.items():
            if attribute.endswith("}id"):
                members[sheet.get("name", "")] = targets.get(link_id, "")
    return members


class XlsxParts:
    """The parts of an .xlsx archive that all its sheets share."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.members = sheet_members(archive)
        settings = elements(archive, "xl/workbook.xml", "calcPr")
        # Whether the writer asks whatever opens the file to work out its formulas.
        self.awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)

    @cached_property
    def text_sizes(self) -> dict[str, int]:
        """The length of each shared text, by the number that cells know it by."""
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
        cell_letters = re.findall(rb'<c r="([A-Z]+)', xml)
        row_numbers = re.findall(rb'<row r="(\d+)', xml)
        if not row_numbers or not cell_letters:
            return False
        if re.search(rb'<c(?! r="[A-Z])[\s>]', xml):  # a cell that does not start with its place
            return False
        n_cells = len(cell_letters)
        width = max(column_number(letters.decode()) for letters in set(cell_letters)) + 1
        height = max(map(int, row_numbers))
        if n_cells < width * height / 2:
            return False
        if self.most_text_size * n_cells > whole.MOST_WHOLE_BYTES:
            return False
        doubtful = [rb"<f\b"] if self.awaits_calculation else FORMULA_ENDS_WITHOUT_VALUE
        return not any(re.search(pattern, xml) for pattern in doubtful)

    def outline(self, name: str) -> Outline:
        """Outline a sheet. A cell's attribute t says how it holds its value.

        It is "s" for a shared text, "inlineStr" for its own text, and "str" for text that a formula gave.
        """
        outline = Outline()
        zeros = []  # formulas whose value is 0
        has_other_results = False
        row = -1
        for cells in elements(self.archive, self.members.get(name, ""), "row"):
            namespace = cells.tag.removesuffix("row")
            value_tag = f"{namespace}v"
            formula_tag = f"{namespace}f"
            # A row or a cell that does not give its place follows the one before.
            line = cells.get("r")  # from 1
            row = row + 1 if line is None else int(line) - 1
            column = -1
            filled = []
            for cell in cells:
                place = cell.get("r")
                column = column_number(place.rstrip(digits)) if place else column + 1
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
    """Read an attribute such as number-rows-repeated, which is left out where it is 1."""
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
        height = ods_count(cell, "rows-spanned")
        width = ods_count(cell, "columns-spanned")
        last = Cell(row + height - 1, column + width - 1)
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
        if element.tag == f"{ODS_TABLE}table":  # which comes when it ends, after its rows
            outlines[element.get(f"{ODS_TABLE}name", "")] = outline
            outline = Outline()
            row = 0
        else:
            add_ods_row(outline, row, element)
            row += ods_count(element, "rows-repeated")
    return outlines
