"""Finding the header of a text file or a sheet, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, Literal, NamedTuple, Protocol

from ..table.values import first_few
from .text.spelling import LETTERED_CODE, MARKERS

TOP_ROWS = 100  # with a value, from which the layout is judged
MOST_SEARCHED_ROWS = 10_000  # for those, blank ones included; a tiny compressed file can hold millions
MOST_SUBHEADERS = 3
FEWEST_TO_RECUR = 10  # rows, among which the levels of a category show as such
VALUE = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%€]*|true|false", re.IGNORECASE)  # roughly, no word


class Row(NamedTuple):
    number: int  # from 0, as `skiprows` counts
    line: int  # where it starts, from 1, as an editor counts
    fields: list[str]  # none, for a blank line

    @property
    def filled(self) -> int:
        return sum(bool(field.strip()) for field in self.fields)


class Grid(Protocol):
    """A text file or a sheet."""

    @property
    def path(self) -> str: ...

    def place(self, line: int) -> str: ...

    def rows(self) -> Iterator[Row]: ...


@dataclass(frozen=True)
class FileDialect:
    """How the user says that a file was saved. Named as in `pandas.read_csv`."""

    sep: str | None = None
    header: int | None | Literal["infer"] = "infer"
    skiprows: Any = None  # a count, or the numbers of rows
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one ASCII character, such as ';' or a tab, not {self.sep!r}.")
        if self.header not in ("infer", None) and not str(self.header).isdecimal():
            raise ValueError(f"header must be None or a whole number from 0 up, not {self.header!r}.")
        numbers = self.skiprows if isinstance(self.skiprows, Iterable) else [self.skiprows or 0]
        if isinstance(numbers, str) or not all(str(number).isdecimal() for number in numbers):
            raise ValueError(f"skiprows must be a count, or a list of rows from 0 up, not {self.skiprows!r}.")

    @cached_property
    def skipped(self) -> Collection[int]:
        return frozenset(self.skiprows) if isinstance(self.skiprows, Iterable) else range(self.skiprows or 0)


class FileLayout(NamedTuple):
    grid: Grid
    names: list[str]
    n_named: int  # columns past this many have no name in the header, and go if they are empty
    start: Row  # the first after the header, if there is any
    skipped: Collection[int]  # the rows that `skiprows` names, and the titles
    notices: list[str]

    def body(self) -> Iterator[Row]:
        """Give the table's rows. As in pandas, only a blank line is no row."""
        rows = islice(self.grid.rows(), self.start.number, None)
        return (row for row in rows if row.fields and row.number not in self.skipped)


def locate(layouts: Sequence[FileLayout], name: str, value: str) -> str:
    """Say where a column first holds a value."""
    for layout in (each for each in layouts if name in each.names):
        place = layout.names.index(name)
        for row in layout.body():
            if len(row.fields) > place and row.fields[place].strip() == value:
                return f"{layout.grid.place(row.line)} holds {value[:60]!r}"
    return f"holds {value[:60]!r}"


def find_layout(grid: Grid, dialect: FileDialect, known: Collection[str]) -> FileLayout:
    """Inspect the top of a file. A row that holds all the `known` names is the header."""
    top = read_top(grid, dialect)
    if dialect.header is None:
        names = [str(place) for place in range(next(len(row.fields) for row in top if row.filled))]
        return FileLayout(grid, names, len(names), top[0], dialect.skipped, [])
    header, notices = find_header(grid, top, dialect, known), []
    above, below = top[: top.index(header)], top[top.index(header) + 1 :]
    if titles := [" ".join(row.fields).strip()[:60] for row in above if row.filled]:
        notices.append(
            f"The header is on {grid.place(header.line)}. Skipped the title above it: {titles[0]!r}."
        )
    given = [name or f"Unnamed: {place}" for place, name in enumerate(header.fields)]
    names = numbered(given)
    if renamed := [repr(new) for old, new in zip(given, names, strict=True) if new != old]:
        notices.append(
            f"The header on {grid.place(header.line)} repeats names. They became {first_few(renamed)}."
        )
    n_named = max(place for place, name in enumerate(header.fields) if name) + 1
    start = below[0] if below else Row(header.number + 1, 0, [])
    skipped: Collection[int] = range(header.number)
    if max(dialect.skipped, default=0) > header.number:
        skipped = {*skipped, *dialect.skipped}
    layout = FileLayout(grid, names, n_named, start, skipped, notices)
    if dialect.header == "infer":
        refuse_subheaders(layout, [row for row in below if row.filled], len(above))
    return layout


def numbered(names: list[str]) -> list[str]:
    """Rename repeats as pandas does: a, a.1, a.2, passing over the names that other columns have."""
    taken, repeats, unique = set(names), Counter[str](), []
    for name in names:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        unique.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    return unique


def read_top(grid: Grid, dialect: FileDialect) -> list[Row]:
    """Give the first rows that the options leave, with their fields stripped. At least one has a value."""
    passed = dialect.header if isinstance(dialect.header, int) else 0
    rows = (row for row in grid.rows() if row.number not in dialect.skipped)
    top: list[Row] = []
    n_passed = 0
    n_filled = 0
    n_blank = 0
    for row in rows:
        if row.fields and n_passed < passed:
            n_passed += 1
            continue
        if row.fields:
            top.append(row._replace(fields=[field.strip() for field in row.fields]))
        if row.filled:
            n_filled += 1
        else:
            n_blank += 1
        if n_filled == TOP_ROWS or n_blank == MOST_SEARCHED_ROWS:
            break
    if not n_filled and n_blank == MOST_SEARCHED_ROWS:
        raise ValueError(
            f"{grid.path} starts with {MOST_SEARCHED_ROWS:,} blank rows or more. "
            "Remove them, or pass their number as skiprows."
        )
    if not n_filled:
        below = " below the rows that skiprows and header pass over" if dialect.skipped or passed else ""
        raise ValueError(f"{grid.path} is empty{below}.")
    return top


def find_header(grid: Grid, top: list[Row], dialect: FileDialect, known: Collection[str]) -> Row:
    rows = [row for row in top if row.filled]
    if dialect.header != "infer":
        return rows[0]
    matches = [place for place, row in enumerate(rows) if known and set(known) <= set(numbered(row.fields))]
    guess = 0 if isinstance(dialect.skiprows, int) else count_titles(rows)
    header, *body = rows[matches[0] if matches else guess :]
    if not matches and is_data(header.fields, [row.fields for row in body]):
        raise ValueError(
            f"There seems to be no header: {grid.place(header.line)} looks like data "
            f"({', '.join(header.fields)[:60]!r}). Pass header=None, or header={top.index(header)} if "
            "it does name the columns."
        )
    return header


def present(column: Iterable[str]) -> list[str]:
    return [value for value in column if value.lower() not in MARKERS]


def is_subheader(row: Row, columns: list[list[str]]) -> bool:
    """Tell whether a row holds questions, units or a rule, unlike the values in the `columns` below it."""
    if len(row.fields) > 1 and not "".join(row.fields).strip("-–—"):
        return True
    unlike = 0
    for field, column in zip(row.fields, columns, strict=False):
        if field.lower() in MARKERS or not column:
            continue
        if VALUE.fullmatch(field) or re.match(LETTERED_CODE, field) or field in column:
            return False
        typed = len(column) > 2 and all(map(VALUE.fullmatch, column))
        recurring = len(column) >= FEWEST_TO_RECUR and min(Counter(column).values()) > 1
        unlike += typed or recurring
    return unlike > 1


def refuse_subheaders(layout: FileLayout, rows: list[Row], header: int) -> None:
    """Refuse the rows that survey tools put between the names and the answers."""
    later = [row.fields for row in rows[MOST_SUBHEADERS:] if len(row.fields) == len(layout.names)]
    columns = list(map(present, zip(*later, strict=True)))
    if found := list(takewhile(lambda row: is_subheader(row, columns), rows[:MOST_SUBHEADERS])):
        skiprows = sorted({*layout.skipped, *(row.number for row in found)})
        raise ValueError(
            f"The row on {layout.grid.place(found[0].line)} looks like more of the header "
            f"({', '.join(found[0].fields)[:60]!r}). Pass skiprows={skiprows}, or header={header} "
            "if it is data."
        )


def count_titles(rows: list[Row]) -> int:
    """Count the leading rows that are comments, or fill at most half of the table's width."""
    widths = Counter(len(row.fields) for row in rows[len(rows) // 2 :])
    width = widths.most_common(1)[0][0]
    full = max(row.filled for row in rows if len(row.fields) == width)
    for at, row in enumerate(rows):
        fits = len(row.fields) == width
        comment = row.fields[0].startswith("#") and not fits
        unnamed_index = fits and not row.fields[0] and all(row.fields[1:])
        if not comment and (2 * row.filled > full or unnamed_index):
            return at
    return 0


def is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is like those below it."""
    body = [row for row in body if len(row) == len(first) and row != first]
    if not body:
        return all(map(VALUE.fullmatch, filter(None, first)))
    above_values, recurring = [], 0
    for field, column in zip(first, zip(*body, strict=True), strict=True):
        values = present(column)
        if field.lower() not in MARKERS and 2 * len(list(filter(VALUE.fullmatch, values))) > len(values):
            above_values.append(field)
        recurring += bool(field) and field in column
    return all(map(VALUE.fullmatch, above_values)) if above_values else 2 * recurring > len(first)
