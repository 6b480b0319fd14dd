"""Finding the header of a text file or a sheet, and where its rows begin."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple, Protocol

from ..errors import Message, Option
from ..table.values import excerpt, first_few
from .row_guesses import count_filled, count_titles, is_data, is_subheader, without_markers
from .text.parse_errors import unlocated

# The layout is judged from this many rows with a value. Titles are far fewer, so most of these are data.
TOP_ROWS = 100
# The search for those gives up after this many blank rows, since a tiny compressed file can hold millions.
MOST_SEARCHED_ROWS = 10_000
# Rows that may stand between the header and the data: questions, their IDs, and units or a rule.
MOST_SUBHEADERS = 3


class Row(NamedTuple):
    number: int  # from 0, as `skiprows` counts
    line: int  # where it starts, from 1, as an editor counts
    fields: list[str]  # none, for a blank line

    @property
    def filled(self) -> int:
        """The number of fields that are not blank."""
        return count_filled(self.fields)


class Grid(Protocol):
    """A text file or a sheet."""

    @property
    def path(self) -> str: ...

    def place(self, line: int) -> str:
        """Name a line for a message, as in "line 7 of t.csv"."""

    def rows(self) -> Iterator[Row]:
        """Give all rows from the first, blank ones included."""


def is_count(number: object) -> bool:
    """Tell whether something is a whole number from 0 up, of whichever type."""
    return str(number).isdecimal()


@dataclass(frozen=True)
class FileDialect:
    """How the user says that a file was saved. Named as in `pandas.read_csv`."""

    sep: str | None = None
    header: int | None | Literal["infer"] = "infer"
    skiprows: int | Iterable[int] | None = None  # a count, or the numbers of rows
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if not self._sep_is_valid():
            expected = "one ASCII character, such as ';' or a tab"
            raise ValueError(Message(Option("sep"), f" must be {expected}, not {self.sep!r}."))
        if self.header not in ("infer", None) and not is_count(self.header):
            expected = "None or a whole number from 0 up"
            raise ValueError(Message(Option("header"), f" must be {expected}, not {self.header!r}."))
        if not self._skiprows_is_valid():
            expected = "a count, or a list of rows from 0 up"
            raise ValueError(Message(Option("skiprows"), f" must be {expected}, not {self.skiprows!r}."))

    def _sep_is_valid(self) -> bool:
        """Arrow splits at one byte, which cannot be a quote or the end of a line."""
        if self.sep is None:
            return True
        return len(self.sep) == 1 and self.sep.isascii() and self.sep not in '"\r\n'

    def _skiprows_is_valid(self) -> bool:
        if isinstance(self.skiprows, str):
            return False
        if isinstance(self.skiprows, Iterable):
            return all(is_count(number) for number in self.skiprows)
        return not self.skiprows or is_count(self.skiprows)

    @cached_property
    def skipped(self) -> Collection[int]:
        """The numbers of the rows that `skiprows` names."""
        if isinstance(self.skiprows, Iterable):
            return frozenset(self.skiprows)
        return range(self.skiprows or 0)


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """Where in a grid the table lies, and what its columns are called."""

    grid: Grid
    names: list[str]
    n_named: int  # columns past this many have no name in the header, and go if they are empty
    start: Row  # the first after the header; it has no fields if there is none
    skipped: Collection[int]  # the rows that `skiprows` names, and the titles
    notices: list[str]

    def body(self) -> Iterator[Row]:
        """Give the table's rows. As in pandas, only a blank line is no row."""
        rows = islice(self.grid.rows(), self.start.number, None)
        return (row for row in rows if row.fields and row.number not in self.skipped)


def locate(layouts: Sequence[FileLayout], name: str, value: str) -> str:
    """Say where a column first holds a value."""
    for layout in layouts:
        if name not in layout.names:  # it comes from a folder's name
            continue
        place = layout.names.index(name)
        for row in layout.body():
            if len(row.fields) > place and row.fields[place].strip() == value:
                return f"{layout.grid.place(row.line)} holds {excerpt(value)}"
    return unlocated(name, value)


def find_layout(grid: Grid, dialect: FileDialect, known: Collection[str]) -> FileLayout:
    """Inspect the top of a file. A row that holds all the `known` names is the header."""
    top = read_top(grid, dialect)
    if dialect.header is None:
        return layout_without_header(grid, top, dialect)

    header = find_header(grid, top, dialect, known)
    header_place = top.index(header)
    below = top[header_place + 1 :]
    written_names = [name or f"Unnamed: {place}" for place, name in enumerate(header.fields)]  # as in pandas
    names = with_repeats_numbered(written_names)
    renamed = [new for old, new in zip(written_names, names, strict=True) if new != old]
    last_named = max(place for place, name in enumerate(header.fields) if name)

    skipped: Collection[int] = range(header.number)
    if max(dialect.skipped, default=0) > header.number:
        skipped = {*skipped, *dialect.skipped}
    layout = FileLayout(
        grid=grid,
        names=names,
        n_named=last_named + 1,
        start=below[0] if below else Row(number=header.number + 1, line=0, fields=[]),
        skipped=skipped,
        notices=header_notices(grid.place(header.line), top[:header_place], renamed),
    )
    if dialect.header == "infer":
        refuse_subheaders(layout, below, header_place)
    return layout


def layout_without_header(grid: Grid, top: list[Row], dialect: FileDialect) -> FileLayout:
    """Name the columns by their places, from 0."""
    first_filled = next(row for row in top if row.filled)
    names = [str(place) for place in range(len(first_filled.fields))]
    return FileLayout(
        grid=grid, names=names, n_named=len(names), start=top[0], skipped=dialect.skipped, notices=[]
    )


def header_notices(where: str, above: list[Row], renamed: list[str]) -> list[str]:
    """Tell of a title `above` the header, and of the names that repeats were given."""
    notices = []
    titles = [" ".join(row.fields).strip() for row in above if row.filled]
    if titles:
        notices.append(f"The header is on {where}. Skipped the title above it: {excerpt(titles[0])}.")
    if renamed:
        new_names = first_few([repr(name) for name in renamed])
        notices.append(f"The header on {where} repeats names. They became {new_names}.")
    return notices


def with_repeats_numbered(names: list[str]) -> list[str]:
    """Rename repeats as pandas does: a, a.1, a.2, passing over the names that other columns have."""
    taken = set(names)
    next_number: Counter[str] = Counter()
    unique = []
    for name in names:
        if next_number[name] == 0:
            unique.append(name)
        else:
            while f"{name}.{next_number[name]}" in taken:
                next_number[name] += 1
            unique.append(f"{name}.{next_number[name]}")
        next_number[name] += 1
    return unique


def read_top(grid: Grid, dialect: FileDialect) -> list[Row]:
    """Give the first rows that the options leave, with their fields stripped. At least one has a value."""
    n_above_header = dialect.header if isinstance(dialect.header, int) else 0
    top: list[Row] = []
    n_passed = 0
    n_filled = 0
    n_blank = 0
    for row in grid.rows():
        if row.number in dialect.skipped:
            continue
        if row.fields and n_passed < n_above_header:  # as in pandas, `header` counts no blank lines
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
    if n_filled:
        return top

    skiprows = Option("skiprows")
    if n_blank == MOST_SEARCHED_ROWS:
        problem = f"{grid.path} starts with {MOST_SEARCHED_ROWS:,} blank rows or more."
        raise ValueError(Message(problem, " Remove them, or pass their number as ", skiprows, "."))
    if dialect.skipped or n_above_header:
        problem = f"{grid.path} is empty below the rows that "
        raise ValueError(Message(problem, skiprows, " and ", Option("header"), " pass over."))
    raise ValueError(f"{grid.path} is empty.")


def find_header(grid: Grid, top: list[Row], dialect: FileDialect, known: Collection[str]) -> Row:
    """Give the row that the user names, or the one with the `known` names, or the first after any titles."""
    rows = [row for row in top if row.filled]
    if dialect.header != "infer":  # `read_top` has passed over the rows above it
        return rows[0]
    if known:
        known_names = set(known)
        for row in rows:
            if known_names <= set(with_repeats_numbered(row.fields)):
                return row

    # A user who gives a count of rows to skip has said where the titles end.
    n_titles = 0 if isinstance(dialect.skiprows, int) else count_titles([row.fields for row in rows])
    header, *body = rows[n_titles:]
    if is_data(header.fields, [row.fields for row in body]):
        raise ValueError(
            Message(
                f"There seems to be no header: {grid.place(header.line)} looks like data ",
                f"({excerpt(', '.join(header.fields))}). Pass ",
                Option("header", None),
                ", or ",
                Option("header", top.index(header)),
                " if it does name the columns.",
            )
        )
    return header


def refuse_subheaders(layout: FileLayout, below_header: list[Row], header_place: int) -> None:
    """Refuse the rows that survey tools put between the names and the answers."""
    rows = [row for row in below_header if row.filled]
    surely_data = [row.fields for row in rows[MOST_SUBHEADERS:] if len(row.fields) == len(layout.names)]
    columns = [without_markers(column) for column in zip(*surely_data, strict=True)]
    subheaders = []
    for row in rows[:MOST_SUBHEADERS]:
        if not is_subheader(row.fields, columns):
            break
        subheaders.append(row)
    if not subheaders:
        return

    first = subheaders[0]
    to_skip = {*layout.skipped, *(row.number for row in subheaders)}
    raise ValueError(
        Message(
            f"The row on {layout.grid.place(first.line)} looks like more of the header ",
            f"({excerpt(', '.join(first.fields))}). Pass ",
            Option("skiprows", sorted(to_skip)),
            ", or ",
            Option("header", header_place),
            " if it is data.",
        )
    )
